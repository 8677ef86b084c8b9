// Package oauth gets and renews OAuth 2 tokens for the user's own client.
//
// It makes its own requests, since a library's would hide whether a failed one
// was sent, and that decides whether a single-use token may be sent again.
package oauth

import (
	"context"
	"encoding/base64"
	"net/url"
	"strings"
	"time"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
)

// Client is an application as its provider knows it. It is stored with its
// tokens, so that no edit of a project can send them to another address.
type Client struct {
	TokenURL string        `json:"token_url"`
	ID       string        `json:"id,omitempty"`
	Secret   redact.Sealed `json:"secret,omitempty"`
	// InBody sends the secret as a field, and not as HTTP basic authentication.
	InBody bool              `json:"in_body,omitempty"`
	Scopes []string          `json:"scopes,omitempty"`
	Params map[string]string `json:"params,omitempty"`
}

// Secrets returns the client's secret, in the forms in which it is sent.
func (c *Client) Secrets() []redact.Secret {
	if c.Secret == "" {
		return nil
	}
	return []redact.Secret{redact.Secret(c.Secret), redact.Secret(c.basic())}
}

// basic escapes both parts first, as RFC 6749, 2.3.1 asks.
func (c *Client) basic() string {
	return base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(c.ID) + ":" + url.QueryEscape(string(c.Secret))))
}

func (c *Client) scoped(form url.Values) url.Values {
	if len(c.Scopes) > 0 {
		form.Set("scope", strings.Join(c.Scopes, " "))
	}
	return form
}

// Token is what a grant gives.
type Token struct {
	Access  redact.Sealed `json:"access,omitempty"`
	Refresh redact.Sealed `json:"refresh,omitempty"`
	// Expires is zero if the provider did not say. Due is when to renew it.
	Expires time.Time `json:"expires,omitzero"`
	Due     time.Time `json:"due,omitzero"`
}

// Margin is how long before its expiry a token is renewed, unless that is over
// a quarter of its life.
const Margin = time.Minute

// Usable reports whether the access token is there and has not expired.
func (t *Token) Usable() bool {
	return t.Access != "" && (t.Expires.IsZero() || time.Now().Before(t.Expires))
}

// Fresh reports whether the token is usable and not yet due.
func (t *Token) Fresh() bool { return t.Usable() && (t.Due.IsZero() || time.Now().Before(t.Due)) }

// ExpiresAt returns Expires for a report, in which 0 is left out.
func (t *Token) ExpiresAt() store.Time {
	if t.Expires.IsZero() {
		return 0
	}
	return store.Time(t.Expires.UnixMilli())
}

// ClientCredentials gets a token for the client itself.
func (x *Exchange) ClientCredentials(ctx context.Context, c *Client) (Token, error) {
	return x.token(ctx, c, c.scoped(url.Values{"grant_type": {"client_credentials"}}), repeatable)
}

// Refresh spends a refresh token. Once the request has left, the reply is
// awaited even if ctx ends, since it may hold the only token that still works.
func (x *Exchange) Refresh(ctx context.Context, c *Client, old Token) (Token, error) {
	t, err := x.token(ctx, c, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {string(old.Refresh)}},
		singleUse, redact.Secret(old.Access))
	if err == nil && t.Refresh == "" {
		t.Refresh = old.Refresh
	}
	return t, err
}

func (x *Exchange) token(
	ctx context.Context, c *Client, form url.Values, kind use, secrets ...redact.Secret,
) (Token, error) {
	r, err := x.post(ctx, post{client: c, url: c.TokenURL, form: form, use: kind, wants: "access_token",
		secrets: secrets})
	if err != nil {
		return Token{}, err
	}
	return r.token("access_token"), nil
}

func (r *reply) token(field string) Token {
	t := Token{Access: redact.Sealed(r.text(field)), Refresh: redact.Sealed(r.text("refresh_token"))}
	if life := r.seconds("expires_in"); life > 0 {
		t.Expires = r.asked.Add(life)
		t.Due = t.Expires.Add(-min(Margin, life/4))
	}
	return t
}
