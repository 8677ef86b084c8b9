package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Result is a call that succeeded. Its JSON is what the command prints.
type Result struct {
	Data        json.RawMessage   `json:"data"`
	StatusCode  int               `json:"status_code,omitempty"`
	Request     Target            `json:"request"`
	CallID      string            `json:"call_id,omitempty"`
	Attempts    int               `json:"attempts"`
	Outcome     fault.Outcome     `json:"outcome"`
	Pages       int               `json:"pages,omitempty"`
	More        bool              `json:"more,omitempty"`
	Next        json.RawMessage   `json:"next,omitempty"`
	Polls       int               `json:"polls,omitempty"`
	Location    string            `json:"location,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	RunID       string            `json:"run_id,omitempty"`
	FailedSteps []string          `json:"failed_steps,omitempty"`
	Log         []string          `json:"log,omitempty"`
	Replayed    bool              `json:"replayed,omitempty"`
	SettledBy   string            `json:"settled_by,omitempty"`
	SavedTo     string            `json:"saved_to,omitempty"`
	ContentType string            `json:"content_type,omitempty"`
	Bytes       int64             `json:"bytes,omitempty"`
	Demo        bool              `json:"demo,omitempty"`
	Simulated   bool              `json:"_simulated,omitempty"`
	Warnings    []string          `json:"warnings,omitempty"`
}

// Write writes the result's JSON between two texts, with no copy of its data.
func (r *Result) Write(w io.Writer, before, after string) error {
	const start = `{"data":`
	rest, data := *r, r.Data
	if rest.Data = nil; len(data) == 0 {
		data = json.RawMessage("null")
	}
	text, err := doc.Encode(rest)
	if err != nil {
		return err
	}
	return doc.WriteAround(w, []byte(before+start), data, append(text[len(start+"null"):len(text)-1], after...))
}

// Target is where a call went, with any credential masked.
type Target struct {
	Method string `json:"method"`
	URL    string `json:"url"`
}

// Answer is how a call ended: with a Result or with an Err.
type Answer struct {
	Result *Result
	Err    *fault.Error
	// Receipt is set if the journal waits to hear that the answer has reached its caller.
	Receipt Receipt
	// StopBatch says why no further line of the call's batch may be sent.
	StopBatch *fault.Error
}

// Failure returns the answer for an error.
func Failure(err error) Answer { return Answer{Err: Ended(err)} }

// Ended returns a copy of a call's error, with the outcome failed if it has none.
func Ended(err error) *fault.Error {
	e := *fault.From(err, fault.Internal)
	e.Outcome = cmp.Or(e.Outcome, fault.Failed)
	return &e
}

// Receipt is how a door says that an answer has reached its caller. Until it
// does, the same call gets that answer again. The zero Receipt awaits nothing.
type Receipt struct {
	// ID is the call's or the run's.
	ID   string
	Send func(context.Context) error
}

// Pending reports whether anything waits for Ack.
func (r Receipt) Pending() bool { return r.ID != "" }

// Ack reports no failure: the next same call then gets the answer again, which is the safe side.
func (r Receipt) Ack(ctx context.Context) {
	if r.Pending() {
		_ = r.Send(ctx)
	}
}

// Deliver hands on a result, or a refusal that frees a write, and acknowledges it
// if that worked. It returns the call's error. Either function may be nil.
func (a Answer) Deliver(ctx context.Context, result func(*Result) error, refusal func(*fault.Error) error) error {
	if a.Err != nil {
		if a.Receipt.Pending() && (refusal == nil || refusal(a.Err) == nil) {
			a.Receipt.Ack(ctx)
		}
		return a.Err
	}
	var err error
	if result != nil {
		err = result(a.Result)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return a.Undelivered(context.Canceled).Err
	case err != nil: // it may be another call's error, whose category and hint are not this one's
		return a.Undelivered(fault.New(fault.Internal, "the result could not be delivered: %w", err)).Err
	}
	a.Receipt.Ack(ctx)
	return nil
}

// Undelivered returns the answer of a call that succeeded, and whose result cannot reach its caller.
func (a Answer) Undelivered(err error) Answer {
	cause, result := fault.From(err, fault.Internal), a.Result
	e := fault.New(cause.Category, "the call succeeded, but %w", cause)
	e.Outcome, e.StatusCode, e.RunID, e.Hint = fault.Succeeded, result.StatusCode, result.RunID, cause.Hint
	if e.Simulated = result.Simulated; result.RunID == "" {
		e.CallID, e.Attempts = result.CallID, result.Attempts
	}
	e.Retryable = !a.Receipt.Pending() && !result.Replayed && e.Category != fault.Validation
	if a.Receipt.Pending() {
		e.Hint = "the write took effect. The same call, made within an hour, gets its stored result and is not sent again"
		e = fault.Offer(e, fault.Retry, "")
	}
	return Answer{Err: e}
}
