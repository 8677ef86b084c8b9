package errand

import (
	"context"
	"encoding/json"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
)

// Call is the journal's record of a write.
type Call struct {
	ID string `json:"call_id"`
	// Outcome is "running" until the call has ended.
	Outcome Outcome `json:"outcome"`
	Tool    string  `json:"tool"`
	Tenant  string  `json:"tenant,omitempty"`
	Method  string  `json:"method"`
	// URL has no query.
	URL       string    `json:"url"`
	Key       string    `json:"key,omitempty"`
	Attempts  int       `json:"attempts"`
	StartedAt time.Time `json:"started_at"`
	// Error says why it did not succeed.
	Error string `json:"error,omitempty"`
	// SettledBy is "confirm" or "user" for a write that was unknown at first.
	SettledBy string `json:"settled_by,omitempty"`
	// SettledByName is the person who settled it, and RequestedBy whoever made it.
	SettledByName string `json:"settled_by_name,omitempty"`
	RequestedBy   string `json:"requested_by,omitempty"`
	// RunID is the run that it is a step of.
	RunID string `json:"run_id,omitempty"`

	// Only [Runtime.Call] sets the rest, each for as long as it is kept.

	// Data is its result.
	Data json.RawMessage `json:"data,omitempty"`
	// Request has its credentials and passwords masked. Reply is the last one to a call that did not succeed.
	Request *Preview `json:"request,omitempty"`
	Reply   *Reply   `json:"reply,omitempty"`
	// KeptNote says why Request is missing or not whole.
	KeptNote string `json:"kept_note,omitempty"`
}

// Reply is what a provider answered.
type Reply struct {
	StatusCode int             `json:"status_code"`
	Data       json.RawMessage `json:"data,omitempty"`
	// Truncated means that Data is a string with the start of it.
	Truncated bool `json:"truncated,omitempty"`
}

// CallFilter selects the writes that [Runtime.Calls] lists. The zero value selects all.
type CallFilter struct {
	Outcome Outcome
	Tool    string
	// Limit is the most to return, or 0 for all.
	Limit  int
	Tenant string
}

// Calls lists the project's writes, newest first.
func (rt *Runtime) Calls(ctx context.Context, f CallFilter) ([]Call, error) {
	list, err := ask[struct{ Calls []Call }](ctx, rt, service.ListCalls(), service.CallQuery(f))
	return list.Calls, err
}

// Call returns one call, which may also be a read or one that sent nothing.
func (rt *Runtime) Call(ctx context.Context, id string) (*Call, error) {
	return ask[*Call](ctx, rt, service.ShowCall(), service.ID{ID: id})
}

// Resolve says what became of an [Unknown] write, once you have checked with the provider. After [Failed]
// the same call is sent as a new one. After [Succeeded] it gets data, which may be nil, and is not sent.
func (rt *Runtime) Resolve(ctx context.Context, id string, outcome Outcome, data json.RawMessage) (*Call, error) {
	return rt.ResolveAsSeen(ctx, Call{ID: id}, outcome, data)
}

// ResolveAsSeen is [Runtime.Resolve] for a call as it was shown. It is refused if the call has been sent again since.
func (rt *Runtime) ResolveAsSeen(
	ctx context.Context, seen Call, outcome Outcome, data json.RawMessage,
) (_ *Call, err error) {
	r := service.Resolution{ID: seen.ID, Outcome: outcome, IfAttempts: seen.Attempts}
	if data != nil {
		r.Data, err = doc.ParseJSON("the data", data)
	}
	if err != nil {
		return nil, publicFault(fault.From(err, fault.Validation))
	}
	return ask[*Call](ctx, rt, service.ResolveCall(), r)
}

// Check is the result of [Runtime.Check].
type Check struct {
	// Outcome is the write's outcome after the check, and Data its result if it has succeeded.
	Outcome Outcome         `json:"outcome"`
	Data    json.RawMessage `json:"data,omitempty"`
	// Candidates resemble the request, and were read with the tool ReadWith. They settle nothing.
	Candidates []json.RawMessage `json:"candidates,omitempty"`
	ReadWith   string            `json:"read_with,omitempty"`
	// Note says what was found, or why the check could not be made.
	Note string `json:"note,omitempty"`
}

// Check looks at the provider for an [Unknown] write: with its tool's confirm, which
// can settle it, or else with the enabled read that has the same path.
func (rt *Runtime) Check(ctx context.Context, id string) (*Check, error) {
	return ask[*Check](ctx, rt, service.CheckCall(), service.ID{ID: id})
}
