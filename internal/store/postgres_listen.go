package store

import (
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errand/errand/internal/wait"
)

// releases is the channel on which the end of a lease is announced, by its name.
const releases = "errand_releases"

// listener hears of the leases that other processes give up. It has a connection of its own, from the first wait on.
type listener struct {
	mu      sync.Mutex
	end     context.CancelFunc // nil until it has started
	running sync.WaitGroup
	hearing atomic.Bool
}

// listenURL returns a direct address for LISTEN, which does not work through a pooler in transaction mode.
func listenURL() string { return strings.TrimSpace(os.Getenv("ERRAND_DATABASE_LISTEN_URL")) }

func (e *postgresEngine) listen(wake func(name string)) bool {
	l := &e.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.end == nil && e.listening != nil && !e.fakeTime() { // fake time stands still while a socket is read
		ctx, cancel := context.WithCancel(context.Background())
		l.end = cancel
		l.running.Go(func() {
			for l.hear(ctx, e.listening, wake); wait.For(ctx, time.Second); {
				l.hear(ctx, e.listening, wake)
			}
		})
	}
	return l.hearing.Load()
}

// hear returns when its connection fails. That is not reported: probes find the same releases, a little later.
func (l *listener) hear(ctx context.Context, config *pgx.ConnConfig, wake func(name string)) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+releases); err != nil {
		return
	}
	l.hearing.Store(true)
	defer l.hearing.Store(false)
	for {
		heard, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		wake(heard.Payload)
	}
}

func (l *listener) stop() {
	l.mu.Lock()
	if l.end != nil {
		l.end()
	}
	l.end = func() {}
	l.mu.Unlock()
	l.running.Wait()
}

// stillHeld also asks for the end of each lease to be announced. No other is, since
// PostgreSQL commits the transactions that announce something one at a time.
func (e *postgresEngine) stillHeld(ctx context.Context, names []string) (held []string, err error) {
	err = e.run(ctx, plan{mode: appending}, false, func(tx *Tx) error {
		tx.Provisional()
		err := tx.Exec(`UPDATE leases SET awaited = TRUE WHERE name IN
			(SELECT name FROM leases WHERE name = ANY(?) AND NOT awaited FOR UPDATE SKIP LOCKED)`, names)
		if err == nil {
			_, err = tx.Get([]any{&held}, `SELECT array_agg(name) FROM leases WHERE name = ANY(?)
				AND expires_at >= `+databaseNow, names)
		}
		return err
	})
	return held, err
}
