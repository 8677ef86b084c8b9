package link

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
)

// ErrGone is in the chain of the error for a secret that no link has, or has any more.
var ErrGone = errors.New("has been used, or has expired")

// progress is all that is known of a link. It is stored encrypted.
type progress struct {
	Request
	Server string `json:"server"`
	OAuth  bool   `json:"oauth,omitempty"`
	// Site is what the customer typed, and Verifier is PKCE's.
	Site     string        `json:"site,omitempty"`
	Verifier redact.Sealed `json:"verifier,omitempty"`
	// Connection waits for the app's confirmation, to be stored under Provider.
	Provider   string           `json:"provider,omitempty"`
	Connection *auth.Connection `json:"connection,omitempty"`

	// id and version are of the row that it was read from.
	id      string
	version int
}

// secrets are those by which a link can be found next. An empty one finds nothing.
type secrets struct{ address, state, confirmation string }

// The columns with their hashes.
const (
	byAddress      = "address_hash"
	byState        = "state_hash"
	byConfirmation = "confirmation_hash"
)

func newSecret() string { return strings.ToLower(rand.Text()) }

func hash(secret string) string {
	if secret == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func gone() error {
	return fault.Hinted(fault.New(fault.NotFound, "this link %w", ErrGone), "make a new one")
}

func after(tx *store.Tx, d time.Duration) store.Time {
	return store.Time(tx.Clock().Add(d).UnixMilli())
}

func (l *Links) seal(ctx context.Context, p *progress) ([]byte, error) {
	plain, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return l.Credentials.Seal(ctx, p.id, plain)
}

func (l *Links) insert(ctx context.Context, secret string, p *progress) (expires store.Time, err error) {
	p.id = store.NewID("link")
	sealed, err := l.seal(ctx, p)
	if err != nil {
		return 0, err
	}
	err = l.DB.Write(ctx, store.Key("links"), func(tx *store.Tx) error { // two sweeps at once could deadlock
		if err := tx.Exec(`DELETE FROM connect_links WHERE expires_at <= ?`, after(tx, 0)); err != nil {
			return err
		}
		expires = after(tx, life)
		return tx.Exec(`INSERT INTO connect_links (id, project, address_hash, sealed, expires_at)
			VALUES (?, ?, ?, ?, ?)`, p.id, l.DB.Project(l.Project.Root), hash(secret), sealed, expires)
	})
	return expires, err
}

// find only reads, so that a stranger's guess takes no lock, and a chat's preview of a link spends nothing.
func (l *Links) find(ctx context.Context, column, secret string) (*progress, error) {
	p, sealed := &progress{}, []byte(nil)
	err := l.DB.Read(ctx, func(tx *store.Tx) error {
		found, err := tx.Get([]any{&p.id, &p.version, &sealed}, `SELECT id, version, sealed FROM connect_links
			WHERE `+column+` = ? AND `+column+` <> '' AND project = ? AND expires_at > ?`,
			hash(secret), l.DB.Project(l.Project.Root), after(tx, 0))
		if err == nil && !found {
			return gone()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	plain, err := l.Credentials.Open(ctx, p.id, sealed)
	if err != nil {
		return nil, err
	}
	return p, json.Unmarshal(plain, p)
}

// advance saves a step, unless another request has taken one since p was read.
func (l *Links) advance(ctx context.Context, p *progress, next secrets) error {
	sealed, err := l.seal(ctx, p)
	if err != nil {
		return err
	}
	err = l.change(ctx, p, func(tx *store.Tx) (int64, error) {
		var until store.Time
		if next.address == "" { // the customer has done their part in time
			until = after(tx, confirmLife)
		}
		return tx.Count(`UPDATE connect_links SET version = version + 1, address_hash = ?, state_hash = ?,
			confirmation_hash = ?, sealed = ?, expires_at = COALESCE(NULLIF(CAST(? AS BIGINT), 0), expires_at)
			WHERE id = ? AND version = ?`,
			hash(next.address), hash(next.state), hash(next.confirmation), sealed, until, p.id, p.version)
	})
	p.version++
	return err
}

// remove spends a link, unless another request has taken a step since p was read.
func (l *Links) remove(ctx context.Context, p *progress) error {
	return l.change(ctx, p, func(tx *store.Tx) (int64, error) {
		return tx.Count(`DELETE FROM connect_links WHERE id = ? AND version = ?`, p.id, p.version)
	})
}

func (l *Links) change(ctx context.Context, p *progress, statement func(*store.Tx) (int64, error)) error {
	return l.DB.Durable(ctx, store.Key("link", p.id), func(tx *store.Tx) error {
		changed, err := statement(tx)
		if err == nil && changed == 0 {
			return gone()
		}
		return err
	})
}
