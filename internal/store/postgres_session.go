package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

const (
	databaseNow = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"

	// A longer queue is sent, so that a bulk change is not all held in memory.
	maxQueued     = 256
	maxPrefetched = 128
)

// errAgain ends a transaction that is to be run again.
var errAgain = errors.New("the transaction is to be run again")

// postgresSession is one try at a transaction. Its statements wait in a queue until a result is needed, and
// then go in one round trip: the first with BEGIN and the locks, and the last with COMMIT.
type postgresSession struct {
	engine *postgresEngine
	plan   plan
	conn   *pgx.Conn
	// waiting bounds the first round trip, in which the keys are waited for, and finishing the rest.
	waiting, finishing context.Context

	queue   []statement
	fetched []*result
	// rehearsing means that Prefetch is finding out what will be read.
	rehearsing bool
	// sent means that a round trip was made, and begun that the opening statements have run.
	sent, begun bool
	// broken means that the connection was lost.
	broken bool
	// failure is that of a statement, or errAgain. Nothing runs after it.
	failure error
	// missing are the keys that it needed and did not have.
	missing Keys
	// These are set by Repeatable and Provisional.
	mayRepeat, mayBeLost bool
	// changes means that a statement which may write has been queued.
	changes bool
	// A member of a group sends nothing itself. It yields, and the shared session sends what is asked.
	shared *postgresSession
	yield  func(struct{}) bool

	ahead time.Duration
}

type statement struct {
	query string
	args  []any
	// read takes the statement's result. It is nil if nobody wants that.
	read func(pgx.Rows) error
}

// result is the rows of a query that was prefetched.
type result struct {
	query   string
	args    []any
	arrived bool
	fields  []pgconn.FieldDescription
	rows    [][][]byte
}

// flush sends the queue.
func (s *postgresSession) flush() error {
	switch {
	case s.shared != nil:
		return s.ask()
	case s.failure != nil || len(s.queue) == 0:
		return s.failure
	case !s.sent && s.plan.grouped && s.plan.mode > reading:
		return s.openGroup()
	case s.sent && s.plan.mode == looking: // each of its round trips is a transaction, with which the settings end
		s.queue = slices.Insert(s.queue, 0, statement{query: clock + byIndex})
	}
	return s.send(len(s.queue))
}

// send makes one round trip, with the first n statements of the queue.
func (s *postgresSession) send(n int) error {
	ctx, queue, batch := s.finishing, s.queue[:n], &pgx.Batch{}
	if !s.sent {
		ctx = s.waiting
	}
	for _, st := range queue {
		batch.Queue(st.query, st.args...)
	}
	s.queue, s.sent = s.queue[n:], true
	results := s.conn.SendBatch(ctx, batch)
	var readErr error
	for i := 0; i < len(queue) && s.failure == nil; i++ {
		if queue[i].read == nil {
			_, s.failure = results.Exec()
			continue
		}
		rows, _ := results.Query() // rows has the error too
		readErr = cmp.Or(readErr, queue[i].read(rows))
		rows.Close()
		s.failure = rows.Err()
	}
	s.failure = cmp.Or(s.failure, results.Close())
	return cmp.Or(s.failure, readErr)
}

func (s *postgresSession) enqueue(query string, args []any, read func(pgx.Rows) error) {
	if table, writes := written(query); writes {
		s.changes = true
		s.fetched = slices.DeleteFunc(s.fetched, func(r *result) bool { return strings.Contains(r.query, table) })
	}
	s.queue = append(s.queue, statement{s.engine.translate(queryText{query, s.plan.byIndex()}), args, read})
}

// written returns the table that a statement may change, or "" if that is not plain.
func written(query string) (table string, writes bool) {
	for _, verb := range []string{"INSERT INTO ", "UPDATE ", "DELETE FROM "} {
		if rest, ok := strings.CutPrefix(query, verb); ok {
			return rest[:max(strings.IndexAny(rest, " \n\t("), 0)], true
		}
	}
	return "", !strings.HasPrefix(query, "SELECT ")
}

func (s *postgresSession) exec(query string, args []any) error {
	if s.rehearsing || s.failure != nil {
		return s.failure
	}
	if args = plain(args); s.plan.grouped && slices.ContainsFunc(args, tooLongForGroup) {
		return s.again()
	}
	if s.enqueue(query, args, nil); len(s.queue) >= maxQueued {
		return s.flush()
	}
	return nil
}

func (s *postgresSession) count(query string, args []any) (n int64, err error) {
	if s.rehearsing {
		return 0, nil
	}
	s.enqueue(query, plain(args), func(rows pgx.Rows) error {
		rows.Close()
		n = rows.CommandTag().RowsAffected()
		return nil
	})
	err = s.flush()
	return n, err
}

