package tool

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

// The kinds of credential.
const (
	AuthNone   = "none"
	AuthBearer = "bearer"
	AuthBasic  = "basic"
	AuthAPIKey = "api_key"
	AuthOAuth2 = "oauth2"
)

// Auth says where a credential comes from and where it goes. It is the `auth`
// object of a manifest entry, and never holds a secret.
type Auth struct {
	Type string `json:"type"`
	// In and Name default to the Authorization header.
	In   string `json:"in,omitempty"`
	Name string `json:"name,omitempty"`
	// Prefix stands before the secret; nil means the type's own, such as "Bearer ".
	Prefix *string  `json:"prefix,omitempty"`
	Env    []string `json:"env,omitempty"`
	// Command is a helper that prints the secret. A CommandTimeoutMS of 0 is 30 s.
	Command          Command `json:"command,omitempty"`
	CommandTimeoutMS int     `json:"command_timeout_ms,omitempty"`

	TokenURL         string   `json:"token_url,omitempty"`
	AuthorizationURL string   `json:"authorization_url,omitempty"`
	DeviceURL        string   `json:"device_url,omitempty"`
	RevocationURL    string   `json:"revocation_url,omitempty"`
	ClientID         string   `json:"client_id,omitempty"`
	Scopes           []string `json:"scopes,omitempty"`
	// ClientAuth is where the client's secret goes: "basic", the default, or "body".
	ClientAuth string `json:"client_auth,omitempty"`
	// RedirectURI is for providers that want a registered port or path.
	RedirectURI string `json:"redirect_uri,omitempty"`
	// TokenParams are added to the requests for a token, as Auth0's audience is.
	TokenParams map[string]string `json:"token_params,omitempty"`

	// Login is for that type, Subject and Audience for jwt_bearer, and Region and Service for aws_sigv4.
	Login    *Login `json:"login,omitempty"`
	Subject  string `json:"subject,omitempty"`
	Audience string `json:"audience,omitempty"`
	Region   string `json:"region,omitempty"`
	Service  string `json:"service,omitempty"`
	// TLS adds a client certificate to any type.
	TLS *TLS `json:"tls,omitempty"`

	// Sandbox has the OAuth endpoints of sandbox mode, where they do not follow from the others.
	Sandbox *Endpoints `json:"sandbox,omitempty"`

	// ProviderSlug is Swytchcode's name for a connection that it keeps in its cloud.
	ProviderSlug string `json:"provider_slug,omitempty"`

	// Also lists further credentials that every call needs, each with its own Env.
	Also []Auth `json:"also,omitempty"`
	// Apart means that one operation wants this in place of the integration's main credential.
	Apart bool `json:"-"`
}

// Endpoints are the addresses of an authorization server.
type Endpoints struct {
	TokenURL         string `json:"token_url,omitempty"`
	AuthorizationURL string `json:"authorization_url,omitempty"`
	DeviceURL        string `json:"device_url,omitempty"`
}

// TakesToken reports whether an OAuth access token can be sent as this credential.
func (a *Auth) TakesToken() bool { return a.Type == AuthBearer || a.Type == AuthOAuth2 }

// At returns a copy in which each OAuth endpoint that is a reference from the API's own is a whole URL.
func (a Auth) At(endpoint string) *Auth {
	base, err := url.Parse(strings.TrimRight(endpoint, "/") + "/")
	for _, address := range []*string{&a.TokenURL, &a.AuthorizationURL, &a.DeviceURL, &a.RevocationURL} {
		if err != nil || base.Host == "" || *address == "" || strings.Contains(*address, "://") {
			continue
		}
		if whole, err := base.Parse(*address); err == nil {
			*address = whole.String()
		}
	}
	return &a
}

// Command is a program and its arguments.
type Command []string

// DecodeValue reads a list of words, or one line of them with quotes.
func (c *Command) DecodeValue(v any, path string) (err error) {
	*c = nil
	switch v := v.(type) {
	case string:
		*c, err = words(v, path)
	case []any:
		for i, word := range v {
			text, ok := word.(string)
			if !ok {
				return fmt.Errorf("%s[%d] must be a string", path, i)
			}
			*c = append(*c, text)
		}
	}
	if err == nil && (len(*c) == 0 || (*c)[0] == "") {
		err = fmt.Errorf(`%s must name a program, as in "gh auth token" or ["gh", "auth", "token"]`, path)
	}
	return err
}

// words splits a line. A backslash is literal, for Windows paths.
func words(line, path string) (all []string, err error) {
	var word strings.Builder
	var quote rune
	begun := false
	for _, r := range line + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote, begun = r, true
		case strings.ContainsRune("|&;<>$`", r):
			return nil, fmt.Errorf("%s is run without a shell, so %q would have no effect; quote it, or put the "+
				"command in a script", path, r)
		case !unicode.IsSpace(r):
			word.WriteRune(r)
			begun = true
		case begun:
			all, begun = append(all, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("%s has a quote that is not closed", path)
	}
	return all, nil
}

// String shows where each word ends, since a person reads it before allowing it.
func (c Command) String() string {
	needsQuotes := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }
	shown := make([]string, len(c))
	for i, word := range c {
		shown[i] = word
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			shown[i] = fmt.Sprintf("%q", word)
		}
	}
	return strings.Join(shown, " ")
}
