package access_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/tokens"
)

var bot = access.Principal{Name: "bot", Role: access.Agent, Tenant: "acme"}

func TestRights(t *testing.T) {
	for p, want := range map[*access.Principal]string{
		{}:                                      "confined",
		{Role: "root"}:                          "confined",
		{Role: access.Agent}:                    "call confined sees:acme sees:other sees:none",
		{Role: access.Agent, Tenant: "acme"}:    "call confined sees:acme",
		{Role: access.App}:                      "call confined connect:acme sees:acme sees:other sees:none",
		{Role: access.App, Tenant: "other"}:     "call confined sees:other",
		{Role: access.Approver}:                 "call approve settle sees:acme sees:other sees:none",
		{Role: access.Approver, Tenant: "acme"}: "call approve settle sees:acme",
		{Role: access.Admin}:                    "call approve settle connect:acme connect:none administer sees:acme sees:other sees:none",
		{Role: access.Admin, Tenant: "acme"}:    "call approve settle connect:acme sees:acme",
	} {
		for right, has := range map[string]bool{
			"call": p.MayCall(), "approve": p.MayApprove(), "settle": p.MaySettle(), "administer": p.MayAdminister(), "confined": p.Confined(),
			"connect:acme": p.MayConnect("acme"), "connect:none": p.MayConnect(""), "sees:acme": p.Sees("acme"), "sees:other": p.Sees("other"), "sees:none": p.Sees(""),
		} {
			if has != strings.Contains(want, right) {
				t.Errorf("%+v: %s is %v", p, right, has)
			}
		}
	}
	for asked, want := range map[string]string{"": "acme", "acme": "acme", "Acme": "", "other": ""} {
		if got, err := bot.Caller().TenantFor(asked); got != want || (err != nil) != (want == "") {
			t.Errorf("asking for %q gave %q, %v", asked, got, err)
		}
	}
}

func TestRevocationHoldsOnEveryReplica(t *testing.T) {
	r := rig.New(t, `{}`)
	replicas := []replica{newReplica(t, store.At(r.Home, r.Database)), newReplica(t, store.At(r.Home, r.Database))}
	token := newToken(t, r.DB, bot, 0)
	cookie := replicas[0].ask("POST /auth/login", url.Values{"token": {" " + token + "\n"}}).is(http.StatusSeeOther, "").cookie()
	for _, s := range replicas {
		s.bearer(token).is(http.StatusOK, `{"name":"bot","role":"agent","tenant":"acme"}`)
		s.withCookie(cookie).is(http.StatusOK, `"bot"`)
	}
	if text := stored(t, r.DB); !strings.Contains(text, "bot") || strings.Contains(text, token[7:]) || strings.Contains(text, cookie[len("errand_session="):]) {
		t.Errorf("the store holds %s", text)
	}
	_, err := tokens.Revoke(t.Context(), r.DB, "bot")
	check(t, err)
	successor := newToken(t, r.DB, bot, 0)
	for _, s := range replicas {
		s.bearer(token).is(http.StatusUnauthorized, "bot was revoked")
		s.withCookie(cookie).is(http.StatusUnauthorized, "bot was revoked")
		s.bearer(successor).is(http.StatusOK, `"bot"`)
	}
	_, err = tokens.Revoke(t.Context(), r.DB, "bot")
	check(t, err)
	replicas[0].bearer(successor).is(http.StatusUnauthorized, "revoked")
}

func TestExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := store.New(t.TempDir())
		s, token := newReplica(t, db), newToken(t, db, bot, 10*time.Hour)
		cookie := s.ask("POST /auth/login", url.Values{"token": {token}}).cookie()
		time.Sleep(8*time.Hour - time.Second)
		s.withCookie(cookie).is(http.StatusOK, "bot")
		time.Sleep(time.Second)
		s.withCookie(cookie).is(http.StatusUnauthorized, "session has ended")
		cookie = s.ask("POST /auth/login", url.Values{"token": {token}}).cookie()
		if n := strings.Count(stored(t, db), "null"); n != 1 {
			t.Errorf("%d sessions are kept", n)
		}
		s.bearer(token).is(http.StatusOK, "bot")
		time.Sleep(2 * time.Hour)
		s.bearer(token).is(http.StatusUnauthorized, "bot has expired")
		s.withCookie(cookie).is(http.StatusUnauthorized, "bot has expired")
		s.bearer(newToken(t, db, bot, 0)).is(http.StatusOK, "bot")
	})
}

func TestWhatIsNotAToken(t *testing.T) {
	db := rig.New(t, `{}`).DB
	s, token := newReplica(t, db), newToken(t, db, bot, 0)
	cookie := s.ask("POST /auth/login", url.Values{"token": {token}}).cookie()
	s.ask("GET /v1/whoami", nil, "Authorization", "bearer  "+token).is(http.StatusOK, "bot")
	for _, a := range []answer{
		s.ask("GET /v1/whoami", nil), s.ask("GET /v1/whoami?access_token="+token, nil), s.ask("GET /v1/whoami", nil, "Authorization", token),
		s.bearer(""), s.bearer(token[:len(token)-1]), s.bearer("errand_\x00\xff"), s.bearer("a.b.c"), s.bearer(cookie[len("errand_session="):]),
		s.withCookie("errand_session=" + token), s.ask("GET /v1/whoami", nil, "Authorization", "Bearer wrong", "Cookie", cookie),
	} {
		a.is(http.StatusUnauthorized, `"category":"auth"`)
		if a.Header().Get("WWW-Authenticate") != `Bearer realm="errand"` || strings.Contains(a.Body.String(), token[7:20]) {
			t.Errorf("got %v %s", a.Header(), a.Body)
		}
	}
	a, err := access.New(access.Options{DB: db})
	check(t, err)
	for pattern := range a.Routes() {
		s.ask(pattern, nil).is(http.StatusUnauthorized, `"category":"auth"`)
	}
}

