package postman

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

type reducer struct {
	outline
	secrets  *secrets
	taken    map[string]bool // id and route
	scripts  int
	withheld []string // the inputs whose values were left out
	// defaults are the saved values that calls send, and generated the inputs that held placeholders.
	defaults, generated []string
	warnings            []string
	// doubledSlash is set once a request has two slashes before its path.
	doubledSlash bool
	// asReleased leaves out the narrowing of requests, as the first release did.
	asReleased bool
}

// scope is what a request inherits from the folders round it.
type scope struct {
	parent    *scope
	folders   []string
	auth      *doc.Object
	variables map[string]string
}

// Reduce replaces a collection, in place, with its outline, and returns
// warnings. Errors are *fault.Error.
func Reduce(ctx context.Context, root *doc.Object) ([]string, error) { return reduce(ctx, root, false) }

// ReduceAsReleased is Reduce as the first release had it, to restore an outline whose digest that recorded.
func ReduceAsReleased(ctx context.Context, root *doc.Object) error {
	_, err := reduce(ctx, root, true)
	return err
}

func reduce(ctx context.Context, root *doc.Object, asReleased bool) ([]string, error) {
	c := unwrap(root)
	info := c.Obj("info")
	switch schema := info.Str("schema"); {
	case c.Has("_postman_variable_scope"):
		return nil, fault.Hinted(fault.New(fault.Config, "this is a Postman environment, not a collection"),
			"import the collection, and give its server with --base-url or --var")
	case !c.Has("item") || strings.Contains(schema, "/collection/v") && !strings.Contains(schema, "/collection/v2."):
		return nil, fault.Hinted(fault.New(fault.Config, "this version of Postman's format is not supported; errand "+
			"reads 2.0 and 2.1"), "export it from Postman as Collection v2.1")
	}
	r := &reducer{secrets: findSecrets(c), taken: map[string]bool{}, asReleased: asReleased}
	r.Name, r.Version = r.secrets.scrub(info.Str("name")), r.secrets.scrub(importer.Text(info.Get("version")))
	r.Variables = map[string]string{}
	if err := r.folder(ctx, c, r.enter(&scope{}, c)); err != nil {
		return nil, err
	}
	if len(r.Requests) == 0 {
		return nil, fault.New(fault.Config, "the collection has no usable requests%s",
			strings.Join(slices.Insert(r.warnings[:min(len(r.warnings), 1)], 0, ""), ": "))
	}
	if r.scripts > 0 {
		r.warn("scripts are not run, and the collection has %d; whatever they set must be given in a call's arguments",
			r.scripts)
	}
	if slices.Sort(r.withheld); len(r.withheld) > 0 {
		r.warn("the values of these inputs may be secret or come from an environment, so they are not saved and a "+
			"call must give them: %s", strings.Join(slices.Compact(r.withheld), ", "))
	}
	r.report()
	reduced, err := doc.From(r.outline)
	if err != nil {
		return nil, fault.New(fault.Config, "the collection cannot be saved: %w", err)
	}
	*root = *reduced.(*doc.Object)
	return r.warnings, nil
}

func (r *reducer) warn(format string, args ...any) {
	const most = 200
	if message := fmt.Sprintf(format, args...); len(r.warnings) < most && !slices.Contains(r.warnings, message) {
		r.warnings = append(r.warnings, message)
	}
}

// enter returns the scope inside a collection, a folder or a request's item.
func (r *reducer) enter(outer *scope, item *doc.Object) *scope {
	s := &scope{parent: outer, folders: outer.folders, auth: outer.auth, variables: map[string]string{}}
	for _, auth := range []*doc.Object{item.Obj("auth"), item.Obj("request").Obj("auth")} {
		if kind := auth.Str("type"); kind != "" && kind != "inherit" {
			s.auth = auth
		}
	}
	for _, v := range pairs(item.List("variable")) {
		if !v.disabled {
			s.variables[v.key] = v.value
		}
	}
	for _, event := range importer.Objects(item.List("event")) {
		script := event.Obj("script")
		if !event.Bool("disabled") &&
			(script.Has("src") || strings.TrimSpace(strings.Join(lines(script.Get("exec")), "")) != "") {
			r.scripts++
		}
	}
	return s
}

func (r *reducer) folder(ctx context.Context, folder *doc.Object, outer *scope) error {
	for _, item := range importer.Objects(folder.List("item")) {
		if err := ctx.Err(); err != nil {
			return fault.From(err, fault.Timeout)
		}
		s, name := r.enter(outer, item), r.secrets.scrub(item.Str("name"))
		if !item.Has("request") {
			// Generated collections have a folder for each path, which the request says again.
			if name != "" && !strings.ContainsAny(name[:1], "/{:") {
				s.folders = append(slices.Clone(s.folders), name)
			}
			if err := r.folder(ctx, item, s); err != nil {
				return err
			}
			continue
		}
		if len(r.Requests) == importer.MaxOperations {
			return fault.New(fault.Config, "the collection has more than the limit of 50,000 requests")
		}
		t := &tool.Tool{Summary: name, OperationID: name, Tags: s.folders}
		if err := r.request(t, item, s); err != nil {
			r.warn("the request %q is left out: %v", name, err)
			continue
		}
		r.name(t)
		r.Requests = append(r.Requests, saved{t, r.reply(item.List("response"))})
	}
	return nil
}

// name makes an id of the folders and the request's name. The catalog tells
// equal ids apart by route, so copies of one request are numbered here.
func (r *reducer) name(t *tool.Tool) {
	flat := strings.NewReplacer("/", " ", ".", " ", "'", "", "’", "")
	var parts []string
	for _, folder := range t.Tags {
		parts = append(parts, importer.Snake(flat.Replace(folder)))
	}
	own := t.Summary
	if strings.Contains(own, "://") || strings.HasPrefix(own, "{{") { // Postman names a new request by its URL
		own, t.Summary, t.OperationID = "", "", ""
	}
	parts = append(parts, importer.ID(flat.Replace(own), t.Method, t.Path))
	id := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
	route := " " + t.Method + " " + t.Path
	t.ID = id
	for n := 2; r.taken[t.ID+route]; n++ {
		t.ID = fmt.Sprintf("%s_%d", id, n)
	}
	r.taken[t.ID+route] = true
}

// pair is a variable, a header, a query parameter or a form's field.
type pair struct {
	key, value, description, kind string
	// bare means that a query's key has no = after it.
	disabled, bare bool
}

func pairs(list []any) (all []pair) {
	for _, o := range importer.Objects(list) {
		if key := cmp.Or(importer.Text(o.Get("key")), o.Str("id")); strings.TrimSpace(key) != "" {
			value := o.Get("value")
			all = append(all, pair{
				key: key, value: importer.Text(value), description: description(o), kind: o.Str("type"),
				disabled: o.Bool("disabled"), bare: value == nil,
			})
		}
	}
	return all
}

// lines reads what the format allows as one string or several.
func lines(v any) (all []string) {
	list, ok := v.([]any)
	if !ok {
		list = []any{v}
	}
	for _, e := range list {
		o, _ := e.(*doc.Object)
		all = append(all, cmp.Or(importer.Text(e), o.Str("value")))
	}
	return all
}

func description(o *doc.Object) string {
	return strings.TrimSpace(cmp.Or(o.Str("description"), o.Obj("description").Str("content")))
}
