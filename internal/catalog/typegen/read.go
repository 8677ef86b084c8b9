package typegen

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// Combining schemas can multiply them. Past these limits a type says less: it is never narrower than its schema.
const (
	maxNodes    = 2_000_000
	maxNesting  = 1000
	maxVariants = 400 // of one value, from the unions that it is in at once
)

const defsPrefix = "#/$defs/"

// reader reads the schemas that share one set of named ones.
type reader struct {
	*module
	prefix string
	input  bool
	defs   *doc.Object
	// known holds each type by the key of its place.
	known   map[string]*node
	numbers map[*doc.Object]int
	// open holds the types that are being read, each with the depth of its value.
	open map[*node]int
}

func (m *module) reader(prefix string, input bool, defs *doc.Object) *reader {
	return &reader{module: m, prefix: pascal(prefix), input: input, defs: defs,
		known: map[string]*node{}, numbers: map[*doc.Object]int{}, open: map[*node]int{}}
}

// adopt adds a tool's named schemas, unless a name means something else here.
func (r *reader) adopt(defs *doc.Object) bool {
	for name, s := range defs.All() {
		// An importer leaves a schema empty where it has no room.
		if have, ok := r.defs.Lookup(name); ok && defs.Obj(name).Len() > 0 && !schema.Same(have, s) {
			return false
		}
	}
	for name, s := range defs.All() {
		if !r.defs.Has(name) {
			r.defs.Set(name, s)
		}
	}
	return true
}

// root reads a tool's own schema, and gives its type a name that a program can import.
func (r *reader) root(s any, name string) *node {
	n := r.inside([]any{s}, name, 0)
	if n.name != name {
		n = &node{kind: unionKind, choices: []*node{n}, fields: n.fields, input: r.input}
		r.declare(n, name)
	}
	return n
}

// inside reads the type of a value that must fit each of some schemas.
func (r *reader) inside(schemas []any, name string, depth int) *node {
	return r.with(place{name: name, depth: depth, variants: 1}, schemas...)
}

// with reads the type of a place with more schemas.
func (r *reader) with(p place, more ...any) *node {
	p.schemas = slices.Clone(p.schemas)
	var named string
	for _, s := range more {
		if s == false {
			return &node{kind: unionKind}
		}
		r.gather(&p, s, "", &named)
	}
	if named != "" {
		p.name = r.prefix + pascal(named)
		if r.input {
			p.name += "Input"
		}
	}
	key := p.key(r.numbers)
	if n := r.known[key]; n != nil {
		depth, open := r.open[n]
		if open && depth == p.depth { // it is a choice of itself, which no language can declare
			return &node{}
		} else if open {
			r.declare(n, p.name)
		}
		return n
	}
	n := &node{input: r.input}
	if r.spent++; r.spent > maxNodes || len(r.open) > maxNesting {
		return n
	}
	if named != "" {
		r.declare(n, p.name)
	}
	r.known[key], r.open[n] = n, p.depth
	r.fill(n, p)
	delete(r.open, n)
	return n
}

// gather adds a schema to a place, with those that it refers to or includes. defined is its name in defs, if it has
// one. named is set to that while the place has nothing else to say of the value.
func (r *reader) gather(p *place, v any, defined string, named *string) {
	s := object(v)
	if s == nil || slices.Contains(p.schemas, s) {
		return
	}
	if !shapes(s) && defined == "" {
		// It only describes or refers, so all such uses of one named schema share its type.
		r.follow(p, s, named)
		return
	}
	first := len(p.schemas) == 0
	p.schemas = append(p.schemas, s)
	r.follow(p, s, named)
	if *named = ""; first {
		*named = defined
	}
}

func (r *reader) follow(p *place, s *doc.Object, named *string) {
	if name, ok := strings.CutPrefix(s.Str("$ref"), defsPrefix); ok {
		r.gather(p, r.defs.Get(name), name, named)
	}
	for _, part := range s.List("allOf") {
		r.gather(p, part, "", named)
	}
}

func (r *reader) fill(n *node, p place) {
	if len(p.schemas) > 0 && n.name != "" {
		n.comment = comment(p.schemas[0].Str("description"))
	}
	if r.input && p.has(tool.Hint) { // it refuses nothing
		return
	}
	choices := r.choices(n, p)
	anything := func(c *node) bool { return c.kind == unknownKind && !r.isOpen(c) }
	if !slices.Contains(choices, n) && !slices.ContainsFunc(choices, anything) {
		n.kind, n.choices = unionKind, choices
	}
}

func (r *reader) isOpen(n *node) bool {
	_, open := r.open[n]
	return open
}

// choices returns the types that a value may have. If that is one object, it is n itself.
func (r *reader) choices(n *node, p place) (choices []*node) {
	if branches, ok := r.branches(p); ok {
		return branches
	}
	types := p.types()
	if values, listed := p.values(); listed {
		for _, v := range values {
			choices = append(choices, r.literal(v, types)...)
		}
		return choices
	}
	if types == nil {
		return []*node{{}}
	}
	for _, name := range types {
		one := &node{input: r.input, kind: kindNamed(name)}
		switch one.kind {
		case objectKind:
			if len(types) == 1 {
				one, n.kind = n, objectKind
			} else if n.name != "" {
				p.name += "Object"
			}
			r.members(one, p)
		case listKind:
			if one.item = (&node{}); !p.has("prefixItems") {
				one.item = r.inside(p.all("items"), p.name+"Item", p.depth+1)
			}
		case stringKind:
			if r.input && p.takesFile() {
				choices = append(choices, &node{kind: fileKind})
			}
		default:
		}
		choices = append(choices, one)
	}
	return choices
}

