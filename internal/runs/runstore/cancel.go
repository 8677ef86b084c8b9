package runstore

import (
	"errors"
	"slices"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Cancel records that a run is to begin no further step, and ends it unless a process is driving it.
func Cancel(tx *store.Tx, id, by string) error {
	r, err := Get(tx, id)
	switch {
	case err != nil || r.State == Cancelled:
		return err
	case r.State == Succeeded && r.CancelledBy != "": // its step in flight was the last
		return nil
	case r.State == Succeeded, r.State == Failed && !r.Pending:
		return fault.New(fault.Validation, "%s has already %s", id, r.State)
	case r.CancelledBy == "":
		r.CancelledBy = by
	}
	if err := tx.Exec(`UPDATE runs SET cancelled_by = ? WHERE id = ?`, r.CancelledBy, id); err != nil {
		return err
	}
	if idle, err := tx.Free(id); !idle {
		return err
	}
	return errors.Join(interruptSteps(tx, id), r.Stop(tx, Cancelled, nil, r.CancelledError()))
}

// Expect refuses an answer that was given on another state, or another number of steps, than a run has now.
// "" and 0 stand for any.
func Expect(tx *store.Tx, id string, state State, steps int) error {
	if state == "" && steps == 0 {
		return nil
	}
	r, err := Get(tx, id)
	if err != nil {
		return err
	}
	made, err := Steps(tx, id)
	switch {
	case err != nil:
		return err
	case state != "" && state != r.State && r.State == Cancelled:
		return fault.New(fault.Validation, "%s was already cancelled by %s", id, r.CancelledBy)
	case state != "" && state != r.State:
		return fault.New(fault.Validation, "the state of %s is now %s, not %s", id, r.State, state)
	case steps != 0 && steps != len(made):
		return fault.New(fault.Validation, "%s has come to step %d by now, not %d", id, len(made), steps)
	}
	return nil
}

// CheckCancelled returns the error that halts a run which somebody has cancelled, or nil.
func CheckCancelled(tx *store.Tx, id string) error {
	r := Run{ID: id}
	_, err := tx.Get([]any{&r.CancelledBy}, `SELECT cancelled_by FROM runs WHERE id = ?`, id)
	if err != nil || r.CancelledBy == "" {
		return err
	}
	return r.CancelledError()
}

// CancelledError is what the run's callers are told.
func (r *Run) CancelledError() *fault.Error {
	return fault.New(fault.PolicyDenied, "%s cancelled the run %s", r.CancelledBy, r.ID)
}

// WithSteps completes the error of a run that has not succeeded with what its steps have done.
func WithSteps(e fault.Error, id string, steps []*Step) *fault.Error {
	e.RunID, e.Applied, e.Outcome = id, Applied(steps), fault.Failed
	if slices.ContainsFunc(steps, (*Step).InDoubt) {
		e.Outcome = fault.Unknown
	}
	return &e
}

// CancelledHint is the way on from a cancelled run.
const CancelledHint = "it does not go on. Ask whoever cancelled it; a new run, with again or another key, " +
	"repeats its steps"

// refuseCancelled is the answer to whoever would go on with a cancelled run.
func (r *Run) refuseCancelled(tx *store.Tx) error {
	steps, err := Steps(tx, r.ID)
	if err != nil {
		return err
	}
	return fault.Hinted(WithSteps(*r.CancelledError(), r.ID, steps), CancelledHint)
}
