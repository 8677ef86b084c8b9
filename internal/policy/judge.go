package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/errand/errand/internal/request"
)

// Call is what rules judge.
type Call struct {
	// Tool is the tool's id, and Alias its second one, if it has one.
	Tool, Alias string
	Tenant      string
	// Caller gives the name under which the call is recorded, which may take a look-up. It may be nil.
	Caller func() string
	Args   *request.Call
	// Inner are the other workflows that a workflow can run.
	Inner []string
}

// field returns $tenant or $caller.
func (c Call) field(name string) found {
	value := ""
	if name == tenantField {
		value = c.Tenant
	} else if c.Caller != nil {
		value = c.Caller()
	}
	if value == "" {
		return found{}
	}
	return found{kind: one, value: value}
}

// Finding is one rule's bearing on a call.
type Finding struct {
	*Rule
	// Matches means that the rule's condition holds. A rule with no limit then fires.
	Matches bool
	// Amount is what the call adds to each of Counters, under a rule with a limit.
	Amount   *big.Rat
	Counters []string
	// Uncounted is the limit's sum field, if the call lacks it and the rule fires for that.
	Uncounted string
	// Err says why the rule could not be applied.
	Err error
}

// Judge applies every rule that targets the call's tool, in the file's order.
func (s *Set) Judge(c Call) []Finding {
	var findings []Finding
	var in *lookup
	for _, rule := range s.Rules {
		if !rule.coversTool(c.Tool, c.Alias) {
			if i := slices.IndexFunc(c.Inner, rule.Covers); i >= 0 {
				findings = append(findings, rule.inside(c.Tool, c.Inner[i]))
			}
			continue
		}
		if in == nil {
			in = &lookup{view: c.Args.View(), call: c}
		}
		f := Finding{Rule: rule, Matches: true}
		if rule.when != nil {
			f.Matches, f.Err = rule.when.can(true, in.test)
		}
		if f.Matches && rule.Limit != nil {
			if f.Amount, f.Err = rule.Limit.amount(in); f.Err == nil {
				f.Counters, f.Err = rule.Limit.counters(c, in)
			}
			if isTrue(rule.Limit.ifMissing) && in.find(rule.Limit.sum).lacks() {
				f.Uncounted = rule.Limit.sum.written
			}
		}
		f.Matches = f.Matches && f.Err == nil
		findings = append(findings, f)
	}
	return findings
}

// ErrInner means that a rule reads or counts the calls of a workflow that another one runs.
var ErrInner = errors.New("its condition or limit cannot be applied there")

// inside judges a rule of a workflow that outer can run. Its inputs, and how often it runs, are not known yet.
func (r *Rule) inside(outer, inner string) Finding {
	if r.when != nil || r.Limit != nil {
		return Finding{Rule: r, Err: fmt.Errorf("it targets %s, which %s can run, and %w", inner, outer, ErrInner)}
	}
	return Finding{Rule: r, Matches: true}
}

// Says returns the rule's message, or else what best stands for one.
func (r *Rule) Says() string {
	if said := cmp.Or(r.Message, r.Description, r.Name); said != "" {
		return said
	}
	if r.when == nil && r.Limit == nil {
		return "it covers every call of this tool"
	}
	return r.When()
}
