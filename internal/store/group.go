package store

import "context"

// Grouped makes the short transactions of which every call has some. On PostgreSQL those that wait at one
// moment go as one, and share its round trips and its wait for the disk. Each has the guarantees that it has alone.
//
// Such a function may run on another goroutine, and holds up the others meanwhile. Its keys are its own call's,
// and it makes its queries before its changes: or else it is run again, alone.
type Grouped struct{ db *DB }

// Grouped returns the store for such transactions.
func (db *DB) Grouped() Grouped { return Grouped{db} }

// Write is as DB.Write.
func (g Grouped) Write(ctx context.Context, keys Keys, fn func(*Tx) error) error {
	return g.db.run(ctx, plan{mode: writing, keys: keys, grouped: true}, fn)
}

// Durable is as DB.Durable.
func (g Grouped) Durable(ctx context.Context, keys Keys, fn func(*Tx) error) error {
	return g.db.run(ctx, plan{mode: durably, keys: keys, grouped: true}, fn)
}

// Append is as DB.Append.
func (g Grouped) Append(ctx context.Context, fn func(*Tx) error) error {
	return g.db.run(ctx, plan{mode: appending, grouped: true}, fn)
}
