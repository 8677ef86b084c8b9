package runs

import (
	"context"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/script"
	"github.com/errand/errand/internal/store"
)

// rehearsal hosts a script that is stored nowhere. It answers the calls one by one, and waits for no timer.
type rehearsal struct {
	runner *Runner
	ctx    context.Context // of the one call that it serves
	own    *engine.Call
	run    *storedRun
	open   []script.Call
	answer func(*scriptStep, *engine.Call) (script.Event, error)
}

func (r *Runner) rehearseScript(
	ctx context.Context, own *engine.Call, answer func(*scriptStep, *engine.Call) (script.Event, error),
) (*interp.Outcome, error) {
	h := &rehearsal{runner: r, ctx: ctx, own: own, run: newRun(own), answer: answer}
	h.run.StartedAt = store.Now()
	outcome, err := script.Run(ctx, h.run.script(), h)
	if err == nil && outcome.Failure != nil {
		err = outcome.Failure
	}
	return outcome, err
}

// Start implements script.Host.
func (h *rehearsal) Start(call script.Call) error {
	h.open = append(h.open, call)
	return nil
}

// Next implements script.Host.
func (h *rehearsal) Next(timer time.Time) (event script.Event, err error) {
	if len(h.open) == 0 {
		return script.Event{At: timer}, nil
	}
	s := h.runner.newScriptStep(h.run, h.open[0])
	h.open = h.open[1:]
	c, err := s.lookUp(h.ctx, h.own.Caller, api.Request{})
	if c.RunID = ""; err == nil {
		event, err = h.answer(s, c)
	}
	if event.N, event.At = s.N, time.Now(); err == nil {
		return event, nil
	}
	if event.Failure = c.Fail(err); s.waits(event.Failure) || h.ctx.Err() != nil {
		return event, script.At(s.call, *event.Failure)
	}
	return event, nil
}

// dryRunScript makes the reads and lists the writes, up to the first whose result the script needs.
func (r *Runner) dryRunScript(ctx context.Context, own *engine.Call) (*api.Preview, error) {
	p := previewOf(own)
	outcome, err := r.rehearseScript(ctx, own, func(s *scriptStep, c *engine.Call) (script.Event, error) {
		if err := c.Prepare(); err != nil {
			return script.Event{}, err
		}
		refused := c.Rehearse(ctx)
		asks := refused != nil && fault.From(refused, fault.Internal).Category == fault.ApprovalRequired
		if refused != nil && !asks {
			return script.Event{}, refused
		}
		if onlyReads, _ := c.Entry.OnlyReads(); onlyReads && !asks { // LookUp has checked its settings
			return s.read(ctx, c)
		}
		request, err := c.Preview(ctx)
		step := api.PlannedStep{Request: request, Planned: arazzo.Planned{
			Step: s.Step, Tool: s.Tool, Method: c.Entry.Tool.Method, Path: c.Entry.Tool.Path,
		}}
		if asks {
			step.Error = c.Fail(refused)
		}
		p.Steps = append(p.Steps, step)
		return script.Event{Unsent: true}, err
	})
	if err != nil {
		return nil, err
	}
	p.Log, p.Warnings, p.Data = outcome.Log, outcome.Warnings, outcome.Outputs
	for _, failed := range outcome.FailedSteps {
		p.Warnings = append(p.Warnings, failed+" fails, and the script goes on")
	}
	if outcome.Needs != "" {
		p.Warnings = append(p.Warnings, "the dry run ends where the script uses the result of "+outcome.Needs+
			", so it may make more calls than these")
	}
	return p, nil
}

func (s *scriptStep) read(ctx context.Context, c *engine.Call) (script.Event, error) {
	reply, failure := s.exec(ctx, c)
	if failure != nil {
		return script.Event{}, failure
	}
	kept, err := s.reply(ctx, c, reply)
	return withReply(script.Event{}, kept), err
}

// demoScript runs a script on the descriptions' examples.
func (r *Runner) demoScript(ctx context.Context, own *engine.Call) (tool.Demo, error) {
	outcome, err := r.rehearseScript(ctx, own, func(_ *scriptStep, c *engine.Call) (script.Event, error) {
		demo, err := r.Engine.Demo(ctx, c)
		var result api.Result
		if err == nil {
			err = c.Present(ctx, engine.JSONReply(demo.Status, demo.Data), &result)
		}
		return script.Event{Data: result.Data}, err
	})
	if err != nil {
		return tool.Demo{}, err
	}
	return tool.Demo{Data: outcome.Outputs}, nil
}
