// Package console is the web console: its pages, and the JSON that they read.
// A Console signs nobody in and listens on nothing. Whoever mounts it says who
// is acting, with WithActor; Local does that for `errand ui`.
package console

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/wait"
)

//go:embed web
var web embed.FS

// With no trusted types, the browser itself refuses to parse a string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

const (
	pageSize = 50
	maxBody  = 16 << 20
)

// Console is an http.Handler. Its pages use relative addresses, so it can stand
// under any prefix that ends in a slash and is stripped.
type Console struct {
	service  *service.Service
	all      bool
	index    *audit.Index
	traits   traitCache
	mux      *http.ServeMux
	everyone everyone

	// life ends with Close. Each call that a person has set going holds sending, for reading.
	life    context.Context
	end     context.CancelFunc
	sending sync.RWMutex
}

// New returns the console of a service. It shows the project's records, or with all set every project's.
func New(s *service.Service, all bool) *Console {
	c := &Console{service: s, all: all, index: audit.NewIndex(s.DB), mux: http.NewServeMux()}
	c.life, c.end = context.WithCancel(context.Background())
	files, _ := fs.Sub(web, "web") // the name is valid
	c.mux.Handle("GET /", http.FileServerFS(files))
	for pattern, serve := range map[string]func(request) (any, error){
		"GET /api/status":                  c.status,
		"GET /api/calls":                   c.listCalls,
		"GET /api/calls/{id}":              c.showCall,
		"POST /api/calls/{id}/resolve":     c.resolve,
		"GET /api/runs":                    c.listRuns,
		"GET /api/runs/{id}":               c.showRun,
		"POST /api/runs/{id}/cancel":       c.cancel,
		"GET /api/choices":                 c.choices,
		"GET /api/needs-you":               c.needsYou,
		"GET /api/approvals/{id}":          c.showApproval,
		"POST /api/approvals/{id}/approve": c.approve,
		"POST /api/approvals/{id}/deny":    c.deny,
		"GET /api/integrations":            c.integrations,
		"GET /api/tenants":                 c.listTenants,
		"POST /api/tenants/disconnect":     c.disconnect,
		"GET /api/tools":                   c.tools,
		"GET /api/rules":                   c.listRules,
		"GET /api/decisions":               c.decisions,
	} {
		c.mux.Handle(pattern, c.handler(serve))
	}
	for path, serve := range map[string]func(request) (any, error){
		"approve/{id}": c.approveAndSend, "resume/{id}": c.resume, "check/{id}": c.check,
	} {
		c.mux.Handle("POST "+Sending+path, c.handler(c.outlasting(serve)))
	}
	return c
}

// Follow reads the audit ahead of the pages that need it, until ctx ends.
// Without it they fill in slowly, as they poll.
func (c *Console) Follow(ctx context.Context) {
	c.readTraits(ctx)
	for more := true; more; more = wait.For(ctx, 2*time.Second) {
		_ = c.index.Fill(ctx) // a page meets the same error, and shows it
	}
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	c.mux.ServeHTTP(w, r)
}
