package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/tokens"
)

func (tm team) limited(name string, only ...string) string {
	_, secret, err := access.CreateToken(tm.t.Context(), tm.DB, access.Principal{Name: name, Role: access.Agent, Only: only}, 0)
	check(tm.t, err)
	return string(secret)
}

// overMCP sends one request of the current revision. name and arguments are for tools/call.
func (r replica) overMCP(t *testing.T, token, method, name, arguments string) (int, string) {
	t.Helper()
	params, headers := "", []string{
		"Accept", "application/json, text/event-stream", "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method,
	}
	if name != "" {
		params, headers = `"name":"`+name+`","arguments":`+arguments+`,`, append(headers, "Mcp-Name", name)
	}
	return r.do(t, token, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":{`+params+`"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},
		"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}}}`, headers...)
}

// The routes come from the server's own table, so a new one is tried as soon as it is there.
func TestLimitedTokenSeesNoOtherTool(t *testing.T) {
	tm := newTeam(t, `{"circuit_breaker":false}`)
	tm.rules(askFirst)
	tm.withWorkflow()
	r, direct := tm.replica(Options{}), tm.replica(Options{DirectTools: true})
	root := tm.token("root", access.Admin, "")
	records := tm.seed(r, root, 0)
	r.do(t, root, "POST /v1/exec", `{"tool":"shop.orders.create","tenant":"acme","key":"k","request_id":"r","args":{"body":{"item":"acme's"}}}`)
	sent := len(tm.Shop.Requests())

	// The workflow's id is among its tools, and the workflow's step is not.
	token := tm.limited("narrow", "shop.orders.get", "shop.orders.del*", "flows.*")
	others := regexp.MustCompile(`orders[._/](create|list|update|replace)|payments|flows[._]order|acme's`)
	blind := func(what string, status int, text string) {
		t.Helper()
		text = strings.Replace(text, `no tool named \"shop_orders_list\"`, "", 1) // the caller's own words
		if found := others.FindString(text); found != "" || status == http.StatusInternalServerError {
			t.Errorf("%s gave %d and showed %q: %.400s", what, status, found, text)
		}
	}
	for _, rt := range r.routes() {
		if route, body, _ := records.request(rt.pattern); route != "GET /openapi.yaml" {
			status, text := r.do(t, token, route, body)
			blind(route, status, text)
		}
	}
	for _, route := range []string{
		"/v1/tools?kind=methods", "/v1/tools?kind=workflows", "/v1/tools?kind=integrations", "/v1/tools/shop.orders.lis",
		"/v1/discover?intent=create+a+payment&top=50", "/v1/approvals?status=all", "/v1/runs/" + records.paused,
		"/v1/calls/" + records.unknown, "/v1/calls?tool=shop.orders.create", "/v1/audit/network?call_id=" + records.unknown,
	} {
		status, text := r.do(t, token, "GET "+route, "")
		blind(route, status, text)
	}
	for _, call := range []string{
		`"tool":"shop.orders.list"`, `"tool":"flows.order","args":{"item":"tea"}`, `"run_id":"` + records.paused + `"`,
		`"resume":"` + records.paused + `"`, `"resume":"` + records.unknown + `"`, `"resume":"` + records.undelivered + `"`,
		`"resume":"` + records.approval + `"`, `"tool":"shop.orders.list","batch_id":"` + records.batch + `","line":1`,
	} {
		status, text := r.do(t, token, "POST /v1/exec", `{"tenant":"acme",`+call+`}`)
		if blind(call, status, text); status != http.StatusNotFound {
			t.Errorf("%s gave %d %s", call, status, text)
		}
	}
	for _, name := range []string{`"key":"k"`, `"request_id":"r"`} {
		status, text := r.do(t, token, "POST /v1/exec", `{"tool":"shop.orders.delete","tenant":"acme","args":{"params":{"id":"1"}},`+name+`}`)
		if blind(name, status, text); !strings.Contains(text, "another tool") {
			t.Errorf("%s gave %s", name, text)
		}
	}
	for name, arguments := range map[string]string{
		"errand_discover": `{"intent":"list the orders"}`, "errand_info": `{"tool":"shop.orders.list"}`,
		"errand_exec": `{"tool":"shop.orders.list"}`,
	} {
		status, text := r.overMCP(t, token, "tools/call", name, arguments)
		blind(name, status, text)
	}
	status, listed := direct.overMCP(t, token, "tools/list", "", "")
	if blind("tools/list", status, listed); !strings.Contains(listed, "shop_orders_get") {
		t.Errorf("tools/list gave %s", listed)
	}
	if _, all := direct.overMCP(t, root, "tools/list", "", ""); !strings.Contains(all, "shop_orders_list") {
		t.Errorf("another token's list is %s", all)
	}
	_, kept := r.do(t, root, "GET /v1/calls/"+records.undelivered, "")
	if n := len(tm.Shop.Requests()); n != sent || strings.Contains(kept, `"pending":false`) {
		t.Errorf("the shop got %d more requests, and another tool's call is %s", n-sent, kept)
	}
}

