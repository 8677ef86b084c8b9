package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/errand/errand/internal/text/redact"
)

// Revoke ends a grant as RFC 7009 has it. c is nil for a token that came with no client.
// The refresh token goes first, since that usually takes the access token with it.
func (x *Exchange) Revoke(ctx context.Context, c *Client, address string, t Token) error {
	client := *cmp.Or(c, &Client{})
	client.Params = nil
	revoke := func(token redact.Sealed, kind string) error {
		_, err := x.post(ctx, post{
			client: &client, url: address, form: url.Values{"token": {string(token)}, "token_type_hint": {kind}},
			use: repeatable, secrets: []redact.Secret{redact.Secret(t.Access), redact.Secret(t.Refresh)},
		})
		if failure, ok := errors.AsType[*Failure](err); ok {
			return failure
		}
		return err
	}
	if t.Refresh == "" {
		return revoke(t.Access, "access_token")
	}
	err := revoke(t.Refresh, "refresh_token")
	if t.Usable() {
		_ = revoke(t.Access, "access_token") // it may have gone with the other, and soon expires in any case
	}
	return err
}
