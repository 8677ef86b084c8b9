// Package openapi compiles Swagger 2.0 and OpenAPI 3.0 to 3.2 into tools.
//
// It reads a plain document tree and takes from it what a call needs, so a
// fault elsewhere in a description costs nothing.
package openapi

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

const maxWarnings = 200

// Options are what Compile needs beyond the description.
type Options struct {
	// Source is the URL that the description came from, or "". It resolves
	// relative servers and OAuth URLs, and stands in for Swagger's host.
	Source string
	// Vars sets server variables. One that has no default stays as {name}.
	Vars map[string]string
	// Progress, if set, is called after each operation.
	Progress func(done, total int)
}

type compiler struct {
	root    *doc.Object
	opts    Options
	swagger bool
	// refSiblings is true from 3.1, where keywords beside a $ref count.
	refSiblings bool
	warnings

	bytes   int // of schemas and demo replies so far
	targets map[string]any
	anchors map[string]any
	schemas
	// Components are shared by many operations, and compiled once.
	params   map[*doc.Object]parameter
	demos    map[*doc.Object]json.RawMessage
	outlines map[*doc.Object]string
	schemes  map[string]*tool.Auth
	// replies converts the schemas of replies, and is itself marked by forReplies.
	replies    *compiler
	forReplies bool
}

// operation is one method of one path item.
type operation struct {
	method, path string
	item         *doc.Object
	value        any
	// overloaded marks one from x-ms-paths, whose key may have a query only to be unique.
	overloaded bool
}

func (o operation) String() string { return fmt.Sprintf("%s %q", o.method, o.path) }

func (o operation) node() *doc.Object { return object(o.value) }

// Compile turns a self-contained description into tools, without changing it.
// An operation that cannot be compiled is left out with a warning. Errors are
// *fault.Error, of category Config unless ctx ended.
func Compile(ctx context.Context, root *doc.Object, opts Options) (*tool.API, error) {
	c := &compiler{
		root: root, opts: opts,
		targets: map[string]any{}, params: map[*doc.Object]parameter{},
		outlines: map[*doc.Object]string{},
		demos:    map[*doc.Object]json.RawMessage{}, schemes: map[string]*tool.Auth{},
	}
	if err := c.readVersion(); err != nil {
		return nil, err
	}
	ops, err := c.operations()
	if err != nil {
		return nil, err
	}
	c.schemas = newSchemas(len(ops))
	info := root.Obj("info")
	api := &tool.API{Title: importer.Text(info.Get("title")), Version: importer.Text(info.Get("version"))}
	servers, err := c.servers(api, ops)
	if err != nil {
		return nil, err
	}
	access := c.security(api, ops)
	for i, op := range ops {
		if err := ctx.Err(); err != nil {
			return nil, fault.From(err, fault.Timeout)
		}
		t := &tool.Tool{Server: servers[i], Auth: access[i].auth, Public: access[i].public}
		if err := c.operation(t, op, api.Auth); err != nil {
			c.warn("%s is left out: %v", op, err)
		} else {
			api.Tools = append(api.Tools, t)
		}
		if c.bytes > importer.MaxCompiled {
			return nil, fault.New(fault.Config, "%s: the description's schemas and examples expand past the "+
				"limit of %d MiB", op, importer.MaxCompiled>>20)
		}
		if opts.Progress != nil {
			opts.Progress(i+1, len(ops))
		}
	}
	api.Warnings = c.report()
	if len(api.Tools) == 0 {
		return nil, c.noOperations()
	}
	return api, nil
}

func (c *compiler) readVersion() error {
	field := "openapi"
	if !c.root.Has(field) {
		field = "swagger"
	}
	if !c.root.Has(field) {
		return fault.New(fault.Config,
			`not an OpenAPI or Swagger description: it has no "openapi" or "swagger" field at the top`)
	}
	version := strings.TrimSpace(importer.Text(c.root.Get(field)))
	major, rest, _ := strings.Cut(version, ".")
	minor, _, _ := strings.Cut(rest, ".")
	switch major + "." + minor {
	case "2.", "2.0":
		c.swagger = true
	case "3.", "3.0":
	case "3.1", "3.2":
		c.refSiblings = true
	default:
		return fault.New(fault.Config,
			"%s: version %.40s is not supported; errand reads Swagger 2.0 and OpenAPI 3.0 to 3.2",
			field, doc.Marshal(c.root.Get(field)))
	}
	return nil
}

func (c *compiler) noOperations() error {
	switch {
	case c.lastWarning != "":
		return fault.New(fault.Config, "paths: the description has no usable operations: %s", c.lastWarning)
	case c.root.Obj("webhooks").Len() > 0:
		return fault.New(fault.Config,
			"paths: the description has no operations, only webhooks, which the provider sends")
	}
	return fault.New(fault.Config, "paths: the description has no operations")
}

// operations lists the operations in the description's order.
func (c *compiler) operations() ([]operation, error) {
	ops, err := c.operationsUnder("paths", nil)
	if err == nil {
		ops, err = c.operationsUnder(overloads, ops)
	}
	if err == nil && len(ops) == 0 {
		err = c.noOperations()
	}
	return ops, err
}

// overloads is where Azure's descriptions keep the operations that share a method and a path.
const overloads = "x-ms-paths"

func (c *compiler) operationsUnder(section string, ops []operation) ([]operation, error) {
	from := len(ops)
	for path, v := range c.root.Obj(section).All() {
		if strings.HasPrefix(path, "x-") || v == nil {
			continue
		}
		item, err := c.deref(v)
		if err != nil {
			c.warn("path %q is left out: %v", path, err)
			continue
		}
		if !strings.HasPrefix(path, "/") {
			path = "/" + path // or it would run into the server's host name
		}
		for key, op := range item.All() {
			switch method := strings.ToUpper(key); method {
			case "GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE", "QUERY":
				ops = append(ops, c.newOperation(method, path, item, op))
			}
		}
		for method, op := range item.Obj("additionalOperations").All() {
			ops = append(ops, c.newOperation(method, path, item, op))
		}
		if len(ops) > importer.MaxOperations {
			return nil, fault.New(fault.Config, "paths: the description has more than the limit of 50,000 operations")
		}
	}
	for i := range ops[from:] {
		ops[from+i].overloaded = section == overloads
	}
	return ops, nil
}

// newOperation follows an operation's $ref, which the specification does not
// allow and split descriptions use anyway. A broken one is reported later.
func (c *compiler) newOperation(method, path string, item *doc.Object, v any) operation {
	if node, err := c.deref(v); err == nil {
		v = node
	}
	return operation{method: method, path: path, item: item, value: v}
}

func object(v any) *doc.Object {
	o, _ := v.(*doc.Object)
	return o
}

// flag reads a boolean, quoted or not.
func flag(o *doc.Object, key string) bool {
	return o.Bool(key) || o.Str(key) == "true"
}
