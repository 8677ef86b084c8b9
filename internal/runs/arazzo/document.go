package arazzo

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Document is an Arazzo description under the name that starts its tools' ids.
type Document struct {
	Name string
	Root *doc.Object
}

// Is reports whether a description is an Arazzo one.
func Is(root *doc.Object) bool { return root.Has("arazzo") }

// Source is a description that a document refers to.
type Source struct{ Name, URL, Type string }

// Locator picks an operation by its ID, or else by Method and Path.
type Locator struct{ ID, Method, Path string }

// Matches reports whether t is the operation.
func (l Locator) Matches(t *tool.Tool) bool {
	if l.ID != "" {
		return t.OperationID == l.ID
	}
	return t.Method == l.Method && t.Path == l.Path
}

// Library finds a document's sources. An error is a fault of that source.
type Library interface {
	// Open returns the source if it is an Arazzo description, or nil if it is an API.
	Open(from *Document, s Source) (*Document, error)
	// Tools returns an API's tools. If one of them matches, it may return that one alone.
	Tools(s Source, want Locator) ([]*tool.Tool, error)
}

// Compiled is a document, read.
type Compiled struct {
	// Workflows are the document's own, in its order.
	Workflows []*Workflow
	// Problems are faults, in it or in a document that it refers to. With any, nothing may be run.
	Problems []fault.Problem
	Warnings []string

	all map[string]*Workflow
}

// Program returns w with the workflows that it can reach.
func (c *Compiled) Program(w *Workflow) *Program {
	p := &Program{Entry: w.Key(), Workflows: map[string]*Workflow{}}
	for next := []string{p.Entry}; len(next) > 0; next = next[1:] {
		if key := next[0]; p.Workflows[key] == nil {
			p.Workflows[key] = c.all[key]
			next = append(next, c.all[key].reaches()...)
		}
	}
	return p
}

const maxProblems = 100

// compiler reads a document and those that it refers to.
type compiler struct {
	Compiled
	library Library
	readers []*reader
}

// reader reads one document.
type reader struct {
	*compiler
	*Document
	// prefix starts the path of a fault in any document but the first.
	prefix    string
	sources   []*source
	workflows []*Workflow
}

type source struct {
	Source
	arazzo *reader
	broken bool // its fault has been named
}

// Compile reads a document and checks it against its sources.
func Compile(d *Document, library Library) *Compiled {
	c := &compiler{Compiled: Compiled{all: map[string]*Workflow{}}, library: library}
	first := c.open(d)
	for _, r := range c.readers {
		r.readWorkflows()
	}
	for _, r := range c.readers {
		for _, w := range r.workflows {
			r.checkExpressions(w)
		}
	}
	// Only now is it known which inputs each workflow takes.
	for _, r := range c.readers {
		for _, w := range r.workflows {
			r.checkStarts(w)
		}
	}
	c.Workflows = first.workflows
	return &c.Compiled
}

func (c *compiler) open(d *Document) *reader {
	if i := slices.IndexFunc(c.readers, func(r *reader) bool { return r.Name == d.Name }); i >= 0 {
		return c.readers[i]
	}
	r := &reader{compiler: c, Document: d}
	if c.readers = append(c.readers, r); len(c.readers) > 1 {
		r.prefix = d.Name + ":"
	}
	r.object("", d.Root, "arazzo $self $schema info sourceDescriptions workflows components")
	r.object("components", d.Root.Get("components"), "inputs parameters successActions failureActions")
	version := plain(d.Root.Get("arazzo"))
	if !strings.HasPrefix(version+".", "1.0.") && !strings.HasPrefix(version+".", "1.1.") {
		r.fail("arazzo", "version %s is not supported; 1.0 and 1.1 are", version)
	}
	for i, v := range r.list("", d.Root, "sourceDescriptions", true) {
		r.readSource(i, v)
	}
	return r
}

func (r *reader) readSource(i int, v any) {
	path := pathOf("sourceDescriptions", i, v, "name")
	o := r.object(path, v, "name url type")
	s := &source{Source: Source{Name: r.id(path, o, "name"), URL: r.text(path, o, "url", true),
		Type: r.text(path, o, "type", false)}, broken: true}
	switch {
	case s.Name == "" || s.URL == "":
	case r.source(s.Name) != nil:
		r.fail(path, "the name is used twice")
	case s.Type == "asyncapi":
		r.fail(path, "%v", errChannels)
	case s.Type != "" && s.Type != "openapi" && s.Type != "arazzo":
		r.fail(path, "type must be openapi or arazzo, not %q", s.Type)
	default:
		other, err := r.library.Open(r.Document, s.Source)
		if s.broken = err != nil; s.broken {
			r.fail(path, "%v", err)
		} else if other != nil {
			s.arazzo = r.open(other)
		}
	}
	r.sources = append(r.sources, s)
}

