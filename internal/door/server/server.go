// Package server is errand-server: one project's service behind HTTP, for a
// team. A replica keeps nothing that another needs; all of that is in the store.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/errand/errand/internal/door/console"
	"github.com/errand/errand/internal/door/mcp"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/door/server/mcpauth"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/runs/temporal"
	"github.com/errand/errand/internal/service"
)

const (
	defaultMaxCalls  = 256
	defaultMaxUpload = 1 << 30
	// The last callers' acknowledgements follow their results, and are waited for this long.
	linger = 500 * time.Millisecond
)

// Options configure a Server.
type Options struct {
	// Project, Home and Database are as in errand.Options.
	Project, Home, Database string
	// Environ gives the settings of sign-in and of Temporal, as os.Environ does.
	Environ []string
	// MaxCalls is the most calls in flight, and MaxUpload the most bytes in one call's files. 0 is the default.
	MaxCalls  int
	MaxUpload int64
	// Proxies may send plain HTTP, and are believed about the client's address. Loopback needs no entry.
	Proxies []netip.Prefix
	// DirectTools lists each enabled tool over MCP.
	DirectTools bool
	Version     string
	// Transport is as in errand.Options.
	Transport http.RoundTripper
	// Log and Traces may be nil.
	Log    *slog.Logger
	Traces trace.TracerProvider
}

// Server is an http.Handler.
type Server struct {
	opts    Options
	service *service.Service
	access  *access.Authenticator
	oauth   *mcpauth.Server
	mcp     *mcp.Door
	console *console.Console
	watch   *watch
	mux     *http.ServeMux
	// temporal is nil if a run is driven by the replica that its caller reached.
	temporal *temporal.Engine

	calls, others, streams, receipts *lane
	interrupts                       interrupts
	mcpHandlers                      sync.Map // mcpCaller → func() http.Handler
	followAudit                      sync.Once

	// open ends when a drain begins, and life when the calls that are left must end.
	open, life context.Context
	drain, end context.CancelFunc
	background sync.WaitGroup
}

// Open finds the project. A team's database need not be up yet: until it is, the server is not ready.
func Open(o Options) (_ *Server, err error) {
	o.MaxCalls, o.MaxUpload = cmp.Or(o.MaxCalls, defaultMaxCalls), cmp.Or(o.MaxUpload, defaultMaxUpload)
	o.Log, o.Version = cmp.Or(o.Log, slog.New(slog.DiscardHandler)), cmp.Or(o.Version, "(devel)")
	p, err := project.Find(o.Project)
	if err != nil {
		return nil, err
	}
	s := &Server{
		opts: o, mux: http.NewServeMux(), calls: &lane{limit: o.MaxCalls}, others: &lane{limit: 64},
		streams: &lane{limit: 4 * o.MaxCalls}, receipts: &lane{limit: 4 * o.MaxCalls},
		interrupts: interrupts{running: map[*served]string{}, began: make(chan struct{}, 1)},
	}
	s.service, err = service.Open(service.Options{Project: p, Home: o.Home, Database: o.Database, Transport: o.Transport})
	if err != nil {
		return nil, err
	}
	if err := s.service.CheckSimulation(context.Background()); err != nil {
		return nil, errors.Join(err, s.service.Close())
	}
	s.service.Servers.Remote = true
	onOutage := func(err error) { o.Log.Error("cannot authenticate", "error", err.Error()) }
	s.access, err = access.New(access.Options{
		DB: s.service.Accounts, Environ: o.Environ, Console: consolePath, OnOutage: onOutage,
	})
	if err != nil {
		return nil, err
	}
	s.oauth = mcpauth.New(s.service.Accounts, s.access, onOutage)
	s.watch = newWatch(o.Log, o.Traces, s.calls, s.service.Simulation.Names())
	s.mcp, err = mcp.New(s.service, mcp.Options{Direct: o.DirectTools, Version: o.Version, Observer: s.watch})
	if err != nil {
		return nil, err
	}
	s.console = console.New(s.service, false)
	s.life, s.end = context.WithCancel(context.Background())
	s.open, s.drain = context.WithCancel(s.life)
	context.AfterFunc(s.life, s.console.Close)
	s.background.Go(func() { s.interrupts.follow(s.life, s.service.DB) })
	s.service.FollowEvents(func(err error) { o.Log.Warn("cannot send events", "error", err.Error()) })
	if err := s.openTemporal(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	for _, r := range s.routes() {
		s.mux.Handle(r.pattern, s.guard(r))
	}
	return s, nil
}

// Serve answers until ctx ends, and then drains: it takes no new call, gives
// those in flight the grace to finish, and ends the rest with their outcomes recorded.
func (s *Server) Serve(ctx context.Context, listener net.Listener, grace time.Duration) error {
	web := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.opts.Log.Handler(), slog.LevelWarn),
	}
	s.service.DB.TidyInBackground()
	drainWorker := s.startWorker()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.drain()
	s.opts.Log.Info("draining", "calls", s.calls.close())
	awaitSteps := drainWorker(grace)
	// The listener stays open meanwhile, for acknowledgements, interrupts and the readiness probe.
	if s.calls.await(grace) {
		time.Sleep(linger)
	}
	awaitSteps()
	s.end()
	s.calls.await(idleTimeout)
	last, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = web.Shutdown(last) // what is left is cut off
	return errors.Join(err, web.Close())
}

// Close ends every call, and releases the store once their outcomes are recorded.
func (s *Server) Close() error {
	s.calls.close()
	s.end()
	s.mcp.Close()
	s.calls.await(idleTimeout)
	s.followAudit.Do(func() {})
	s.background.Wait()
	if s.temporal != nil {
		s.temporal.Close()
	}
	return s.service.Close()
}
