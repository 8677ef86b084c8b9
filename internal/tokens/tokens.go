// Package tokens keeps a server's service tokens in the store, as hashes.
package tokens

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
)

const (
	// Prefix tells a token of errand's from an OpenID one, and lets a scanner find a leak.
	Prefix = "errand_"
	// SecretLength is that of what NewSecret returns.
	SecretLength = 52
	longestName  = 64
	// limitedMark starts the stored hash of a token that is limited to some tools.
	// A replica of an earlier release, which would ignore the limit, so does not find it.
	limitedMark = "only:"

	columns = `id, name, role, tenant, only_tools, maker_id, created_at, expires_at, revoked_at`
)

// The states of a token.
const (
	Active  = "active"
	Expired = "expired"
	Revoked = "revoked"
)

// Token is what is known of a service token, which is all but the token itself.
type Token struct {
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	Role   string    `json:"role"`
	Tenant string    `json:"tenant,omitempty"`
	Only   tool.Only `json:"only,omitempty"`
	// MakerID is the token that minted this one, if any did.
	MakerID   string     `json:"maker_id,omitempty"`
	Status    string     `json:"status"`
	CreatedAt store.Time `json:"created_at"`
	ExpiresAt store.Time `json:"expires_at,omitempty"`
	RevokedAt store.Time `json:"revoked_at,omitempty"`
}

// Made is a new token with its secret, which cannot be had again.
type Made struct {
	Token
	Secret redact.Sealed `json:"token"`
}

// Now is the store's clock, so that every replica agrees on an expiry.
func Now(tx *store.Tx) store.Time { return store.Time(tx.Clock().UnixMilli()) }

// Hash needs no salt or stretching, since what it hides is 256 random bits.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// NewSecret returns 256 random bits, as lower-case letters and digits.
func NewSecret() string { return strings.ToLower(rand.Text() + rand.Text()) }

func isToken(text string) bool {
	return strings.HasPrefix(text, Prefix) && len(text) >= len(Prefix)+SecretLength
}

func find(tx *store.Tx, where string, args ...any) ([]*Token, error) {
	all, err := store.All(tx, func(t *Token) []any {
		return []any{&t.ID, &t.Name, &t.Role, &t.Tenant, &t.Only, &t.MakerID, &t.CreatedAt, &t.ExpiresAt, &t.RevokedAt}
	}, `SELECT `+columns+` FROM service_tokens `+where, args...)
	for _, t := range all {
		switch {
		case t.RevokedAt != 0:
			t.Status = Revoked
		case t.ExpiresAt != 0 && t.ExpiresAt <= Now(tx):
			t.Status = Expired
		default:
			t.Status = Active
		}
	}
	return all, err
}

// Find returns the token whose secret has this Hash, or nil.
func Find(tx *store.Tx, hash string) (*Token, error) {
	// For IN or OR, SQLite would build a table at every request.
	found, err := find(tx, `WHERE hash = ? UNION ALL SELECT `+columns+` FROM service_tokens WHERE hash = ?`,
		hash, limitedMark+hash)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// Create makes a token with the name, role, tenant and tools of t. It never expires if life is 0.
func Create(ctx context.Context, db *store.DB, t Token, life time.Duration) (*Made, error) {
	switch {
	case !validName(t.Name):
		return nil, fault.New(fault.Validation, "a token's name is 1 to %d letters, digits, dots, dashes and "+
			"underscores, and starts with a letter or a digit", longestName)
	case isToken(t.Name):
		return nil, fault.New(fault.Validation, "that looks like a token, and a name is stored in the clear")
	}
	made, err := fresh(t)
	if err != nil {
		return nil, err
	}
	err = db.Durable(ctx, nil, func(tx *store.Tx) error {
		namesakes, err := find(tx, `WHERE name = ?`, t.Name)
		if err != nil {
			return err
		}
		for _, other := range namesakes {
			if other.Status == Active {
				return fault.Hinted(fault.New(fault.Validation, "there is already a token named %s", t.Name),
					"choose another name, or run `errand-server token revoke %s`", t.Name)
			}
		}
		if made.CreatedAt = Now(tx); life != 0 {
			made.ExpiresAt = made.CreatedAt.Add(life)
		}
		return made.insert(tx)
	})
	if err != nil {
		return nil, err
	}
	return made, nil
}

func fresh(t Token) (*Made, error) {
	t.ID, t.Status = store.NewID("tok"), Active
	if err := CheckTenant(t.Tenant); err != nil {
		return nil, err
	}
	return &Made{t, redact.Sealed(Prefix + NewSecret())}, t.Only.Check()
}

func (m *Made) insert(tx *store.Tx) error {
	hash := Hash(string(m.Secret))
	if m.Only.Limits() {
		hash = limitedMark + hash
	}
	return tx.Exec(`INSERT INTO service_tokens (hash, `+columns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)`,
		hash, m.ID, m.Name, m.Role, m.Tenant, m.Only.String(), m.MakerID, m.CreatedAt, m.ExpiresAt)
}

// CheckTenant refuses a text that cannot name a tenant.
func CheckTenant(tenant string) error {
	unprintable := strings.ContainsFunc(tenant, func(r rune) bool { return !unicode.IsPrint(r) })
	if len(tenant) > 255 || !utf8.ValidString(tenant) || tenant != strings.TrimSpace(tenant) || unprintable {
		return fault.New(fault.Validation,
			"the tenant must be at most 255 bytes of printable text, with no space at either end")
	}
	return nil
}

func validName(name string) bool {
	for i, r := range name {
		mark := i > 0 && strings.ContainsRune("._-", r)
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !mark {
			return false
		}
	}
	return name != "" && len(name) <= longestName
}

// List returns every token, oldest first.
func List(ctx context.Context, db *store.DB) (all []*Token, err error) {
	err = db.Read(ctx, func(tx *store.Tx) error {
		all, err = find(tx, `ORDER BY created_at, id`)
		return err
	})
	return all, err
}

// Revoke ends a token, those that it has minted, and the sessions and grants that they began. which is
// its name, its id, or the token itself, which may be all that is known of a leak. Revoking it again changes nothing.
func Revoke(ctx context.Context, db *store.DB, which string) (t *Token, err error) {
	err = db.Durable(ctx, nil, func(tx *store.Tx) error {
		// Of those that had one name, only the newest can be active.
		name := nameOrNone(which)
		found, err := find(tx, `WHERE id = ? OR name = ? OR hash IN (?, ?)
			ORDER BY revoked_at = 0 DESC, created_at DESC LIMIT 1`, name, name, Hash(which), limitedMark+Hash(which))
		if err != nil {
			return err
		}
		if len(found) == 0 { // which is not quoted, since it may be a mistyped secret
			e := fault.New(fault.NotFound, "the store %s has no such token", db.Path())
			return fault.Hinted(e, "see `errand-server token list`")
		}
		if t = found[0]; t.Status != Revoked {
			t.Status, t.RevokedAt = Revoked, Now(tx)
		}
		return tx.Exec(`UPDATE service_tokens SET revoked_at = ? WHERE revoked_at = 0 AND (id = ? OR maker_id = ?)`,
			t.RevokedAt, t.ID, t.ID)
	})
	return t, err
}

// nameOrNone keeps a token, or bytes that are not text, out of the database's statement log.
func nameOrNone(text string) string {
	text = text[strings.LastIndexByte(text, '/')+1:] // a minted token's name ends with its id
	if !validName(text) || isToken(text) {
		return ""
	}
	return text
}
