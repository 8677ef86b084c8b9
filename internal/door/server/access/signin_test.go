package access_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

func TestSignInSpansReplicas(t *testing.T) {
	r, p := rig.New(t, `{}`), newIssuer(t)
	another := func(more ...string) replica {
		return newReplica(t, store.At(r.Home, r.Database), p.environ(more...)...)
	}
	first, second := another(), another()
	first.ask("GET /console/", nil, "Accept", "text/html").is(http.StatusUnauthorized, "Sign in with 127.0.0.1")
	sent := first.ask("POST /auth/login", url.Values{"next": {"/console/#/approvals/apr_1"}})
	back := p.consent(sent, nil)
	done := second.ask(back, nil, "Cookie", sent.cookie()).is(http.StatusSeeOther, "")
	if to := done.Header().Get("Location"); to != "/console/#/approvals/apr_1" {
		t.Errorf("it lands at %s", to)
	}
	first.withCookie(done.cookie()).is(http.StatusOK, `{"name":"ada@example.com","role":"approver"}`)
	second.ask(back, nil, "Cookie", sent.cookie()).is(http.StatusUnauthorized, "invalid_grant")

	// The session holds no role of its own.
	another("ERRAND_OIDC_APPROVERS=group:others").withCookie(done.cookie()).is(http.StatusOK, `"agent"`)
	another("ERRAND_OIDC_ISSUER="+p.url+"/other").withCookie(done.cookie()).is(http.StatusUnauthorized, "no role")
	newReplica(t, r.DB).withCookie(done.cookie()).is(http.StatusUnauthorized, "session has ended")

	out := second.ask("POST /auth/logout", nil, "Cookie", done.cookie()).is(http.StatusSeeOther, "")
	if !strings.Contains(out.Header().Get("Set-Cookie"), "Max-Age=0") {
		t.Errorf("got %v", out.Header())
	}
	first.withCookie(done.cookie()).is(http.StatusUnauthorized, "session has ended")
}

func TestSignInsThatAreRefused(t *testing.T) {
	db, p := rig.New(t, `{}`).DB, newIssuer(t)
	s := newReplica(t, db, p.environ()...)
	mine, theirs := s.ask("POST /auth/login", nil), s.ask("POST /auth/login", nil)
	finish := func(line string) answer { return s.ask(line, nil, "Cookie", mine.cookie(), "Accept", "text/html") }
	myName, _, _ := strings.Cut(mine.cookie(), "=")
	_, theirValue, _ := strings.Cut(theirs.cookie(), "=")

	s.ask(p.consent(mine, nil), nil).is(http.StatusUnauthorized, "did not begin")
	s.ask(p.consent(mine, nil), nil, "Cookie", myName+"="+theirValue).is(http.StatusUnauthorized, "did not begin")
	finish(p.consent(theirs, nil)).is(http.StatusUnauthorized, "did not begin")
	finish(p.consent(mine, claims{"nonce": "other"})).is(http.StatusUnauthorized, "another sign-in")
	finish(p.consent(mine, claims{"nonce": nil})).is(http.StatusUnauthorized, "another sign-in")
	finish(p.consent(mine, claims{"aud": "other"})).is(http.StatusUnauthorized, "not an ID token")
	finish(p.consent(mine, claims{"groups": nil, "email": "<b>@example.org"})).is(http.StatusUnauthorized, "&lt;b&gt;@example.org has no role")
	finish(strings.Replace(p.consent(mine, nil), "code=", "error=access_denied&x=", 1)).is(http.StatusUnauthorized, "access_denied")
	p.down.Store("/token")
	finish(p.consent(mine, nil)).is(http.StatusServiceUnavailable, "not available")
	if text := stored(t, db); text != "" {
		t.Errorf("the store holds %s", text)
	}
	// The form takes a service token beside the provider, and no ID token.
	s.withCookie(s.ask("POST /auth/login", url.Values{"token": {newToken(t, db, bot, 0)}}).cookie()).is(http.StatusOK, "bot")
	s.ask("POST /auth/login", url.Values{"token": {p.sign(nil)}}).is(http.StatusUnauthorized, "not one of this server's")
}

func TestAnotherSiteCannotUseTheCookie(t *testing.T) {
	db := rig.New(t, `{}`).DB
	s, form := newReplica(t, db), url.Values{"token": {newToken(t, db, bot, 0)}}
	cookie := s.ask("POST /auth/login", form).cookie()
	for _, from := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://127.0.0.1:9999"}, {"Origin", "null"}} {
		for _, line := range []string{"POST /console/api/approve", "DELETE /v1/tokens/x", "POST /auth/logout", "POST /auth/login"} {
			s.ask(line, form, "Cookie", cookie, from[0], from[1]).is(http.StatusUnauthorized, "another site")
		}
		s.ask("GET /console/", nil, "Cookie", cookie, from[0], from[1]).is(http.StatusOK, "bot")
	}
	s.ask("POST /console/api/approve", nil, "Cookie", cookie, "Origin", "http://127.0.0.1:8080", "Sec-Fetch-Site", "same-origin").is(http.StatusOK, "bot")

	// Signing in again ends the session before it.
	s.withCookie(s.ask("POST /auth/login", form, "Cookie", cookie).cookie()).is(http.StatusOK, "bot")
	s.withCookie(cookie).is(http.StatusUnauthorized, "ended")
}

func TestTheFormAndItsCookie(t *testing.T) {
	db := rig.New(t, `{}`).DB
	s, token := newReplica(t, db), newToken(t, db, bot, 0)
	for _, next := range []string{"", "https://example.org/", "//example.org", `/\example.org`, "/\t/example.org", "javascript:1", "/auth/logout", "/" + strings.Repeat("a", 3000)} {
		if to := s.ask("POST /auth/login", url.Values{"token": {token}, "next": {next}}).Header().Get("Location"); to != "/console/" {
			t.Errorf("%q leads to %q", next, to)
		}
	}
	wrong := s.ask("POST /auth/login", url.Values{"token": {token + "x"}, "next": {"/console/#/calls"}}, "Accept", "text/html").is(http.StatusUnauthorized, "does not know")
	if page := wrong.Body.String(); strings.Contains(page, token) || !strings.Contains(page, `value="/console/#/calls"`) {
		t.Errorf("the page is %s", page)
	}
	s.ask("POST /auth/login", url.Values{"token": {strings.Repeat("a", 1<<20)}}).is(http.StatusUnauthorized, "over 16 KiB")
	s.ask("POST http://errand.example.com/auth/login", url.Values{"token": {token}}, "Origin", "http://errand.example.com").is(http.StatusUnauthorized, "plain HTTP")

	for origin, secure := range map[string]bool{"http://127.0.0.1:8080": false, "https://127.0.0.1:8080": true, "http://behind-a-proxy.example.com": true} {
		in := s.ask("POST "+origin+"/auth/login", url.Values{"token": {token}})
		c, err := http.ParseSetCookie(in.Header().Get("Set-Cookie"))
		check(t, err)
		if !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure != secure || strings.HasPrefix(c.Name, "__Host-") != secure {
			t.Errorf("%s sets %s", origin, c)
		}
		s.ask("GET "+origin+"/console/", nil, "Cookie", in.cookie()).is(http.StatusOK, "bot")
	}
}
