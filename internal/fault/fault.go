// Package fault holds the one error type that every part of errand returns.
package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Category names the cause of a failure. It decides the exit code.
type Category string

// The categories. Their spelling is part of the JSON contract.
const (
	ProviderRejected    Category = "provider_rejected"
	ProviderUnavailable Category = "provider_unavailable"
	RateLimit           Category = "rate_limit"
	Timeout             Category = "timeout"
	Network             Category = "network"
	CircuitOpen         Category = "circuit_open"
	OutcomeUnknown      Category = "outcome_unknown"
	PossibleDuplicate   Category = "possible_duplicate"
	Subprocess          Category = "subprocess"
	Internal            Category = "internal"
	Validation          Category = "validation"
	Config              Category = "config"
	Auth                Category = "auth"
	PolicyDenied        Category = "policy_denied"
	ApprovalRequired    Category = "approval_required"
	PolicyError         Category = "policy_error"
	NotFound            Category = "not_found"
	Cancelled           Category = "cancelled"
)

// Outcome says whether a call took effect.
type Outcome string

// The three ways a call ends.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Unknown   Outcome = "unknown"
)

// Problem is one fault in a call's arguments.
type Problem struct {
	Path    string `json:"path"` // dotted, as in body.items.0.price
	Message string `json:"message"`
}

// Error is a failure as callers see it. Its JSON form is what the CLI prints.
type Error struct {
	Message  string   `json:"error"`
	Category Category `json:"category"`
	// Retryable is true only where making the same call again is safe and may help.
	Retryable bool `json:"retryable"`
	// Hint says what to do next, and Actions are its ways on as data, the best first.
	Hint    string   `json:"suggested_action,omitempty"`
	Actions []Action `json:"actions,omitempty"`
	// Outcome is set on every error of a call. It can be Succeeded, when a
	// write was applied and a later step, such as a filter, failed.
	Outcome      Outcome `json:"outcome,omitempty"`
	CallID       string  `json:"call_id,omitempty"`
	Attempts     int     `json:"attempts,omitempty"`
	StatusCode   int     `json:"status_code,omitempty"`
	RetryAfterMS int64   `json:"retry_after_ms,omitempty"`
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
	// Earlier is set on a PossibleDuplicate.
	Earlier *Earlier `json:"earlier,omitempty"`
	// Problems lists every fault in the arguments.
	Problems []Problem `json:"problems,omitempty"`
	// Simulated is set on the error of a call that could reach no provider, under a test's variables.
	Simulated bool `json:"_simulated,omitempty"`

	cause error
}

// New formats an error as fmt.Errorf does; %w keeps the cause.
func New(c Category, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Message: err.Error(), Category: c, cause: errors.Unwrap(err)}
}

// Hinted replaces the hint, and the actions that went with it, and returns e.
func Hinted(e *Error, format string, args ...any) *Error {
	e.Hint, e.Actions = fmt.Sprintf(format, args...), nil
	return e
}

// Because sets the cause, which errors.Is and errors.As find, and returns e.
func Because(e *Error, cause error) *Error {
	e.cause = cause
	return e
}

// From returns the *Error in err's chain, or gives err the category c.
func From(err error, c Category) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) {
		return &Error{Message: "interrupted", Category: Cancelled, cause: err}
	}
	return &Error{Message: err.Error(), Category: c, cause: err}
}

// Is reports whether err is not nil and has the category c. An error with none counts as Internal.
func Is(err error, c Category) bool { return err != nil && From(err, Internal).Category == c }

func (e *Error) Error() string { return e.Message }

// Unwrap returns the underlying error, if there is one.
func (e *Error) Unwrap() error { return e.cause }
