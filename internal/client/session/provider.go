package session

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
)

// Challenge is how to sign in to a server. It travels in the WWW-Authenticate
// header of every 401, so that no open route is needed to publish it.
type Challenge struct {
	// Issuer is empty where there is no OpenID provider.
	Issuer, ClientID string
	// Scopes is empty unless the server's operator chose them.
	Scopes []string
	// ClientSecret is for a provider, such as Google, that wants one of a device, which cannot keep it secret.
	ClientSecret string
	// Metadata is where an MCP client learns how to get a token of its own.
	Metadata string
}

// String returns the header's value. No field may hold a quote or a backslash.
func (c Challenge) String() string {
	text := `Bearer realm="errand"`
	for _, param := range [][2]string{
		{"issuer", c.Issuer}, {"client_id", c.ClientID}, {"client_secret", c.ClientSecret},
		{"scope", strings.Join(c.Scopes, " ")}, {"resource_metadata", c.Metadata},
	} {
		if param[1] != "" {
			text += ", " + param[0] + `="` + param[1] + `"`
		}
	}
	return text
}

func parseChallenge(header string) (c Challenge, ours bool) {
	params := map[string]string{}
	for _, m := range regexp.MustCompile(`(\w+)="([^"]*)"`).FindAllStringSubmatch(header, -1) {
		params[m[1]] = m[2]
	}
	return Challenge{
		Issuer: params["issuer"], ClientID: params["client_id"], ClientSecret: params["client_secret"],
		Scopes: strings.Fields(params["scope"]),
	}, params["realm"] == "errand"
}

// Provider is what an OpenID provider says of itself.
type Provider struct {
	Issuer     string   `json:"issuer"`
	AuthURL    string   `json:"authorization_endpoint"`
	TokenURL   string   `json:"token_endpoint"`
	DeviceURL  string   `json:"device_authorization_endpoint"`
	RevokeURL  string   `json:"revocation_endpoint"`
	KeysURL    string   `json:"jwks_uri"`
	Supported  []string `json:"scopes_supported"`
	Algorithms []string `json:"id_token_signing_alg_values_supported"`
	ClientAuth []string `json:"token_endpoint_auth_methods_supported"`
}

// Discover reads an issuer's description, and checks that none of its addresses would expose a token.
func Discover(ctx context.Context, issuer string) (*Provider, error) {
	if !Private(issuer) {
		return nil, fault.New(fault.Config, "the OpenID provider %q is not an https:// address", issuer)
	}
	address := strings.TrimSuffix(issuer, "/") + "/.well-known/openid-configuration"
	got, err := send(ctx, address, "", nil)
	if err != nil {
		return nil, err
	}
	p := &Provider{}
	if got.status != http.StatusOK || json.Unmarshal(got.body, p) != nil || p.TokenURL == "" || p.KeysURL == "" {
		e := fault.New(fault.ProviderUnavailable, "%s answered %d, and not with an OpenID provider's description", address,
			got.status)
		return nil, fault.Hinted(e,
			"check the provider, and ERRAND_OIDC_ISSUER on the server")
	}
	if p.Issuer != issuer {
		return nil, fault.Hinted(fault.New(fault.Config, "the OpenID provider at %q calls itself %q", issuer, p.Issuer),
			"the server's ERRAND_OIDC_ISSUER must match it exactly")
	}
	for _, endpoint := range []string{p.AuthURL, p.TokenURL, p.DeviceURL, p.RevokeURL, p.KeysURL} {
		if endpoint != "" && !Private(endpoint) {
			return nil, fault.New(fault.Config, "the OpenID provider names %q, which is not an https:// address", endpoint)
		}
	}
	return p, nil
}

// Scopes returns those that were chosen, or else the usual ones that the provider has, since some refuse any other.
func (p *Provider) Scopes(chosen []string) []string {
	if len(chosen) > 0 {
		return slices.Clone(chosen)
	}
	scopes := []string{"openid"}
	for _, scope := range []string{"email", "profile", "groups", "offline_access"} {
		if slices.Contains(p.Supported, scope) || p.Supported == nil && scope == "email" {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// revoke reports whether the provider has ended the session's refresh token.
func (r *record) revoke(ctx context.Context) bool {
	if r.RevokeURL == "" || r.Token.Refresh == "" {
		return false
	}
	form := url.Values{
		"token": {string(r.Token.Refresh)}, "token_type_hint": {"refresh_token"}, "client_id": {r.Client.ID},
	}
	if r.Client.Secret != "" {
		form.Set("client_secret", string(r.Client.Secret))
	}
	got, err := send(ctx, r.RevokeURL, "", form)
	return err == nil && got.status == http.StatusOK
}
