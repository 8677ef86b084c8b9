package server

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/tokens"
)

// undescribed gives the least role of each route that is not in openapi.yaml. Those
// of signing in are "open": they are how a browser gets a session.
func undescribed() map[string]string {
	return map[string]string{
		"POST /mcp": "agent", "GET /mcp": "agent", "DELETE /mcp": "agent", "/": "agent",
		"GET /console/": "approver", "POST /console/": "approver", "POST /console/api/send/": "approver",
		"GET /{$}":          "approver",
		"GET /auth/account": "agent", "POST /auth/login": "open", "GET /auth/callback": "open", "POST /auth/logout": "open",
		"GET /connect/{secret}": "open", "POST /connect/{secret}": "open", "GET /connect/callback": "open",
		"POST /auth/account": "agent", "GET /oauth/authorize": "agent", "POST /oauth/authorize": "agent",
		"GET /.well-known/oauth-protected-resource/mcp": "open", "GET /.well-known/oauth-authorization-server": "open",
		"POST /oauth/register": "open", "POST /oauth/token": "open", "POST /oauth/revoke": "open",
		"OPTIONS /oauth/register": "open", "OPTIONS /oauth/token": "open", "OPTIONS /oauth/revoke": "open",
		"OPTIONS /.well-known/oauth-protected-resource/mcp": "open",
		"OPTIONS /.well-known/oauth-authorization-server":   "open",
		"OPTIONS /mcp": "open",
	}
}

func operations(t *testing.T) (root *doc.Object, byPattern map[string]*doc.Object) {
	v, err := doc.Parse("openapi.yaml", description)
	check(t, err)
	root, byPattern = v.(*doc.Object), map[string]*doc.Object{}
	for path, item := range root.Obj("paths").All() {
		for method, operation := range item.(*doc.Object).All() {
			byPattern[strings.ToUpper(method)+" "+path] = operation.(*doc.Object)
		}
	}
	return root, byPattern
}

func TestDescriptionHasEveryRouteAndInput(t *testing.T) {
	root, described := operations(t)
	follow := func(v any) *doc.Object {
		o, _ := v.(*doc.Object)
		if target, ok := doc.Pointer(root, strings.TrimPrefix(o.Str("$ref"), "#")); ok && o.Has("$ref") {
			return target.(*doc.Object)
		}
		return o
	}
	apart := undescribed()
	for _, r := range newTeam(t, `{}`).replica(Options{}).routes() {
		delete(apart, r.pattern)
		operation := described[r.pattern]
		delete(described, r.pattern)
		if _, listed := undescribed()[r.pattern]; listed == (operation != nil) {
			t.Errorf("%s must be in exactly one of openapi.yaml and undescribed", r.pattern)
		}
		var said, taken []string
		for _, p := range operation.List("parameters") {
			said = append(said, follow(p).Str("name"))
		}
		body := follow(operation.Get("requestBody")).Obj("content").Obj("application/json")
		said = append(said, follow(body.Get("schema")).Obj("properties").Keys()...)
		for _, part := range body.Obj("schema").List("allOf") {
			said = append(said, follow(part).Obj("properties").Keys()...)
		}
		if r.in != nil {
			for _, f := range reflect.VisibleFields(reflect.TypeOf(r.in)) {
				if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
					taken = append(taken, name)
				}
			}
		}
		if slices.Sort(said); !slices.Equal(said, slices.Sorted(slices.Values(taken))) {
			t.Errorf("%s takes %v, and is described with %v", r.pattern, taken, said)
		}
	}
	if len(apart) > 0 {
		t.Errorf("in undescribed, but not served: %v", apart)
	}
	if len(described) > 0 {
		t.Errorf("described, but not served: %v", slices.Collect(maps.Keys(described)))
	}
}

