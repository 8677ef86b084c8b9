//go:build e2e

package e2e

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/errand/errand/e2e/rig"
)

// certificate is that of every site. Chromium knows it by its pin, and other clients by its authority's file.
type certificate struct {
	server    *tls.Config
	roots     *x509.CertPool
	file, pin string
}

var siteCertificate = sync.OnceValues(func() (certificate, error) {
	authority, server, err := rig.Certify()
	if err != nil {
		return certificate{}, err
	}
	sum := sha256.Sum256(server.Certificates[0].Leaf.RawSubjectPublicKeyInfo)
	c := certificate{
		server: server, roots: x509.NewCertPool(),
		file: filepath.Join(suite.Dir, "site.pem"), pin: base64.StdEncoding.EncodeToString(sum[:]),
	}
	c.roots.AppendCertsFromPEM(authority)
	return c, os.WriteFile(c.file, authority, 0o600)
})

// siteOptions say how a site is set up. The zero value is one replica, and a provider whose ada is an approver.
type siteOptions struct {
	// Shape is "google" or "entra" for ID tokens with the claims of that provider.
	Shape string `json:"shape,omitempty"`
	// People changes the claims of a login, which is otherwise <login>@example.com. The claim org is free for tests.
	People map[string]map[string]any `json:"people,omitempty"`
	// replicas over 1 need an owner with teamEnv. They take requests in turn.
	replicas int
	// env is added to the replicas' environment, in which $SITE stands for the site's address.
	env []string
}

// site is errand-server as a team runs it: behind a proxy that ends TLS, with an OpenID provider on another site.
type site struct {
	owner       user
	url, issuer string
	// client trusts the proxy, keeps no cookie and follows no redirect.
	client *http.Client
	// trust is the environment in which errand and node trust the proxy.
	trust []string
}

// newSite serves the owner's project until the test ends.
func newSite(owner user, o siteOptions) *site {
	t := owner.t
	cert, err := siteCertificate()
	check(t, err)
	replicas, turn := make([]*url.URL, cmp.Or(o.replicas, 1)), new(atomic.Uint64)
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			to := replicas[turn.Add(1)%uint64(len(replicas))]
			if r.In.URL.Path == "/mcp" && r.In.Header.Get("Mcp-Protocol-Version") < "2026-07-28" {
				to = replicas[0] // a session of an earlier revision lives on one replica
			}
			r.SetURL(to)
			r.SetXForwarded()
			r.Out.Host = r.In.Host
		},
	})
	proxy.TLS, proxy.Config.ErrorLog = cert.server, log.New(io.Discard, "", 0)
	s := &site{
		owner: owner, url: "https://" + proxy.Listener.Addr().String(),
		trust: []string{"SSL_CERT_FILE=" + cert.file, "NODE_EXTRA_CA_CERTS=" + cert.file},
		client: &http.Client{
			Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: cert.roots}},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	s.issuer = startSiteProvider(t, s.url, o)
	for i := range replicas {
		machine := *owner.Project
		machine.Env = slices.Concat(owner.Env, s.settings(o))
		r, err := teamOf(user{&machine, t}).Serve(t.Context(), io.Discard)
		check(t, err)
		t.Cleanup(func() { r.Stop(os.Kill) })
		replicas[i], err = url.Parse(r.URL)
		check(t, err)
	}
	proxy.StartTLS()
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return s
}

func (s *site) settings(o siteOptions) []string {
	env := []string{
		"ERRAND_KEYRING=off", "ERRAND_OIDC_ISSUER=" + s.issuer, "ERRAND_OIDC_CLIENT_ID=console",
		"ERRAND_OIDC_CLIENT_SECRET=" + oidcSecret, "ERRAND_OIDC_CLI_CLIENT_ID=cli",
		"ERRAND_OIDC_ADMINS=email:root@example.com", "ERRAND_OIDC_AGENTS=email:bot@example.com",
		"ERRAND_OIDC_APPROVERS=email:ada@example.com, email:grace@example.com",
	}
	if o.Shape == "google" { // only the real issuer's address makes hd the default
		env = append(env, "ERRAND_OIDC_DOMAIN_CLAIM=hd", "ERRAND_OIDC_CLI_CLIENT_SECRET=of the device")
	}
	for _, entry := range o.env {
		env = append(env, strings.ReplaceAll(entry, "$SITE", s.url))
	}
	return env
}

// startSiteProvider names the provider localhost, so that to a browser it is another site than 127.0.0.1.
func startSiteProvider(t *testing.T, origin string, o siteOptions) string {
	check(t, suite.Install(t.Context(), "nodejs", "oidc-provider"))
	addr, err := freeAddress()
	check(t, err)
	_, port, _ := net.SplitHostPort(addr)
	options, err := json.Marshal(struct {
		siteOptions
		Host string `json:"host"`
	}{o, "localhost"})
	check(t, err)
	cmd := exec.Command(suite.Program("node"), suite.Path("e2e/testdata/team.mjs"),
		suite.Path(".tools/oidc-provider/node_modules/oidc-provider/lib/index.js"), port, origin, string(options))
	check(t, suite.servers.start(cmd, "http://"+addr+"/.well-known/openid-configuration"))
	return "http://localhost:" + port
}

// token makes a service token, with the flags of `token create`.
func (s *site) token(name string, flags ...string) string {
	t := s.owner.t
	t.Helper()
	out, err := teamOf(s.owner).ServerCommand(t.Context(), append([]string{"token", "create", name}, flags...)...).Output()
	check(t, err)
	return strings.TrimSpace(string(out))
}

// agent is a user of the command who has no project, and calls the site with this token, if any.
func (s *site) agent(t *testing.T, token string) user {
	return newUser(t, append([]string{"ERRAND_URL=" + s.url, "ERRAND_TOKEN=" + token, "ERRAND_KEYRING=off"}, s.trust...)...)
}

// do sends JSON to a route such as "GET /v1/whoami".
func (s *site) do(t *testing.T, token, route, body string) (status int, answer []byte) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, s.url+path, strings.NewReader(body))
	check(t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := s.client.Do(req)
	check(t, err)
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	check(t, err)
	return resp.StatusCode, answer
}

// signIn opens an address of a site as a browser with no cookies, and signs in at the provider.
// The page that follows may still be loading.
func (b browser) signIn(address, login string) {
	b.t.Helper()
	b.toProvider(address)
	b.answerProvider(login)
}

// answerProvider signs in on the provider's page, and consents.
func (b browser) answerProvider(login string) {
	b.t.Helper()
	b.write("[name=login]", login)
	b.write("[name=password]", "any\r")
	b.click("[value=consent] ~ button")
}

// toProvider drops every cookie, opens an address of a site, and follows the sign-in page to the provider's.
func (b browser) toProvider(address string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{})
	check(b.t, err)
	b.open(address)
	b.click("form[action='/auth/login'] button")
	b.await("[name=login]")
}
