package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/jq"
)

// applyShapes gives a tool the pins, the filter and the description that the manifest has for it.
func (b *bundle) applyShapes(ctx context.Context, i *project.Integration, t *tool.Tool) error {
	for _, s := range i.ShapesOf(t.ID, t.Alias) {
		t.Summary, t.Description = withOwnersText(t.Summary, t.Description, s.Description)
		t.Filter = cmp.Or(s.JQ, t.Filter)
		if s.JQ != "" {
			if _, err := jq.Compile(s.JQ); err != nil {
				return badShape(i, s, fmt.Errorf("jq is not a valid filter: %w", err))
			}
		}
		for field, value := range s.Pin.All() {
			pin, lacks := request.NewPin(t, field, value, s.Exact())
			if lacks != nil && (s.Exact() || !b.anyTakes(ctx, s.Pattern, field)) {
				return badShape(i, s, fmt.Errorf("pin fits no tool. For %s, %w", t.ID, lacks))
			}
			t.Pins = slices.DeleteFunc(t.Pins, func(p tool.Pin) bool {
				return p.Field == pin.Field ||
					strings.HasPrefix(p.Field, "headers.") && strings.EqualFold(p.Field, pin.Field)
			})
			t.Pins = append(t.Pins, pin)
		}
	}
	return nil
}

func badShape(i *project.Integration, s project.Shape, err error) error {
	e := fault.New(fault.Config, "manifest.json: %s.shape[%q].%w", i.Key, s.Pattern, err)
	return fault.Hinted(e, "mend it in the project's .errand folder; docs/tools.md says how")
}

// withOwnersText returns a tool's texts with the owner's description, if there is one.
// A summary that only repeats the start of the old description goes with it.
func withOwnersText(summary, description, owners string) (_, _ string) {
	if owners == "" {
		return summary, description
	}
	if strings.HasPrefix(strings.TrimSpace(description), summary) {
		summary, _, _ = strings.Cut(owners, "\n")
		summary, _, _ = strings.Cut(summary, ". ")
	}
	return summary, owners
}

// anyTakes reports whether a tool that matches a glob has an input. If none does, a slip would leave them all unpinned.
func (b *bundle) anyTakes(ctx context.Context, glob, field string) bool {
	key := [3]string{b.index.version, glob, field}
	if takes, known := b.pinnable[key]; known {
		return takes
	}
	var briefs []Brief
	if _, err := b.decode(ctx, briefsRow, &briefs); err != nil {
		return false
	}
	takes := slices.ContainsFunc(briefs, func(brief Brief) bool {
		var t tool.Tool
		if !tool.Match(glob, brief.ID) && !tool.Match(glob, cmp.Or(brief.Alias, brief.ID)) {
			return false
		} else if found, err := b.decode(ctx, toolRow+brief.ID, &t); !found || err != nil {
			return false
		}
		_, lacks := request.NewPin(&t, field, nil, false)
		return lacks == nil
	})
	if ctx.Err() == nil {
		b.pinnable[key] = takes
	}
	return takes
}
