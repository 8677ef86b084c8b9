// Package store is the database that callers share: SQLite under a user's home,
// or PostgreSQL for a team. Both take the same SQL and give the same guarantees.
package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/wait"
)

// DB is a store. It opens on first use and is safe for concurrent use. No
// transaction may span a network call, since others wait for its keys.
//
// A wait for the store ends with its context, in an error of the category
// timeout or cancelled. A store that is free is given even to a cancelled caller.
type DB struct {
	home   string
	engine engine
	// scratch is set by NewScratch.
	scratch bool
	// stalled means that a wait was given up, and that nothing has been written since.
	stalled atomic.Bool
	waiters waiters
	upkeep  upkeep
}

// engine is what differs between the two databases.
type engine interface {
	// run stops waiting when ctx ends. A patient caller waits for a database that is restarting.
	run(ctx context.Context, p plan, patient bool, fn func(*Tx) error) error
	// stillHeld returns those of the locks that a live process holds.
	stillHeld(ctx context.Context, names []string) ([]string, error)
	// listen has wake told of locks that other processes release, and reports whether that works at the moment.
	listen(wake func(name string)) bool
	// name is for messages, and holds no password.
	name() string
	diagnose(err error) (cause, hint string)
	close() error
}

type mode int

const (
	looking mode = iota
	reading
	appending
	writing
	durably
)

// plan is how a transaction is tried. SQLite needs only the mode.
type plan struct {
	mode mode
	keys Keys
	// grouped means that it may go with others.
	grouped bool
	// careful means that nothing is to be assumed.
	careful bool
	// undone counts the tries that reached the database and are to be made again.
	undone int
}

// New returns the SQLite store under home, without touching the disk.
func New(home string) *DB { return &DB{home: home, engine: newSQLite(home)} }

// At returns the PostgreSQL store at a URL, or New(home) if the URL is empty.
func At(home, url string) *DB {
	if url == "" {
		return New(home)
	}
	return &DB{home: home, engine: newPostgres(url)}
}

// URL returns the team's database, if the environment names one.
func URL() string { return strings.TrimSpace(os.Getenv("ERRAND_DATABASE_URL")) }

// Shared reports whether the store is a team's.
func (db *DB) Shared() bool {
	_, local := db.engine.(*sqliteEngine)
	return !local
}

// Project returns the name of a project in the records. A team's store serves
// one project, wherever each machine keeps its copy.
func (db *DB) Project(root string) string {
	if db.Shared() && root != "" {
		return "team"
	}
	return root
}

// Path returns the database file, or where the team's database is.
func (db *DB) Path() string { return db.engine.name() }

// Read runs fn on one snapshot.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	return db.run(ctx, plan{mode: reading}, fn)
}

// Look is Read for one query, or for several that need not agree. It saves the round trip that ends a snapshot,
// and is [Grouped].
func (db *DB) Look(ctx context.Context, fn func(*Tx) error) error {
	return db.run(ctx, plan{mode: looking, grouped: true}, fn)
}

// Write runs fn in a transaction that excludes the writers that have one of its keys; with no keys, all writers.
// It outlives a killed process, but perhaps not a power cut. With a context that is Lingering
// or cannot be cancelled, it waits a while for a database that is restarting.
func (db *DB) Write(ctx context.Context, keys Keys, fn func(*Tx) error) error {
	return db.run(ctx, plan{mode: writing, keys: keys}, fn)
}

// Durable is Write that returns only once the disk has it.
func (db *DB) Durable(ctx context.Context, keys Keys, fn func(*Tx) error) error {
	return db.run(ctx, plan{mode: durably, keys: keys}, fn)
}

// Append is Write for rows on which no decision rests, so it need not wait for other writers.
func (db *DB) Append(ctx context.Context, fn func(*Tx) error) error {
	return db.run(ctx, plan{mode: appending}, fn)
}

func (db *DB) run(ctx context.Context, p plan, fn func(*Tx) error) error {
	extra := briefWait
	l, lingers := ctx.(*lingering)
	if lingers {
		ctx = l.caller
	}
	if lingers && !db.stalled.Load() { // a call with several things to record gets one grace, not one for each
		extra = grace
	}
	waiting, cancel := wait.Outlive(ctx, extra)
	defer cancel()
	var last *Tx
	err := db.engine.run(waiting, p, lingers || ctx.Done() == nil, func(tx *Tx) error {
		tx.db, last = db, tx
		return fn(tx)
	})
	// A transaction that was cut off part-way has the error of its own context, not the caller's.
	if errors.Is(err, errGaveUp) || waiting.Err() != nil && errors.Is(err, context.Canceled) {
		db.stalled.Store(true)
		return db.gaveUp(ctx)
	}
	if err == nil && p.mode >= writing {
		db.stalled.Store(false)
	}
	if err != nil {
		return db.explain(err)
	}
	for _, then := range slices.Concat(last.committed, last.chores) {
		then()
	}
	return nil
}

func (db *DB) gaveUp(ctx context.Context) error {
	e := fault.New(fault.Cancelled, "interrupted while the store %s was busy: %w", db.Path(), ctx.Err())
	for _, cause := range []error{ctx.Err(), context.Cause(ctx)} { // the cause may name the timeout
		if errors.Is(cause, context.DeadlineExceeded) {
			e = fault.New(fault.Timeout, "timed out while the store %s was busy: %w", db.Path(), cause)
			e.Retryable = true
		}
	}
	return fault.Hinted(e, "try again. If it stays busy, end or resume the process that holds it")
}

// explain turns a database failure into a message. A caller's own errors pass.
func (db *DB) explain(err error) error {
	if _, ours := errors.AsType[*fault.Error](err); err == nil || ours || errors.Is(err, context.Canceled) {
		return err
	}
	cause, hint := db.engine.diagnose(err)
	e := fault.Hinted(fault.New(fault.Internal, "the store %s %s: %w", db.Path(), cause, err), "%s", hint)
	e.Retryable = cause == unreachable
	return e
}

// Close releases the connections. Any later use is an error of the category config.
func (db *DB) Close() error {
	db.upkeep.stop()
	return db.engine.close()
}

func errClosed() error { return fault.New(fault.Config, "the store has been closed") }

func fileIn(home string) string { return filepath.Join(home, "errand.db") }

// WorthClosing tells a process that is about to exit whether to close the
// store under home. Closing folds the log into the database, which costs about
// 2.5 ms; a log that is never folded makes every later start slower.
func WorthClosing(home string) bool {
	info, err := os.Stat(fileIn(home) + "-wal")
	return err == nil && info.Size() > 256<<10
}
