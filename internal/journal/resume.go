package journal

import (
	"context"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Origin says where a claim comes from.
type Origin struct {
	// RequestedBy, RunID and Model are only recorded.
	RequestedBy, RunID string
	Model              bool
	// Resumes is the id of the one record that the claim may continue or replay. It never starts another.
	Resumes string
	// Onlooker means that the result is only shown, and waits for the record's owner.
	Onlooker bool
	// Approvable means that an approver may have made this call already, and left its result.
	Approvable bool
}

// byID decides a claim that was made from a record's kept request.
func (d *decision) byID() error {
	if d.claim.Resumes == "" {
		return nil
	}
	records, err := d.held(d.book.Find(d.tx, `id = ?`, d.claim.Resumes))
	if err != nil {
		return err
	}
	if len(records) == 0 {
		return NotFound(d.claim.Resumes)
	}
	r := records[0]
	switch {
	case r.Outcome == Running:
		return d.wait(r)
	case r.Outcome == fault.Failed:
		return NothingToResume(r)
	case r.Outcome == fault.Succeeded:
		return d.share(Replay, r)
	case r.Digest != d.claim.Digest || !r.Is(d.identity):
		return CannotResume(r, "a file, a setting or the endpoint has changed, so it would not be the same request")
	case r.Guarded && !r.Pending:
		return CannotResume(r, "its caller has gone on without it, and may have made the write since")
	}
	return d.continueOrRefuse(r)
}

// NothingToResume is the error for resuming a call that failed.
func NothingToResume(r *Call) *fault.Error {
	e := fault.New(fault.Validation, "%s failed, so there is nothing to go on with: %s", r.ID, r.Error)
	e.CallID, e.Outcome = r.ID, fault.Failed
	return fault.Hinted(e, "it had no effect, so the call can be made again")
}

// CannotResume is the error for an unknown call that is left as it is.
func CannotResume(r *Call, why string) *fault.Error {
	e := fault.New(fault.OutcomeUnknown, "%s may have taken effect, and was not sent again: %s", r.ID, why)
	e.CallID, e.Outcome, e.Hint = r.ID, fault.Unknown, WaysOut(r.ID)
	return OfferWaysOut(e, r.ID)
}

// byWaitingResult gives a read or an idempotent call the result that an approver has left for it.
// A write finds its own as it finds any that is undelivered.
func (d *decision) byWaitingResult() error {
	if d.claim.Guarded || !d.claim.Approvable {
		return nil
	}
	records, err := d.sameCalls(isLive, "id")
	return d.meetEach(records, err, func(r *Call) error {
		switch {
		case !r.waits || !r.Pending || !d.claim.owns(r) || r.Account != d.claim.Account:
			return nil
		case r.Outcome == Running:
			return d.wait(r)
		case d.now.Sub(r.FinishedAt) > staleAfter: // it says too little of how things stand now
			return d.end(r, Owner)
		}
		return d.share(Replay, r)
	})
}

// HasWaiting reports whether an approver may have left a result for the call that is known by same.
func (j *Journal) HasWaiting(ctx context.Context, same string) (found bool) {
	_ = j.db.Look(ctx, func(tx *store.Tx) (err error) { // the call meets the same failure next
		found, err = tx.Get([]any{new(string)}, `SELECT id FROM calls WHERE `+isLive+` AND same = ? LIMIT 1`, same)
		return err
	})
	return found
}
