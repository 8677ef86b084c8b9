package auth

import (
	"context"
	"slices"
	"time"

	"github.com/errand/errand/internal/events"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// The states of a connection.
const (
	Ready  = "ready"
	Broken = "broken"
)

// brokenBy returns why only a new connection can help, as the event says it, or "".
func (c *Connection) brokenBy() string {
	switch {
	case c.Dead, !c.Token.Usable() && c.Failure != nil && c.Failure.Category == fault.Auth:
		return "grant_refused"
	case !c.Token.Usable() && !c.renewable() && !c.tokenless():
		return "expired"
	case !c.Refused.IsZero():
		return "credential_refused"
	}
	return ""
}

func (c *Connection) state() string {
	if c.brokenBy() != "" {
		return Broken
	}
	return Ready
}

// MayRenew reports whether the credential is a stored token that has a way to get another.
func (c *Credential) MayRenew() bool {
	stored := c.connection()
	return stored != nil && stored.renewable() && !stored.Dead
}

// NoteRefused marks a stored credential that the provider has refused with no new token left to try, and adds to e
// that a tenant must connect again. Calls still send it, since some providers answer 401 for a missing right.
func (r *Resolver) NoteRefused(ctx context.Context, n Need, c *Credential, e *fault.Error) error {
	if c.connection() == nil {
		return nil
	}
	_ = c.from[0].owner.offerConnect(e) // it changes e
	return r.setRefused(ctx, n, c.from[0], time.Now())
}

// NoteAccepted undoes NoteRefused.
func (r *Resolver) NoteAccepted(ctx context.Context, n Need, c *Credential) error {
	if c.connection() == nil || c.connection().Refused.IsZero() {
		return nil
	}
	return r.setRefused(ctx, n, c.from[0], time.Time{})
}

func (r *Resolver) setRefused(ctx context.Context, n Need, s *source, at time.Time) error {
	unlock, err := r.vault.Lock(ctx, s.owner.record())
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := r.read(ctx, s.owner)
	if stored == nil {
		return err
	}
	rec := &record{Owner: stored.Owner, Connections: slices.Clone(stored.Connections)}
	c := rec.find(n)
	if !s.connection.same(c) { // the reply was to a credential that has been replaced since
		return nil
	}
	if c.Refused.IsZero() != at.IsZero() {
		c.Refused = at
		if err := r.vault.Put(ctx, rec.record(), rec); err != nil {
			return err
		}
	}
	return r.noteState(ctx, rec.Owner, c)
}

// noteState keeps the table of broken connections, and announces each break once. The caller holds the record's
// lock. Every call that a broken connection fails comes here, so a kill after the record was saved loses no event.
func (r *Resolver) noteState(ctx context.Context, o Owner, c *Connection) error {
	id, reason := c.id(), c.brokenBy()
	return r.db.Append(ctx, func(tx *store.Tx) error {
		if reason == "" {
			return tx.Exec(`DELETE FROM broken_connections WHERE record = ? AND connection = ?`, o.record(), id)
		}
		added, err := tx.Count(`INSERT INTO broken_connections (record, connection) VALUES (?, ?)
			ON CONFLICT (record, connection) DO NOTHING`, o.record(), id)
		if added == 0 || err != nil {
			return err
		}
		return events.Add(tx, events.Event{Type: events.ConnectionBroken, Project: r.project, Tenant: o.Tenant,
			Data: events.Data{"provider": o.Name, "mode": c.Mode, "reason": reason}})
	})
}

// id tells a connection from the others of its record, and from one that replaces it.
func (c *Connection) id() string {
	return c.Mode + " " + c.Connected.UTC().Format(time.RFC3339Nano)
}

// forgetBroken takes connections that have been replaced or removed out of the table. A row that is left does no
// harm, since the record has the last word, so a failure is not the caller's.
func (r *Resolver) forgetBroken(ctx context.Context, o Owner, gone []Connection) {
	for _, c := range gone {
		if c.state() == Broken {
			_ = r.db.Append(ctx, func(tx *store.Tx) error {
				return tx.Exec(`DELETE FROM broken_connections WHERE record = ? AND connection = ?`, o.record(), c.id())
			})
		}
	}
}
