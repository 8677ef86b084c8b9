package auth

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth/clientcert"
	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/mint"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
)

const googleTokenURL = "https://oauth2.googleapis.com/token"

// KeyParts lists what a person must give for the target's key, or is nil if it takes a plain secret.
func (t *Target) KeyParts() []keys.Part {
	return slices.DeleteFunc(keys.Parts("", t.Parts()[0]), func(p keys.Part) bool { return p.Optional })
}

// certify gives c the offer's client certificate, and returns the exchange that shows it.
func (t *Target) certify(c *Connection, x *oauth.Exchange, o Offer) (*oauth.Exchange, error) {
	a := t.Parts()[0]
	switch {
	case len(o.Certificate) == 0 && a.Type == tool.AuthNone:
		return nil, fault.Hinted(fault.New(fault.Validation, "%s takes only a client certificate", t.Name),
			"give the certificate and its key as PEM, on standard input")
	case len(o.Certificate) == 0:
		return x, nil
	case a.TLS == nil:
		return nil, fault.Hinted(fault.New(fault.Validation, "%s takes no client certificate", t.Name),
			`set "tls": true under "auth" in manifest.json`)
	}
	var lacking []keys.Part
	c.Certificate, lacking = o.Certificate.Only(keys.Parts("", &tool.Auth{Type: keys.TLS, TLS: a.TLS}))
	if lacking != nil || len(o.Certificate) > len(c.Certificate) {
		return nil, fault.New(fault.Validation, `"tls" takes "certificate" and "key", each as PEM, and nothing else`)
	}
	identity, err := new(clientcert.Pool).For(x.Transport, c.Certificate)
	if err != nil {
		return nil, fault.New(fault.Validation, "%s", fault.From(err, fault.Validation).Message)
	}
	identity.Transport.DisableKeepAlives = true // no pool keeps it, to close them
	with := *x
	with.Transport = identity.Transport
	return &with, nil
}

// takeKey gives c the offer's key. One that mints is tried at once, so that a wrong one is not stored.
func (t *Target) takeKey(ctx context.Context, c *Connection, x *oauth.Exchange, o Offer) error {
	a := *t.Parts()[0]
	// Where any token will do, so will the key that mints one.
	if kind := o.Key.Kind(); a.TakesToken() && kind != tool.AuthSigV4 && kind != "" {
		a.Type = kind
	}
	if !a.Keyed() {
		return fault.Hinted(fault.New(fault.Validation, "%s takes a credential of the type %s, and this is none",
			t.Name, a.Type), `give that, or change "type" under "auth" in manifest.json`)
	}
	parts := keys.Parts("", &a)
	key := o.looseParts(parts)
	maps.Copy(key, o.Key)
	var lacking []keys.Part
	if c.Key, lacking = key.Only(parts); lacking != nil {
		return fault.Hinted(fault.New(fault.Validation, "the credential has no %s", lacking[0].Name),
			"for the type %s, give JSON such as %s", a.Type, sampleOffer(a.Type, parts))
	}
	if a.Type == tool.AuthSigV4 {
		return nil
	}
	var err error
	if c.Grant, err = t.grant(a.Type, c.Key, x.Row.Tenant != ""); err == nil {
		c.Token, err = c.Grant.Mint(ctx, x, c.Key)
	}
	return err
}

// looseParts returns the parts that an offer has under OAuth's names, or as its one bare secret.
func (o *Offer) looseParts(parts []keys.Part) keys.Key {
	key := keys.Key{"client_id": redact.Sealed(o.ClientID), "client_secret": o.ClientSecret}
	if len(parts) == 1 && o.AccessToken != "" {
		key[parts[0].Name] = o.AccessToken
	}
	return key
}

func sampleOffer(kind string, parts []keys.Part) string {
	var members []string
	for _, part := range parts {
		if !part.Optional {
			members = append(members, `"`+part.Name+`":"…"`)
		}
	}
	sample := "{" + strings.Join(members, ",") + "}"
	if kind == tool.AuthLogin {
		return `{"login":` + sample + "}"
	}
	return sample
}

// grant says how a key of this type mints the target's tokens. A tenant's key does not choose the address.
func (t *Target) grant(kind string, key keys.Key, tenants bool) (*mint.Grant, error) {
	a := t.Parts()[0]
	g := &mint.Grant{Type: kind, URL: a.TokenURL}
	switch kind {
	case tool.AuthLogin:
		g.Login = a.Login
	case tool.AuthGitHubApp:
		id := key.Get(keys.InstallationID)
		if strings.Trim(id, "0123456789") != "" {
			return nil, fault.New(fault.Validation, "%s must be a number", keys.InstallationID)
		}
		// GraphQL's endpoint is beside the REST API, which an Enterprise Server has under /api/v3.
		base := strings.TrimSuffix(strings.TrimSuffix(t.Endpoint, "/"), "/graphql")
		if strings.HasSuffix(base, "/api") {
			base += "/v3"
		}
		g.URL = base + "/app/installations/" + id + "/access_tokens"
	case tool.AuthJWTBearer:
		g.Scopes, g.Audience, g.Params = t.Scopes, a.Audience, a.TokenParams
		g.Subject = cmp.Or(key.Get(keys.Subject), a.Subject)
		if own := key.Get(keys.TokenURI); own != "" && (!tenants || g.URL == "" && own == googleTokenURL) {
			g.URL = own
		}
	}
	return g, t.checkAddress("token_url", g.URL)
}
