package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

// RunQuery picks runs. A Limit of 0 is all.
type RunQuery struct {
	State runstore.State `json:"state,omitempty"`
	Tool  string         `json:"tool,omitempty"`
	Limit int            `json:"limit,omitempty"`
}

// Runs is a list of runs, newest first.
type Runs struct {
	Runs []*runstore.Run `json:"runs"`
}

// ListRuns is `runs list`.
func ListRuns() Op[RunQuery, Runs] {
	return newOp("GET /v1/runs", func(ctx context.Context, v view, q RunQuery) (out Runs, err error) {
		if !slices.Contains([]runstore.State{"", runstore.Running, runstore.Interrupted, runstore.Paused, runstore.Succeeded,
			runstore.Failed, runstore.Cancelled}, q.State) {
			return out, fault.New(fault.Validation, "--state must be running, interrupted, paused, succeeded, failed or "+
				"cancelled, not %q", q.State)
		}
		only, err := v.Catalog.Limit(ctx)
		if err != nil {
			return out, err
		} else if only.Limits() {
			only = append(only, catalog.GivenScript)
		}
		out.Runs, err = list(v, q.Limit, func(limit int) ([]*runstore.Run, error) {
			return runstore.List(ctx, v.DB, runstore.Filter{Project: v.scope.Project, Tenant: v.scope.Tenant, Tool: q.Tool,
				State: q.State, Only: only}, limit)
		})
		out.Runs = slices.DeleteFunc(out.Runs, func(r *runstore.Run) bool { return !v.Runs.Reaches(ctx, v.caller, r) })
		return out, err
	})
}

// ShowRun is `runs show`.
func ShowRun() Op[ID, *runstore.Timeline] {
	return newOp("GET /v1/runs/{id}", func(ctx context.Context, v view, q ID) (*runstore.Timeline, error) {
		run, err := v.standing(ctx, q.ID)
		if err != nil {
			return nil, err
		}
		return run.asItStands(), nil
	})
}

func (v view) timeline(ctx context.Context, id string) (*runstore.Timeline, error) {
	t, err := runstore.Show(ctx, v.DB, id)
	if err := hidden(err, func() bool { return v.seesRun(ctx, t) }, runstore.NotFound(id)); err != nil {
		return nil, err
	}
	return t, nil
}

// A step in flight is waited for this long, which is less than a client waits for an answer.
const cancelWait = 30 * time.Second

// Cancellation names a run that is to end.
type Cancellation struct {
	ID string `json:"id"`
	// IfState and IfSteps are its state and the number of its steps, as the person saw them. Each that is set
	// must still hold.
	IfState runstore.State `json:"if_state,omitempty"`
	IfSteps int            `json:"if_steps,omitempty"`
}

// CancelRun is `runs cancel`. The run is still running if its step in flight is a long one, and ends after that.
func CancelRun() Op[Cancellation, *runstore.Timeline] {
	const route = "POST /v1/runs/{id}/cancel"
	return newOp(route, func(ctx context.Context, v view, q Cancellation) (*runstore.Timeline, error) {
		t, err := v.timeline(ctx, q.ID)
		for until := time.Now().Add(cancelWait); err == nil; {
			err = v.DB.Durable(ctx, t.Keys(), func(tx *store.Tx) error {
				if err := runstore.Expect(tx, q.ID, q.IfState, q.IfSteps); err != nil {
					return err
				}
				// Each time round, since the step in flight may have asked for approval meanwhile.
				return cmp.Or(runstore.Cancel(tx, q.ID, v.caller.Who()), approval.Withdraw(tx, q.ID))
			})
			q.IfState, q.IfSteps = "", 0 // from here on, the changes are this answer's own
			if err == nil {
				t, err = runstore.Show(ctx, v.DB, q.ID)
			}
			if err != nil || t.State != runstore.Running || time.Now().After(until) || !wait.For(ctx, 100*time.Millisecond) {
				break
			}
		}
		if err != nil {
			return nil, err
		}
		return t, nil
	})
}
