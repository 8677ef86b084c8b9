package temporal

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/errand/errand/internal/runs"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

const watchEvery = 500 * time.Millisecond

// Work takes steps until open ends, and returns once those in flight have ended. life ends them.
func (e *Engine) Work(open, life context.Context) {
	for open.Err() == nil {
		if err := e.work(open, life); err != nil {
			e.opts.Log.Error("cannot work on Temporal", "address", e.address, "error", err.Error())
		}
		wait.For(open, time.Second)
	}
}

func (e *Engine) work(open, life context.Context) error {
	fatal := make(chan error, 1)
	w := worker.New(e.client, e.queue, worker.Options{
		MaxConcurrentActivityExecutionSize: e.opts.MaxSteps, MaxHeartbeatThrottleInterval: heartbeat,
		// A history is short, so little is lost by giving up soon on the worker that has it cached.
		StickyScheduleToStartTimeout: time.Second,
		WorkerStopTimeout:            longestStep,
		OnFatalError: func(err error) {
			select {
			case fatal <- err:
			default:
			}
		},
	})
	w.RegisterWorkflowWithOptions(schedule, workflow.RegisterOptions{Name: workflowName})
	w.RegisterActivityWithOptions(func(ctx context.Context) (runs.Progress, error) { return e.step(ctx, life) },
		activity.RegisterOptions{Name: activityName})
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	e.working.Store(true)
	defer e.working.Store(false)
	for ticks := time.Tick(watchEvery); ; {
		select {
		case <-open.Done():
			return nil
		case err := <-fatal:
			return err
		case <-ticks:
		}
		if err := e.wakeDue(open); err != nil && open.Err() == nil {
			e.opts.Log.Error("cannot wake paused runs", "error", err.Error())
		}
	}
}

// step runs under life and not the activity's context, which ends when a
// heartbeat fails: a write on the wire would be unknown for nothing. Should
// Temporal give the step to another worker meanwhile, that one finds the run locked.
func (e *Engine) step(ctx, life context.Context) (runs.Progress, error) {
	beating, stop := context.WithCancel(life)
	defer stop()
	go func() {
		for wait.For(beating, heartbeat) {
			activity.RecordHeartbeat(ctx)
		}
	}()
	id := activity.GetInfo(ctx).WorkflowExecution.ID
	progress, err := e.opts.Turn(life, id)
	if err != nil {
		e.opts.Log.Warn("a step is to be taken again", "run_id", id, "error", err.Error())
		return progress, errors.New("the worker's log says why") // the cause could quote a provider
	}
	return progress, nil
}

// wakeDue signals the runs whose approval or unknown step has been settled.
// That may be done by any process that has the store, so the store is where to look.
func (e *Engine) wakeDue(ctx context.Context) error {
	var due []*string
	err := e.opts.DB.Read(ctx, func(tx *store.Tx) (err error) {
		due, err = runstore.Due(tx, e.opts.Project)
		return err
	})
	for _, id := range due {
		if err == nil {
			err = e.Wake(ctx, *id)
		}
		if err == nil {
			err = e.opts.DB.Write(ctx, runstore.Key(*id), func(tx *store.Tx) error { return runstore.Woken(tx, *id) })
		}
	}
	return err
}
