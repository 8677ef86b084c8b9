package store

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/wait"
)

const (
	// Every writer takes the store's lock: shared if it has keys, and else alone. Locks are
	// taken by schema, so that one database can hold several stores.
	storeLock = "(1701999201, hashtext(current_schema()))"
	// A process that is paused inside a transaction keeps the others out for no longer than this.
	// It is set each time, since PgBouncer refuses it at the start of a connection.
	clock = "SELECT clock_timestamp(), set_config('idle_in_transaction_session_timeout', '3s', TRUE)"
	// The format gets a writer past the triggers that stop an older errand. All settings end with the transaction.
	opening = clock + ", set_config('errand.format', $1, TRUE)"

	noSync    = "SELECT set_config('synchronous_commit', 'off', TRUE)"
	lockAlone = opening + afresh + " FROM pg_advisory_xact_lock" + storeLock
	lockKeys  = opening + byIndex + ", count(pg_advisory_xact_lock(k # hashtext(current_schema())))" +
		" FROM pg_advisory_xact_lock_shared" + storeLock + ", unnest($2::bigint[]) k"

	// A transaction that needs more keys or more tries than this runs alone, which always ends.
	maxKeys, maxTries = 100, 8

	// A connection that has gone silent must not hold a call for ever.
	transactionLimit = 30 * time.Second
	// A transaction that has begun may go on for this long after its caller's wait would have ended.
	finishLimit = 2 * time.Second

	// leaseLost is the SQLSTATE of an assumption about a lease that was wrong.
	leaseLost = "ER001"
	// lockTimedOut is that of a group which has waited long enough for a key or a row.
	lockTimedOut = "55P03"
)

func (p plan) exclusive() bool { return p.mode >= writing && len(p.keys) == 0 }

// after returns the plan for another try, if s was undone by something that no caller should see.
func (p plan) after(s *postgresSession) (_ plan, again bool) {
	switch code := sqlState(s.failure); {
	case errors.Is(s.failure, errAgain) && len(s.missing) > 0:
		p.mode, p.keys = max(p.mode, writing), p.keys.With(s.missing).sorted()
	case code == leaseLost:
		p.careful = true
	case code == lockTimedOut && p.grouped:
	case !errors.Is(s.failure, errAgain) && !strings.HasPrefix(code, "40"): // a deadlock is one of that class
		return p, false
	}
	if p.grouped = false; s.sent {
		p.undone++
	}
	if p.mode > reading && (len(p.keys) > maxKeys || p.undone >= maxTries) {
		p.mode, p.keys = max(p.mode, writing), nil
	}
	return p, p.undone < 2*maxTries
}

func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

func (e *postgresEngine) run(ctx context.Context, p plan, patient bool, fn func(*Tx) error) error {
	deadline, m := time.Now().Add(maxWait), p.mode
	if p.keys = p.keys.sorted(); len(p.keys) > maxKeys {
		p.keys = nil
	}
	p.grouped = p.grouped && !p.exclusive()
	for failures := 0; ; {
		s, err := e.try(ctx, p, fn)
		if next, again := p.after(s); again {
			p = next
			continue
		}
		if _, final := errors.AsType[*fault.Error](err); err == nil || final || !s.mayBeSentAgain() {
			return err
		}
		if ctx.Err() != nil {
			return errGaveUp
		}
		waits := failures == 0 || patient && m > reading && time.Now().Before(deadline)
		if cause, _ := e.diagnose(err); cause != unreachable || !waits {
			return err
		}
		if failures++; failures > 1 && !wait.For(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// mayBeSentAgain reports whether a try ended with no connection, or lost it where another try does no harm.
func (s *postgresSession) mayBeSentAgain() bool {
	return s.conn == nil || s.failure != nil && s.broken && (!s.begun || s.mayRepeat)
}

// try returns a session even with an error.
func (e *postgresEngine) try(ctx context.Context, p plan, fn func(*Tx) error) (*postgresSession, error) {
	if p.grouped {
		return e.tryInGroup(ctx, p, fn)
	}
	ctx, cancel := context.WithTimeout(ctx, transactionLimit)
	defer cancel()
	pool, err := e.open(ctx)
	if err != nil {
		return &postgresSession{}, err
	}
	leave, err := e.shares.enter(ctx, int(e.config.MaxConns))
	if err != nil {
		return &postgresSession{}, ctx.Err()
	}
	defer leave()
	gates := p.keys
	if p.exclusive() {
		gates = Key("store")
	}
	if e.gates.enter(ctx, gates) != nil {
		return &postgresSession{}, ctx.Err()
	}
	defer e.gates.leave(gates)
	return e.within(ctx, pool, p, func(s *postgresSession) error { return fn(&Tx{session: s}) })
}

func (e *postgresEngine) within(
	ctx context.Context, pool *pgxpool.Pool, p plan, fn func(*postgresSession) error,
) (*postgresSession, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return &postgresSession{}, err
	}
	defer conn.Release() // which closes one that a panic has left in a transaction
	finishing, cancel := wait.Outlive(ctx, finishLimit)
	defer cancel()
	s := &postgresSession{engine: e, plan: p, conn: conn.Conn(), waiting: ctx, finishing: finishing}
	if err = s.begin(); err == nil {
		err = fn(s)
	}
	if err == nil {
		err = s.commit()
	}
	s.broken = s.conn.IsClosed()
	switch {
	case s.broken && ctx.Err() == nil:
		pool.Reset() // after a restart the other idle connections are dead too
	case !s.broken && s.conn.PgConn().TxStatus() != 'I':
		_, _ = s.conn.PgConn().Exec(finishing, "ROLLBACK").ReadAll() // fn's error is the one that matters
	}
	if !s.begun { // however fn has worded it
		err = cmp.Or(s.failure, err)
	}
	return s, err
}

// begin queues the opening statements. Only a writer with no keys sends them at once.
func (s *postgresSession) begin() error {
	switch s.plan.mode {
	case looking:
	case reading:
		s.queue = append(s.queue, statement{query: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"})
	default: // each statement must see what the last holder of a key has committed
		s.queue = append(s.queue, statement{query: "BEGIN ISOLATION LEVEL READ COMMITTED"})
		if s.plan.grouped {
			s.queue = append(s.queue, statement{query: "SET LOCAL lock_timeout = '100ms'"})
		}
	}
	s.dropOldPlans()
	last := statement{query: clock + byIndex, read: s.readClock}
	switch format := s.engine.format; {
	case s.plan.mode == reading:
		last.query = clock + afresh
	case s.plan.exclusive():
		s.queue = append(s.queue, statement{lockAlone, []any{format}, s.readClock})
		return s.flush()
	case s.plan.mode >= writing:
		last.query, last.args = lockKeys, []any{format, []key(s.plan.keys)}
	}
	s.queue = append(s.queue, last)
	return nil
}

func (s *postgresSession) commit() error {
	// Were the first round trip to fail with COMMIT in it, nobody could say whether the connection was dead before.
	if !s.sent && s.plan.mode > reading && !s.mayRepeat {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if s.mayBeLost {
		s.queue = append(s.queue, statement{query: noSync})
	}
	if s.plan.mode != looking {
		s.queue = append(s.queue, statement{query: "COMMIT"})
	}
	return s.flush()
}
