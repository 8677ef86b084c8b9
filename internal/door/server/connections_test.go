package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
)

const returnTo = "https://app.example.com/connected"

// customer is a tenant with a site of their own: a shop under /api, and an authorization server shaped like Slack's.
type customer struct {
	name, url string
	shop      *fakeapi.Provider

	mu sync.Mutex
	// asked has each request to /oauth/, as its path and form. reply replaces the answer to the next.
	asked []string
	reply string
}

func newCustomer(t *testing.T, name string) *customer {
	c := &customer{name: name, shop: &fakeapi.Provider{}}
	mux := http.NewServeMux()
	mux.Handle("/api/", http.StripPrefix("/api", c.shop))
	mux.HandleFunc("POST /oauth/", func(w http.ResponseWriter, r *http.Request) {
		form, _ := io.ReadAll(r.Body)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.asked = append(c.asked, r.URL.Path+"?"+string(form))
		reply := fmt.Sprintf(`{"ok":true,"app_id":"A1","authed_user":{"access_token":"%s-access-%d",
			"refresh_token":"%[1]s-refresh-%[2]d","expires_in":43200,"token_type":"user"}}`, name, len(c.asked))
		if c.reply != "" {
			reply, c.reply = c.reply, ""
		}
		_, _ = io.WriteString(w, reply)
	})
	c.url = rig.Listen(t, mux)
	return c
}

func (c *customer) answerNext(reply string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reply = reply
}

func (c *customer) oauthRequests() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.asked)
}

// keys lists what its shop was sent in each request.
func (c *customer) keys() (all []string) {
	for _, r := range c.shop.Requests() {
		all = append(all, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}
	return all
}

// product is a team whose shop has no address but each customer's own.
type product struct {
	team
	r           replica
	app         string
	rt          *errand.Runtime
	acme, rival *customer
}

func newProduct(t *testing.T, policy, auth string) product {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 40))
	p := product{team: newTeam(t, policy), acme: newCustomer(t, "acme"), rival: newCustomer(t, "rival")}
	p.Set("production_endpoint", `"https://your-site.example.com/api"`)
	p.Set("tenant_endpoints", fmt.Sprintf(`[%q, %q]`, p.acme.url, p.rival.url))
	p.Set("auth", auth)
	p.allowLinks()
	p.r, p.app = p.replica(Options{}), p.signIn(access.App)
	p.rt = p.client(p.r.url, nil)
	return p
}

func (tm team) allowLinks() {
	check(tm.t, tm.Project.Edit(tm.t.Context(), func(e *project.Edit) error {
		tooling, err := e.Object(project.ToolingFile)
		if err == nil {
			tooling.Set("links", doc.Of("return_to", []any{returnTo}))
		}
		return err
	}))
}

func (p product) connect(tenant, members string) {
	p.t.Helper()
	_, err := p.rt.Connect(p.t.Context(), tenant, "shop", []byte("{"+members+"}"))
	check(p.t, err)
}

func (p product) connectKey(c *customer) {
	p.t.Helper()
	p.connect(c.name, fmt.Sprintf(`"access_token":"%s-key","base_url":%q`, c.name, c.url))
}

func (p product) call(tenant, tool, args string) (*errand.Result, error) {
	req := rig.Call(tool, args)
	req.Tenant = tenant
	return p.rt.Exec(p.t.Context(), req)
}

// states has every connection, as tenant:state.
func (p product) states(query string) string {
	var list struct{ Connections []errand.Connection }
	_, text := p.r.do(p.t, p.app, "GET /v1/connections"+query, "")
	check(p.t, json.Unmarshal([]byte(text), &list))
	var all []string
	for _, c := range list.Connections {
		all = append(all, c.Tenant+":"+c.State)
	}
	return strings.Join(all, " ")
}

func (p product) count(rows string) (n int) {
	check(p.t, p.DB.Read(p.t.Context(), func(tx *store.Tx) error {
		_, err := tx.Get([]any{&n}, "SELECT COUNT(*) FROM "+rows)
		return err
	}))
	return n
}

