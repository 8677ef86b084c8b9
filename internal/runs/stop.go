package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

// stopRun stores how a pass of the interpreter ended: with an outcome, or halted.
// It returns the error for the run's caller, or nil if the run has succeeded.
func (r *Runner) stopRun(
	ctx context.Context, run *storedRun, lock *store.Lock, outcome *interp.Outcome, halted *fault.Error,
) (err error) {
	var sealed []byte
	state, why := runstore.Paused, halted
	if halted == nil {
		state, why = runstore.Failed, outcome.Failure
	}
	if why == nil {
		state = runstore.Succeeded
		if sealed, err = r.seal(ctx, run.ID, "outputs", outcome); err != nil {
			return err
		}
	}
	told, reached := why, state
	err = r.DB.Write(ctx, run.Keys(), func(tx *store.Tx) error {
		state := reached
		steps, err := runstore.Steps(tx, run.ID)
		if err != nil {
			return err
		}
		if state == runstore.Paused && !worthKeeping(why, steps) {
			state = runstore.Failed
		}
		if state == runstore.Failed && slices.ContainsFunc(steps, (*runstore.Step).InDoubt) {
			state = runstore.Paused // a script met a limit before it came back to that step
		}
		if why != nil {
			told = stoppedAt(run, state, *why, steps)
		}
		if cancelled, ok := errors.AsType[*fault.Error](runstore.CheckCancelled(tx, run.ID)); ok && why != nil {
			state, told = runstore.Cancelled, runstore.WithSteps(*cancelled, run.ID, steps)
			told.Hint = runstore.CancelledHint
		}
		if err := lock.Check(tx); err != nil {
			return err
		}
		if run.onStop != nil {
			if err := run.onStop(tx, told, steps); err != nil {
				return err
			}
		}
		return errors.Join(run.Stop(tx, state, sealed, told), lock.ReleaseIn(tx))
	})
	if told != nil { // if it is not stored, the run reads as interrupted, and resumes alike
		return told
	}
	run.outcome = outcome
	return err
}

// worthKeeping reports whether a halted run has done or awaits anything.
// If not, the next call may as well have the workflow as it is by then.
func worthKeeping(why *fault.Error, steps []*runstore.Step) bool {
	return why.Category == fault.ApprovalRequired || why.Category == fault.Cancelled || len(runstore.Applied(steps)) > 0 ||
		slices.ContainsFunc(steps, func(s *runstore.Step) bool { return s.InDoubt() || s.ApprovalID != "" })
}

// ResumeHint is where the hint of a stopped run turns from what its step needs to how the run goes on.
func ResumeHint(runID string) string {
	return "`errand runs resume " + runID + "`, or the same call again, goes on from there and repeats no finished step"
}

// RewriteHint is what a script that failed after a write must know to be mended.
const RewriteHint = "In a rewritten script, a call that repeats a write in applied_steps is not sent: " +
	"it throws possible_duplicate, with that write's result in earlier.data. " +
	"The same text with other input is a new run, which does repeat them"

// someOf names the first steps of a list that the error has in full.
func someOf(steps []string) string {
	const most = 10
	if len(steps) <= most {
		return strings.Join(steps, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(steps[:most], ", "), len(steps)-most)
}

// stoppedAt words the error of a run that has not succeeded.
func stoppedAt(run *storedRun, state runstore.State, e fault.Error, steps []*runstore.Step) *fault.Error {
	e = *runstore.WithSteps(e, run.ID, steps)
	if e.Step != "" {
		e.Message = fmt.Sprintf("the run %s at the step %s: %s", state, e.Step, e.Message)
	}
	if len(e.Applied) > 0 {
		e.Message += fmt.Sprintf(" (already in effect: %s)", someOf(e.Applied))
	}
	advice := []string{strings.TrimSuffix(e.Hint, ".")}
	// A script that has failed by itself would only do so again.
	if state == runstore.Paused || len(e.Applied) > 0 && (run.program != nil || e.Step != "") {
		advice = append(advice, ResumeHint(run.ID))
		e = *fault.Offer(&e, fault.ResumeRun, run.ID)
	}
	switch {
	case state != runstore.Failed || len(e.Applied) == 0:
	case run.program == nil:
		advice = append(advice, RewriteHint)
	case run.Key != "":
		advice = append(advice, "Another key starts a new run, which does repeat them")
	case run.Again:
		advice = append(advice, "Other inputs start a new run, which does repeat them")
	default:
		advice = append(advice, "Other inputs, or --again, start a new run, which does repeat them")
	}
	e.Hint = strings.TrimPrefix(strings.Join(advice, ". "), ". ")
	return &e
}
