package runs

import (
	"context"
	"fmt"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/request/alike"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/doc"
)

// refusedStep is a step that is sure to be refused, with the call that showed it.
type refusedStep struct {
	err  *fault.Error
	call *engine.Call
}

// rehearseSteps prepares each step that the inputs alone decide, and gives it to check.
// It also returns the first step that no run can do without, and that would be refused for good.
func (r *Runner) rehearseSteps(
	ctx context.Context, own *engine.Call, check func(*engine.Call) (*api.Preview, error),
) (planned []api.PlannedStep, refused *refusedStep) {
	run := newRun(own)
	if run.program == nil { // a script's calls are known only as it runs
		return nil, nil
	}
	for i, p := range arazzo.Plan(run.program, doc.Marshal(run.inputs)) {
		planned = append(planned, api.PlannedStep{Planned: p})
		if p.Args == nil {
			continue
		}
		s := r.newStep(run, arazzo.Call{Step: p.Step, Operation: *p.Operation, Args: p.Args})
		c, err := s.lookUp(ctx, own.Caller, api.Request{})
		if err == nil {
			err = c.Prepare()
		}
		if err == nil {
			planned[i].Request, err = check(c)
		}
		if err == nil {
			continue
		}
		e := *c.Fail(err)
		planned[i].Error = new(e)
		if refused == nil && p.Certain && e.Category != fault.ApprovalRequired {
			e.Step, e.Message = p.Step, fmt.Sprintf("the step %s could not be sent, so none was: %s", p.Step, e.Message)
			refused = &refusedStep{&e, c}
		}
	}
	return planned, refused
}

// previewSteps takes the steps through their limits and approvals too.
func (r *Runner) previewSteps(ctx context.Context, own *engine.Call) ([]api.PlannedStep, *refusedStep) {
	return r.rehearseSteps(ctx, own, func(c *engine.Call) (*api.Preview, error) {
		p, err := c.Preview(ctx)
		if err != nil {
			return nil, err
		}
		return p, c.Rehearse(ctx)
	})
}

func previewOf(c *engine.Call) *api.Preview {
	return &api.Preview{Method: c.Target.Method, URL: c.Target.URL, Headers: map[string]string{}}
}

// shownForApproval is a workflow's own call, as a person is shown it.
func (c *call) shownForApproval(ctx context.Context) (*api.Preview, error) {
	p := previewOf(c.Call)
	inputs, _ := c.runner.maskInputs(ctx, c.Entry.Workflow, inputsOf(c.Call))
	if p.Body = doc.Marshal(inputs); c.Request.Code != "" {
		p.Body = doc.Marshal(doc.Of("code", c.Entry.Script, "input", inputs))
	}
	return p, nil
}

// compareInputs gives a refusal the inputs of the runs that this call looks like, as far as they can be read.
func (c *call) compareInputs(ctx context.Context, refusal *journal.Refusal) {
	for _, record := range refusal.Alike {
		earlier, err := c.runner.openRun(ctx, record.ID)
		if err != nil {
			return
		}
		was, _ := c.runner.maskInputs(ctx, earlier.program, earlier.inputs)
		is, _ := c.runner.maskInputs(ctx, c.Entry.Workflow, inputsOf(c.Call))
		refusal.Differences = append(refusal.Differences, alike.Differences(doc.Of("body", was), doc.Of("body", is)))
		if record == refusal.Earlier {
			p := previewOf(c.Call)
			p.Body, _ = kept.Shorten(doc.Marshal(was))
			refusal.Request, _ = doc.Encode(p) // plain data always marshals
		}
	}
}

func (r *Runner) maskInputs(ctx context.Context, p *arazzo.Program, inputs *doc.Object) (*doc.Object, []string) {
	if p == nil { // nothing says which of a script's inputs are secret
		return inputs, nil
	}
	return approval.MaskInputs(p, inputs, func(id string) (*tool.Tool, []request.Extra) {
		e, err := r.Catalog.Info(ctx, id)
		if err != nil {
			return nil, nil
		}
		everywhere := func(string, string) (string, bool) { return "a credential", true }
		return e.Tool, auth.Given(auth.Need{Auth: e.Placement(), Given: everywhere}).Masked()
	})
}

func (r *Runner) rehearse(ctx context.Context, c *engine.Call) error {
	if err := r.Validate(c); err != nil {
		return err
	}
	return c.Rehearse(ctx)
}

// DryRun returns a workflow's steps, as far as they can be known.
func (r *Runner) DryRun(ctx context.Context, c *engine.Call) (*api.Preview, error) {
	if err := r.rehearse(ctx, c); err != nil {
		return nil, err
	} else if c.Entry.Script != "" {
		return r.dryRunScript(ctx, c)
	}
	steps, refused := r.previewSteps(ctx, c)
	if refused != nil {
		return nil, refused.err
	}
	p := previewOf(c)
	p.Steps = steps
	return p, nil
}

// Explain describes a workflow's call.
func (r *Runner) Explain(ctx context.Context, c *engine.Call) (*api.Explanation, error) {
	if err := r.Validate(c); err != nil {
		return nil, err
	}
	e, err := c.Outline(ctx)
	e.Credential = "each step's own"
	e.Why = "a run is resumed and never repeated; each step is retried by its own tool's execution_policy"
	e.Steps, _ = r.previewSteps(ctx, c)
	return e, err
}

// examples hosts the interpreter on the descriptions' examples.
type examples struct {
	ctx     context.Context // of the one call that it serves
	catalog *catalog.Catalog
}

func (x examples) Step(asked arazzo.Call) (interp.Reply, error) {
	demo, err := x.catalog.Demo(x.ctx, asked.Tool)
	return interp.Reply{Status: demo.Status, Body: demo.Data, Simulated: true}, err
}

func (examples) Sleep(time.Duration) error { return nil }

// Demo runs a workflow on examples.
func (r *Runner) Demo(ctx context.Context, c *engine.Call) (tool.Demo, error) {
	if err := r.rehearse(ctx, c); err != nil {
		return tool.Demo{}, err
	} else if c.Entry.Script != "" {
		return r.demoScript(ctx, c)
	}
	outcome, err := arazzo.Run(c.Entry.Workflow, doc.Marshal(inputsOf(c)), examples{ctx, r.Catalog})
	if err != nil {
		return tool.Demo{}, err
	}
	if e := outcome.Failure; e != nil {
		e.Message = fmt.Sprintf("the descriptions' examples do not take the workflow past the step %s: %s", e.Step, e.Message)
		return tool.Demo{}, e
	}
	return tool.Demo{Status: outcome.Status, Data: outcome.Outputs}, nil
}
