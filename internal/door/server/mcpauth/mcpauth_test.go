package mcpauth

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/tokens"
)

const (
	origin   = "https://errand.example.com"
	callback = "https://chat.example.org/callback?from=errand"
	verifier = "a-verifier-of-at-least-forty-three-characters"
)

// site is the routes, with an /mcp that names its caller, and one client that has registered.
type site struct {
	t *testing.T
	http.Handler
	db               *store.DB
	clientID, cookie string
}

func newSite(t *testing.T, db *store.DB) *site {
	t.Cleanup(func() { db.Close() })
	a, err := access.New(access.Options{DB: db})
	check(t, err)
	server, mux := New(db, a, func(err error) { t.Error(err) }), http.NewServeMux()
	for pattern, h := range a.Routes() {
		mux.Handle(pattern, h)
	}
	for pattern, h := range server.OpenRoutes() {
		mux.Handle(pattern, h)
	}
	for pattern, h := range server.Pages() {
		mux.Handle(pattern, a.Require(h))
	}
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if p, err := server.Authenticate(r); err != nil {
			a.Refuse(w, r, err)
		} else {
			_ = json.NewEncoder(w).Encode(p)
		}
	})
	s := &site{t: t, Handler: mux, db: db}
	s.clientID = s.register("Chat <b>", callback, "http://127.0.0.1:1/back").is(201, `"none"`).field("client_id")
	s.cookie = s.signIn(access.Principal{Name: "ada", Role: access.Admin, Tenant: "acme"}, 0)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type answer struct {
	*httptest.ResponseRecorder
	t *testing.T
}

func (a answer) is(status int, text string) answer {
	a.t.Helper()
	if a.Code != status || !strings.Contains(a.Body.String(), text) {
		a.t.Fatalf("got %d %s, want %d and %q", a.Code, a.Body, status, text)
	}
	return a
}

func (a answer) field(name string) string {
	var fields map[string]any
	check(a.t, json.Unmarshal(a.Body.Bytes(), &fields))
	return fmt.Sprint(fields[name])
}

func (s *site) ask(line, body string, headers ...string) answer {
	method, target, _ := strings.Cut(line, " ")
	if strings.HasPrefix(target, "/") {
		target = origin + target
	}
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	s.ServeHTTP(w, r)
	return answer{w, s.t}
}

func (s *site) register(name string, redirects ...string) answer {
	body, _ := json.Marshal(map[string]any{"client_name": name, "redirect_uris": redirects, "logo_uri": "ignored"})
	return s.ask("POST /oauth/register", string(body))
}

func (s *site) signIn(p access.Principal, life time.Duration) (cookie string) {
	_, token, err := access.CreateToken(s.t.Context(), s.db, p, life)
	check(s.t, err)
	cookie, _, _ = strings.Cut(s.ask("POST /auth/login", "token="+string(token)).Header().Get("Set-Cookie"), ";")
	return cookie
}

// with replaces or, where the value is empty, removes parameters.
func with(params url.Values, changes ...string) string {
	params = maps.Clone(params)
	for i := 0; i < len(changes); i += 2 {
		if params.Set(changes[i], changes[i+1]); changes[i+1] == "" {
			params.Del(changes[i])
		}
	}
	return params.Encode()
}

