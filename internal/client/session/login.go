package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
)

// Identity is who a server takes the caller for.
type Identity struct {
	Server string `json:"server"`
	Name   string `json:"name"`
	Role   string `json:"role"`
	Tenant string `json:"tenant,omitempty"`
	// Only has the tools that a token is limited to, if it is.
	Only []string `json:"only,omitempty"`
	// Source is "session", or the variable that holds the token.
	Source string `json:"source"`
}

// Whoami asks the server, with the token that a call would use.
func Whoami(ctx context.Context, home string, server Server) (*Identity, error) {
	token, err := Token(ctx, home, server)
	if err != nil {
		return nil, err
	}
	return identify(ctx, server, token, cmp.Or(TokenVariable(), "session"))
}

func identify(ctx context.Context, server Server, token redact.Secret, source string) (*Identity, error) {
	got, err := send(ctx, server.URL+WhoamiPath, token, nil)
	if err != nil {
		return nil, err
	}
	got.body = []byte(redact.Set{}.With(token).String(string(got.body)))
	who := &Identity{}
	if got.status != http.StatusOK || json.Unmarshal(got.body, who) != nil || who.Role == "" {
		return nil, got.problem(server)
	}
	who.Server, who.Source = server.URL, source
	return who, nil
}

// problem passes on the server's own error, or says that something else answered.
func (a answer) problem(server Server) error {
	e := &fault.Error{}
	if a.status >= 400 && a.status != http.StatusNotFound && json.Unmarshal(a.body, e) == nil && e.Message != "" &&
		e.Category != "" {
		return e
	}
	if a.status >= 500 {
		e = fault.New(fault.ProviderUnavailable, "%s answered %d", server.URL, a.status)
		e.Retryable = true
		return fault.Hinted(e, "try again shortly")
	}
	return fault.Hinted(fault.New(fault.Config, "%s answered %d, and not as errand-server does", server.URL, a.status),
		"check ERRAND_URL, and any proxy in front of the server")
}

// Login signs a person in by the device flow of the server's provider. An
// earlier session stays until the new one is there, and is not replaced by one that the server refuses.
func Login(ctx context.Context, home string, server Server, show func(oauth.Prompt)) (*Identity, error) {
	challenge, err := askHow(ctx, server)
	if err != nil {
		return nil, err
	}
	p, err := Discover(ctx, challenge.Issuer)
	if err != nil {
		return nil, err
	}
	if p.DeviceURL == "" {
		return nil, fault.Hinted(fault.New(fault.Config, "the OpenID provider %s has no device flow", p.Issuer),
			"enable it there, or set ERRAND_TOKEN to a service token")
	}
	// What would keep the session from being saved is found before the person is troubled.
	s := sessionsIn(home)
	if _, err := s.Unlock(ctx, true); err != nil {
		return nil, err
	}
	if _, err := s.Get(ctx, server.Origin); err != nil && !errors.Is(err, vault.ErrDamaged) {
		return nil, err
	}
	r := &record{RevokeURL: p.RevokeURL, Client: oauth.Client{
		TokenURL: p.TokenURL, ID: challenge.ClientID, Scopes: p.Scopes(challenge.Scopes),
		Secret: redact.Sealed(challenge.ClientSecret), InBody: true, // Google reads the id only from the form
	}}
	r.Token, err = exchange(home, func(x *oauth.Exchange) (oauth.Token, error) {
		return x.Device(ctx, &r.Client, p.DeviceURL, show)
	})
	if failure, ok := errors.AsType[*oauth.Failure](err); ok &&
		(failure.Code == "invalid_client" || failure.Code == "unauthorized_client") {
		return nil, fault.Hinted(fault.From(err, fault.Auth),
			"the server's ERRAND_OIDC_CLI_CLIENT_ID must name a public client "+
				"that may use the device flow, or one whose secret is in ERRAND_OIDC_CLI_CLIENT_SECRET")
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if r.Token.Access == "" {
		return nil, fault.Hinted(fault.New(fault.Auth, "the OpenID provider gave no ID token"),
			"allow the client the scope openid")
	}
	who, unconfirmed := identify(ctx, server, redact.Secret(r.Token.Access), "session")
	if e, ok := errors.AsType[*fault.Error](unconfirmed); ok && e.Category == fault.Auth {
		return nil, e
	}
	unlock, err := s.Lock(context.WithoutCancel(ctx), server.Origin)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := s.write(ctx, server, r); err != nil {
		return nil, err
	}
	if unconfirmed != nil {
		return nil, fault.Hinted(fault.From(unconfirmed, fault.Network),
			"the session is saved; check it with `errand whoami`")
	}
	return who, nil
}

// askHow learns the provider from the server's refusal of a request with no token.
func askHow(ctx context.Context, server Server) (Challenge, error) {
	got, err := send(ctx, server.URL+WhoamiPath, "", nil)
	if err != nil {
		return Challenge{}, err
	}
	challenge, ours := parseChallenge(got.header.Get("WWW-Authenticate"))
	switch {
	case got.status != http.StatusUnauthorized || !ours:
		return challenge, got.problem(server)
	case challenge.Issuer == "":
		return challenge, fault.Hinted(fault.New(fault.Config, "%s has no OpenID provider to sign in with", server.URL),
			"set ERRAND_TOKEN to a token from `errand-server token create`")
	}
	return challenge, nil
}

// Logout forgets a server's session, even one that cannot be opened, and asks
// the provider to end it. It reports whether there was one, and whether the provider did.
func Logout(ctx context.Context, home string, server Server) (had, revoked bool, err error) {
	s := sessionsIn(home)
	unlock, err := s.Lock(ctx, server.Origin)
	if err != nil {
		return false, false, err
	}
	defer unlock()
	r, _ := s.read(ctx, server)
	if had, err = s.Remove(ctx, server.Origin); err != nil {
		return false, false, err
	}
	return had, r != nil && r.revoke(ctx), nil
}
