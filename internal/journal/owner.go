package journal

import (
	"context"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/store"
)

// This file is the one rule for whose write a record is. Only its owner ends a
// record. Anybody else who is done with it, by taking its result or by passing
// Again, ends it for strangers alone, and it stays for its owner.

// owns reports whether the claim comes from the record's owner. A key or a step
// is its own owner. A batch's line may return in a new batch, as the same command
// again, so it is known by being a line. Whoever has neither owns the rest.
func (c *Claim) owns(r *Call) bool {
	switch {
	case r.Key != "":
		return c.Key == r.Key
	case r.Batch != "":
		return c.Key == "" && c.Batch != ""
	}
	return c.Key == "" && c.Batch == ""
}

// hasOtherKey reports whether the two callers have said that they mean different writes.
func (c *Claim) hasOtherKey(r *Call) bool { return c.Key != "" && r.Key != "" && c.Key != r.Key }

// mayShare reports whether the claim could be the record's own caller, come
// back with a key more or less. No caller can come back as a run's step, or the reverse.
func (c *Claim) mayShare(r *Call) bool {
	return c.owns(r) || !c.hasOtherKey(r) && !c.Step && !r.Step
}

// Taker says who is being given a result.
type Taker string

// Those who can be given a result. The spelling is stored.
const (
	Owner    Taker = ""
	Stranger Taker = "stranger"
	// An Onlooker is shown a result that the caller still has to get.
	Onlooker Taker = "onlooker"
)

// Receipt is a result, or a Stale refusal, on its way to a caller. Until it is
// acknowledged the same call gets it again. The zero Receipt awaits nothing.
type Receipt struct {
	// ID is the call's or the run's.
	ID    string
	table string
	taker Taker
}

// NewReceipt returns the receipt of one of the book's records.
func NewReceipt(book Book, id string, taker Taker) Receipt {
	if taker == Onlooker {
		return Receipt{}
	}
	return Receipt{ID: id, table: book.Table().Name, taker: taker}
}

// Ack records that the caller has it, so that their same call is a new one from now on.
func (r Receipt) Ack(ctx context.Context, db *store.DB) error {
	if r.ID == "" {
		return nil
	}
	return db.Grouped().Write(ctx, receiptKey(r.ID), func(tx *store.Tx) error {
		tx.Repeatable()
		return r.AckIn(tx)
	})
}

// receiptKey is all that an acknowledgement needs. It is one statement, on a record that has
// succeeded, and no claim writes back what it changes: so it is as if it came after any that is being judged.
func receiptKey(id string) store.Keys { return store.Key("receipt", id) }

// AckIn is Ack for a caller that keeps the result in the same store.
func (r Receipt) AckIn(tx *store.Tx) error {
	if r.ID == "" {
		return nil
	}
	err := tx.Exec(`UPDATE `+r.table+` SET `+ending(r.taker)+` WHERE id = ? AND state = ?`, r.ID, fault.Succeeded)
	if err != nil {
		return err
	}
	return kept.EraseIfDelivered(tx, r.ID)
}

func ending(by Taker) string {
	if by == Owner {
		return "live = FALSE, likeness = ''"
	}
	return "passed = TRUE"
}

// Hand records who is about to be given a record's result, since a remote caller acknowledges it by its id alone.
func Hand(tx *store.Tx, book Book, id string, to Taker) error {
	return tx.Exec(`UPDATE `+book.Table().Name+` SET taker = ? WHERE id = ?`, to, id)
}

// Acknowledge is Receipt.Ack for a remote caller, who may tell any replica. An
// empty tenant is any. A record that is not there, or not theirs, is left alone.
func Acknowledge(ctx context.Context, db *store.DB, book Book, id, project, tenant string) error {
	return db.Grouped().Write(ctx, receiptKey(id), func(tx *store.Tx) error {
		tx.Repeatable()
		err := tx.Exec(`UPDATE `+book.Table().Name+` SET live = (live AND taker <> ?), passed = (passed OR taker = ?),
			likeness = CASE WHEN taker = ? THEN '' ELSE likeness END
			WHERE id = ? AND state = ? AND project = ? AND (tenant = ? OR ? = '')`,
			Owner, Stranger, Owner, id, fault.Succeeded, project, tenant, tenant)
		if err != nil {
			return err
		}
		return kept.EraseIfDelivered(tx, id)
	})
}
