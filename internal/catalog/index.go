package catalog

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"github.com/errand/errand/internal/project/home"
)

// compilerVersion is part of every index's name. Raise it whenever the same
// source would compile to different rows.
const compilerVersion = 4

const (
	keysRow     = "keys"              // every other key, to tell an absent row from a lost one
	maxIndexAge = 30 * 24 * time.Hour // so that deleted projects leave nothing for ever
)

var errDamaged = errors.New("the index is damaged")

// rows hands each row of a compiled source to put. It can be called again.
type rows func(put func(key string, value []byte) error) error

// index is one version of one source, compiled to rows. They are kept in an
// immutable SQLite file, which readers need not lock, or else in memory.
type index struct {
	home    string // empty keeps the rows in memory
	source  string
	version string
	compile func(context.Context) (rows, error)
	// unchanged reports whether the source is still at this version.
	unchanged func() bool

	db     *sql.DB
	memory map[string][]byte
	broken error // why this version does not compile
}

// get returns a row, or nil if there is none. It builds the index if that is
// missing or damaged.
func (x *index) get(ctx context.Context, key string) ([]byte, error) {
	if x.broken != nil || x.memory != nil {
		return x.memory[key], x.broken
	}
	if value, err := x.read(key); err == nil {
		return value, nil
	}
	unlock, err := x.lock(ctx)
	if ctx.Err() != nil {
		unlock()
		return nil, ctx.Err()
	}
	defer unlock()
	writable := err == nil
	if value, err := x.read(key); err == nil { // another process built it meanwhile
		return value, nil
	}
	all, err := x.compile(ctx)
	if err != nil {
		if _, passing := errors.AsType[*fs.PathError](err); !passing && ctx.Err() == nil {
			x.broken = err
		}
		return nil, err
	}
	if writable && x.unchanged() && x.write(all) == nil {
		if value, err := x.read(key); err == nil {
			return value, nil
		}
	}
	memory := map[string][]byte{}
	if err := all(func(key string, value []byte) error { memory[key] = value; return nil }); err != nil {
		return nil, err
	}
	x.memory = memory
	return memory[key], nil
}

// prime stores rows that are already compiled. If it cannot, get will try again.
func (x *index) prime(ctx context.Context, all rows) {
	unlock, err := x.lock(ctx)
	defer unlock()
	if err == nil {
		_ = x.write(all)
	}
}

func (x *index) close() {
	if x != nil && x.db != nil {
		_ = x.db.Close() // nothing was written through it
		x.db = nil
	}
}

func indexDir(home string) string { return filepath.Join(home, "cache", "index") }

func (x *index) prefix() string { return fmt.Sprintf("%.10x-", sha256.Sum256([]byte(x.source))) }

func (x *index) path() string {
	return filepath.Join(indexDir(x.home), fmt.Sprintf("%s%s-%d.db", x.prefix(), x.version, compilerVersion))
}

func openDB(path, options string) (*sql.DB, error) {
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	return sql.Open("sqlite", name.String())
}

func (x *index) read(key string) (value []byte, err error) {
	if x.home == "" {
		return nil, fs.ErrNotExist
	}
	if x.db == nil {
		if x.db, err = openDB(x.path(), "mode=ro&immutable=1"); err != nil {
			return nil, err
		}
	}
	if value, err = x.row(key); errors.Is(err, sql.ErrNoRows) {
		var keys []byte
		if keys, err = x.row(keysRow); err == nil && slices.Contains(strings.Split(string(keys), "\x00"), key) {
			err = errDamaged
		}
	}
	if err != nil {
		x.close()
	}
	return value, err
}

func (x *index) row(key string) ([]byte, error) {
	var value []byte
	var sum int64
	if err := x.db.QueryRow(`SELECT value, sum FROM rows WHERE key = ?`, key).Scan(&value, &sum); err != nil {
		return nil, err
	}
	if sum != checksum(key, value) {
		return nil, errDamaged
	}
	return value, nil
}

func checksum(key string, value []byte) int64 {
	return int64(crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, value))
}

// lock lets one process at a time compile, so that the rest find the work done.
func (x *index) lock(ctx context.Context) (unlock func(), err error) {
	if x.home == "" {
		return func() {}, fs.ErrNotExist
	}
	dir, err := home.Dir(x.home, filepath.Join("cache", "index"))
	lock := flock.New(filepath.Join(dir, "lock"))
	if err == nil {
		_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	return func() { _ = lock.Unlock() }, err
}

// write builds the file, under the lock. It is not synced: a file that a power
// cut has spoilt fails its checksums and is built again.
func (x *index) write(all rows) error {
	f, err := os.CreateTemp(indexDir(x.home), "*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(f.Close(), fill(f.Name(), all)); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), x.path()); err != nil {
		return err
	}
	x.sweep()
	return nil
}

func fill(path string, all rows) error {
	db, err := openDB(path, "_pragma=journal_mode(off)&_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // after a commit there is nothing to undo
	if _, err := tx.Exec(`CREATE TABLE rows (key TEXT PRIMARY KEY, sum INTEGER, value BLOB)`); err != nil {
		return err
	}
	insert, err := tx.Prepare(`INSERT INTO rows VALUES (?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	var keys []string
	put := func(key string, value []byte) error {
		keys = append(keys, key)
		_, err := insert.Exec(key, checksum(key, value), value)
		return err
	}
	if err := all(put); err != nil {
		return err
	}
	if err := put(keysRow, []byte(strings.Join(keys, "\x00"))); err != nil {
		return err
	}
	return tx.Commit()
}

// sweep removes this source's other versions, what a killed build left, and
// anything old. A process that has one open keeps reading it.
func (x *index) sweep() {
	files, _ := os.ReadDir(indexDir(x.home))
	prefix, own := x.prefix(), filepath.Base(x.path())
	for _, f := range files {
		info, err := f.Info()
		if err != nil || f.Name() == own || f.Name() == "lock" {
			continue
		}
		if strings.HasPrefix(f.Name(), prefix) || strings.HasSuffix(f.Name(), ".tmp") ||
			time.Since(info.ModTime()) > maxIndexAge {
			_ = os.Remove(filepath.Join(indexDir(x.home), f.Name()))
		}
	}
}
