package server

import (
	"context"
	"net/http"
	"sync"

	"github.com/errand/errand/internal/door/server/access"
)

// mcpCaller is all that tells one MCP handler's callers from another's.
type mcpCaller struct{ name, tenant, only, tokenID string }

// serveMCP keeps a handler for each caller, so that a session is of use only to them.
func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request) {
	p := access.From(r.Context())
	key := mcpCaller{p.Name, p.Tenant, p.Only.String(), p.TokenID}
	handler, _ := s.mcpHandlers.LoadOrStore(key, sync.OnceValue(func() http.Handler {
		life := s.life
		if p.TokenID != "" && p.Expires != 0 { // an app may mint a token for each conversation
			var cancel context.CancelFunc
			life, cancel = context.WithDeadline(life, p.Expires.Time())
			context.AfterFunc(life, func() {
				cancel()
				s.mcpHandlers.Delete(key)
			})
		}
		return s.mcp.ServerFor(life, p.Caller()).Handler()
	}))
	ends := s.life
	if r.Method == http.MethodGet { // it only listens, and would hold up a drain
		ends = s.open
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(ends, cancel)()
	handler.(func() http.Handler)().ServeHTTP(w, r.WithContext(ctx))
}
