package runstore

import (
	"time"

	"github.com/errand/errand/internal/store"
)

// WorkerTimeout is how long a run that was handed over counts as running with no worker at it.
const WorkerTimeout = 20 * time.Second

// Handover is what a run's callers and a server's workers tell each other. A
// worker holds the run's lock for one step at a time, and only its holder saves this.
type Handover struct {
	RunID          string
	Trusted, Again bool
	DueBy          store.Time
	// Awaits is the id of the approval or the call that a paused run waits for.
	Awaits string
	// Stops counts the times that a worker stopped the run. Told and ToldData are the latest one's error.
	Stops    int
	Told     string
	ToldData []byte
	Event    string
}

const (
	handoverColumns = `run_id, trusted, again, due_by, awaits, stops, told, told_data, event`
	settled         = `awaits > '' AND (EXISTS (SELECT 1 FROM approvals WHERE id = awaits AND status <> 'pending')
		OR EXISTS (SELECT 1 FROM calls WHERE id = awaits AND state IN ('succeeded', 'failed')))`
)

func (h *Handover) fields() []any {
	return []any{&h.RunID, &h.Trusted, &h.Again, &h.DueBy, &h.Awaits, &h.Stops, &h.Told, &h.ToldData, &h.Event}
}

// Load fills in the handover of this RunID, if there is one.
func (h *Handover) Load(tx *store.Tx) (found bool, err error) {
	return tx.Get(h.fields(), `SELECT `+handoverColumns+` FROM run_handovers WHERE run_id = ?`, h.RunID)
}

// Save stores it.
func (h *Handover) Save(tx *store.Tx) error {
	return tx.Exec(`INSERT INTO run_handovers (`+handoverColumns+`) VALUES (?,?,?,?,?,?,?,?,?)
		ON CONFLICT (run_id) DO UPDATE
		SET trusted = excluded.trusted, again = excluded.again, due_by = excluded.due_by, awaits = excluded.awaits,
		stops = excluded.stops, told = excluded.told, told_data = excluded.told_data, event = excluded.event`,
		h.RunID, h.Trusted, h.Again, h.DueBy, h.Awaits, h.Stops, h.Told, h.ToldData, h.Event)
}

// Expect makes the run count as running for this long, and WorkerTimeout more.
func (h *Handover) Expect(tx *store.Tx, wait time.Duration) error {
	h.DueBy = clock(tx).Add(wait + WorkerTimeout)
	return h.Save(tx)
}

// Settled reports whether what the run awaits has come.
func (h *Handover) Settled(tx *store.Tx) (bool, error) {
	return tx.Get([]any{new(string)}, `SELECT run_id FROM run_handovers WHERE run_id = ? AND `+settled, h.RunID)
}

func clock(tx *store.Tx) store.Time { return store.Time(tx.Clock().UnixMilli()) }

// expected reports whether a worker is due at a run whose lock is free.
func expected(tx *store.Tx, id string) (bool, error) {
	return tx.Get([]any{new(string)}, `SELECT run_id FROM run_handovers WHERE run_id = ? AND due_by > ?`, id, clock(tx))
}

// Due returns some of a project's paused runs that can go on, and that no worker is expected at.
func Due(tx *store.Tx, project string) ([]*string, error) {
	return store.All(tx, func(id *string) []any { return []any{id} },
		`SELECT run_id FROM run_handovers WHERE due_by <= ? AND `+settled+`
		AND EXISTS (SELECT 1 FROM runs WHERE id = run_id AND project = ? AND state = ? AND live) LIMIT 100`,
		clock(tx), project, Paused)
}

// Woken keeps a run out of Due for as long as a worker may take to come.
func Woken(tx *store.Tx, id string) error {
	if _, err := Get(tx, id); err != nil {
		return err
	}
	return tx.Exec(`UPDATE run_handovers SET due_by = ? WHERE run_id = ? AND `+settled, clock(tx).Add(WorkerTimeout), id)
}

// Replies returns the encrypted replies of a run's steps that have ended, by their N, from the first given.
func Replies(tx *store.Tx, id string, first int) (map[int][]byte, error) {
	replies := map[int][]byte{}
	return replies, tx.Each(func(row store.Row) error {
		var n int
		var reply []byte
		err := row.Scan(&n, &reply)
		replies[n] = reply
		return err
	}, `SELECT n, reply FROM run_steps WHERE run_id = ? AND n >= ? AND reply IS NOT NULL`, id, first)
}