// branches reads each branch of the first union that is not chosen from yet, together with the rest of the place.
func (r *reader) branches(p place) (choices []*node, ok bool) {
	for _, s := range p.schemas {
		for _, keyword := range []string{"anyOf", "oneOf"} {
			list, u := s.List(keyword), union{s, keyword}
			if len(list) == 0 || slices.Contains(p.chosen, u) {
				continue
			}
			if p.variants > 1 && p.variants*len(list) > maxVariants {
				return []*node{{}}, true
			}
			p.chosen, p.variants = append(slices.Clip(p.chosen), u), p.variants*len(list)
			if len(p.schemas) == 1 && !besideUnion(s, keyword) { // a branch that is a named schema then keeps its name
				p.schemas, p.chosen, p.variants = nil, nil, 1
			}
			several := countObjects(list) > 1
			for i, branch := range list {
				one := p
				if ref := object(branch).Str("$ref"); ref != "" {
					one.name += pascal(strings.TrimPrefix(ref, defsPrefix))
				} else if several {
					one.name += cmp.Or(pascal(object(branch).Str("title")), strconv.Itoa(i+1))
				} else if r.taken[p.name] > 0 {
					one.name += "Object"
				}
				choices = append(choices, r.with(one, branch).flat(r.isOpen)...)
			}
			return choices, true
		}
	}
	return nil, false
}

// besideUnion reports whether a schema says more of a value than its union does. That it is an object is taken as said.
func besideUnion(s *doc.Object, keyword string) bool {
	rest := s.Copy()
	if rest.Delete(keyword); rest.Str("type") == "object" {
		rest.Delete("type")
	}
	return shapes(rest)
}

// countObjects counts the branches that may need a name.
func countObjects(branches []any) (count int) {
	for _, branch := range branches {
		if o := object(branch); o.Has("properties") || o.Has("required") || o.Has("allOf") || o.Has("items") {
			count++
		}
	}
	return count
}

// flat returns a type as choices of a union.
func (n *node) flat(isOpen func(*node) bool) []*node {
	if n.kind == unionKind && n.name == "" && !isOpen(n) {
		return n.choices
	}
	return []*node{n}
}

func kindNamed(name string) kind {
	return map[string]kind{"null": nullKind, "boolean": booleanKind, "integer": integerKind, "number": numberKind,
		"string": stringKind, "array": listKind, "object": objectKind}[name]
}

// literal returns the type of one listed value, or none if it is not of the types.
func (r *reader) literal(v any, types []string) []*node {
	n, name := &node{kind: literalKind, literal: v, input: r.input}, "string"
	switch v := v.(type) {
	case string:
	case bool:
		name = "boolean"
	case nil:
		n.kind, name = nullKind, "null"
	case json.Number:
		name = "integer"
		if _, err := strconv.ParseInt(string(v), 10, 53); err != nil { // one language or the other has no such literal
			n.kind = numberKind
		}
	default:
		return []*node{{}}
	}
	if !allows(types, name) {
		return nil
	}
	return []*node{n}
}

// members reads an object's fields. One that has fields takes no others, unless its schema says that it does:
// most schemas are silent, and a misspelt name should not pass.
func (r *reader) members(n *node, p place) {
	schemas, required := &doc.Object{}, map[string]bool{}
	for _, s := range p.schemas {
		for name, v := range s.Obj("properties").All() {
			schemas.Set(name, append(schemas.List(name), v))
		}
	}
	declared := schemas.Len()
	for _, s := range p.schemas {
		for _, v := range s.List("required") {
			name, _ := v.(string)
			if required[name] = true; !schemas.Has(name) {
				schemas.Set(name, []any{})
			}
		}
	}
	if schemas.Len() > 0 {
		r.declare(n, p.name)
		p.name = strings.TrimSuffix(strings.ReplaceAll(n.name, "_", ""), "Args")
	}
	for name := range schemas.All() {
		list := schemas.List(name)
		if !r.input && slices.ContainsFunc(list, func(v any) bool { return object(v).Bool("writeOnly") }) {
			continue
		}
		f := field{name: name, required: required[name]}
		f.value = r.inside(list, p.name+cmp.Or(pascal(name), "Field"), p.depth+1)
		for _, v := range list {
			f.comment = cmp.Or(f.comment, comment(object(v).Str("description")))
		}
		n.fields = append(n.fields, f)
	}
	others := p.all("additionalProperties")
	switch {
	case p.has("patternProperties"):
		n.item = &node{}
	case slices.Contains(others, any(false)):
	case len(others) > 0 || declared == 0:
		n.item = r.inside(others, p.name+"Value", p.depth+1)
	}
}
