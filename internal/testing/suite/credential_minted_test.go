package suite_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/rig"
)

var signingKey = sync.OnceValues(func() (*rsa.PrivateKey, string) {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	return key, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
})

// minter is a shop that gives tokens for an hour at any path with "token" in it.
type minter struct {
	keeper
	asked []fakeapi.Request
	// steps treat the next requests for a token.
	steps []fakeapi.Step
}

func withMinter(t *testing.T, name, settings string, test func(*testing.T, *minter)) {
	ownCredentials(t)
	signingKey() // outside the bubble
	both.Run(t, name, `{"on_401":"refresh_and_retry"}`, func(t *testing.T, r *rig.Rig) {
		m := &minter{keeper: keeperOf(t, r)}
		r.Set("auth", settings)
		r.Shop.Next = m.next
		test(t, m)
	})
}

func (m *minter) next(r fakeapi.Request) (step fakeapi.Step) {
	if !strings.Contains(r.URI, "token") {
		return step
	}
	if m.asked = append(m.asked, r); len(m.steps) > 0 {
		step, m.steps = m.steps[0], m.steps[1:]
		return step
	}
	return fakeapi.Step{Status: 200, Header: map[string]string{"X-Session": fmt.Sprint("session-", len(m.asked))},
		Body: fmt.Sprintf(`{"access_token":"minted-%d","token":"minted-%[1]d","expires_in":3600,"expires_at":%q}`,
			len(m.asked), time.Now().Add(time.Hour).Format(time.RFC3339))}
}

// connect does what `auth connect --stdin` does with this object.
func (m *minter) connect(tenant string, given map[string]any) error {
	ctx, s := m.t.Context(), m.Service(m.Project, nil)
	text, _ := json.Marshal(given)
	offer, err := auth.ParseOffer(text)
	m.must(err)
	target, err := auth.FindTarget(ctx, m.Project, s.Catalog, "shop")
	m.must(err)
	x, err := s.TokenExchange(target.Integration, tenant)
	m.must(err)
	c, err := target.Obtain(ctx, x, offer, auth.Consent{})
	if err == nil {
		m.store(tenant, *c)
	}
	return err
}

// claims checks an assertion's signature with another library, and returns what it says.
func (m *minter) claims(assertion string) (claims map[string]any, keyID string) {
	m.t.Helper()
	key, _ := signingKey()
	token, err := jwt.ParseSigned(assertion, []jose.SignatureAlgorithm{jose.RS256})
	m.must(err)
	m.must(token.Claims(&key.PublicKey, &claims))
	return claims, token.Headers[0].KeyID
}

func serviceAccount(tokenURI string) map[string]any {
	_, text := signingKey()
	return map[string]any{"type": "service_account", "project_id": "p", "private_key_id": "k1", "private_key": text,
		"client_email": "robot@p.example", "client_id": "1", "token_uri": tokenURI, "universe_domain": "example"}
}

const loginSettings = `{"type":"login","token_url":"/token","login":{"token":".token","expires_in":".expires_in",
	"body":{"user":"{username}","pass":"{password}","remember":true}}}`

