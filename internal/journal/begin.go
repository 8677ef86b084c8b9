package journal

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

// A result is kept at least this long, for callers that waited on it.
const leastKeep = time.Minute

// Await runs look, each time in a transaction with these keys, until it names no running record to wait for.
// In between it holds nothing, and is woken when that record's process lets go of it.
func Await(
	ctx context.Context, db *store.DB, keys store.Keys, onWait func(id string),
	look func(*store.Tx) (running string, err error),
) error {
	return await(ctx, db, db.Write, keys, onWait, look)
}

func await(
	ctx context.Context, db *store.DB, write func(context.Context, store.Keys, func(*store.Tx) error) error,
	keys store.Keys, onWait func(id string), look func(*store.Tx) (running string, err error),
) error {
	awaited := ""
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		var running string
		err := write(ctx, keys, func(tx *store.Tx) (err error) {
			running, err = look(tx)
			return err
		})
		switch {
		case err != nil && awaited != "" && ctx.Err() != nil:
			return &StillRunning{ID: awaited, Run: strings.HasPrefix(awaited, "run_"), Cause: context.Cause(ctx)}
		case err != nil || running == "":
			return err
		case running != awaited && onWait != nil:
			onWait(running)
		}
		awaited = running
		// No process holds a result that is being delivered, or a run between two workers, so those take the pause.
		next := time.Now().Add(pause)
		if db.AwaitRelease(ctx, running); ctx.Err() != nil || !wait.For(ctx, time.Until(next)) {
			return &StillRunning{ID: awaited, Run: strings.HasPrefix(awaited, "run_"), Cause: context.Cause(ctx)}
		}
	}
}

// Begin decides what becomes of a claim, waiting while the same call runs. The
// entry holds an earlier call's result, or the right to send. A *Refusal means
// that an earlier call stands in the way.
func (j *Journal) Begin(ctx context.Context, claim *Claim) (*Entry, error) {
	e := &Entry{}
	var v Verdict
	write := j.db.Grouped().Write
	if len(claim.AdmitKeys) > 0 { // other calls wait for a counter, so it is held for no longer than one claim takes
		write = j.db.Write
	}
	err := await(ctx, j.db, write, claim.Keys(), claim.notifyWait, func(tx *store.Tx) (running string, err error) {
		*e = Entry{keep: max(leastKeep, claim.Dedupe)}
		if err := tx.Tidy("results", expireResults); err != nil {
			return "", err
		}
		if v, err = Decide(tx, Calls{}, claim); err != nil {
			return "", err
		}
		if v.Move == Wait {
			return v.Record.ID, nil
		}
		return "", e.carryOut(tx, claim, v)
	})
	switch {
	case err != nil:
		e.Release()
		return nil, err
	case v.Refusal != nil:
		return nil, v.Refusal
	}
	return e, nil
}

func (e *Entry) carryOut(tx *store.Tx, claim *Claim, v Verdict) (err error) {
	e.Call, e.taker = v.Record, v.Taker
	if v.Move == Start {
		e.Call = claim.newCall()
	}
	if v.Move == Start || v.Move == Continue {
		e.lockedFrom = e.Outcome
	}
	switch v.Move {
	case Replay:
		e.Replay, err = e.result(tx)
	case Refuse:
		if why := v.Refusal.Why; why == Stale ||
			(why == Recent || why == LookAlike && e.Outcome == fault.Succeeded) && e.Account == claim.Account {
			v.Refusal.Result, err = e.result(tx)
		}
	}
	if v.NamedUntil > 0 {
		e.keepUntil, e.resultUntil = max(e.keepUntil, v.NamedUntil), max(e.resultUntil, store.Now().Add(claim.TTL))
	}
	switch {
	case err != nil:
		return err
	case v.Move == Start:
		return e.start(tx, claim)
	case v.Move == Continue:
		return e.resend(tx)
	case v.NamedUntil > 0:
		return e.extend(tx)
	}
	return nil
}

// extend keeps the record for its new names. It leaves alone what an acknowledgement may be changing.
func (e *Entry) extend(tx *store.Tx) error {
	n, err := tx.Count(`UPDATE calls SET keep_until = ?, result_until = ? WHERE id = ?`, e.keepUntil, e.resultUntil, e.ID)
	if err == nil && n == 0 { // it was past its time, and has just been pruned
		return tx.Again()
	}
	return err
}

func (e *Entry) resend(tx *store.Tx) (err error) {
	e.Outcome, e.Pending, e.FinishedAt = Running, true, 0
	if e.lock, err = tx.TryLock(e.ID); e.lock == nil {
		return cmp.Or(err, errors.New("the lock of "+e.ID+" is taken"))
	}
	if err := tx.Exec(`UPDATE calls SET seq = `+Calls{}.Table().NextSeq()+` WHERE id = ?`, e.ID); err != nil {
		return err
	}
	return e.update(tx, nil)
}

func (c *Claim) newCall() *Call {
	call := &Call{
		ID: c.ID, Outcome: Running, Pending: true, StartedAt: store.Now(), Identity: c.Identity(),
		Project: c.Project, Tenant: c.Tenant, Tool: c.Tool, Method: c.Method, URL: c.URL, Digest: c.Digest,
		Key: c.Key, ProviderKey: c.ProviderKey, Batch: c.Batch, Step: c.Step, Again: c.Again, DistinctFrom: c.DistinctFrom,
		Account: c.Account, Guarded: c.Guarded, keyPlace: c.KeyPlace, integration: c.Integration,
		RequestedBy: c.RequestedBy, Model: c.Model, RunID: c.RunID, waits: c.Onlooker, likeness: string(c.Likeness),
	}
	if c.ProviderKey != "" {
		call.keepUntil = call.StartedAt.Add(c.TTL)
	}
	return call
}

func (e *Entry) start(tx *store.Tx, claim *Claim) (err error) {
	tx.Provisional() // nothing is sent before Progress is on disk
	if claim.Admit != nil {
		if err := claim.Admit(tx); err != nil {
			return err
		}
	}
	if e.lock, err = tx.NewLock(e.ID); err != nil {
		return err
	}
	if err := e.insert(tx); err != nil || e.taker == Owner {
		return err
	}
	return Hand(tx, Calls{}, e.ID, e.taker)
}
