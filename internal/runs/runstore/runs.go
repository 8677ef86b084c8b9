// Package runstore stores the runs of workflows, step by step. docs/workflows.md draws their states.
package runstore

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
)

// State is where a run or a step stands.
type State string

// The states. Only a step is Unknown.
const (
	// Running means that a live process holds the store's lock of the run's id, or that a worker is about to.
	Running State = "running"
	// Interrupted is a Running whose process has died.
	Interrupted State = "interrupted"
	Paused      State = "paused"
	Unknown     State = "unknown"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	// Cancelled is a run that somebody has ended. It never goes on.
	Cancelled State = "cancelled"
)

// Run is the record of one run. Its JSON is what `runs list` prints.
type Run struct {
	ID          string `json:"run_id"`
	Tool        string `json:"tool"`
	State       State  `json:"state"`
	Project     string `json:"project"`
	Tenant      string `json:"tenant,omitempty"`
	Mode        string `json:"mode"`
	Key         string `json:"key,omitempty"`
	Batch       string `json:"batch_id,omitempty"`
	RequestedBy string `json:"requested_by,omitempty"`
	// CancelledBy is set from when they ask, while a step may still be in flight.
	CancelledBy string `json:"cancelled_by,omitempty"`
	// DistinctFrom are the earlier runs that its caller said it is not.
	DistinctFrom journal.IDs `json:"distinct_from,omitempty"`
	// Pending means that the same call leads to this run: it is unfinished, it
	// failed after a write took effect, or its result was never delivered.
	Pending   bool       `json:"pending"`
	Error     string     `json:"error,omitempty"`
	Hint      string     `json:"suggested_action,omitempty"`
	StartedAt store.Time `json:"started_at"`
	UpdatedAt store.Time `json:"updated_at"`

	// Same is equal for runs of one workflow on the same inputs, for the same caller.
	Same        string `json:"-"`
	ProviderKey string `json:"-"`
	NoValidate  bool   `json:"-"`
	Confined    bool   `json:"-"`
	Model       bool   `json:"-"`
	Files       string `json:"-"`
	// A script's calls are limited to Only, which came with it, and any run's to its caller's TokenOnly.
	Only      tool.Only `json:"-"`
	TokenOnly tool.Only `json:"-"`
	// Again means that it was begun, or gone on with, under --again.
	Again             bool `json:"-"`
	wrote, passed     bool
	meaning, likeness string
	seq               int64
	// mayBeDead means that it was running, when it was read, with no sign of a live process.
	mayBeDead bool
}

// Keys are those under which the run, its steps and its handover are judged and changed.
func (r *Run) Keys() store.Keys { return journal.Identity{Same: r.Same, Meaning: r.meaning}.Keys() }

// Key is what a transaction that knows a run only by its id begins with. Get adds the run's own.
func Key(id string) store.Keys { return store.Key("run", id) }

// Contents are the large parts of a run. Inputs and Outcome are encrypted.
// A script's Program is only a digest: its text is among the Inputs.
type Contents struct {
	Program         string
	Inputs, Outcome []byte
}

const columns = `meaning, likeness, only_tools, token_tools,
	id, same, project, tenant, tool, mode, intent, batch, distinct_from, provider_key, no_validate, confined, model,
	files, state, live, wrote, passed, again, error, hint, started_at, updated_at, requested_by, cancelled_by, seq`

func (r *Run) fields() []any {
	return []any{&r.meaning, &r.likeness, &r.Only, &r.TokenOnly,
		&r.ID, &r.Same, &r.Project, &r.Tenant, &r.Tool, &r.Mode, &r.Key, &r.Batch, &r.DistinctFrom, &r.ProviderKey,
		&r.NoValidate, &r.Confined, &r.Model, &r.Files, &r.State, &r.Pending, &r.wrote, &r.passed, &r.Again, &r.Error,
		&r.Hint, &r.StartedAt, &r.UpdatedAt, &r.RequestedBy, &r.CancelledBy, &r.seq}
}

// update stores how the run stands. Whose it is, only the journal changes.
func (r *Run) update(tx *store.Tx) error {
	return tx.Exec(`UPDATE runs SET state = ?, live = ?, error = ?, hint = ?, updated_at = ? WHERE id = ?`,
		r.State, r.Pending, r.Error, r.Hint, r.UpdatedAt, r.ID)
}

func find(tx *store.Tx, where string, args ...any) ([]*Run, error) {
	return store.All(tx, func(r *Run) []any { return append(r.fields(), &r.mayBeDead) },
		`SELECT `+columns+`, `+mayBeDead(tx)+` FROM runs WHERE `+where, args...)
}

func mayBeDead(tx *store.Tx) string { return `(state = 'running' AND ` + tx.MayBeFree("runs.id") + `)` }

// Get returns a run as it is stored. A writing transaction has it to itself.
func Get(tx *store.Tx, id string) (*Run, error) {
	r, err := peek(tx, id)
	if err != nil {
		return nil, err
	}
	return r, tx.Need(r.Keys())
}

