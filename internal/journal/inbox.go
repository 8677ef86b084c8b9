package journal

import (
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/store"
)

// The state is spelt out, since only then is its partial index used.
const unknownWithin = `state = 'unknown' AND (project = ? OR ? = '') AND (tenant = ? OR ? = '')`

// Unknown returns the newest unknown calls within a scope, and counts them all.
func Unknown(tx *store.Tx, s audit.Scope, limit int) (calls []*Call, count int, err error) {
	within := []any{s.Project, s.Project, s.Tenant, s.Tenant}
	if _, err := tx.Get([]any{&count}, `SELECT count(*) FROM calls WHERE `+unknownWithin, within...); err != nil {
		return nil, 0, err
	}
	calls, err = find(tx, unknownWithin+` ORDER BY id DESC LIMIT ?`, append(within, limit)...)
	return calls, count, err
}

// UnknownOf returns the newest unknown calls of one tool, for exactly one tenant or none, that began since a time.
func UnknownOf(tx *store.Tx, project, tenant, tool string, since store.Time, limit int) ([]*Call, error) {
	return find(tx, `state = 'unknown' AND id >= ? AND project = ? AND tenant = ? AND tool = ? ORDER BY id DESC LIMIT ?`,
		store.FirstID("call", since), project, tenant, tool, limit)
}

// SameSince returns the newest calls that are known by same, and ended since a time or not at all.
func SameSince(tx *store.Tx, same string, since store.Time, limit int) ([]*Call, error) {
	return find(tx, `live IN (TRUE, FALSE) AND same = ? AND (finished_at >= ? OR finished_at = 0)
		ORDER BY started_at DESC LIMIT ?`, same, since, limit)
}
