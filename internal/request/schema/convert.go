package schema

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Convert returns v with text read as the declared type where the schema
// forbids a string, and numbers and booleans as text where it wants one. With
// wrap, a lone scalar also becomes an array of one. What cannot be converted is
// left for Validate to report. v is not changed, but the result may share parts of it.
func (s Schema) Convert(v any, wrap bool) any {
	c := converter{checker: checker{set: s.set}, wrap: wrap, done: map[visit]any{}}
	return c.convert(s.node, v, 0)
}

// Same reports whether Convert returned the very value that it was given.
func Same(a, b any) bool { return identity(a) == identity(b) }

type converter struct {
	checker
	wrap bool
	// guessed is set below a hint, which is too weak a reason to turn a JSON number into text.
	guessed bool
	done    map[visit]any
}

func (c *converter) convert(node, v any, depth int) any {
	n := object(node)
	if c.steps++; n == nil || depth > doc.MaxDepth {
		return v
	}
	if !c.guessed && !c.wrap && n.Bool(tool.Hint) {
		c.guessed = true
		defer func() { c.guessed = false }()
	}
	v = c.children(n, c.coerce(v, Schema{c.set, n}), depth+1)
	if target := object(c.set.target(n)); target != nil {
		v = c.follow(target, v, depth)
	}
	for _, part := range n.List("allOf") {
		v = c.convert(part, v, depth)
	}
	for _, branches := range unions(n) {
		v = c.branch(branches, v, depth)
	}
	if condition, ok := n.Lookup("if"); ok {
		next := "else"
		if r := c.check(condition, v); r.valid() {
			next = "then"
		}
		v = c.convert(n.Get(next), v, depth)
	}
	return v
}

func (c *converter) follow(target *doc.Object, v any, depth int) any {
	key, began := visit{target, identity(v)}, c.steps
	if done, ok := c.done[key]; ok {
		return done
	}
	c.done[key] = v
	v = c.convert(target, v, depth)
	if c.done[key] = v; c.steps-began < cheap {
		delete(c.done, key)
	}
	return v
}

func (c *converter) coerce(v any, s Schema) any {
	have, want := typeOf(v), s.Types()
	if want.Has(have) || have.Has(Object|Array|Null) || c.guessed && have != String {
		return v
	}
	switch v := v.(type) {
	case string:
		parsed, err := doc.ParseJSON("", []byte(v))
		if t := typeOf(parsed); err == nil && (want.Has(t) || t == Fraction && want.Has(Integer)) {
			return parsed
		}
	case json.Number:
		if want.Has(String) && !want.Has(Number) {
			return string(v)
		}
	case bool:
		if want.Has(String) {
			return strconv.FormatBool(v)
		}
	}
	if c.wrap && want.Has(Array) {
		// Only once: an array of arrays may be recursive.
		if item := s.Item(0).Types(); item.Has(have) || !item.Has(Array) {
			return []any{v}
		}
	}
	return v
}

// children leaves an unchanged value its identity, so that its visits are found again.
func (c *converter) children(n *doc.Object, v any, depth int) any {
	return MapMembers(v, func(i int, name string, e any) any {
		if i >= 0 {
			item, _ := element(n, i)
			return c.convert(item, e, depth)
		}
		schemas, _ := c.set.members(n, name)
		for _, s := range schemas {
			e = c.convert(s, e, depth)
		}
		return e
	})
}

// branch leaves a value alone if some branch takes it as it is. Otherwise it
// converts it for the first branch that then takes it, or else the closest.
func (c *converter) branch(branches []any, v any, depth int) any {
	if r := c.union(branches, v); r.valid() {
		return v
	}
	// A number out of one branch's range is a fault, not another branch's text.
	if t := typeOf(v); t != String {
		fitting := slices.DeleteFunc(slices.Clone(branches), func(b any) bool { return !c.set.allowed(b).Has(t) })
		if len(fitting) > 0 {
			branches = fitting
		}
	}
	values, results := make([]any, len(branches)), make([]result, len(branches))
	for i, b := range branches {
		values[i] = c.convert(b, v, depth)
		if results[i] = c.check(b, values[i]); results[i].valid() {
			return values[i]
		}
	}
	return values[closest(results)]
}
