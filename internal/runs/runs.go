// Package runs makes the calls of workflows and scripts. A run is stored as it goes, so it can
// stop anywhere and go on in any process. Each of its steps is a call of the engine.
package runs

import (
	"cmp"
	"context"
	"errors"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

// Runner starts and resumes the runs of one project.
type Runner struct {
	*engine.Engine
	// Wake, if set, has a worker come for a run and call Advance. The caller then only follows the run.
	Wake func(ctx context.Context, runID string) error

	suspended suspended
}

// call is a run's own call. The rules and the journal judge it as they do any other.
type call struct {
	*engine.Call
	runner *Runner
	// turn is the run that the call leads to.
	turn runstore.Turn
}

// Exec starts the run of c's workflow, or joins the one that the same call started.
func (r *Runner) Exec(ctx context.Context, own *engine.Call) api.Answer {
	c := &call{Call: own, runner: r}
	failure := c.UntilApproved(ctx, func() error {
		if err := r.Validate(own); err != nil {
			return err
		}
		if err := c.Guard(ctx); err != nil {
			return err
		}
		return c.Enter(ctx, c.claim, c.shownForApproval)
	})
	if failure != nil {
		c.RecordUnsent(ctx, failure)
		return c.Refuse(failure)
	}
	return c.finish(ctx, nil)
}

// Resume goes on with the run that req names. Its Args are outputs for a step that lacks them.
func (r *Runner) Resume(ctx context.Context, caller api.Caller, req api.Request) api.Answer {
	run, err := r.openRun(ctx, req.RunID)
	if err == nil && (run.Project != r.Project || run.Tenant != req.Tenant || !r.Reaches(ctx, caller, &run.Run)) {
		err = runstore.NotFound(req.RunID)
	}
	if err != nil {
		return api.Failure(err)
	}
	taker := journal.Onlooker // the result is still its caller's
	if run.Model && run.Batch == "" && caller.IsModelNamed(run.RequestedBy) {
		taker = journal.Owner
	}
	c, err := r.reopen(ctx, run, caller, req)
	if err == nil {
		err = c.takeTurn(ctx, run.Keys(), func(tx *store.Tx) (runstore.Turn, error) {
			return runstore.Resume(tx, run.ID, req.Again, taker)
		})
	}
	if err != nil {
		return c.Refuse(err)
	}
	return c.finish(ctx, req.Args)
}

// Reaches reports whether a run is within a caller's limit on tools. A script is if it had no wider limit itself.
func (r *Runner) Reaches(ctx context.Context, caller api.Caller, run *runstore.Run) bool {
	if !caller.Only.Limits() {
		return true
	} else if catalog.IsScript(run.Tool) && !caller.Only.Covers(run.TokenOnly) {
		return false
	}
	return run.Tool == catalog.GivenScript || r.Catalog.Within(caller.Only).Reaches(ctx, run.Tool)
}

// resumed is the engine.Parent of a run's own call when the run goes on, with the definition that it began with.
type resumed struct {
	engine.NoParent
	run *storedRun
}

func (p resumed) Find(ctx context.Context, c *catalog.Catalog, id string) (*catalog.Entry, error) {
	if p.run.program == nil {
		return c.Script(ctx, id, p.run.code)
	}
	return c.Resumed(ctx, p.run.program)
}

// reopen returns a run's own call, checked against the project as it is now.
func (r *Runner) reopen(ctx context.Context, run *storedRun, caller api.Caller, req api.Request) (*call, error) {
	req.Tool, req.Tenant, req.Args, req.NoValidate = run.Tool, run.Tenant, doc.Of("body", run.inputs), true
	req.Code, req.Paginate, req.Poll = "", false, false
	own, err := r.LookUp(ctx, caller, req, resumed{run: run})
	own.BegunBy = run.RequestedBy
	c := &call{Call: own, runner: r}
	if err != nil {
		return c, err
	}
	if c.Entry.Mode != run.Mode {
		e := fault.New(fault.Config, "%s began in %s mode, and the project is now in %s mode", run.ID, run.Mode, c.Entry.Mode)
		return c, fault.Hinted(e, "set the mode back with `errand init --mode %s`", run.Mode)
	}
	if err := r.Validate(own); err != nil {
		return c, err
	}
	// Its approval and its share of the limits were taken when it began. A block still blocks.
	return c, c.Guard(ctx)
}

// Validate checks the call of a workflow or a script, which takes its inputs from the top level, params or body.
func (*Runner) Validate(c *engine.Call) (err error) {
	id, args := c.Request.Tool, doc.Clone(c.Request.Args).(*doc.Object)
	if c.Request.Code != "" { // all its arguments are its input, whatever their names
		args = doc.Of("body", cmp.Or(args, &doc.Object{}))
	}
	what := "a workflow"
	if c.Entry.Script != "" {
		what = "a script"
	}
	switch {
	case !c.Entry.IsRun():
		return fault.New(fault.NotFound, "%s is no longer a workflow", id)
	case c.Request.Only.Check() != nil:
		return c.Request.Only.Check()
	case c.Request.Paginate:
		return fault.New(fault.Validation, "%s has no pages to follow", what)
	case c.Request.Poll:
		return fault.New(fault.Validation, "%s cannot be polled; its own steps wait for their work", what)
	case args.Obj("headers").Len() > 0:
		e := fault.New(fault.Validation, "%s is %s, which takes inputs and no headers", id, what)
		return fault.Offer(fault.Hinted(e, "run `errand info %s` to see them", id), fault.ShowTool, id)
	}
	if params := args.Obj("params"); params != nil {
		args.Delete("params")
		for name, v := range params.All() {
			if args.Obj("body").Has(name) || args.Has("body") && args.Obj("body") == nil {
				return fault.New(fault.Validation, "the input %q is given both in params and by the body", name)
			}
			args.Ensure("body").Set(name, v)
		}
	}
	if !args.Has("body") {
		args.Set("body", &doc.Object{}) // so that no inputs and {} are the same call
	}
	c.Args, err = request.Bind(c.Entry.Tool, args, request.Options{NoValidate: c.Request.NoValidate})
	if err != nil {
		return err
	}
	if inputsOf(c) == nil {
		return fault.New(fault.Validation, "the inputs of %s must be an object", what)
	}
	// An approval given in the sandbox must not count in production.
	c.Endpoint, c.Target = c.Entry.Mode, api.Target{Method: c.Entry.Tool.Method, URL: c.Entry.Tool.ID}
	if c.Entry.Script != "" { // and another text of a script, or another limit on it, is another call
		c.Endpoint += " " + scriptDigest(c.Entry.Script, c.Request.Only, c.Caller.Only)
	}
	return c.CheckOptions()
}

func inputsOf(c *engine.Call) *doc.Object { return c.Args.Args().Obj("body") }

// Identify returns what makes a workflow's call the same as another.
func (r *Runner) Identify(c *engine.Call) (*journal.Claim, error) {
	if err := r.Validate(c); err != nil {
		return nil, err
	}
	return c.ArgumentsIdentity()
}

// claim enters the run in the journal, and sets turn.
func (c *call) claim(ctx context.Context) error {
	fresh := newRun(c.Call)
	claim, err := c.ArgumentsIdentity()
	if err != nil {
		return err
	}
	claim.ID, claim.Guarded = fresh.ID, true
	if id := c.Request.WorkflowID; id != "" {
		claim.Names = []journal.Name{{Kind: journal.StepName, Value: journal.Hash(id, claim.Identity().Same)}}
	}
	c.AddOwner(claim)
	contents, err := c.runner.contentsOf(ctx, fresh)
	if err != nil {
		return err
	}
	// What is found now is found before any write. A run that is under way has passed this point.
	_, refused := c.runner.rehearseSteps(ctx, c.Call, func(step *engine.Call) (*api.Preview, error) {
		return nil, step.CheckRules()
	})
	claim.Admit = func(tx *store.Tx) error {
		if refused != nil {
			return refused.err
		}
		if err := c.Admit(tx); err != nil {
			return err
		}
		if id := c.UsedApproval(); id != "" {
			if err := approval.SetRun(tx, id, fresh.ID); err != nil {
				return err
			}
		}
		return c.SettleShares(tx, fault.Succeeded) // a run counts from when it starts
	}
	err = c.takeTurn(ctx, claim.Keys(), func(tx *store.Tx) (runstore.Turn, error) {
		return runstore.Join(tx, claim, fresh.Run, contents)
	})
	if refused != nil && errors.Is(err, refused.err) {
		_ = refused.call.AuditRefusal(ctx) // err says the same
	}
	return err
}

func newRun(c *engine.Call) *storedRun {
	req := c.Request
	run := &storedRun{program: c.Entry.Workflow, code: c.Entry.Script, inputs: inputsOf(c), Run: runstore.Run{
		ID: store.NewID("run"), Project: c.Project, Tenant: req.Tenant, Tool: c.Entry.Tool.ID, Mode: c.Entry.Mode,
		Key: req.Key, ProviderKey: cmp.Or(req.Key, engine.RandomKey()), NoValidate: req.NoValidate,
		Confined: c.Caller.Confined, RequestedBy: c.Caller.Who(), Model: c.Caller.Model, TokenOnly: c.Caller.Only,
	}}
	if run.program == nil {
		run.Only = req.Only
	}
	if c.Caller.Files != nil {
		run.Files = c.Caller.Files.Folder()
	}
	return run
}

// takeTurn looks for its run until no other process is driving it.
func (c *call) takeTurn(ctx context.Context, keys store.Keys, look func(*store.Tx) (runstore.Turn, error)) error {
	err := journal.Await(ctx, c.DB, keys, c.NotifyWaiting, func(tx *store.Tx) (running string, err error) {
		c.turn, err = look(tx)
		if err != nil {
			return "", err
		}
		return c.turn.Awaited(), nil
	})
	if err != nil {
		c.turn.Lock.Release()
	}
	if running, ok := errors.AsType[*journal.StillRunning](err); ok {
		return running.Explain()
	}
	refusal := c.turn.Refusal
	if err != nil || refusal == nil {
		return err
	}
	if refusal.Why == journal.Stale || refusal.Why == journal.Recent ||
		refusal.Why == journal.LookAlike && refusal.Earlier.Outcome == fault.Succeeded {
		earlier, err := c.runner.openRun(ctx, c.turn.ID)
		if err != nil {
			return err
		}
		refusal.Result = &earlier.result().Reply
	}
	c.compareInputs(ctx, refusal)
	return c.ExplainNotClaimed(refusal)
}

// finish drives the run whose turn this call has, and answers with its outputs.
// given are the outputs that a person has for a step that lacks them.
func (c *call) finish(ctx context.Context, given *doc.Object) api.Answer {
	defer c.turn.Lock.Release()
	if c.turn.Lock != nil {
		defer c.WatchCaller(runstore.Book{}, c.turn.ID)()
	}
	result := &api.Result{RunID: c.turn.ID, Replayed: c.turn.Lock == nil}
	run, err := c.runner.openRun(ctx, c.turn.ID)
	if err == nil && !result.Replayed {
		run.regardless = c.turn.Regardless
		err = c.drive(ctx, run, given)
	}
	if err != nil {
		e := c.Fail(err)
		e.RunID = c.turn.ID
		return api.Answer{Err: e}
	}
	if !result.Replayed {
		result.Attempts = 1 + c.retries(ctx)
	}
	result.FailedSteps, result.Warnings, result.Log = run.outcome.FailedSteps, run.outcome.Warnings, run.outcome.Log
	var receipt journal.Receipt
	if run.Pending {
		receipt = journal.NewReceipt(runstore.Book{}, run.ID, c.turn.Taker)
	}
	return c.Succeed(ctx, run.result(), result, receipt)
}

func (c *call) drive(ctx context.Context, run *storedRun, given *doc.Object) error {
	if given.Len() == 0 && c.handsOver() {
		return c.handOver(ctx, run)
	}
	d := &driver{Runner: c.runner, ctx: ctx, caller: c.Caller, run: run, lock: c.turn.Lock}
	d.options = api.Request{Again: c.turn.Again, Wait: c.Request.Wait, OnEvent: c.Request.OnEvent}
	if err := c.DB.Read(ctx, d.load); err != nil {
		return err
	}
	outcome, halted := d.interpret(d.giveOutputs(given))
	return c.runner.stopRun(store.Lingering(ctx), run, c.turn.Lock, outcome, halted)
}

// retries counts those of all the run's steps.
func (c *call) retries(ctx context.Context) (n int) {
	c.Warn(c.DB.Read(store.Lingering(ctx), func(tx *store.Tx) error {
		steps, err := runstore.Steps(tx, c.turn.ID)
		for _, s := range steps {
			n += max(s.Attempts-1, 0)
		}
		return err
	}))
	return n
}
