package mint

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/jq"
	"github.com/errand/errand/internal/text/redact"
)

// login fills the manifest's request with the key's parts, each escaped for its place.
func (g *Grant) login(key keys.Key) (*oauth.Request, error) {
	l := g.Login
	read, err := reader(l)
	if err != nil {
		return nil, err
	}
	req := &oauth.Request{
		Method: cmp.Or(l.Method, http.MethodPost), URL: g.URL, Header: http.Header{},
		Read: read, Wants: "token at " + l.Token,
	}
	if len(l.Query) > 0 {
		path, query, _ := strings.Cut(g.URL, "?")
		req.URL = path + "?" + strings.TrimPrefix(query+"&"+encodeForm(l.Query, key), "&")
	}
	switch {
	case l.Form != nil:
		req.Body = []byte(encodeForm(l.Form, key))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	case l.Body != "":
		req.Body = []byte(tool.Fill(string(l.Body), func(name string) string { // JSON has {name} only within a string
			quoted, _ := json.Marshal(key.Get(name)) // a string always marshals
			return string(quoted[1 : len(quoted)-1])
		}))
		req.Header.Set("Content-Type", "application/json")
	}
	if l.Basic != "" {
		pair := base64.StdEncoding.EncodeToString([]byte(tool.Fill(l.Basic, key.Get)))
		req.Header.Set("Authorization", "Basic "+pair)
		req.Secrets = append(req.Secrets, redact.Secret(pair))
	}
	for name, value := range l.Headers {
		if value = tool.Fill(value, key.Get); strings.ContainsFunc(value, unicode.IsControl) {
			return nil, fault.New(fault.Auth,
				"the login's header %q would hold a line break or another control character", name)
		}
		req.Header.Set(name, value)
	}
	return req, nil
}

func encodeForm(fields map[string]string, key keys.Key) string {
	form := url.Values{}
	for name, value := range fields {
		form.Set(name, tool.Fill(value, key.Get))
	}
	return form.Encode()
}

// reader compiles the filters, so that a faulty one is found before any secret is sent.
func reader(l *tool.Login) (func(context.Context, http.Header, []byte) (string, time.Duration), error) {
	token, err := jq.Compile(l.Token, "$headers")
	if err != nil {
		return nil, fault.New(fault.Config, "auth.login.token in manifest.json: %w", err)
	}
	expiry, err := jq.Compile(cmp.Or(l.ExpiresIn, l.ExpiresAt, "null"), "$headers")
	if err != nil {
		return nil, fault.New(fault.Config, "auth.login.expires_in or expires_at in manifest.json: %w", err)
	}
	return func(ctx context.Context, header http.Header, body []byte) (string, time.Duration) {
		if !json.Valid(body) {
			body, _ = json.Marshal(string(body)) // a string always marshals
		}
		lower := map[string]string{}
		for name, values := range header {
			lower[strings.ToLower(name)] = strings.Join(values, ", ")
		}
		headers, _ := json.Marshal(lower) // as above
		found, _ := first(ctx, token, body, headers).(string)
		when := first(ctx, expiry, body, headers)
		if l.ExpiresAt == "" {
			life, _ := oauth.Seconds(when)
			return found, life
		}
		text, _ := json.Marshal(when) // it came from JSON
		return found, lifeUntil(strings.Trim(string(text), `"`), header)
	}, nil
}

// first returns a filter's first output, or nil. A filter's error is dropped, since it may quote the token.
func first(ctx context.Context, filter *jq.Filter, body, headers []byte) (value any) {
	if outputs, err := filter.Run(ctx, body, headers); err == nil && len(outputs) > 0 {
		_ = json.Unmarshal(outputs[0], &value) // jq wrote it
	}
	return value
}
