// Package console is the web console: its pages, and the JSON that they read.
// A Console signs nobody in and listens on nothing. Whoever mounts it says who
// is acting, with WithActor; Local does that for `errand ui`.
package console

import (
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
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

// Actor is the person behind a request.
type Actor struct {
	// Name is recorded with their approvals and denials.
	Name string `json:"name"`
	// Tenant, if set, is the only one whose records they see.
	Tenant        string `json:"tenant"`
	MayApprove    bool   `json:"may_approve"`
	MaySettle     bool   `json:"may_settle"`
	MayDisconnect bool   `json:"may_disconnect"`
	// Files and Observer are as an api.Caller's, for the calls that they set going.
	Files    api.Files    `json:"-"`
	Observer api.Observer `json:"-"`
}

type actorKey struct{}

// WithActor returns r as made by a. A request with no actor gets only the empty pages.
func WithActor(r *http.Request, a Actor) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), actorKey{}, a))
}

// request is one that has an actor.
type request struct {
	*http.Request
	actor  Actor
	caller api.Caller
	scope  audit.Scope
}

func (c *Console) handler(serve func(request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		actor, ok := r.Context().Value(actorKey{}).(Actor)
		if !ok {
			fail(w, fault.New(fault.Auth, "you are not signed in"))
			return
		}
		caller := api.Caller{Name: actor.Name, Tenant: actor.Tenant, AllProjects: c.all}
		caller.Files, caller.Observer = actor.Files, actor.Observer
		v, err := serve(request{r, actor, caller, c.service.Scope(caller)})
		if err != nil {
			fail(w, err)
			return
		}
		reply(w, http.StatusOK, v)
	}
}

func reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // the browser has gone
}

func fail(w http.ResponseWriter, err error) {
	e, status := fault.From(err, fault.Internal), http.StatusInternalServerError
	switch e.Category {
	case fault.Validation:
		status = http.StatusBadRequest
	case fault.Auth:
		status = http.StatusUnauthorized
	case fault.PolicyDenied:
		status = http.StatusForbidden
	case fault.NotFound:
		status = http.StatusNotFound
	}
	reply(w, status, e)
}

// decode reads the body. It must be marked as JSON, which no other site's form can do.
func (r request) decode(into any) error {
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		return fault.New(fault.Validation, "the body must be sent as application/json")
	}
	text, err := doc.ReadAll("the body", r.Body, maxBody)
	if err != nil {
		return fault.From(err, fault.Validation)
	}
	v, err := doc.ParseJSON("the body", text)
	if err == nil {
		err = doc.Decode(v, into, "body")
	}
	if err != nil {
		return fault.From(err, fault.Validation)
	}
	return nil
}

// text reads a query value that a person may have typed or pasted.
func (r request) text(name string) string { return strings.TrimSpace(r.FormValue(name)) }

// number reads a query value, which is 0 if absent.
func (r request) number(name string) (int64, error) {
	text := r.FormValue(name)
	n, err := strconv.ParseInt(text, 10, 64)
	if text != "" && (err != nil || n < 0) {
		return 0, fault.New(fault.Validation, "%s must be a whole number, not %q", name, text)
	}
	return n, nil
}

// ask puts a question about one record to the service, and words its absence for a page.
func ask[In, Out any](c *Console, r request, what string, op service.Op[In, Out], in In) (Out, error) {
	out, err := op.Ask(r.Context(), c.service, r.caller, in)
	if err != nil && fault.From(err, fault.Internal).Category == fault.NotFound {
		err = r.missing(what)
	}
	return out, err
}

// missing is also the answer for a record outside the scope, whose existence is not the actor's to know.
func (r request) missing(what string) error {
	e := fault.New(fault.NotFound, "there is no %s %q here", what, r.PathValue("id"))
	e.Hint = "old records are pruned"
	if r.scope.Project != "" {
		e.Hint = "it may have been pruned, or belong to another project"
	}
	return e
}

// indented lays JSON out here, since a browser would round its long numbers. Other text stays as it is.
func indented(text []byte) string {
	v, err := doc.ParseJSON("", text)
	if s, isText := v.(string); isText {
		return s
	}
	if err != nil {
		return string(text)
	}
	if v == nil {
		return ""
	}
	out := doc.Indent(v, doc.MaxDepth)
	return string(out[:len(out)-1])
}
