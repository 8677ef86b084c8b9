package mcpauth

import (
	"context"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tokens"
)

const (
	codeLife   = 2 * time.Minute
	accessLife = time.Hour
	// The provider is not asked again during a grant, so this bounds how long someone whom it has removed stays in.
	grantLife = 30 * 24 * time.Hour
	// maxGrants is for one holder. A further one ends the one that was renewed longest ago.
	maxGrants = 100

	grantColumns = `id, holder_key, holder_name, holder, client_id, redirect_uri, resource, family_hash, secret_hash,
		challenge, salt, access_hash, access_expires_at, created_at, renewed_at, expires_at`
	// A grant that a service token began has that token's id as its holder's key, and ends with it.
	liveGrants = `SELECT ` + grantColumns + ` FROM mcp_grants g WHERE expires_at > ? AND NOT EXISTS
		(SELECT 1 FROM service_tokens t WHERE t.id = g.holder_key AND t.revoked_at <> 0) AND `
)

// grant is a row of mcp_grants.
type grant struct {
	id, holderKey, holderName, holder        string
	clientID, redirect, resource             string
	familyHash, secretHash                   string
	challenge, salt, accessHash              string
	accessExpires, created, renewed, expires store.Time
}

func (g *grant) fields() []any {
	return []any{
		&g.id, &g.holderKey, &g.holderName, &g.holder, &g.clientID, &g.redirect, &g.resource, &g.familyHash, &g.secretHash,
		&g.challenge, &g.salt, &g.accessHash, &g.accessExpires, &g.created, &g.renewed, &g.expires,
	}
}

func findGrants(tx *store.Tx, where string, args ...any) ([]*grant, error) {
	return store.All(tx, (*grant).fields, liveGrants+where, append([]any{tokens.Now(tx)}, args...)...)
}

// findGrant returns nil if there is none, or it has ended.
func findGrant(tx *store.Tx, where string, args ...any) (*grant, error) {
	found, err := findGrants(tx, where, args...)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// insert also removes the grants and codes that have expired, and those past the holder's limit.
func (g *grant) insert(tx *store.Tx) error {
	now := tokens.Now(tx)
	err := tx.Exec(`DELETE FROM mcp_grants WHERE expires_at <= ? OR challenge <> '' AND created_at < ?
		OR holder_key = ? AND id NOT IN (SELECT id FROM mcp_grants WHERE holder_key = ? ORDER BY renewed_at DESC LIMIT ?)`,
		now, now.Add(-codeLife), g.holderKey, g.holderKey, maxGrants-1)
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO mcp_grants (`+grantColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		g.id, g.holderKey, g.holderName, g.holder, g.clientID, g.redirect, g.resource, g.familyHash, g.secretHash,
		g.challenge, g.salt, g.accessHash, g.accessExpires, g.created, g.renewed, g.expires)
}

func (g *grant) remove(tx *store.Tx) error {
	return tx.Exec(`DELETE FROM mcp_grants WHERE id = ?`, g.id)
}

// Grant is what a person or an operator is shown of one.
type Grant struct {
	ID     string `json:"id"`
	Holder string `json:"holder"`
	// Client is the name that it gave itself, and Destination where its code was sent.
	Client      string     `json:"client"`
	Destination string     `json:"destination"`
	CreatedAt   store.Time `json:"created_at"`
	RenewedAt   store.Time `json:"renewed_at"`
	ExpiresAt   store.Time `json:"expires_at"`
}

func shown(found []*grant) []Grant {
	all := []Grant{}
	for _, g := range found {
		c, _ := clientOf(g.clientID) // it was checked before the consent
		all = append(all, Grant{
			g.id, g.holderName, c.shownName(), destination(g.redirect), g.created, g.renewed, g.expires,
		})
	}
	return all
}

// listGrants leaves out a code that its client has not used.
func listGrants(ctx context.Context, db *store.DB, where string, args ...any) (all []Grant, err error) {
	err = db.Read(ctx, func(tx *store.Tx) error {
		found, err := findGrants(tx, `challenge = ''`+where+` ORDER BY created_at DESC, id`, args...)
		all = shown(found)
		return err
	})
	return all, err
}

// Grants lists everyone's, newest first.
func Grants(ctx context.Context, db *store.DB) ([]Grant, error) { return listGrants(ctx, db, "") }

// RevokeGrants ends the grant that has this id, or all those of the holder who has this name.
func RevokeGrants(ctx context.Context, db *store.DB, which string) (ended []Grant, err error) {
	err = db.Durable(ctx, nil, func(tx *store.Tx) error {
		// An address is recorded in lower case.
		const chosen = `(id = ? OR holder_name IN (?, lower(?)))`
		found, err := findGrants(tx, chosen, which, which, which)
		if err != nil {
			return err
		}
		if ended = shown(found); len(ended) == 0 {
			e := fault.New(fault.NotFound, "the store %s has no such grant, and no one of that name has any", db.Path())
			return fault.Hinted(e, "see `errand-server grant list`")
		}
		return tx.Exec(`DELETE FROM mcp_grants WHERE `+chosen, which, which, which)
	})
	return ended, err
}
