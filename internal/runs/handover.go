package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

// handsOver reports whether the run is for the workers.
func (c *call) handsOver() bool {
	if c.runner.Wake != nil && c.Caller.Files != nil && c.Caller.Files.Uploaded() {
		c.Warnings = append(c.Warnings, "this run was not on Temporal, since only one replica has its files")
		return false
	}
	return c.runner.Wake != nil
}

// handOver is drive, done by the workers.
func (c *call) handOver(ctx context.Context, run *storedRun) error {
	record := store.Lingering(ctx)
	// A worker needs the lock, so none begins before the handover is stored; and none is stored that no worker will come
	// for.
	unwoken := c.runner.Wake(record, run.ID)
	h := runstore.Handover{RunID: run.ID}
	err := c.DB.Write(record, run.Keys(), func(tx *store.Tx) error {
		if _, err := h.Load(tx); err != nil || unwoken != nil {
			return err
		}
		if err := c.turn.Lock.Check(tx); err != nil {
			return err
		}
		h.Trusted, h.Again, h.Awaits, h.Event = !c.Caller.Confined, c.turn.Again, "", ""
		return errors.Join(h.Expect(tx, 0), c.turn.Lock.ReleaseIn(tx))
	})
	if unwoken != nil && err == nil && h.DueBy == 0 { // or else the workers have it already
		return c.runner.stopRun(record, run, c.turn.Lock, nil, fault.From(unwoken, fault.Internal))
	}
	err = cmp.Or(unwoken, err)
	for err == nil {
		var told *fault.Error
		if told, err = c.followRun(ctx, run, &h); err != nil {
			break
		}
		if told == nil {
			return c.reload(record, run)
		}
		// The run hears of a denial too, and its onFailure decides.
		if err := c.AwaitApproval(ctx, told); err != nil && !isDenialOf(told, err) {
			return err
		}
	}
	e := *fault.From(err, fault.Internal)
	e.Outcome = fault.Unknown
	told := fault.Hinted(&e, "it goes on without its caller. `errand runs show %s` tells how it ends, "+
		"and the same call again gets its result", run.ID)
	return fault.Offer(told, fault.ShowRun, run.ID)
}

func isDenialOf(asked *fault.Error, answer error) bool {
	return asked.Category == fault.ApprovalRequired && fault.From(answer, fault.Internal).Category == fault.PolicyDenied
}

func (c *call) reload(ctx context.Context, run *storedRun) error {
	ended, err := c.runner.openRun(ctx, run.ID)
	if err != nil {
		e := *fault.From(err, fault.Internal)
		e.Outcome = fault.Succeeded
		return &e
	}
	*run = *ended
	return nil
}

// privatePart points to what of a run's error a worker stores only encrypted.
func (s *storedRun) privatePart(e *fault.Error) any {
	if s.program != nil {
		return &e.Data
	}
	return &struct {
		Data    *json.RawMessage `json:"data,omitempty"`
		Source  *string          `json:"source"`
		Log     *[]string        `json:"log"`
		Earlier **fault.Earlier  `json:"earlier"`
	}{&e.Data, &e.Source, &e.Log, &e.Earlier}
}

// followRun waits for the run to stop once more than h says. told is nil if it has succeeded.
func (c *call) followRun(ctx context.Context, run *storedRun, h *runstore.Handover) (told *fault.Error, err error) {
	alive := time.Now()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if !wait.For(ctx, pause) {
			e := fault.Stopped(ctx)
			e.Message += " while waiting for " + run.ID + ", which is still running"
			return nil, e
		}
		before := *h
		var now *runstore.Run
		var absent bool
		err := c.DB.Read(ctx, func(tx *store.Tx) (err error) {
			if now, err = runstore.Get(tx, run.ID); err == nil {
				_, err = h.Load(tx)
			}
			absent = h.DueBy.Time().Before(tx.Clock())
			return err
		})
		if event := (api.Event{}); h.Event != before.Event && json.Unmarshal([]byte(h.Event), &event) == nil {
			c.Notify(event)
		}
		switch {
		case err != nil:
			*h = before
			if time.Since(alive) > runstore.WorkerTimeout {
				return nil, err
			}
		case now.State == runstore.Succeeded:
			return nil, nil
		case h.Stops > before.Stops && h.Told != "":
			if err = json.Unmarshal([]byte(h.Told), &told); err == nil && h.ToldData != nil {
				err = c.runner.unseal(ctx, run.ID, "error", h.ToldData, run.privatePart(told))
			}
			return told, err
		case now.State == runstore.Cancelled: // between two steps, so no worker has told of it
			shown, err := runstore.Show(ctx, c.DB, run.ID)
			if err != nil {
				return nil, err
			}
			return fault.Hinted(runstore.WithSteps(*now.CancelledError(), run.ID, shown.Steps), runstore.CancelledHint), nil
		case now.State == runstore.Running && !absent:
			alive = time.Now()
		case now.State == runstore.Running:
			// A long step holds the lock, and an outage does not. Show tells them apart.
			if shown, err := runstore.Show(ctx, c.DB, run.ID); err == nil && shown.State == runstore.Running {
				alive = time.Now()
			}
		case now.State == runstore.Interrupted || time.Since(alive) > runstore.WorkerTimeout:
			e := fault.New(fault.Network, "no worker has taken the next step of %s for %s; Temporal may be out of reach", run.ID,
				fault.Seconds(runstore.WorkerTimeout))
			e.Retryable = true
			return nil, e
		}
	}
}
