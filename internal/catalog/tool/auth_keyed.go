package tool

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/errand/errand/internal/text/doc"
)

// The kinds of credential whose secret is not sent with a call. It mints a token, or signs the request.
const (
	AuthLogin     = "login"
	AuthJWTBearer = "jwt_bearer"
	AuthGitHubApp = "github_app"
	AuthSigV4     = "aws_sigv4"
)

// Keyed reports whether a is one of those kinds. a may be nil.
func (a *Auth) Keyed() bool {
	return a != nil && slices.Contains([]string{AuthLogin, AuthJWTBearer, AuthGitHubApp, AuthSigV4}, a.Type)
}

// Login is the request that trades secrets for a token. In its values, {name} stands for the secret of that name.
type Login struct {
	// Method is POST if it is empty.
	Method  string            `json:"method,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Basic is user:password, for HTTP basic authentication.
	Basic string            `json:"basic,omitempty"`
	Query map[string]string `json:"query,omitempty"`
	Form  map[string]string `json:"form,omitempty"`
	Body  JSONText          `json:"body,omitempty"`
	// These are jq filters over the reply. ExpiresIn gives seconds, and ExpiresAt a time.
	Token     string `json:"token"`
	ExpiresIn string `json:"expires_in,omitempty"`
	ExpiresAt string `json:"expires_at,omitempty"`
}

// JSONText is any JSON value of the manifest, as text.
type JSONText string

// DecodeValue keeps the value as it was written.
func (t *JSONText) DecodeValue(v any, _ string) error {
	*t = JSONText(doc.Marshal(v))
	return nil
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[a-z][a-z0-9_]*\}`) })

// Fill replaces each {name} in a value of a Login.
func Fill(text string, secret func(name string) string) string {
	return placeholder().ReplaceAllStringFunc(text, func(found string) string {
		return secret(found[1 : len(found)-1])
	})
}

// Secrets returns the names that the request uses, sorted.
func (l *Login) Secrets() []string {
	names := map[string]bool{}
	texts := []string{l.Basic, string(l.Body)}
	for _, values := range []map[string]string{l.Headers, l.Query, l.Form} {
		texts = slices.AppendSeq(texts, maps.Values(values))
	}
	for _, text := range texts {
		Fill(text, func(name string) string {
			names[name] = true
			return ""
		})
	}
	return slices.Sorted(maps.Keys(names))
}

// TLS asks for a client certificate. Its fields name variables, and have defaults.
type TLS struct {
	CertificateEnv string `json:"certificate_env,omitempty"`
	KeyEnv         string `json:"key_env,omitempty"`
}

// DecodeValue takes true for {}.
func (t *TLS) DecodeValue(v any, path string) error {
	o, isObject := v.(*doc.Object)
	if !isObject && v != true {
		return fmt.Errorf("%s must be true or an object; leave it out for no client certificate", path)
	}
	for name, value := range o.All() {
		to := map[string]*string{"certificate_env": &t.CertificateEnv, "key_env": &t.KeyEnv}[name]
		text, _ := value.(string)
		if to == nil || text == "" || len(text) > 128 {
			return fmt.Errorf("%s takes only certificate_env and key_env, each the name of a variable", path)
		}
		*to = text
	}
	return nil
}
