package journal

import (
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// SameWrites returns the claim's same writes that are running or have succeeded within its TTL, the newest first.
// A further condition on the table of calls picks among them.
func (c *Claim) SameWrites(tx *store.Tx, where string, args ...any) ([]*Call, error) {
	const recent = `live IN (TRUE, FALSE) AND guarded AND (state = ? OR state = ? AND finished_at > ?) AND `
	args = append([]any{Running, fault.Succeeded, store.Now().Add(-c.TTL)}, args...)
	return sameCalls(tx, Calls{}, c.Identity(), recent+where, "id DESC", args...)
}