func mustConnect(t *testing.T, err error) {
	t.Helper()
	rig.Equal(t, "[{connect shop}]", rig.Is(t, err, "auth", "failed").Actions)
}

const bearer = `{"type":"bearer"}`

func TestEachTenantsCallsGoToTheirOwnSite(t *testing.T) {
	p := newProduct(t, `{"max_retries":0,"circuit_breaker":{"failures":1},"pagination":{"style":"link"}}`, bearer)
	_, err := p.call("acme", "orders.list", `{}`)
	mustConnect(t, err)
	p.connectKey(p.acme)
	p.connectKey(p.rival)

	for _, c := range []*customer{p.acme, p.rival} {
		result, err := p.call(c.name, "orders.create", `{"body":{"item":"tea"}}`)
		check(t, err)
		rig.Equal(t, c.url+"/api/orders", result.Request.URL)
		rig.Equal(t, "["+c.name+"-key]", c.keys())
	}

	next := func(c *customer) fakeapi.Step {
		return fakeapi.Step{Status: 200, Body: `[1]`, Header: map[string]string{
			"Content-Type": "application/json", "Link": "<" + c.url + `/api/more>; rel="next"`}}
	}
	p.acme.shop.Script(next(p.acme), next(p.rival))
	_, err = p.rt.Exec(t.Context(), errand.Request{Tool: "shop.orders.list", Tenant: "acme", Paginate: true})
	if err == nil || !strings.Contains(err.Error(), "another origin") {
		t.Errorf("a next page on another tenant's site gave %v", err)
	}
	rig.Equal(t, "[acme-key acme-key acme-key] [rival-key]", fmt.Sprint(p.acme.keys(), p.rival.keys()))

	p.acme.shop.Script(fakeapi.Step{Status: 503})
	_, err = p.call("acme", "orders.list", `{}`)
	_ = rig.Is(t, err, "provider_unavailable", "failed")
	_, err = p.call("acme", "orders.list", `{}`)
	_ = rig.Is(t, err, "circuit_open", "failed")
	_, err = p.call("rival", "orders.list", `{}`)
	check(t, err)

	// Whatever a tenant's own admin may read or provoke, the other's address is not in it.
	spy, host := p.token("spy", access.Admin, "rival"), strings.TrimPrefix(p.acme.url, "http://")
	routes := []string{"GET /v1/tools?kind=integrations", "GET /v1/credentials?all=true", "GET /console/api/integrations",
		"GET /console/api/tenants", "GET /console/api/needs-you", "GET /v1/tools/shop.orders.list?text=true"}
	for _, rt := range p.r.routes() {
		if strings.HasPrefix(rt.pattern, "GET ") && !strings.Contains(rt.pattern, "{$}") {
			routes = append(routes, strings.NewReplacer("{id}", "shop.orders.list", "{tenant}", "acme").Replace(rt.pattern))
		}
	}
	for _, route := range append(routes, "PUT /v1/tenants/rival/connections/shop") {
		_, text := p.r.do(t, spy, route, `{"access_token":"a-key","base_url":"https://elsewhere.example.com"}`)
		if strings.Contains(text, host) || strings.Contains(text, "acme-key") || strings.Contains(text, "rival-key") {
			t.Errorf("%s told the rival: %s", route, text)
		}
	}

	p.Set("tenant_endpoints", fmt.Sprintf(`[%q]`, p.acme.url))
	_, err = p.call("rival", "orders.list", `{}`)
	mustConnect(t, err)
	rig.Equal(t, "2", len(p.rival.keys()))
}

