// Package wreken compiles a wrekenfile, the description in a Swytchcode bundle,
// into tools.
//
// These files are machine translations that lose much of their source, so a
// tool takes inputs that its method leaves out, and only an input's own scalar
// type is enforced.
package wreken

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// Options are what Compile needs beyond the file.
type Options struct {
	// Provider starts the variables of an API that takes several credentials.
	Provider string
	// Brackets writes an array in a query or a form as a[0]=x. The file cannot say so.
	Brackets bool
}

type compiler struct {
	Options
	defaults *doc.Object
	types    *types
	demos    map[string]tool.Demo // by type
}

// Is reports whether a document is a wrekenfile.
func Is(root *doc.Object) bool { return root.Has("METHODS") }

// Server returns the base URL that a wrekenfile names, or "".
func Server(root *doc.Object) string { return root.Obj("DEFAULTS").Str("w_base_url") }

// Compile turns a wrekenfile into tools that keep its ids. A method that cannot
// be compiled is in the API's Refused. Errors are *fault.Error.
func Compile(ctx context.Context, root *doc.Object, opts Options) (*tool.API, error) {
	version, methods := importer.Text(root.Get("VERSION")), root.Obj("METHODS")
	major, _, _ := strings.Cut(version, ".")
	switch n, _ := strconv.Atoi(major); {
	case n > 2:
		return nil, fault.New(fault.Config, "VERSION %.40q is not supported; errand reads wrekenfiles up to version 2",
			version)
	case methods.Len() == 0:
		return nil, fault.New(fault.Config, "the wrekenfile has no METHODS")
	case methods.Len() > importer.MaxOperations:
		return nil, fault.New(fault.Config, "the wrekenfile has more than the limit of 50,000 methods")
	}
	c := &compiler{Options: opts, defaults: root.Obj("DEFAULTS"), types: newTypes(root.Obj("STRUCTS")),
		demos: map[string]tool.Demo{}}
	api := &tool.API{Title: "Swytchcode's bundle for " + opts.Provider, Server: Server(root),
		Refused: map[string]string{}}
	ids := idsOf(methods)
	for n, key := range methods.Keys() {
		if err := ctx.Err(); err != nil {
			return nil, fault.From(err, fault.Timeout)
		}
		t := &tool.Tool{ID: ids[n][0], Alias: ids[n][1], Undeclared: tool.InQuery, HeadersInBody: true}
		if err := c.method(t, methods.Obj(key)); err != nil {
			api.Refused[t.ID], api.Refused[cmp.Or(t.Alias, t.ID)] = err.Error(), err.Error()
			continue
		}
		api.Tools = append(api.Tools, t)
		if c.types.bytes > importer.MaxCompiled {
			return nil, fault.New(fault.Config, "the wrekenfile's structs expand past the limit of %d MiB",
				importer.MaxCompiled>>20)
		}
	}
	return api, nil
}

// idsOf returns each method's id and alias. Projects name a method by its
// CANONICAL_ID, so that is the id, and outranks another method's key.
func idsOf(methods *doc.Object) [][2]string {
	ids, taken := make([][2]string, methods.Len()), map[string]bool{}
	claim := func(n int, id string) {
		if id != "" && !taken[id] {
			taken[id] = true
			if ids[n][0] == "" {
				ids[n][0] = id
			} else {
				ids[n][1] = id
			}
		}
	}
	canonical := func(key string) string { return cmp.Or(methods.Obj(key).Str("CANONICAL_ID"), key) }
	for n, key := range methods.Keys() {
		if canonical(key) == key {
			claim(n, key)
		}
	}
	for n, key := range methods.Keys() {
		claim(n, canonical(key))
	}
	for n, key := range methods.Keys() {
		claim(n, key)
		for again := 2; ids[n][0] == ""; again++ {
			claim(n, fmt.Sprintf("%s_%d", key, again))
		}
	}
	return ids
}

// get reads a key that files write in either case.
func get(o *doc.Object, key string) any {
	if v, ok := o.Lookup(key); ok {
		return v
	}
	return o.Get(strings.ToLower(key))
}

func str(o *doc.Object, key string) string { return importer.Text(get(o, key)) }
