package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

// ruleFlags are the parts of a rule, as text.
type ruleFlags struct {
	id, description, action, message         string
	targets                                  []string
	field, operator, value, valueField, when string
	max, sum, per, by                        string
	ifMissing                                bool
}

func (a *app) policyAddCommand() *cobra.Command {
	var f ruleFlags
	cmd := &cobra.Command{
		Use: "add --id <id> --target <tool or glob>", Short: "Add a rule", Args: cobra.NoArgs,
		Long: `Add a rule. With no condition and no limit, it fires on every call of its targets.
The operators are ` + strings.Join(policy.Operators(), " ") + ".",
		Example: `  errand policy add --id no-deletes --target '*delete*'
  errand policy add --id big-refund --target 'shop.refunds.*' --field body.amount --operator '>' --value 500 --if-missing --action REQUIRES_APPROVAL
  errand policy add --id daily-spend --target shop.orders.create --max 2000 --sum body.amount --if-missing --per 24h --by tenant`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			written, err := f.rule(cmd.Flags().Changed)
			if err != nil {
				return fault.From(err, fault.Validation)
			}
			p, _, err := a.rules()
			if err != nil {
				return err
			}
			rule, err := policy.Add(cmd.Context(), p, written)
			if err != nil {
				return err
			}
			_, _, r, err := a.lint(cmd)
			if err != nil {
				message := "it could not be checked against the tools: " + err.Error()
				r.Warnings = []policy.Warning{{PolicyID: rule.ID, Message: message}}
			}
			ofAnother := func(w policy.Warning) bool { return w.PolicyID != rule.ID }
			r.Warnings, r.Notes = slices.DeleteFunc(r.Warnings, ofAnother), slices.DeleteFunc(r.Notes, ofAnother)
			if a.json {
				return a.printJSON(map[string]any{"added": rule, "warnings": r.Warnings, "notes": orEmpty(r.Notes)})
			}
			a.printRemarks(r)
			_, err = fmt.Fprintf(a.stdout, "Added %s: %s, %s.\n", screen.Line(rule.ID), rule.Action, screen.Line(rule.When()))
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.id, "id", "", "the rule's `name`")
	flags.StringSliceVar(&f.targets, "target", nil,
		"the `tools` that it covers, as ids or globs; repeat it, or use commas")
	flags.StringVar(&f.description, "description", "", "why the rule exists, as `text`")
	flags.StringVar(&f.field, "field", "", "the input to test, as a name or a `path` such as body.items.*.amount")
	flags.StringVar(&f.operator, "operator", "", "how to test it, such as `'>'` or in")
	flags.StringVar(&f.value, "value", "", "what to compare it with: JSON, or `text`; a,b is a list where one is wanted")
	flags.StringVar(&f.valueField, "value-field", "", "compare it with the input at this `path`")
	flags.BoolVar(&f.ifMissing, "if-missing", false,
		"fire also when the call has no --sum or, with no such limit, no --field")
	flags.StringVar(&f.when, "when", "", "a whole condition as `JSON`, for all, any and not")
	flags.StringVar(&f.max, "max", "", "fire only past this `number` of calls, or this total of --sum")
	flags.StringVar(&f.sum, "sum", "", "add up the input at this `path`, instead of counting calls")
	flags.StringVar(&f.per, "per", "", "the limit's `window`, such as 1h, 7d or month")
	flags.StringVar(&f.by, "by", "", "count apart for each tenant, tool, or value of the input at this `path`")
	flags.StringVar(&f.action, "action", "", "the `type`: POLICY_BLOCKED (the default), QUOTA_EXCEEDED (for a limit), "+
		"RATE_LIMITED, AUTH_FAILED or REQUIRES_APPROVAL")
	flags.StringVar(&f.message, "message", "", "the `text` that the caller is told")
	flags.Bool("non-interactive", false, "accepted for scripts; this command never prompts")
	return cmd
}

func (f *ruleFlags) rule(given func(flag string) bool) (*doc.Object, error) {
	if f.id == "" || len(f.targets) == 0 {
		return nil, fault.Hinted(fault.New(fault.Validation, "a rule needs --id and --target"),
			"see `errand policy add --help`")
	}
	// A flag that was given is kept even if empty, so an unset shell variable is refused and does not widen the rule.
	object := func(keys []string, values ...string) *doc.Object {
		o := &doc.Object{}
		for i, key := range keys {
			if given(strings.ReplaceAll(key, "_", "-")) {
				o.Set(key, values[i])
			}
		}
		return o
	}
	rule := object([]string{"id", "description"}, f.id, f.description)
	rule.Set("target", anyOf(f.targets))
	when := object([]string{"field", "operator", "value_field"}, f.field, f.operator, f.valueField)
	if given("value") {
		when.Set("value", operand(f.operator, f.value))
	}
	switch {
	case !given("if-missing"):
	case given("field") && (!given("sum") || f.sum == f.field): // or else the condition only says which calls count
		when.Set("if_missing", f.ifMissing)
	case !given("sum"):
		return nil, fault.New(fault.Validation, `--if-missing goes with --field or --sum; in --when, write "if_missing"`)
	}
	if given("when") {
		if when.Len() > 0 {
			return nil, fault.New(fault.Validation, "give --when, or --field and --operator, not both")
		}
		whole, err := doc.ParseObject("--when", []byte(f.when))
		if err != nil {
			return nil, err
		}
		when = whole
	}
	if when.Len() > 0 || given("when") {
		rule.Set("when", when)
	}
	action := doc.Of("type", policy.Blocked)
	if limit := object([]string{"max", "sum", "per", "by"}, f.max, f.sum, f.per, f.by); limit.Len() > 0 {
		limit.Set("max", literal(f.max))
		if given("if-missing") && given("sum") {
			limit.Set("if_missing", f.ifMissing)
		}
		rule.Set("limit", limit)
		action.Set("type", "QUOTA_EXCEEDED")
	}
	if given("action") {
		action.Set("type", strings.ToUpper(f.action))
	}
	if f.message != "" {
		action.Set("message", f.message)
	}
	rule.Set("action", action)
	return rule, nil
}

// operand reads --value as its operator wants it.
func operand(operator, text string) any {
	switch operator {
	case "contains", "not_contains", "starts_with", "ends_with", "matches":
		return text
	case "in", "not_in", "between", "outside":
		if strings.HasPrefix(strings.TrimSpace(text), "[") {
			return literal(text)
		}
		list := []any{}
		for item := range strings.SplitSeq(text, ",") {
			list = append(list, literal(strings.TrimSpace(item)))
		}
		return list
	}
	return literal(text)
}

// literal is text as JSON, or else as itself.
func literal(text string) any {
	if v, err := doc.ParseJSON("", []byte(text)); err == nil {
		return v
	}
	return text
}

func anyOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, s := range texts {
		list[i] = strings.TrimSpace(s)
	}
	return list
}
