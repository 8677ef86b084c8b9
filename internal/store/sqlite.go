package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/errand/errand/internal/wait"
)

var (
	errEmptied = errors.New("it holds no tables")
	errDamaged = errors.New("integrity check")
	errSetUp   = errors.New("it is being created or upgraded")
)

// sqliteEngine has one connection, which is enough for a database with one writer.
type sqliteEngine struct {
	home string

	// writer lets one of this process's writers wait for SQLite's lock. That one gives
	// up the connection between its tries, so that reads go on.
	writer, connection gate
	session            *sqliteSession
	closed             bool
	// file is what the session opened.
	file atomic.Pointer[fs.FileInfo]
}

func newSQLite(home string) *sqliteEngine {
	return &sqliteEngine{home: home, writer: newGate(), connection: newGate()}
}

func (e *sqliteEngine) name() string { return fileIn(e.home) }

// run waits for other processes in short tries, since SQLite's own wait cannot be interrupted.
func (e *sqliteEngine) run(ctx context.Context, p plan, _ bool, fn func(*Tx) error) error {
	m, deadline := p.mode, time.Now().Add(maxWait)
	if m > reading {
		if err := e.writer.enter(ctx); err != nil {
			return err
		}
		defer e.writer.leave()
	}
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		begun := false
		err := e.try(ctx, m, func(tx *Tx) error {
			begun = m > reading // a read meets a lock only at its first statement
			return fn(tx)
		})
		if begun || !busy(err) || time.Now().After(deadline) {
			return err
		}
		if !wait.For(ctx, pause) {
			return errGaveUp
		}
	}
}

func busy(err error) bool {
	return resultCode(err) == sqlitelib.SQLITE_BUSY || errors.Is(err, errSetUp)
}

func resultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func (e *sqliteEngine) try(ctx context.Context, m mode, fn func(*Tx) error) (err error) {
	if err := e.connection.enter(ctx); err != nil {
		return err
	}
	defer e.connection.leave()
	if e.closed {
		return errClosed()
	}
	if e.session == nil {
		e.session, err = e.open()
		if err != nil {
			return err
		}
	}
	s := e.session
	if m == looking {
		return fn(&Tx{session: s})
	}
	if m == reading {
		return s.within("BEGIN", fn)
	}
	if durable := m == durably; durable != s.durable {
		// A prepared PRAGMA acts when it is compiled, so it must not be cached.
		if err := s.script("PRAGMA synchronous = " + map[bool]string{true: "FULL", false: "NORMAL"}[durable]); err != nil {
			return err
		}
		s.durable = durable
	}
	return s.within("BEGIN IMMEDIATE", fn)
}

func (e *sqliteEngine) close() (err error) {
	_ = e.connection.enter(context.Background()) // that context never ends
	defer e.connection.leave()
	e.closed = true
	if e.session != nil {
		err, e.session = e.session.close(), nil
	}
	return err
}

func (e *sqliteEngine) open() (*sqliteSession, error) {
	if _, err := os.Stat(e.name()); errors.Is(err, fs.ErrNotExist) {
		if err := e.locked(func() error { return create(e.name(), steps()) }); err != nil {
			return nil, err
		}
	}
	s, err := connect(e.name())
	if err != nil {
		return nil, err
	}
	version, err := s.version()
	switch {
	case err != nil:
	case version == 0: // a store appears only once it is whole, so this one was cut short
		err = errEmptied
	case version < len(steps()):
		err = e.locked(func() error { return s.migrate(steps()) })
	default:
		err = checkVersion(e.name(), version)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	if file, err := os.Stat(e.name()); err == nil {
		e.file.Store(&file)
	}
	return s, nil
}

// Replaced reports whether the file in use has been moved or removed. No other process would see what is written to it.
func (db *DB) Replaced() bool {
	e, local := db.engine.(*sqliteEngine)
	if !local || e.file.Load() == nil {
		return false
	}
	now, _ := os.Stat(e.name())
	return !os.SameFile(*e.file.Load(), now)
}

// locked runs fn in one process at a time. Racing creators would get BUSY
// whatever the timeout.
func (e *sqliteEngine) locked(fn func() error) error {
	if err := os.MkdirAll(e.home, 0o700); err != nil {
		return err
	}
	lock := flock.New(e.name() + ".lock")
	defer lock.Close()
	if held, err := lock.TryLock(); !held {
		return cmp.Or(err, errSetUp)
	}
	return fn()
}

// create builds the store beside its place and then moves it there.
func create(path string, steps []fs.DirEntry) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	draft := path + ".new"
	// The log of a deleted store would be replayed into the new one.
	for _, stale := range []string{path + "-wal", path + "-shm", draft + "-journal", draft + "-wal", draft + "-shm"} {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	s, err := connect(draft)
	if err != nil {
		return err
	}
	// Rows are small, and every commit logs each page that it touches.
	if err = s.script("PRAGMA page_size = 2048"); err == nil {
		err = s.migrate(steps)
	}
	if err == nil {
		err = s.script("PRAGMA journal_mode = WAL")
	}
	if err = errors.Join(err, s.close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func connect(path string) (*sqliteSession, error) {
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=rw&_pragma=busy_timeout(100)&_pragma=synchronous(NORMAL)&_pragma=secure_delete(FAST)"}
	pool, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &sqliteSession{pool: pool, conn: conn, prepared: map[string]*sql.Stmt{}, locks: filepath.Join(filepath.Dir(path), "running")}, nil
}

func (s *sqliteSession) version() (version int, err error) {
	err = s.conn.QueryRowContext(context.Background(), "PRAGMA user_version").Scan(&version)
	return version, err
}

func (s *sqliteSession) migrate(steps []fs.DirEntry) error {
	return s.within("BEGIN IMMEDIATE", func(*Tx) error {
		version, err := s.version()
		if err != nil || version >= len(steps) {
			return err
		}
		if err := migrate(steps[version:], s.script); err != nil {
			return err
		}
		return s.script(fmt.Sprintf("PRAGMA user_version = %d", len(steps)))
	})
}

// Check reads the whole store and reports any damage. A team's database is only reached.
func (db *DB) Check(ctx context.Context) error {
	return db.Read(ctx, func(tx *Tx) error {
		if db.Shared() {
			return nil
		}
		var verdict string
		if _, err := tx.Get([]any{&verdict}, "PRAGMA integrity_check(1)"); err != nil || verdict == "ok" {
			return err
		}
		return fmt.Errorf("%w: %s", errDamaged, verdict)
	})
}

func (*sqliteEngine) diagnose(err error) (cause, hint string) {
	code := resultCode(err)
	switch {
	case code == sqlitelib.SQLITE_FULL, errors.Is(err, syscall.ENOSPC):
		return "is full", "free some disk space, then run `errand audit prune`"
	case code == sqlitelib.SQLITE_READONLY, code == sqlitelib.SQLITE_CANTOPEN, errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return "is read-only or cannot be opened", "make it and its folder writable, or set ERRAND_HOME"
	case code == sqlitelib.SQLITE_CORRUPT, code == sqlitelib.SQLITE_NOTADB, errors.Is(err, errEmptied), errors.Is(err, errDamaged):
		return "is damaged", "restore it from a backup, or move it away to start afresh; that forgets which writes are unsettled"
	case busy(err):
		return "is locked by another process", "end or resume the process that holds it"
	}
	return "cannot be used", "check the disk's free space and the folder's permissions, or set ERRAND_HOME"
}
