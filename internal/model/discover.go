package model

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/errand/errand/internal/catalog/discover"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
)

const (
	maxTop = 25
	// A tool that is not enabled is named only if it is among the very best.
	maxNotEnabled = 3
)

func (*Session) discoverTool() *toolset.Tool {
	return local("Find an API tool",
		"Find API tools by what you want to do, best first. Start here whenever a task needs an outside service. "+
			"needs names reads that supply the ids a tool takes.",
		object(doc.Of(
			"intent", toolset.Field("string",
				`What to do, in a few words, such as "create an issue". Name the service if you know it.`),
			"top", toolset.Field("integer", "How many to return: 5 unless given, at most 25."),
		), "intent"))
}

func (s *Session) discover(ctx context.Context, c Call) (Reply, error) {
	var in struct {
		Intent string `json:"intent"`
		Top    int    `json:"top"`
	}
	if err := decode(c.Args, &in, "intent"); err != nil {
		return Reply{}, err
	}
	if in.Top < 0 || in.Top > maxTop {
		return Reply{}, fault.New(fault.Validation, "arguments.top must be from 1 to %d", maxTop)
	}
	enabled, err := s.search(ctx, in.Intent, cmp.Or(in.Top, discover.DefaultTop), true)
	if err != nil {
		return Reply{}, err
	}
	others, err := s.search(ctx, in.Intent, maxNotEnabled, false)
	if err != nil {
		return Reply{}, err
	}
	fields := &doc.Object{}
	switch others = slices.DeleteFunc(others, func(m discover.Match) bool { return m.Enabled }); {
	case len(others) > 0:
		for i := range others {
			others[i].Needs = nil
		}
		fields.Set("not_enabled", matches(others))
		fields.Set("note", "A tool under not_enabled cannot be called. "+
			"If it is the one you need, ask a person to run `errand add <its id>`.")
	case len(enabled) == 0:
		fields.Set("note", "No tool fits. Try other words, or ask a person to import the API with `errand get`.")
	}
	return s.answer(ctx, fields, "capabilities", doc.Marshal(matches(enabled))), nil
}

func (s *Session) search(ctx context.Context, intent string, top int, enabled bool) ([]discover.Match, error) {
	q := service.Intent{Intent: intent, Top: &top, Enabled: enabled, Only: s.Only}
	text, err := service.Discover().Ask(ctx, s.Backend, s.Caller, q)
	if err != nil {
		return nil, err
	}
	var found struct{ Capabilities []discover.Match }
	err = json.Unmarshal(text, &found)
	return found.Capabilities, err
}

func matches(found []discover.Match) []any {
	list := []any{}
	for _, m := range found {
		m.Summary = toolset.Clip(m.Summary, 300)
		list = append(list, only(m, "canonical_id", "integration", "http_method", "endpoint", "summary", "needs"))
	}
	return list
}
