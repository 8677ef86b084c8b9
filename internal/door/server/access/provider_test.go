package access_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/store"
)

func TestOpenIDTokens(t *testing.T) {
	p := newIssuer(t)
	s := newReplica(t, store.New(t.TempDir()), p.environ()...)
	for _, c := range []struct {
		changes claims
		want    string
	}{
		{nil, `{"name":"ada@example.com","role":"approver"}`},
		{claims{"groups": []any{"finance", 7, "platform team"}}, `"admin"`},
		{claims{"groups": "platform team"}, `"admin"`},
		{claims{"groups": []string{"Finance"}}, `"agent"`},
		{claims{"email": "ROOT@Example.com"}, `{"name":"root@example.com","role":"admin"}`},
		{claims{"email": "root@example.com", "email_verified": "true"}, `"admin"`},
		{claims{"email": "root@example.com", "email_verified": false}, `{"name":"user:u1","role":"approver"}`},
		{claims{"email": "leads@example.com", "groups": nil}, `"agent"`},
		{claims{"aud": []string{"other", "errand"}, "azp": "errand"}, `"approver"`},
	} {
		s.bearer(p.sign(c.changes)).is(http.StatusOK, c.want)
	}
	for _, c := range []struct {
		changes claims
		want    string
	}{
		{claims{"groups": nil, "email_verified": nil}, "user:u1 has no role"},
		{claims{"groups": nil, "email_verified": "false"}, "no verified email"},
		{claims{"groups": nil, "email": "ada@notexample.com"}, "no role"},
		{claims{"groups": []string{"root@example.com"}, "email": "ada@example.com.example.org"}, "no role"},
		{claims{"iss": p.url + "/other"}, "not an ID token"},
		{claims{"aud": "other"}, "not an ID token"},
		{claims{"aud": []string{"other", "errand"}, "azp": "other"}, "not an ID token"},
		{claims{"sub": nil}, "not an ID token"},
		{claims{"exp": time.Now().Add(-time.Second).Unix()}, "expired"},
		{claims{"exp": nil}, "expired"},
	} {
		s.bearer(p.sign(c.changes)).is(http.StatusUnauthorized, c.want)
	}
	payload := strings.Split(p.sign(nil), ".")[1]
	for _, alg := range []string{"none", "HS256"} {
		s.bearer(encode([]byte(`{"alg":"`+alg+`"}`))+"."+payload+".").is(http.StatusUnauthorized, "not an ID token")
	}
	if n := p.fetches.Load(); n != 1 {
		t.Errorf("the keys were fetched %d times", n)
	}
}

func TestClaimsOfGoogleAndEntra(t *testing.T) {
	p := newIssuer(t)
	google := newReplica(t, store.New(t.TempDir()), p.environ("ERRAND_OIDC_DOMAIN_CLAIM=hd")...)
	google.bearer(p.sign(claims{"groups": nil, "hd": "Example.com"})).is(http.StatusOK, `"agent"`)
	google.bearer(p.sign(claims{"groups": nil, "hd": "example.com", "email": "ada@alias.org"})).is(http.StatusOK, `"agent"`)
	google.bearer(p.sign(claims{"groups": nil})).is(http.StatusUnauthorized, "no domain (hd)")
	google.bearer(p.sign(claims{"groups": nil, "hd": "example.org"})).is(http.StatusUnauthorized, "no role")

	entra := newReplica(t, store.New(t.TempDir()), p.environ()...)
	for _, proof := range []any{true, "true", "1"} {
		entra.bearer(p.sign(claims{"email_verified": nil, "xms_edov": proof})).is(http.StatusOK, "ada@example.com")
	}
	for _, proof := range []any{false, "0", nil, []bool{true}} {
		entra.bearer(p.sign(claims{"email_verified": nil, "xms_edov": proof})).is(http.StatusOK, "user:u1")
	}
	entra.bearer(p.sign(claims{"email_verified": false, "xms_edov": true})).is(http.StatusOK, "user:u1")
}