func TestLimitedTokenHasItsOwnTools(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.withWorkflow()
	r, root := tm.replica(Options{}), tm.token("root", access.Admin, "")
	token := tm.limited("orders", "flows.order", "shop.orders.create")
	_, ran := r.do(t, token, "POST /v1/exec", `{"tool":"flows.order","args":{"item":"tea"}}`)
	r.do(t, root, "POST /v1/exec", `{"tool":"shop.payments.create","args":{"body":{"amount":1}}}`)
	// Each list's one row is not the newest there is.
	for route, want := range map[string]string{
		"/v1/runs/" + field(t, ran, "run_id"): `"state":"succeeded"`, "/v1/runs": "flows.order",
		"/v1/calls?limit=1": "shop.orders.create", "/v1/audit/network?limit=1": "shop.orders.create",
		"/v1/audit/calls?limit=1": "shop.orders.create", "/v1/audit/stats": "shop.orders.create",
		"/v1/tools": "flows.order", "/v1/discover?intent=list+orders&top=1": `"canonical_id"`,
		"/v1/whoami": `"only":["flows.order","shop.orders.create"]`, "/metrics": "with only some tools",
	} {
		if _, text := r.do(t, token, "GET "+route, ""); !strings.Contains(text, want) || strings.Contains(text, "payments") {
			t.Errorf("%s gave %s", route, text)
		}
	}

	// An address that a reply names is not followed to another tool.
	sent := len(tm.Shop.Requests())
	tm.Shop.Script(fakeapi.Step{Status: http.StatusAccepted, Header: map[string]string{"Location": "/orders/1"}})
	_, polled := r.do(t, token, "POST /v1/exec", `{"tool":"shop.orders.create","poll":true,"args":{"body":{"item":"slow"}}}`)
	if !strings.Contains(polled, "no such tool") || field(t, polled, "outcome") != "succeeded" || len(tm.Shop.Requests()) != sent+1 {
		t.Errorf("polling gave %s", polled)
	}

	// Nor does a check read another tool for it.
	tm.Shop.Script(fakeapi.Step{Drop: true})
	_, lost := r.do(t, token, "POST /v1/exec", `{"tool":"shop.orders.create","args":{"body":{"item":"lost"}}}`)
	route := "POST /v1/calls/" + field(t, lost, "call_id") + "/check"
	_, own := r.do(t, token, route, "")
	_, roots := r.do(t, root, route, "")
	rig.Equal(t, "unknown  shop.orders.list", field(t, own, "outcome")+" "+field(t, own, "read_with")+" "+field(t, roots, "read_with"))
}

func TestMintedTokenIsNoWiderThanItsMaker(t *testing.T) {
	tm := newTeam(t, `{}`)
	r := tm.replica(Options{})
	app := access.Principal{Name: "web", Role: access.App, Tenant: "acme", Only: []string{"shop.orders.*"}}
	maker, secret, err := access.CreateToken(t.Context(), tm.DB, app, 30*time.Minute)
	check(t, err)
	for body, want := range map[string]string{
		`{"tenant":"rival"}`: "403 may not act for", `{"tenant":""}`: "400 tenant is empty", `{"only":[]}`: "400 only is empty",
		`{"only":["shop.*"]}`: "403 more tools", `{"only":["shop.orders.get","*.list"]}`: "403 more tools",
		`{"only":["shop.orders.get,*"]}`: "400 not a tool's id", `{"only":[""]}`: "400 not a tool's id",
		`{"expires":"31m"}`: "403 cannot outlast", `{"expires":""}`: "400 a time such as", `{"expires":"-1h"}`: "400 a time such as",
		`{"expires":60}`: "400 expires", `{"role":"admin"}`: "400 role", `{"tenant":null}`: "400 is null",
	} {
		code, words, _ := strings.Cut(want, " ")
		if status, text := r.do(t, string(secret), "POST /v1/tokens", body); fmt.Sprint(status) != code || !strings.Contains(text, words) {
			t.Errorf("%s gave %d %s", body, status, text)
		}
	}
	if all, err := tokens.List(t.Context(), tm.DB); err != nil || len(all) != 1 {
		t.Fatalf("the store has %d tokens: %v", len(all), err)
	}

	var same tokens.Made
	_, text := r.do(t, string(secret), "POST /v1/tokens", `{}`)
	check(t, json.Unmarshal([]byte(text), &same))
	rig.Equal(t, "[agent acme shop.orders.* true]", []any{same.Role, same.Tenant, same.Only, same.ExpiresAt == maker.ExpiresAt})

	t.Setenv("ERRAND_TOKEN", string(secret))
	made, err := tm.client(r.url, nil).CreateToken(t.Context(), errand.TokenOptions{Only: []string{"shop.orders.l*"}, Expires: time.Minute})
	check(t, err)
	rig.Equal(t, "1m0s", made.ExpiresAt.Sub(made.CreatedAt))
	statuses := func() (all []int) {
		for _, request := range [][2]string{
			{"POST /v1/exec", `{"tool":"shop.orders.list"}`}, {"POST /v1/exec", `{"tool":"shop.orders.create"}`},
			{"POST /v1/exec", `{"tool":"shop.orders.list","tenant":"rival"}`}, {"POST /v1/tokens", `{}`},
		} {
			status, _ := r.do(t, made.Token, request[0], request[1])
			all = append(all, status)
		}
		return all
	}
	rig.Equal(t, "[200 404 403 403]", statuses())
	_, err = tokens.Revoke(t.Context(), tm.DB, same.Name)
	check(t, err)
	rig.Equal(t, "[200 404 403 403]", statuses())
	_, err = tokens.Revoke(t.Context(), tm.DB, "web")
	check(t, err)
	rig.Equal(t, "[401 401 401 401]", statuses())
}

