package runstore

import (
	"encoding/json"
	"slices"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
)

// Book shows the runs to the journal, whose rules say which run a call leads to.
type Book struct{}

// Table implements journal.Book.
func (Book) Table() journal.Table {
	return journal.Table{Name: "runs", Finished: "updated_at", Writes: `SELECT call_id FROM run_steps WHERE run_id = ?`}
}

// Find implements journal.Book.
func (Book) Find(tx *store.Tx, where string, args ...any) ([]*journal.Call, error) {
	found, err := find(tx, where, args...)
	records := make([]*journal.Call, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		records[i], err = found[i].record(tx)
	}
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (r *Run) record(tx *store.Tx) (*journal.Call, error) {
	if err := r.reap(tx); err != nil {
		return nil, err
	}
	c := &journal.Call{
		ID: r.ID, Tool: r.Tool, Key: r.Key, Batch: r.Batch, Seq: r.seq,
		Identity: journal.Identity{Same: r.Same, Meaning: r.meaning},
		Pending:  r.Pending, Passed: r.passed, Again: r.Again, Guarded: r.wrote, Run: true,
		StartedAt: r.StartedAt, FinishedAt: r.UpdatedAt,
	}
	switch {
	case r.State == Running:
		c.Outcome = journal.Running
	case r.State == Succeeded:
		c.Outcome = fault.Succeeded
	case r.State == Failed && !r.Pending, r.State == Cancelled && !r.Pending:
		c.Outcome = fault.Failed
	case r.State == Cancelled: // Take refuses whoever the journal leads to it
		c.Outcome = journal.Stopped
	default:
		steps, err := Steps(tx, r.ID)
		// A call that got past an unknown step may have paused at a later one, and is told to come again as it was.
		c.Outcome, c.KeepsSteps = journal.Stopped, r.State == Paused && len(Applied(steps)) > 0
		if slices.ContainsFunc(steps, (*Step).InDoubt) {
			c.Outcome, c.KeepsSteps = fault.Unknown, true
		}
		return c, err
	}
	return c, nil
}

// Named implements journal.Book. A name lasts for as long as its run is pending.
func (b Book) Named(tx *store.Tx, name string, now store.Time) ([]*journal.Call, error) {
	return b.Find(tx, `id = (SELECT run_id FROM run_names WHERE name = ?)
		AND (live OR EXISTS (SELECT 1 FROM run_names WHERE name = ? AND expires_at > ?))`, name, name, now)
}

// Bind implements journal.Book.
func (Book) Bind(tx *store.Tx, name string, r *journal.Call, until store.Time) (bool, error) {
	changed, err := tx.Count(`INSERT INTO run_names (name, run_id, expires_at) VALUES (?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET run_id = excluded.run_id, expires_at = excluded.expires_at
		WHERE run_names.run_id <> excluded.run_id OR ?`,
		name, r.ID, until, r.Pending)
	return changed > 0, err
}

// Failure implements journal.Book.
func (Book) Failure(tx *store.Tx, r *journal.Call) (*fault.Error, error) {
	var text string
	if _, err := tx.Get([]any{&text}, `SELECT failure FROM runs WHERE id = ?`, r.ID); err != nil || text == "" {
		return nil, err
	}
	failure := &fault.Error{}
	return failure, json.Unmarshal([]byte(text), failure)
}