func TestAClaimConfinesAPerson(t *testing.T) {
	p, db := newIssuer(t), store.New(t.TempDir())
	s := newReplica(t, db, p.environ("ERRAND_OIDC_TENANT_CLAIM=org", "ERRAND_OIDC_ALL_TENANTS=group:staff")...)
	s.bearer(p.sign(claims{"org": "acme"})).is(http.StatusOK, `"approver","tenant":"acme"`)
	s.bearer(p.sign(claims{"org": []string{"acme"}})).is(http.StatusOK, `"tenant":"acme"`)
	s.bearer(p.sign(claims{"org": int64(9007199254740993)})).is(http.StatusOK, `"tenant":"9007199254740993"`)
	s.bearer(p.sign(claims{"org": "acme", "groups": []string{"finance", "staff"}})).is(http.StatusOK, `"approver"}`)
	for _, org := range []any{nil, "", " acme", "a\nb", []string{"acme", "rival"}, true, claims{"id": "acme"}} {
		s.bearer(p.sign(claims{"org": org})).is(http.StatusUnauthorized, "has no tenant")
	}
	// A session from before the setting does not stay open to every tenant.
	before := newReplica(t, db, p.environ()...)
	sent := before.ask("POST /auth/login", nil)
	cookies := before.ask(p.consent(sent, claims{"org": "acme"}), nil, "Cookie", sent.cookie())
	s.withCookie(cookies.cookie()).is(http.StatusUnauthorized, "has no tenant")
}

func TestKeysChange(t *testing.T) {
	t.Parallel()
	p := newIssuer(t)
	s, old := newReplica(t, store.New(t.TempDir()), p.environ()...), p.sign(nil)
	s.bearer(old).is(http.StatusOK, "ada")
	p.rotate()
	var wg sync.WaitGroup
	answers := make([]answer, 20)
	for i := range answers {
		wg.Go(func() { answers[i] = s.bearer(p.sign(nil)) })
	}
	wg.Wait()
	for _, a := range answers {
		a.is(http.StatusOK, "ada")
	}
	if n := p.fetches.Load(); n > 3 {
		t.Errorf("the keys were fetched %d times", n)
	}
	s.bearer(old).is(http.StatusUnauthorized, "not an ID token")
}

func TestAProviderThatIsDownStopsNoService(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/.well-known/openid-configuration", "/keys"} {
		p, db := newIssuer(t), store.New(t.TempDir())
		p.down.Store(path)
		s := newReplica(t, db, p.environ("ERRAND_OIDC_CLI_CLIENT_ID=cli", "ERRAND_OIDC_SCOPES=email,roles", "ERRAND_OIDC_GROUPS_CLAIM=roles")...)
		token := p.sign(claims{"aud": "cli", "roles": []string{"platform team"}})
		s.bearer(token).is(http.StatusServiceUnavailable, "OpenID provider is not available")
		s.bearer(newToken(t, db, bot, 0)).is(http.StatusOK, "bot")
		want := `Bearer realm="errand", issuer="` + p.url + `", client_id="cli", scope="openid email roles"`
		if got := s.ask("GET /", nil).Header().Get("WWW-Authenticate"); got != want {
			t.Errorf("the challenge is %s", got)
		}
		p.down.Store("")
		for deadline := time.Now().Add(20 * time.Second); s.bearer(token).Code != http.StatusOK && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
		}
		s.bearer(token).is(http.StatusOK, "admin")
	}
}

func TestSettings(t *testing.T) {
	for setting, want := range map[string]string{
		"ISSUER=":                          "needs both",
		"ISSUER=http://id.example.com":     "must be an https://",
		"ISSUER=id.example.com":            "must be an https://",
		`CLIENT_ID="errand"`:               "holds a quote",
		"ADMIN=group:x":                    `did you mean "ADMINS"`,
		"ADMINS=ada@example.com":           "names no group",
		"ADMINS=email:*@example.com":       "names no group",
		"ADMINS=email:a@b.c email:d@e.f":   "names no group",
		"CLI_CLIENT_SECRET=s":              "cannot be the console's",
		"ALL_TENANTS=group:staff":          "needs ERRAND_OIDC_TENANT_CLAIM",
		"ADMINS=group:":                    "names no group",
		"ADMINS=domain:@":                  "names no group",
		"AGENTS= , ":                       "no one who signs in",
		"REDIRECT_URL=https://example.com": "/auth/callback",
	} {
		environ := []string{"ERRAND_OIDC_ISSUER=https://id.example.com", "ERRAND_OIDC_CLIENT_ID=errand"}
		if !strings.HasPrefix(setting, "AGENTS") {
			environ = append(environ, "ERRAND_OIDC_AGENTS=group:all")
		}
		if _, err := access.New(access.Options{Environ: append(environ, "ERRAND_OIDC_"+setting)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", setting, err, want)
		}
	}
}
