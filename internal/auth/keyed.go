package auth

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"slices"

	"github.com/errand/errand/internal/auth/clientcert"
	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/auth/sigv4"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
)

// Identity returns the credential's client certificate, or nil.
func (c *Credential) Identity() *clientcert.Identity { return c.identity }

// Close ends the idle connections that were made with client certificates.
func (r *Resolver) Close() { r.certificates.Close() }

// takeCertificate takes the client certificate out of c's sources. It returns the exchange that shows it, since a token
// may be bound to it.
func (r *Resolver) takeCertificate(c *Credential, x *oauth.Exchange) (*oauth.Exchange, error) {
	i := slices.IndexFunc(c.from, func(s *source) bool { return s.auth.Type == keys.TLS })
	if i < 0 {
		return x, nil
	}
	s := c.from[i]
	identity, err := r.certificates.For(x.Transport, s.key)
	if err != nil {
		e := fault.From(err, fault.Auth)
		e.Hint = cmp.Or(e.Hint, "it comes from "+s.String())
		return nil, e
	}
	c.from, c.identity, c.secrets = slices.Delete(c.from, i, i+1), identity, append(c.secrets, s.key.Secrets()...)
	if len(c.from) == 0 && c.Source == "" {
		c.Source, c.advice = s.String(), "the provider refused the client certificate from "+s.String()+"; replace it"
	}
	with := *x
	with.Transport = identity.Transport
	return &with, nil
}

// addSigner has each of c's requests signed with a key. It takes the place of the signature until then.
func (c *Credential) addSigner(n Need, s *source) error {
	var named sigv4.Scope
	if u, err := url.Parse(n.Endpoint); err == nil {
		named = sigv4.ScopeOf(u.Hostname())
	}
	scope := sigv4.Scope{
		Region:  cmp.Or(s.auth.Region, named.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		Service: cmp.Or(s.auth.Service, named.Service),
	}
	if scope.Region == "" || scope.Service == "" {
		return fault.Hinted(fault.New(fault.Config,
			"the address of %s does not say which region and service to sign for",
			n.Name), `set "region" and "service" under "auth" in manifest.json, such as "us-east-1" and "s3"`)
	}
	c.parts = append(c.parts, part{tool.InHeader, "Authorization", redact.Secret(s.key.Get(keys.AccessKeyID))})
	c.sign = func(req *http.Request) error { return sigv4.Sign(req, s.key, scope) }
	return nil
}
