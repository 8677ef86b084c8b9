package fault

import (
	"encoding/json"
	"slices"
	"time"
)

// Action is one way on from an error. It is the hint as data, for a program to follow.
type Action struct {
	Do string `json:"do"`
	// ID is the call, run, batch, approval, tool or integration that it is done with.
	ID string `json:"id,omitempty"`
}

// What an Action can do. The spelling is part of the JSON contract.
const (
	// Retry makes the same call again, which cannot take effect twice.
	Retry = "retry"
	// Settle checks with a read what became of a call, resolves it, and then makes the same call again.
	Settle = "settle"
	// Again makes the same call with Again set, and so asks for a second write.
	Again = "again"
	// Repeat makes the same call again, which is now a second write.
	Repeat = "repeat"
	// DistinctFrom makes the same call, and names the earlier one that it is distinct from.
	DistinctFrom = "distinct_from"
	// Approve has a person answer an approval, and then makes the same call again.
	Approve = "approve"
	// Connect has the call's tenant connect the integration that ID names, and then makes the same call again.
	Connect = "connect"

	// Resume goes on with an earlier call or run, in place of making this one.
	Resume    = "resume"
	ResumeRun = "resume_run"
	// GiveOutputs resumes a run with the outputs that its last step lacks.
	GiveOutputs = "give_outputs"
	ResumeBatch = "resume_batch"

	ShowCall = "show_call"
	ShowRun  = "show_run"
	ShowTool = "show_tool"
	FindTool = "find_tool"
)

// Offer adds a way on, and returns e.
func Offer(e *Error, do, id string) *Error {
	e.Actions = append(e.Actions[:len(e.Actions):len(e.Actions)], Action{do, id}) // errors are copied by value
	return e
}

// Offers reports whether one of e's actions does this.
func Offers(e *Error, do string) bool {
	return slices.ContainsFunc(e.Actions, func(a Action) bool { return a.Do == do })
}

// Earlier is the call that a refused one may be a duplicate of.
type Earlier struct {
	// CallID is a run's id if it was a workflow.
	CallID    string    `json:"call_id"`
	Outcome   Outcome   `json:"outcome"`
	StartedAt time.Time `json:"started_at"`
	// Request is an object with at least its method and url.
	Request json.RawMessage `json:"request,omitempty"`
	// Data is its result, if that is kept and the caller may see it.
	Data json.RawMessage `json:"data,omitempty"`
}