func TestDescriptionImportsAndCalls(t *testing.T) {
	tm := newTeam(t, `{}`)
	r, token := tm.replica(Options{}), tm.token("bot", access.Agent, "")
	_, text := r.do(t, token, "GET /openapi.yaml", "")
	file, user := filepath.Join(t.TempDir(), "team.yaml"), rig.New(t, `{}`)
	check(t, os.WriteFile(file, []byte(text), 0o600))
	c := catalog.Open(user.Project, user.Home)
	defer c.Close()
	_, err := c.Import(t.Context(), catalog.ImportOptions{Source: file, Name: "team", BaseURL: r.url})
	check(t, err)
	_, err = c.Enable(t.Context(), []string{"team.*"}, false)
	check(t, err)
	t.Setenv("TEAM_TOKEN", token)

	call := rig.Call("", `{"body":{"tool":"shop.orders.create","args":{"body":{"item":"tea"}}}}`)
	call.Tool, call.JQ = "team.exec", ".data.item"
	if got := string(user.Succeeds(call).Data); got != `"tea"` {
		t.Errorf("exec gave %s", got)
	}
	call = rig.Call("", `{"params":{"outcome":"succeeded"}}`)
	call.Tool, call.JQ = "team.calls.list", ".calls[].tool"
	if got := string(user.Succeeds(call).Data); got != `"shop.orders.create"` {
		t.Errorf("calls.list gave %s", got)
	}
}

// acme holds one record of each kind, all of the tenant "acme".
type acme struct{ unknown, undelivered, approval, batch, run, paused string }

func (tm team) seed(r replica, token string, n int) (a acme) {
	t := tm.t
	call := func(tool, item string) string {
		_, text := r.do(t, token, "POST /v1/exec", fmt.Sprintf(`{"tool":"shop.%s","tenant":"acme","args":{"body":{"item":"acme's %s %d"}}}`, tool, item, n))
		return text
	}
	tm.Shop.Script(fakeapi.Step{Drop: true})
	a.unknown = field(t, call("orders.create", "lost"), "call_id")
	a.undelivered = field(t, call("orders.create", "kept"), "call_id")
	a.approval = field(t, call("payments.create", "held"), "approval_id")
	_, ran := r.do(t, token, "POST /v1/exec", fmt.Sprintf(`{"tool":"flows.order","tenant":"acme","args":{"item":"acme's run %d"}}`, n))
	a.run = field(t, ran, "run_id")
	tm.Shop.Script(fakeapi.Step{Drop: true})
	_, ran = r.do(t, token, "POST /v1/exec",
		fmt.Sprintf(`{"tool":"flows.order","tenant":"acme","args":{"item":"acme's paused run %d"}}`, n))
	a.paused = field(t, ran, "run_id")
	_, text := r.do(t, token, "POST /v1/batches", `{"tenant":"acme"}`)
	if a.batch = field(t, text, "id"); slices.Contains([]string{a.unknown, a.undelivered, a.approval, a.batch, a.run}, "") {
		t.Fatalf("seeding gave %+v", a)
	}
	return a
}

// request aims a route at acme's records. shows says that a good answer has some of them in it.
func (a acme) request(pattern string) (route, body string, shows bool) {
	id := ""
	switch route = pattern; {
	case pattern == "/":
		route = "GET /no/such/route"
	case pattern == "GET /{$}":
		route = "GET /"
	case pattern == "GET /console/":
		route, shows = "GET /console/api/approvals/"+a.approval, true
	case pattern == "POST /console/":
		route, body, shows = "POST /console/api/approvals/"+a.approval+"/approve", "{}", true
	case pattern == "POST /console/api/send/":
		route, body, shows = pattern+"check/"+a.unknown, "{}", true
	case pattern == "POST /v1/exec/interrupt":
		body = `{"request_id":"r1"}`
	case strings.Contains(pattern, "/v1/exec"):
		body = `{"tool":"shop.orders.list","tenant":"acme"}`
	case pattern == "POST /v1/tokens":
		body, shows = `{"tenant":"acme"}`, true
	case pattern == "POST /v1/batches":
		body, shows = `{"tenant":"acme","resume":"`+a.batch+`"}`, true
	case strings.HasSuffix(pattern, "/acknowledge"):
		id = a.undelivered
	case strings.HasSuffix(pattern, "{id}/resolve"):
		id, body, shows = a.unknown, `{"outcome":"failed"}`, true
	case strings.HasSuffix(pattern, "{id}/check"):
		id, shows = a.unknown, true
	case strings.HasSuffix(pattern, "{id}/cancel"):
		id, shows = a.paused, true
	case strings.Contains(pattern, "/v1/calls"), pattern == "GET /v1/audit/calls":
		id, shows = a.undelivered, true
	case strings.Contains(pattern, "/v1/approvals"):
		id, shows = a.approval, true
	case strings.Contains(pattern, "/v1/audit/network"), pattern == "GET /v1/audit/policy", pattern == "GET /v1/limits":
		id, shows = "nw_"+strings.TrimPrefix(a.undelivered, "call_")+"_1", true
	case strings.Contains(pattern, "/v1/runs"):
		id, shows = a.run, true
	case strings.HasSuffix(pattern, "/plan"):
		id = "flows.order"
	case pattern == "POST /v1/toolset/results":
		body = `{"tenant":"acme","data":"1"}`
	case strings.Contains(pattern, "/v1/toolset/results/"):
		id = "res_none"
	case strings.Contains(pattern, "/v1/toolset/records/"):
		id, route = a.undelivered, route+"?tenant=acme"
		body = `{"tenant":"acme"}` // a GET ignores it
	case strings.Contains(pattern, "/tools/"):
		id = "shop.orders.list"
	case pattern == "GET /v1/discover":
		route += "?intent=order"
	case pattern == "POST /v1/toolset/call":
		body = `{"name":"shop_orders_list","tenant":"acme"}`
	case pattern == "POST /v1/toolset/resolve":
		body = `{"name":"shop_orders_list"}`
	}
	return strings.Replace(route, "{id}", id, 1), body, shows
}

