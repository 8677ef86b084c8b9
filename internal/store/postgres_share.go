package store

import (
	"context"
	"sync"
)

type userKey struct{}

// user is who a transaction is for. Either part may be empty.
type user struct{ caller, tenant string }

// For returns a context whose transactions count towards a caller's and a tenant's shares of the connections.
// That decides only when they run.
func For(ctx context.Context, caller, tenant string) context.Context {
	return context.WithValue(ctx, userKey{}, user{caller, tenant})
}

// shares has a caller's transactions wait for each other once they hold three quarters of the
// pool, and a tenant's at three quarters of that. So nobody else waits behind all of them.
type shares struct {
	mu     sync.Mutex
	queues map[user]*queue
}

type queue struct {
	gate
	// length counts those that are through the gate, and those that wait.
	length int
}

// enter waits for the shares of ctx's user, in a pool of this size.
func (s *shares) enter(ctx context.Context, pool int) (leave func(), err error) {
	who, _ := ctx.Value(userKey{}).(user)
	// The tenant's comes first, so that those who wait for it hold none of their caller's.
	leaveTenant, err := s.join(ctx, user{tenant: who.tenant}, pool*9/16)
	if err != nil {
		return nil, err
	}
	leaveCaller, err := s.join(ctx, user{caller: who.caller}, pool*3/4)
	if err != nil {
		leaveTenant()
		return nil, err
	}
	return func() {
		leaveCaller()
		leaveTenant()
	}, nil
}

func (s *shares) join(ctx context.Context, who user, size int) (leave func(), err error) {
	if who == (user{}) {
		return func() {}, nil
	}
	q := s.count(who, size, 1)
	if err := q.enter(ctx); err != nil {
		s.count(who, size, -1)
		return nil, err
	}
	return func() {
		q.leave()
		s.count(who, size, -1)
	}, nil
}

// count changes the length of a queue, which exists only while that is not 0.
func (s *shares) count(who user, size, change int) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queues == nil {
		s.queues = map[user]*queue{}
	}
	q := s.queues[who]
	if q == nil {
		q = &queue{gate: make(gate, max(size, 1))}
		s.queues[who] = q
	}
	if q.length += change; q.length == 0 {
		delete(s.queues, who)
	}
	return q
}
