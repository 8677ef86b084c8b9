// Package follow reads an address that a provider's reply names, as a next page or a job's status does. The read is a
// whole call: it stays within the origin, and the rules judge it.
package follow

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// Reader makes such reads for one call that has been prepared.
type Reader struct {
	From *engine.Call
	// Kind is how the audit shows them.
	Kind string
	// Continues means that they go on with From's own read, so its rules and arguments apply where no other tool's do.
	// Otherwise an address that no tool describes is read as the tool <From's id>.<Kind>.
	Continues bool

	described []catalog.Brief
}

// SameOrigin reports whether an address is at c's provider. One behind a proxy may name the wrong scheme.
func SameOrigin(c *engine.Call, to *url.URL) bool {
	own, err := url.Parse(c.Target.URL)
	return err == nil && (to.Scheme == "http" || to.Scheme == "https") &&
		(auth.Origin(to.String()) == auth.Origin(own.String()) || strings.EqualFold(to.Host, own.Host))
}

// LookUp begins the call that reads an address.
func (r *Reader) LookUp(ctx context.Context, to *url.URL) (*engine.Call, error) {
	from := r.From
	if !SameOrigin(from, to) {
		return nil, fault.New(fault.ProviderRejected, "it is at another origin, %s, which is never followed", to.Host)
	}
	endpoint, path := Split(from.Endpoint, to)
	if parts := strings.Split(to.Path, "/"); slices.Contains(parts, ".") || slices.Contains(parts, "..") {
		return nil, fault.New(fault.ProviderRejected, "its path, %s, could lead anywhere", to.EscapedPath())
	}
	parent := address{supports: engine.Support{CallID: from.ID, Kind: r.Kind}, path: path, query: r.queryOf(to)}
	args := from.Args.Args()
	args.Delete("body")
	entry, params, err := r.describedAt(ctx, path)
	switch {
	case err != nil:
		return nil, err
	case entry != nil && (entry.Tool.ID != from.Entry.Tool.ID || !r.Continues):
		args.Set("params", params)
		parent.entry = entry
	case r.Continues:
		for name, value := range params.All() {
			args.Ensure("params").Set(name, value)
		}
		parent.entry = from.Entry
	default:
		args.Delete("params")
		parent.entry = standIn(from.Entry, r.Kind)
	}
	for name := range to.Query() { // the address has these itself
		args.Obj("params").Delete(name)
	}
	r.keepHeaders(args.Obj("headers"))
	req := api.Request{Tool: from.Request.Tool, Args: args, NoValidate: true, Tenant: from.Request.Tenant,
		Wait: from.Request.Wait, OnEvent: from.Request.OnEvent}
	c, err := from.LookUp(ctx, from.Caller, req, parent)
	if err != nil {
		return nil, err
	}
	if entry != nil && c.Writes() {
		return nil, fault.New(fault.ProviderRejected, "it is the address of %s, which is not a read", entry.Tool.ID)
	}
	c.Endpoint, c.Policy = endpoint, new(*c.Policy)
	c.Policy.Effect, c.Policy.Idempotency = tool.EffectRead, execution.Idempotency{HeaderName: "Idempotency-Key"}
	return c, nil
}

// queryOf leaves out a credential that the provider has copied into an address. It is masked by now, and is added anew.
func (r *Reader) queryOf(to *url.URL) string {
	return strings.Join(slices.DeleteFunc(strings.Split(to.RawQuery, "&"), func(pair string) bool {
		return strings.Contains(r.From.Secrets.String(pair), redact.Mark)
	}), "&")
}

// keepHeaders takes out those that spoke of the first request alone. The rest may choose an account or a version.
func (r *Reader) keepHeaders(headers *doc.Object) {
	for _, name := range slices.Clone(headers.Keys()) {
		if strings.HasPrefix(name, "Content-") || strings.HasPrefix(name, "If-") ||
			strings.Contains(name, "Idempotency") || strings.EqualFold(name, r.From.Policy.Idempotency.HeaderName) {
			headers.Delete(name)
		}
	}
}

// describedAt returns the integration's GET at a path, enabled or not, with the values that the path holds.
func (r *Reader) describedAt(ctx context.Context, path string) (*catalog.Entry, *doc.Object, error) {
	if r.described == nil {
		// Every tool, or one that is beyond the caller's limit would pass for an address that has none.
		all, err := r.From.Engine.Catalog.List(ctx)
		if err != nil {
			return nil, nil, err
		}
		r.described = slices.DeleteFunc(all.Tools, func(b catalog.Brief) bool {
			return b.Method != http.MethodGet || b.Integration != r.From.Entry.Tool.Integration
		})
	}
	var best *catalog.Brief
	var values *doc.Object
	for i, b := range r.described {
		found := Match(b.Path, path)
		if found != nil && (best == nil || fixedLength(b.Path) > fixedLength(best.Path)) {
			best, values = &r.described[i], found
		}
	}
	if best == nil {
		return nil, nil, nil
	}
	entry, err := r.From.Catalog.Info(ctx, best.ID)
	return entry, values, err
}

// standIn is a read that has a tool's credential and settings. The tool's own rules have judged it already.
func standIn(e *catalog.Entry, kind string) *catalog.Entry {
	t := e.Tool
	entry := *e
	entry.Tool = &tool.Tool{ID: t.ID + "." + kind, Integration: t.Integration, Method: http.MethodGet,
		Server: t.Server, Auth: t.Auth, Public: t.Public}
	return &entry
}

// address is the Parent of a read. It makes the tool's path and query those of the address, exactly.
type address struct {
	engine.NoParent
	entry       *catalog.Entry
	path, query string
	supports    engine.Support
}

func (a address) Find(context.Context, *catalog.Catalog, string) (*catalog.Entry, error) {
	return a.entry, nil
}

func (a address) Supports() engine.Support { return a.supports }

func (a address) Widen(t *tool.Tool, _ *request.Options) *tool.Tool {
	at := *t
	at.Method, at.Bodies, at.BodyRequired, at.Params = http.MethodGet, nil, false, nil
	at.Path = strings.NewReplacer("{", "%7B", "}", "%7D").Replace(a.path + "?" + a.query)
	for _, p := range t.Params {
		if p.In == tool.InQuery || p.In == tool.InQueryString { // a path's value with no place is judged, and not sent
			p.In, p.Default = tool.InPath, nil
		}
		at.Params = append(at.Params, p)
	}
	return &at
}

// Split parts an address into an endpoint and an escaped path. The endpoint is the given one if the address is under
// it, and else its origin.
func Split(endpoint string, to *url.URL) (base, path string) {
	if u, err := url.Parse(endpoint); err == nil {
		if rest, ok := strings.CutPrefix(to.EscapedPath(), strings.TrimRight(u.EscapedPath(), "/")+"/"); ok {
			return endpoint, "/" + rest
		}
	}
	return auth.Origin(endpoint), to.EscapedPath()
}