func TestPollingAndRunsFollowTheSite(t *testing.T) {
	p := newProduct(t, `{}`, bearer)
	p.withWorkflow()
	run := errand.Request{Tool: "flows.order", Tenant: "acme", Args: json.RawMessage(`{"item":"tea"}`)}
	_, err := p.rt.Exec(t.Context(), run)
	if e := rig.Is(t, err, "auth", "failed"); !slices.Contains(e.Actions, errand.Action{Do: "connect", ID: "shop"}) {
		t.Errorf("a run with no connection offers %v", e.Actions)
	}
	p.connectKey(p.acme)
	_, err = p.rt.Exec(t.Context(), run)
	check(t, err)

	p.acme.shop.Script(fakeapi.Step{Status: 202, Header: map[string]string{"Location": "/api/jobs/1",
		"Retry-After": "0"}},
		fakeapi.Step{Status: 200, Header: map[string]string{"Content-Type": "application/json"}, Body: `{"id":"done"}`})
	call := rig.Call("payments.create", `{"body":{"amount":1}}`)
	call.Tenant, call.Poll = "acme", true
	result, err := p.rt.Exec(t.Context(), call)
	check(t, err)
	rig.Equal(t, `{"id":"done"} [acme-key acme-key acme-key]`, fmt.Sprint(string(result.Data), " ", p.acme.keys()))
}

func TestAnUnknownWriteStaysWithItsSite(t *testing.T) {
	p := newProduct(t, `{"max_retries":0}`, bearer)
	p.connectKey(p.acme)
	p.acme.shop.Script(fakeapi.Step{Drop: true})
	_, err := p.call("acme", "orders.create", `{"body":{"item":"tea"}}`)
	id := rig.Is(t, err, "network", "unknown").CallID

	// Another spelling of the address, and a new key, lift no hold.
	p.connect("acme", fmt.Sprintf(`"access_token":"acme-key","base_url":%q`, strings.ToUpper(p.acme.url)+"/api/"))
	_, err = p.call("acme", "orders.create", `{"body":{"item":"tea"}}`)
	_ = rig.Is(t, err, "outcome_unknown", "unknown")

	p.Set("execution_policy", `{"tools":{"shop.orders.create":{"confirm":{"tool":"shop.orders.list",
		"found":".. | objects | select(.item == $args.body.item)"}}}}`)
	p.connect("acme", fmt.Sprintf(`"access_token":"acme-key","base_url":%q`, p.rival.url))
	checked, err := p.rt.Check(t.Context(), id)
	check(t, err)
	if checked.Outcome != errand.Unknown || !strings.Contains(checked.Note, "another address") {
		t.Errorf("a check after a move gave %+v", checked)
	}
	if _, err := p.rt.Resume(t.Context(), id, errand.Request{Tenant: "acme"}); err == nil {
		t.Error("the write was resumed on another site")
	}
	rig.Equal(t, "0 acme:ready", fmt.Sprint(len(p.rival.keys()), " ", p.states("")))

	p.connectKey(p.acme)
	checked, err = p.rt.Check(t.Context(), id)
	check(t, err)
	rig.Equal(t, "succeeded 1", fmt.Sprint(checked.Outcome, " ", len(p.acme.shop.Effects())))
}

