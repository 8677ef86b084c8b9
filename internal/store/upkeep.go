package store

import (
	"context"
	"sync"
	"time"
)

// A chore that needs a transaction of its own is done at most this often by one process.
const choreEvery = time.Second

// upkeep does the chores that bound the store. Calls set them off, so an idle store costs nothing.
type upkeep struct {
	mu sync.Mutex
	// life is nil unless chores are done in the background.
	life  context.Context
	end   context.CancelFunc
	jobs  sync.WaitGroup
	busy  map[string]bool
	began map[string]time.Time
}

// TidyInBackground takes all chores off the callers' paths, until Close. It is for a process that lives long.
func (db *DB) TidyInBackground() {
	u := &db.upkeep
	u.mu.Lock()
	defer u.mu.Unlock()
	u.life, u.end = context.WithCancel(context.Background())
}

// Tidy has old rows cleared away soon. No decision may rest on that, and a failure goes unreported.
// A store with one writer and no background does it in this transaction; any other, after it and in one of its own.
func (tx *Tx) Tidy(chore string, fn func(*Tx) error) error {
	db := tx.db
	if !db.Shared() && db.upkeep.background() == nil {
		return fn(tx)
	}
	tx.chores = append(tx.chores, func() {
		if db.upkeep.due(chore) {
			db.Chore(context.Background(), chore, func(ctx context.Context) { _ = db.Write(ctx, Key("chore", chore), fn) })
		}
	})
	return nil
}

// Chore runs job in the background, or if there is none now and for a short while. It is left out if it is under way.
func (db *DB) Chore(ctx context.Context, chore string, job func(context.Context)) {
	u := &db.upkeep
	do := func(ctx context.Context) {
		defer u.finish(chore)
		job(ctx)
	}
	if u.begin(chore, do) {
		ctx, cancel := context.WithTimeout(ctx, min(OptionalWait(ctx), grace))
		defer cancel()
		do(ctx)
	}
}

func (u *upkeep) background() context.Context {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.life
}

func (u *upkeep) due(chore string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return time.Since(u.began[chore]) >= choreEvery
}

// begin starts a chore in the background, or reports that it is for the caller to do.
func (u *upkeep) begin(chore string, do func(context.Context)) (callers bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	life := u.life
	if u.busy[chore] || life != nil && life.Err() != nil {
		return false
	}
	if u.busy == nil {
		u.busy, u.began = map[string]bool{}, map[string]time.Time{}
	}
	u.busy[chore], u.began[chore] = true, time.Now()
	if life != nil {
		u.jobs.Go(func() { do(life) })
	}
	return life == nil
}

func (u *upkeep) finish(chore string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.busy, chore)
}

func (u *upkeep) stop() {
	u.mu.Lock()
	if u.end != nil {
		u.end()
	}
	u.mu.Unlock()
	u.jobs.Wait()
}
