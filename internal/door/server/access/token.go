package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
)

const (
	// tokenPrefix tells a service token from an OpenID one, and lets a scanner find a leak.
	tokenPrefix  = "errand_"
	secretLength = 52
	longestName  = 64

	selectTokens = `SELECT id, name, role, tenant, created_at, expires_at, revoked_at FROM service_tokens `
)

// The states of a token.
const (
	active  = "active"
	expired = "expired"
	revoked = "revoked"
)

// Token is what is known of a service token, which is all but the token itself.
type Token struct {
	ID string `json:"id"`
	Principal
	// Status is active, expired or revoked.
	Status    string     `json:"status"`
	CreatedAt store.Time `json:"created_at"`
	ExpiresAt store.Time `json:"expires_at,omitempty"`
	RevokedAt store.Time `json:"revoked_at,omitempty"`
}

// now is the store's clock, so that every replica agrees on an expiry.
func now(tx *store.Tx) store.Time { return store.Time(tx.Clock().UnixMilli()) }

// hash needs no salt or stretching, since what it hides is 256 random bits.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func newSecret() string { return strings.ToLower(rand.Text() + rand.Text()) }

func isToken(text string) bool {
	return strings.HasPrefix(text, tokenPrefix) && len(text) >= len(tokenPrefix)+secretLength
}

func findTokens(tx *store.Tx, where string, args ...any) ([]*Token, error) {
	all, err := store.All(tx, func(t *Token) []any {
		return []any{&t.ID, &t.Name, &t.Role, &t.Tenant, &t.CreatedAt, &t.ExpiresAt, &t.RevokedAt}
	}, selectTokens+where, args...)
	for _, t := range all {
		switch {
		case t.RevokedAt != 0:
			t.Status = revoked
		case t.ExpiresAt != 0 && t.ExpiresAt <= now(tx):
			t.Status = expired
		default:
			t.Status = active
		}
	}
	return all, err
}

// CreateToken makes a token for p, which never expires if life is 0. The secret cannot be had again.
func CreateToken(ctx context.Context, db *store.DB, p Principal, life time.Duration) (*Token, redact.Secret, error) {
	if err := p.check(); err != nil {
		return nil, "", err
	}
	t, secret := &Token{ID: store.NewID("tok"), Principal: p, Status: active}, tokenPrefix+newSecret()
	err := db.Durable(ctx, nil, func(tx *store.Tx) error {
		namesakes, err := findTokens(tx, `WHERE name = ?`, p.Name)
		if err != nil {
			return err
		}
		for _, other := range namesakes {
			if other.Status == active {
				return fault.Hinted(fault.New(fault.Validation, "there is already a token named %s", p.Name),
					"choose another name, or run `errand-server token revoke %s`", p.Name)
			}
		}
		if t.CreatedAt = now(tx); life != 0 {
			t.ExpiresAt = t.CreatedAt.Add(life)
		}
		return tx.Exec(`INSERT INTO service_tokens (id, hash, name, role, tenant, created_at, expires_at, revoked_at) VALUES (?, ?, ?, ?, ?, ?, ?, 0)`,
			t.ID, hash(secret), t.Name, t.Role, t.Tenant, t.CreatedAt, t.ExpiresAt)
	})
	if err != nil {
		return nil, "", err
	}
	return t, redact.Secret(secret), nil
}

func (p Principal) check() error {
	switch {
	case !validName(p.Name):
		return fault.New(fault.Validation, "a token's name is 1 to %d letters, digits, dots, dashes and underscores, and starts with a letter or a digit", longestName)
	case isToken(p.Name):
		return fault.New(fault.Validation, "that looks like a token, and a name is stored in the clear")
	case !p.MayCall():
		return fault.New(fault.Validation, "the role is agent, app, approver or admin, not %q", p.Role)
	case len(p.Tenant) > 255, !utf8.ValidString(p.Tenant), p.Tenant != strings.TrimSpace(p.Tenant), strings.ContainsFunc(p.Tenant, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fault.New(fault.Validation, "the tenant must be at most 255 bytes of printable text, with no space at either end")
	}
	return nil
}

func validName(name string) bool {
	for i, r := range name {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !strings.ContainsRune("._-", r)) {
			return false
		}
	}
	return name != "" && len(name) <= longestName
}

// Tokens lists every token that was ever made, oldest first.
func Tokens(ctx context.Context, db *store.DB) (all []*Token, err error) {
	err = db.Read(ctx, func(tx *store.Tx) error {
		all, err = findTokens(tx, `ORDER BY created_at, id`)
		return err
	})
	return all, err
}

// RevokeToken ends a token and the browser sessions that it began. which is its
// name, its id, or the token itself, which may be all that is known of a leak.
// Revoking it again changes nothing.
func RevokeToken(ctx context.Context, db *store.DB, which string) (t *Token, err error) {
	err = db.Durable(ctx, nil, func(tx *store.Tx) error {
		// Of those that had one name, only the newest can be active.
		found, err := findTokens(tx, `WHERE id = ? OR name = ? OR hash = ? ORDER BY revoked_at = 0 DESC, created_at DESC LIMIT 1`,
			nameOrNone(which), nameOrNone(which), hash(which))
		if err != nil {
			return err
		}
		if len(found) == 0 { // which is not quoted, since it may be a mistyped secret
			return fault.Hinted(fault.New(fault.NotFound, "the store %s has no such token", db.Path()), "see `errand-server token list`")
		}
		if t = found[0]; t.Status == revoked {
			return nil
		}
		t.Status, t.RevokedAt = revoked, now(tx)
		return tx.Exec(`UPDATE service_tokens SET revoked_at = ? WHERE id = ?`, t.RevokedAt, t.ID)
	})
	return t, err
}

// nameOrNone keeps a token, or bytes that are not text, out of the database's statement log.
func nameOrNone(text string) string {
	if !validName(text) || isToken(text) {
		return ""
	}
	return text
}

// tokenHolder reads the row at every request: with no cache, a revocation holds on every replica at once.
func tokenHolder(tx *store.Tx, tokenHash string) (Principal, error) {
	found, err := findTokens(tx, `WHERE hash = ?`, tokenHash)
	switch {
	case err != nil:
		return Principal{}, err
	case len(found) == 0:
		return Principal{}, refused(askForToken, "this server does not know the service token")
	case found[0].Status == revoked:
		return Principal{}, refused(askForToken, "the service token %s was revoked", found[0].Name)
	case found[0].Status == expired:
		return Principal{}, refused(askForToken, "the service token %s has expired", found[0].Name)
	}
	return found[0].Principal, nil
}
