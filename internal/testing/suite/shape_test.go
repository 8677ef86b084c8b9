package suite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/rig"
)

const onlyTea = `{"shop.orders.*":{"pin":{"body.item":"tea","params.item":"tea"}}}`

func TestAPinHoldsForEveryKindOfCall(t *testing.T) {
	both.Run(t, "a call, and its rules", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Set("shape", onlyTea)
		rig.Says(t, string(r.Succeeds(rig.Call("orders.create", `{"amount":1}`)).Data), `"item":"tea"`)
		coffee := rig.Call("orders.create", `{"item":"coffee"}`)
		coffee.NoValidate = true
		rig.Says(t, r.Fails(coffee, "validation", errand.Failed).Message, `body.item is pinned to "tea"`)
		r.SetRules(`{"id":"no-tea","target":["shop.orders.create"],"when":{"field":"body.item","operator":"==","value":"tea"},
			"action":{"type":"POLICY_BLOCKED","message":"no tea"}}`)
		_ = r.Fails(rig.Call("orders.create", `{"amount":2}`), "policy_denied", errand.Failed)
		r.Saw(1, 1)
	})
	both.Run(t, "a workflow", `{}`, func(t *testing.T, r *rig.Rig) {
		r.AddWorkflows("flows", `
arazzo: 1.0.1
info: {title: Flows, version: "1"}
sourceDescriptions: [{name: shop, url: shop, type: openapi}]
workflows:
  - workflowId: order
    inputs: {type: object, properties: {item: {type: string}}}
    steps: [{stepId: one, operationId: orders/create, requestBody: {payload: {item: $inputs.item}}}]`)
		r.Set("shape", onlyTea)
		_ = r.Fails(errand.Request{Tool: "flows.order", Args: []byte(`{"item":"coffee"}`)}, "validation", errand.Failed)
		r.Succeeds(errand.Request{Tool: "flows.order", Args: []byte(`{"item":"tea"}`)})
		r.Saw(1, 1)
	})
	both.Run(t, "a batch", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Set("shape", onlyTea)
		lines := `{"tool":"shop.orders.create","args":{"item":"coffee"}}` + "\n" + `{"tool":"shop.orders.create"}` + "\n"
		result, err := r.ExecBatch(t.Context(), errand.Batch{Lines: strings.NewReader(lines)})
		rig.Equal(t, "1 1 true", result.Succeeded, result.Failed, err != nil)
		r.Saw(1, 1)
	})
	both.Run(t, "pages", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Set("shape", onlyTea)
		page := func(next string) fakeapi.Step {
			return fakeapi.Step{Status: 200, Body: `[{"id":"` + next + `"}]`, Header: map[string]string{"Link": "<" + next + `>; rel="next"`}}
		}
		r.Shop.Script(page("/orders?item=tea&page=2"), page("/orders?item=coffee&page=3"))
		list := rig.Call("orders.list", `{}`)
		list.Paginate = true
		rig.Says(t, r.Fails(list, "validation", errand.Failed).Message, "params.item is pinned")
		sent := r.Shop.Requests()
		rig.Equal(t, "2 /orders?item=tea /orders?item=tea&page=2", len(sent), sent[0].URI, sent[1].URI)
	})
	both.Run(t, "an approved call, after the pin has changed", `{}`, func(t *testing.T, r *rig.Rig) {
		r.SetRules(`{"id":"ask","target":["shop.*"],"action":{"type":"REQUIRES_APPROVAL","message":"ask"}}`)
		id := r.Fails(rig.Call("orders.create", `{"item":"coffee"}`), "approval_required", errand.Failed).ApprovalID
		r.Set("shape", onlyTea)
		rig.Equal(t, "<nil>", r.Approve(id))
		_, err := r.Resume(t.Context(), id, errand.Request{})
		rig.Says(t, fmt.Sprint(err), "is pinned")
		r.Saw(0, 0)
	})
}

func TestAModelSeesAToolAsItIsShaped(t *testing.T) {
	both.InMemory(t, `{}`, func(t *testing.T, r *rig.Rig) {
		r.Set("shape", `{"shop.orders.create":{"pin":{"body.item":"tea"},"description":"Brew a pot."},
			"shop.orders.*":{"pin":{"body.item":"milk"},"jq":"map(.amount + 0 | floor)"}}`)
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "search"})
		info := a.gets("", "errand_info", `{"tool":"shop.orders.create"}`)
		rig.Equal(t, `Brew a pot. {"body.item":"tea"} {id:number,item,amount:number} false`, info.Get("description"),
			jsonText(info.Get("pinned")), info.Get("returns"), strings.Contains(jsonText(info.Get("input_schema")), "item"))
		rig.Says(t, jsonText(a.gets("", "errand_discover", `{"intent":"brew"}`)), "shop.orders.create")

		made := a.gets("", "errand_exec", `{"tool":"shop.orders.create","args":{"amount":4}}`)
		rig.Says(t, jsonText(made), `"item":"tea"`, "default jq filter failed")
		rig.Equal(t, "[4]", jsonText(a.gets("", "errand_exec", `{"tool":"shop.orders.list"}`).Get("data")))
		rig.Equal(t, "tea", a.gets("", "errand_exec", `{"tool":"shop.orders.list","jq":".[0].item"}`).Get("data"))
		rig.Says(t, string(r.Succeeds(rig.Call("orders.list", `{}`)).Data), `"item":"tea"`)
	})
}

func TestASlipInAShapeStopsItsTools(t *testing.T) {
	both.InMemory(t, `{}`, func(t *testing.T, r *rig.Rig) {
		for shape, said := range map[string]string{
			`{"shop.*":{"pin":{"params.itme":"tea"}}}`:         `did you mean "params.item"`,
			`{"shop.orders.list":{"pin":{"body.item":"tea"}}}`: `did you mean "params.item"`,
			`{"shop.*":{"pin":{"item":"tea"}}}`:                "such as params.owner",
			`{"shop.*":{"pin":{"params":{"item":"tea"}}}}`:     "such as params.owner",
			`{"shop.*":{"pin":{"params.item":null}}}`:          "not null",
			`{"shop.*":{"pins":{"params.item":"tea"}}}`:        `did you mean "pin"`,
			`{"shop.*":{"jq":"map("}}`:                         "not a valid filter",
			`["shop.*"]`:                                       "shape must be an object",
		} {
			r.Set("shape", shape)
			rig.Says(t, r.Fails(rig.Call("orders.list", `{}`), "config", errand.Failed).Message, said)
		}
		r.Saw(0, 0)
	})
}
