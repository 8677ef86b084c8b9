package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/wait"
)

const (
	// One lock for all writers keeps every decision as simple as it is on SQLite.
	// It is taken by schema, so that one database can hold several stores.
	writersLock = "SELECT pg_advisory_xact_lock(1701999201, hashtext(current_schema()))"
	beginRead   = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	beginAppend = "BEGIN ISOLATION LEVEL READ COMMITTED"
	beginWrite  = beginAppend + "; " + writersLock

	// A process that is paused inside a transaction keeps the others out for no longer than this.
	idleLimit = 3 * time.Second
	// A connection that has gone silent must not hold a call for ever.
	transactionLimit = 30 * time.Second
	// A transaction that has begun may go on for this long after its caller's wait would have ended.
	finishLimit = 2 * time.Second

	unreachable = "cannot be reached"
)

type postgresEngine struct {
	config *pgxpool.Config
	bad    error
	// writer keeps all but one of this process's writers from holding a connection while they wait.
	writer  gate
	queries sync.Map // as written → as PostgreSQL takes it
	leases  leases

	opening gate
	pool    *pgxpool.Pool
}

func newPostgres(url string) *postgresEngine {
	e := &postgresEngine{writer: newGate(), opening: newGate()}
	config, err := pgxpool.ParseConfig(url)
	if err != nil || !strings.HasPrefix(url, "postgres") { // the parser's message could quote the password
		e.bad = fault.Hinted(fault.New(fault.Config, "the database's URL cannot be read"),
			"write ERRAND_DATABASE_URL as postgres://user:password@host:5432/database, percent-encoding any symbol in the password")
		return e
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 16
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(idleLimit.Milliseconds())
	config.ConnConfig.RuntimeParams["application_name"] = "errand"
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // begin finds a dead connection
	e.config, e.leases.config = config, config.ConnConfig
	return e
}

func (e *postgresEngine) name() string {
	if e.config == nil {
		return "in PostgreSQL"
	}
	c := e.config.ConnConfig
	return fmt.Sprintf("postgres://%s:%d/%s", c.Host, c.Port, c.Database)
}

func (e *postgresEngine) run(ctx context.Context, m mode, keys Keys, patient bool, fn func(*Tx) error) error {
	deadline := time.Now().Add(maxWait)
	for try := 0; ; try++ {
		begun, err := e.try(ctx, m, keys, fn)
		// Only a transaction that never began is tried again, so fn runs once.
		if _, final := errors.AsType[*fault.Error](err); begun || final {
			return err
		}
		if ctx.Err() != nil {
			return errGaveUp
		}
		waits := try == 0 || patient && m != reading && time.Now().Before(deadline)
		if cause, _ := e.diagnose(err); cause != unreachable || !waits {
			return err
		}
		if try > 0 && !wait.For(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

func (e *postgresEngine) try(ctx context.Context, m mode, keys Keys, fn func(*Tx) error) (begun bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, transactionLimit)
	defer cancel()
	pool, err := e.open(ctx)
	if err != nil {
		return false, err
	}
	begin := beginAppend
	switch {
	case m == reading:
		begin = beginRead
	case len(keys) > 0:
		begin += "; SELECT pg_advisory_xact_lock_shared(1701999201, hashtext(current_schema()))"
		for _, k := range keys.sorted() {
			begin += fmt.Sprintf("; SELECT pg_advisory_xact_lock((%d) # hashtext(current_schema())::bigint)", k.hash)
		}
	case m != appending:
		begin = beginWrite
		if e.writer.enter(ctx) != nil {
			return false, ctx.Err()
		}
		defer e.writer.leave()
	}
	return e.within(ctx, pool, begin, func(s *postgresSession) error { return fn(&Tx{s}) })
}

func (e *postgresEngine) within(
	ctx context.Context, pool *pgxpool.Pool, begin string, fn func(*postgresSession) error,
) (begun bool, err error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Release() // which closes one that a panic has left in a transaction
	s := &postgresSession{engine: e, ctx: ctx, conn: conn.Conn()}
	if err := s.begin(begin); err != nil {
		if ctx.Err() == nil {
			pool.Reset() // after a restart the other idle connections are dead too
		}
		return false, err
	}
	finishing, cancel := wait.Outlive(ctx, finishLimit)
	defer cancel()
	s.ctx = finishing
	if err := fn(s); err != nil {
		_ = s.script("ROLLBACK") // fn's error is the one that matters
		return true, err
	}
	tag, err := s.conn.Exec(s.ctx, "COMMIT")
	if err == nil && tag.String() != "COMMIT" {
		err = errors.New("a statement failed, so the transaction was rolled back")
	}
	return true, err
}

func (e *postgresEngine) open(ctx context.Context) (*pgxpool.Pool, error) {
	if e.opening.enter(ctx) != nil {
		return nil, ctx.Err()
	}
	defer e.opening.leave()
	if e.pool != nil || e.bad != nil {
		return e.pool, e.bad
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), e.config.Copy())
	if err != nil {
		return nil, err
	}
	// The writers' lock is taken only if there is something to migrate, so that a reader need not wait for it.
	version := 0
	_, err = e.within(ctx, pool, beginRead, func(s *postgresSession) (err error) {
		version, _, err = s.version()
		return cmp.Or(err, checkVersion(e.name(), version))
	})
	if err == nil && version < len(steps()) {
		_, err = e.within(ctx, pool, beginWrite, (*postgresSession).migrate)
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	e.pool = pool
	return pool, nil
}

func (e *postgresEngine) close() error {
	_ = e.opening.enter(context.Background()) // that context never ends
	defer e.opening.leave()
	e.bad = errClosed()
	if e.leases.stop(); e.pool != nil {
		e.pool.Close()
		e.pool = nil
	}
	return nil
}

func (*postgresEngine) diagnose(err error) (cause, hint string) {
	code := ""
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		code = e.Code
	}
	switch {
	case code == "53100":
		return "is full", "free some disk space, then run `errand audit prune`"
	case code == "25006":
		return "is read-only", "point ERRAND_DATABASE_URL at the primary"
	case strings.HasPrefix(code, "28"), code == "3D000", code == "3F000", code == "42501":
		return "refuses this user", "check the user, password and database in ERRAND_DATABASE_URL, and that the user may create tables"
	case code == "", code == "25P03", strings.HasPrefix(code, "57P"), strings.HasPrefix(code, "08"), strings.HasPrefix(code, "53"):
		return unreachable, "check that PostgreSQL is running, and try again"
	}
	return "cannot be used", "see PostgreSQL's log"
}
