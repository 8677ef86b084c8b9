package store

import (
	"cmp"
	"errors"

	"github.com/errand/errand/internal/fault"
)

// Lock shows that a process is alive and at work on something. On one machine it is a file lock, and
// in a team's store a lease. A lock is taken, checked and freed only in a write transaction that has
// the keys of what it guards, so a probe cannot race with a claim.
type Lock struct {
	db       *DB
	name     string
	held     holding
	released bool
}

type locker interface {
	// tryLock returns nil if a live process holds the name. Nobody has held one that is fresh.
	tryLock(name string, fresh bool) (holding, error)
	// free reports that no live process does, and sees to it that the last one no longer counts.
	free(name string) (bool, error)
	mayBeFree(column string) string
	// sweep removes what dead processes left.
	sweep() error
}

type holding interface {
	// keep says whether this process is to go on showing that it is alive.
	keep(alive bool)
	// check may assume that the lock is held, if the transaction is then run again should it not be.
	check(tx *Tx, assume bool) (bool, error)
	// release takes a nil tx outside a transaction.
	release(tx *Tx) error
}

// TryLock takes the lock of a name, which must be fit for a file. It returns
// nil if a live process has it. Release it even if the transaction fails.
func (tx *Tx) TryLock(name string) (*Lock, error) { return tx.lock(name, false) }

// NewLock is TryLock for an id that has just been made. It costs no round trip.
func (tx *Tx) NewLock(name string) (*Lock, error) {
	l, err := tx.lock(name, true)
	if l == nil {
		return nil, cmp.Or(err, errors.New("the lock of "+name+" is taken"))
	}
	return l, nil
}

func (tx *Tx) lock(name string, fresh bool) (*Lock, error) {
	held, err := tx.tryLock(name, fresh)
	if held == nil {
		return nil, err
	}
	tx.afterCommit(func() { held.keep(true) })
	return &Lock{db: tx.db, name: name, held: held}, nil
}

// Free reports whether the holder of a name's lock has died, or there is none.
// A holder that was only paused fails its next Check.
func (tx *Tx) Free(name string) (bool, error) { return tx.free(name) }

// MayBeFree is an SQL condition on a column of locks' names. Where it is false the holder is
// alive, as of the same moment as the rest of the row, so there is no need for keys or for Free.
func (tx *Tx) MayBeFree(column string) string { return tx.mayBeFree(column) }

// SweepLocks removes the locks of dead processes.
func (tx *Tx) SweepLocks() error { return tx.sweep() }

// Check fails if another process has taken the holder for dead. What a
// transaction writes after Check cannot overwrite a successor's work.
func (l *Lock) Check(tx *Tx) error { return l.check(tx, false) }

// Assume is Check that costs no round trip. It may pass although the lock is lost: the transaction
// is then undone before it commits and is run again, and this time Assume fails.
func (l *Lock) Assume(tx *Tx) error { return l.check(tx, true) }

func (l *Lock) check(tx *Tx, assume bool) error {
	if ok, err := l.held.check(tx, assume); ok || err != nil {
		return err
	}
	return fault.New(fault.Internal, "this process was silent past its lease on %s, and another has taken over", l.name)
}

// ReleaseIn gives up the lock in a transaction, so that whoever sees its changes can take the lock.
func (l *Lock) ReleaseIn(tx *Tx) error {
	if l == nil || l.released {
		return nil
	}
	tx.afterCommit(l.forget)
	return l.held.release(tx)
}

// Release gives up the lock, outside any transaction. It may be called again, or on nil.
func (l *Lock) Release() {
	if l != nil && !l.released {
		_ = l.held.release(nil) // a lease that stays runs out by itself
		l.forget()
	}
}

func (l *Lock) forget() {
	l.released = true
	l.held.keep(false)
	l.db.waiters.wake(l.name)
}
