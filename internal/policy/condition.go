package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// Two long lists compared by value_field would otherwise take hours.
const maxPairs = 1_000_000

// condition is a group of others, or a test of one field.
type condition struct {
	operator string
	group    []*condition

	field *field
	// base is the operator without its negation.
	base    string
	negated bool
	value   any
	other   *field // value_field
	pattern *regexp.Regexp

	ifMissing *bool
}

func readCondition(parent reader, v any, path string) *condition {
	o, _ := v.(*doc.Object)
	if op := o.Str("operator"); op == "all" || op == "any" || op == "not" || o.Has("conditions") {
		if o.Has("if_missing") {
			parent.failf("%s: if_missing goes on a condition with a field, not on a group", path)
		}
		r := parent.open(v, path, "operator", "conditions")
		c := &condition{operator: r.oneOf("operator", "all", "any", "not")}
		for i, part := range r.list("conditions") {
			c.group = append(c.group, readCondition(r, part, r.at("conditions")+"["+strconv.Itoa(i)+"]"))
		}
		if len(c.group) == 0 {
			r.failf("%s must hold at least one condition", r.at("conditions"))
		}
		return c
	}
	r := parent.open(v, path, "field", "operator", "value", "value_field", "if_missing", "conditions")
	c := &condition{operator: r.oneOf("operator", Operators()...), field: r.field("field"), value: r.Get("value")}
	c.base, c.negated = positive(c.operator)
	switch c.ifMissing = r.ifMissing(); {
	case c.ifMissing == nil:
	case !takesValue(c.base):
		r.failf("%s: %s takes no if_missing", path, c.operator)
	case c.negated && !*c.ifMissing:
		r.failf("%s: %s holds for a missing field, and if_missing cannot undo that; test for exists too",
			path, c.operator)
	}
	switch hasOther := r.Get("value_field") != nil; {
	case !takesValue(c.base):
		// Tools write a null or empty value here. But "exists": false would mean the opposite of what it does.
		if hasOther || !isEmpty(c.value) && c.value != true {
			r.failf("%s: %s takes no value", path, c.operator)
		}
	case hasOther && c.value != nil:
		r.failf("%s has both value and value_field", path)
	case hasOther && (c.base == "matches" || c.base == "between" || c.base == "outside"):
		r.failf("%s: %s takes a value, not a value_field", path, c.operator)
	case hasOther:
		c.other = r.field("value_field")
	case !r.Has("value"):
		r.failf("%s: %s needs a value or a value_field", path, c.operator)
	default:
		if err := c.checkValue(); err != nil {
			r.failf("%s %w", r.at("value"), err)
		}
	}
	return c
}

