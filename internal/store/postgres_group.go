package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"
)

const (
	maxMembers = 16
	// A transaction with a longer value goes alone, within its caller's share, so that nobody waits while it is sent.
	maxGroupedValue = 256 << 10
	// A group waits no longer than this for others to end, so a distant database or a stuck connection delays it little.
	maxGather = 20 * time.Millisecond
)

// member is a transaction in a group.
type member struct {
	ctx     context.Context
	fn      func(*Tx) error
	session *postgresSession
	err     error
}

// group is transactions that go as one. The goroutine of the first member runs them all.
type group struct {
	members        []*member
	started, ended chan struct{}
}

// groups gathers the transactions that come while enough groups are running. One that comes alone does not wait.
type groups struct {
	enough int

	mu        sync.Mutex
	running   int
	gathering *group
}

// join returns once run has been called with m among the members.
func (gs *groups) join(m *member, run func([]*member)) {
	gs.mu.Lock()
	first := gs.gathering == nil
	if first {
		gs.gathering = &group{started: make(chan struct{}), ended: make(chan struct{})}
	}
	g := gs.gathering
	g.members = append(g.members, m)
	gs.startIfDue()
	gs.mu.Unlock()
	if !first {
		<-g.ended
		return
	}
	select {
	case <-g.started:
	case <-time.After(maxGather):
		gs.mu.Lock()
		if gs.gathering == g {
			gs.start()
		}
		gs.mu.Unlock()
	}
	defer gs.end(g)
	run(g.members)
}

func (gs *groups) startIfDue() {
	if g := gs.gathering; g != nil && (gs.running < gs.enough || len(g.members) == maxMembers) {
		gs.start()
	}
}

func (gs *groups) start() {
	close(gs.gathering.started)
	gs.gathering = nil
	gs.running++
}

func (gs *groups) end(g *group) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	close(g.ended)
	gs.running--
	gs.startIfDue()
}

// tryInGroup is try for a transaction that may have company. A group never waits long for a key, so it takes
// nobody's share of the connections. Whatever goes wrong with it, its members are run again, each alone.
func (e *postgresEngine) tryInGroup(ctx context.Context, p plan, fn func(*Tx) error) (*postgresSession, error) {
	m := &member{ctx: ctx, fn: fn, session: &postgresSession{failure: errAgain, plan: p}, err: errAgain}
	if !e.gates.tryEnter(p.keys) { // so no two members have a key in common
		return m.session, m.err
	}
	defer e.gates.leave(p.keys)
	gs := &e.writers
	if p.mode == looking {
		gs = &e.lookers
	}
	gs.join(m, e.runGroup)
	return m.session, m.err
}

func (e *postgresEngine) runGroup(members []*member) {
	first := members[0]
	ctx, cancel := context.WithTimeout(first.ctx, transactionLimit)
	defer cancel()
	p := first.session.plan
	for _, m := range members[1:] {
		defer context.AfterFunc(m.ctx, cancel)() // no member is kept past its own wait
		p.mode, p.keys = max(p.mode, m.session.plan.mode), append(slices.Clip(p.keys), m.session.plan.keys...)
	}
	p.keys = p.keys.sorted()
	pool, err := e.open(ctx)
	switch {
	case len(members) == 1 && err != nil:
		first.session, first.err = &postgresSession{}, err
	case len(members) == 1:
		alone := func(s *postgresSession) error { return first.fn(&Tx{session: s}) }
		first.session, first.err = e.within(ctx, pool, p, alone)
	case err == nil:
		var ran []*member
		shared, err := e.within(ctx, pool, p, func(shared *postgresSession) (err error) {
			ran, err = runInStep(shared, members)
			return err
		})
		for i, m := range ran {
			members[i].takeOutcome(m, shared, err)
		}
	}
}

// takeOutcome leaves the member to be run again, unless its changes were committed or may have been.
func (m *member) takeOutcome(ran *member, shared *postgresSession, failure error) {
	switch {
	case failure == nil || ran.err != nil:
		m.session, m.err = ran.session, ran.err
	case shared.broken && shared.begun && !ran.session.mayRepeat:
		m.session, m.err = ran.session, errors.New(failure.Error()) // it may be of another member's context
	}
}

// runInStep runs each member until it needs the result of a query, sends what they all ask in one round trip, and
// so on. Their changes are left in the shared queue, to go with the commit. So none has read another's, and
// those of a member that fails are simply dropped.
func runInStep(shared *postgresSession, members []*member) (ran []*member, err error) {
	defer func() {
		if recover() != nil { // it comes again when its member runs alone, on that one's goroutine
			ran, err = nil, errAgain
		}
	}()
	var asking []func() (struct{}, bool)
	for _, m := range members {
		s := &postgresSession{engine: shared.engine, plan: m.session.plan, conn: shared.conn, shared: shared}
		try := &member{session: s}
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			s.yield = yield
			if try.err = m.fn(&Tx{session: s}); try.err == nil {
				try.err = s.failure
			}
		})
		defer stop()
		ran, asking = append(ran, try), append(asking, resume)
	}
	for {
		asking = slices.DeleteFunc(asking, func(resume func() (struct{}, bool)) bool {
			_, asks := resume()
			return !asks
		})
		if len(asking) == 0 {
			break
		}
		if err := shared.flush(); err != nil {
			return nil, err
		}
		for _, m := range ran {
			m.session.sent, m.session.begun, m.session.ahead = true, true, shared.ahead
		}
	}
	shared.mayRepeat, shared.mayBeLost = true, true
	for _, m := range ran {
		if s := m.session; m.err == nil {
			shared.queue = append(shared.queue, s.queue...)
			shared.mayRepeat, shared.mayBeLost = shared.mayRepeat && s.mayRepeat, shared.mayBeLost && s.mayBeLost
		}
	}
	return ran, nil
}

func tooLongForGroup(value any) bool {
	text, _ := value.(string)
	data, _ := value.([]byte)
	return len(text)+len(data) > maxGroupedValue
}

// ask is flush for a member of a group.
func (s *postgresSession) ask() error {
	if s.failure != nil || s.changes {
		return s.again()
	}
	s.shared.queue, s.queue = append(s.shared.queue, s.queue...), nil
	if !s.yield(struct{}{}) {
		return s.again()
	}
	return nil
}

// openGroup is the first flush of a group of writers. The driver prepares statements that are new to the
// connection ahead of all that it is given, which may wait for a table: so then the limit on waits is sent first.
func (s *postgresSession) openGroup() error {
	const beginAndLimit = 2
	known, queue := s.conn.PgConn().CustomData(), s.queue
	if !slices.ContainsFunc(queue, func(st statement) bool { return known[st.query] == nil }) {
		return s.send(len(queue))
	}
	err := s.send(beginAndLimit)
	if err == nil {
		s.sent = false // the keys are yet to be waited for
		err = s.send(len(s.queue))
	}
	for i := 0; i < len(queue) && err == nil; i++ {
		known[queue[i].query] = true
	}
	return err
}
