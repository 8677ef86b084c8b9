package policy

import (
	"context"
	"slices"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// Add appends a rule, given as it will be written, to a project's file.
func Add(ctx context.Context, p *project.Project, written *doc.Object) (rule *Rule, err error) {
	if rule = readRule(reader{err: &err}, written, "the rule"); err != nil {
		return nil, fault.New(fault.Validation, "%w", err)
	}
	return rule, edit(ctx, p, func(rules []any) ([]any, error) {
		if slices.Contains(idsOf(rules), rule.ID) {
			return nil, fault.Hinted(fault.New(fault.Validation, "there is already a rule %q", rule.ID),
				"choose another id, or remove that rule first")
		}
		return append(rules, written), nil
	})
}

// Remove takes rules out of a project's file. The file need not be valid, so that a faulty rule can go.
func Remove(ctx context.Context, p *project.Project, ids []string) error {
	return edit(ctx, p, func(rules []any) ([]any, error) {
		have := idsOf(rules)
		for _, id := range ids {
			if !slices.Contains(have, id) {
				return nil, fault.Hinted(fault.New(fault.Validation, "there is no rule %q%s", id,
					fault.DidYouMean(id, have)), "`errand policy list` shows them")
			}
		}
		return slices.DeleteFunc(rules, func(v any) bool { return slices.Contains(ids, idOf(v)) }), nil
	})
}

func edit(ctx context.Context, p *project.Project, change func([]any) ([]any, error)) error {
	return p.Edit(ctx, func(e *project.Edit) error {
		root, err := e.Object(FileName)
		if err != nil {
			return err
		}
		rules := reader{root, "", &err}.list("policies")
		if err != nil {
			return fault.New(fault.Config, "%s: %w", p.Path(FileName), err)
		}
		if rules, err = change(rules); err == nil {
			root.Set("policies", rules)
		}
		return err
	})
}

func idOf(rule any) string {
	o, _ := rule.(*doc.Object)
	return o.Str("id")
}

func idsOf(rules []any) []string {
	ids := make([]string, len(rules))
	for i, rule := range rules {
		ids[i] = idOf(rule)
	}
	return ids
}
