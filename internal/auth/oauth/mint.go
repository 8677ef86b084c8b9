package oauth

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/errand/errand/internal/text/redact"
)

// Request asks for a token in a provider's own way. It spends nothing, so it may be repeated.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	// Secrets are those in the request, which a reply could quote.
	Secrets []redact.Secret
	// Read finds the token and its life in a reply that is a success. If it is nil, the reply is OAuth's.
	Read func(ctx context.Context, header http.Header, body []byte) (token string, life time.Duration)
	// Wants says where Read looks, for the message when it finds nothing.
	Wants string
}

// Mint makes a request, with the retries and the audit rows of any other for a token.
func (x *Exchange) Mint(ctx context.Context, req *Request) (Token, error) {
	p := post{client: &Client{}, url: req.URL, use: repeatable, wants: "access_token", secrets: req.Secrets, own: req}
	if req.Read != nil {
		p.wants = req.Wants
	}
	r, err := x.post(ctx, p)
	if err != nil {
		return Token{}, err
	}
	t := r.token(p.wants)
	t.Refresh = "" // the key gets the next one
	return t, nil
}

func (req *Request) request(ctx context.Context) (*http.Request, error) {
	made, err := http.NewRequestWithContext(ctx, req.Method, req.URL, bytes.NewReader(req.Body))
	if err != nil {
		return nil, err
	}
	made.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"errand"}}
	for name, values := range req.Header {
		made.Header[name] = values
	}
	return made, nil
}

// translate gives a reply the fields that OAuth's would have.
func (req *Request) translate(ctx context.Context, r *reply, body []byte) {
	if r.fields == nil { // the body was null
		r.fields = map[string]any{}
	}
	if r.text("error") == "" && r.status/100 != 2 {
		r.fields["error"] = r.fields["message"]
	}
	if req.Read != nil && r.status/100 == 2 {
		token, life := req.Read(ctx, r.header, body)
		r.fields[req.Wants], r.fields["expires_in"] = token, life.Seconds()
	}
}
