package journal

import (
	"slices"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

const (
	// After this long, a caller with no name may well mean a new write, so an
	// undelivered result is not passed off as its own.
	staleAfter = time.Hour
	// IdleAfter is how long a run that has written nothing is worth going on with.
	IdleAfter = 24 * time.Hour
)

// Move is what becomes of a claim.
type Move int

// The moves.
const (
	// Start makes a new record, with the claim's id.
	Start Move = iota + 1
	// Wait means that the same call is running, or a look-alike is being delivered.
	// Decide again later, with the same claim.
	Wait
	// Replay gives the record's result, and sends nothing.
	Replay
	// Continue goes on with the record: an unknown call under its key, or a run from its step.
	Continue
	// Refuse sends nothing. Verdict.Refusal says why.
	Refuse
)

// Verdict is the answer to a claim.
type Verdict struct {
	Move Move
	// Record is the earlier call. Under Start it has only the new one's id.
	Record  *Call
	Refusal *Refusal
	// Taker is who the claim's caller is to the record.
	Taker Taker
	// Again, under Continue, means that a run's step in doubt is to be sent as a new call.
	Again bool
	// NamedUntil is set if names newly lead to the record, which must then be kept that long.
	NamedUntil store.Time
}

// decision is one look at a book, in one transaction.
type decision struct {
	Verdict
	tx       *store.Tx
	book     Book
	claim    *Claim
	identity Identity
	now      store.Time
}

// Decide judges a claim against a book's records. It stores what that changes
// of whose they are. Starting or continuing the record is for the book's keeper.
// The transaction must have the claim's Keys.
func Decide(tx *store.Tx, book Book, claim *Claim) (Verdict, error) {
	d := &decision{tx: tx, book: book, claim: claim, identity: claim.Identity(), now: store.Now()}
	// Most claims meet no record, so all that they will read is known beforehand.
	tx.Prefetch(func() {
		trial := *d
		_ = trial.decide() // the real one meets the same
		trial.prefetchLookAlikes()
		if claim.PrefetchAdmit != nil {
			claim.PrefetchAdmit(tx)
		}
	})
	err := d.decide()
	return d.Verdict, err
}

func (d *decision) decide() error {
	for _, look := range []func() error{
		d.byID, d.byName, d.byWaitingResult, d.byOverlap, d.byOpenWrite, d.byWindow, d.startUnlessAlike,
	} {
		if err := look(); err != nil || d.Move != 0 {
			return err
		}
	}
	return nil
}

// meetEach judges records in turn, until one decides the claim.
func (d *decision) meetEach(records []*Call, err error, meet func(*Call) error) error {
	for _, r := range records {
		if err == nil && d.Move == 0 {
			err = meet(r)
		}
	}
	return err
}

// byName finds the caller's own record, whatever anybody else has done about it.
func (d *decision) byName() error {
	for _, name := range d.claim.Names {
		records, err := d.named(name)
		err = d.meetEach(records, err, func(r *Call) error { return d.meetNamed(r, name) })
		if err != nil || d.Move != 0 {
			return err
		}
	}
	return nil
}

func (d *decision) meetNamed(r *Call, name Name) error {
	// A request that comes again after a broken connection has had its Again.
	resent := name.Kind == RequestName
	switch {
	case name.Kind == DerivedKeyName:
		if !d.claim.Again && r.ProviderKey != "" {
			d.claim.ProviderKey = r.ProviderKey
		}
	case r.Outcome == fault.Failed && name.Mendable:
	case !r.Is(d.identity):
		d.refuse(Refusal{Why: NameTaken, Earlier: r, Name: name})
	case r.Outcome == fault.Failed:
	case r.Outcome == Running:
		return d.wait(r)
	case r.Outcome == fault.Succeeded && r.Account != d.claim.Account:
		d.refuse(Refusal{Why: OtherAccount, Earlier: r, Name: name})
	case r.Outcome == fault.Succeeded && resent:
		return d.answerResent(r, name)
	case r.Outcome == fault.Succeeded:
		return d.share(Replay, r)
	case r.Run: // a name takes effect once, so not even Again starts it afresh
		if err := d.shareFailure(r); err != nil || d.Move != 0 {
			return err
		}
		d.Again = d.claim.Again && !resent
		return d.share(Continue, r)
	case !r.Guarded: // safe to send again, and what it did before is still in doubt
		return d.share(Continue, r)
	case resent: // nobody asked for a second write, so the end of a hold allows none
		return d.continueOrRefuse(r)
	case d.claim.Again && !d.isOwnAgain(r):
		return d.passBy(r)
	default:
		return d.meetUnknown(r)
	}
	return nil
}

// answerResent gives a request that is sent again the answer that it had before.
func (d *decision) answerResent(r *Call, name Name) error {
	refused, err := d.named(Name{Kind: refusedName, Value: name.Value})
	switch {
	case err != nil:
		return err
	case len(refused) > 0:
		return d.refuseStale(r)
	}
	return d.share(Replay, r)
}

// byOverlap makes one call of those that overlap in time: a claim that has waited
// takes the answer of any same call since, even though its own caller has had it by now.
func (d *decision) byOverlap() error {
	if d.claim.awaited == "" {
		return nil
	}
	records, err := d.sameCalls(`live IN (TRUE, FALSE) AND (id = ? OR seq > ?)`, "seq", d.claim.awaited, d.claim.arrival)
	return d.meetEach(records, err, func(r *Call) error {
		if r.Outcome == Running || !d.claim.mayShare(r) || r.Account != d.claim.Account || d.onlyByPreset(r) {
			return nil
		}
		if taken, err := d.takenBySibling(r); taken || err != nil {
			return err
		}
		if r.Outcome == fault.Succeeded {
			return d.share(Replay, r)
		}
		return d.shareFailure(r)
	})
}

// shareFailure gives a waiting claim the provider's refusal of a request that left
// after the claim arrived. That is as good an answer as its own; an earlier one may be out of date.
func (d *decision) shareFailure(r *Call) error {
	if d.claim.awaited == "" || r.Seq <= d.claim.arrival {
		return nil
	}
	failure, err := d.book.Failure(d.tx, r)
	if failure != nil {
		d.refuse(Refusal{Why: Rejected, Earlier: r, Failure: failure})
	}
	return err
}

// byOpenWrite finds a same write that is running, unsettled or undelivered.
func (d *decision) byOpenWrite() error {
	if !d.claim.Guarded {
		return nil
	}
	records, err := d.sameCalls(isLive, "id")
	// This caller's own earlier try comes before anyone else's.
	slices.SortStableFunc(records, func(a, b *Call) int { return d.rank(a) - d.rank(b) })
	return d.meetEach(records, err, d.meetOpen)
}

func (d *decision) rank(r *Call) int {
	if d.claim.owns(r) && r.Account == d.claim.Account {
		return 0
	}
	return 1
}

func (d *decision) meetOpen(r *Call) error {
	claim := d.claim
	if r.Outcome == fault.Failed || r.Passed && !claim.owns(r) || r.Batch != "" && r.Batch == claim.Batch {
		return nil
	}
	taken, err := d.takenBySibling(r)
	if err == nil && !taken {
		taken, err = d.keyHasHadAnother(r)
	}
	shared := claim.mayShare(r) && !taken
	switch {
	case err != nil:
		return err
	case r.Outcome == Running && shared && !claim.Again:
		return d.wait(r)
	case r.Outcome == Running:
		return nil
	case claim.Again && shared && r.KeepsSteps:
		d.Again = r.Outcome == fault.Unknown
		return d.share(Continue, r)
	case claim.Again && (!shared || !d.isOwnAgain(r)):
		return d.passBy(r)
	case shared && d.onlyByPreset(r) && d.beingDelivered(r):
		d.Move, d.Record = Wait, r
		return nil
	case shared && d.mayBeAnother(r):
		return d.askIfAnother(r)
	case r.Outcome == fault.Unknown && !shared:
		return d.holdOrPassBy(OtherKey, r)
	case r.Outcome == fault.Unknown:
		return d.meetUnknown(r)
	case !shared:
		return nil
	case !r.Guarded && d.now.Sub(r.FinishedAt) > IdleAfter:
		return d.end(r, Owner)
	case r.Outcome == Stopped:
		return d.share(Continue, r)
	case slices.Contains(claim.DistinctFrom, r.ID):
		return d.passBy(r)
	case r.Account != claim.Account && !claim.owns(r):
		d.refuse(Refusal{Why: Recent, Earlier: r})
		return nil
	case r.Account != claim.Account:
		d.refuse(Refusal{Why: OtherAccount, Earlier: r})
		return d.bind(r, LineName)
	case d.now.Sub(d.resultDate(r)) > staleAfter:
		return d.refuseStale(r)
	case claim.Guessed:
		return d.meetRecent(r, shared)
	}
	return d.share(Replay, r)
}

// isOwnAgain reports whether the record is the second write that the claim asks for, and can be finished with no third.
// A caller who is told to make the same call again is likely to leave Again in.
func (d *decision) isOwnAgain(r *Call) bool {
	if !r.Again || !d.claim.owns(r) || r.Account != d.claim.Account {
		return false
	}
	return r.Outcome != fault.Unknown || d.whyNotResent(r) == 0
}

func (d *decision) meetUnknown(r *Call) error {
	if why := d.whyNotResent(r); why != 0 {
		return d.holdOrPassBy(why, r)
	}
	return d.resend(r)
}

func (d *decision) continueOrRefuse(r *Call) error {
	if why := d.whyNotResent(r); why != 0 {
		d.refuse(Refusal{Why: why, Earlier: r})
		return nil
	}
	return d.resend(r)
}

// resend goes on with an unknown record. A key is good only with the request that it was first sent with.
func (d *decision) resend(r *Call) error {
	if !r.Run && !r.IsWordForWord(d.identity) {
		d.refuse(Refusal{Why: Reworded, Earlier: r})
		return nil
	}
	return d.share(Continue, r)
}

// whyNotResent returns 0 if the provider would recognise the unknown call, were the claim sent in its place.
func (d *decision) whyNotResent(r *Call) Why {
	switch claim := d.claim; {
	case r.Run: // each step is judged by itself
		return 0
	case claim.Key != "" && claim.Key != r.Key:
		return OtherKey
	case r.Account != claim.Account:
		return OtherAccount
	case r.ProviderKey == "" || r.keyPlace != claim.KeyPlace:
		return Keyless
	case d.now.Sub(r.StartedAt) >= claim.KeyTrusted:
		return KeyExpired
	}
	return 0
}

func (d *decision) holdIsOver(r *Call) bool {
	return d.claim.Hold != nil && d.now.Sub(r.FinishedAt) >= *d.claim.Hold
}

// holdOrPassBy refuses the claim for as long as the unknown record is held.
func (d *decision) holdOrPassBy(why Why, r *Call) error {
	if d.holdIsOver(r) {
		return d.end(r, Owner)
	}
	d.refuse(Refusal{Why: why, Earlier: r})
	// This is most likely the same command again. Whichever of the two batches is resumed must then find the write.
	if r.Batch == "" || !d.claim.owns(r) {
		return nil
	}
	if taken, err := d.takenBySibling(r); taken || err != nil {
		return err
	}
	return d.bind(r, LineName)
}

// refuseStale hands over an old result as a refusal, which frees the write only once it is delivered.
// The line or the request that was refused stays with that write, so that resuming or resending makes no other.
func (d *decision) refuseStale(r *Call) error {
	if err := d.adopt(r, false); err != nil {
		return err
	}
	d.refuse(Refusal{Why: Stale, Earlier: r, Receipt: NewReceipt(d.book, r.ID, d.Taker)})
	if d.claim.Key != "" {
		if err := d.bindName(r, d.refusedKey()); err != nil {
			return err
		}
	}
	for _, name := range d.claim.Names {
		if name.Kind == RequestName {
			if err := d.bindName(r, Name{Kind: refusedName, Value: name.Value}); err != nil {
				return err
			}
		}
	}
	return d.bind(r, LineName, RequestName)
}

// refusedKey leads to the old result that the claim's key was refused with.
func (d *decision) refusedKey() Name { return Name{Kind: refusedName, Value: "key " + d.claim.Key} }

// keyHasHadAnother reports whether the claim's key has been refused with another result of the same call.
// Its caller was told that the call now makes a new write, so it takes over nobody else's.
func (d *decision) keyHasHadAnother(r *Call) (bool, error) {
	if d.claim.Key == "" || r.Key != "" {
		return false, nil
	}
	refused, err := d.named(d.refusedKey())
	return slices.ContainsFunc(refused, func(earlier *Call) bool { return earlier.Is(d.identity) }), err
}

// byWindow merges the claim with a same call that has just succeeded.
func (d *decision) byWindow() error {
	claim, finished := d.claim, d.book.Table().Finished
	if !claim.Guarded || claim.Again || claim.Dedupe == 0 {
		return nil
	}
	records, err := d.sameCalls(`live IN (TRUE, FALSE) AND `+finished+` > ? AND state = ?`, "seq DESC, "+finished+" DESC",
		d.now.Add(-claim.Dedupe), fault.Succeeded)
	return d.meetEach(records, err, func(r *Call) error {
		if taken, err := d.takenBySibling(r); taken || err != nil || !r.Guarded || claim.hasOtherKey(r) {
			return err
		}
		shared := claim.mayShare(r) && r.Account == claim.Account
		switch {
		case claim.Guessed:
			return d.meetRecent(r, shared && !d.onlyByPreset(r))
		case shared && d.onlyByPreset(r):
			return d.meetRecent(r, false)
		case shared:
			return d.share(Replay, r)
		}
		return nil
	})
}

// meetRecent judges the latest same write of a model. A resend and a second wish look
// alike, so it is replayed only if nothing can have undone it. Otherwise the model must say.
func (d *decision) meetRecent(r *Call, shared bool) error {
	if slices.Contains(d.claim.DistinctFrom, r.ID) {
		return d.startUnlessAlike()
	}
	writes := d.book.Table().Writes
	overtaken, err := d.tx.Get([]any{new(string)}, `SELECT later.id FROM calls own JOIN calls later ON later.seq > own.first_seq
		WHERE own.id IN (`+writes+`) AND later.same NOT IN (SELECT same FROM calls WHERE id IN (`+writes+`)) AND later.integration <> ''
		AND later.project = own.project AND later.tenant = own.tenant AND later.integration = own.integration LIMIT 1`, r.ID, r.ID)
	switch {
	case err != nil:
		return err
	case overtaken || !shared:
		d.refuse(Refusal{Why: Recent, Earlier: r})
		return nil
	}
	return d.share(Replay, r)
}