func peek(tx *store.Tx, id string) (*Run, error) {
	found, err := find(tx, `id = ?`, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, NotFound(id)
	}
	return found[0], nil
}

// NotFound is the error for a run that is not there, or not the caller's.
func NotFound(id string) *fault.Error {
	return fault.Hinted(fault.New(fault.NotFound, "there is no run %q", id), "`errand runs list` shows them")
}

// Load returns the contents of a run.
func Load(tx *store.Tx, id string) (c Contents, err error) {
	_, err = tx.Get([]any{&c.Program, &c.Inputs, &c.Outcome}, `SELECT program, inputs, outcome FROM runs WHERE id = ?`, id)
	return c, err
}

// reapAll marks the runs whose process has died.
func reapAll(tx *store.Tx) error {
	running, err := find(tx, `live = TRUE AND `+mayBeDead(tx))
	for _, r := range running {
		err = errors.Join(err, r.reap(tx))
	}
	return err
}

func (r *Run) reap(tx *store.Tx) error {
	if !r.mayBeDead {
		return nil
	}
	if soon, err := expected(tx, r.ID); soon || err != nil {
		return err
	}
	if err := tx.Need(r.Keys()); err != nil {
		return err
	}
	if dead, err := tx.Free(r.ID); !dead {
		return err
	}
	if r.CancelledBy != "" {
		return errors.Join(interruptSteps(tx, r.ID), r.Stop(tx, Cancelled, nil, r.CancelledError()))
	}
	r.State, r.Error = Interrupted, "its process ended"
	r.Hint = "run `errand runs resume " + r.ID + "`, or make the same call again"
	return errors.Join(r.update(tx), interruptSteps(tx, r.ID))
}

func interruptSteps(tx *store.Tx, id string) error {
	return tx.Exec(`UPDATE run_steps SET state = ? WHERE run_id = ? AND state = ?`, Interrupted, id, Running)
}

// Stop records why a run is no longer being driven: an outcome if it succeeded, or else an error.
func (r *Run) Stop(tx *store.Tx, state State, outcome []byte, why *fault.Error) error {
	steps, err := Steps(tx, r.ID)
	if err != nil {
		return err
	}
	r.State, r.UpdatedAt, r.Error, r.Hint = state, store.Now(), "", ""
	r.Pending = state == Paused || len(Applied(steps)) > 0
	if state == Cancelled { // the same call is refused while it would repeat a step, and any Again is a new wish
		r.Pending, r.Again = r.Pending || slices.ContainsFunc(steps, (*Step).InDoubt), false
		if err := tx.Exec(`UPDATE runs SET again = FALSE WHERE id = ?`, r.ID); err != nil {
			return err
		}
	}
	var failure []byte
	if why != nil {
		r.Error, r.Hint = why.Message, why.Hint
	}
	if why != nil && why.StatusCode != 0 && why.Outcome == fault.Failed {
		bare := *why
		bare.Data, bare.Source, bare.Log = nil, "", nil // these are stored only encrypted
		if failure, err = json.Marshal(bare); err != nil {
			return err
		}
	}
	if err := r.update(tx); err != nil {
		return err
	}
	if err := r.announce(tx); err != nil {
		return err
	}
	var stored any
	if outcome != nil {
		stored = outcome
	}
	return tx.Exec(`UPDATE runs SET outcome = ?, failure = ? WHERE id = ?`, stored, string(failure), r.ID)
}

// Prune removes up to limit runs that last moved before a time. One stays while
// it guards a write against the same call, or a name leads to it.
func Prune(tx *store.Tx, before store.Time, limit int) (int64, error) {
	if err := errors.Join(reapAll(tx), tx.Exec(`DELETE FROM run_names WHERE expires_at <= ?
		AND (SELECT live FROM runs WHERE id = run_id) IS NOT TRUE`, store.Now())); err != nil {
		return 0, err
	}
	// With + 0, no index but those of the ids can be chosen.
	old, err := find(tx, `id < ? AND updated_at + 0 < ? AND state <> ? AND NOT (live AND (wrote OR updated_at > ?))
		AND (SELECT count(*) FROM run_names WHERE run_id = runs.id AND expires_at + 0 > ?) = 0 ORDER BY id LIMIT ?`,
		store.FirstID("run", before), before, Running, store.Now().Add(-journal.IdleAfter), store.Now(), limit)
	var keys store.Keys
	for _, r := range old {
		keys = append(keys, r.Keys()...)
	}
	if err = cmp.Or(err, tx.Need(keys)); err != nil {
		return 0, err
	}
	for _, r := range old {
		err = errors.Join(err, tx.Exec(`DELETE FROM run_steps WHERE run_id = ?`, r.ID),
			tx.Exec(`DELETE FROM run_handovers WHERE run_id = ?`, r.ID),
			tx.Exec(`DELETE FROM run_names WHERE run_id = ?`, r.ID), tx.Exec(`DELETE FROM runs WHERE id = ?`, r.ID))
	}
	return int64(len(old)), err
}
