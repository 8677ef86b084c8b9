package server

import (
	"context"
	_ "embed"
	"net/http"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/console"
	"github.com/errand/errand/internal/door/remote"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
)

//go:embed openapi.yaml
var description []byte

const (
	consolePath = "/console/"
	health      = "GET /healthz"
	readiness   = "GET /readyz"
	// A longer list is refused, since it would be held in memory.
	maxRows = 50_000
)

// route is one row of the table from which the server, its tests and the check of openapi.yaml all work.
type route struct {
	pattern string
	// may is nil for the health routes, and for those of sign-in, which make their own checks.
	may     func(access.Principal) bool
	lane    *lane
	handler http.HandlerFunc
	// in is a value of the route's input, if that is JSON or a query.
	in any
}

func (s *Server) routes() []route {
	call, approve := access.Principal.MayCall, access.Principal.MayApprove
	all := []route{
		{pattern: health, handler: func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, status{"ok"}) }},
		{pattern: readiness, lane: s.receipts, handler: s.ready},

		{client.Exec, call, s.calls, s.serveCall(answering(s.service.Exec)), client.Call{}},
		{client.DryRun, call, s.calls, s.serveCall(rehearsing(s.service.DryRun)), client.Call{}},
		{client.Explain, call, s.calls, s.serveCall(rehearsing(s.service.Explain)), client.Call{}},
		{client.Demo, call, s.calls, s.serveCall(answering(s.service.Demo)), client.Call{}},
		{client.Place, call, s.calls, s.serveCall(s.place), client.Call{}},
		typed(client.Interrupt, call, s.receipts, s.interrupt),
		question(s, service.Acknowledge(), call, s.receipts),
		question(s, service.StartBatch(), call, s.others),

		question(s, service.ListTools(), call, s.others),
		question(s, service.ShowTool(), call, s.others),
		question(s, service.Define(), call, s.others),
		question(s, service.Plan(), call, s.others),
		question(s, service.Discover(), call, s.others),
		question(s, service.ListToolset(), call, s.others),
		typed(remote.DefinitionsRoute, call, s.others, s.definitions),
		{remote.ToolCallRoute, call, s.calls, s.serveToolCall, remote.ToolCall{}},
		question(s, service.Types(), call, s.others),
		question(s, service.ResolveName(), call, s.others),
		question(s, service.ShowOffered(), call, s.others),
		question(s, service.CheckOffered(), call, s.others),
		question(s, service.KeepResult(), call, s.others),
		question(s, service.ReadResult(), call, s.others),

		question(s, service.ListCalls(), call, s.others),
		question(s, service.ShowCall(), call, s.others),
		question(s, service.CheckCall(), call, s.others),
		question(s, service.ResolveCall(), access.Principal.MaySettle, s.others),
		question(s, service.ListRuns(), call, s.others),
		question(s, service.ShowRun(), call, s.others),
		question(s, service.CancelRun(), access.Principal.MaySettle, s.others),
		question(s, service.ListApprovals(), call, s.others),
		question(s, service.ShowApproval(), call, s.others),
		question(s, service.Approve(), approve, s.others),
		question(s, service.Deny(), approve, s.others),
		question(s, service.AuditCalls(), call, s.others),
		question(s, service.ListRequests(), call, s.others),
		question(s, service.ShowRequest(), call, s.others),
		question(s, service.ListDecisions(), call, s.others),
		question(s, service.Stats(), call, s.others),
		question(s, service.ListLimits(), call, s.others),
		question(s, service.ResetLimits(), access.Principal.MayAdminister, s.others),
		question(s, service.ShowSimulation(), call, s.others),
		question(s, service.ResetSimulation(), access.Principal.MayAdminister, s.others),
		question(s, service.CreateToken(), access.Principal.MayManage, s.others),

		{"GET /openapi.yaml", call, s.others, serveDescription, nil},
		// The counts are of every tenant and tool.
		{"GET /metrics", access.Principal.SeesAll, s.others, s.watch.metrics.ServeHTTP, nil},
		{"POST /mcp", call, s.calls, s.serveMCP, nil},
		{"GET /mcp", call, s.streams, s.serveMCP, nil},
		{"DELETE /mcp", call, s.others, s.serveMCP, nil},
		{"GET " + consolePath, approve, s.others, s.serveConsole, nil},
		{"POST " + consolePath, approve, s.others, s.serveConsole, nil},
		{"POST /console" + console.Sending, approve, s.calls, s.serveConsole, nil},
		{"GET /{$}", approve, s.others, http.RedirectHandler(consolePath, http.StatusFound).ServeHTTP, nil},
		{"/", call, s.others, noRoute, nil},
	}
	all = append(all, s.connectionRoutes()...)
	for pattern, handler := range s.access.Routes() {
		all = append(all, route{pattern: pattern, lane: s.receipts, handler: handler.ServeHTTP})
	}
	signingIn := &lane{limit: 256}
	for pattern, handler := range s.oauth.OpenRoutes() {
		all = append(all, route{pattern: pattern, lane: signingIn, handler: handler})
	}
	for pattern, handler := range s.oauth.Pages() {
		all = append(all, route{pattern: pattern, may: call, lane: s.others, handler: handler})
	}
	return all
}

