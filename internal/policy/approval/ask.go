package approval

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

const (
	// No person reads more than this many, and each holds a whole request.
	// It is for each tenant, so that one cannot keep the others from asking.
	maxPending = 1000
	maxPast    = 10_000

	pollEvery = 200 * time.Millisecond
)

// Standing returns the approval that bears on the request with the hash same:
// one that is pending, approved or lately denied. It is nil if there is none.
func Standing(tx *store.Tx, same string) (*Approval, error) {
	if err := tx.Need(Key(same)); err != nil {
		return nil, err
	}
	now := store.Now()
	all, err := find(tx, now, "same = ? AND expires_at > ? AND status <> ?", same, now, Used)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return all[0], nil
}

// KeysToAsk are the request's key, and that of the count of its tenant's pending approvals.
func KeysToAsk(a *Approval, same string) store.Keys {
	return Key(same).And("pending approvals", a.Project, a.Tenant)
}

// Ask stores a as pending, and gives it its times and, if it has none, an id.
// The caller has seen, in this transaction, that none is standing.
func Ask(tx *store.Tx, a *Approval, same string, lifetime time.Duration) error {
	if err := tx.Need(KeysToAsk(a, same)); err != nil {
		return err
	}
	now, waiting := store.Now(), 0
	_, err := tx.Get([]any{&waiting},
		`SELECT count(*) FROM approvals WHERE project = ? AND tenant = ? AND status = ? AND expires_at > ?`,
		a.Project, a.Tenant, Pending, now)
	if err != nil {
		return err
	}
	if waiting >= maxPending {
		e := fault.New(fault.PolicyError,
			"this call needs approval, and %d requests already wait for one, which is the limit", maxPending)
		if a.Tenant != "" {
			e.Message += " for each tenant"
		}
		return fault.Hinted(e, "answer some of those in `errand approvals list`, or let them expire")
	}
	a.ID, a.same = cmp.Or(a.ID, store.NewID("apr")), same
	a.Status, a.RequestedAt, a.ExpiresAt, a.lifetimeMS = Pending, now, now.Add(lifetime), lifetime.Milliseconds()
	values := a.fields()
	values[len(values)-1] = string(a.Request)
	insert := `INSERT INTO approvals (` + columns + `) VALUES (` + strings.Repeat("?,", len(values)-1) + `?)`
	if err := tx.Exec(insert, values...); err != nil {
		return err
	}
	if err := a.announceRequest(tx); err != nil {
		return err
	}
	return a.audit(tx, audit.Held, a.Message)
}

// Use spends an approval that Standing returned in this transaction.
func Use(tx *store.Tx, id, callID string) error {
	if err := kept.Erase(tx, kept.CallOf(id)); err != nil {
		return err
	}
	return tx.Exec(`UPDATE approvals SET status = ?, call_id = ?, expires_at = ? WHERE id = ?`, Used, callID,
		store.Now(), id)
}

// SetRun records the run that an approval has let begin, in place of a call.
func SetRun(tx *store.Tx, id, runID string) error {
	return tx.Exec(`UPDATE approvals SET run_id = ? WHERE id = ?`, runID, id)
}

// Withdraw ends the approvals that a run waits for, or has not used yet.
func Withdraw(tx *store.Tx, runID string) error {
	standing, err := find(tx, store.Now(), "expires_at > ? AND run_id = ?", store.Now(), runID)
	for i := 0; i < len(standing) && err == nil; i++ {
		err = tx.Need(Key(standing[i].same))
	}
	if err != nil {
		return err
	}
	if err := announceWithdrawal(tx, runID); err != nil {
		return err
	}
	return tx.Exec(`UPDATE approvals SET expires_at = ? WHERE expires_at > ? AND run_id = ? AND status IN (?, ?)`,
		store.Now(), store.Now(), runID, Pending, Approved)
}

// MadeWithout returns the id of a call or a run of a's request that began while a stood unused, or "".
func MadeWithout(tx *store.Tx, a *Approval, same string) (id string, err error) {
	const since = ` WHERE live IN (TRUE, FALSE) AND same = ? AND started_at >= ? AND (state <> 'failed' OR live)`
	_, err = tx.Get([]any{&id}, `SELECT id FROM calls`+since+` UNION ALL SELECT id FROM runs`+since+` LIMIT 1`,
		same, a.RequestedAt, same, a.RequestedAt)
	return id, err
}

// SetWebhook records what became of the message about an approval.
func SetWebhook(tx *store.Tx, id, result string) error {
	return tx.Exec(`UPDATE approvals SET webhook = ? WHERE id = ?`, result, id)
}

// Wait returns an approval once it is no longer pending, or else ctx's error.
func Wait(ctx context.Context, db *store.DB, id string) (a *Approval, err error) {
	for {
		err = db.Look(ctx, func(tx *store.Tx) error {
			var status Status
			var expires store.Time
			_, err := tx.Get([]any{&status, &expires}, `SELECT status, expires_at FROM approvals WHERE id = ?`, id)
			if err == nil && statusAt(store.Now(), status, expires) != Pending {
				a, err = Get(tx, id) // only now, since the request may be large
			}
			return err
		})
		if a != nil || err != nil {
			return a, err
		}
		if !wait.For(ctx, pollEvery) {
			return nil, ctx.Err()
		}
	}
}

// Prune removes approvals that no longer bear on a call, if they ended more
// than age ago or are too many.
func Prune(tx *store.Tx, age time.Duration) (int64, error) {
	now := store.Now()
	var crowded store.Time
	_, err := tx.Get([]any{&crowded},
		`SELECT expires_at FROM approvals WHERE expires_at <= ? ORDER BY expires_at DESC LIMIT 1 OFFSET ?`, now, maxPast)
	if err != nil {
		return 0, err
	}
	ended := max(crowded, now.Add(-age))
	if err := tx.Exec(`DELETE FROM kept WHERE id IN (SELECT id FROM approvals WHERE expires_at <= ?
		UNION ALL SELECT id || ? FROM approvals WHERE expires_at <= ?)`, ended, kept.CallOf(""), ended); err != nil {
		return 0, err
	}
	return tx.Count(`DELETE FROM approvals WHERE expires_at <= ?`, ended)
}
