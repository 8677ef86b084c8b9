package publicnet_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/testing/rig"
)

// TestMain makes every name lead to this machine, as a stranger's DNS could. No query or request leaves it.
func TestMain(m *testing.M) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		_ = os.Unsetenv(name)
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answerLoopback(server)
		return client, nil
	}}
	m.Run()
}

// answerLoopback answers one DNS query on a stream: 127.0.0.1 for the type A, and nothing for another.
func answerLoopback(conn net.Conn) {
	defer conn.Close()
	const header = 2 + 12 // with the stream's length
	query := make([]byte, 512)
	if n, _ := conn.Read(query); n <= header {
		return
	}
	end := header + strings.IndexByte(string(query[header:]), 0) + 5
	reply := query[:end]
	copy(reply[4:], []byte{0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0})
	if reply[end-3] == 1 {
		reply[9] = 1
		reply = append(reply, 0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1)
	}
	reply[0], reply[1] = 0, byte(len(reply)-2)
	_, _ = conn.Write(reply)
}

const (
	named    = `["http://acme.example.com:*"]`
	wildcard = `["http://*.example.com:*"]`
)

// site is a tenant's server, which has a public name and a private address.
type site struct {
	*rig.Rig
	t        *testing.T
	url      string
	requests atomic.Int32
}

func newSite(t *testing.T, auth string, serve http.HandlerFunc) *site {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 40))
	s := &site{Rig: rig.New(t, `{"max_retries":0}`), t: t}
	s.url = strings.Replace(rig.Listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		serve(w, r)
	})), "127.0.0.1", "acme.example.com", 1)
	s.Set("production_endpoint", `"https://your-site.example.com"`)
	s.Set("allow_http", "true")
	s.Set("tenant_endpoints", named)
	s.Set("auth", auth)
	return s
}

func (s *site) connect(rt *errand.Runtime, members string) error {
	_, err := rt.Connect(s.t.Context(), "acme", "shop", fmt.Appendf(nil, `{%s,"base_url":%q}`, members, s.url))
	return err
}

func (s *site) call(rt *errand.Runtime) error {
	call := rig.Call("orders.list", `{}`)
	call.Tenant = "acme"
	_, err := rt.Exec(s.t.Context(), call)
	return err
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) refused(err error) {
	s.t.Helper()
	if e, _ := errors.AsType[*errand.Error](err); e == nil || e.Category != "policy_denied" ||
		!strings.Contains(e.Message, "leads to a private address") || !strings.Contains(e.Hint, "tenant_endpoints") {
		s.t.Errorf("the error is %#v", err)
	}
}

func giveToken(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"access_token":"minted","token":"minted","expires_in":3600}`)
}

func TestNoCredentialReachesAPrivateAddressUnderAWildcard(t *testing.T) {
	private, _ := rsa.GenerateKey(rand.Reader, 2048)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})
	const oauth, client = `{"type":"oauth2","token_url":"/token"}`, `"client_id":"c","client_secret":"a-secret"`
	tls := fmt.Sprintf(`"tls":{"certificate":%q,"key":%q}`, certificate, key)
	for name, c := range map[string]struct {
		auth, members string
		// mints means that connecting asks for a token.
		mints bool
	}{
		"bearer":  {`{"type":"bearer"}`, `"access_token":"a-key"`, false},
		"refresh": {oauth, client + `,"access_token":"old","refresh_token":"a-refresh","expires_in":0`, false},
		"client":  {oauth, client, true},
		"login": {`{"type":"login","token_url":"/token","login":{"body":{"p":"{password}"},"token":".token"}}`,
			`"login":{"password":"a-secret"}`, true},
		"jwt_bearer": {`{"type":"jwt_bearer","token_url":"/token"}`,
			fmt.Sprintf(`"client_email":"a@example.com","private_key":%q`, key), true},
		"github_app": {`{"type":"github_app"}`, fmt.Sprintf(`"app_id":1,"installation_id":2,"private_key":%q`, key), true},
		"aws_sigv4": {`{"type":"aws_sigv4","region":"eu-west-1","service":"s3"}`,
			`"AccessKeyId":"AKID","SecretAccessKey":"a-secret"`, false},
		"certificate":           {`{"type":"none","tls":true}`, tls, false},
		"certificate and token": {`{"type":"oauth2","token_url":"/token","tls":true}`, client + "," + tls, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.auth, giveToken)
			s.must(s.connect(s.Runtime, c.members))
			s.must(s.call(s.Runtime))
			s.must(s.connect(s.Runtime, c.members))
			before := s.requests.Load()
			s.Set("tenant_endpoints", wildcard)
			// The first has a connection open, and the second must dial.
			for _, rt := range []*errand.Runtime{s.Runtime, s.Another()} {
				s.refused(s.call(rt))
				if c.mints {
					s.refused(s.connect(rt, c.members))
				}
			}
			rig.Equal(t, "0", s.requests.Load()-before)
			s.Set("tenant_endpoints", named)
			s.must(s.call(s.Runtime)) // a refusal has not spent the grant
		})
	}
}

func TestASiteCannotRedirectToAnotherPrivateHost(t *testing.T) {
	s := newSite(t, `{"type":"bearer"}`, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+strings.Replace(r.Host, "acme", "inner", 1)+"/", http.StatusFound)
	})
	s.must(s.connect(s.Runtime, `"access_token":"a-key"`))
	s.refused(s.call(s.Runtime))
	rig.Equal(t, "1", s.requests.Load())
}