func (r *reader) source(name string) *source {
	if i := slices.IndexFunc(r.sources, func(s *source) bool { return s.Name == name }); i >= 0 {
		return r.sources[i]
	}
	return nil
}

// knownSource is source with a fault for a name that is none. It is nil for a broken one too.
func (r *reader) knownSource(path, name string) *source {
	s := r.source(name)
	if s == nil {
		var names []string
		for _, s := range r.sources {
			names = append(names, s.Name)
		}
		r.fail(path, "there is no source %q%s", name, fault.DidYouMean(name, names))
	} else if s.broken {
		return nil
	}
	return s
}

func (r *reader) fail(path, format string, args ...any) {
	p := fault.Problem{Path: r.prefix + path, Message: fmt.Sprintf(format, args...)}
	if len(r.Problems) < maxProblems && !slices.Contains(r.Problems, p) {
		r.Problems = append(r.Problems, p)
	}
}

func (r *reader) warn(path, format string, args ...any) {
	if warning := r.prefix + path + ": " + fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// pathOf names a list's element by one of its fields, or else by its number.
func pathOf(list string, i int, v any, field string) string {
	if o, _ := v.(*doc.Object); o.Str(field) != "" {
		return join(list, o.Str(field))
	}
	return join(list, fmt.Sprint(i))
}

// object returns v, which must be an object with only the known fields and extensions, or absent.
func (r *reader) object(path string, v any, known string) *doc.Object {
	o, ok := v.(*doc.Object)
	if !ok && v != nil {
		r.fail(path, "must be an object, not %s", doc.Describe(v))
	}
	fields := strings.Fields(known)
	for name := range o.All() {
		switch {
		case slices.Contains(fields, name) || strings.HasPrefix(name, "x-"):
		case name == "summary" || name == "description" || name == "title" || name == "tags":
			r.warn(join(path, name), "is not a field that Arazzo has here, and is ignored")
		default:
			r.fail(join(path, name), "is not a field that Arazzo has here%s", fault.DidYouMean(name, fields))
		}
	}
	return o
}

func (r *reader) text(path string, o *doc.Object, field string, required bool) string {
	v := o.Get(field)
	if _, ok := v.(string); !ok && v != nil {
		r.fail(join(path, field), "must be a string, not %s", doc.Describe(v))
	} else if required && o.Str(field) == "" {
		r.fail(join(path, field), "is required")
	}
	return o.Str(field)
}

// id reads a name that expressions and a step's path must be able to hold.
func (r *reader) id(path string, o *doc.Object, field string) string {
	id := r.text(path, o, field, true)
	if strings.ContainsAny(id, ".#/@{} \t\r\n") {
		r.fail(join(path, field), "may hold only letters, digits, _ and -")
	}
	return id
}

func (r *reader) list(path string, o *doc.Object, field string, required bool) []any {
	v := o.Get(field)
	if _, ok := v.([]any); !ok && v != nil {
		r.fail(join(path, field), "must be an array, not %s", doc.Describe(v))
	} else if required && len(o.List(field)) == 0 {
		r.fail(join(path, field), "needs at least one entry")
	}
	return o.List(field)
}

func (r *reader) number(path string, o *doc.Object, field string, absent, most float64) float64 {
	if o.Get(field) == nil {
		return absent
	}
	n, _ := o.Get(field).(json.Number)
	f, err := n.Float64()
	if err != nil || f < 0 || f > most {
		r.fail(join(path, field), "must be a number from 0 to %.0f", most)
		return absent
	}
	return f
}

// reusable returns the component that v refers to, or v itself.
func (r *reader) reusable(path string, v any, kind string) (_ any, ok bool) {
	v = r.standardReference(path, v)
	o, _ := v.(*doc.Object)
	if !o.Has("reference") {
		return v, true
	}
	all := r.Root.Obj("components").Obj(kind)
	name, ok := strings.CutPrefix(o.Str("reference"), "$components."+kind+".")
	if !ok || all.Obj(name) == nil {
		r.fail(path, "%s is not one of $components.%s%s", plain(o.Get("reference")), kind, fault.DidYouMean(name, all.Keys()))
		return nil, false
	}
	found := doc.Clone(all.Obj(name)).(*doc.Object)
	if value, ok := o.Lookup("value"); ok && kind == "parameters" {
		found.Set("value", value)
	}
	return found, true
}