func (s *postgresSession) each(fn func(Row) error, query string, args []any) error {
	args = plain(args)
	switch {
	case s.failure != nil:
		return s.failure
	case s.rehearsing:
		if _, writes := written(query); !writes && len(s.fetched) < maxPrefetched {
			s.fetch(query, args)
		}
		return nil
	case s.shared != nil && s.plan.mode == looking: // most ask the same, and the group began after they all had come
		return s.replay(s.shared.fetch(query, args), fn)
	}
	if r := s.prefetched(query, args); r != nil {
		return s.replay(r, fn)
	}
	s.enqueue(query, args, func(rows pgx.Rows) error {
		for rows.Next() {
			if err := fn(rows); err != nil {
				return err
			}
		}
		return nil
	})
	return s.flush()
}

func (s *postgresSession) prefetched(query string, args []any) *result {
	for _, r := range s.fetched {
		if r.query == query && reflect.DeepEqual(r.args, args) {
			return r
		}
	}
	return nil
}

// fetch queues a query, unless it has been already.
func (s *postgresSession) fetch(query string, args []any) *result {
	r := s.prefetched(query, args)
	if r == nil {
		r = &result{query: query, args: args}
		s.enqueue(query, args, r.store)
		s.fetched = append(s.fetched, r)
	}
	return r
}

func (r *result) store(rows pgx.Rows) error {
	for rows.Next() {
		if r.fields == nil {
			r.fields = slices.Clone(rows.FieldDescriptions())
		}
		values := slices.Clone(rows.RawValues())
		for i := range values {
			values[i] = bytes.Clone(values[i])
		}
		r.rows = append(r.rows, values)
	}
	r.arrived = true
	return nil
}

func (s *postgresSession) replay(r *result, fn func(Row) error) (err error) {
	if !r.arrived {
		err = s.flush()
	}
	for i := 0; i < len(r.rows) && err == nil; i++ {
		err = fn(storedRow{s.conn.TypeMap(), r.fields, r.rows[i]})
	}
	return err
}

type storedRow struct {
	types  *pgtype.Map
	fields []pgconn.FieldDescription
	values [][]byte
}

func (r storedRow) Scan(dest ...any) error { return pgx.ScanRow(r.types, r.fields, r.values, dest...) }

func (s *postgresSession) prefetch(reads func()) {
	defer func(was bool) { s.rehearsing = was }(s.rehearsing)
	s.rehearsing = true
	reads()
}

func (s *postgresSession) need(keys Keys) error {
	if s.plan.mode <= reading || s.plan.exclusive() || s.rehearsing || s.failure != nil {
		return s.failure
	}
	for _, k := range keys {
		if _, held := slices.BinarySearch(s.plan.keys, k); !held {
			s.missing, s.failure = append(s.missing, k), errAgain
		}
	}
	return s.failure
}

func (s *postgresSession) again() error {
	s.failure = cmp.Or(s.failure, errAgain)
	return s.failure
}

func (s *postgresSession) repeatable() { s.mayRepeat = true }

func (s *postgresSession) provisional() { s.mayBeLost = s.mayBeLost || !s.rehearsing }

func (*postgresSession) skipLocked() string { return " FOR UPDATE SKIP LOCKED" }

// readClock takes a row that starts with the clock, which is the last of the opening statements.
func (s *postgresSession) readClock(rows pgx.Rows) error {
	var now time.Time
	if !rows.Next() {
		return nil
	}
	err := pgx.ScanRow(s.conn.TypeMap(), rows.FieldDescriptions()[:1], rows.RawValues()[:1], &now)
	if s.begun = true; !s.engine.fakeTime() {
		s.ahead = now.Sub(time.Now().Round(0))
	}
	return err
}

func (s *postgresSession) skew() time.Duration {
	if !s.begun && !s.rehearsing {
		_ = s.flush() // the opening statements read the clock, and the next statement has any failure
	}
	return s.ahead
}

func (s *postgresSession) script(statements string) error {
	if err := s.flush(); err != nil {
		return err
	}
	_, s.failure = s.conn.PgConn().Exec(s.finishing, statements).ReadAll()
	return s.failure
}

type queryText struct {
	written string
	byIndex bool
}

// translate returns a query as PostgreSQL is to get it, with $n for each ?. No query has one in a string.
func (e *postgresEngine) translate(query queryText) string {
	if known, ok := e.queries.Load(query); ok {
		return known.(string)
	}
	text := query.written
	if query.byIndex {
		text = withoutJoins(text)
	}
	for n := 1; strings.Contains(text, "?"); n++ {
		text = strings.Replace(text, "?", "$"+strconv.Itoa(n), 1)
	}
	e.queries.Store(query, text)
	return text
}

// plain gives values as SQLite's driver takes them. PostgreSQL refuses a NUL
// or broken UTF-8, which a provider's text may hold.
func plain(args []any) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		v, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if text, isText := v.(string); isText && (strings.Contains(text, "\x00") || !utf8.ValidString(text)) {
			v = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\ufffd"), "\ufffd")
		}
		if values[i] = v; err != nil { // the driver says what is wrong with it
			values[i] = arg
		}
	}
	return values
}