// The routes come from the server's own table, and what each demands from openapi.yaml.
func TestEveryRouteWithEveryRole(t *testing.T) {
	tm := newTeam(t, `{"rate_limit":{"requests":10000,"per_ms":600000},"circuit_breaker":false}`)
	tm.rules(askFirst)
	tm.withWorkflow()
	tm.allowLinks()
	tm.define("crm", `{openapi: 3.1.0, info: {title: CRM, version: "1"}, security: [{key: []}],
		components: {securitySchemes: {key: {type: http, scheme: bearer}}},
		paths: {/people: {get: {operationId: people, responses: {"200": {description: All}}}}}}`, tm.URL)
	r := tm.replica(Options{})
	_, described := operations(t)
	roles := []string{"agent", "app", "approver", "admin"}
	type caller struct{ role, tenant, token string }
	callers := []caller{{}, {token: "not-a-token"}, {token: tm.token("revoked", access.Admin, "")}}
	_, err := tokens.Revoke(t.Context(), tm.DB, "revoked")
	check(t, err)
	for _, role := range roles {
		for _, tenant := range []string{"", "acme", "rival"} {
			callers = append(callers, caller{role, tenant, tm.token(role+"-"+tenant+"x", access.Role(role), tenant)})
		}
	}
	seeder, seeds := tm.token("seeder", access.Admin, ""), 0
	records := tm.seed(r, seeder, seeds)
	for _, rt := range r.routes() {
		least := undescribed()[rt.pattern]
		if operation := described[rt.pattern]; operation != nil {
			if least = operation.Str("x-role"); least == "" && (rt.pattern == health || rt.pattern == readiness) {
				least = "open"
			}
		}
		if least != "open" && !slices.Contains(roles, least) {
			t.Fatalf("%s has no role in openapi.yaml or in undescribed", rt.pattern)
		}
		everyTenant := rt.pattern == "GET /metrics" || least == "admin"
		for _, c := range callers {
			if isConnectionRoute(rt.pattern) {
				want := http.StatusOK
				if c.role == "" {
					want = http.StatusUnauthorized
				} else if c.role != least && c.role != "admin" || everyTenant && c.tenant != "" {
					want = http.StatusForbidden
				}
				tm.tryConnectionRoute(r, seeder, rt.pattern, c.token, c.tenant, want)
				continue
			}
			route, body, shows := records.request(rt.pattern)
			status, text := r.do(t, c.token, route, body)
			leaked := strings.Contains(text, "acme") && !strings.Contains(text, `may not act for`) && rt.pattern != "GET "+session.WhoamiPath
			good := status < 400
			switch {
			case least == "open":
				good = status != http.StatusInternalServerError && !leaked
			case c.role == "":
				good = status == http.StatusUnauthorized && !leaked
			case least != "agent" && c.role != least && c.role != "admin", everyTenant && c.tenant != "":
				good = status == http.StatusForbidden
			case c.tenant == "rival" && strings.Contains(body, "acme"):
				good = status == http.StatusForbidden && !leaked
			case c.tenant == "rival" && shows && route != rt.pattern:
				good = status == http.StatusNotFound && !leaked
			case rt.pattern == "/", strings.HasSuffix(route, "/res_none"): // a handle is of use only to whoever made it
				good = status == http.StatusNotFound
			case strings.HasSuffix(rt.pattern, "/mcp"): // an empty message gets as far as the protocol
				good = status == http.StatusBadRequest || status == http.StatusMethodNotAllowed
			case strings.HasSuffix(rt.pattern, "/oauth/authorize"):
				good = status == http.StatusBadRequest && strings.Contains(text, "not with a bearer token")
			case c.tenant == "rival":
				good = good && !leaked && (rt.pattern != "GET /v1/audit/stats" || strings.Contains(text, `"calls":0`))
			case shows:
				good = good && (leaked || strings.Contains(text, records.batch) || strings.Contains(text, records.approval))
			}
			if !good {
				t.Errorf("%s as %q of %q: %d %.300s", route, c.role, c.tenant, status, text)
			}
			if strings.HasPrefix(route, "POST") && c.role != "" && route != rt.pattern {
				_, kept := r.do(t, seeder, "GET /v1/calls/"+records.undelivered, "")
				_, lost := r.do(t, seeder, "GET /v1/calls/"+records.unknown, "")
				_, held := r.do(t, seeder, "GET /v1/approvals/"+records.approval, "")
				changed := strings.Contains(kept, `"pending":false`) || field(t, lost, "outcome") != "unknown" || field(t, held, "status") != "pending"
				_, paused := r.do(t, seeder, "GET /v1/runs/"+records.paused, "")
				changed = changed || field(t, paused, "state") != "paused"
				// With no confirm, a check settles nothing.
				if changed != (status == http.StatusOK && c.tenant != "rival" && !strings.Contains(route, "/check")) {
					t.Errorf("%s as %q of %q gave %d, and changed acme's records: %v", route, c.role, c.tenant, status, changed)
				}
				if changed {
					seeds++
					records = tm.seed(r, seeder, seeds)
				}
			}
		}
	}
}

