package server

import (
	"context"
	"sync"
	"time"

	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

const (
	interruptPoll = 100 * time.Millisecond
	// An interrupt may overtake its call, so it stands for a while.
	interruptStands = 10 * time.Second
)

// interrupts ends the calls that their clients ask to end. Closing the
// connection cannot say that, since a network does it too; and the request may
// reach any replica, so it goes through the store.
type interrupts struct {
	mu      sync.Mutex
	running map[*served]string
	// began wakes follow, which sleeps while no call runs.
	began chan struct{}
}

// interruptID lets only the caller who made a call end it.
func interruptID(p access.Principal, requestID string) string {
	return journal.Hash(p.Name, p.Tenant, requestID)
}

func (i *interrupts) expect(c *served, id string) (forget func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.running[c] = id
	select {
	case i.began <- struct{}{}:
	default:
	}
	return func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		delete(i.running, c)
	}
}

// end cancels the calls that have one of these ids, and reports whether any call is running.
func (i *interrupts) end(ids map[string]bool) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	for c, id := range i.running {
		if ids[id] {
			c.departure.Cancel(nil)
		}
	}
	return len(i.running) > 0
}

// follow reads the store for as long as calls are running here.
func (i *interrupts) follow(ctx context.Context, db *store.DB) {
	for wait.For(ctx, interruptPoll) {
		if !i.end(nil) {
			select {
			case <-i.began:
			case <-ctx.Done():
			}
			continue
		}
		ids := map[string]bool{}
		_ = db.Look(ctx, func(tx *store.Tx) error { // the next look tries again
			return tx.Each(func(row store.Row) error {
				var id string
				err := row.Scan(&id)
				ids[id] = true
				return err
			}, `SELECT id FROM interrupts WHERE at > ?`, tx.Clock().Add(-interruptStands).UnixMilli())
		})
		i.end(ids)
	}
}

func (s *Server) interrupt(ctx context.Context, in client.Interruption) (struct{}, error) {
	if in.RequestID == "" {
		return struct{}{}, fault.New(fault.Validation, "the request_id is empty")
	}
	id := interruptID(access.From(ctx), in.RequestID)
	s.interrupts.end(map[string]bool{id: true})
	return struct{}{}, s.service.DB.Write(ctx, store.Key("interrupts"), func(tx *store.Tx) error {
		now := tx.Clock()
		err := tx.Exec(`DELETE FROM interrupts WHERE at <= ? OR id = ?`, now.Add(-interruptStands).UnixMilli(), id)
		if err != nil {
			return err
		}
		return tx.Exec(`INSERT INTO interrupts (id, at) VALUES (?, ?)`, id, now.UnixMilli())
	})
}
