package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/wait"
)

// Exec implements service.Backend.
func (c *Client) Exec(ctx context.Context, caller api.Caller, req api.Request) api.Answer {
	return c.answer(ctx, Exec, caller, req)
}

// Demo implements service.Backend.
func (c *Client) Demo(ctx context.Context, caller api.Caller, req api.Request) api.Answer {
	return c.answer(ctx, Demo, caller, req)
}

// DryRun implements service.Backend.
func (c *Client) DryRun(ctx context.Context, caller api.Caller, req api.Request) (*api.Preview, error) {
	return result[api.Preview](ctx, c.newExchange(DryRun, caller, req))
}

// Explain implements service.Backend.
func (c *Client) Explain(ctx context.Context, caller api.Caller, req api.Request) (*api.Explanation, error) {
	return result[api.Explanation](ctx, c.newExchange(Explain, caller, req))
}

// CheckRules implements service.Backend. A server has no route for it.
func (*Client) CheckRules(context.Context, api.Caller, api.Request) ([]api.RuleVerdict, error) {
	return nil, api.Ended(fault.New(fault.Config, "this needs a project, and cannot be done through a server"))
}

// Place implements service.Backend.
func (c *Client) Place(ctx context.Context, caller api.Caller, req api.Request) (*journal.Write, error) {
	w, err := result[journal.Write](ctx, c.newExchange(Place, caller, req))
	if fault.Is(err, fault.Validation) {
		return &journal.Write{}, nil
	}
	return w, err
}

// Ask implements service.Backend. The server knows the caller by their token.
func (c *Client) Ask(ctx context.Context, _ api.Caller, q service.Question) error {
	if q.Route == service.Acknowledge().Route {
		return c.ask(ctx, q.Route, q.In, q.Out, true, longRetries)
	}
	return c.ask(ctx, q.Route, q.In, q.Out, strings.HasPrefix(q.Route, http.MethodGet), briefRetries)
}

func result[T any](ctx context.Context, x *exchange) (_ *T, err error) {
	x.call.Output, err = x.caller.Output(x.call.Output)
	if err != nil {
		return nil, api.Ended(err)
	}
	text, err := x.run(ctx)
	if err != nil {
		e := api.Ended(err)
		if e.Category != fault.Cancelled {
			return nil, e
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			e.Category, e.Message = fault.Timeout, fault.Stopped(ctx).Message
		}
		return nil, fault.Because(e, cmp.Or(ctx.Err(), context.Canceled)) // JSON carries no cause
	}
	answer := new(T)
	if err := unmarshal(text, answer); err != nil {
		e := fault.New(fault.Internal, "the server's answer cannot be read: %w", err)
		e.Outcome = fault.Unknown
		return nil, e
	}
	return answer, nil
}

// unmarshal leaves a result's data where it is in text.
func unmarshal(text []byte, answer any) error {
	r, ok := answer.(*api.Result)
	if !ok {
		return json.Unmarshal(text, answer)
	}
	data, err := doc.UnmarshalAround(text, "data", r)
	r.Data = data
	return err
}

// answer makes a call whose result the server counts as received only when it is told so from here.
func (c *Client) answer(ctx context.Context, route string, caller api.Caller, req api.Request) api.Answer {
	x := c.newExchange(route, caller, req)
	defer x.body.rewind()
	r, err := result[api.Result](ctx, x)
	if err != nil {
		return api.Answer{Err: api.Ended(err), Receipt: c.receipt(x.receipt), StopBatch: x.stopBatch}
	}
	// A server of an earlier release names no receipt, and awaits one for every POST, PATCH and workflow.
	if x.receipt == "" && req.RunID+req.Resume == "" && !r.Demo &&
		tool.DefaultEffect(r.Request.Method) == tool.EffectWrite {
		x.receipt = cmp.Or(r.RunID, r.CallID)
	}
	answer := api.Answer{Result: r, Receipt: c.receipt(x.receipt)}
	if r.SavedTo != "" {
		r.SavedTo, err = x.body.keep(x.call.Output, r.SavedTo)
	}
	if err != nil {
		return answer.Undelivered(err)
	}
	return answer
}

// receipt returns one whose Ack outlives an interrupt by a moment.
func (c *Client) receipt(id string) api.Receipt {
	return api.Receipt{ID: id, Send: func(caller context.Context) error {
		ctx, cancel := wait.Outlive(caller, time.Second)
		defer cancel()
		return c.ask(ctx, service.Acknowledge().Route, service.ID{ID: id}, &struct{}{}, true, longRetries)
	}}
}
