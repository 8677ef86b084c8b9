package console

import (
	"context"
	"encoding/json"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
)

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
	if fault.Is(err, fault.NotFound) {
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
