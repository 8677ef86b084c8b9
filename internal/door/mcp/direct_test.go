package mcp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/door/mcp"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
)

const awkward = `
openapi: 3.1.0
info: {title: Awkward, version: "1"}
components:
  securitySchemes: {key: {type: apiKey, in: query, name: token}}
  schemas:
    Node:
      type: [object, "null"]
      properties:
        "@id": {type: string, enum: [a, a, b, null]}
        made: {type: string, readOnly: true}
        children: {type: array, items: {$ref: "#/components/schemas/Node"}}
        loop: {$ref: "#/components/schemas/Loop"}
    Loop: {type: array, items: {$ref: "#/components/schemas/Loop"}}
security: [{key: []}]
paths:
  /calls:
    get: {operationId: calls/list_all}
    post:
      operationId: calls_list/all
      parameters:
        - {name: "StartTime<", in: query, schema: {type: string}}
        - {name: StartTime_lt, in: query, schema: {type: array}}
        - {name: key, in: query, schema: {type: [integer, boolean]}}
        - {name: token, in: query, required: true}
        - {name: Idempotency-Key, in: header}
      requestBody: {content: {application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Node"}, {type: string}]}}}}
  /a: {get: {operationId: list_every_one_of_the_things_that_there_ever_were_a_in_any_of_the_accounts_at_all}}
  /b: {get: {operationId: list_every_one_of_the_things_that_there_ever_were_b_in_any_of_the_accounts_at_all}}
`

func TestDirectNamesLeadBack(t *testing.T) {
	r, file := rig.New(t, `{}`), filepath.Join(t.TempDir(), "odd.yaml")
	t.Setenv("ODD_API_KEY", "the-owners-key")
	check(t, os.WriteFile(file, []byte(awkward), 0o600))
	tools := catalogOf(t, r)
	_, err := tools.Import(t.Context(), catalog.ImportOptions{Source: file, Name: "odd", BaseURL: r.URL})
	check(t, err)
	_, err = tools.Enable(t.Context(), []string{"odd.*"}, false)
	check(t, err)
	c, names := connect(t, r, mcp.Options{Direct: true}), map[string]string{}
	for name, tool := range c.tools() {
		if strings.HasPrefix(name, "odd_") && len("mcp__errand__"+name) <= 60 {
			names[tool.Title] = name
		}
	}
	rig.Equal(t, "4", len(names))

	name := names["odd.calls_list.all"]
	shown, _ := json.Marshal(c.tools()[name].InputSchema)
	schema, err := doc.ParseObject("the schema", shown)
	check(t, err)
	inputs := schema.Obj("properties")
	rig.Equal(t, `[body errand params] [StartTime_lt StartTime_lt_2 key]`, inputs.Keys(), inputs.Obj("params").Obj("properties").Keys())
	rig.Says(t, string(shown), `"StartTime_lt":{"items":{},"type":"array"}`, `"key":{"anyOf":[{"type":"integer"},{"type":"boolean"}]}`, `"enum":["a","b"]`)
	if strings.Contains(string(shown), "$ref") || strings.Contains(string(shown), "made") {
		t.Errorf("%s", shown)
	}

	c.succeeds(name, `{"params":{"StartTime_lt_2":"noon","key":1},"body":{"children":[{"id":"a"},{"@id":"b"}]},"errand":{"key":"mine"}}`)
	c.succeeds(name, `{"body":"{\"id\":\"b\"}"}`)
	sent := r.Shop.Requests()
	rig.Equal(t, `/calls?StartTime%3C=noon&key=1&token=the-owners-key {"children":[{"@id":"a"},{"@id":"b"}]} {"@id":"b"}`, sent[0].URI, sent[0].Body, sent[1].Body)
	c.fails(name, `{"body":{"id":"a","@id":"b"}}`, "validation")
	c.fails(name, `{"errand":{"tenant":"other"}}`, "validation")
	// The full schema judges what lies below the plain one.
	c.fails(name, `{"body":`+strings.Repeat(`{"children":[`, 9)+`{"@id":"c"}`+strings.Repeat(`]}`, 9)+`}`, "validation")
	rig.Equal(t, "odd.calls_list.all", c.succeeds("errand_info", `{"tool":"`+name+`"}`).Str("canonical_id"))
	r.Saw(2, 2)
}

func TestDirectAnnotations(t *testing.T) {
	tools := connect(t, rig.New(t, `{"tools":{"shop.payments.create":{"repeatable":true}}}`), mcp.Options{Direct: true}).tools()
	for name, readOnlyDestructiveIdempotent := range map[string]string{
		"orders_list": "true false true", "orders_create": "false false false", "orders_update": "false true false",
		"orders_replace": "false true true", "orders_delete": "false true true", "payments_create": "false false true",
	} {
		tool := tools["shop_"+name]
		rig.Equal(t, name+" "+readOnlyDestructiveIdempotent+" <nil>", name, tool.Annotations.ReadOnlyHint, *tool.Annotations.DestructiveHint, tool.Annotations.IdempotentHint, tool.OutputSchema)
	}
}

func TestDirectAnnotationsFollowTheEffect(t *testing.T) {
	tools := connect(t, rig.New(t, `{"tools":{
		"shop.orders.list":{"effect":"write"},"shop.orders.create":{"effect":"read"},
		"shop.orders.update":{"effect":"idempotent"},"shop.orders.replace":{"repeatable":false},
		"shop.orders.delete":{"profile":"llm"}}}`), mcp.Options{Direct: true}).tools()
	for name, want := range map[string]string{ // read-only, destructive, idempotent
		"list": "false true false", "create": "true false true", "update": "false true true",
		"replace": "false true false", "delete": "false true true",
	} {
		a := tools["shop_orders_"+name].Annotations
		rig.Equal(t, name+" "+want, name, a.ReadOnlyHint, *a.DestructiveHint, a.IdempotentHint)
	}
}

func TestDirectListFollowsTheProject(t *testing.T) {
	everyWay(t, `{}`, mcp.Options{Direct: true}, func(t *testing.T, r *rig.Rig, c *client) {
		rig.Equal(t, "12", len(c.tools()))
		tools := catalogOf(t, r)
		_, err := tools.Disable(t.Context(), []string{"shop.orders.*"})
		check(t, err)
		<-c.changed
		rig.Equal(t, "6", len(c.tools()))
		if _, err := c.try(t.Context(), "shop_orders_list", `{}`); err == nil {
			t.Error("a tool that is not enabled was called")
		}
		_, err = tools.Enable(t.Context(), []string{"shop.orders.list"}, false)
		check(t, err)
		c.succeeds("shop_orders_list", `{}`)

		check(t, os.WriteFile(r.Project.Path("tooling.json"), []byte("{"), 0o600))
		c.fails("shop_orders_list", `{}`, "config")
		r.Saw(1, 0)
	})
}