func (s *site) authorize(changes ...string) string {
	return "/oauth/authorize?" + with(url.Values{
		"client_id": {s.clientID}, "redirect_uri": {callback}, "response_type": {"code"}, "state": {"a b&c"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
		"resource": {origin + "/mcp"}, "scope": {"any"},
	}, changes...)
}

func (s *site) decide(decision string, changes ...string) *url.URL {
	s.t.Helper()
	sent := s.ask("POST "+s.authorize(changes...), "decision="+decision, "Cookie", s.cookie).is(303, "")
	to, err := url.Parse(sent.Header().Get("Location"))
	check(s.t, err)
	return to
}

func (s *site) code() string { return s.decide("allow").Query().Get("code") }

func (s *site) redeem(code string, changes ...string) answer {
	return s.ask("POST /oauth/token", with(url.Values{
		"grant_type": {codeGrant}, "code": {code}, "code_verifier": {verifier}, "client_id": {s.clientID},
		"redirect_uri": {callback}, "resource": {origin + "/mcp"},
	}, changes...))
}

func (s *site) refresh(earlier answer, changes ...string) answer {
	return s.ask("POST /oauth/token", with(url.Values{
		"grant_type": {refreshGrant}, "refresh_token": {earlier.field("refresh_token")}, "client_id": {s.clientID},
	}, changes...))
}

func (s *site) use(issued answer) answer {
	return s.ask("POST /mcp", "", "Authorization", "Bearer "+issued.field("access_token"))
}

func (s *site) stored() (text string) {
	check(s.t, s.db.Read(s.t.Context(), func(tx *store.Tx) error {
		all, err := store.All(tx, (*grant).fields, `SELECT `+grantColumns+` FROM mcp_grants`)
		for _, g := range all {
			text += fmt.Sprintln(*g)
		}
		return err
	}))
	return text
}

func TestFromTheAddressToAToken(t *testing.T) {
	s := newSite(t, rig.New(t, `{}`).DB)
	challenge := s.ask("POST /mcp", "").is(401, "").Header().Get("WWW-Authenticate")
	metadata := regexp.MustCompile(`resource_metadata="(.*?)"`).FindStringSubmatch(challenge)[1]
	s.ask("GET "+metadata, "").is(200, `"authorization_servers":["`+origin+`"]`).is(200, `"resource":"`+origin+`/mcp"`)
	rig.Equal(t, origin+tokenPath, s.ask("GET /.well-known/oauth-authorization-server", "").field("token_endpoint"))

	s.ask("GET "+s.authorize(), "", "Accept", "text/html").is(401, `value="/oauth/authorize?client_id=`)
	s.ask("GET "+s.authorize(), "", "Cookie", s.cookie).is(200, "Chat &lt;b&gt;").is(200, "<b>chat.example.org</b>")
	const rest = "&iss=https%3A%2F%2Ferrand.example.com&state=a+b%26c"
	rig.Equal(t, callback+"&error=access_denied"+rest, s.decide("deny"))
	rig.Equal(t, "", s.stored())

	to := s.decide("allow")
	code := to.Query().Get("code")
	rig.Equal(t, callback+"&code="+code+rest, to)
	issued := s.redeem(code).is(200, `"expires_in":3600`)
	s.use(issued).is(200, `{"name":"ada","role":"agent","tenant":"acme"}`)
	for _, secret := range []string{code, issued.field("access_token"), issued.field("refresh_token")} {
		if text := s.stored(); strings.Contains(text, secret[len(secret)-20:]) || strings.Contains(text, code[:20]) {
			t.Errorf("the store holds %s", text)
		}
	}

	bearer := "Bearer " + issued.field("access_token")
	s.ask("GET /v1/whoami", "", "Authorization", bearer).is(401, "issued for /mcp")
	s.ask("POST /auth/login", "token="+issued.field("access_token")).is(401, "issued for /mcp")
	s.ask("POST https://other.example.com/mcp", "", "Authorization", bearer).is(401, "not issued for https://other")
	s.ask("POST /mcp", "", "Authorization", "Bearer a.b.c").is(401, "not one of this server's")
	s.ask("POST /mcp", "", "Authorization", "Bearer "+issued.field("refresh_token")).is(401, "")

	s.redeem(code).is(400, "used before")
	s.use(issued).is(401, "revoked")
}

func TestAWebPageMayReadOnlyWhatNeedsNoCookie(t *testing.T) {
	s := newSite(t, store.New(t.TempDir()))
	for line, want := range map[string]string{
		"GET " + access.MetadataPath: "*", "GET /.well-known/oauth-authorization-server": "*",
		"POST /oauth/register": "*", "POST /oauth/token": "*", "POST /oauth/revoke": "*",
		"GET /oauth/authorize": "", "GET /auth/account": "",
	} {
		_, path, _ := strings.Cut(line, " ")
		for _, request := range []string{line, "OPTIONS " + path} {
			header := s.ask(request, "", "Origin", "https://chat.example.org").Header()
			rig.Equal(t, request+want, request+header.Get("Access-Control-Allow-Origin"))
			rig.Equal(t, "", header.Get("Access-Control-Allow-Credentials"))
		}
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	s := newSite(t, rig.New(t, `{}`).DB)
	for _, address := range []string{
		"", "/back", "http://chat.example.org/", "javascript:alert(1)", "JavaScript://x/%0aalert(1)", "data:text/html,x",
		"https://a.example.org/#x", "https://good.example.org@bad.example.org/", "https:///x", "https://é.example.org/",
		"https://%C3%A9.example.org/", "http://127.0.0.1.example.org/", "https://a.example.org/\r\nX: y",
	} {
		s.register("", address).is(400, "invalid_redirect_uri")
	}
	s.register("").is(400, "redirect_uris is empty")
	s.register("", "cursor://anysphere.cursor/oauth", "com.example.app:/back", "http://localhost/").is(201, "")
	s.register("Safe\u202egnp.exe", callback).is(400, "printable")
	s.register("", callback+strings.Repeat("a", 800)).is(400, "768 bytes")
	s.register(strings.Repeat("a", 1<<20), callback).is(400, "16 KiB")

	forged := client{Redirects: []string{"javascript:alert(1)"}}.id()
	for _, c := range [][3]string{
		{"client_id", "", "client_id"}, {"client_id", forged, "client_id"}, {"redirect_uri", "", "redirect_uri"},
		{"redirect_uri", callback + "&x", "redirect_uri"}, {"redirect_uri", "https://chat.example.org:8/callback?from=errand", "redirect_uri"},
		{"redirect_uri", "http://localhost:1/back", "redirect_uri"}, {"redirect_uri", "http://127.0.0.1:2/back/", "redirect_uri"},
		{"response_type", "token", "response_type"}, {"code_challenge", "", "S256"}, {"code_challenge_method", "plain", "S256"},
		{"resource", "https://other.example.com/mcp", "another resource"}, {"state", strings.Repeat("s", 3000), "2800 bytes"},
	} {
		for _, method := range []string{"GET ", "POST "} {
			s.ask(method+s.authorize(c[0], c[1]), "decision=allow", "Cookie", s.cookie).is(400, c[2])
		}
	}
	s.ask("POST "+s.authorize()+"&state=2", "decision=allow", "Cookie", s.cookie).is(400, "twice")
	s.ask("POST "+s.authorize(), "decision=allow", "Cookie", s.cookie, "Sec-Fetch-Site", "same-site").is(401, "another site")
	_, token, err := access.CreateToken(t.Context(), s.db, access.Principal{Name: "bot", Role: access.Agent}, 0)
	check(t, err)
	s.ask("POST "+s.authorize(), "decision=allow", "Authorization", "Bearer "+string(token)).is(400, "in a browser")
	rig.Equal(t, "", s.stored())
	rig.Equal(t, "127.0.0.1:50123", s.decide("deny", "redirect_uri", "http://127.0.0.1:50123/back").Host)

	code, other := s.code(), s.register("Other", callback).field("client_id")
	for _, c := range [][3]string{
		{"code_verifier", "", "code_verifier"}, {"code_verifier", verifier + "x", "code_verifier"}, {"code", "x", "not known"},
		{"client_id", other, "another client"}, {"client_id", "", "invalid_client"}, {"grant_type", "password", "unsupported"},
		{"redirect_uri", "http://127.0.0.1:1/back", "redirect_uri"}, {"resource", origin + "/v1", "invalid_target"},
	} {
		s.redeem(code, c[0], c[1]).is(400, c[2])
	}
	s.redeem("", "grant_type", refreshGrant, "refresh_token", code).is(400, "cannot stand for")
	issued := s.redeem(code).is(200, "")
	s.refresh(issued, "client_id", other).is(400, "another client")
	s.use(issued).is(200, "ada")
}

func TestTokensRotateAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, store.New(t.TempDir()))
		late, first := s.code(), s.redeem(s.code())
		time.Sleep(accessLife)
		s.redeem(late).is(400, "code has expired")
		s.use(first).is(401, "expired")
		second := s.refresh(first).is(200, "")
		time.Sleep(repeatWindow - time.Second)
		rig.Equal(t, second.field("refresh_token"), s.refresh(first).field("refresh_token"))
		s.use(second).is(200, "ada")
		time.Sleep(time.Second)
		s.refresh(first).is(400, "used before")
		s.use(second).is(401, "")
		s.refresh(second).is(400, "has ended")

		first = s.redeem(s.code())
		third := s.refresh(s.refresh(first))
		s.refresh(first).is(400, "used before") // at once, but it is not the latest that was used
		s.use(third).is(401, "")

		lasting := s.redeem(s.code())
		s.cookie = s.signIn(access.Principal{Name: "brief", Role: access.Agent, Only: []string{"a.*"}}, time.Minute)
		brief := s.redeem(s.code()).is(200, `"expires_in":60`)
		s.use(brief).is(200, `"only":["a.*"]`)
		time.Sleep(time.Minute)
		s.refresh(brief).is(400, "has ended")
		time.Sleep(grantLife - 2*time.Minute)
		lasting = s.refresh(lasting).is(200, `"expires_in":60`)
		time.Sleep(time.Minute)
		s.use(lasting).is(401, "")
	})
}