func TestLogin(t *testing.T) {
	password := `p"a\ss {username} &é`
	withMinter(t, "a secret stays text, and a token lasts its life", loginSettings, func(t *testing.T, m *minter) {
		m.must(m.connect("acme", map[string]any{"username": "ada", "password": password}))
		rig.Equal(t, `{"user":"ada","pass":"p\"a\\ss {username} \u0026é","remember":true}`, m.asked[0].Body)
		m.sends("acme", "minted-1")
		time.Sleep(58 * time.Minute)
		m.sends("acme", "minted-1")
		time.Sleep(90 * time.Second)
		m.sends("acme", "minted-2")
		_ = m.Fails(ordersOf("other"), "auth", errand.Failed)
	})
	withMinter(t, "a form, a query, basic and a token in a header", `{"type":"login","token_url":"/token?v=1",
		"name":"X-Auth","login":{"token":"$headers[\"x-session\"]","expires_at":".expires_at","basic":"{id}:{pin}",
		"form":{"p":"{pin}"},"query":{"q":"{pin}"}}}`, func(t *testing.T, m *minter) {
		m.must(m.connect("", map[string]any{"login": map[string]any{"id": 7, "pin": "a&b=c d"}}))
		user, pin, _ := (&http.Request{Header: m.asked[0].Header}).BasicAuth()
		rig.Equal(t, "/token?v=1&q=a%26b%3Dc+d p=a%26b%3Dc+d 7 a&b=c d", m.asked[0].URI, m.asked[0].Body, user, pin)
		time.Sleep(30 * time.Minute)
		m.Succeeds(ordersOf(""))
		rig.Equal(t, "[ session-1]", m.Sent("X-Auth"))
	})
	withMinter(t, "a refusal quotes no secret, and stores nothing", loginSettings, func(t *testing.T, m *minter) {
		echo, _ := json.Marshal(map[string]string{"message": "wrong password " + password})
		m.steps = []fakeapi.Step{{Status: 401, Body: string(echo)}, {Status: 200, Body: `{"jwt":"elsewhere"}`}}
		given := map[string]any{"username": "ada", "password": password}
		rig.Says(t, m.connect("", given).Error(), "401", "wrong password [REDACTED]")
		m.steps = append(m.steps[:0], fakeapi.Step{Status: 200, Body: "null"})
		rig.Says(t, m.connect("", given).Error(), "no usable token at .token")
		rig.Says(t, m.connect("", map[string]any{"username": "ada"}).Error(), "has no password")
		rig.Says(t, m.Fails(ordersOf(""), "auth", errand.Failed).Hint, "SHOP_PASSWORD and SHOP_USERNAME")
	})
	withMinter(t, "from variables, runtimes share a token until the key changes", loginSettings, func(t *testing.T, m *minter) {
		m.write(".env", "SHOP_USERNAME=ada\nSHOP_PASSWORD=first-password\n")
		m.sends("", "minted-1")
		m.Runtime = m.Another()
		m.sends("", "minted-1")
		m.Answer(1, 401)
		m.sends("", "minted-2")
		m.write(".env", "SHOP_USERNAME=bob\nSHOP_PASSWORD=other-password-2\n")
		m.sends("", "minted-3")

		time.Sleep(59*time.Minute + 10*time.Second)
		m.steps = []fakeapi.Step{{Status: 400}}
		m.sends("", "minted-3") // it still works
		time.Sleep(time.Minute)
		m.steps = []fakeapi.Step{{Status: 401}}
		rig.Says(t, m.Fails(ordersOf(""), "auth", errand.Failed).Hint, ".env")
		m.sends("", "minted-6")
		stored, err := m.Stored(t.Context())
		rig.Equal(t, "0 <nil>", len(stored), err)

		m.write(".env", "SHOP_USERNAME=bob\n")
		rig.Says(t, m.Fails(ordersOf(""), "auth", errand.Failed).Hint, "set SHOP_PASSWORD")
	})
	withMinter(t, "an edit of the project does not move a stored password", loginSettings, func(t *testing.T, m *minter) {
		m.must(m.connect("", map[string]any{"username": "ada", "password": password}))
		m.Set("auth", strings.Replace(loginSettings, "/token", "/stolen-token", 1))
		time.Sleep(2 * time.Hour)
		m.sends("", "minted-2")
		rig.Equal(t, "/token", m.asked[1].URI)
	})
}

