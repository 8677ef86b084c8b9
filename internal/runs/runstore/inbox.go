package runstore

import (
	"context"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/store"
)

// Stopped returns the newest runs within a scope that a person can resume, and counts them all. It leaves out those
// that wait for a pending approval or an unknown call, which must be answered first.
func Stopped(ctx context.Context, db *store.DB, s audit.Scope, limit int) (runs []*Run, count int, err error) {
	const where = `live = TRUE AND state IN ('paused', 'interrupted', 'failed')
		AND (project = ? OR ? = '') AND (tenant = ? OR ? = '')
		AND NOT EXISTS (SELECT 1 FROM run_steps s WHERE s.run_id = runs.id AND s.reply IS NULL AND (
			EXISTS (SELECT 1 FROM approvals a WHERE a.id = s.approval_id AND a.status = 'pending' AND a.expires_at > ?)
			OR EXISTS (SELECT 1 FROM calls c WHERE c.id = s.call_id AND c.state = 'unknown')))`
	if err := reapIfAny(ctx, db, `TRUE`); err != nil {
		return nil, 0, err
	}
	err = db.Read(ctx, func(tx *store.Tx) error {
		args := []any{s.Project, s.Project, s.Tenant, s.Tenant, store.Now()}
		if _, err := tx.Get([]any{&count}, `SELECT count(*) FROM runs WHERE `+where, args...); err != nil {
			return err
		}
		runs, err = find(tx, where+` ORDER BY updated_at DESC, id DESC LIMIT ?`, append(args, limit)...)
		return err
	})
	return runs, count, err
}

// reapIfAny is for a caller that polls, and so writes only if some run that meets a condition may have died.
func reapIfAny(ctx context.Context, db *store.DB, where string) error {
	var some bool
	err := db.Read(ctx, func(tx *store.Tx) (err error) {
		some, err = tx.Get([]any{new(string)},
			`SELECT id FROM runs WHERE live = TRUE AND state = ? AND `+where+` LIMIT 1`, Running)
		return err
	})
	if err != nil || !some {
		return err
	}
	return db.Write(ctx, store.Key("reap runs"), reapAll)
}

// SameSince returns the newest runs that are known by same, and have moved since a time.
func SameSince(tx *store.Tx, same string, since store.Time, limit int) ([]*Run, error) {
	return find(tx, `live IN (TRUE, FALSE) AND same = ? AND updated_at >= ? ORDER BY started_at DESC LIMIT ?`,
		same, since, limit)
}