func TestRefreshesSideBySideAgree(t *testing.T) {
	s := newSite(t, rig.New(t, `{}`).DB)
	first, answers := s.redeem(s.code()), make([]answer, 10)
	var wg sync.WaitGroup
	for i := range answers {
		wg.Go(func() { answers[i] = s.refresh(first) })
	}
	wg.Wait()
	for _, a := range answers {
		s.use(a.is(200, answers[0].field("refresh_token"))).is(200, "ada")
	}
	s.use(first).is(401, "replaced")
}

func TestEndingAGrant(t *testing.T) {
	s := newSite(t, rig.New(t, `{}`).DB)
	stranger := s.signIn(access.Principal{Name: "bob", Role: access.Admin}, 0)
	issued := s.redeem(s.code())
	page := s.ask("GET /auth/account", "", "Cookie", s.cookie).is(200, "Chat &lt;b&gt;")
	id := regexp.MustCompile(`grant_\w+`).FindString(page.Body.String())
	s.ask("GET /auth/account", "", "Cookie", stranger).is(200, "None.")
	s.ask("POST /auth/account", "end="+id, "Cookie", stranger).is(303, "")
	s.use(issued).is(200, "ada")
	s.ask("POST /auth/account", "end="+id, "Cookie", s.cookie).is(303, "")
	s.use(issued).is(401, "")

	for _, end := range []func(answer){
		func(a answer) { s.ask("POST /oauth/revoke", "token="+a.field("access_token")).is(200, "") },
		func(a answer) { s.ask("POST /oauth/revoke", "token="+a.field("refresh_token")).is(200, "") },
		func(answer) {
			_, err := RevokeGrants(t.Context(), s.db, "Ada")
			check(t, err)
		},
		func(answer) {
			_, err := tokens.Revoke(t.Context(), s.db, "ada")
			check(t, err)
		},
	} {
		issued := s.redeem(s.code()).is(200, "")
		end(issued)
		s.use(issued).is(401, "")
		s.refresh(issued).is(400, "invalid_grant")
	}
	s.ask("POST /oauth/revoke", "token=unknown").is(200, "")

	s.cookie = stranger
	for range maxGrants + 5 {
		s.code()
	}
	rig.Equal(t, fmt.Sprint(maxGrants), strings.Count(s.stored(), " bob "))
}
