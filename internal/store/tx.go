package store

import "time"

// Tx runs statements inside a transaction. Statements are short and take no
// context: what a cancelled call did must still be recorded.
//
// A transaction may be undone and its function run again, so that function sets its
// results and does nothing outside the store that cannot be done twice.
type Tx struct {
	session
	db *DB
	// These run once it is committed. The chores are last, since a new lease must not wait to be renewed.
	committed, chores []func()
}

// session is one database's side of a transaction.
type session interface {
	exec(query string, args []any) error
	count(query string, args []any) (int64, error)
	each(fn func(Row) error, query string, args []any) error
	// skew is how far the database's clock is ahead of this machine's.
	skew() time.Duration
	locker
	pipeline
}

// pipeline is what matters only where writers run side by side, and the database is far away.
type pipeline interface {
	need(Keys) error
	again() error
	prefetch(reads func())
	repeatable()
	provisional()
	skipLocked() string
}

// Row is one row of a result.
type Row interface{ Scan(dest ...any) error }

// Exec runs a statement. It may wait to be sent with the next query or the commit, which then has its error.
func (tx *Tx) Exec(query string, args ...any) error { return tx.exec(query, args) }

// Count runs a statement and returns how many rows it changed.
func (tx *Tx) Count(query string, args ...any) (int64, error) { return tx.count(query, args) }

// Each calls fn for every row of a query. fn must run no statement.
func (tx *Tx) Each(fn func(Row) error, query string, args ...any) error {
	return tx.each(fn, query, args)
}

// Get scans a query's only row into dest, and reports whether there was one.
func (tx *Tx) Get(dest []any, query string, args ...any) (found bool, err error) {
	err = tx.Each(func(r Row) error {
		found = true
		return r.Scan(dest...)
	}, query, args...)
	return found, err
}

// Need makes sure that a write transaction has had these keys from its start. If it has not, it fails and is
// run again with them: so all that it has read under them still holds, and keys are always taken in order.
// Before the first query that costs no round trip.
func (tx *Tx) Need(keys Keys) error { return tx.need(keys) }

// Again fails the transaction and has it run again, because a row that no key covers has changed under it.
func (tx *Tx) Again() error { return tx.again() }

// Prefetch saves round trips. It may run reads as if the store were empty, with every change dropped, and then
// sends the queries that it made all together. The same queries are answered from that, until their table is written.
func (tx *Tx) Prefetch(reads func()) { tx.prefetch(reads) }

// Repeatable says that committing the transaction twice does no harm. If it has no query, it then takes one round
// trip: a dead connection is met only with the commit on its way, and it is sent again on another.
func (tx *Tx) Repeatable() { tx.repeatable() }

// Provisional says that nothing outside the store rests on the transaction until a later one has reached
// the disk, which takes this one along. So it need not wait for the disk itself.
func (tx *Tx) Provisional() { tx.provisional() }

// SkipLocked ends a SELECT that picks rows to clear away, so that it passes over those that others are changing.
func (tx *Tx) SkipLocked() string { return tx.skipLocked() }

// Clock returns the time that all who share the store agree on. Only the
// difference between two of its readings means anything on this machine.
func (tx *Tx) Clock() time.Time {
	ahead := tx.skew() // first, since it may wait for the transaction's keys
	return time.Now().Round(0).Add(ahead)
}

func (tx *Tx) afterCommit(fn func()) { tx.committed = append(tx.committed, fn) }

// All returns a query's rows, scanning each into the fields that columns lists.
func All[T any](tx *Tx, columns func(*T) []any, query string, args ...any) ([]*T, error) {
	all := []*T{}
	err := tx.Each(func(r Row) error {
		all = append(all, new(T))
		return r.Scan(columns(all[len(all)-1])...)
	}, query, args...)
	return all, err
}
