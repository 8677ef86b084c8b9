package errand

import (
	"context"
	"time"

	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/tokens"
)

// TokenOptions limit a new token. A field that is zero is the maker's own limit, which may be none.
type TokenOptions struct {
	// Tenant is the only one that it acts for and sees.
	Tenant string
	// Only has the ids or globs of the only tools that it sees. An empty list that is not nil is refused.
	Only []string
	// Expires is how long it lasts. The default is an hour, or the rest of the maker's life if that is less.
	Expires time.Duration
}

// Token is a service token with the role "agent".
type Token struct {
	// Token is the secret, for [Options.Token]. It cannot be had again.
	Token     string    `json:"token"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Tenant    string    `json:"tenant,omitempty"`
	Only      []string  `json:"only,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// CreateToken mints a token for an agent, which needs the role "app" or "admin" on a server. The token is never
// wider than the runtime's own, and is revoked with it. With no server, it is for one that uses the same store.
func (rt *Runtime) CreateToken(ctx context.Context, opts TokenOptions) (*Token, error) {
	w := tokens.Wanted{Only: opts.Only}
	if opts.Tenant != "" {
		w.Tenant = &opts.Tenant
	}
	if opts.Expires != 0 {
		w.Expires = new(opts.Expires.String())
	}
	return ask[*Token](ctx, rt, service.CreateToken(), w)
}
