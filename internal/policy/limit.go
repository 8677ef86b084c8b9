package policy

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/errand/errand/internal/policy/quota"
)

// One call counts against each value of the "by" field, up to this many.
const maxCounters = 1000

// Limit makes a rule fire only once the calls that it matches pass a maximum.
type Limit struct {
	Max    *big.Rat
	Window quota.Window

	per string
	sum *field // nil counts calls
	by  *field // nil is one counter for all

	ifMissing *bool
}

func readLimit(r reader) *Limit {
	l := &Limit{per: r.text("per")}
	if n, ok := number(r.Get("max")); ok {
		l.Max, _ = rational(n)
	}
	if l.Max == nil || l.Max.Sign() < 0 {
		r.failf("%s must be a number, 0 or more", r.at("max"))
	}
	if l.Window.Month = l.per == "month"; !l.Window.Month {
		l.Window.Length = r.duration("per", `"90s", "24h" or "7d", or "month"`)
	}
	if r.Get("sum") != nil {
		l.sum = r.field("sum")
	}
	if l.ifMissing = r.ifMissing(); l.ifMissing != nil && l.sum == nil {
		r.failf("%s needs a sum", r.at("if_missing"))
	}
	if l.sum.ofCall() {
		r.failf("%s must be an input, and %s is none", r.at("sum"), l.sum.written)
	}
	if r.Get("by") != nil {
		l.by = r.field("by")
	}
	return l
}

// String gives "2000 of body.amount per 24h by tenant".
func (l *Limit) String() string {
	s := quota.Text(l.Max) + " calls"
	if l.sum != nil {
		s = quota.Text(l.Max) + " of " + l.sum.written
	} else if s == "1 calls" {
		s = "1 call"
	}
	if s += " per " + l.per; l.by != nil {
		s += " by " + l.by.written
	}
	return s
}

// when says in words when the limit makes its rule fire.
func (l *Limit) when() string {
	if isTrue(l.ifMissing) {
		return "over " + l.String() + ", or with no " + l.sum.written
	}
	return "over " + l.String()
}

func (l *Limit) byField() bool {
	return l.by != nil && l.by.written != "tenant" && l.by.written != "tool" && !l.by.ofCall()
}

// amount returns what a call adds.
func (l *Limit) amount(in *lookup) (*big.Rat, error) {
	if l.sum == nil {
		return big.NewRat(1, 1), nil
	}
	total, err := in.find(l.sum).total()
	if err != nil {
		return nil, fmt.Errorf("%s cannot be added up: %w", l.sum.written, err)
	}
	return total, nil
}

// total adds up a list, and takes the largest of several places. A negative
// amount counts as 0, each by itself, so that it cannot offset another.
func (f found) total() (*big.Rat, error) {
	total := new(big.Rat)
	for _, part := range f.parts {
		amount, err := part.total()
		switch {
		case err != nil:
			return nil, err
		case f.kind != places:
			total.Add(total, amount)
		case amount.Cmp(total) > 0:
			total = amount
		}
	}
	values, err := f.values()
	if err != nil {
		return nil, err
	}
	for _, v := range values {
		n, ok := number(v)
		if !ok {
			return nil, notA("number", v)
		}
		amount, ok := rational(n)
		if !ok {
			return nil, errors.New("it has more than the limit of 100 digits")
		}
		if amount.Sign() > 0 {
			total.Add(total, amount)
		}
	}
	return total, nil
}

// values returns those that f itself holds, without its nulls.
func (f found) values() ([]any, error) {
	value, err := loaded(f.value)
	return slices.DeleteFunc(flatten(value), func(v any) bool { return v == nil }), errors.Join(f.err, err)
}

// counters names the counters that a call adds to, among the rule's own. A
// change to what is summed, or by what, starts new ones; a change of max or per does not.
func (l *Limit) counters(c Call, in *lookup) (names []string, err error) {
	var sum, by string
	if l.sum != nil {
		sum = l.sum.written
	}
	switch {
	case l.by == nil:
		names = []string{""}
	case l.byField():
		if names, err = in.find(l.by).texts(); err != nil {
			return nil, fmt.Errorf("%s cannot be counted by: %w", l.by.written, err)
		}
	case l.by.written == "tenant":
		names = []string{c.Tenant}
	case l.by.ofCall():
		name, _ := in.find(l.by).value.(string)
		names = []string{name}
	default:
		names = []string{c.Tool}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxCounters {
		return nil, fmt.Errorf("%s has more than the limit of %d values to count by", l.by.written, maxCounters)
	}
	if l.by != nil {
		by = l.by.written
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%q %q %s", sum, by, name)
	}
	return names, nil
}

// texts returns every value of f, spelt so that a new spelling earns no new counter.
func (f found) texts() (texts []string, err error) {
	for _, part := range f.parts {
		more, err := part.texts()
		if err != nil {
			return nil, err
		}
		texts = append(texts, more...)
	}
	values, err := f.values()
	if err != nil {
		return nil, err
	}
	for _, v := range values {
		if n, ok := number(v); ok {
			v = n
		}
		texts = append(texts, strings.ToLower(strings.TrimSpace(text(v))))
	}
	if len(texts) == 0 {
		return []string{""}, nil
	}
	return texts, nil
}
