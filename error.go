package errand

import (
	"encoding/json"
	"time"

	"github.com/errand/errand/internal/fault"
)

// Error is every error that this package returns; get at it with errors.As.
// Its JSON is what the command prints.
type Error struct {
	Message  string   `json:"error"`
	Category Category `json:"category"`
	// Retryable is true only where making the same call again is safe and may help.
	Retryable bool `json:"retryable"`
	// Hint says what to do next. Actions say the same for a program, the best first.
	Hint    string   `json:"suggested_action,omitempty"`
	Actions []Action `json:"actions,omitempty"`
	// Outcome is set on every error of a call, and says whether it took effect.
	Outcome  Outcome `json:"outcome,omitempty"`
	CallID   string  `json:"call_id,omitempty"`
	Attempts int     `json:"attempts,omitempty"`
	// StatusCode and RetryAfterMS are from the provider's last reply.
	StatusCode   int   `json:"status_code,omitempty"`
	RetryAfterMS int64 `json:"retry_after_ms,omitempty"`
	// PolicyID names the rule that held the call, and ApprovalID what a person must approve.
	PolicyID   string `json:"policy_id,omitempty"`
	ApprovalID string `json:"approval_id,omitempty"`
	// BatchID is set on the error of a whole batch.
	BatchID string `json:"batch_id,omitempty"`
	// RunID is set on the error of a workflow's run, with the Step where it
	// stopped and the steps whose writes have been Applied so far.
	RunID   string   `json:"run_id,omitempty"`
	Step    string   `json:"step,omitempty"`
	Applied []string `json:"applied_steps,omitempty"`
	// Line is where a script stopped, Source that line's text, and Log what the script had logged.
	Line   int      `json:"script_line,omitempty"`
	Source string   `json:"source,omitempty"`
	Log    []string `json:"log,omitempty"`
	// Data is the provider's last reply: its JSON, or its text as a JSON string.
	Data json.RawMessage `json:"data,omitempty"`
	// Earlier is set for [CategoryPossibleDuplicate].
	Earlier *Earlier `json:"earlier,omitempty"`
	// Problems lists every fault in the arguments.
	Problems []Problem `json:"problems,omitempty"`
	// Simulated is set on the error of a call under ERRAND_DEMO and ERRAND_REPLAY.
	Simulated bool `json:"_simulated,omitempty"`

	cause error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the underlying error, if there is one.
func (e *Error) Unwrap() error { return e.cause }

// Action is one thing that a program can do about an [Error].
type Action struct {
	// Do names the action, such as "retry" or "settle". Later releases may add more.
	Do string `json:"do"`
	// ID is the call, run, batch, approval, tool or integration that the action applies to.
	ID string `json:"id,omitempty"`
}

// Earlier is the call that a refused one may repeat.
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

// Problem is one fault in a call's arguments.
type Problem struct {
	// Path is dotted, as in body.items.0.price.
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Category is a string that names the cause of an [Error]. Later releases may add more.
type Category = fault.Category

// The categories.
const (
	CategoryValidation          Category = "validation"           // the arguments or the request are at fault
	CategoryConfig              Category = "config"               // the project or the environment is at fault
	CategoryNotFound            Category = "not_found"            // there is no such tool or record
	CategoryAuth                Category = "auth"                 // a credential is missing or was refused
	CategoryPolicyDenied        Category = "policy_denied"        // a rule or a person said no
	CategoryApprovalRequired    Category = "approval_required"    // a person must approve ApprovalID
	CategoryPolicyError         Category = "policy_error"         // the rules cannot judge the call
	CategoryRateLimit           Category = "rate_limit"           // the provider, or a limit set for it, asks for a wait
	CategoryProviderRejected    Category = "provider_rejected"    // the provider refused the request
	CategoryProviderUnavailable Category = "provider_unavailable" // the provider failed
	CategoryTimeout             Category = "timeout"              // a deadline passed
	CategoryNetwork             Category = "network"              // a connection failed
	CategoryCircuitOpen         Category = "circuit_open"         // the provider has failed too often of late
	CategoryOutcomeUnknown      Category = "outcome_unknown"      // the same write, made earlier, holds this one back
	CategoryPossibleDuplicate   Category = "possible_duplicate"   // the write may repeat Earlier
	CategorySubprocess          Category = "subprocess"           // a program that errand ran failed
	CategoryCancelled           Category = "cancelled"            // the context was cancelled
	CategoryInternal            Category = "internal"             // errand or its store failed
)

// Outcome is a string that says whether a call took effect.
type Outcome = fault.Outcome

const (
	// Succeeded means that the provider accepted the call. An [Error] can have
	// this outcome too, when a later step such as a filter failed.
	Succeeded Outcome = "succeeded"
	// Failed means that the call is known to have had no effect.
	Failed Outcome = "failed"
	// Unknown means that a write may have arrived and no clear answer came.
	Unknown Outcome = "unknown"
)

func publicError(err error) error {
	if err == nil {
		return nil
	}
	return publicFault(fault.From(err, fault.Internal))
}

func publicFault(e *fault.Error) *Error {
	if e == nil {
		return nil
	}
	return &Error{
		Message: e.Message, Category: e.Category, Retryable: e.Retryable, Hint: e.Hint, Outcome: e.Outcome,
		CallID: e.CallID, Attempts: e.Attempts, StatusCode: e.StatusCode, RetryAfterMS: e.RetryAfterMS,
		PolicyID: e.PolicyID, ApprovalID: e.ApprovalID, BatchID: e.BatchID, RunID: e.RunID, Step: e.Step,
		Applied: e.Applied, Data: e.Data, Earlier: (*Earlier)(e.Earlier), cause: e.Unwrap(),
		Line: e.Line, Source: e.Source, Log: e.Log, Simulated: e.Simulated,
		Actions:  each(e.Actions, func(a fault.Action) Action { return Action(a) }),
		Problems: each(e.Problems, func(p fault.Problem) Problem { return Problem(p) }),
	}
}

// each converts a list, and keeps the difference between a nil and an empty one.
func each[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, v := range list {
		converted[i] = convert(v)
	}
	return converted
}
