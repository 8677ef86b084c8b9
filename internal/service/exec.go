package service

import (
	"cmp"
	"context"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/batch"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/paging"
	"github.com/errand/errand/internal/polling"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

// kind is how one kind of tool is called. [runs.Runner] is the kind for workflows and scripts.
type kind interface {
	Exec(context.Context, *engine.Call) api.Answer
	Demo(context.Context, *engine.Call) (tool.Demo, error)
	DryRun(context.Context, *engine.Call) (*api.Preview, error)
	Explain(context.Context, *engine.Call) (*api.Explanation, error)
	Validate(*engine.Call) error
	// Identify returns what makes the call the same as another, or nil for a read.
	Identify(*engine.Call) (*journal.Claim, error)
}

// operation is the kind for a tool that is one request, or one for each page.
type operation struct{ *engine.Engine }

func (operation) Exec(ctx context.Context, c *engine.Call) api.Answer {
	if c.Request.Paginate {
		return paging.Exec(ctx, c)
	}
	reply, failure := c.Exec(ctx)
	if failure != nil {
		return c.Refuse(failure)
	}
	if c.Request.Poll && polling.Accepted(ctx, c, reply) {
		answer, last := polling.Finish(ctx, c, reply)
		if answer.Result != nil {
			answer.Result.More = paging.SaysMore(c, last)
		}
		return answer
	}
	return paging.Answer(ctx, c, reply)
}

// withCall finds a call's tool and kind, gives them to do, and completes any error.
func withCall[T any](
	ctx context.Context, s *Service, caller api.Caller, req api.Request, do func(kind, *engine.Call) (T, error),
) (out T, err error) {
	k, c, err := s.lookUp(ctx, caller, req, engine.Origin{})
	if err == nil {
		out, err = do(k, c)
	}
	if err != nil {
		return *new(T), c.Fail(err)
	}
	return out, nil
}

// lookUp begins a caller's own call, which is not nil even with an error.
func (s *Service) lookUp(
	ctx context.Context, caller api.Caller, req api.Request, origin engine.Origin,
) (kind, *engine.Call, error) {
	var parent engine.Parent = engine.NoParent{}
	if req.BatchID != "" {
		parent = batch.Parent{BatchID: req.BatchID, Line: req.Line}
	}
	if req.Code != "" {
		req.Tool, parent = catalog.GivenScript, givenScript{parent, req.Code}
	}
	c, err := s.engine.LookUp(ctx, caller, req, paging.TakeCursor(parent, req.Args))
	c.Origin, c.Direct = origin, true
	if err == nil && c.Entry.IsRun() {
		return s.Runs, c, nil
	}
	return operation{s.engine}, c, err
}

// givenScript is the engine.Parent of a call that brings its own tool.
type givenScript struct {
	engine.Parent
	text string
}

func (g givenScript) Find(ctx context.Context, c *catalog.Catalog, id string) (*catalog.Entry, error) {
	code, err := tool.ScriptText([]byte(g.text))
	if err != nil {
		return nil, fault.From(err, fault.Validation)
	}
	return c.Script(ctx, id, code)
}

// Exec implements Backend.
func (s *Service) Exec(ctx context.Context, caller api.Caller, req api.Request) (answer api.Answer) {
	s.wakeEvents()
	switch err := s.CheckSimulation(ctx); {
	case err != nil:
		answer.Err, answer.StopBatch = api.Ended(err), api.Ended(err)
	case req.RunID != "":
		answer = s.Runs.Resume(ctx, caller, req)
	case req.Resume != "":
		answer = s.resume(ctx, caller, req)
	default:
		answer = s.exec(ctx, caller, req, engine.Origin{})
	}
	if s.Simulation.Offline() {
		markSimulated(&answer)
	}
	return answer
}

func (s *Service) exec(
	ctx context.Context, caller api.Caller, req api.Request, origin engine.Origin,
) (answer api.Answer) {
	ctx, ended := caller.Observe(ctx, cmp.Or(req.Tool, catalog.GivenScript))
	if k, c, err := s.lookUp(ctx, caller, req, origin); err != nil {
		answer.Err = c.Fail(err)
		c.RecordUnsent(ctx, answer.Err)
	} else {
		answer = k.Exec(ctx, c)
	}
	if answer.Err == nil {
		ended(cmp.Or(answer.Result.CallID, answer.Result.RunID), nil)
		return answer
	}
	ended("", answer.Err)
	answer.StopBatch = batch.Moved(req.Line, answer.Err)
	return answer
}

// Demo implements Backend.
func (s *Service) Demo(ctx context.Context, caller api.Caller, req api.Request) api.Answer {
	answer, err := withCall(ctx, s, caller, req, func(k kind, c *engine.Call) (api.Answer, error) {
		demo, err := k.Demo(ctx, c)
		if err != nil {
			return api.Answer{}, err
		}
		result := &api.Result{StatusCode: demo.Status, Request: c.Target, Outcome: fault.Succeeded, Demo: true,
			Simulated: true}
		return api.Answer{Result: result}, c.Present(ctx, engine.JSONReply(demo.Status, demo.Data), result)
	})
	if err != nil {
		return api.Failure(err)
	}
	return answer
}

// DryRun implements Backend.
func (s *Service) DryRun(ctx context.Context, caller api.Caller, req api.Request) (*api.Preview, error) {
	return withCall(ctx, s, caller, req, func(k kind, c *engine.Call) (*api.Preview, error) { return k.DryRun(ctx, c) })
}

// Explain implements Backend.
func (s *Service) Explain(ctx context.Context, caller api.Caller, req api.Request) (*api.Explanation, error) {
	return withCall(ctx, s, caller, req, func(k kind, c *engine.Call) (*api.Explanation, error) {
		return k.Explain(ctx, c)
	})
}

// CheckRules implements Backend.
func (s *Service) CheckRules(ctx context.Context, caller api.Caller, req api.Request) ([]api.RuleVerdict, error) {
	return withCall(ctx, s, caller, req, func(k kind, c *engine.Call) ([]api.RuleVerdict, error) {
		if err := k.Validate(c); err != nil {
			return nil, err
		}
		return c.Verdicts()
	})
}

// Place implements Backend.
func (s *Service) Place(ctx context.Context, caller api.Caller, req api.Request) (*journal.Write, error) {
	w := &journal.Write{}
	// The line's own call says what is wrong with it.
	claim, _ := withCall(ctx, s, caller, req, kind.Identify)
	if claim == nil {
		return w, ctx.Err()
	}
	line := batch.Parent{BatchID: req.BatchID, Line: req.Line}.LineName()
	return w, s.DB.Write(ctx, claim.Keys(), func(tx *store.Tx) (err error) {
		*w, err = journal.WriteOfLine(tx, claim, line, journal.Calls{}, runstore.Book{})
		return err
	})
}
