package runstore

import (
	"errors"
	"time"

	"github.com/errand/errand/internal/store"
)

// Step is one call of a run. Its JSON is what `runs show` prints.
type Step struct {
	RunID  string `json:"-"`
	N      int    `json:"n"`
	Step   string `json:"step"`
	Tool   string `json:"tool"`
	Method string `json:"method"`
	State  State  `json:"state"`
	Write  bool   `json:"write"`
	// CallID is its latest call, and Tries counts those that the journal has begun for it.
	CallID     string     `json:"call_id,omitempty"`
	Tries      int        `json:"-"`
	Attempts   int        `json:"attempts"`
	Status     int        `json:"status_code,omitempty"`
	SettledBy  string     `json:"settled_by,omitempty"`
	Error      string     `json:"error,omitempty"`
	ApprovalID string     `json:"approval_id,omitempty"`
	StartedAt  store.Time `json:"started_at"`
	FinishedAt store.Time `json:"finished_at,omitzero"`
	// A script's step has a Digest of its call, and came After these events, which followed the step before it.
	Digest string `json:"-"`
	After  Events `json:"-"`
}

const stepColumns = `run_id, n, step, tool, method, state, is_write, call_id, tries, attempts, status, settled_by,
	error, approval_id, started_at, finished_at, digest, after_events`

func (s *Step) fields() []any {
	return []any{&s.RunID, &s.N, &s.Step, &s.Tool, &s.Method, &s.State, &s.Write, &s.CallID, &s.Tries, &s.Attempts,
		&s.Status, &s.SettledBy, &s.Error, &s.ApprovalID, &s.StartedAt, &s.FinishedAt, &s.Digest, &s.After}
}

// InDoubt reports whether the step is a write that may have been sent and has no answer.
func (s *Step) InDoubt() bool {
	return s.State == Unknown || s.Write && (s.State == Interrupted || s.State == Running)
}

// Steps returns a run's steps in order.
func Steps(tx *store.Tx, id string) ([]*Step, error) { return StepsFrom(tx, id, 1) }

// StepsFrom is Steps without those before the nth.
func StepsFrom(tx *store.Tx, id string, n int) ([]*Step, error) {
	return store.All(tx, (*Step).fields,
		`SELECT `+stepColumns+` FROM run_steps WHERE run_id = ? AND n >= ? ORDER BY n`, id, n)
}

// Applied names the steps whose writes took effect.
func Applied(steps []*Step) (names []string) {
	for _, s := range steps {
		if s.Write && s.State == Succeeded {
			names = append(names, s.Step)
		}
	}
	return names
}

// Load fills in the step with this RunID and N, if it is stored. It returns
// its encrypted reply, which is nil until it has ended for good.
func (s *Step) Load(tx *store.Tx) (reply []byte, err error) {
	_, err = tx.Get(append(s.fields(), &reply),
		`SELECT `+stepColumns+`, reply FROM run_steps WHERE run_id = ? AND n = ?`, s.RunID, s.N)
	return reply, err
}

// Begin records that a step with no reply is under way.
func (s *Step) Begin(tx *store.Tx) error {
	if s.State, s.Error, s.ApprovalID, s.FinishedAt = Running, "", "", 0; s.StartedAt == 0 {
		s.StartedAt = store.Now()
		return errors.Join(
			tx.Exec(`INSERT INTO run_steps (`+stepColumns+`) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`, s.fields()...),
			// To the second is enough while it runs, and spares quick steps the run's row and index.
			tx.Exec(`UPDATE runs SET updated_at = ? WHERE id = ? AND updated_at <= ?`,
				s.StartedAt, s.RunID, s.StartedAt.Add(-time.Second)))
	}
	return s.Save(tx, nil)
}

// Claim runs in the transaction in which the journal begins a call for the step.
func (s *Step) Claim(tx *store.Tx, callID string) error {
	n, err := tx.Count(`UPDATE run_steps SET call_id = ?, tries = tries + 1, is_write = TRUE
		WHERE run_id = ? AND n = ? AND reply IS NULL`, callID, s.RunID, s.N)
	if err == nil && n == 0 {
		return errors.New("the step has already ended") // by another process
	}
	return errors.Join(err, tx.Exec(`UPDATE runs SET wrote = TRUE WHERE id = ?`, s.RunID))
}

// Save records where a step stands, and with a reply ends it. The first reply stays.
func (s *Step) Save(tx *store.Tx, reply []byte) error { return tx.Exec(saveStep, s.saved(reply)...) }

// End is Save with a reply. It returns the one that stands, which is another process's if that came first.
func (s *Step) End(tx *store.Tx, reply []byte) ([]byte, error) {
	if changed, err := tx.Count(saveStep, s.saved(reply)...); changed > 0 || err != nil {
		return reply, err
	}
	return (&Step{RunID: s.RunID, N: s.N}).Load(tx)
}

const saveStep = `UPDATE run_steps SET state = ?, is_write = is_write OR ?, call_id = COALESCE(NULLIF(?, ''), call_id),
	attempts = ?, status = ?, settled_by = ?, error = ?, approval_id = ?, finished_at = ?, reply = ?
	WHERE run_id = ? AND n = ? AND reply IS NULL`

// saved returns the arguments of saveStep.
func (s *Step) saved(reply []byte) []any {
	var stored any
	if reply != nil {
		stored, s.FinishedAt = reply, store.Now()
	}
	return []any{s.State, s.Write, s.CallID, s.Attempts, s.Status, s.SettledBy, s.Error, s.ApprovalID, s.FinishedAt,
		stored, s.RunID, s.N}
}

// Amend replaces the reply of a step that has ended.
func (s *Step) Amend(tx *store.Tx, reply []byte) error {
	return tx.Exec(`UPDATE run_steps SET reply = ? WHERE run_id = ? AND n = ?`, reply, s.RunID, s.N)
}

// reopen lets the last call of a failed run be made anew, unless it is a write that took effect.
func reopen(tx *store.Tx, id string) error {
	steps, err := Steps(tx, id)
	if err != nil {
		return err
	} else if len(steps) > 0 && steps[0].Digest != "" {
		return reopenScript(tx, steps)
	}
	return tx.Exec(`UPDATE run_steps SET reply = NULL
		WHERE run_id = ? AND n = (SELECT max(n) FROM run_steps WHERE run_id = ?) AND NOT (is_write AND state = ?)`,
		id, id, Succeeded)
}
