package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// A call whose token still works spends no longer than this on retrying its renewal.
const earlyTimeout = 5 * time.Second

// current returns the source's connection with a token that can be sent.
// refused says that the provider has turned down the one it has.
func (r *Resolver) current(
	ctx context.Context, n Need, x *oauth.Exchange, s *source, refused bool,
) (*Connection, error) {
	seen := s.connection
	if !refused && seen.Token.Fresh() || !seen.renewable() && seen.Token.Usable() {
		return seen, nil
	}
	// The lock is held over the read, the exchange and the save, so any number of processes make one exchange.
	queued := time.Now()
	unlock, err := r.vault.Lock(ctx, s.owner.record())
	if err != nil {
		return nil, err
	}
	defer unlock()
	stored, err := r.read(ctx, s.owner)
	if err != nil {
		return nil, err
	}
	if stored == nil || stored.find(n) == nil {
		e := fault.New(fault.Auth, "%s has just been disconnected", n.Name)
		return nil, s.owner.offerConnect(fault.Hinted(e, "run `%s`", s.owner.command("connect")))
	}
	rec := &record{Owner: stored.Owner, Connections: slices.Clone(stored.Connections)}
	c := rec.find(n)
	wasBroken := c.state() == Broken
	defer func() {
		if wasBroken || c.state() == Broken {
			_ = r.noteState(store.Lingering(ctx), rec.Owner, c) // the next call that it fails tries again
		}
	}()
	works := c.Token.Usable() && (!refused || !c.same(seen))
	switch {
	case works && (!c.same(seen) || c.Token.Fresh()):
		return c, nil
	case works && (c.Doubt || c.Dead):
		// Reusing a spent refresh token can revoke the grant, so that waits until nothing is left to lose.
		return c, nil
	case c.Dead, !c.renewable():
		return nil, c.problem(s.owner)
	case c.Failure != nil && c.Failed.After(queued): // the caller ahead in the queue spent the budget
		return nil, c.problem(s.owner)
	}
	return r.renew(ctx, x, rec, c, works)
}

// renew makes the exchange for c, which is part of rec. early says that c's token still works.
func (r *Resolver) renew(
	ctx context.Context, x *oauth.Exchange, rec *record, c *Connection, early bool,
) (*Connection, error) {
	save := func() error { return r.vault.Put(store.Lingering(ctx), rec.record(), rec) }
	limited := ctx
	if early {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, earlyTimeout)
		defer cancel()
	}
	var token oauth.Token
	var err error
	doubted := c.Doubt
	if c.repeatable() {
		token, err = c.newToken(limited, x)
	} else {
		// A kill leaves this mark, and a store that cannot be written fails before the token is spent.
		c.Doubt = true
		if err := save(); err != nil {
			return nil, err
		}
		token, err = x.Refresh(limited, c.Client, c.Token)
	}
	if err == nil {
		c.Token, c.Obtained, c.Doubt, c.Failure, c.Failed = token, time.Now(), false, nil, time.Time{}
		c.Refused = time.Time{}
		if c.repeatable() {
			return c, save()
		}
		// The old refresh token may be spent, so the new one waits for the store even after an interrupt.
		return c, r.vault.Put(context.WithoutCancel(ctx), rec.record(), rec)
	}
	failure, answered := errors.AsType[*oauth.Failure](err)
	c.Doubt = doubted || answered && failure.Doubt && !c.repeatable()
	c.Dead = answered && failure.Dead() && !c.repeatable()
	if answered && (ctx.Err() == nil || c.Dead) {
		c.Failure, c.Failed = fault.From(err, fault.Auth), time.Now()
	}
	if early {
		c.Token.Due = time.Now().Add(time.Until(c.Token.Expires) / 2)
	}
	switch unsaved := save(); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case early && c.Token.Usable():
		return c, nil
	case unsaved != nil:
		return nil, unsaved
	case !answered:
		return nil, err
	}
	return nil, c.problem(rec.Owner)
}

// problem says why the connection has no token to give, and what mends it.
func (c *Connection) problem(o Owner) *fault.Error {
	if c.Failure == nil {
		e := fault.New(fault.Auth, "the token for %s expired at %s, and there is no refresh token", o.Name,
			c.Token.ExpiresAt())
		return o.offerConnect(fault.Hinted(e, "run `%s`", c.reconnect(o)))
	}
	e := *c.Failure
	e.Message = "the token for " + o.Name + " could not be renewed: " + strings.TrimPrefix(e.Message, oauth.NoToken)
	if e.Category == fault.Auth {
		return o.offerConnect(fault.Hinted(&e, "run `%s`", c.reconnect(o)))
	}
	return fault.Hinted(&e, "the stored credential is kept; %s", cmp.Or(e.Hint, "run the call again later"))
}
