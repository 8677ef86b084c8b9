package runstore

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
)

// Event is a reply or a timer, as a script was told of it.
type Event struct {
	// N is the step's, or 0 for a timer.
	N  int   `json:"n,omitempty"`
	At int64 `json:"at"` // in Unix milliseconds
}

// Events is a list that is stored as one text.
type Events []Event

// Value implements driver.Valuer.
func (e Events) Value() (driver.Value, error) {
	if len(e) == 0 {
		return "", nil
	}
	text, err := json.Marshal([]Event(e))
	return string(text), err
}

// Scan implements sql.Scanner.
func (e *Events) Scan(column any) error {
	*e = nil
	if text := fmt.Appendf(nil, "%s", column); len(text) > 0 {
		return json.Unmarshal(text, (*[]Event)(e))
	}
	return nil
}

// History returns the events that led to a script's stored steps, in order.
func History(steps []*Step) (all Events) {
	for _, s := range steps {
		all = append(all, s.After...)
	}
	return all
}

// reopenScript lets the failed calls of a failed script be made anew, unless a later call came of their failure.
func reopenScript(tx *store.Tx, steps []*Step) error {
	history := History(steps)
	for _, s := range steps {
		if s.State != Failed || slices.ContainsFunc(history, func(e Event) bool { return e.N == s.N }) {
			continue
		}
		if err := tx.Exec(`UPDATE run_steps SET reply = NULL WHERE run_id = ? AND n = ?`, s.RunID, s.N); err != nil {
			return err
		}
	}
	return nil
}

// Repeated returns the write that a step of this script would repeat, or nil. That is the same write by another
// text of the script, whose run has not come to its end or has been under way beside this one.
// given is the tool of a script that is not saved, which may be a rewriting of any script, or a draft of one.
func (r *Run) Repeated(tx *store.Tx, given, program string, claim *journal.Claim) (*journal.Call, error) {
	same, err := claim.SameWrites(tx, `EXISTS (SELECT 1 FROM runs WHERE runs.id = calls.run_id
		AND runs.program LIKE '"%' AND (? OR runs.tool IN (?, ?)) AND (runs.program <> ? OR runs.tool <> ?)
		AND (runs.live OR calls.finished_at > ?))`, r.Tool == given, r.Tool, given, program, r.Tool, r.StartedAt)
	for _, c := range same {
		another := slices.Contains(r.DistinctFrom, c.ID) || slices.Contains(r.DistinctFrom, c.RunID)
		if c.Outcome != fault.Failed && !another {
			return c, err
		}
	}
	return nil, err
}

// ReplyOf returns the number and the encrypted reply of the step that made a call. That is nil if it has none.
func ReplyOf(tx *store.Tx, call *journal.Call) (n int, reply []byte, err error) {
	_, err = tx.Get([]any{&n, &reply}, `SELECT n, reply FROM run_steps WHERE run_id = ? AND call_id = ?`,
		call.RunID, call.ID)
	return n, reply, err
}
