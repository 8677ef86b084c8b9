package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

// seen is what a browser gets: a page, or an address to go on to.
type seen struct {
	status   int
	page, to string
}

func (s seen) query(name string) string {
	u, _ := url.Parse(s.to)
	return u.Query().Get(name)
}

// visit takes a browser to an address by way of one replica. With a form it posts that.
func visit(t *testing.T, r replica, address string, form url.Values) seen {
	t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
	check(t, err)
	req.URL.Scheme = "http"
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := r.RoundTrip(req)
	check(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	check(t, err)
	rig.Equal(t, "no-referrer no-store", resp.Header.Get("Referrer-Policy")+" "+resp.Header.Get("Cache-Control"))
	return seen{resp.StatusCode, string(page), resp.Header.Get("Location")}
}

func (s seen) is(t *testing.T, status int, text string) {
	t.Helper()
	if s.status != status || !strings.Contains(s.page+s.to, text) {
		t.Fatalf("got %d %s %s, want %d with %q", s.status, s.to, s.page, status, text)
	}
}

func (p product) link(r errand.LinkRequest) string {
	p.t.Helper()
	r.Tenant, r.Name, r.ReturnTo = cmp.Or(r.Tenant, "acme"), "shop", cmp.Or(r.ReturnTo, returnTo)
	made, err := p.rt.CreateLink(p.t.Context(), r)
	check(p.t, err)
	return made.URL
}

func (p product) confirmFails(id, tenant, category string) {
	p.t.Helper()
	_, err := p.rt.ConfirmLink(p.t.Context(), id, tenant)
	_ = rig.Is(p.t, err, category, "")
}

const spent = "has been used, or has expired"

func TestALinkTakesAKeyAndASiteOnce(t *testing.T) {
	p := newProduct(t, `{}`, `{"type":"basic","also":[{"type":"api_key","name":"X-App","env":["SHOP_APP"]}]}`)
	other, address := p.replica(Options{}), p.link(errand.LinkRequest{ReturnTo: returnTo + "?tab=2&link=mine"})
	for range 2 { // as a chat's preview would
		page := visit(t, other, address, nil)
		if page.is(t, 200, "app.example.com"); strings.Contains(page.page, "127.0.0.1") {
			t.Errorf("the page names a site: %s", page.page)
		}
	}
	answers := url.Values{"site": {`"><b>x.example.com`}, "user": {"ada"}, "password": {"her-password"},
		"SHOP_APP": {"app-key"}}
	page := visit(t, other, address, answers)
	if page.is(t, 400, "site"); strings.Contains(page.page, "<b>x") || strings.Contains(page.page, "her-password") {
		t.Errorf("the page repeats what was typed: %s", page.page)
	}
	answers.Set("site", " "+p.acme.url+"/dashboard?tab=orders#top ")

	var finished atomic.Value
	var racing sync.WaitGroup
	for _, r := range []replica{p.r, other, p.r, other} {
		racing.Go(func() {
			if got := visit(t, r, address, answers); got.status != http.StatusGone && finished.Swap(got) != nil {
				t.Error("the link worked twice")
			}
		})
	}
	racing.Wait()
	back := finished.Load().(seen)
	id := back.query("link")
	rig.Equal(t, returnTo+"?link="+id+"&tab=2", back.to)
	visit(t, other, address, nil).is(t, 410, spent)
	rig.Equal(t, "", p.states(""))

	p.confirmFails(address[strings.LastIndex(address, "/")+1:], "acme", "not_found") // all that a forwarder knows
	p.confirmFails(id, "", "validation")
	made, err := p.rt.ConfirmLink(t.Context(), id, "acme")
	check(t, err)
	rig.Equal(t, "ready "+p.acme.url, made.State+" "+made.BaseURL)
	p.confirmFails(id, "acme", "not_found")
	_, err = p.call("acme", "orders.list", `{}`)
	check(t, err)
	sent := p.acme.shop.Requests()[0].Header
	rig.Equal(t, "Basic YWRhOmhlci1wYXNzd29yZA== app-key", sent.Get("Authorization")+" "+sent.Get("X-App"))
}

func TestALinkAsksForWhatTheTypeNeeds(t *testing.T) {
	p := newProduct(t, `{}`, bearer)
	for _, c := range []struct{ auth, answers, sent string }{
		{`{"type":"aws_sigv4","region":"eu-west-1","service":"s3"}`,
			"access_key_id=AKIDACME&secret_access_key=a-long-secret",
			"AWS4-HMAC-SHA256 Credential=AKIDACME/"},
		{`{"type":"oauth2","token_url":"/oauth/token"}`, "client_id=acme&client_secret=a-long-secret", "acme-access-1"},
	} {
		p.Set("auth", c.auth)
		address := p.link(errand.LinkRequest{BaseURL: p.acme.url})
		answers, err := url.ParseQuery(c.answers)
		check(t, err)
		for name := range answers {
			visit(t, p.r, address, nil).is(t, 200, `name="`+name+`"`)
		}
		visit(t, p.r, address, url.Values{}).is(t, 400, "fill in")
		_, err = p.rt.ConfirmLink(t.Context(), visit(t, p.r, address, answers).query("link"), "acme")
		check(t, err)
		_, err = p.call("acme", "orders.list", `{}`)
		check(t, err)
		if keys := p.acme.keys(); !strings.HasPrefix(keys[len(keys)-1], c.sent) {
			t.Errorf("under %s the site got %q", c.auth, keys)
		}
	}
}

func TestALoginByLinkBreaksWhenItsPasswordIsRefused(t *testing.T) {
	p := newProduct(t, `{}`, `{"type":"login","token_url":"/oauth/session",
		"login":{"form":{"u":"{username}","p":"{password}"},"token":".authed_user.access_token"}}`)
	address := p.link(errand.LinkRequest{BaseURL: p.acme.url})
	visit(t, p.r, address, nil).is(t, 200, `name="password"`)
	back := visit(t, p.r, address, url.Values{"username": {"ada"}, "password": {"her-password"}})
	_, err := p.rt.ConfirmLink(t.Context(), back.query("link"), "acme")
	check(t, err)
	_, err = p.call("acme", "orders.list", `{}`)
	check(t, err)
	rig.Equal(t, "[/oauth/session?p=her-password&u=ada] [acme-access-1] acme:ready",
		fmt.Sprint(p.acme.oauthRequests(), " ", p.acme.keys(), " ", p.states("")))

	p.acme.shop.Script(fakeapi.Step{Status: 401})
	p.acme.answerNext(`{"error":"wrong_password"}`)
	_, err = p.call("acme", "orders.list", `{}`)
	mustConnect(t, err)
	rig.Equal(t, "acme:broken", p.states("?state=broken"))
}

func TestAForwardedOrExpiredLinkStoresNothing(t *testing.T) {
	p := newProduct(t, `{}`, bearer)
	answers := url.Values{"key": {"the-victims-key"}, "site": {p.rival.url}}
	forwarded := p.link(errand.LinkRequest{Tenant: "rival", BaseURL: p.acme.url})
	id := visit(t, p.r, forwarded, answers).query("link")
	p.confirmFails(id, "acme", "policy_denied")
	p.confirmFails(id, "rival", "not_found")
	rig.Equal(t, "0", p.count("connect_links"))

	unopened := p.link(errand.LinkRequest{})
	unconfirmed := visit(t, p.r, p.link(errand.LinkRequest{}), answers).query("link")
	check(t, p.DB.Write(t.Context(), nil, func(tx *store.Tx) error {
		return tx.Exec(`UPDATE connect_links SET expires_at = expires_at - ?`, 30*60*1000+1)
	}))
	visit(t, p.r, unopened, answers).is(t, 410, spent)
	p.confirmFails(unconfirmed, "acme", "not_found")

	for _, to := range []string{
		"", "/connected", "https://app.example.com", "http://app.example.com/connected", returnTo + "/..", returnTo + "#x",
		"https://app.example.com.example.net/connected", "https://app.example.com@example.net/connected",
		`https://example.net\@app.example.com/connected`, "https://app.example.com:8443/connected", "javascript:alert(1)",
	} {
		_, err := p.rt.CreateLink(t.Context(), errand.LinkRequest{Tenant: "acme", Name: "shop", ReturnTo: to})
		_ = rig.Is(t, err, "validation", "")
	}
	_, err := p.rt.CreateLink(t.Context(),
		errand.LinkRequest{Tenant: "acme", Name: "shop", ReturnTo: returnTo, BaseURL: "https://elsewhere.example.com"})
	_ = rig.Is(t, err, "validation", "")
	p.link(errand.LinkRequest{})
	rig.Equal(t, "1 ", fmt.Sprint(p.count("connect_links"), " ", p.states("")))
}

func TestALinkRunsOAuthOnTheTenantsSite(t *testing.T) {
	t.Setenv("SHOP_CLIENT_ID", "shared")
	t.Setenv("SHOP_CLIENT_SECRET", "the-teams-secret")
	p := newProduct(t, `{}`, withOAuth)
	other := p.replica(Options{})
	// As behind a proxy that ends TLS.
	_, made := p.r.do(t, p.app, "POST /v1/tenants/acme/connections/shop/link", `{"return_to":"`+returnTo+`"}`,
		"X-Forwarded-Proto", "https")
	callback := strings.Replace(p.r.url, "http:", "https:", 1) + "/connect/callback"
	answer := func(asked seen, more string) seen {
		return visit(t, other, callback+"?state="+asked.query("state")+"&"+more, nil)
	}

	mistyped := visit(t, p.r, field(t, made, "url"), url.Values{"site": {p.rival.url}})
	asked := visit(t, p.r, field(t, made, "url"), url.Values{"site": {p.acme.url}})
	asked.is(t, 303, p.acme.url+"/oauth/authorize?")
	rig.Equal(t, callback+" shared chat:write search", strings.Join([]string{
		asked.query("redirect_uri"), asked.query("client_id"), asked.query("scope"), asked.query("user_scope")}, " "))
	answer(mistyped, "code=another-sites").is(t, 410, spent)
	answer(seen{}, "code=no-state").is(t, 410, spent)
	back := answer(asked, "code=the-code")
	answer(asked, "code=the-code").is(t, 410, spent)

	redeemed, err := url.Parse(p.acme.oauthRequests()[0])
	check(t, err)
	form := redeemed.Query()
	challenge := sha256.Sum256([]byte(form.Get("code_verifier")))
	rig.Equal(t, asked.query("code_challenge"), base64.RawURLEncoding.EncodeToString(challenge[:]))
	rig.Equal(t, "[1 the-code the-teams-secret "+callback+"]",
		[]any{len(p.acme.oauthRequests()), form.Get("code"), form.Get("client_secret"), form.Get("redirect_uri")})
	_, err = p.rt.ConfirmLink(t.Context(), back.query("link"), "acme")
	check(t, err)
	_, err = p.call("acme", "orders.list", `{}`)
	check(t, err)
	rig.Equal(t, "[acme-access-1]", p.acme.keys())

	// The app hears of a failure. A site that has its own client is not sent the team's secret.
	p.rival.answerNext(`{"ok":false,"error":"invalid_code"}`)
	for more, want := range map[string]string{
		"error=access_denied": "access_denied", "code=bad": "failed", "code=stolen&iss=" + p.acme.url: "failed",
	} {
		address := p.link(errand.LinkRequest{Tenant: "rival", BaseURL: p.rival.url, ClientID: "its-own"})
		rig.Equal(t, returnTo+"?error="+want, answer(visit(t, p.r, address, url.Values{}), more).to)
		visit(t, p.r, address, nil).is(t, 410, spent)
	}
	if sent := p.rival.oauthRequests(); len(sent) != 1 || strings.Contains(sent[0], "secret") {
		t.Errorf("the rival's site was sent %q", sent)
	}
	rig.Equal(t, "acme:ready 0", fmt.Sprint(p.states(""), " ", p.count("connect_links")))

	// Nor is a server that anyone may have set up. Nothing is called here.
	p.Set("tenant_endpoints", `["https://*"]`)
	_, err = p.rt.CreateLink(t.Context(),
		errand.LinkRequest{Tenant: "rival", Name: "shop", ReturnTo: returnTo, BaseURL: "https://git.example.org"})
	_ = rig.Is(t, err, "config", "")
	visit(t, p.r, p.link(errand.LinkRequest{}), url.Values{"site": {"git.example.org"}}).is(t, 400, "no OAuth client")
}