// typed makes a route of a function from one JSON object to another.
func typed[In, Out any](
	pattern string, may func(access.Principal) bool, l *lane, run func(context.Context, In) (Out, error),
) route {
	return route{pattern, may, l, func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := decodeRequest(r, &in); err != nil {
			fail(w, err)
			return
		}
		out, err := run(r.Context(), in)
		if err != nil {
			fail(w, err)
			return
		}
		reply(w, http.StatusOK, out)
	}, *new(In)}
}

// question is the route of one of the service's operations.
func question[In, Out any](s *Server, op service.Op[In, Out], may func(access.Principal) bool, l *lane) route {
	return typed(op.Route, may, l, func(ctx context.Context, in In) (Out, error) {
		caller := access.From(ctx).Caller()
		caller.MaxRows = maxRows
		return op.Ask(ctx, s.service, caller, in)
	})
}

type status struct {
	Status string `json:"status"`
}

// ready gives no cause, since anyone may ask.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	state, err := "no_store", s.service.Accounts.Read(r.Context(), func(*store.Tx) error { return nil })
	if err == nil && s.temporal != nil {
		state, err = "no_temporal", s.temporal.Ready(r.Context())
	}
	switch {
	case s.open.Err() != nil:
		reply(w, http.StatusServiceUnavailable, status{"draining"})
	case err != nil:
		s.opts.Log.Error("not ready", "error", err.Error())
		reply(w, http.StatusServiceUnavailable, status{state})
	default:
		reply(w, http.StatusOK, status{"ready"})
	}
}

func serveDescription(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(description) // the client has gone
}

func noRoute(w http.ResponseWriter, r *http.Request) {
	fail(w, fault.Hinted(fault.New(fault.NotFound, "the server has no route %s %s", r.Method, r.URL.Path),
		"/openapi.yaml lists the routes"))
}

func (s *Server) serveConsole(w http.ResponseWriter, r *http.Request) {
	// The console's index of the audit costs memory, so only a replica that serves it keeps one.
	s.followAudit.Do(func() { s.background.Go(func() { s.console.Follow(s.life) }) })
	p := access.From(r.Context())
	actor := console.Actor{Name: p.Name, Tenant: p.Tenant, MayApprove: p.MayApprove(), MaySettle: p.MaySettle()}
	actor.MayDisconnect = p.MayConnect(p.Tenant)
	actor.Files, actor.Observer = api.Folder(""), s.watch // no call reads this machine's files
	http.StripPrefix("/console", s.console).ServeHTTP(w, console.WithActor(r, actor))
}
