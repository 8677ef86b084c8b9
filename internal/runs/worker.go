package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

// Progress is where a run stands after a worker's turn at it. It is all that
// a scheduler learns of a run beside its id, so nothing of a call belongs here.
type Progress struct {
	// State is the run's: running, paused, succeeded, failed or cancelled.
	State string `json:"state"`
	// Step is the number of the call that the turn made, or 0.
	Step int `json:"step,omitempty"`
	// Wait must pass before the next turn.
	Wait time.Duration `json:"wait,omitempty"`
}

var errDriven = errors.New("another process is driving the run")

// worker is the side of a handover that drives the run. handover.go is the caller's side.
type worker struct {
	driver
	handover runstore.Handover
	// woke is what the run was paused for, if this turn ends that pause.
	woke string
	// pass is nil unless the interpreter has begun and not ended.
	pass *pass
}

// Advance makes at most one step of a run that was handed over, or a few seconds of a script's.
// After an error it is to be called again.
func (r *Runner) Advance(ctx context.Context, id string, observer api.Observer) (progress Progress, err error) {
	w := r.suspended.take(id)
	w.handover, w.lock, w.woke = runstore.Handover{RunID: id}, nil, ""
	w.Runner, w.ctx, w.run, w.progress = r, ctx, &storedRun{Run: runstore.Run{ID: id}}, &progress
	defer func() {
		w.lock.Release()
		if err == nil && w.pass != nil && progress.State == string(runstore.Running) {
			r.suspended.keep(id, w, progress.Wait)
		} else {
			w.dropPass()
		}
	}()
	err = r.DB.Write(ctx, runstore.Key(id), w.take)
	for try := 0; errors.Is(err, errDriven) && try < 50; try++ { // its caller is about to let go
		time.Sleep(10 * time.Millisecond)
		err = r.DB.Write(ctx, runstore.Key(id), w.take)
	}
	if err == nil && w.lock != nil {
		w.caller = api.Caller{Confined: !w.handover.Trusted, Files: api.Folder(""), Observer: observer}
		err = w.advance(ctx)
	}
	return progress, err
}

func (w *worker) advance(ctx context.Context) (err error) {
	w.options.OnEvent = w.tell
	w.run, err = w.openRun(ctx, w.run.ID)
	if err != nil {
		return err
	}
	if w.woke != "" { // the owner may have blocked or disabled it meanwhile
		_, err = w.reopen(ctx, w.run, w.caller, api.Request{})
	}
	outcome, halted := w.play(err)
	record := store.Lingering(ctx)
	switch {
	case halted == nil:
	case errors.Is(halted, errTurnOver):
		return w.DB.Write(record, w.run.Keys(), func(tx *store.Tx) error {
			if err := w.lock.Check(tx); err != nil {
				return err
			}
			return errors.Join(w.notePlace(tx), w.handover.Expect(tx, w.progress.Wait), w.lock.ReleaseIn(tx))
		})
	case ctx.Err() != nil || halted.Category == fault.Internal && halted.Retryable:
		return halted // the fault is this replica's or the store's, and not the run's
	}
	return w.stop(record, outcome, halted)
}

// take gets the run's lock, unless there is nothing for a worker to do.
func (w *worker) take(tx *store.Tx) error {
	h := &w.handover
	w.lock, w.woke = nil, ""
	run, err := runstore.Get(tx, h.RunID)
	if err != nil {
		return err
	}
	w.progress.State = string(run.State)
	if run.State == runstore.Succeeded || run.State == runstore.Failed || run.State == runstore.Cancelled {
		return nil
	}
	handed, err := h.Load(tx)
	if err != nil {
		return err
	}
	if run.State == runstore.Paused {
		if settled, err := h.Settled(tx); !settled {
			return err
		}
		w.woke = h.Awaits
	}
	if !handed || !run.Pending { // its caller died before the handover, or another run has replaced it
		w.progress.State = string(runstore.Paused)
		if free, err := tx.Free(run.ID); err != nil || free {
			return err
		}
		return errDriven
	}
	turn, err := runstore.Take(tx, run, false)
	w.lock = turn.Lock
	if err != nil || w.lock == nil {
		return cmp.Or(err, errDriven)
	}
	// Again is used up before anything is sent, so that a turn which is taken twice does not send twice.
	w.options.Again, h.Again, h.Awaits, w.progress.State = h.Again, false, "", string(runstore.Running)
	return errors.Join(w.catchUp(tx), h.Expect(tx, 0))
}

// tell leaves an event for the caller, if there is one.
func (w *worker) tell(e api.Event) {
	text, _ := json.Marshal(e) // it is plain data
	w.handover.Event = string(text)
	_ = w.DB.Write(w.ctx, w.run.Keys(), func(tx *store.Tx) error { // the run does not depend on it
		if err := w.lock.Check(tx); err != nil {
			return err
		}
		return w.handover.Save(tx)
	})
}

// stop is stopRun, with its error and what the run now awaits stored for those who are not here.
func (w *worker) stop(ctx context.Context, outcome *interp.Outcome, halted *fault.Error) (err error) {
	h, why := w.handover, halted
	if why == nil {
		why = outcome.Failure
	}
	h.Stops, h.DueBy, h.Told, h.ToldData = h.Stops+1, 0, "", nil
	if why != nil && (why.Data != nil || w.run.program == nil) {
		h.ToldData, err = w.seal(ctx, h.RunID, "error", w.run.privatePart(why))
		if err != nil {
			return err
		}
	}
	w.run.onStop = func(tx *store.Tx, told *fault.Error, steps []*runstore.Step) error {
		if told == nil {
			return h.Save(tx)
		}
		bare := *told
		if bare.Data = nil; w.run.program == nil {
			bare.Source, bare.Log, bare.Earlier = "", nil, nil
		}
		text, err := json.Marshal(bare)
		h.Told = string(text)
		doubt := slices.IndexFunc(steps, (*runstore.Step).InDoubt)
		if halted != nil && told.Category == fault.ApprovalRequired {
			h.Awaits, h.Again = told.ApprovalID, w.options.Again // nothing was sent
		} else if halted != nil && doubt >= 0 && steps[doubt].CallID != w.woke {
			h.Awaits = steps[doubt].CallID
		}
		return errors.Join(err, h.Save(tx))
	}
	failed := w.stopRun(ctx, w.run, w.lock, outcome, halted)
	// Its error is the run's whether or not that was stored.
	return w.DB.Read(ctx, func(tx *store.Tx) error {
		if _, err := w.handover.Load(tx); err != nil || w.handover.Stops < h.Stops {
			return errors.Join(errors.New("the end of the run's turn was not stored"), err, failed)
		}
		w.progress.State = string(w.run.State)
		return nil
	})
}
