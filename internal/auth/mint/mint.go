// Package mint trades a key for a token: by a login, a signed assertion, or as a GitHub App.
package mint

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
)

// assumedLife is how long a token is used whose provider does not say. Another costs only a request.
const assumedLife = 5 * time.Minute

// Grant is all that minting needs but the key. It is stored with that, so that no edit of a project can send the key
// to another address, or act as another user with it.
type Grant struct {
	// Type is one of the manifest's.
	Type string `json:"type"`
	URL  string `json:"url"`

	Login    *tool.Login       `json:"login,omitempty"`
	Scopes   []string          `json:"scopes,omitempty"`
	Subject  string            `json:"subject,omitempty"`
	Audience string            `json:"audience,omitempty"`
	Params   map[string]string `json:"params,omitempty"`
}

// Account is the same for every token that the grant gives for one caller. A new private key is the same caller.
func (g *Grant) Account(key keys.Key) string {
	who := []string{g.URL, g.Subject, key.Get(keys.Issuer), key.Get(keys.AppID)}
	if g.Login != nil {
		for _, name := range g.Login.Secrets() {
			who = append(who, key.Get(name))
		}
	}
	return "conn_" + vault.Name(who...)[:12]
}

// Digest differs if anything does that a token depends on.
func (g *Grant) Digest(key keys.Key, certificate string) string {
	text, _ := json.Marshal([]any{g, key, certificate}) // plain data always marshals
	return vault.Name(string(text))
}

// Mint gets a new token.
func (g *Grant) Mint(ctx context.Context, x *oauth.Exchange, key keys.Key) (oauth.Token, error) {
	build := map[string]func(keys.Key) (*oauth.Request, error){
		tool.AuthLogin: g.login, tool.AuthJWTBearer: g.jwtBearer, tool.AuthGitHubApp: g.githubApp,
	}[g.Type]
	if build == nil {
		return oauth.Token{}, fault.Hinted(fault.New(fault.Config, "a stored credential has the type %q", g.Type),
			"upgrade errand")
	}
	req, err := build(key)
	if err != nil {
		return oauth.Token{}, fault.From(err, fault.Auth)
	}
	req.Secrets = append(req.Secrets, key.Secrets()...)
	token, err := x.Mint(ctx, req)
	if err == nil && token.Expires.IsZero() {
		token.Expires = time.Now().Add(assumedLife)
		token.Due = token.Expires.Add(-oauth.Margin)
	}
	return token, err
}

// lifeUntil reads RFC 3339, or seconds or milliseconds since 1970. It counts from the reply's own clock, so that a
// wrong one here does no harm. It is 0 for what it cannot read.
func lifeUntil(text string, header http.Header) time.Duration {
	end, err := time.Parse(time.RFC3339, text)
	if err != nil {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !(0 < n && n < 1e14) {
			return 0
		}
		if n < 1e11 { // as milliseconds, that would be in 1973
			n *= 1000
		}
		end = time.UnixMilli(int64(n))
	}
	now, _ := http.ParseTime(header.Get("Date"))
	return max(0, end.Sub(cmp.Or(now, time.Now()))-time.Second) // Date is rounded down
}