func TestABadConnectionIsRefusedWithNothingStored(t *testing.T) {
	p := newProduct(t, `{}`, bearer)
	const key, secret = `"access_token":"a-long-secret",`, "a-long-secret"
	site := fmt.Sprintf(`"base_url":%q`, p.acme.url)
	for body, want := range map[string]string{
		key + `"base_url":"https://elsewhere.example.com"`:   "is not one that shop.shop allows",
		key + `"base_url":"` + p.acme.url + `@example.com"`:  "user name or password",
		key + `"base_url":"` + p.acme.url + `/api/../admin"`: "not a plain URL",
		key + `"base_url":7`:                                     "must be a string",
		key + `"baseUrl":"` + p.acme.url + `"`:                   `did you mean \"base_url\"`,
		key + `"token_type":"x","BASE-URL":"` + p.acme.url + `"`: `did you mean \"base_url\"`,
		key + site + `,"colour":"red"`:                           `unknown key \"colour\"`,
		key + site + `,"` + secret + `-1":""`:                    "unknown key",
		key + site + `,"tenant":"rival"`:                         "another tenant than its path",
		key + `"scope":"all"`:                                    "no address but each tenant's own",
		site:                                                     "access_token",
	} {
		status, text := p.r.do(t, p.app, "PUT /v1/tenants/acme/connections/shop", "{"+body+"}")
		if status != http.StatusBadRequest || !strings.Contains(text, want) || strings.Contains(text, secret) {
			t.Errorf("%s gave %d %s", body, status, text)
		}
	}
	rig.Equal(t, "", p.states(""))

	// A tenant's name is any one line, and a token endpoint's whole reply is taken as it is.
	const tenant = "org/7 ?é#"
	p.connect(tenant, site+`,"ok":true,"app_id":"A1","team":{"name":"x"},"authed_user":{"access_token":"a-users-token"}`)
	_, err := p.call(tenant, "orders.list", `{}`)
	check(t, err)
	list, err := p.rt.Connections(t.Context(), tenant)
	check(t, err)
	rig.Equal(t, fmt.Sprintf("[{%s shop ready  %s []}] [a-users-token]", tenant, p.acme.url), fmt.Sprint(list,
		p.acme.keys()))
}

const (
	withOAuth = `{"type":"oauth2","client_auth":"body","scopes":["chat:write"],"token_url":"/oauth/token",
		"authorization_url":"https://your-site.example.com/oauth/authorize?user_scope=search",
		"revocation_url":"/oauth/revoke"}`
	breaks = `events WHERE body LIKE '%connection.broken%'`
)

func TestAConnectionBreaksOnceAndIsMended(t *testing.T) {
	p := newProduct(t, `{}`, withOAuth)
	p.connectKey(p.rival)
	for range 2 {
		p.rival.shop.Script(fakeapi.Step{Status: 401})
		_, err := p.call("rival", "orders.list", `{}`)
		mustConnect(t, err)
	}
	rig.Equal(t, "rival:broken 1", fmt.Sprint(p.states("?state=broken"), " ", p.count(breaks)))
	_, err := p.call("rival", "orders.list", `{}`) // the 401 was not for good after all
	check(t, err)
	rig.Equal(t, "rival:ready", p.states(""))

	grant := fmt.Sprintf(`"access_token":"old-token","refresh_token":"old-refresh","client_id":"c","base_url":%q`,
		p.acme.url)
	p.connect("acme", grant)
	p.acme.shop.Script(fakeapi.Step{Status: 401})
	_, err = p.call("acme", "orders.list", `{}`)
	rig.Equal(t, "[]", rig.Is(t, err, "auth", "failed").Actions)
	_, err = p.call("acme", "orders.list", `{}`)
	check(t, err)
	rig.Equal(t, "[old-token acme-access-1] ", fmt.Sprint(p.acme.keys(), " ", p.states("?state=broken")))

	p.acme.answerNext(`{"ok":false,"error":"invalid_refresh_token"}`)
	for range 2 {
		p.acme.shop.Script(fakeapi.Step{Status: 401})
		_, err = p.call("acme", "orders.list", `{}`)
		mustConnect(t, err)
	}
	rig.Equal(t, "acme:broken 2 2", fmt.Sprint(p.states("?state=broken"), " ", p.count(breaks),
		len(p.acme.oauthRequests())))
	p.connect("acme", grant)
	rig.Equal(t, "acme:ready rival:ready 0", fmt.Sprint(p.states(""), " ", p.count("broken_connections")))
}

