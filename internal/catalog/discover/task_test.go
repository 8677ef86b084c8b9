package discover

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
)

// farm searches tools that are each an id, a method, a path, an effect, and any fields of the body.
func farm(q Query) []Match {
	var briefs []catalog.Brief
	full := map[string]*inputs{}
	for line := range strings.Lines(`farm.list_barns GET /barns read
farm.create_barn POST /barns write
farm.list_goats GET /barns/{barn}/goats read
farm.edit_goat PATCH /barns/{barn}/goats/{goat} write state assignees keeper_id
farm.delete_goat DELETE /barns/{barn}/goats/{goat} write
farm.weigh_goat POST /barns/{barn}/goats/{goat}/weights write
farm.list_keepers GET /keepers read
farm.hay_query POST /hay/query read
farm.hay_order GET /hay/order write
farm.scarecrow_remove POST /scarecrow.remove write
farm.paint_the_old_scarecrow_hat POST /fields/things/hats write
farm.list_ponds GET /ponds read
farm.drain_pond DELETE /ponds/{pond} write
farm.list_fences GET /fences read
farm.mend_fence POST /fences/{fence}/mend write`) {
		f := strings.Fields(line)
		briefs = append(briefs, catalog.Brief{ID: f[0], Integration: "farm", Method: f[1], Path: f[2], Enabled: true})
		fields := map[string]any{}
		for _, name := range f[4:] {
			fields[name] = map[string]any{"type": "string"}
		}
		schema, _ := json.Marshal(map[string]any{"properties": fields})
		full[f[0]] = inputsOf(&tool.Tool{Bodies: []tool.Body{{Schema: schema}}}, f[3] == "read")
	}
	return newIndex(briefs).search(q, func(id string) *inputs { return full[id] })
}

func TestWhatAToolDoesDecidesItsRank(t *testing.T) {
	for intent, want := range map[string]string{
		"close a goat":             "farm.edit_goat",
		"assign a goat to someone": "farm.edit_goat",
		"how much hay is there":    "farm.hay_query",
		"stack the hay":            "farm.hay_order",
		"scarecrow":                "farm.paint_the_old_scarecrow_hat",
		"get rid of the scarecrow": "farm.scarecrow_remove",
		"farm.scarecrow_remove":    "farm.scarecrow_remove",
		"fill the pond":            "farm.list_ponds",
		"drain the pond":           "farm.drain_pond",
	} {
		if got := farm(Query{Intent: intent, Top: 3}); len(got) == 0 || got[0].ID != want {
			t.Errorf("%q gave %v, want %s first", intent, got, want)
		}
	}
}

func TestAMatchNamesTheReadsThatSupplyItsIDs(t *testing.T) {
	for _, c := range []struct {
		q    Query
		want string
	}{
		{Query{Intent: "weigh the goat", Top: 1}, "[farm.list_goats farm.list_barns]"},
		{Query{Intent: "change the keeper of the goat", Top: 1}, "[farm.list_goats farm.list_keepers farm.list_barns]"},
		{Query{Intent: "weigh the goat", Top: 1, Only: []string{"*goat*"}}, "[farm.list_goats]"},
		{Query{Intent: "create a barn", Top: 1}, "[]"},
	} {
		if got := fmt.Sprint(farm(c.q)[0].Needs); got != c.want {
			t.Errorf("%+v needs %s, want %s", c.q, got, c.want)
		}
	}
}

func TestEachStepOfATaskGetsItsTool(t *testing.T) {
	var ids, needs []string
	for _, m := range farm(Query{Intent: `mend the fence, drain the pond, then weigh the goat "Salt and pepper"`, Top: 3}) {
		ids, needs = append(ids, m.ID), append(needs, m.Needs...)
	}
	slices.Sort(needs)
	const want = "[farm.mend_fence farm.drain_pond farm.weigh_goat] [farm.list_fences farm.list_goats farm.list_ponds]"
	if got := fmt.Sprint(ids, needs); got != want {
		t.Errorf("got %s", got)
	}
}
