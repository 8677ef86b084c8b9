package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy/quota"
	"github.com/errand/errand/internal/request"
)

// Warning is a rule that is valid, but unlikely to do what its author meant.
type Warning struct {
	PolicyID string `json:"policy_id"`
	Message  string `json:"message"`
}

// Remarks are what Lint says. A note is of a rule that works, but that a call can get past.
type Remarks struct{ Warnings, Notes []Warning }

// Lint checks the rules against the tools that they target.
func (s *Set) Lint(ctx context.Context, c *catalog.Catalog) (Remarks, error) {
	r := Remarks{[]Warning{}, []Warning{}}
	listing, err := c.List(ctx)
	if err != nil {
		return r, err
	}
	l := &linter{set: s, tools: listing.Tools, outlines: map[string]*lookup{}, least: map[string]*lookup{}}
	l.info = func(id string) (*catalog.Entry, error) {
		if id == catalog.GivenScript {
			return c.Script(ctx, id, "")
		}
		return c.Info(ctx, id)
	}
	for _, rule := range s.Rules {
		warnings, notes := l.check(rule)
		for _, message := range warnings {
			r.Warnings = append(r.Warnings, Warning{rule.ID, message})
		}
		for _, message := range notes {
			r.Notes = append(r.Notes, Warning{rule.ID, message})
		}
	}
	return r, l.err
}

type linter struct {
	set      *Set
	tools    []catalog.Brief
	info     func(id string) (*catalog.Entry, error)
	outlines map[string]*lookup
	// least has the required inputs of each tool in outlines.
	least map[string]*lookup
	err   error
}

func (l *linter) check(r *Rule) (said, notes []string) {
	var all, covered []string
	enabled := false
	for _, t := range l.tools {
		if all = append(all, t.ID); r.Covers(t.ID) {
			covered, enabled = append(covered, t.ID), enabled || t.Enabled
		} else if t.Alias != "" && r.Covers(t.Alias) {
			covered, enabled = append(covered, t.Alias), enabled || t.Enabled
		}
	}
	// A script that comes with its call is in no listing.
	if slices.Contains(r.Targets, catalog.GivenScript) || slices.Contains(r.Targets, catalog.GivenScript+"*") {
		covered, enabled = append(covered, catalog.GivenScript), true
	}
	for _, target := range r.Targets {
		if !slices.ContainsFunc(covered, func(id string) bool { return tool.Match(target, id) }) {
			said = append(said, fmt.Sprintf("its target %q matches no imported tool%s", target, fault.DidYouMean(target, all)))
		}
	}
	if len(covered) == 0 {
		return []string{"it can never fire: " + strings.Join(said, "; ")}, nil
	}
	if !enabled {
		said = append(said, "it cannot fire yet: none of its tools is enabled")
	}
	if by := l.shadow(r, covered); by != nil {
		said = append(said, fmt.Sprintf("it can never fire: %q blocks every call of its tools", by.ID))
	}
	for _, c := range r.when.leaves() {
		i := slices.IndexFunc(flatten(c.value), func(v any) bool { return v == tenantField || v == callerField })
		if i >= 0 {
			said = append(said, fmt.Sprintf("its value %q is plain text; to compare with that, make it the value_field",
				flatten(c.value)[i]))
		}
	}
	return append(said, l.checkFields(r, covered)...), l.notes(r, covered)
}

func (l *linter) checkFields(r *Rule, tools []string) (said []string) {
	absent := map[string]bool{}
	for _, f := range r.fields() {
		if _, seen := absent[f.written]; !seen {
			absent[f.written] = !slices.ContainsFunc(tools, func(id string) bool { return l.outline(id).mayHold(f) })
			if absent[f.written] {
				said = append(said, fmt.Sprintf("%q is not an input of its tools%s", f.written, l.outline(tools[0]).suggest(f)))
			}
		}
	}
	possible := func(c *condition, want bool) (bool, error) {
		if absent[c.field.written] || c.other != nil && absent[c.other.written] {
			return c.single(found{}, nil, want)
		}
		return true, nil
	}
	lead := ""
	if r.when != nil {
		if fires, _ := r.when.can(true, possible); !fires {
			lead = "it can never fire: "
		} else if passes, _ := r.when.can(false, possible); !passes {
			lead = "it matches every call: "
		} else if f := r.when.contradiction(); f != nil {
			said = append(said, fmt.Sprintf("it can never fire: no value of %q meets its conditions", f.written))
		}
	}
	if r.Limit != nil && r.Limit.sum != nil && absent[r.Limit.sum.written] {
		lead = "it can never fire: "
		if isTrue(r.Limit.ifMissing) {
			lead = "it fires on every call that it matches: "
		}
	}
	if lead != "" {
		return []string{lead + strings.Join(said, "; ")}
	}
	return said
}

