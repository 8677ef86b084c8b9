package keys

import (
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// IsPEM reports whether text has a PEM block.
func IsPEM(text string) bool { return strings.Contains(text, "-----BEGIN ") }

// blocks reads PEM as it comes out of a variable or a form too, where its line breaks are written \n or are spaces.
func blocks(text string) (all []*pem.Block, err error) {
	if strings.Contains(text, "ENCRYPTED") {
		return nil, errors.New("is encrypted; give it without a passphrase, as `openssl pkey -in FILE` prints it")
	}
	text = strings.NewReplacer(`\r`, "\n", `\n`, "\n").Replace(text)
	for _, piece := range strings.Split(text, "-----BEGIN ")[1:] {
		kind, rest, _ := strings.Cut(piece, "-----")
		body, _, whole := strings.Cut(rest, "-----END ")
		lines := strings.Join(strings.Fields(body), "\n")
		block, _ := pem.Decode(fmt.Appendf(nil, "-----BEGIN %s-----\n%s\n-----END %[1]s-----\n", kind, lines))
		if !whole || block == nil {
			return nil, errors.New("is cut short or damaged")
		}
		all = append(all, block)
	}
	if all == nil {
		return nil, errors.New("is not PEM, which starts with -----BEGIN")
	}
	return all, nil
}

// RSA returns the key's private_key.
func (k Key) RSA() (*rsa.PrivateKey, error) {
	all, err := blocks(k.Get(PrivateKey))
	if err != nil {
		return nil, fmt.Errorf("%s %w", PrivateKey, err)
	}
	for _, block := range all {
		var key any
		switch block.Type {
		case "RSA PRIVATE KEY":
			key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
		case "PRIVATE KEY":
			key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
		}
		if key, ok := key.(*rsa.PrivateKey); ok && err == nil {
			return key, nil
		}
	}
	return nil, errors.New(PrivateKey + " holds no RSA private key")
}

// Pair returns the client certificate with its key.
func (k Key) Pair() (tls.Certificate, error) {
	var text [2][]byte
	for i, name := range []string{Certificate, CertificateKey} {
		all, err := blocks(k.Get(name))
		if err != nil {
			return tls.Certificate{}, fmt.Errorf("the %s %w", name, err)
		}
		for _, block := range all {
			text[i] = append(text[i], pem.EncodeToMemory(block)...)
		}
	}
	return tls.X509KeyPair(text[0], text[1])
}
