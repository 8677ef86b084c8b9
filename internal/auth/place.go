// Package auth finds a call's credential and says where it goes.
package auth

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth/clientcert"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/redact"
)

// Credential is what a call authenticates with. The zero value is none.
type Credential struct {
	// Source says where it came from, for a person.
	Source string
	// Account is the same for credentials that the provider sees as one caller.
	// It reveals no secret.
	Account string

	parts   []part
	secrets []redact.Secret
	// from is the source of each part that was looked up.
	from []*source
	// advice says how to replace it or, if there is none, how to supply one.
	advice string
	// sign and identity are nil unless it signs requests, or has a client certificate.
	sign     func(*http.Request) error
	identity *clientcert.Identity
}

// Advice says what to do when the provider refuses the call as unauthorised.
// refreshed says that the call's policy has already tried a new token.
func (c *Credential) Advice(refreshed bool) string {
	if stored := c.connection(); !refreshed && stored != nil && stored.renewable() && !stored.Dead {
		return `the token may have run out: set "on_401": "refresh_and_retry" in execution_policy, ` +
			"and errand renews it when it is refused. If that does not help, " + c.advice
	}
	return c.advice
}

type part struct {
	in, name string
	value    redact.Secret
}

// Extras returns what to add to the request. It holds the secrets.
func (c *Credential) Extras() []request.Extra {
	extras := make([]request.Extra, len(c.parts))
	for i, p := range c.parts {
		extras[i] = request.Extra{In: p.in, Name: p.name, Value: string(p.value)}
	}
	return extras
}

// Apply returns one attempt's request with the credential in it. It is called for
// every attempt, so a credential that signs a request can sign each anew.
func (c *Credential) Apply(call *request.Call, endpoint string, more ...request.Extra) (*request.Wire, error) {
	wire, err := call.Encode(endpoint, append(c.Extras(), more...)...)
	if err != nil {
		return nil, err
	}
	if wire.Sign = c.sign; c.identity != nil {
		wire.Transport = c.identity.Transport
	}
	return wire, nil
}

// Secrets returns every text that must not be shown.
func (c *Credential) Secrets() []redact.Secret { return c.secrets }

// add puts a secret where a says.
func (c *Credential) add(a *tool.Auth, secret redact.Secret) {
	c.secrets = append(c.secrets, secret)
	text := string(secret)
	if a.In == tool.InEnv {
		c.secrets = append(c.secrets, secretsWithin(text)...)
	}
	if a.Type == tool.AuthBasic {
		user, password, _ := strings.Cut(text, ":") // a bare key is the user name
		text = base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		c.secrets = append(c.secrets, redact.Secret(text), redact.Secret(cmp.Or(password, user)))
		// a filler: the key is the user name
		if len(password) < 2 || password == "x-oauth-basic" || password == "api_token" {
			c.secrets[len(c.secrets)-1] = redact.Secret(user)
		}
	}
	place, prefix := placeOf(a)
	// People copy the scheme along with the token.
	if strings.HasSuffix(prefix, " ") && len(text) > len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		text = text[len(prefix):]
		c.secrets = append(c.secrets, redact.Secret(text))
	} else if word, token, _ := strings.Cut(text, " "); prefix == "Bearer " && token != "" && namesScheme(word) {
		prefix = "" // no bearer token holds a space, so the user knows better than the description
		c.secrets = append(c.secrets, redact.Secret(token))
	}
	c.parts = append(c.parts, part{place.In, place.Name, redact.Secret(prefix + text)})
}

func namesScheme(word string) bool {
	return slices.Contains([]string{"basic", "token", "apikey", "api-key", "bot", "ssws"}, strings.ToLower(word))
}

// addGiven takes the caller's own value at a credential's place, as it is.
func (c *Credential) addGiven(place request.Extra, value string) {
	c.parts = append(c.parts, part{place.In, place.Name, redact.Secret(value)})
	c.secrets = append(c.secrets, redact.Secret(value))
	if _, token, ok := strings.Cut(value, " "); ok {
		c.secrets = append(c.secrets, redact.Secret(token))
	}
}

// fingerprint names a static key. It is short, so that it identifies no
// password, and long enough that two keys do not meet.
func (c *Credential) fingerprint() string {
	if len(c.parts) == 0 {
		return cmp.Or(c.identity, &clientcert.Identity{}).Account
	}
	sum := sha256.Sum256([]byte("errand account\x00" + string(c.parts[0].value)))
	return "key_" + hex.EncodeToString(sum[:6])
}

// placeOf fills in a's defaults.
func placeOf(a *tool.Auth) (place request.Extra, prefix string) {
	place = request.Extra{In: cmp.Or(a.In, tool.InHeader), Name: a.Name}
	if place.Name == "" {
		switch place.In {
		case tool.InHeader:
			place.Name = "Authorization"
		case tool.InPath:
			place.Name = "token"
		default:
			place.Name = "api_key"
		}
	}
	switch {
	case a.Prefix != nil:
		prefix = *a.Prefix
	case a.Type == tool.AuthBasic:
		prefix = "Basic "
	case place.In != tool.InHeader || !strings.EqualFold(place.Name, "Authorization"):
	case a.Type != tool.AuthAPIKey || a.Name == "":
		prefix = "Bearer "
	}
	return place, prefix
}

// placements lists the credentials that a needs. With no `auth` at all, a key
// is sent as a bearer token if there is one.
func placements(a *tool.Auth) []*tool.Auth {
	switch {
	case a == nil:
		return []*tool.Auth{{Type: tool.AuthBearer}}
	case a.Type == tool.AuthNone:
		return nil
	}
	all := []*tool.Auth{a}
	for i := range a.Also {
		all = append(all, &a.Also[i])
	}
	return all
}

// Places returns where a's credentials go, each with a mask for its value.
func Places(a *tool.Auth) []request.Extra {
	var places []request.Extra
	for _, p := range placements(a) {
		place, prefix := placeOf(p)
		place.Value = prefix + mask(place)
		places = append(places, place)
	}
	return places
}

// Masked returns the credential's places, each with a mask for its value.
func (c *Credential) Masked() []request.Extra {
	extras := c.Extras()
	for i := range extras {
		extras[i].Value = mask(extras[i])
	}
	return extras
}

func mask(place request.Extra) string {
	if place.In == tool.InHeader {
		return redact.Mark
	}
	return strings.Trim(redact.Mark, "[]") // brackets would be percent-encoded
}

// Expired reports whether the credential is a stored token whose time has run out since it was resolved.
func (c *Credential) Expired() bool {
	stored := c.connection()
	return stored != nil && c.sign == nil && !stored.Token.Usable()
}