func TestAStoreThatIsDownIsNoRefusal(t *testing.T) {
	file := filepath.Join(t.TempDir(), "private-name")
	check(t, os.WriteFile(file, nil, 0o600))
	s := newReplica(t, store.New(file))
	for _, a := range []answer{
		s.bearer("errand_any"), s.withCookie("errand_session=any"),
		s.ask("POST /auth/login", url.Values{"token": {"errand_any"}}), s.ask("POST /auth/logout", nil, "Cookie", "errand_session=any"),
	} {
		a.is(http.StatusServiceUnavailable, `"retryable":true`)
		if a.Header().Get("Retry-After") == "" || a.Header().Get("Set-Cookie") != "" || strings.Contains(a.Body.String(), "private-name") {
			t.Errorf("got %v %s", a.Header(), a.Body)
		}
	}
	for _, route := range []string{"GET /v1/whoami", "POST /auth/login", "POST /auth/logout"} {
		s.ask(route, nil).is(http.StatusUnauthorized, "no bearer token")
	}
}

func TestOneNameMakesOneToken(t *testing.T) {
	r := rig.New(t, `{}`)
	var made atomic.Int32
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			db := store.At(r.Home, r.Database)
			defer db.Close()
			if _, _, err := access.CreateToken(t.Context(), db, bot, 0); err == nil {
				made.Add(1)
			}
		})
	}
	if wg.Wait(); made.Load() != 1 {
		t.Errorf("%d tokens", made.Load())
	}
}

func TestTokenCommand(t *testing.T) {
	r := rig.New(t, `{}`)
	run := func(args ...string) (string, error) {
		var out bytes.Buffer
		cmd := access.TokenCommand(func() (*store.DB, error) { return store.At(r.Home, r.Database), nil })
		cmd.SetArgs(args)
		cmd.SetOut(&out)
		cmd.SetErr(&bytes.Buffer{})
		err := cmd.ExecuteContext(t.Context())
		return out.String(), err
	}
	must := func(args ...string) string {
		t.Helper()
		out, err := run(args...)
		check(t, err)
		return out
	}
	s, plain := newReplica(t, r.DB), strings.TrimSuffix(must("create", "ci"), "\n")
	s.bearer(plain).is(http.StatusOK, `{"name":"ci","role":"agent"}`)
	var made struct {
		ID, Token string
		Created   time.Time `json:"created_at"`
		Expires   time.Time `json:"expires_at"`
	}
	check(t, json.Unmarshal([]byte(must("create", "ops", "--role", "Admin", "--tenant", "acme", "--expires", "90d", "--json")), &made))
	s.bearer(made.Token).is(http.StatusOK, `"role":"admin","tenant":"acme"`)
	if life := made.Expires.Sub(made.Created); life != 90*24*time.Hour {
		t.Errorf("it lasts %v", life)
	}
	if listed := must("list") + must("list", "--json"); strings.Count(listed, made.ID) != 2 || strings.Contains(listed, "errand_") {
		t.Errorf("listed %s", listed)
	}

	for want, args := range map[string][]string{
		"already a token named ci": {"create", "ci"}, "letters, digits": {"create", "ada@example.com"}, "1 to 64": {"create", strings.Repeat("a", 65)},
		"looks like a token": {"create", plain}, `not "root"`: {"create", "x", "--role", "root"}, "--tenant is empty": {"create", "x", "--tenant", ""},
		"printable": {"create", "x", "--tenant", "a\x1b[2J"}, "--expires is empty": {"create", "x", "--expires="}, `not "0"`: {"create", "x", "--expires", "0"},
		`not "30"`: {"create", "x", "--expires", "30"}, `not "999999d"`: {"create", "x", "--expires", "999999d"},
		`"" is not a tool`: {"create", "x", "--only", ""}, "is for an agent or an app": {"create", "x", "--only", "a.*", "--role", "admin"},
		"no such token": {"revoke", plain + "x"}, "has no such": {"revoke", "\xff"},
	} {
		if _, err := run(args...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), plain) || fault.From(err, fault.Internal).Category == fault.Internal {
			t.Errorf("%q gave %v, want %s", args, err, want)
		}
	}

	limited := strings.TrimSpace(must("create", "few", "--only", "a.*, b.c", "--only", "d.e"))
	s.bearer(limited).is(http.StatusOK, `"only":["a.*","b.c","d.e"]`)
	must("revoke", limited)
	must("revoke", plain)
	if first := must("revoke", made.ID, "--json"); first != must("revoke", "ops", "--json") || !strings.Contains(first, `"status":"revoked"`) {
		t.Errorf("revoked %s", first)
	}
	s.bearer(plain).is(http.StatusUnauthorized, "revoked")
	if live, all := must("list", "--json"), must("list", "--all"); live != "{\"tokens\":[]}\n" || strings.Count(all, "revoked") != 3 {
		t.Errorf("listed %s and %s", live, all)
	}
}