func TestAScriptKeepsToItsTokensTools(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	tm := newTeam(t, `{}`)
	r, root, token := tm.replica(Options{}), tm.token("root", access.Admin, ""), tm.limited("narrow", "shop.orders.*")
	runOf := regexp.MustCompile(`run_[0-9a-v]{24}`).FindString
	const order = `await call('shop.orders.create', {item: 'tea'});`

	_, text := r.do(t, token, "POST /v1/exec", `{"code":"`+order+`await call('shop.payments.create', {amount: 1})"}`)
	rig.Says(t, text, "limited to shop.orders.*", "already in effect")
	own := runOf(text)
	_, text = r.do(t, root, "POST /v1/exec", `{"run_id":"`+own+`"}`)
	rig.Says(t, text, "limited to shop.orders.*")

	_, text = r.do(t, root, "POST /v1/exec", `{"code":"return 'private'"}`)
	others := runOf(text)
	for id, want := range map[string]int{own: http.StatusOK, others: http.StatusNotFound} {
		status, _ := r.do(t, token, "GET /v1/runs/"+id, "")
		_, list := r.do(t, token, "GET /v1/runs", "")
		rig.Equal(t, fmt.Sprint(want, want == http.StatusOK), status, strings.Contains(list, id))
	}
	_, text = r.do(t, token, "POST /v1/exec", `{"run_id":"`+others+`"}`)
	rig.Says(t, text, "there is no run")
	rig.Equal(t, "1", len(tm.Shop.Requests()))
}

func TestLimitedTokenFollowsOnlyItsOwnScriptsApproval(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	tm := newTeam(t, `{}`)
	tm.rules(`{"id":"read","target":["script"],"action":{"type":"REQUIRES_APPROVAL","message":"read it"}}`)
	r, root, token := tm.replica(Options{}), tm.token("root", access.Admin, ""), tm.limited("narrow", "shop.orders.*")
	for asker, want := range map[string]string{token: "200 true 200", root: "404 false 404"} {
		_, held := r.do(t, asker, "POST /v1/exec", `{"code":"return 1"}`)
		id := field(t, held, "approval_id")
		shown, _ := r.do(t, token, "GET /v1/approvals/"+id, "")
		_, list := r.do(t, token, "GET /v1/approvals", "")
		r.do(t, root, "POST /v1/approvals/"+id+"/approve", "")
		resumed, _ := r.do(t, token, "POST /v1/exec", `{"resume":"`+id+`"}`)
		rig.Equal(t, want, shown, strings.Contains(list, id), resumed)
	}
}

// An approver who runs a limited token's call does so within that token's limit.
func TestAnApprovedScriptKeepsItsTokensLimit(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	tm := newTeam(t, `{}`)
	tm.rules(`{"id":"read","target":["script"],"action":{"type":"REQUIRES_APPROVAL","message":"read it"}}`)
	r, root, token := tm.replica(Options{}), tm.token("root", access.Admin, ""), tm.limited("narrow", "shop.orders.*")
	_, held := r.do(t, token, "POST /v1/exec", `{"code":"await call('shop.payments.create', {amount: 1})"}`)
	id := field(t, held, "approval_id")
	r.do(t, root, "POST /v1/approvals/"+id+"/approve", "")
	_, text := r.do(t, root, "POST /v1/exec", `{"resume":"`+id+`"}`)
	rig.Says(t, text, "limited to shop.orders.*")
	rig.Equal(t, "0", len(tm.Shop.Requests()))
}
