package rig

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
)

// ClientAuthority issues client certificates.
type ClientAuthority struct{ root *tls.Certificate }

// NewClientAuthority makes one that nobody trusts yet.
func NewClientAuthority() (ClientAuthority, error) {
	root, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "errand test clients"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	return ClientAuthority{root}, err
}

// Pool returns what a server needs to trust it.
func (a ClientAuthority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.root.Leaf)
	return pool
}

// Issue returns a certificate for a name, and its key, as PEM.
func (a ClientAuthority) Issue(name string) (certificate, key string, err error) {
	leaf, err := issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, a.root)
	if err != nil {
		return "", "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(leaf.PrivateKey)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Certificate[0]})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), err
}
