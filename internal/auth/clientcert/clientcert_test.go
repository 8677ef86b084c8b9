package clientcert

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/text/redact"
)

func selfSigned(t *testing.T, name string, life time.Duration) keys.Key {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(life)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	return keys.Key{
		keys.Certificate:    redact.Sealed(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		keys.CertificateKey: redact.Sealed(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}

func TestARenewalKeepsTheAccountAndNotTheConnections(t *testing.T) {
	var pool Pool
	base, pair := &http.Transport{}, selfSigned(t, "acme", time.Hour)
	first, _ := pool.For(base, pair)
	again, _ := pool.For(base, pair)
	renewed, _ := pool.For(base, selfSigned(t, "acme", time.Hour))
	other, _ := pool.For(base, selfSigned(t, "bolt", time.Hour))
	if first != again || renewed.Transport == first.Transport || renewed.Account != first.Account || other.Account == first.Account {
		t.Errorf("got %+v, %+v, %+v and %+v", first, again, renewed, other)
	}
}

func TestUnusableCertificates(t *testing.T) {
	mixed := selfSigned(t, "acme", time.Hour)
	mixed[keys.CertificateKey] = selfSigned(t, "acme", time.Hour)[keys.CertificateKey]
	for want, pair := range map[string]keys.Key{
		"expired at": selfSigned(t, "acme", -time.Hour), "does not match": mixed, "is not PEM": {keys.Certificate: "me.p12"},
	} {
		if _, err := new(Pool).For(&http.Transport{}, pair); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestRefused(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	base := server.Client().Transport.(*http.Transport)
	stranger, _ := new(Pool).For(base, selfSigned(t, "acme", time.Hour))
	for _, transport := range []*http.Transport{base, stranger.Transport} {
		conn, err := tls.Dial("tcp", server.Listener.Addr().String(), transport.TLSClientConfig)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Read(make([]byte, 1)); !Refused(err) {
			t.Errorf("%v is not taken for a refusal", err)
		}
		conn.Close()
	}
	if Refused(io.ErrUnexpectedEOF) {
		t.Error("a lost reply is taken for a refusal")
	}
}
