package console

import (
	"strings"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/store"
)

type shownTool struct {
	ID      string      `json:"id"`
	Method  string      `json:"method"`
	Path    string      `json:"path"`
	Summary string      `json:"summary"`
	Effect  tool.Effect `json:"effect"`
	Rules   []toolRule  `json:"rules"`
}

// toolRule is one that covers a tool.
type toolRule struct {
	ID     string `json:"id"`
	Action string `json:"action"`
	When   string `json:"when"`
}

// when keeps a condition that may name other tenants from a person who is confined to one.
func (r request) when(rule *policy.Rule) string {
	if when := rule.When(); r.actor.Tenant == "" || !strings.Contains(when, "$tenant") {
		return when
	}
	return "it depends on the tenant"
}

type toolPage struct {
	Mode     string      `json:"mode"` // empty with no project
	Tools    []shownTool `json:"tools"`
	Imported int         `json:"imported"`
	Enabled  int         `json:"enabled"`
	// Total counts the enabled tools that match, and Next is the offset of the next page or 0.
	Total    int64          `json:"total"`
	Next     int64          `json:"next"`
	Problems []*fault.Error `json:"problems"`
}

func (c *Console) tools(r request) (any, error) {
	page := &toolPage{Tools: []shownTool{}, Problems: []*fault.Error{}}
	offset, err := r.number("offset")
	if err != nil || c.service.Project == nil {
		return page, err
	}
	listing, err := c.service.Catalog.List(r.Context())
	if err != nil {
		return nil, err
	}
	for _, i := range listing.Integrations {
		if i.Err != nil {
			page.Problems = append(page.Problems, fault.From(i.Err, fault.Config))
		}
	}
	if stale := listing.Stale; len(stale) > 0 {
		page.Problems = append(page.Problems,
			fault.Hinted(fault.New(fault.Config, "%d of the tools in tooling.json cannot run, such as %s", len(stale), stale[0]),
				"they have moved or gone; `errand add` enables one again, and `errand remove` drops it"))
	}
	set, err := c.service.Rules().Load()
	if err != nil {
		set, page.Problems = &policy.Set{}, append(page.Problems, fault.From(err, fault.PolicyError))
	}
	page.Mode, page.Imported = listing.Mode, len(listing.Tools)
	text, effect := strings.ToLower(r.text("q")), tool.Effect(r.FormValue("effect"))
	traitsOf := c.traits.reader(r.Context(), c.service.Catalog)
	for _, b := range listing.Tools {
		if !b.Enabled {
			continue
		}
		page.Enabled++
		if text != "" && !strings.Contains(strings.ToLower(b.ID+"\n"+b.Method+" "+b.Path+"\n"+b.Summary), text) {
			continue
		}
		if effect != "" && traitsOf(b.ID).effect != effect {
			continue
		}
		switch page.Total++; {
		case page.Total <= offset:
		case len(page.Tools) == pageSize:
			page.Next = offset + pageSize
		default:
			its := traitsOf(b.ID)
			t := shownTool{b.ID, b.Method, b.Path, b.Summary, its.effect, []toolRule{}}
			for _, rule := range set.Covering(append([]string{b.ID, b.Alias}, its.inner...)...) {
				t.Rules = append(t.Rules, toolRule{rule.ID, rule.Action, r.when(rule)})
			}
			page.Tools = append(page.Tools, t)
		}
	}
	return page, nil
}

type shownRule struct {
	ID      string   `json:"id"`
	Targets []string `json:"targets"`
	When    string   `json:"when"`
	Action  string   `json:"action"`
	Message string   `json:"message"`
}

func (c *Console) listRules(r request) (any, error) {
	page := struct {
		Project bool         `json:"project"`
		Rules   []shownRule  `json:"rules"`
		Problem *fault.Error `json:"problem"`
	}{Project: c.service.Project != nil, Rules: []shownRule{}}
	if c.service.Project == nil {
		return page, nil
	}
	if set, err := c.service.Rules().Load(); err != nil {
		page.Problem = fault.From(err, fault.PolicyError)
	} else {
		for _, rule := range set.Rules {
			page.Rules = append(page.Rules, shownRule{rule.ID, rule.Targets, r.when(rule), rule.Action, rule.Message})
		}
	}
	return page, nil
}

func (c *Console) decisions(r request) (any, error) {
	before, err := r.number("before")
	if err != nil {
		return nil, err
	}
	f := audit.DecisionFilter{
		Project: r.scope.Project, Tenant: r.scope.Tenant, PolicyID: r.FormValue("rule"), Before: before,
	}
	var page struct {
		Decisions []*audit.Decision `json:"decisions"`
		Next      int64             `json:"next"`
	}
	err = c.service.DB.Read(r.Context(), func(tx *store.Tx) (err error) {
		page.Decisions, err = audit.Decisions(tx, f, pageSize+1)
		return err
	})
	if len(page.Decisions) > pageSize {
		page.Decisions, page.Next = page.Decisions[:pageSize], page.Decisions[pageSize-1].Seq
	}
	return page, err
}
