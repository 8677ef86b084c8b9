package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// sqliteSession is the one connection of a process, with its prepared statements.
type sqliteSession struct {
	pool     *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	durable  bool
	locks    string // a folder
}

// With one writer and no network, a transaction has every key and nothing to save.
func (*sqliteSession) need(Keys) error    { return nil }
func (*sqliteSession) again() error       { return errors.New("a row changed under the only writer") }
func (*sqliteSession) prefetch(func())    {}
func (*sqliteSession) repeatable()        {}
func (*sqliteSession) provisional()       {}
func (*sqliteSession) skipLocked() string { return "" }

func (s *sqliteSession) exec(query string, args []any) error {
	_, err := s.count(query, args)
	return err
}

func (s *sqliteSession) count(query string, args []any) (int64, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *sqliteSession) each(fn func(Row) error, query string, args []any) error {
	stmt, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := fn(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (*sqliteSession) skew() time.Duration { return 0 }

func (s *sqliteSession) prepare(query string) (*sql.Stmt, error) {
	if stmt := s.prepared[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.prepared[query] = stmt
	}
	return stmt, err
}

func (s *sqliteSession) script(statements string) error {
	_, err := s.conn.ExecContext(context.Background(), statements)
	return err
}

func (s *sqliteSession) within(begin string, fn func(*Tx) error) (err error) {
	tx := &Tx{session: s}
	if err := tx.Exec(begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed { // deferred, so that a panic does not keep the write lock
			_ = tx.Exec("ROLLBACK") // some failures have rolled back already
		}
	}()
	if err := fn(tx); err != nil {
		return err
	}
	err = tx.Exec("COMMIT")
	committed = err == nil
	return err
}

func (s *sqliteSession) close() error {
	var err error
	for _, stmt := range s.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, s.conn.Close(), s.pool.Close())
}
