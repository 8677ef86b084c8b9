package mcpcall

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/mcp"
	"github.com/errand/errand/internal/publicnet"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// maxSessions bounds the processes that a server with many tenants starts.
	maxSessions = 100
	// tenantIdle ends a tenant's session that nobody uses. The project's own is kept, with whatever state it has.
	tenantIdle = 10 * time.Minute
)

// Pool keeps a session for each server and tenant.
// It is safe for concurrent use, and starts nothing until it is called.
type Pool struct {
	// Root is the project's folder.
	Root      string
	Transport http.RoundTripper
	// Dialer is that of Transport, if it is errand's own.
	Dialer *publicnet.Dialer
	// Remote means that its callers are on other machines, where a path is of no use.
	Remote bool

	mu       sync.Mutex
	sessions map[owner]*session
	ending   sync.WaitGroup
}

type owner struct{ integration, tenant string }

// lease is a session's place in its pool, whose lock guards it.
type lease struct {
	owner    owner
	identity string
	users    int
	used     time.Time
	idle     *time.Timer
	// retired means that it takes no new call, and ends with its last.
	retired bool
}

// Close ends every session, and returns once their processes are gone. The calls must have returned. p may be nil.
func (p *Pool) Close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	for _, s := range p.sessions {
		p.retireLocked(s)
	}
	p.mu.Unlock()
	p.ending.Wait()
}

// List returns what a project keeps of a server, in a session of its own.
func (p *Pool) List(ctx context.Context, server Server) (*doc.Object, *engine.AttemptFailure) {
	s := p.newSession(server)
	s.retired = true // it is in no pool
	defer s.end()
	if err := s.useCredential(server); err != nil {
		return nil, &engine.AttemptFailure{Err: fault.From(err, fault.Config)}
	}
	if f := s.open(ctx); f != nil {
		return nil, f
	}
	definitions, f := s.list(ctx)
	if f != nil {
		return nil, f
	}
	if about := s.client.InitializeResult().ServerInfo; about != nil {
		return mcp.Description(about.Name, about.Version, definitions), nil
	}
	return mcp.Description("", "", definitions), nil
}

func (p *Pool) newSession(server Server) *session {
	transport := p.Transport
	if server.Certificate != nil {
		transport = server.Certificate.Transport
	}
	return &session{
		pool: p, server: server, busy: make(chan struct{}, 1), web: web{transport: transport, dialer: p.Dialer},
	}
}

// useCredential has the session's requests carry the server's present credential.
func (s *session) useCredential(server Server) error {
	if server.starts() {
		return nil
	}
	_, header, err := server.Address()
	if err == nil {
		s.web.header.Store(&header)
	}
	return err
}

// take returns a tenant's session, which may not be open yet. It must be released.
func (p *Pool) take(server Server, tenant string) (*session, error) {
	who, identity := owner{server.Integration.Key, tenant}, server.identity()
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[who]
	if s != nil && (s.identity != identity || s.broken.Load()) {
		p.retireLocked(s)
		s = nil
	}
	if s == nil {
		if len(p.sessions) >= maxSessions && !p.evict() {
			e := fault.New(fault.RateLimit, "all %d of errand's sessions with MCP servers are busy", maxSessions)
			e.Retryable = true
			return nil, e
		}
		if p.sessions == nil {
			p.sessions = map[owner]*session{}
		}
		s = p.newSession(server)
		s.owner, s.identity, p.sessions[who] = who, identity, s
	}
	if s.idle != nil {
		s.idle.Stop()
	}
	s.users++
	return s, nil
}

// evict retires the idle session that was used longest ago, and reports whether there was one.
func (p *Pool) evict() bool {
	var oldest *session
	for _, s := range p.sessions {
		if s.users == 0 && (oldest == nil || s.used.Before(oldest.used)) {
			oldest = s
		}
	}
	if oldest != nil {
		p.retireLocked(oldest)
	}
	return oldest != nil
}

func (p *Pool) release(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users, s.used = s.users-1, time.Now()
	switch {
	case s.retired && s.users == 0:
		p.ending.Go(s.end)
	case s.retired || s.owner.tenant == "":
	case s.idle == nil:
		s.idle = time.AfterFunc(tenantIdle, func() { p.retire(s) })
	default:
		s.idle.Reset(tenantIdle)
	}
}

func (p *Pool) retire(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retireLocked(s)
}

func (p *Pool) retireLocked(s *session) {
	if s.retired {
		return
	}
	s.retired = true
	s.broken.Store(true) // for whoever waits to use it
	delete(p.sessions, s.owner)
	if s.idle != nil {
		s.idle.Stop()
	}
	if s.users == 0 {
		p.ending.Go(s.end)
	}
}
