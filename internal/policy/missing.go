package policy

import (
	"fmt"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/request"
)

// This file is about fields that a call, or a tool, does not have.

// ifMissing reads "if_missing". It is nil unless the rule's author has said one way or the other.
func (r reader) ifMissing() *bool {
	said, ok := r.Get("if_missing").(bool)
	if !ok && r.Get("if_missing") != nil {
		r.failf("%s must be true or false", r.at("if_missing"))
	}
	if !ok {
		return nil
	}
	return &said
}

func isTrue(b *bool) bool { return b != nil && *b }

// isNothing reports whether a provider may take a value for none.
func isNothing(v any) bool {
	values := flatten(v)
	return len(values) == 0 || slices.Contains(values, nil)
}

// lacks reports whether f is without a value in any place or element.
func (f found) lacks() bool {
	if len(f.parts) > 0 {
		return slices.ContainsFunc(f.parts, found.lacks)
	}
	return f.kind == missing || f.kind == one && isNothing(f.value)
}

// notes says where a call gets past a rule by leaving out an optional input of one of the tools.
func (l *linter) notes(r *Rule, tools []string) (said []string) {
	note := func(f *field, effect, advice string) {
		i := slices.IndexFunc(tools, func(id string) bool { return l.optional(id, f) })
		if i < 0 {
			return
		}
		text := fmt.Sprintf("%s is optional in %s, and a call without it %s; %s", f.written, tools[i], effect, advice)
		if !slices.Contains(said, text) {
			said = append(said, text)
		}
	}
	r.when.eachLeaf(true, func(c *condition, fires bool) {
		if c.ifMissing != nil || !takesValue(c.base) || c.negated == fires {
			return
		}
		advice := `"if_missing": true on the condition (--if-missing) catches those, and false ends this note`
		if !fires {
			advice = "to catch those, test for not_exists too"
		}
		for _, f := range []*field{c.field, c.other} {
			if f != nil && !r.when.testsPresence(f) {
				note(f, "gets past this condition", advice)
			}
		}
	})
	if r.Limit != nil && r.Limit.sum != nil && r.Limit.ifMissing == nil {
		note(r.Limit.sum, "counts as 0",
			`"if_missing": true on the limit (--if-missing) makes the rule fire, and false ends this note`)
	}
	return said
}

// eachLeaf visits the tests of single fields, each with the answer that makes c come out as want.
func (c *condition) eachLeaf(want bool, visit func(leaf *condition, want bool)) {
	if c == nil {
		return
	}
	if c.field != nil {
		visit(c, want)
	}
	for _, part := range c.group {
		part.eachLeaf(want != (c.operator == "not"), visit)
	}
}

func (c *condition) testsPresence(f *field) bool {
	return slices.ContainsFunc(c.leaves(), func(leaf *condition) bool {
		return !takesValue(leaf.base) && leaf.field.written == f.written
	})
}

// optional reports whether a tool has f, and can be called without it.
func (l *linter) optional(id string, f *field) bool {
	if f.ofCall() || !l.outline(id).mayHold(f) {
		return false
	}
	return l.least[id].find(f).present().kind == missing
}

// FieldsIn returns the fields that the rules read of a tool, and that its description has.
func (s *Set) FieldsIn(t *tool.Tool) (read []project.RuleField) {
	var in *lookup
	for _, r := range s.Rules {
		if !r.coversTool(t.ID, t.Alias) {
			continue
		}
		if in == nil {
			in = &lookup{view: request.Outline(t)}
		}
		for _, f := range r.fields() {
			field := project.RuleField{PolicyID: r.ID, Tool: t.ID, Field: f.written}
			if in.find(f).present().kind != missing && !slices.Contains(read, field) {
				read = append(read, field)
			}
		}
	}
	return read
}

// Reads reports whether a rule still reads that field of that tool.
func (s *Set) Reads(read project.RuleField) bool {
	return slices.ContainsFunc(s.Rules, func(r *Rule) bool {
		return r.ID == read.PolicyID && r.Covers(read.Tool) &&
			slices.ContainsFunc(r.fields(), func(f *field) bool { return f.written == read.Field })
	})
}
