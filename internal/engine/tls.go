package engine

import (
	"crypto/tls"
	"errors"

	"github.com/errand/errand/internal/auth/clientcert"
	"github.com/errand/errand/internal/fault"
)

// CertificateFailure returns the failure for a handshake in which one side refused the other's certificate, or nil
// for any other error. A retry would fare no better.
func CertificateFailure(server string, err error, sent bool) *AttemptFailure {
	var e *fault.Error
	arrival := Unsent
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case untrusted:
		e = fault.Hinted(fault.New(fault.Network, "the certificate of %s is not trusted: %w", server, err),
			"if a private authority signed it, set SSL_CERT_FILE to that authority's certificate")
		if sent {
			arrival = Maybe
		}
	case clientcert.Refused(err): // the server has not read what was written
		e = fault.Hinted(fault.New(fault.Auth, "%s wants a client certificate that it trusts: %w", server, err),
			`set "tls": true under "auth" in manifest.json, and give a certificate that the provider knows`)
	default:
		return nil
	}
	return &AttemptFailure{Err: e, Reason: e.Message, Arrival: arrival}
}
