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

// Await runs look, each time in a transaction, until it names no running record to wait for.
func Await(ctx context.Context, db *store.DB, onWait func(id string), look func(*store.Tx) (running string, err error)) error {
	awaited := ""
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		var running string
		err := db.Write(ctx, nil, func(tx *store.Tx) (err error) {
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
		if !wait.For(ctx, pause) {
			return &StillRunning{ID: awaited, Run: strings.HasPrefix(awaited, "run_"), Cause: context.Cause(ctx)}
		}
	}
}

// Begin decides what becomes of a claim, waiting while the same call runs. The
// entry holds an earlier call's result, or the right to send. A *Refusal means
// that an earlier call stands in the way.
func (j *Journal) Begin(ctx context.Context, claim *Claim) (*Entry, error) {
	e := &Entry{keep: max(leastKeep, claim.Dedupe)}
	var v Verdict
	err := Await(ctx, j.db, claim.notifyWait, func(tx *store.Tx) (running string, err error) {
		if err := expireResults(tx); err != nil {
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
	if v.NamedUntil > 0 {
		e.keepUntil, e.resultUntil = max(e.keepUntil, v.NamedUntil), max(e.resultUntil, store.Now().Add(claim.TTL))
	}
	switch v.Move {
	case Start:
		return e.start(tx, claim)
	case Continue:
		e.Outcome, e.Pending, e.FinishedAt = Running, true, 0
		if err := e.takeLock(tx); err != nil {
			return err
		}
		err = tx.Exec(`UPDATE calls SET seq = `+Calls{}.Table().NextSeq()+` WHERE id = ?`, e.ID)
	case Replay:
		e.Replay, err = e.result(tx)
	default:
		if why := v.Refusal.Why; why == Stale ||
			(why == Recent || why == LookAlike && e.Outcome == fault.Succeeded) && e.Account == claim.Account {
			v.Refusal.Result, err = e.result(tx)
		}
	}
	if err != nil || v.Move != Continue && v.NamedUntil == 0 {
		return err
	}
	return e.update(tx)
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

func (e *Entry) start(tx *store.Tx, claim *Claim) error {
	if claim.Admit != nil {
		if err := claim.Admit(tx); err != nil {
			return err
		}
	}
	if err := e.takeLock(tx); err != nil {
		return err
	}
	if err := e.insert(tx); err != nil || e.taker == Owner {
		return err
	}
	return Hand(tx, Calls{}, e.ID, e.taker)
}

func (e *Entry) takeLock(tx *store.Tx) (err error) {
	e.lock, err = tx.TryLock(e.ID)
	if e.lock == nil {
		return cmp.Or(err, errors.New("the lock of "+e.ID+" is taken"))
	}
	return nil
}
