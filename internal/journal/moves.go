package journal

import (
	"cmp"
	"slices"

	"github.com/errand/errand/internal/kept"
)

// This file carries out what decide.go has chosen.

func (d *decision) start() error {
	d.Move, d.Record = Start, &Call{ID: d.claim.ID, Pending: true, unborn: true}
	if d.claim.Onlooker {
		d.Taker = Onlooker
	}
	return d.bind(d.Record)
}

func (d *decision) wait(r *Call) error {
	d.Move, d.Record = Wait, r
	if d.claim.awaited == "" {
		// The claim outlives this transaction. Had it waited with no arrival, any old same call would overlap with it.
		_, err := d.tx.Get([]any{&d.claim.arrival}, `SELECT coalesce(max(seq), 0) FROM `+d.book.Table().Name)
		if err != nil {
			return err
		}
	}
	d.claim.awaited = r.ID
	return nil
}

func (d *decision) refuse(r Refusal) {
	r.otherWords = !r.Earlier.IsWordForWord(d.identity)
	d.Move, d.Record, d.Refusal = Refuse, r.Earlier, &r
}

// share makes an earlier record the claim's too, so that its names lead there.
func (d *decision) share(move Move, r *Call) error {
	d.Move, d.Record = move, r
	if err := d.adopt(r, d.claim.Again && move == Continue); err != nil {
		return err
	}
	return d.bind(r)
}

// adopt gives a record the claim's batch and, if it had none, its key: so no other key or line gets the same write.
func (d *decision) adopt(r *Call, again bool) error {
	r.Key, r.Batch = cmp.Or(r.Key, d.claim.Key), cmp.Or(d.claim.Batch, r.Batch)
	d.Taker = d.taker(r)
	if d.claim.Onlooker {
		d.Taker = Onlooker
	}
	if d.claim.Onlooker && d.Move != Continue { // its owner may be acknowledging it at this moment
		return nil
	}
	return d.tx.Exec(`UPDATE `+d.book.Table().Name+` SET intent = ?, batch = ?, taker = ?, again = ? WHERE id = ?`,
		r.Key, r.Batch, d.Taker, r.Again || again, r.ID)
}

func (d *decision) taker(r *Call) Taker {
	if d.claim.owns(r) {
		return Owner
	}
	return Stranger
}

// passBy lets the claim past a record, as its caller has asked.
func (d *decision) passBy(r *Call) error {
	if d.claim.Batch != "" { // its line is about to lead elsewhere
		if err := d.tx.Exec(`DELETE FROM batch_records WHERE batch = ? AND id = ?`, d.claim.Batch, r.ID); err != nil {
			return err
		}
	}
	return d.end(r, d.taker(r))
}

// end stops a record from bearing on later calls: on all if its owner is done with it. Its outcome stays.
func (d *decision) end(r *Call, by Taker) error {
	if err := d.tx.Exec(`UPDATE `+d.book.Table().Name+` SET `+ending(by)+` WHERE id = ?`, r.ID); err != nil {
		return err
	}
	return kept.EraseIfDelivered(d.tx, r.ID)
}

// bind makes the claim's names lead to a record: those of the given kinds, or else all.
func (d *decision) bind(r *Call, kinds ...string) error {
	for _, name := range d.claim.Names {
		if len(kinds) == 0 || slices.Contains(kinds, name.Kind) {
			if err := d.bindName(r, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decision) bindName(r *Call, name Name) error {
	until := d.now.Add(max(d.claim.TTL, name.Lasts))
	changed, err := d.book.Bind(d.tx, d.claim.scoped(name), r, until)
	if err != nil || !changed {
		return err
	}
	d.NamedUntil = max(d.NamedUntil, until)
	if name.Kind != LineName {
		return nil
	}
	return d.tx.Exec(`INSERT INTO batch_records (batch, id, expires_at) VALUES (?, ?, ?) ON CONFLICT (batch, id) DO NOTHING`,
		d.claim.Batch, r.ID, until)
}

// takenBySibling reports whether a line of the claim's batch leads to the record. The
// claim's own line would have been found by its name.
func (d *decision) takenBySibling(r *Call) (bool, error) {
	if d.claim.Batch == "" {
		return false, nil
	}
	return d.tx.Get([]any{new(string)}, `SELECT id FROM batch_records WHERE batch = ? AND id = ?`, d.claim.Batch, r.ID)
}
