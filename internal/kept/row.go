package kept

import "github.com/errand/errand/internal/store"

// Row is a sealed record on its way to the store.
type Row struct {
	id      string
	expires store.Time
	sealed  []byte
}

// Empty reports whether there was no key to seal it with.
func (r *Row) Empty() bool { return r.sealed == nil }

// Save stores the row in place of any earlier one, and erases others whose time is up. A nil row is none.
func (r *Row) Save(tx *store.Tx) error {
	if r == nil {
		return nil
	}
	if err := tx.Tidy("kept", Expire); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO kept (id, expires_at, sealed) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE
		SET expires_at = excluded.expires_at, sealed = coalesce(excluded.sealed, kept.sealed)`, r.id, r.expires, r.stored())
}

func (r *Row) stored() any {
	if r.Empty() {
		return nil
	}
	return r.sealed
}

// Expire erases the records whose time is up.
func Expire(tx *store.Tx) error {
	return tx.Exec(`DELETE FROM kept WHERE id IN
		(SELECT id FROM kept WHERE expires_at > 0 AND expires_at <= ?`+tx.SkipLocked()+`)`, store.Now())
}

// Erase removes a record.
func Erase(tx *store.Tx, id string) error { return tx.Exec(`DELETE FROM kept WHERE id = ?`, id) }

// Failed starts the last days of a request that was kept UntilDelivered.
func Failed(tx *store.Tx, callID string) error {
	return tx.Exec(`UPDATE kept SET expires_at = ? WHERE id = ? AND expires_at = 0`, store.Now().Add(FailureLasts), callID)
}

// EraseIfDelivered removes a request that was kept UntilDelivered, if the journal says that it has been.
func EraseIfDelivered(tx *store.Tx, callID string) error {
	return tx.Exec(`DELETE FROM kept WHERE id = ? AND expires_at = 0
		AND EXISTS (SELECT 1 FROM calls WHERE id = ? AND state = 'succeeded' AND NOT live)`, callID, callID)
}