func TestServiceAccount(t *testing.T) {
	settings := `{"type":"oauth2","token_url":"/token","scopes":["read","write"],"subject":"ada@p.example"}`
	withMinter(t, "its JSON connects as it is", settings, func(t *testing.T, m *minter) {
		m.must(m.connect("", serviceAccount(m.URL+"/own-token")))
		form, _ := url.ParseQuery(m.asked[0].Body)
		claims, keyID := m.claims(form.Get("assertion"))
		rig.Equal(t, "urn:ietf:params:oauth:grant-type:jwt-bearer k1 robot@p.example ada@p.example read write "+
			m.URL+"/own-token", form.Get("grant_type"), keyID, claims["iss"], claims["sub"], claims["scope"], claims["aud"])
		m.sends("", "minted-1")
	})
	withMinter(t, "a tenant's does not choose the address", settings, func(t *testing.T, m *minter) {
		m.must(m.connect("acme", serviceAccount(m.URL+"/own-token")))
		rig.Equal(t, "/token", m.asked[0].URI)
	})
	withMinter(t, "its key and its token are masked", settings, func(t *testing.T, m *minter) {
		account := serviceAccount("")
		m.must(m.connect("", account))
		echo, _ := json.Marshal([]any{account["private_key"], "minted-1", account["client_email"]})
		m.Serve("application/json", string(echo))
		rig.Equal(t, `["[REDACTED]","[REDACTED]","robot@p.example"]`, m.Succeeds(ordersOf("")).Data)
	})
	withMinter(t, "a new token is the same account", settings, func(t *testing.T, m *minter) {
		m.Set("execution_policy", `{"on_401":"refresh_and_retry","idempotency":{"mode":"dynamic"}}`)
		m.Shop.HonoursKeys = true
		m.must(m.connect("", serviceAccount("")))
		m.Shop.Script(fakeapi.Step{Drop: true}, fakeapi.Step{Status: 401})
		m.Succeeds(rig.Call("orders.create", `{"body":{"item":"tea"}}`))
		sent := m.Sent("Authorization")
		rig.Equal(t, "Bearer minted-2 1", sent[len(sent)-1], len(m.Shop.Effects()))
	})
	withMinter(t, "a variable may name its file", `{"type":"jwt_bearer","env":["ACCOUNT"]}`, func(t *testing.T, m *minter) {
		text, _ := json.MarshalIndent(serviceAccount(m.URL+"/token"), "", "  ")
		m.write("account.json", "\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n"))
		m.write(".env", "ACCOUNT=account.json")
		m.sends("", "minted-1")
		m.write(".env", "ACCOUNT=a-secret-of-another-kind")
		if e := m.Fails(ordersOf(""), "auth", errand.Failed); strings.Contains(e.Error(), "a-secret") {
			t.Error(e)
		}
	})
}

func TestGitHubApp(t *testing.T) {
	withMinter(t, "each installation has its token", `{"type":"github_app"}`, func(t *testing.T, m *minter) {
		_, key := signingKey()
		for tenant, written := range map[string]string{
			"1": key, "2": strings.ReplaceAll(key, "\n", `\n`), "3": strings.ReplaceAll(key, "\n", " "),
			"4": strings.ReplaceAll(key, "\n", "\r\n"),
		} {
			m.must(m.connect(tenant, map[string]any{"app_id": 123456789, "installation_id": tenant, "private_key": written}))
			asked := m.asked[len(m.asked)-1]
			claims, _ := m.claims(strings.TrimPrefix(asked.Header.Get("Authorization"), "Bearer "))
			now := float64(time.Now().Unix())
			rig.Equal(t, "/app/installations/"+tenant+"/access_tokens 123456789 -60 480",
				asked.URI, claims["iss"], claims["iat"].(float64)-now, claims["exp"].(float64)-now)
			m.sends(tenant, fmt.Sprint("minted-", len(m.asked)))
		}
		time.Sleep(time.Hour)
		m.sends("1", "minted-5")

		for want, given := range map[string]map[string]any{
			"must be a number":       {"app_id": 1, "installation_id": "1/../2", "private_key": key},
			"has no installation_id": {"app_id": 1, "private_key": key},
			"cut short":              {"app_id": 1, "installation_id": 1, "private_key": key[:200]},
			"is encrypted":           {"app_id": 1, "installation_id": 1, "private_key": strings.ReplaceAll(key, "RSA", "ENCRYPTED")},
		} {
			rig.Says(t, m.connect("1", given).Error(), want)
		}
		m.sends("1", "minted-5")
	})
}
