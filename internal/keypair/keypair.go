// Package keypair reads a certificate and its key from files that may be renewed.
package keypair

import (
	"bytes"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync"
)

// Files is a certificate chain and its key, in PEM. It is safe for concurrent use.
type Files struct {
	certificate, key string
	log              *slog.Logger

	mu sync.Mutex
	// read is what the files last held, and current the last pair that could be used.
	read    [2][]byte
	current *tls.Certificate
}

// Open fails unless the files can be used now.
func Open(certificate, key string, log *slog.Logger) (*Files, error) {
	f := &Files{certificate: certificate, key: key, log: log}
	if _, err := f.reload(); err != nil {
		return nil, err
	}
	return f, nil
}

// Current reads the files again, which costs far less than the handshake that it is for.
// They are renewed one after the other, so while they do not make a pair it returns the last that did.
func (f *Files) Current() *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	if changed, err := f.reload(); err != nil {
		f.log.Warn("the certificate's files cannot be used, so the earlier one stays", "file", f.certificate,
			"error", err.Error())
	} else if changed {
		f.log.Info("the certificate was renewed", "file", f.certificate, "expires", f.current.Leaf.NotAfter)
	}
	return f.current
}

// reload reports a fault in the files once.
func (f *Files) reload() (changed bool, err error) {
	certificate, err := os.ReadFile(f.certificate)
	key, keyErr := os.ReadFile(f.key)
	if f.current != nil && bytes.Equal(certificate, f.read[0]) && bytes.Equal(key, f.read[1]) {
		return false, nil
	}
	f.read = [2][]byte{certificate, key}
	if err := errors.Join(err, keyErr); err != nil {
		return false, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return false, err
	}
	f.current = &pair
	return true, nil
}
