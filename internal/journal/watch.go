package journal

import (
	"context"

	"github.com/errand/errand/internal/store"
)

// Reap ends the calls whose processes died. It is for a caller that polls, and
// so writes only if some call may have.
func (j *Journal) Reap(ctx context.Context) error {
	var some bool
	err := j.db.Look(ctx, func(tx *store.Tx) (err error) {
		some, err = tx.Get([]any{new(string)}, `SELECT id FROM calls WHERE live = TRUE AND `+mayBeDead(tx)+` LIMIT 1`)
		return err
	})
	if err != nil || !some {
		return err
	}
	return j.db.Write(ctx, store.Key("reap calls"), reapAll)
}

// Peek returns a call's record as it is stored, or nil if it has none.
func Peek(tx *store.Tx, id string) (*Call, error) {
	calls, err := find(tx, `id = ?`, id)
	if len(calls) == 0 {
		return nil, err
	}
	return calls[0], err
}
