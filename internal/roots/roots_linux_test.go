package roots

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// issue returns a certificate with its chain, less the root. With no issuer it signs itself.
func issue(t *testing.T, issuer *tls.Certificate, c x509.Certificate) *tls.Certificate {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if c.NotAfter.IsZero() {
		c.NotAfter = time.Now().Add(time.Hour)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: &c, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &c, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	above := issuer.Certificate[:max(len(issuer.Certificate)-1, 0)]
	if c.IsCA {
		above = issuer.Certificate
	}
	return &tls.Certificate{Certificate: append([][]byte{der}, above...), Leaf: leaf, PrivateKey: key}
}

func authority(name string) x509.Certificate {
	return x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true}
}

func encoded(kind string, headers map[string]string, all ...*tls.Certificate) (text []byte) {
	for _, c := range all {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: kind, Headers: headers, Bytes: c.Leaf.Raw})...)
	}
	return text
}

// There is one test, since a process reads the system's roots once.
func TestEveryChainGetsGosOwnVerdict(t *testing.T) {
	past := time.Now().Add(-time.Hour)
	old, narrow := authority("old"), authority("narrow")
	old.NotAfter, narrow.PermittedDNSDomains = past, []string{"other.test"}
	root, inFolder := issue(t, nil, authority("root")), issue(t, nil, authority("in the folder"))
	expired, constrained := issue(t, nil, old), issue(t, nil, narrow)
	headed, mistyped := issue(t, nil, authority("headed")), issue(t, nil, authority("mistyped"))
	text := encoded("CERTIFICATE", nil, expired, constrained, root)
	text = append(text, encoded("CERTIFICATE", map[string]string{"A": "b"}, headed)...)
	text = append(text, encoded("TRUSTED CERTIFICATE", nil, mistyped)...)
	file, folder := filepath.Join(t.TempDir(), "bundle"), t.TempDir()
	if err := errors.Join(os.WriteFile(file, text, 0o600),
		os.WriteFile(filepath.Join(folder, "a"), encoded("CERTIFICATE", nil, inFolder), 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", file)
	t.Setenv("SSL_CERT_DIR", folder)

	site := x509.Certificate{DNSNames: []string{"shop.test"}}
	byAddress := x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	ended, forClients := site, site
	ended.NotAfter, forClients.ExtKeyUsage = past, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	plain := issue(t, issue(t, root, authority("between")), site)
	if named := namedBy([]*x509.Certificate{issue(t, root, site).Leaf}, readBundle()); !named.Equal(poolOf(root)) {
		t.Error("a chain did not name its root alone")
	}
	for _, c := range []struct {
		name, host string
		shown      *tls.Certificate
		trusted    bool
	}{
		{"a root", "shop.test", issue(t, root, site), true},
		{"an intermediate", "shop.test", plain, true},
		{"an address", "127.0.0.1", issue(t, root, byAddress), true},
		{"a root in the folder", "shop.test", issue(t, inFolder, site), true},
		{"another name", "other.test", plain, false},
		{"a name for an address", "127.0.0.1", plain, false},
		{"another address", "127.0.0.2", issue(t, root, byAddress), false},
		{"no name", "", plain, false},
		{"expired", "shop.test", issue(t, root, ended), false},
		{"for clients", "shop.test", issue(t, root, forClients), false},
		{"signed by itself", "shop.test", issue(t, nil, site), false},
		{"a root's name and another key", "shop.test", issue(t, issue(t, nil, authority("root")), site), false},
		{"an issuer that is no authority", "shop.test", issue(t, issue(t, root, site), site), false},
		{"an expired root", "shop.test", issue(t, expired, site), false},
		{"a root for other names", "shop.test", issue(t, constrained, site), false},
		{"a block with headers", "shop.test", issue(t, headed, site), false},
		{"a block of another type", "shop.test", issue(t, mistyped, site), false},
	} {
		ours, gos := answers(c.host, c.shown)
		if ours != gos || (ours == "HTTP/2.0") != c.trusted {
			t.Errorf("%s: got %s, and Go %s", c.name, ours, gos)
		}
	}
}

func poolOf(c *tls.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.Leaf)
	return pool
}

// answers returns the protocol or the error that each transport gets from a server on loopback, whatever the host.
func answers(host string, shown *tls.Certificate) (ours, gos string) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{*shown}}, true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	answer := func(t *http.Transport) string {
		defer t.CloseIdleConnections()
		resp, err := (&http.Client{Transport: t}).Get("https://" + host + ":443")
		if err != nil {
			text := fmt.Sprintf("%T %v", errors.Unwrap(err), err)
			return regexp.MustCompile(`current time \S+`).ReplaceAllString(text, "")
		}
		resp.Body.Close()
		return resp.Proto
	}
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	transport := func() *http.Transport {
		return &http.Transport{DialContext: dial, ForceAttemptHTTP2: true, TLSHandshakeTimeout: time.Minute}
	}
	return answer(Lazily(transport())), answer(transport())
}
