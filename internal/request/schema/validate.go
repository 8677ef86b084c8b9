package schema

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Validate returns v's faults, with paths that begin with path. It gives up
// after a hundred. The supplied properties of v are not required.
func (s Schema) Validate(v any, path string, supplied ...string) []fault.Problem {
	c := checker{set: s.set, root: object(v), supplied: supplied}
	var problems []fault.Problem
	for _, f := range c.check(s.node, v).flaws {
		if !f.excused {
			problems = append(problems, fault.Problem{Path: path + f.path, Message: f.message()})
		}
	}
	return problems
}

type checker struct {
	set      *Set
	root     *doc.Object
	supplied []string
	visits   map[visit]result
	// steps counts the schemas that have been applied.
	steps int
}

// A visit of fewer steps than this is not remembered, or a long list would have an entry for each item.
const cheap = 128

func (c *checker) check(node, v any) (r result) {
	n := object(node)
	if c.steps++; n == nil {
		if node == false {
			r.failf("is not allowed")
		}
		return r
	}
	if n.Bool(tool.Hint) {
		return r
	}
	if want := declared(n.Get("type")); !want.Has(typeOf(v)) {
		r.add(flaw{kind: wrongType, want: want, value: v})
		return r
	}
	if want, ok := n.Lookup("const"); ok {
		r.choose(v, []any{want})
	}
	if values, ok := n.Get("enum").([]any); ok {
		r.choose(v, values)
	}
	switch v := v.(type) {
	case json.Number:
		r.number(n, v)
	case string:
		c.text(&r, n, v)
	case []any:
		c.array(&r, n, v)
	case *doc.Object:
		c.object(&r, n, v)
	}
	c.combine(&r, n, v)
	if c.set.annotate {
		c.unevaluated(&r, n, v)
	}
	if len(r.flaws) > 0 {
		c.reviewMissing(&r, Schema{c.set, n}, object(v))
	}
	return r
}

// combine applies the keywords whose schemas judge the same value.
func (c *checker) combine(r *result, n *doc.Object, v any) {
	if target := c.set.target(n); target != nil {
		r.merge(c.follow(target, v))
	}
	for _, part := range n.List("allOf") {
		r.merge(c.check(part, v))
	}
	for _, branches := range unions(n) {
		r.merge(c.union(branches, v))
	}
	if not, ok := n.Lookup("not"); ok {
		if sub := c.check(not, v); sub.valid() && sub.unsure {
			r.unsure = true
		} else if sub.valid() {
			r.failf("must not match %s", brief(not))
		}
	}
	if condition, ok := n.Lookup("if"); ok {
		switch sub := c.check(condition, v); {
		case !sub.valid():
			r.merge(c.check(n.Get("else"), v))
		case sub.unsure:
			r.merge(c.union([]any{n.Get("then"), n.Get("else")}, v))
			r.unsure = true
		default:
			r.merge(sub)
			r.merge(c.check(n.Get("then"), v))
		}
	}
}

func (c *checker) follow(target, v any) result {
	key := visit{object(target), identity(v)}
	if key.node == nil {
		return c.check(target, v)
	}
	r, ok := c.visits[key]
	if !ok {
		if c.visits == nil {
			c.visits = map[visit]result{}
		}
		c.visits[key] = result{} // a loop that consumes no input adds no constraint
		began := c.steps
		r = c.check(target, v)
		if c.visits[key] = r; c.steps-began < cheap {
			delete(c.visits, key)
		}
	}
	return r
}

func (c *checker) union(branches []any, v any) result {
	var passed result
	var failed []result
	for _, b := range branches {
		sub := c.check(b, v)
		if !sub.valid() {
			failed = append(failed, sub)
			continue
		}
		if !c.set.annotate {
			return sub
		}
		passed.merge(sub)
	}
	if len(failed) < len(branches) {
		return passed
	}
	return explain(failed)
}

// reviewMissing looks again at the required properties that v lacks, knowing
// all that s declares: "required" and "properties" are often in different parts.
func (c *checker) reviewMissing(r *result, s Schema, v *doc.Object) {
	kept := r.flaws[:0]
	for _, f := range r.flaws {
		if f.kind == missing && f.depth == 1 {
			if s.readOnly(f.name) || v == c.root && slices.Contains(c.supplied, f.name) {
				continue
			}
			f.owner, f.value = s, v
			f.excused = f.excused || s.propertyKeyword(f.name, "default") != nil
		}
		kept = append(kept, f)
	}
	r.flaws = kept
}

// brief shows a value from a schema, cut to fit in a message.
func brief(v any) string {
	text := string(doc.Marshal(v))
	if short := fmt.Sprintf("%.80s", text); short != text {
		return short + "…"
	}
	return text
}
