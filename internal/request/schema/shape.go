package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// Types is a set of JSON types.
type Types uint8

// The types. A number is an Integer or a Fraction.
const (
	String Types = 1 << iota
	Integer
	Fraction
	Boolean
	Object
	Array
	Null

	Number = Integer | Fraction
	Any    = String | Number | Boolean | Object | Array | Null
)

// Has reports whether t includes any of u.
func (t Types) Has(u Types) bool { return t&u != 0 }

// String names the types for a message: "a string or null".
func (t Types) String() string {
	if t.Has(Fraction) {
		t &^= Integer
	}
	var names []string
	for i, name := range []string{"a string", "an integer", "a number", "a boolean", "an object", "an array", "null"} {
		if t.Has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

func typeOf(v any) Types {
	switch v := v.(type) {
	case nil:
		return Null
	case bool:
		return Boolean
	case json.Number:
		if parseDecimal(v).exp < 0 {
			return Fraction
		}
		return Integer
	case []any:
		return Array
	case *doc.Object:
		return Object
	}
	return String
}

// declared reads a value of the type keyword.
func declared(v any) Types {
	if list, ok := v.([]any); ok && len(list) > 0 {
		var t Types
		for _, name := range list {
			t |= declared(name)
		}
		return t
	}
	switch v {
	case "string":
		return String
	case "integer":
		return Integer
	case "number":
		return Number
	case "boolean":
		return Boolean
	case "object":
		return Object
	case "array":
		return Array
	case "null":
		return Null
	}
	return Any
}

// choices returns the values that const or enum allows.
func choices(n *doc.Object) ([]any, bool) {
	if v, ok := n.Lookup("const"); ok {
		return []any{v}, true
	}
	list, ok := n.Get("enum").([]any)
	return list, ok
}

// Types returns the types that a valid value may have.
func (s Schema) Types() Types { return s.set.allowed(s.node) }

func (s *Set) allowed(node any) Types {
	n := object(node)
	if n == nil {
		if node == false {
			return 0
		}
		return Any
	}
	if t, ok := s.types[n]; ok {
		return t
	}
	s.types[n] = Any // what a loop back to n sees
	t := declared(n.Get("type")) & s.allowed(s.target(n))
	if values, ok := choices(n); ok {
		var some Types
		for _, v := range values {
			some |= typeOf(v)
		}
		t &= some
	}
	for _, part := range n.List("allOf") {
		t &= s.allowed(part)
	}
	for _, branches := range unions(n) {
		var some Types
		for _, b := range branches {
			some |= s.allowed(b)
		}
		t &= some
	}
	s.types[n] = t
	return t
}

func unions(n *doc.Object) (all [][]any) {
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches := n.List(keyword); len(branches) > 0 {
			all = append(all, branches)
		}
	}
	return all
}

// parts lists the schemas that always apply to the same value as s, and with
// maybe also those that can.
func (s Schema) parts(maybe bool) []*doc.Object { return s.appendParts(nil, maybe, s.node) }

func (s Schema) appendParts(found []*doc.Object, maybe bool, node any) []*doc.Object {
	n := object(node)
	if n == nil || slices.Contains(found, n) {
		return found
	}
	found = s.appendParts(append(found, n), maybe, s.set.target(n))
	for _, branch := range n.List("allOf") {
		found = s.appendParts(found, maybe, branch)
	}
	if !maybe {
		return found
	}
	for _, branch := range slices.Concat(n.List("anyOf"), n.List("oneOf")) {
		found = s.appendParts(found, maybe, branch)
	}
	return s.appendParts(s.appendParts(found, maybe, n.Get("then")), maybe, n.Get("else"))
}

// Properties names every property that s declares, in any branch.
func (s Schema) Properties() []string {
	names := &doc.Object{}
	for _, n := range s.parts(true) {
		for _, name := range n.Obj("properties").Keys() {
			names.Set(name, nil)
		}
	}
	return names.Keys()
}

// Required names the properties that a caller must give, whatever the branch.
func (s Schema) Required() []string {
	var names []string
	for _, n := range s.parts(true) {
		for _, v := range n.List("required") {
			name, ok := v.(string)
			if !ok || slices.Contains(names, name) || s.readOnly(name) {
				continue
			}
			requires := func(n *doc.Object) bool { return slices.Contains(n.List("required"), v) }
			if s.always(Object, requires, map[*doc.Object]bool{}) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s Schema) readOnly(name string) bool { return s.propertyKeyword(name, "readOnly") == true }

// propertyKeyword returns a keyword of a property that s declares whatever the branch, or nil.
func (s Schema) propertyKeyword(name, keyword string) any {
	for _, n := range s.parts(false) {
		if v := (Schema{s.set, n.Obj("properties").Get(name)}).Keyword(keyword); v != nil {
			return v
		}
	}
	return nil
}

// Keyword returns a keyword's value, looking through $ref and allOf, or nil.
func (s Schema) Keyword(name string) any {
	for _, n := range s.parts(false) {
		if v, ok := n.Lookup(name); ok {
			return v
		}
	}
	return nil
}

// Property describes a property by what any branch says of it. The result is
// for asking about shape, not for validating.
func (s Schema) Property(name string) Schema {
	var named, others []any
	for _, n := range s.parts(true) {
		if schemas, extra := s.set.members(n, name); extra {
			others = append(others, schemas...)
		} else {
			named = append(named, schemas...)
		}
	}
	if named == nil {
		return s.set.either(others)
	}
	return s.set.either(named)
}

// Item is Property for an array's element.
func (s Schema) Item(i int) Schema {
	var found []any
	for _, n := range s.parts(true) {
		if e, ok := element(n, i); ok {
			found = append(found, e)
		}
	}
	return s.set.either(found)
}

// List returns the schema of a list of s.
func (s Schema) List() Schema { return Schema{s.set, doc.Of("type", "array", "items", s.node)} }

func (s *Set) either(nodes []any) Schema {
	// One that only adds a description must not hide what the others say.
	typed := slices.DeleteFunc(slices.Clone(nodes), func(n any) bool { return s.allowed(n) == Any })
	if len(typed) > 0 {
		nodes = typed
	}
	switch len(nodes) {
	case 0:
		return Schema{set: s}
	case 1:
		return Schema{s, nodes[0]}
	}
	return Schema{s, doc.Of("anyOf", nodes)}
}

// Binary reports whether a string here can only be a file. It is false for
// "a file or a URL", where text must stay text.
func (s Schema) Binary() bool {
	isFile := func(n *doc.Object) bool { return n.Str("format") == "binary" }
	return s.Types().Has(String) && s.always(String, isFile, map[*doc.Object]bool{})
}

// always reports whether every value of type t meets a part of s that holds,
// whichever branches it takes.
func (s Schema) always(t Types, holds func(*doc.Object) bool, known map[*doc.Object]bool) bool {
	root := object(s.node)
	if answer, ok := known[root]; ok {
		return answer
	}
	escapes := func(b any) bool { return s.set.allowed(b).Has(t) && !(Schema{s.set, b}).always(t, holds, known) }
	known[root] = false
	known[root] = slices.ContainsFunc(s.parts(false), func(n *doc.Object) bool {
		return holds(n) || slices.ContainsFunc(unions(n), func(branches []any) bool {
			return !slices.ContainsFunc(branches, escapes)
		})
	})
	return known[root]
}

// Listed reports whether a string here can only be a choice from a list.
func (s Schema) Listed() bool {
	hasChoices := func(n *doc.Object) bool {
		_, listed := choices(n)
		return listed
	}
	return s.Types().Has(String) && s.always(String, hasChoices, map[*doc.Object]bool{})
}
