// Package roots verifies a server's certificate without first parsing every authority that the system has.
//
// On Linux, crypto/x509 reads a bundle and two folders before the first handshake, which takes longer than all the rest
// of a command. Here a chain is tried against those of the bundle that it names. They are among Go's own roots, so Go
// would accept what they do. Any other chain gets Go's whole verification, and its error.
package roots

import (
	"bytes"
	"cmp"
	"context"
	"crypto/fips140"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync"
)

// Lazily makes a new transport verify in this way, except inside a proxy's tunnel, and returns it. The transport must
// have a DialContext, a TLSHandshakeTimeout and no RootCAs.
//
// It is not for a library, whose program may have told crypto/x509 to use other roots than the system's.
func Lazily(t *http.Transport) *http.Transport {
	// Other systems verify by themselves. In FIPS mode crypto/tls has further rules, which it does not export.
	if runtime.GOOS == "linux" && !fips140.Enabled() {
		t.DialTLSContext = (&dialer{t, sync.OnceValue(readBundle)}).dial
	}
	return t
}

type dialer struct {
	transport *http.Transport
	bundle    func() [][]byte
}

// dial has a config for each connection, since the state of one does not name a host that is an IP address.
func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	go d.bundle() // it is read while the server is awaited
	conn, err := d.transport.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	config := cmp.Or(d.transport.TLSClientConfig.Clone(), &tls.Config{})
	if config.ServerName = host; host != "" { // any certificate would pass for no name, which crypto/tls refuses
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(s tls.ConnectionState) error { return d.verify(host, s.PeerCertificates) }
	}
	ctx, cancel := context.WithTimeout(ctx, d.transport.TLSHandshakeTimeout)
	defer cancel()
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secured, nil
}

// verify has the options and the error of crypto/tls.
func (d *dialer) verify(host string, chain []*x509.Certificate) error {
	options := x509.VerifyOptions{DNSName: host, Roots: namedBy(chain, d.bundle()), Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err == nil {
		return nil
	}
	options.Roots = nil // all of the system's
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// namedBy returns the roots that have the name of one of a chain's issuers in them.
func namedBy(chain []*x509.Certificate, bundle [][]byte) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, der := range bundle {
		if !slices.ContainsFunc(chain, func(c *x509.Certificate) bool { return bytes.Contains(der, c.RawIssuer) }) {
			continue
		}
		if root, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(root)
		}
	}
	return pool
}

// readBundle returns the certificates, unparsed, of the one file that crypto/x509 would choose.
func readBundle() (certificates [][]byte) {
	files := []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	}
	if named := os.Getenv("SSL_CERT_FILE"); named != "" {
		files = []string{named}
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && len(block.Headers) == 0 {
				certificates = append(certificates, block.Bytes)
			}
		}
		break
	}
	return certificates
}
