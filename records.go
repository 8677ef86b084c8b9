package errand

import (
	"context"
	"encoding/json"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/runs/runstore"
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

// CallFilter picks writes. The zero value picks all.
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

// Check is what a look at the provider has shown of a write.
type Check struct {
	// Outcome is the write's, after the look, and Data its result if it has succeeded.
	Outcome Outcome         `json:"outcome"`
	Data    json.RawMessage `json:"data,omitempty"`
	// Candidates resemble the request, and were read with the tool ReadWith. They settle nothing.
	Candidates []json.RawMessage `json:"candidates,omitempty"`
	ReadWith   string            `json:"read_with,omitempty"`
	// Note says what was found, or why no look could be taken.
	Note string `json:"note,omitempty"`
}

// Check looks at the provider for an [Unknown] write: with its tool's confirm, which
// can settle it, or else with the enabled read that has the same path.
func (rt *Runtime) Check(ctx context.Context, id string) (*Check, error) {
	return ask[*Check](ctx, rt, service.CheckCall(), service.ID{ID: id})
}

// Cancellation is how a run stands once it has been cancelled.
type Cancellation struct {
	// State is "cancelled". It is "running" while a long step is in flight, and "succeeded" if that was the last.
	State string `json:"state"`
	// Applied names the steps whose writes have taken effect.
	Applied []string `json:"applied_steps"`
}

// CancelRun ends a workflow's run after the step in flight. Nothing is undone.
func (rt *Runtime) CancelRun(ctx context.Context, runID string) (*Cancellation, error) {
	return rt.CancelRunAsSeen(ctx, runID, "", 0)
}

// CancelRunAsSeen is [Runtime.CancelRun] for a run that was shown with this state and number of steps. It is refused
// if either has changed. "" and 0 stand for any.
func (rt *Runtime) CancelRunAsSeen(ctx context.Context, runID, state string, steps int) (*Cancellation, error) {
	seen := service.Cancellation{ID: runID, IfState: runstore.State(state), IfSteps: steps}
	return ask[*Cancellation](ctx, rt, service.CancelRun(), seen)
}

// Approval is one exact request that a rule has put to a person.
type Approval struct {
	ID string `json:"id"`
	// Status is "pending", "approved", "denied", "used" or "expired".
	Status string `json:"status"`
	Tool   string `json:"tool"`
	Tenant string `json:"tenant,omitempty"`
	// PolicyID is the first rule that asked, and Message what all of them say.
	PolicyID    string    `json:"policy_id"`
	Message     string    `json:"message"`
	Request     *Preview  `json:"request"`
	RequestedAt time.Time `json:"requested_at"`
	ExpiresAt   time.Time `json:"expires_at"`
	DecidedBy   string    `json:"decided_by,omitempty"`
	Note        string    `json:"note,omitempty"`
	RequestedBy string    `json:"requested_by,omitempty"`
	// KeptNote says why Request has only its method and URL.
	KeptNote string `json:"kept_note,omitempty"`
}

// Approvals lists those that wait for an answer, newest first.
func (rt *Runtime) Approvals(ctx context.Context) ([]Approval, error) {
	list, err := ask[struct{ Approvals []Approval }](ctx, rt, service.ListApprovals(), service.ApprovalQuery{})
	return list.Approvals, err
}

// Approve lets an approval's request run once, when its caller makes it again or is waiting.
// [Runtime.Resume] with its id and tenant makes the call for a caller who has gone.
// It is recorded under the name of the system's user, or of the server's token.
func (rt *Runtime) Approve(ctx context.Context, id, note string) (*Approval, error) {
	return ask[*Approval](ctx, rt, service.Approve(), service.Answer{ID: id, Note: note})
}

// Deny refuses a request, or takes back an approval that has not been used. The caller is told the note.
func (rt *Runtime) Deny(ctx context.Context, id, note string) (*Approval, error) {
	return ask[*Approval](ctx, rt, service.Deny(), service.Answer{ID: id, Note: note})
}

// DenyAsSeen is [Runtime.Deny] for an approval as it was shown. It is refused if its status has changed since, so it
// never takes back a colleague's approval unawares.
func (rt *Runtime) DenyAsSeen(ctx context.Context, seen Approval, note string) (*Approval, error) {
	answer := service.Answer{ID: seen.ID, Note: note, IfStatus: approval.Status(seen.Status)}
	return ask[*Approval](ctx, rt, service.Deny(), answer)
}