func (c *condition) String() string {
	switch {
	case isTrue(c.ifMissing):
		plain := *c
		plain.ifMissing = nil
		return plain.String() + " (or missing)"
	case c.other != nil:
		return c.field.written + " " + c.operator + " " + c.other.written
	case c.field != nil && takesValue(c.base):
		return c.field.written + " " + c.operator + " " + string(doc.Marshal(c.value))
	case c.field != nil:
		return c.field.written + " " + c.operator
	}
	parts := make([]string, len(c.group))
	for i, part := range c.group {
		if parts[i] = part.String(); len(part.group) > 1 && part.operator != "not" {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	if c.operator == "not" {
		return "not (" + strings.Join(parts, " or ") + ")"
	}
	return strings.Join(parts, map[string]string{"all": " and ", "any": " or "}[c.operator])
}

// test says whether a condition on one field can come out as want.
type test func(c *condition, want bool) (bool, error)

// can reports whether c can come out as want. A field that stands in several
// places can come out both ways, and asking for one answer at a time is what
// makes a rule fire if any place makes it fire, even under "not".
func (c *condition) can(want bool, leaf test) (bool, error) {
	if c.field != nil {
		return leaf(c, want)
	}
	if c.operator == "not" { // none of them
		want = !want
	}
	needsEvery := want == (c.operator == "all")
	for _, part := range c.group {
		if ok, err := part.can(want, leaf); err != nil || ok != needsEvery {
			return ok, err
		}
	}
	return needsEvery, nil
}

// can reports whether a condition on f can come out as want, given whether it
// can for each single value. Every value is tried, so that one which cannot be
// compared is an error wherever it stands.
func (f found) can(want bool, single func(found) (bool, error)) (bool, error) {
	if f.kind == unreadable {
		return false, f.err
	}
	if len(f.parts) == 0 {
		return single(f)
	}
	some, every := false, true
	for _, part := range f.parts {
		ok, err := part.can(want, single)
		if err != nil {
			return false, err
		}
		some, every = some || ok, every && ok
	}
	if f.kind == elements && !want {
		return every, nil
	}
	return some, nil
}

// test is the test of a real request.
func (l *lookup) test(c *condition, want bool) (ok bool, err error) {
	budget := maxPairs
	switch shared := c.sharedSteps(); {
	case c.other == nil:
		ok, err = l.find(c.field).can(want, func(f found) (bool, error) { return c.single(f, c.value, want) })
	case shared == 0:
		ok, err = c.pairs(l.find(c.field), l.find(c.other), want, &budget)
	default:
		ok, err = l.follow(c.field.steps[:shared]).can(want, func(element found) (bool, error) {
			return c.pairs(l.walk(element.value, c.field.steps[shared:], 0),
				l.walk(element.value, c.other.steps[shared:], 0), want, &budget)
		})
	}
	if err != nil {
		return false, fmt.Errorf("%s cannot be compared by %s: %w", c.field.written, c.operator, err)
	}
	return ok, nil
}

// sharedSteps counts the steps up to the last * that field and value_field have
// in common, so that items.*.price is compared with the same item's items.*.max.
func (c *condition) sharedSteps() (n int) {
	if c.other == nil {
		return 0
	}
	ours, theirs := c.field.steps, c.other.steps
	for i := 0; i < min(len(ours), len(theirs)) && ours[i] == theirs[i]; i++ {
		if ours[i] == "*" {
			n = i + 1
		}
	}
	return n
}

func (c *condition) pairs(left, right found, want bool, budget *int) (bool, error) {
	if *budget -= left.count() * right.count(); *budget < 0 {
		return false, errors.New("it and value_field make more than the limit of a million pairs")
	}
	return left.can(want, func(a found) (bool, error) {
		return right.can(want, func(b found) (bool, error) {
			if isTrue(c.ifMissing) && b.lacks() && (want || b.kind == missing) {
				return want, nil
			}
			if b.kind == missing || b.value == nil && c.base != "==" {
				return c.negated == want, nil
			}
			with, err := loaded(b.value)
			if err != nil {
				return false, err
			}
			if list, _ := with.([]any); len(list) == 1 { // a form cannot tell it from one value
				with = list[0]
			}
			return c.single(a, with, want)
		})
	})
}

func (f found) count() (n int) {
	for _, part := range f.parts {
		n += part.count()
	}
	return max(n, len(flatten(f.value)))
}

// subject returns a value as the operator reads it.
func (c *condition) subject(f found) (any, error) {
	if f.printed != nil && readsText(c.base) {
		return f.printed()
	}
	return loaded(f.value)
}

// single reports whether c can come out as want for one value, or for none.
func (c *condition) single(f found, with any, want bool) (bool, error) {
	if isTrue(c.ifMissing) && f.lacks() && (want || f.kind == missing) { // a null can come out either way
		return want, nil
	}
	want = want != c.negated
	switch {
	case f.kind == missing:
		return !want, nil
	case c.base == "exists": // one provider acts on a null, and another ignores it
		return want || f.value == nil, nil
	case c.base == "not_empty":
		return isEmpty(f.value) != want, nil
	}
	v, err := c.subject(f)
	if err != nil {
		return false, err
	}
	values := []any{v}
	if _, wantsList := with.([]any); c.base != "contains" && (!wantsList || c.base != "==") {
		if values = flatten(v); len(values) == 0 {
			return !want, nil
		}
	}
	results := make([]bool, len(values))
	for i, v := range values {
		if results[i], err = c.holds(v, with); err != nil {
			return false, err
		}
	}
	return slices.Contains(results, want), nil
}
