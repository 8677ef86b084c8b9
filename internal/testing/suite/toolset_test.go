package suite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
)

// agent is a model with a toolset.
type agent struct {
	t *testing.T
	*errand.Toolset
}

func newAgent(t *testing.T, r *rig.Rig, opts errand.ToolsetOptions) agent {
	t.Helper()
	tools, err := r.Toolset(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return agent{t, tools}
}

func (a agent) names() (names []string) {
	for _, d := range a.Definitions {
		names = append(names, d.Name)
	}
	return names
}

// gets makes a call whose answer has this category, which is "" for a success.
func (a agent) gets(category, name, args string) *doc.Object {
	a.t.Helper()
	reply, err := a.Dispatch(a.t.Context(), errand.ToolCall{Name: name, Args: []byte(args)})
	if err != nil {
		a.t.Fatal(err)
	}
	answer, err := doc.ParseObject("the answer", []byte(reply.Content))
	if err != nil || answer.Str("category") != category || reply.IsError != (category != "") {
		a.t.Fatalf("%s %s gave %.600s, and not %q", name, args, reply.Content, category)
	}
	return answer
}

func jsonText(v any) string { return string(doc.Marshal(v)) }

func TestAToolsetInSearchModeHasAllThatMCPHas(t *testing.T) {
	both.InMemory(t, `{}`, func(t *testing.T, r *rig.Rig) {
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "search", MaxChars: 2000})
		found := a.gets("", "errand_discover", `{"intent":"place an order","top":1}`)
		rig.Says(t, jsonText(found.Get("capabilities")), `[{"canonical_id":"shop.orders.create"`)
		rig.Says(t, jsonText(a.gets("", "errand_info", `{"tool":"shop.orders.create"}`)), `"amount":{"type":"number"}`)
		made := a.gets("", "errand_exec", `{"tool":"shop.orders.create","args":{"item":"tea"},"jq":".item"}`)
		status := a.gets("", "errand_status", `{"id":"`+made.Str("call_id")+`"}`)
		rig.Equal(t, "tea succeeded", made.Get("data"), status.Get("outcome"))

		r.Serve("application/json", "["+strings.Repeat(`{"item":"tea"},`, 500)+`{"n":9007199254740993}]`)
		long := a.gets("", "errand_exec", `{"tool":"shop.orders.list"}`)
		read := `{"handle":"` + long.Str("handle") + `","jq":".[500].n"}`
		rig.Equal(t, `501 {"data":9007199254740993}`, long.Get("total"), jsonText(a.gets("", "errand_result", read)))
		newAgent(t, r, errand.ToolsetOptions{Mode: "search", Tenant: "ada"}).gets("not_found", "errand_result", read)
		a.gets("not_found", "shop_orders_list", `{}`)
	})
}

func TestAToolsetInDirectModePollsAndResumes(t *testing.T) {
	ownCredentials(t)
	both.InMemory(t, `{}`, func(t *testing.T, r *rig.Rig) {
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "direct", Only: []string{"*.create"}})
		rig.Says(t, fmt.Sprint(a.names()), "[shop_orders_create shop_payments_create errand_info errand_resume ")
		r.Shop.Script(fakeapi.Step{Status: 202, Header: map[string]string{"Location": "/jobs/1"}},
			fakeapi.Step{Status: 200, Body: `[7]`, Header: map[string]string{"Etag": "a"}})
		done := a.gets("", "shop_orders_create", `{"errand":{"poll":true,"include":true}}`)
		rig.Equal(t, "[7] a", jsonText(done.Get("data")), done.Obj("headers").Str("etag"))

		r.SetRules(`{"id":"ask","target":["*.payments.*"],"action":{"type":"REQUIRES_APPROVAL","message":"ask"}}`)
		id := a.gets("approval_required", "shop_payments_create", `{"body":{"amount":5}}`).Str("approval_id")
		rig.Equal(t, "<nil>", r.Approve(id))
		rig.Says(t, a.gets("", "errand_status", `{"id":"`+id+`"}`).Str("suggested_action"), "errand_resume")
		rig.Equal(t, "5", a.gets("", "errand_resume", `{"resume":"`+id+`","jq":".amount"}`).Get("data"))
	})
}

func TestAToolsetKeepsToItsToolsAndItsTenant(t *testing.T) {
	both.InMemory(t, `{}`, func(t *testing.T, r *rig.Rig) {
		pay := rig.Call("payments.create", `{"amount":5}`)
		owners := r.Succeeds(pay).CallID
		pay.Tenant = "ada"
		adas := r.Succeeds(pay).CallID

		a := newAgent(t, r, errand.ToolsetOptions{Mode: "search", Only: []string{"shop.orders.*"}})
		if found := jsonText(a.gets("", "errand_discover", `{"intent":"charge a card"}`)); strings.Contains(found, "pay") {
			t.Errorf("it found %s", found)
		}
		a.gets("not_found", "errand_info", `{"tool":"shop.payments.create"}`)
		a.gets("not_found", "errand_exec", `{"tool":"shop.payments.create"}`)
		a.gets("not_found", "errand_exec", `{"resume":"`+owners+`"}`)
		a.gets("not_found", "errand_status", `{"id":"`+owners+`"}`)
		for tenant, ids := range map[string][2]string{"": {owners, adas}, "ada": {adas, owners}} {
			a := newAgent(t, r, errand.ToolsetOptions{Mode: "search", Tenant: tenant})
			a.gets("", "errand_status", `{"id":"`+ids[0]+`"}`)
			a.gets("not_found", "errand_status", `{"id":"`+ids[1]+`"}`)
			a.gets("not_found", "errand_exec", `{"resume":"`+ids[1]+`"}`)
		}
		r.Saw(2, 2)
	})
}

func TestAToolsetWithNoModeNamesNoToolThatItLacks(t *testing.T) {
	both.InMemory(t, `{}`, func(t *testing.T, r *rig.Rig) {
		a := newAgent(t, r, errand.ToolsetOptions{Only: []string{"shop.orders.create"}})
		rig.Equal(t, "[shop_orders_create]", a.names())
		r.Shop.Script(fakeapi.Step{Drop: true})
		for _, call := range [][2]string{
			{"network", `{"body":{"item":"green tea","amount":4}}`},
			{"possible_duplicate", `{"body":{"item":"Green tea.","amount":4}}`},
			{"validation", `{"errand":{"again":true}}`},
		} {
			if said := a.gets(call[0], "shop_orders_create", call[1]).Str("suggested_action"); said == "" ||
				strings.Contains(said, "errand_") || strings.Contains(said, "--again") {
				t.Errorf("%s: %s", call[0], said)
			}
		}
		_, err := r.Toolset(t.Context(), errand.ToolsetOptions{Mode: "serch"})
		rig.Says(t, fmt.Sprint(err), `did you mean "search"`)
	})
}

func TestAModelIsToldWhyASuccessHasNoResult(t *testing.T) {
	both.InMemory(t, `{}`, func(t *testing.T, r *rig.Rig) {
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "search"})
		r.Shop.Script(fakeapi.Step{Cut: true})
		id := a.gets("", "errand_exec", `{"tool":"shop.orders.create","args":{"body":{"item":"tea"}},"key":"k"}`).Str("call_id")
		rig.Says(t, a.gets("", "errand_status", `{"id":"`+id+`"}`).Str("note"), "it succeeded, but its reply could not be read")
	})
}