// shadow returns a rule that blocks every call that r would put to a person or count.
func (l *linter) shadow(r *Rule, tools []string) *Rule {
	for _, other := range l.set.Rules {
		always := other.when == nil && other.Limit == nil && other.Blocks()
		if always && (!r.Blocks() || r.Limit != nil) &&
			!slices.ContainsFunc(tools, func(id string) bool { return !other.Covers(id) }) {
			return other
		}
	}
	return nil
}

// outline returns the engine's own lookup, over a call that gives every input of a tool.
func (l *linter) outline(id string) *lookup {
	if l.outlines[id] == nil {
		entry, err := l.info(id)
		if err != nil {
			l.err, entry = err, &catalog.Entry{Tool: &tool.Tool{}}
		}
		l.outlines[id] = &lookup{view: request.Outline(entry.Tool)}
		l.least[id] = &lookup{view: request.Least(entry.Tool)}
	}
	return l.outlines[id]
}

// mayHold reports whether a call can have f where its provider expects it. Any header may be added.
func (l *lookup) mayHold(f *field) bool {
	first := f.steps[0]
	if first == "headers" || first == "params" && len(f.steps) == 1 || len(f.steps) == 1 && strings.Contains(first, "-") {
		return true
	}
	return l.find(f).present().kind != missing
}

// suggest proposes the nearest name for the first step of f that leads nowhere.
func (l *lookup) suggest(f *field) string {
	n := len(f.steps) - 1
	for n > 0 && l.follow(f.steps[:n]).present().kind == missing {
		n--
	}
	var names []string
	if n == 0 {
		names = slices.Concat(l.view.Params.Keys(), l.view.Headers.Keys(), l.within("body", nil).names(),
			[]string{"params", "headers", "body", tenantField, callerField})
	} else {
		names = l.follow(f.steps[:n]).names()
	}
	near := fault.Nearest(f.steps[n], names)
	if near == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", strings.Join(slices.Concat(f.steps[:n], []string{near}, f.steps[n+1:]), "."))
}

func (f found) names() (names []string) {
	for _, part := range f.parts {
		names = append(names, part.names()...)
	}
	v := f.value
	if shape, ok := v.(request.Shape); ok {
		v, _ = shape.Open()
	}
	if o, ok := v.(interface{ Keys() []string }); ok {
		names = append(names, o.Keys()...)
	}
	return names
}

// fields returns the inputs that a rule reads.
func (r *Rule) fields() (fields []*field) {
	for _, c := range r.when.leaves() {
		fields = append(fields, c.field, c.other)
	}
	if r.Limit != nil {
		if fields = append(fields, r.Limit.sum); r.Limit.byField() {
			fields = append(fields, r.Limit.by)
		}
	}
	return slices.DeleteFunc(fields, func(f *field) bool { return f == nil || f.ofCall() })
}

func (c *condition) leaves() (leaves []*condition) {
	c.eachLeaf(true, func(leaf *condition, _ bool) { leaves = append(leaves, leaf) })
	return leaves
}

// contradiction returns a field of which no one value makes c true, whatever the
// other fields are. It tries a value from each range that c's comparisons mark off.
func (c *condition) contradiction() *field {
	comparable := func(leaf *condition) bool {
		return leaf.other == nil && !slices.Contains(leaf.field.steps, "*") &&
			slices.Contains([]string{"==", "in", ">", ">=", "<", "<=", "exists"}, leaf.base)
	}
	leaves := slices.DeleteFunc(c.leaves(), func(leaf *condition) bool { return !comparable(leaf) })
	for _, first := range leaves {
		tested := func(leaf *condition) bool { return leaf.field.written == first.field.written && comparable(leaf) }
		var constants []any
		for _, leaf := range leaves {
			if tested(leaf) && takesValue(leaf.base) {
				constants = append(append(constants, leaf.value), flatten(leaf.value)...)
			}
		}
		met := slices.ContainsFunc(samples(constants), func(sample found) bool {
			ok, _ := c.can(true, func(leaf *condition, want bool) (bool, error) {
				if !tested(leaf) {
					return true, nil
				}
				ok, _ := leaf.single(sample, leaf.value, want) // one that cannot be compared meets nothing
				return ok, nil
			})
			return ok
		})
		if !met {
			return first.field
		}
	}
	return nil
}

func samples(constants []any) []found {
	all := []found{{}, {kind: one, value: "any other text"}}
	// Smaller than the gap between any two numbers that rational reads.
	step, _ := new(big.Rat).SetString("1e-201")
	for _, v := range append(constants, true, false) {
		all = append(all, found{kind: one, value: v})
		n, _ := number(v)
		if r, ok := rational(n); ok {
			for _, near := range []*big.Rat{new(big.Rat).Add(r, step), new(big.Rat).Sub(r, step)} {
				all = append(all, found{kind: one, value: json.Number(quota.Text(near))})
			}
		}
	}
	return all
}
