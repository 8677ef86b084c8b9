package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/payload"
)

// Entry is a caller's hold on a call. Release it when done.
type Entry struct {
	*Call
	// Replay is an earlier call's result. When it is set, nothing may be sent.
	Replay *payload.Reply

	taker Taker
	lock  *store.Lock
	keep  time.Duration
	// endedAt is the same for each try at recording the end, so that one can tell if an earlier was committed.
	endedAt store.Time
}

// Progress records the entry's counts and whether an attempt may have arrived.
// Doubt must be set, durably, before each send: a kill then leaves the call
// unknown, and a kill while it is clear leaves it failed.
func (e *Entry) Progress(tx *store.Tx) error {
	if err := e.hold(tx); err != nil {
		return err
	}
	// A transaction that was given up may yet arrive, and must not clear the doubt of a later request.
	return tx.Exec(`UPDATE calls SET doubt = ?, attempts = ?, audit_rows = ? WHERE id = ? AND audit_rows <= ?`,
		e.Doubt, e.Attempts, e.AuditRows, e.ID, e.AuditRows)
}

// hold fails if the entry's caller has been taken for dead.
func (e *Entry) hold(tx *store.Tx) error {
	if err := tx.Need(e.Keys()); err != nil {
		return err
	}
	return e.lock.Assume(tx)
}

// End records the outcome, with the result of a success or the cause of anything
// else. It may be run again if its transaction was lost.
func (e *Entry) End(tx *store.Tx, outcome fault.Outcome, result *payload.Reply, cause string) error {
	e.Error, e.resultUntil = cause, max(e.resultUntil, store.Now().Add(e.keep))
	e.endedAt = cmp.Or(e.endedAt, store.Now())
	if err := e.hold(tx); err != nil {
		return e.endLate(tx, outcome, result, err)
	}
	return errors.Join(e.endAt(tx, e.endedAt, outcome, result), e.lock.ReleaseIn(tx))
}

// endLate is End for a caller that was taken for dead. Its success still
// settles an unknown, but what a successor is doing or has decided stands.
func (e *Entry) endLate(tx *store.Tx, outcome fault.Outcome, result *payload.Reply, lost error) error {
	stored, err := get(tx, e.ID)
	switch {
	case err != nil:
		return err
	case stored.Outcome == outcome && stored.FinishedAt == e.endedAt: // the first try was committed after all
		return nil
	}
	e.Pending = false // another caller has met this record, so the result is kept for that one too
	if stored.Outcome != fault.Unknown || outcome != fault.Succeeded {
		return lost
	}
	stored.Error, stored.resultUntil, stored.Guarded = "", max(stored.resultUntil, e.resultUntil), stored.Guarded && stored.Pending
	return stored.end(tx, outcome, result)
}

// Fail is End for an error. A provider's refusal is kept for a moment, for the same calls that
// waited on this one. Its reply is not: that may quote the request, and is stored only encrypted.
func (e *Entry) Fail(tx *store.Tx, failure *fault.Error, cause string) error {
	if failure.Outcome != fault.Failed || failure.StatusCode == 0 || !e.Guarded {
		return e.End(tx, failure.Outcome, nil, cause)
	}
	bare := *failure
	bare.Data = nil
	text, err := json.Marshal(bare)
	if err != nil {
		return err
	}
	return e.End(tx, fault.Failed, &payload.Reply{Body: text}, cause)
}

// Receipt returns what the caller acknowledges once it has the result.
func (e *Entry) Receipt() Receipt {
	if !e.Pending {
		return Receipt{}
	}
	return NewReceipt(Calls{}, e.ID, e.taker)
}

// Release gives up the entry. A call that was not ended counts as killed.
func (e *Entry) Release() { e.lock.Release() }
