package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/wait"
)

var errTurnOver = errors.New("the rest of the run is for a later turn")

// driver hosts the interpreter, which always begins at the start of the run.
// Steps that are stored answer at once, so the run goes on where it stopped.
type driver struct {
	*Runner
	ctx    context.Context // of the one call that it serves
	caller api.Caller
	// options has the Again, Wait and OnEvent of its steps.
	options api.Request
	run     *storedRun
	// lock is the right to drive the run.
	lock *store.Lock
	// progress is set for a worker, which makes one step and leaves the waits to its scheduler.
	progress *Progress
	// nextTurn ends a worker's turn. It reports whether this replica has begun another, and renewed the fields.
	nextTurn func() bool

	// before are the steps as they stood at the start, and replies theirs by number.
	before  []*runstore.Step
	replies map[int][]byte
	asked   arazzo.Call // the latest
	// rested is when the waits since the latest reply are over.
	rested store.Time
}

func (d *driver) load(tx *store.Tx) error { return d.loadFrom(tx, 1) }

// loadFrom reads the steps from the nth on. It drops the replies before that, which the interpreter has had.
func (d *driver) loadFrom(tx *store.Tx, n int) error {
	later, err := runstore.StepsFrom(tx, d.run.ID, n)
	if err != nil {
		return err
	}
	d.before = append(d.before[:n-1], later...)
	d.replies, err = runstore.Replies(tx, d.run.ID, n)
	return err
}

// interpret returns how the run ended, or what halted it. With an error it is halted before it begins.
func (d *driver) interpret(err error) (outcome *interp.Outcome, halted *fault.Error) {
	if err == nil && d.run.program == nil {
		outcome, err = d.interpretScript()
	} else if err == nil {
		d.rested = d.run.StartedAt
		outcome, err = arazzo.Run(d.run.program, doc.Marshal(d.run.inputs), d)
	}
	if err == nil {
		return outcome, nil
	}
	e := *fault.From(err, fault.Internal)
	e.Step = cmp.Or(d.asked.Step, e.Step)
	if lacking, ok := errors.AsType[*arazzo.Lacking](err); ok {
		example := &doc.Object{}
		for _, name := range lacking.Outputs {
			example.Set(name, "…")
		}
		e.Category, e.Actions = fault.Validation, []fault.Action{{Do: fault.GiveOutputs, ID: d.run.ID}}
		e.Hint = fmt.Sprintf("look that up with a read, then run `errand runs resume %s --outputs '%s'`", d.run.ID,
			doc.Marshal(example))
	}
	return nil, &e
}

// Step implements arazzo.Host.
func (d *driver) Step(asked arazzo.Call) (reply interp.Reply, err error) {
	d.asked = asked
	switch sealed := d.replies[asked.N]; {
	case d.ctx.Err() != nil:
		return reply, fault.Stopped(d.ctx)
	case sealed != nil && d.before[asked.N-1].Step == asked.Step && d.before[asked.N-1].Tool == asked.Tool:
		d.rested = d.before[asked.N-1].FinishedAt
		return reply, d.unseal(d.ctx, d.run.ID, stepPart(asked.N), sealed, &reply)
	case d.progress != nil && d.progress.Step != 0:
		if !d.nextTurn() {
			return reply, errTurnOver
		}
		return d.Step(asked)
	case d.progress != nil:
		d.progress.Step = asked.N
	}
	reply, err = d.runStep(d.ctx, d.caller, d.run, asked, d.options)
	d.options.Again, d.rested = d.options.Again && err != nil, store.Now()
	return reply, err
}

// Sleep implements arazzo.Host. Time that passed while the run was stopped counts.
func (d *driver) Sleep(delay time.Duration) error {
	d.rested = d.rested.Add(delay)
	left := d.rested.Sub(store.Now())
	if d.asked.N < len(d.before) || left <= 0 {
		return nil
	}
	if d.options.OnEvent != nil {
		d.options.OnEvent(api.Event{Type: "wait", Delay: left, Reason: "the workflow retries after the step " + d.asked.Step})
	}
	if d.progress != nil {
		if d.progress.Wait = left; !d.nextTurn() {
			return errTurnOver
		}
		return d.Sleep(0)
	}
	return d.rest(left)
}

// rest waits, unless the run is cancelled meanwhile.
func (d *driver) rest(left time.Duration) error {
	for slice := max(left/1000, time.Second); left > 0; left -= slice { // `runs cancel` comes from another process
		if !wait.For(d.ctx, min(left, slice)) {
			return fault.Stopped(d.ctx)
		}
		if err := d.DB.Look(d.ctx, func(tx *store.Tx) error { return runstore.CheckCancelled(tx, d.run.ID) }); err != nil {
			return err
		}
	}
	return nil
}

// giveOutputs adds a person's outputs, if there are any, to a last step that succeeded without a whole reply.
func (d *driver) giveOutputs(given *doc.Object) error {
	if given.Len() == 0 {
		return nil
	}
	var reply interp.Reply
	n := len(d.before)
	if sealed := d.replies[n]; sealed != nil {
		if err := d.unseal(d.ctx, d.run.ID, stepPart(n), sealed, &reply); err != nil {
			return err
		}
	}
	if reply.Partial == "" {
		e := fault.New(fault.Validation, "no step of %s is asking for its outputs", d.run.ID)
		return fault.Hinted(e, "resume it without them first")
	}
	reply.Outputs = doc.Marshal(given)
	sealed, err := d.seal(d.ctx, d.run.ID, stepPart(n), reply)
	if err != nil {
		return err
	}
	d.replies[n] = sealed
	return d.DB.Write(d.ctx, d.run.Keys(), func(tx *store.Tx) error { return d.before[n-1].Amend(tx, sealed) })
}
