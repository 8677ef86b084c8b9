package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// Operators lists what a condition can ask of a field.
func Operators() []string {
	return []string{"==", "!=", ">", ">=", "<", "<=", "in", "not_in", "contains", "not_contains", "starts_with",
		"ends_with", "matches", "exists", "not_exists", "empty", "not_empty", "before", "after", "between", "outside"}
}

// positive returns the operator that op is the opposite of, or else op. The
// opposites are the ones that are true of a missing field.
func positive(op string) (base string, negated bool) {
	switch op {
	case "!=":
		return "==", true
	case "empty":
		return "not_empty", true
	case "not_in", "not_contains", "not_exists":
		return strings.TrimPrefix(op, "not_"), true
	}
	return op, false
}

func takesValue(base string) bool { return base != "exists" && base != "not_empty" }

func readsText(base string) bool {
	return base == "contains" || base == "starts_with" || base == "ends_with" || base == "matches"
}

// checkValue says what is wrong with the condition's own value, and compiles a pattern.
func (c *condition) checkValue() (err error) {
	list, isList := c.value.([]any)
	switch c.base {
	case ">", ">=", "<", "<=":
		if _, ok := number(c.value); !ok {
			return errors.New("must be a number; before and after compare times")
		}
	case "in":
		if !isList {
			return errors.New("must be an array")
		}
	case "contains", "starts_with", "ends_with", "matches":
		if _, isObject := c.value.(*doc.Object); isList || isObject || c.value == nil {
			return fmt.Errorf("must be a string, not %s", doc.Describe(c.value))
		}
		if c.base == "matches" {
			if c.pattern, err = regexp.Compile(text(c.value)); err != nil {
				return fmt.Errorf("must be a regular expression in Go's syntax: %w", err)
			}
		}
	case "before", "after":
		if _, ok := instant(c.value); !ok {
			return errors.New("must be a time such as 2030-01-31T09:00:00Z")
		}
	case "between", "outside":
		if len(list) != 2 {
			return errors.New("must be a pair of times, or of numbers")
		}
		if order, err := orderOf(list[0])(list[0], list[1]); err != nil || order > 0 {
			return errors.New("must be two times such as 2030-01-31T09:00:00Z, or two numbers, with the lower first")
		}
	}
	return nil
}

func orderOf(bound any) func(a, b any) (int, error) {
	if _, ok := number(bound); ok {
		return compareNumbers
	}
	return compareTimes
}

// holds applies the positive operator to one value that is present.
func (c *condition) holds(v, with any) (bool, error) {
	if v == nil && c.base != "==" && c.base != "in" {
		return false, nil
	}
	switch c.base {
	case "==":
		if _, wantsTruth := with.(bool); wantsTruth && v != nil {
			if _, ok := truth(v); !ok {
				return false, notA("boolean", v)
			}
		}
		return c.equal(v, with), nil
	case "in":
		return slices.ContainsFunc(flatten(with), func(e any) bool { return c.equal(v, e) }), nil
	case "contains":
		if list, ok := v.([]any); ok && slices.ContainsFunc(list, func(e any) bool { return equal(e, with) }) {
			return true, nil
		}
		return strings.Contains(text(v), text(with)), nil
	case "starts_with":
		return strings.HasPrefix(text(v), text(with)), nil
	case "ends_with":
		return strings.HasSuffix(text(v), text(with)), nil
	case "matches":
		return c.pattern.MatchString(text(v)), nil
	case "between", "outside":
		bounds := with.([]any)
		compare := orderOf(bounds[0])
		low, err := compare(v, bounds[0])
		high, _ := compare(v, bounds[1])
		return (low >= 0 && high <= 0) == (c.base == "between"), err
	case "before", "after":
		order, err := compareTimes(v, with)
		return order < 0 && c.base == "before" || order > 0 && c.base == "after", err
	}
	order, err := compareNumbers(v, with)
	return order < 0 && c.base[0] == '<' || order > 0 && c.base[0] == '>' || order == 0 && len(c.base) == 2, err
}

// equal compares a name as text, since the tenants 7 and 007 are two.
func (c *condition) equal(a, b any) bool {
	if c.field.ofCall() || c.other.ofCall() {
		return a != nil && b != nil && text(a) == text(b)
	}
	return equal(a, b)
}

// flatten returns the values in v that are not lists.
func flatten(v any) []any {
	list, ok := v.([]any)
	if !ok {
		return []any{v}
	}
	if !slices.ContainsFunc(list, func(e any) bool { _, nested := e.([]any); return nested }) {
		return list
	}
	var flat []any
	for _, e := range list {
		flat = append(flat, flatten(e)...)
	}
	return flat
}
