package pipe

import (
	"context"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/remote"
	"github.com/errand/errand/internal/service"
)

// handler ends a request, or returns the error to end it with.
type handler func(context.Context, *request) error

// routes has those of the server's that the SDKs use.
func routes() map[string]handler {
	all := map[string]handler{
		client.Exec: answering(service.Backend.Exec), client.Demo: answering(service.Backend.Demo), client.DryRun: dryRun,
		remote.DefinitionsRoute: definitions, remote.ToolCallRoute: toolCall,
	}
	const inProject, anywhere = true, false
	question(all, service.Acknowledge(), inProject)
	question(all, service.ListTools(), inProject)
	question(all, service.ShowTool(), inProject)
	question(all, service.Discover(), inProject)
	question(all, service.ListCalls(), inProject)
	question(all, service.ShowCall(), inProject)
	question(all, service.CheckCall(), inProject)
	question(all, service.ResolveCall(), inProject)
	question(all, service.ListRuns(), inProject)
	question(all, service.ShowRun(), inProject)
	question(all, service.CancelRun(), inProject)
	question(all, service.ListApprovals(), inProject)
	question(all, service.ShowApproval(), inProject)
	question(all, service.Approve(), inProject)
	question(all, service.Deny(), inProject)
	question(all, service.Connect(), inProject)
	question(all, service.CreateLink(), inProject)
	question(all, service.ConfirmLink(), inProject)
	question(all, service.ShowSimulation(), inProject)
	question(all, service.ResetSimulation(), anywhere)
	question(all, service.ListConnections(), anywhere)
	question(all, service.Disconnect(), anywhere)
	question(all, service.CreateToken(), anywhere)
	return all
}

func question[In, Out any](all map[string]handler, op service.Op[In, Out], needsProject bool) {
	all[op.Route] = func(ctx context.Context, r *request) error {
		var in In
		b, err := r.begin(&in, needsProject)
		if err != nil {
			return err
		}
		out, err := op.Ask(ctx, b, api.Caller{}, in)
		return r.answer(ctx, out, err)
	}
}

// beginCall reads a call. Its files are this machine's, so it names its output where a server's client asks for bytes.
func (r *request) beginCall() (service.Backend, api.Caller, api.Request, error) {
	var in struct {
		api.Request
		Output string `json:"output"`
		// Resent is as in remote.ToolCall.
		Resent bool `json:"resent"`
	}
	b, err := r.begin(&in, true)
	req := in.Request
	if err == nil {
		err = client.Call{Request: req}.Check()
	}
	req.Output, req.OnEvent, req.NewID, req.Again = in.Output, r.pause, !in.Resent, req.Again && !in.Resent
	return b, api.Caller{Observer: r, Present: r.door.present}, req, err
}

func answering(method func(service.Backend, context.Context, api.Caller, api.Request) api.Answer) handler {
	return func(ctx context.Context, r *request) error {
		b, caller, req, err := r.beginCall()
		if err == nil {
			r.end(ctx, method(b, ctx, caller, req), nil)
		}
		return err
	}
}

func dryRun(ctx context.Context, r *request) error {
	b, caller, req, err := r.beginCall()
	if err != nil {
		return err
	}
	preview, err := b.DryRun(ctx, caller, req)
	return r.answer(ctx, preview, err)
}

func definitions(ctx context.Context, r *request) error {
	var set toolset.Set
	b, err := r.begin(&set, true)
	if err != nil {
		return err
	}
	tools, err := remote.Definitions(ctx, b, api.Caller{}, toolset.New(set.Mode, set.Only, set.Files))
	return r.answer(ctx, tools, err)
}

func toolCall(ctx context.Context, r *request) error {
	var in struct {
		remote.ToolCall
		Files string `json:"files"`
	}
	b, err := r.begin(&in, true)
	if err != nil {
		return err
	}
	caller, err := service.CallerFor(b, true, in.Files)
	if err != nil {
		return err
	}
	caller.Tenant, caller.Observer, caller.Present = in.Tenant, r, r.door.present
	reply := in.Answer(ctx, b, caller, in.Files, r.pause, func(req api.Request) api.Answer {
		return b.Exec(ctx, caller, req)
	})
	r.end(ctx, reply.Answer, reply.Text)
	return nil
}
