package errand

import (
	"encoding/json"

	"github.com/errand/errand/internal/api"
)

// Result is a call that succeeded. Its JSON is what the command prints.
type Result struct {
	// Data is the reply's JSON with its numbers as they came, or its text as a
	// JSON string. It is null when there is no body, or the body went elsewhere.
	Data json.RawMessage `json:"data"`
	// StatusCode is 0 for a write that was settled without a reply of its own.
	StatusCode int     `json:"status_code,omitempty"`
	Request    Target  `json:"request"`
	CallID     string  `json:"call_id,omitempty"`
	Attempts   int     `json:"attempts"`
	Outcome    Outcome `json:"outcome"`

	// Pages counts the pages under Request.Paginate. Attempts is then that of them all.
	Pages int `json:"pages,omitempty"`
	// More means that Data is one page of a list that goes on. Next is then the
	// Args of the next page, unless only Request.Paginate can reach it.
	More bool            `json:"more,omitempty"`
	Next json.RawMessage `json:"next,omitempty"`
	// Polls counts the status requests made under Request.Poll. Data and StatusCode are then the last one's.
	Polls int `json:"polls,omitempty"`

	// Location is the reply's header of that name.
	Location string `json:"location,omitempty"`
	// Headers are the reply's under Request.Include, by lower-case name and with no cookies.
	Headers map[string]string `json:"headers,omitempty"`

	// RunID is set for a script, and for a workflow, whose Data is its outputs. StatusCode is then
	// its last step's, and Attempts is one more than the retries of all its steps.
	RunID string `json:"run_id,omitempty"`
	// FailedSteps are the steps that failed, and that the run went on from.
	FailedSteps []string `json:"failed_steps,omitempty"`

	// Log is what a script has logged.
	Log []string `json:"log,omitempty"`

	// Replayed means that this is an earlier call's result, and nothing was sent.
	Replayed bool `json:"replayed,omitempty"`
	// SettledBy is "confirm" or "user" for a write that was unknown at first.
	SettledBy string `json:"settled_by,omitempty"`

	// SavedTo is the file that holds the body: Request.Output, or one under the
	// home for a body that is binary or longer than max_response_bytes.
	SavedTo     string `json:"saved_to,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Bytes       int64  `json:"bytes,omitempty"`

	// Demo and Simulated mean that no provider was called. [Runtime.Demo] sets both,
	// and ERRAND_DEMO and ERRAND_REPLAY set Simulated.
	Demo      bool `json:"demo,omitempty"`
	Simulated bool `json:"_simulated,omitempty"`

	// Warnings name what went wrong without changing the outcome.
	Warnings []string `json:"warnings,omitempty"`
}

// Target is where a call went, with any credential masked.
type Target struct {
	Method string `json:"method"`
	URL    string `json:"url"`
}

func publicResult(r *api.Result) *Result {
	if r == nil {
		return nil
	}
	return &Result{
		Data: r.Data, StatusCode: r.StatusCode, Request: Target(r.Request), CallID: r.CallID, Attempts: r.Attempts,
		Outcome: r.Outcome, Pages: r.Pages, RunID: r.RunID, Replayed: r.Replayed, SettledBy: r.SettledBy,
		More: r.More, Next: r.Next, Polls: r.Polls, Location: r.Location, Headers: r.Headers,
		SavedTo: r.SavedTo, ContentType: r.ContentType, Bytes: r.Bytes, Demo: r.Demo, Simulated: r.Simulated,
		Warnings: r.Warnings, FailedSteps: r.FailedSteps, Log: r.Log,
	}
}
