package schema

import (
	"encoding/json"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/errand/errand/internal/text/doc"
)

func (r *result) choose(v any, values []any) {
	if !slices.ContainsFunc(values, func(want any) bool { return equal(want, v) }) {
		r.add(flaw{kind: wrongValue, values: values, value: v})
	}
}

func (r *result) number(n *doc.Object, v json.Number) {
	d := parseDecimal(v)
	for _, rule := range []struct {
		keyword, words string
		low, high      int // the comparisons that pass
	}{
		{"minimum", "at least", 0, 1},
		{"exclusiveMinimum", "greater than", 1, 1},
		{"maximum", "at most", -1, 0},
		{"exclusiveMaximum", "less than", -1, -1},
	} {
		if limit, ok := n.Get(rule.keyword).(json.Number); ok {
			if order := d.compare(parseDecimal(limit)); order < rule.low || order > rule.high {
				r.failf("must be %s %s", rule.words, limit)
			}
		}
	}
	if m, ok := n.Get("multipleOf").(json.Number); ok && !d.multipleOf(parseDecimal(m)) {
		r.failf("must be a multiple of %s", m)
	}
}

// count applies a pair of keywords such as minItems and maxItems.
func (r *result) count(least, most any, have int, one, many string) {
	check := func(limit any, bad int, words string) {
		n, ok := limit.(json.Number)
		if !ok || parseDecimal(json.Number(strconv.Itoa(have))).compare(parseDecimal(n)) != bad {
			return
		}
		unit := many
		if n == "1" {
			unit = one
		}
		r.failf("must have %s %s %s, not %d", words, n, unit, have)
	}
	check(least, -1, "at least")
	check(most, 1, "at most")
}

func (c *checker) text(r *result, n *doc.Object, v string) {
	r.count(n.Get("minLength"), n.Get("maxLength"), utf8.RuneCountInString(v), "character", "characters")
	if source := n.Str("pattern"); source != "" {
		if re := c.set.pattern(source); re == nil {
			r.unsure = true
		} else if !re.MatchString(v) {
			r.failf("must match the pattern %s", source)
		}
	}
}

func (c *checker) array(r *result, n *doc.Object, v []any) {
	r.count(n.Get("minItems"), n.Get("maxItems"), len(v), "item", "items")
	for i, e := range v {
		if item, ok := element(n, i); ok && !r.full() {
			// A long list's items are named only if something is to be said of them.
			if sub := c.check(item, e); len(sub.flaws) > 0 || sub.unsure || c.set.annotate {
				c.include(r, strconv.Itoa(i), sub)
			}
		}
	}
	if n.Bool("uniqueItems") {
		first := make(map[string]int, len(v))
		for i, e := range v {
			key := string(fingerprint(nil, e))
			if j, ok := first[key]; ok {
				r.failf("must have no duplicates, but items %d and %d are equal", j, i)
				break
			}
			first[key] = i
		}
	}
	if want, ok := n.Lookup("contains"); ok {
		c.contains(r, n, want, v)
	}
}

func (c *checker) contains(r *result, n *doc.Object, want any, v []any) {
	matches, least, most := 0, n.Get("minContains"), n.Get("maxContains")
	for i, e := range v {
		if sub := c.check(want, e); sub.valid() {
			matches++
			c.evaluated(r, strconv.Itoa(i))
			if sub.unsure {
				r.unsure, most = true, nil
			}
		}
	}
	if least == nil {
		least = json.Number("1")
	}
	like := brief(want)
	r.count(least, most, matches, "item that matches "+like, "items that match "+like)
}

func (c *checker) object(r *result, n, v *doc.Object) {
	r.count(n.Get("minProperties"), n.Get("maxProperties"), v.Len(), "field", "fields")
	for _, required := range n.List("required") {
		if name, ok := required.(string); ok && !v.Has(name) {
			r.add(flaw{kind: missing, path: "." + name, depth: 1, name: name})
		}
	}
	for name, e := range v.All() {
		if r.full() {
			return
		}
		if n.Obj("properties").Has(name) {
			r.known++
		}
		schemas, extra := c.set.members(n, name)
		for _, s := range schemas {
			c.property(r, n, name, s, e, extra)
		}
		if names, ok := n.Lookup("propertyNames"); ok {
			sub := c.check(names, name)
			r.unsure = r.unsure || sub.unsure
			if !sub.valid() {
				r.add(flaw{path: "." + name, depth: 1, format: "has a name that %s",
					args: []any{sub.flaws[0].message()}})
			}
		}
		for _, needed := range n.Obj("dependentRequired").List(name) {
			if other, ok := needed.(string); ok && !v.Has(other) {
				r.add(flaw{path: "." + other, depth: 1, format: "is required when %q is given", args: []any{name}})
			}
		}
		r.merge(c.check(n.Obj("dependentSchemas").Get(name), v))
	}
}

func (c *checker) property(r *result, n *doc.Object, name string, s, v any, extra bool) {
	if extra && s == false {
		r.add(flaw{kind: unknown, path: "." + name, depth: 1, name: name, owner: Schema{c.set, n}})
		c.evaluated(r, name)
		return
	}
	c.member(r, name, s, v)
}

// member checks one property or item.
func (c *checker) member(r *result, name string, s, v any) { c.include(r, name, c.check(s, v)) }

// include adds a member's result to that of its object or list.
func (c *checker) include(r *result, name string, sub result) {
	r.unsure = r.unsure || sub.unsure
	for _, f := range sub.flaws {
		f.path, f.depth = "."+name+f.path, f.depth+1
		r.add(f)
	}
	c.evaluated(r, name)
}

func (c *checker) evaluated(r *result, name string) {
	if c.set.annotate {
		r.mark(name)
	}
}

func (c *checker) unevaluated(r *result, n *doc.Object, v any) {
	if s, ok := n.Lookup("unevaluatedProperties"); ok {
		for name, e := range object(v).All() {
			if !r.seen[name] {
				c.property(r, n, name, s, e, true)
			}
		}
	}
	if s, ok := n.Lookup("unevaluatedItems"); ok {
		list, _ := v.([]any)
		for i, e := range list {
			if name := strconv.Itoa(i); !r.seen[name] {
				c.member(r, name, s, e)
			}
		}
	}
}
