package mint

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/text/redact"
)

// jwtBearer is RFC 7523's grant, with the scopes in the assertion, where Google wants them.
func (g *Grant) jwtBearer(key keys.Key) (*oauth.Request, error) {
	claims := map[string]any{"iss": key.Get(keys.Issuer), "aud": cmp.Or(g.Audience, g.URL), "jti": rand.Text()}
	if len(g.Scopes) > 0 {
		claims["scope"] = strings.Join(g.Scopes, " ")
	}
	if g.Subject != "" {
		claims["sub"] = g.Subject
	}
	assertion, err := sign(key, claims, 3*time.Minute) // Salesforce takes no longer
	form := url.Values{}
	for name, value := range g.Params {
		form.Set(name, value)
	}
	form.Set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
	form.Set("assertion", assertion)
	return &oauth.Request{
		Method: http.MethodPost, URL: g.URL, Body: []byte(form.Encode()),
		Secrets: []redact.Secret{redact.Secret(assertion)},
		Header:  http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
	}, err
}

// githubApp asks for an installation's token.
func (g *Grant) githubApp(key keys.Key) (*oauth.Request, error) {
	// GitHub refuses an end that is over ten minutes ahead of its own clock.
	assertion, err := sign(key, map[string]any{"iss": key.Get(keys.AppID)}, 8*time.Minute)
	return &oauth.Request{
		Method: http.MethodPost, URL: g.URL, Secrets: []redact.Secret{redact.Secret(assertion)}, Wants: "token",
		Header: http.Header{"Authorization": {"Bearer " + assertion}, "Accept": {"application/vnd.github+json"}},
		Read: func(_ context.Context, header http.Header, body []byte) (string, time.Duration) {
			var reply struct {
				Token     string `json:"token"`
				ExpiresAt string `json:"expires_at"`
			}
			_ = json.Unmarshal(body, &reply) // a token that is missing is reported
			return reply.Token, lifeUntil(reply.ExpiresAt, header)
		},
	}, err
}

// sign makes a JWT with RS256. It is dated a minute back, in case this clock is ahead.
func sign(key keys.Key, claims map[string]any, life time.Duration) (string, error) {
	private, err := key.RSA()
	if err != nil {
		return "", err
	}
	header := map[string]any{"alg": "RS256", "typ": "JWT"}
	if id := key.Get(keys.PrivateKeyID); id != "" {
		header["kid"] = id
	}
	claims["iat"], claims["exp"] = time.Now().Add(-time.Minute).Unix(), time.Now().Add(life).Unix()
	encode := func(v map[string]any) string {
		text, _ := json.Marshal(v) // plain data always marshals
		return base64.RawURLEncoding.EncodeToString(text)
	}
	text := encode(header) + "." + encode(claims)
	sum := sha256.Sum256([]byte(text))
	signature, err := rsa.SignPKCS1v15(nil, private, crypto.SHA256, sum[:])
	return text + "." + base64.RawURLEncoding.EncodeToString(signature), err
}
