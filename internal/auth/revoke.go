package auth

import (
	"context"
	"errors"
	"slices"

	"github.com/errand/errand/internal/auth/oauth"
)

// CanRevoke reports whether the manifest says where the provider ends a grant.
func (t *Target) CanRevoke(c *Connection) bool {
	return len(t.Parts()) > 0 && t.Parts()[0].RevocationURL != "" && c.Mode == t.Mode && c.Grant == nil &&
		c.Token.Access+c.Token.Refresh != ""
}

// Revoke ends a connection at the provider. Its tokens go only to an origin that they were connected for.
func (t *Target) Revoke(ctx context.Context, x *oauth.Exchange, c *Connection) error {
	address := t.Parts()[0].RevocationURL
	if err := t.checkAddress("revocation_url", address); err != nil {
		return err
	}
	if !slices.Contains(c.Origins, Origin(address)) &&
		(c.Client == nil || Origin(c.Client.TokenURL) != Origin(address)) {
		return errors.New("auth.revocation_url is on neither the API's host nor that of token_url")
	}
	return x.Revoke(ctx, c.Client, address, c.Token)
}
