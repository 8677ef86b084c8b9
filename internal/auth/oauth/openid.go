package oauth

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/errand/errand/internal/text/redact"
)

// Identity runs one grant of an OpenID provider, and returns its token with the
// ID token in the access token's place. Access is empty if none was given.
func (x *Exchange) Identity(grant func(*Exchange) (Token, error)) (Token, error) {
	last, tapped := &lastReply{next: x.Transport}, *x
	tapped.Transport = last
	t, err := grant(&tapped)
	if err != nil {
		return Token{}, err
	}
	var fields struct {
		IDToken string `json:"id_token"`
	}
	_ = json.Unmarshal(last.body.Bytes(), &fields) // the caller reports one that is missing
	life, ok := lifeOf(fields.IDToken)
	if !ok {
		return Token{Refresh: t.Refresh}, nil
	}
	expires := last.asked.Add(life)
	return Token{Access: redact.Sealed(fields.IDToken), Refresh: t.Refresh, Expires: expires,
		Due: expires.Add(-min(Margin, life/4))}, nil
}

// lifeOf uses only the issuer's clock, so that a wrong one here does no harm.
// It checks no signature: that is for whoever takes the token.
func lifeOf(idToken string) (time.Duration, bool) {
	parts := strings.Split(idToken, ".")
	if len(parts) != 3 {
		return 0, false
	}
	var claims struct{ Exp, Iat float64 }
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Iat == 0 {
		return 0, false
	}
	life, _ := Seconds(claims.Exp - claims.Iat - 1) // iat is rounded down
	return life, life > 0
}

// lastReply keeps what is read of the latest reply. A grant makes one request at a time.
type lastReply struct {
	next  http.RoundTripper
	asked time.Time
	body  bytes.Buffer
}

func (l *lastReply) RoundTrip(req *http.Request) (*http.Response, error) {
	l.asked = time.Now()
	l.body.Reset()
	resp, err := l.next.RoundTrip(req)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, &l.body), resp.Body}
	}
	return resp, err
}
