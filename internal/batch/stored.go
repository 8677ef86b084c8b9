package batch

import (
	"cmp"
	"context"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

const (
	// A batch can be resumed for this long.
	resumable = 7 * 24 * time.Hour
	// memory is how long the journal knows a line. It is far longer, so that no
	// line is forgotten while a resumed batch runs.
	memory = 30 * 24 * time.Hour
)

// Started is a batch that may run.
type Started struct {
	ID string `json:"id"`
	// Writes are those that it has made, if it is being resumed.
	Writes []journal.Write `json:"writes,omitempty"`
}

// Record starts a new batch, or checks the one to resume.
func Record(ctx context.Context, db *store.DB, project, tenant, resume string) (s Started, err error) {
	s.ID = cmp.Or(resume, store.NewID("batch"))
	err = db.Durable(ctx, store.Key("batch", s.ID), func(tx *store.Tx) (err error) {
		if resume == "" {
			return insert(tx, s.ID, project, tenant)
		}
		if err = check(tx, s.ID, project, tenant); err == nil {
			s.Writes, err = journal.BatchWrites(tx, s.ID, journal.Calls{}, runstore.Book{})
		}
		return err
	})
	return s, err
}

// insert records a new batch.
func insert(tx *store.Tx, id, project, tenant string) error {
	now := store.Now()
	if err := tx.Exec(`DELETE FROM batches WHERE id < ?`, store.FirstID("batch", now.Add(-resumable))); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO batches (id, project, tenant, started_at) VALUES (?, ?, ?, ?)`, id, project, tenant, now)
}

// check refuses to resume a batch whose lines the journal would not recognise,
// since every write would then be made again.
func check(tx *store.Tx, id, project, tenant string) error {
	var itsProject, itsTenant string
	var started store.Time
	found, err := tx.Get([]any{&itsProject, &itsTenant, &started},
		`SELECT project, tenant, started_at FROM batches WHERE id = ?`, id)
	switch {
	case err != nil:
		return err
	case !found || store.Now().Sub(started) > resumable:
		return fault.Hinted(fault.New(fault.Validation, "there is no batch %q from the last %d days; nothing was sent", id,
			resumable/(24*time.Hour)),
			"each result line has its batch_id, and so has each write in `errand calls list --json`")
	case itsProject != project:
		return fault.New(fault.Validation, "%s was run in the project %s; resume it there", id, itsProject)
	case itsTenant != tenant:
		return fault.New(fault.Validation, "%s was run for the tenant %q; resume it for the same one", id, itsTenant)
	}
	return nil
}
