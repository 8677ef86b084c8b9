package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func exec(t *testing.T, db *DB, query string) error {
	t.Helper()
	return db.Write(t.Context(), nil, func(tx *Tx) error { return tx.Exec(query) })
}

func open(t *testing.T, home string) *DB {
	t.Helper()
	db := New(home)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestRacingCreatorsLoseNothing(t *testing.T) {
	home := filepath.Join(t.TempDir(), "a home? 100%")
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			err := open(t, home).Durable(t.Context(), nil, func(tx *Tx) error {
				return errors.Join(tx.Exec("CREATE TABLE IF NOT EXISTS t (x)"), tx.Exec("INSERT INTO t VALUES (1)"))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	db, n := open(t, home), 0
	err := db.Read(t.Context(), func(tx *Tx) error {
		_, err := tx.Get([]any{&n}, "SELECT count(*) FROM t")
		return err
	})
	if err != nil || n != 20 || db.Check(t.Context()) != nil {
		t.Fatalf("%d rows, %v", n, err)
	}
	for name, want := range map[string]fs.FileMode{home: 0o700, db.Path(): 0o600, db.Path() + "-wal": 0o600} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestAFailedTransactionLeavesNothing(t *testing.T) {
	db := open(t, t.TempDir())
	err := db.Write(t.Context(), nil, func(tx *Tx) error { return errors.Join(tx.Exec("CREATE TABLE t (x)"), errors.New("no")) })
	if err == nil || exec(t, db, "CREATE TABLE t (x)") != nil {
		t.Errorf("the table outlived its transaction (%v)", err)
	}
}

func TestADamagedStoreIsNeverReplaced(t *testing.T) {
	for _, contents := range [][]byte{{}, bytes.Repeat([]byte("junk"), 2000)} {
		db := open(t, t.TempDir())
		if err := os.WriteFile(db.Path(), contents, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := exec(t, db, "DELETE FROM attempts"); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("got %v", err)
		}
		if now, _ := os.ReadFile(db.Path()); !bytes.Equal(now, contents) {
			t.Error("the file was changed")
		}
	}
}

func TestFullAndReadOnlyAreNamed(t *testing.T) {
	for pragma, want := range map[string]string{"max_page_count = 1": "is full", "query_only = 1": "is read-only"} {
		db := open(t, t.TempDir())
		if err := errors.Join(exec(t, db, "CREATE TABLE t (x)"), db.engine.(*sqliteEngine).session.script("PRAGMA "+pragma)); err != nil {
			t.Fatal(err)
		}
		if err := exec(t, db, "INSERT INTO t VALUES (zeroblob(100000))"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", pragma, err)
		}
	}
}

func TestEveryEarlierVersionMigratesAndALaterOneIsRefused(t *testing.T) {
	steps, _ := migrations.ReadDir("migrations")
	for version := 1; version <= len(steps); version++ {
		db := open(t, t.TempDir())
		if err := errors.Join(create(db.Path(), steps[:version]), db.Check(t.Context())); err != nil {
			t.Fatal(err)
		}
		if got, _ := db.engine.(*sqliteEngine).session.version(); got != len(steps) {
			t.Errorf("version %d became %d", version, got)
		}
		if err := errors.Join(db.engine.(*sqliteEngine).session.script("PRAGMA user_version = 999"), db.Close()); err != nil {
			t.Fatal(err)
		}
		if err := open(t, db.home).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "format 999") {
			t.Errorf("got %v", err)
		}
	}
}

// A store's version is a count, so a file put into a gap would run another in its place.
func TestMigrationsAreNumberedWithNoGap(t *testing.T) {
	for i, step := range steps() {
		if !strings.HasPrefix(step.Name(), fmt.Sprintf("%03d_", i+1)) {
			t.Errorf("migration %d is %s", i+1, step.Name())
		}
	}
}
