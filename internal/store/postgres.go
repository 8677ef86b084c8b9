package store

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errand/errand/internal/fault"
)

const unreachable = "cannot be reached"

type postgresEngine struct {
	config *pgxpool.Config
	bad    error
	// listening is where to connect for LISTEN.
	listening *pgx.ConnConfig
	format    string

	gates    keyGates
	shares   shares
	listener listener
	queries  sync.Map // queryText → as PostgreSQL takes it
	leases   leases
	// Looks have groups of their own, which wait for no key and no disk.
	lookers, writers groups

	opening gate
	pool    *pgxpool.Pool
}

func newPostgres(url string) *postgresEngine {
	e := &postgresEngine{format: strconv.Itoa(len(steps())), opening: newGate()}
	e.gates.gates = map[key]*keyGate{}
	config, err := pgxpool.ParseConfig(url)
	if err != nil || !strings.HasPrefix(url, "postgres") { // the parser's message could quote the password
		e.bad = fault.Hinted(fault.New(fault.Config, "the database's URL cannot be read"),
			"write ERRAND_DATABASE_URL as postgres://user:password@host:5432/database, percent-encoding any symbol in the password")
		return e
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 20
	}
	// While the processors are not all busy, a transaction is better off with a connection of its own.
	e.writers.enough = max(min(runtime.GOMAXPROCS(0), int(config.MaxConns)/4), 1)
	e.lookers.enough = max(e.writers.enough/2, 1)
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.ConnConfig.RuntimeParams["application_name"] = "errand"
	// A transaction finds a dead connection by itself.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	e.config, e.leases.config, e.listening = config, config.ConnConfig, config.ConnConfig
	if direct := listenURL(); direct != "" {
		// A pooler in transaction mode passes connections round, so a statement cannot be prepared on one for later.
		if !strings.Contains(url, "default_query_exec_mode") {
			config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		}
		e.listening, err = pgx.ParseConfig(direct)
		if err != nil || !strings.HasPrefix(direct, "postgres") {
			e.bad = fault.Hinted(fault.New(fault.Config, "ERRAND_DATABASE_LISTEN_URL cannot be read"),
				"write it as ERRAND_DATABASE_URL is written, with the database's own address")
		}
	}
	return e
}

func (e *postgresEngine) name() string {
	if e.config == nil {
		return "in PostgreSQL"
	}
	c := e.config.ConnConfig
	return fmt.Sprintf("postgres://%s:%d/%s", c.Host, c.Port, c.Database)
}

// fakeTime reports whether the database's clock is to be ignored, as tests on fake time ask.
func (e *postgresEngine) fakeTime() bool {
	return e.config.ConnConfig.RuntimeParams["errand.clock"] == "local"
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
	_, err = e.within(ctx, pool, plan{mode: reading}, func(s *postgresSession) (err error) {
		version, _, err = s.version()
		return cmp.Or(err, checkVersion(e.name(), version))
	})
	// An older replica's reads may hold tables in another order.
	for p, again := (plan{mode: writing}), err == nil && version < len(steps()); again; {
		var s *postgresSession
		s, err = e.within(ctx, pool, p, (*postgresSession).migrate)
		p, again = p.after(s)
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
	e.listener.stop()
	if e.leases.stop(); e.pool != nil {
		e.pool.Close()
		e.pool = nil
	}
	return nil
}

func (*postgresEngine) diagnose(err error) (cause, hint string) {
	switch code := sqlState(err); {
	case code == "53100":
		return "is full", "free some disk space, then run `errand audit prune`"
	case code == "42P05", code == "26000": // a prepared statement is there already, or is not
		return "seems to be behind a pooler in transaction mode", "give its direct address in ERRAND_DATABASE_LISTEN_URL"
	case code == "25006":
		return "is read-only", "point ERRAND_DATABASE_URL at the primary"
	case strings.HasPrefix(code, "28"), code == "3D000", code == "3F000", code == "42501":
		return "refuses this user", "check the user, password and database in ERRAND_DATABASE_URL, and that the user may create tables"
	case code == "", code == "25P03", strings.HasPrefix(code, "57P"), strings.HasPrefix(code, "08"), strings.HasPrefix(code, "53"):
		return unreachable, "check that PostgreSQL is running, and try again"
	}
	return "cannot be used", "see PostgreSQL's log"
}
