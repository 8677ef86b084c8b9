// Package clientcert gives each client certificate a transport of its own. A connection keeps the identity that it
// was opened with, so a shared pool would lend one tenant's to another.
package clientcert

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/fault"
)

// A server with more certificates in use than this parses some of them again.
const maxKept = 4096

// Identity is a client certificate, ready for use.
type Identity struct {
	Transport *http.Transport
	// ID is this certificate's alone. Account is the same for its renewals.
	ID, Account string

	leaf *x509.Certificate
}

// Pool keeps the transports. The zero value is ready, and it is safe for concurrent use.
type Pool struct {
	mu   sync.Mutex
	kept map[slot]*Identity
}

type slot struct {
	base *http.Transport
	id   string
}

// For returns the identity of a certificate and its key, whose transport has the settings of base.
func (p *Pool) For(base http.RoundTripper, pair keys.Key) (*Identity, error) {
	plain, ok := base.(*http.Transport)
	if !ok || plain.DialTLSContext != nil {
		return nil, fault.New(fault.Config,
			"a client certificate needs Options.Transport to be an *http.Transport that makes its own TLS connections")
	}
	at := slot{plain, vault.Name(pair.Get(keys.Certificate), pair.Get(keys.CertificateKey))}
	p.mu.Lock()
	identity := p.kept[at]
	p.mu.Unlock()
	if identity == nil {
		certificate, err := pair.Pair()
		if err != nil {
			return nil, fault.New(fault.Auth, "the client certificate cannot be used: %w", err)
		}
		leaf := certificate.Leaf
		identity = p.keep(at, &Identity{
			Transport: presenting(plain, &certificate), ID: at.id, leaf: leaf,
			Account: "cert_" + vault.Name(string(leaf.RawIssuer), string(leaf.RawSubject), names(leaf))[:12],
		})
	}
	if ended := identity.leaf.NotAfter; time.Now().After(ended) {
		return nil, fault.New(fault.Auth, "the client certificate expired at %s", ended.Format(time.RFC3339))
	}
	return identity, nil
}

// names returns a certificate's alternative names, which tell workloads apart whose subject is empty.
func names(leaf *x509.Certificate) string {
	all := slices.Concat(leaf.DNSNames, leaf.EmailAddresses)
	for _, uri := range leaf.URIs {
		all = append(all, uri.String())
	}
	return strings.Join(all, " ")
}

func (p *Pool) keep(at slot, identity *Identity) *Identity {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kept == nil || len(p.kept) >= maxKept {
		p.closeLocked()
	}
	p.kept[at] = cmp.Or(p.kept[at], identity)
	return p.kept[at]
}

// Close ends the idle connections.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeLocked()
}

func (p *Pool) closeLocked() {
	for _, identity := range p.kept {
		identity.Transport.CloseIdleConnections()
	}
	p.kept = map[slot]*Identity{}
}

func presenting(base *http.Transport, certificate *tls.Certificate) *http.Transport {
	t := base.Clone()
	if len(t.TLSNextProto) > 0 { // these functions would share the base's HTTP/2 connections
		t.TLSNextProto, t.ForceAttemptHTTP2 = nil, true
	}
	t.TLSClientConfig = cmp.Or(t.TLSClientConfig, &tls.Config{})
	t.TLSClientConfig.ClientSessionCache = nil // a resumed session has the identity that began it
	t.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return certificate, nil
	}
	return t
}

// Refused reports whether a server ended the handshake over the client's certificate, or the lack of one. Under TLS
// 1.3 a client hears that only after it has written its request, which the server has not read.
func Refused(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	// crypto/tls does not export the type of an alert that it has received.
	return ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}
