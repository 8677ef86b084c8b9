package oauth

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
)

// Protected is an MCP server that wants a token.
type Protected struct {
	URL *url.URL
	// Challenge is the header of its 401, if it gave one.
	Challenge http.Header
}

// SignIn finds an MCP server's authorization server and runs the code flow there, registering a client if c has no
// id. It asks for c's scopes beside the server's, and completes c, so that the token is renewed like any other.
func (x *Exchange) SignIn(
	ctx context.Context, c *Client, server Protected, redirectURI string, show func(Prompt),
) (token Token, err error) {
	listener, back, err := listen(redirectURI)
	if err != nil {
		return token, err
	}
	defer listener.Close()
	config := &sdk.AuthorizationCodeHandlerConfig{
		RedirectURL: back.String(), RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		Client: &http.Client{Transport: x.Transport, Timeout: longestRequest},
		ScopeFilter: func(asked []string) []string {
			return slices.Compact(slices.Sorted(slices.Values(slices.Concat(asked, c.Scopes))))
		},
		AuthorizationCodeFetcher: func(
			ctx context.Context, a *sdk.AuthorizationArgs,
		) (*sdk.AuthorizationResult, error) {
			u, err := url.Parse(a.URL)
			if err != nil {
				return nil, err
			}
			c.Params = map[string]string{"resource": u.Query().Get("resource")}
			answer, err := awaitAnswer(ctx, listener, back, Asked{URL: u.String(), State: u.Query().Get("state")}, show)
			if err := cmp.Or(err, checkGranted(answer)); err != nil {
				return nil, err
			}
			return &sdk.AuthorizationResult{
				Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss"),
			}, nil
		},
		NewTokenSource: func(_ context.Context, used *oauth2.Config, t *oauth2.Token) (oauth2.TokenSource, error) {
			c.TokenURL, c.Scopes = used.Endpoint.TokenURL, used.Scopes
			c.ID, c.Secret = used.ClientID, redact.Sealed(used.ClientSecret)
			c.InBody = used.Endpoint.AuthStyle == oauth2.AuthStyleInParams
			token = Token{Access: redact.Sealed(t.AccessToken), Refresh: redact.Sealed(t.RefreshToken)}
			if !t.Expiry.IsZero() {
				token.Expires, token.Due = t.Expiry, t.Expiry.Add(-min(Margin, time.Until(t.Expiry)/4))
			}
			return oauth2.StaticTokenSource(t), nil
		},
	}
	c.identify(config)
	handler, err := sdk.NewAuthorizationCodeHandler(config)
	if err == nil {
		resource := url.URL{Scheme: server.URL.Scheme, Host: server.URL.Host, Path: server.URL.Path}
		err = handler.Authorize(ctx, &http.Request{URL: &resource},
			&http.Response{StatusCode: http.StatusUnauthorized, Header: server.Challenge, Body: http.NoBody})
	}
	if err != nil {
		why := redact.Set{}.With(c.Secrets()...).String(err.Error())
		return Token{}, fault.New(fault.Auth, "%s%s", NoToken, clip(why))
	}
	return token, nil
}

// identify says who the client is: one that the user registered, one that a document describes, or a new one.
func (c *Client) identify(config *sdk.AuthorizationCodeHandlerConfig) {
	switch {
	case c.Secret != "":
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: c.ID,
			ClientSecretAuth: &oauthex.ClientSecretAuth{ClientSecret: string(c.Secret)}}
	case strings.HasPrefix(c.ID, "https://"):
		config.ClientIDMetadataDocumentConfig = &sdk.ClientIDMetadataDocumentConfig{URL: c.ID}
	case c.ID != "":
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: c.ID}
	default:
		config.DynamicClientRegistrationConfig = &sdk.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName: "errand", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none",
				GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
			},
		}
	}
}
