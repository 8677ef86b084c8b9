package access

import (
	"context"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/internal/tokens"
)

// CreateToken makes a token for p, which never expires if life is 0. The secret cannot be had again.
func CreateToken(
	ctx context.Context, db *store.DB, p Principal, life time.Duration,
) (*tokens.Token, redact.Secret, error) {
	switch {
	case !p.MayCall():
		return nil, "", fault.New(fault.Validation, "the role is agent, app, approver or admin, not %q", p.Role)
	case p.Only.Limits() && p.MayApprove():
		e := fault.New(fault.Validation, "an %s sees every tool in the console, so --only is for an agent or an app",
			p.Role)
		return nil, "", fault.Hinted(e, "leave out --only, or --role")
	}
	t := tokens.Token{Name: p.Name, Role: string(p.Role), Tenant: p.Tenant, Only: p.Only}
	made, err := tokens.Create(ctx, db, t, life)
	if err != nil {
		return nil, "", err
	}
	return &made.Token, redact.Secret(made.Secret), nil
}

// tokenHolder reads the row at every request: with no cache, a revocation holds on every replica at once.
func tokenHolder(tx *store.Tx, tokenHash string) (Principal, error) {
	t, err := tokens.Find(tx, tokenHash)
	switch {
	case err != nil:
		return Principal{}, err
	case t == nil:
		return Principal{}, refused(askForToken, "this server does not know the service token")
	case t.Status == tokens.Revoked:
		return Principal{}, refused(askForToken, "the service token %s was revoked", t.Name)
	case t.Status == tokens.Expired:
		return Principal{}, refused(askForToken, "the service token %s has expired", t.Name)
	}
	return Principal{
		Name: t.Name, Role: Role(t.Role), Tenant: t.Tenant, Only: t.Only, TokenID: t.ID, Expires: t.ExpiresAt,
	}, nil
}
