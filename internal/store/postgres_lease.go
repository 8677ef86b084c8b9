package store

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errand/errand/internal/wait"
)

// A lease is measured on the database's clock alone. Running out only lets
// another process take it; until one does, its holder may still renew it.
const (
	leaseTerm = 1800 * time.Millisecond
	heartbeat = 300 * time.Millisecond
	// A lease that nobody has asked about for this long is removed.
	leaseMemory = time.Hour
)

// leases renews this process's leases, on a connection of its own so that a busy pool cannot starve them.
type leases struct {
	config *pgx.ConnConfig

	mu     sync.Mutex
	held   map[*lease]bool
	cancel context.CancelFunc // nil while nothing is being renewed
	beats  sync.WaitGroup
}

type lease struct {
	engine      *postgresEngine
	name, token string
}

func (s *postgresSession) tryLock(name string, fresh bool) (holding, error) {
	const insert = `INSERT INTO leases (name, token, expires_at) VALUES (?, ?, ` + databaseNow + ` + ?)`
	l := &lease{s.engine, name, rand.Text()}
	args := []any{name, l.token, leaseTerm.Milliseconds()}
	if fresh {
		return l, s.exec(insert, args)
	}
	n, err := s.count(insert+` ON CONFLICT (name) DO UPDATE SET token = excluded.token, expires_at = excluded.expires_at
		WHERE leases.expires_at < `+databaseNow, args)
	if n == 0 {
		return nil, err
	}
	return l, nil
}

// free cannot race with a renewal: the two change one row, and the later sees what the earlier did.
func (s *postgresSession) free(name string) (bool, error) {
	if err := s.exec(`DELETE FROM leases WHERE name = ? AND expires_at < `+databaseNow, []any{name}); err != nil {
		return false, err
	}
	held, err := (&Tx{session: s}).Get([]any{new(string)}, `SELECT name FROM leases WHERE name = ?`, name)
	return !held && err == nil && !s.rehearsing, err
}

func (*postgresSession) mayBeFree(column string) string {
	named := `name = ` + column + ` COLLATE "default"` // that of the leases' index, which no other comparison can use
	return `coalesce((SELECT expires_at < ` + databaseNow + ` FROM leases WHERE ` + named + `), TRUE)`
}

func (s *postgresSession) sweep() error {
	return s.exec(`DELETE FROM leases WHERE name IN
		(SELECT name FROM leases WHERE expires_at < `+databaseNow+` - ? FOR UPDATE SKIP LOCKED)`,
		[]any{leaseMemory.Milliseconds()})
}

func (l *lease) check(tx *Tx, assume bool) (bool, error) {
	const own = `SELECT name FROM leases WHERE name = ? AND token = ?`
	if assume && !tx.session.(*postgresSession).plan.careful {
		return true, tx.Exec(`SELECT errand_lease_lost() WHERE NOT EXISTS (`+own+`)`, l.name, l.token)
	}
	return tx.Get([]any{new(string)}, own, l.name, l.token)
}

func (l *lease) release(tx *Tx) error {
	if tx != nil {
		return tx.Exec(`WITH gone AS (DELETE FROM leases WHERE name = ? AND token = ? RETURNING name, awaited)
			SELECT pg_notify('`+releases+`', name) FROM gone WHERE awaited`, l.name, l.token)
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace) // a lease that stays runs out by itself
	defer cancel()
	return l.engine.run(ctx, plan{mode: appending}, false, func(tx *Tx) error {
		tx.Repeatable()
		return l.release(tx)
	})
}

func (l *lease) keep(alive bool) {
	all := &l.engine.leases
	if alive {
		all.add(l)
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.held, l)
}

func (ls *leases) add(l *lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.cancel == nil {
		ctx, cancel := context.WithCancel(context.Background())
		ls.held, ls.cancel = map[*lease]bool{}, cancel
		ls.beats.Go(func() { ls.keep(ctx) })
	}
	ls.held[l] = true
}

func (ls *leases) stop() {
	ls.mu.Lock()
	if ls.cancel != nil {
		ls.cancel()
		ls.cancel = nil
	}
	ls.mu.Unlock()
	ls.beats.Wait()
}

// keep renews the leases until none has been held for a while.
func (ls *leases) keep(ctx context.Context) {
	var conn *pgx.Conn
	defer func() {
		if conn != nil {
			conn.Close(ctx)
		}
	}()
	for idle := 0; ; {
		if !wait.For(ctx, heartbeat) {
			return
		}
		ls.mu.Lock()
		held := slices.Collect(maps.Keys(ls.held))
		if idle++; len(held) > 0 {
			idle = 0
		} else if idle > 100 && ctx.Err() == nil {
			ls.cancel()
			ls.cancel = nil
		}
		ls.mu.Unlock()
		if len(held) > 0 {
			conn = ls.renew(ctx, conn, held)
		}
	}
}

// renew returns the connection for next time. A failure is not reported: the lease then runs out, which is safe.
func (ls *leases) renew(ctx context.Context, conn *pgx.Conn, held []*lease) *pgx.Conn {
	ctx, cancel := context.WithTimeout(ctx, leaseTerm)
	defer cancel()
	var err error
	if conn == nil {
		if conn, err = pgx.ConnectConfig(ctx, ls.config); err != nil {
			return nil
		}
	}
	var names, tokens []string
	for _, l := range held {
		names, tokens = append(names, l.name), append(tokens, l.token)
	}
	// Calls that end wait for these rows, so it does not wait for the disk. A lost renewal is only a failed one.
	batch := &pgx.Batch{}
	batch.Queue(noSync + byIndex)
	// It skips a row that a transaction is deciding on, so the two cannot deadlock.
	// It has no join, which for a table that is thought empty could compare each lease with each.
	batch.Queue(`UPDATE leases SET expires_at = `+databaseNow+` + $1 WHERE name = ANY(ARRAY(SELECT
		(SELECT name FROM leases WHERE name = own.name AND token = own.token FOR UPDATE SKIP LOCKED)
		FROM unnest($2::text[], $3::text[]) own (name, token)))`,
		leaseTerm.Milliseconds(), names, tokens)
	if conn.SendBatch(ctx, batch).Close() != nil {
		conn.Close(ctx)
		return nil
	}
	return conn
}