func TestDisconnectRevokesAtTheTenantsSite(t *testing.T) {
	p := newProduct(t, `{}`, withOAuth)
	p.connect("acme",
		fmt.Sprintf(`"access_token":"the-token","refresh_token":"the-refresh","client_id":"c","base_url":%q`,
			p.acme.url))
	p.connectKey(p.rival)
	gone, err := p.rt.Disconnect(t.Context(), "acme", "shop")
	check(t, err)
	rig.Equal(t, "&{true true []} rival:ready", fmt.Sprint(gone, " ", p.states("")))
	rig.Equal(t, "[/oauth/revoke?client_id=c&token=the-refresh&token_type_hint=refresh_token "+
		"/oauth/revoke?client_id=c&token=the-token&token_type_hint=access_token]", p.acme.oauthRequests())

	p.rival.answerNext(`{"ok":false,"error":"no","error_description":"rival-key is unknown"}`)
	gone, err = p.rt.Disconnect(t.Context(), "rival", "shop")
	check(t, err)
	if said := fmt.Sprint(gone); !gone.Removed || gone.Revoked || !strings.Contains(said, "has not revoked") ||
		strings.Contains(said, "rival-key") {
		t.Errorf("a refused revocation gave %s", said)
	}
	_, err = p.call("rival", "orders.list", `{}`)
	mustConnect(t, err)

	// An edit of the manifest cannot send stored tokens to a new host.
	p.connectKey(p.acme)
	p.Set("auth", fmt.Sprintf(`{"type":"bearer","revocation_url":%q}`, p.rival.url+"/oauth/revoke"))
	gone, err = p.rt.Disconnect(t.Context(), "acme", "shop")
	check(t, err)
	rig.Equal(t, "true false 1", fmt.Sprint(gone.Removed, gone.Revoked, len(p.rival.oauthRequests())))
}

func isConnectionRoute(pattern string) bool {
	return strings.Contains(pattern, "/connections") || strings.Contains(pattern, "/v1/links/") ||
		strings.Contains(pattern, "/v1/credentials")
}

// tryConnectionRoute is the part of TestEveryRouteWithEveryRole that aims a route at acme's connection, or at the
// team's own. want is the status that the caller's role alone earns.
func (tm team) tryConnectionRoute(r replica, seeder, pattern, token, tenant string, want int) {
	t := tm.t
	route, whose := strings.NewReplacer("{tenant}", "acme", "{name}", "crm").Replace(pattern), "/tenants/acme"
	if strings.Contains(pattern, "/v1/connections/") {
		whose = ""
	}
	stored := func() string {
		_, text := r.do(t, seeder, "GET /v1/connections", "")
		return text
	}
	r.do(t, seeder, "PUT /v1"+whose+"/connections/crm", `{"access_token":"the-first-key","expires_in":3600}`)
	defer r.do(t, seeder, "DELETE /v1"+whose+"/connections/crm", "")
	before, body := stored(), `{"return_to":"`+returnTo+`"}`
	switch {
	case strings.HasPrefix(pattern, "PUT"):
		body = `{"access_token":"another-key"}`
	case strings.HasSuffix(pattern, "/confirm"):
		_, made := r.do(t, seeder, "POST /v1/tenants/acme/connections/crm/link", body)
		back := visit(t, r, field(t, made, "url"), url.Values{"key": {"another-key"}})
		route, body = strings.Replace(route, "{id}", back.query("link"), 1), `{"tenant":"acme"}`
	case pattern == "GET /v1/credentials":
		route += "?all=true"
	}
	if want == http.StatusOK && tenant == "rival" && strings.Contains(route+body, "acme") {
		want = http.StatusForbidden
	}
	status, text := r.do(t, token, route, body)
	allowed, makesLink := want == http.StatusOK && tenant != "rival", strings.HasSuffix(pattern, "/link")
	shown := strings.Contains(text, "acme") && !strings.Contains(text, "may not act for") &&
		status != http.StatusForbidden
	changes := allowed && !makesLink && !strings.HasPrefix(pattern, "GET")
	if status != want || shown != (allowed && whose != "" && !makesLink) || changes != (stored() != before) {
		t.Errorf("%s for %q gave %d and not %d, or the wrong effect: %s", route, tenant, status, want, text)
	}
}