func TestMCPKeepsToTheTokensTenant(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.rules(askFirst)
	tm.withWorkflow()
	r := tm.replica(Options{})
	records := tm.seed(r, tm.token("seeder", access.Admin, ""), 0)
	for tenant, sees := range map[string]bool{"acme": true, "rival": false} {
		token := tm.token(tenant, access.Agent, tenant)
		call := func(name, arguments string) string {
			_, text := r.do(t, token, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`","arguments":`+arguments+`,"_meta":{
				"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}}}`,
				"Accept", "application/json, text/event-stream", "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", name)
			return text
		}
		if text := call("errand_status", `{"id":"`+records.undelivered+`"}`); strings.Contains(text, "acme's kept") != sees {
			t.Errorf("%s was told %s", tenant, text)
		}
		// A read, since any order would look like acme's lost one.
		if text := call("errand_exec", `{"tool":"shop.orders.list"}`); strings.Contains(text, `"isError":true`) {
			t.Fatalf("%s: %s", tenant, text)
		}
		if rows := tm.Audit(); rows[len(rows)-1].Tenant != tenant || rows[len(rows)-1].Method != http.MethodGet {
			t.Errorf("the call of %s was %+v", tenant, rows[len(rows)-1])
		}
	}
}

func TestCommandLinksNothingOfTheServers(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../../cmd/errand").Output()
	check(t, err)
	if !strings.Contains(string(out), "errand/internal/client\n") {
		t.Fatalf("this is not the list of what errand links:\n%s", out)
	}
	for name := range strings.Lines(string(out)) {
		for _, heavy := range []string{"go.temporal.io/", "github.com/prometheus/", "go.opentelemetry.io/", "google.golang.org/grpc"} {
			if strings.HasPrefix(name, heavy) {
				t.Errorf("errand links %s", name)
			}
		}
	}
}
