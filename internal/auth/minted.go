package auth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/errand/errand/internal/auth/clientcert"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/store"
)

// mintedBy returns a connection with a token for a key that is not stored: one from variables or a helper. The store
// keeps the token alone, so that any number of processes mint one.
func (r *Resolver) mintedBy(ctx context.Context, n Need, x *oauth.Exchange, s *source, c, refused *Credential,
) (*Connection, error) {
	target := &Target{Name: n.Name, Mode: n.Mode, Endpoint: n.Endpoint, Scopes: s.auth.Scopes,
		Integration: cmp.Or(n.Entry, &project.Integration{Key: n.Name, Auth: s.auth})}
	grant, err := target.grant(s.auth.Type, s.key, false)
	if err != nil {
		return nil, err
	}
	name := vault.Name("minted", r.project, n.Name, n.Mode, Origin(n.Endpoint))
	digest := grant.Digest(s.key, cmp.Or(c.identity, &clientcert.Identity{}).ID)
	// kept returns a copy of what is stored for this very key and grant, less a token that has been refused.
	kept := func() (*Connection, error) {
		rec, err := r.vault.Get(ctx, name)
		if err != nil && !errors.Is(err, vault.ErrDamaged) {
			return nil, err
		}
		if rec == nil || rec.Minted == nil || rec.Minted.Digest != digest {
			return &Connection{Account: grant.Account(s.key)}, nil
		}
		known := rec.Minted.Connection
		if known.same(refused.connection()) {
			known.Token = oauth.Token{}
		}
		return &known, nil
	}
	if known, err := kept(); err != nil || known.Token.Fresh() {
		return known, err
	}
	queued := time.Now()
	unlock, err := r.vault.Lock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	known, err := kept()
	if err != nil || known.Token.Fresh() {
		return known, err
	}
	if !known.Failed.After(queued) { // or else the caller ahead in the queue spent the budget
		known.mint(ctx, func(ctx context.Context) (oauth.Token, error) { return grant.Mint(ctx, x, s.key) })
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err := r.vault.Put(store.Lingering(ctx), name, &record{Minted: &minted{digest, *known}}); err != nil {
			return nil, err
		}
	}
	if known.Token.Usable() {
		return known, nil
	}
	e := *known.Failure
	if e.Category == fault.Auth {
		e.Hint = cmp.Or(e.Hint, "check the credential from "+s.String())
	}
	return nil, &e
}

// minted is a token whose key is kept elsewhere.
type minted struct {
	Digest     string     `json:"digest"`
	Connection Connection `json:"connection"`
}

// mint notes a new token in c, or the failure. A token that still works is kept, and tried again halfway to its end.
func (c *Connection) mint(ctx context.Context, get func(context.Context) (oauth.Token, error)) {
	if c.Token.Usable() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, earlyTimeout)
		defer cancel()
	}
	token, err := get(ctx)
	if err == nil {
		c.Token, c.Obtained, c.Failure, c.Failed = token, time.Now(), nil, time.Time{}
		return
	}
	c.Failure, c.Failed = fault.From(err, fault.Auth), time.Now()
	if c.Token.Usable() {
		c.Token.Due = time.Now().Add(time.Until(c.Token.Expires) / 2)
	}
}
