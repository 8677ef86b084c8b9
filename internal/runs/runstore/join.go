package runstore

import (
	"errors"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
)

// Turn is what a caller may do with a run. With no Lock it may only take the
// result of one that has succeeded, or wait for one that is running.
type Turn struct {
	*Run
	Lock *store.Lock
	// Again means that the step in doubt is to be sent as a new call.
	Again bool
	// Regardless means that the run is new, and was asked for although other callers' same writes may be unknown.
	Regardless bool
	// Taker is who the caller is to the run.
	Taker journal.Taker
	// Refusal is set if the run stands in the caller's way.
	Refusal *journal.Refusal
	// waits means that the journal has said to wait.
	waits bool
}

// Awaited returns the run's id if another process is driving it, and else "".
func (t Turn) Awaited() string {
	if t.waits || t.Refusal == nil && t.Lock == nil && t.State == Running {
		return t.ID
	}
	return ""
}

// Join finds the run that a claim leads to, or starts fresh with these contents.
// Release the turn's lock even after an error.
func Join(tx *store.Tx, claim *journal.Claim, fresh Run, contents Contents) (Turn, error) {
	v, err := journal.Decide(tx, Book{}, claim)
	if err != nil {
		return Turn{}, err
	}
	if v.Move == journal.Start {
		t, err := start(tx, claim, fresh, contents)
		if t.Taker = v.Taker; err == nil && v.Taker == journal.Onlooker {
			err = journal.Hand(tx, Book{}, fresh.ID, v.Taker)
		}
		return t, err
	}
	get := Get
	if v.Move != journal.Continue { // it is only shown, and may be a look-alike, whose keys are none of this claim's
		get = peek
	}
	r, err := get(tx, v.Record.ID)
	t := Turn{Run: r, Refusal: v.Refusal, waits: v.Move == journal.Wait}
	if err == nil && v.Move == journal.Continue && len(claim.DistinctFrom) > 0 { // a step may be waiting to hear that
		r.DistinctFrom = claim.DistinctFrom
		err = tx.Exec(`UPDATE runs SET distinct_from = ? WHERE id = ?`, r.DistinctFrom, r.ID)
	}
	if err == nil && v.Move == journal.Continue {
		t, err = Take(tx, r, v.Again)
	}
	t.Taker = v.Taker
	return t, err
}

func start(tx *store.Tx, claim *journal.Claim, r Run, contents Contents) (Turn, error) {
	if err := claim.Admit(tx); err != nil {
		return Turn{}, err
	}
	r.Key, r.Batch, r.DistinctFrom, r.Again = claim.Key, claim.Batch, claim.DistinctFrom, claim.Again
	r.Same, r.meaning, r.likeness = claim.Identity().Same, claim.Identity().Meaning, string(claim.Likeness)
	r.State, r.Pending, r.StartedAt, r.UpdatedAt = Running, true, store.Now(), store.Now()
	lock, err := tx.NewLock(r.ID)
	if err != nil {
		return Turn{}, err
	}
	values := r.fields()
	values = append([]any{contents.Program, contents.Inputs}, values[:len(values)-1]...) // the store gives seq
	return Turn{Run: &r, Lock: lock, Regardless: claim.Again}, tx.Exec(`INSERT INTO runs (program, inputs, `+columns+`)
		VALUES (`+strings.Repeat("?,", len(values))+Book{}.Table().NextSeq()+`)`, values...)
}

// Resume is Take for a run that is asked for by its id, which anybody may do. taker is who they are to it.
func Resume(tx *store.Tx, id string, again bool, taker journal.Taker) (Turn, error) {
	r, err := Get(tx, id)
	if err != nil {
		return Turn{}, err
	}
	// Its key and its inputs lead to other runs from then on, whose writes it would repeat.
	steps, err := Steps(tx, id)
	if err == nil && r.State == Failed && !r.Pending && len(Applied(steps)) == 0 {
		e := fault.New(fault.Validation, "%s is over: it failed before any write took effect", id)
		err = fault.Offer(fault.Hinted(e, "make the call again, which starts a new run"), fault.Retry, "")
	}
	if err != nil {
		return Turn{}, err
	}
	t, err := Take(tx, r, again)
	if t.Taker = taker; err != nil || t.Awaited() != "" {
		return t, err
	}
	return t, journal.Hand(tx, Book{}, id, taker)
}

// Take gets the right to drive a run, unless it has succeeded or another process has that right.
func Take(tx *store.Tx, r *Run, again bool) (t Turn, err error) {
	t = Turn{Run: r, Again: again}
	if r.State == Succeeded {
		return t, nil
	}
	if r.State == Cancelled {
		return t, r.refuseCancelled(tx)
	}
	t.Lock, err = tx.TryLock(r.ID)
	if t.Lock == nil {
		r.State = Running
		return t, err
	}
	if r.State == Failed {
		err = reopen(tx, r.ID)
	}
	if r.State != Running { // a worker's next step is no new try
		err = errors.Join(err, tx.Exec(`UPDATE runs SET failure = '', seq = `+Book{}.Table().NextSeq()+` WHERE id = ?`, r.ID))
	}
	r.State, r.Pending, r.Error, r.Hint, r.UpdatedAt = Running, true, "", "", store.Now()
	return t, errors.Join(err, r.update(tx))
}
