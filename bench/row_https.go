package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/errand/errand/e2e/rig"
)

const systemBundle = "/etc/ssl/certs/ca-certificates.crt"

func execHTTPS(ctx context.Context, b *bench) ([]line, error) {
	authority, config, err := rig.Certify()
	if err != nil {
		return nil, err
	}
	// Loading the roots is much of a short HTTPS call, so both sides get the
	// real ones, and both keep their default folder of certificates as well.
	roots, err := os.ReadFile(systemBundle)
	if err != nil {
		return nil, err
	}
	bundle := filepath.Join(b.Dir, "bundle.pem")
	if err := os.WriteFile(bundle, append(roots, authority...), 0o600); err != nil {
		return nil, err
	}
	server := newServer()
	server.TLS, server.EnableHTTP2 = config, true
	server.StartTLS()
	defer server.Close()

	p, err := b.github(ctx, server.URL)
	if err != nil {
		return nil, err
	}
	p.Env = append(p.Env, "SSL_CERT_FILE="+bundle)
	ours, curl, err := b.besideCurl(ctx, p, server.URL, "--cacert", bundle)
	if err != nil {
		return nil, err
	}
	return []line{ratio("One `exec` over HTTPS", ours, "curl", curl, 0.4)}, nil
}
