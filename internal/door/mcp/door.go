// Package mcp offers a project's tools to a model over the Model Context Protocol.
//
// A [Door] holds what every client of a project shares. A [Server] is that
// door for one tenant, and can be served on a pair of streams or as an HTTP
// handler. Who may reach the handler is for its host to say; [Guard] is the
// check for a server on the user's own machine.
package mcp

import (
	"context"
	"crypto/rand"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/model"
	"github.com/errand/errand/internal/service"
)

// Options are the owner's choices. A model can change none of them.
type Options struct {
	// Files is the one folder whose files a model may use, if any.
	Files string
	// Direct lists each enabled tool itself, in place of errand_discover and errand_exec.
	Direct bool
	// ApproveInClient lets the person at a client answer the approvals of its calls.
	ApproveInClient bool
	// Version is errand's, for clients to show.
	Version string
	// Observer may be nil.
	Observer api.Observer
}

// Door is a project's service as models reach it. It is safe for concurrent use.
type Door struct {
	service *service.Service
	opts    Options
	caller  api.Caller
	tools   toolset.Set
	listing listing
	// formKey signs what a client must send back with a person's answer.
	formKey string

	life context.Context
	end  context.CancelFunc
	// busy is read-locked by all work that needs the service open.
	busy sync.RWMutex
}

// New returns a door to a service. Close it before the service.
func New(s *service.Service, opts Options) (*Door, error) {
	caller, err := service.CallerFor(s, true, opts.Files)
	if err != nil {
		return nil, err
	}
	caller.Observer = opts.Observer
	mode := toolset.Search
	if opts.Direct {
		mode = toolset.Direct
	}
	d := &Door{service: s, opts: opts, caller: caller, tools: toolset.New(mode, nil, opts.Files)}
	d.formKey = rand.Text()
	d.life, d.end = context.WithCancel(context.Background())
	return d, nil
}

// Close ends every call, and returns once their outcomes are recorded.
func (d *Door) Close() {
	d.end()
	d.busy.Lock()
	defer d.busy.Unlock()
}

// enter holds off Close until leave is called, unless it has begun.
func (d *Door) enter() (leave func(), err error) {
	if d.life.Err() == nil && d.busy.TryRLock() {
		if d.life.Err() == nil {
			return d.busy.RUnlock, nil
		}
		d.busy.RUnlock()
	}
	return nil, context.Canceled
}

// Server answers any number of clients on behalf of one tenant.
type Server struct {
	*Door
	session  model.Session
	protocol *sdk.Server
	outbox   outbox
	offered  offered
}

// Server returns a server whose calls are made for a tenant, or for the owner
// if that is empty. It lasts until Close, so keep one for each tenant.
func (d *Door) Server(tenant string) *Server { return d.ServerFor(d.life, api.Caller{Tenant: tenant}) }

// ServerFor is Server for the name, the tenant and the tools of who. When life ends, so do its sessions.
func (d *Door) ServerFor(life context.Context, who api.Caller) *Server {
	srv := &Server{Door: d, session: model.Session{Backend: d.service, Caller: d.caller, Set: d.tools, Images: true}}
	srv.session.Caller.Name, srv.session.Caller.Tenant, srv.session.Caller.Only = who.Name, who.Tenant, who.Only
	srv.protocol = sdk.NewServer(&sdk.Implementation{Name: "errand", Version: d.opts.Version}, &sdk.ServerOptions{
		Instructions: model.Instructions,
		Capabilities: &sdk.ServerCapabilities{
			Tools: &sdk.ToolCapabilities{ListChanged: d.opts.Direct},
			// There are none, but the SDK answers for them, and what is answered must be declared.
			Prompts: &sdk.PromptCapabilities{}, Resources: &sdk.ResourceCapabilities{},
		},
		PageSize:     5000, // some clients read only the first page
		SetCacheable: func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { c.CacheScope = "private" },
	})
	for _, t := range srv.session.FixedTools() {
		srv.add(t, srv.session.Call)
	}
	if d.opts.Direct {
		srv.offerEnabledTools(life)
	}
	if _, expires := life.Deadline(); expires {
		context.AfterFunc(life, func() {
			for session := range srv.protocol.Sessions() {
				_ = session.Close() // it waits for its calls, and no one is there to be told
			}
		})
	}
	return srv
}
