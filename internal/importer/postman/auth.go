package postman

import (
	"cmp"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// attributes reads a scheme's settings: a list in format 2.1, an object in 2.0.
func attributes(auth *doc.Object, kind string) map[string]string {
	all := map[string]string{}
	for _, p := range pairs(auth.List(kind)) {
		all[p.key] = p.value
	}
	for key, v := range auth.Obj(kind).All() {
		all[key] = importer.Text(v)
	}
	return all
}

// auth says where a request's credential goes, or is nil if nothing says.
func (r *reducer) auth(s *scope) *tool.Auth {
	kind := s.auth.Str("type")
	set := attributes(s.auth, kind)
	setting := func(name string) string {
		if value := r.resolve(set[name], s); !strings.Contains(value, "{{") && !r.secrets.holds(value) {
			return value
		}
		return ""
	}
	switch kind {
	case "":
		return nil
	case "noauth":
		return &tool.Auth{Type: tool.AuthNone}
	case "bearer", "basic":
		return &tool.Auth{Type: kind}
	case "awsv4":
		return &tool.Auth{Type: tool.AuthSigV4, Region: setting("region"), Service: setting("service")}
	case "apikey":
		name := cmp.Or(setting("key"), "X-API-Key")
		if set["in"] == tool.InQuery {
			return &tool.Auth{Type: tool.AuthAPIKey, In: tool.InQuery, Name: name}
		}
		return new(importer.HeaderAuth(name, scheme(set["value"])))
	case "oauth2":
		a := &tool.Auth{
			Type: tool.AuthOAuth2, Scopes: strings.Fields(setting("scope")),
			TokenURL: r.oauthURL(set["accessTokenUrl"], s), AuthorizationURL: r.oauthURL(set["authUrl"], s),
		}
		if set["grant_type"] == "client_credentials" {
			a.AuthorizationURL = ""
		}
		if set["client_authentication"] == "body" {
			a.ClientAuth = "body"
		}
		if prefix := scheme(strings.TrimSpace(setting("headerPrefix")) + " token"); set["addTokenTo"] == "queryParams" {
			a.In, a.Name = tool.InQuery, "access_token"
		} else if prefix != "" && prefix != "Bearer " {
			a.Prefix = &prefix
		}
		return a
	}
	r.warn(`requests that use %.40q auth are imported without it, since errand has no such type; `+
		`set "auth" in manifest.json if the API also takes a key`, kind)
	return nil
}

func (r *reducer) oauthURL(text string, s *scope) string {
	if address := r.address(&tool.Tool{}, r.resolve(text, s)); strings.Contains(address, "://") &&
		!strings.Contains(address, "{") {
		return address
	}
	return ""
}

// scheme returns the word before a header's secret, as in "Token {{key}}", with its space.
func scheme(value string) string {
	word, rest, _ := strings.Cut(strings.TrimSpace(value), " ")
	if rest == "" || len(word) > 16 || !onlyWords(word) {
		return ""
	}
	return word + " "
}

// imply takes a credential's place from the URL, unless the request has one already.
func imply(t *tool.Tool, a tool.Auth) {
	if t.Auth == nil || t.Auth.Type == tool.AuthNone {
		t.Auth = &a
	}
}

// isAuth reports whether an input is the request's credential. Many collections
// write that as an ordinary header or parameter, under no auth of Postman's.
func (r *reducer) isAuth(t *tool.Tool, in string, p pair) bool {
	if a := t.Auth; a != nil && a.Type != tool.AuthNone {
		return cmp.Or(a.In, tool.InHeader) == in && strings.EqualFold(cmp.Or(a.Name, "Authorization"), p.key)
	}
	if p.disabled || !importer.IsCredential(p.key) {
		return false
	}
	if t.Auth = new(importer.HeaderAuth(p.key, scheme(p.value))); in == tool.InQuery {
		t.Auth = &tool.Auth{Type: tool.AuthAPIKey, In: in, Name: p.key}
	}
	return true
}
