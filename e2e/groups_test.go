//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand/internal/store"
)

// Each note records the transaction that committed it, and whether that waited for the disk.
const notesTable = `CREATE TABLE notes (batch TEXT, n INTEGER, tx BIGINT, synced TEXT);
	CREATE SEQUENCE breaks;
	CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF NEW.batch = 'broken' AND NEW.n = 51 THEN
			IF nextval('breaks') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
		END IF;
		UPDATE notes SET tx = txid_current(), synced = current_setting('synchronous_commit')
			WHERE batch = NEW.batch AND n = NEW.n;
		RETURN NULL;
	END $$;
	CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON notes INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION at_commit()`

func TestGroupsInPostgres(t *testing.T) {
	t.Parallel()
	const members = 100
	database, ctx := newDatabase(t, sharedPostgres(t)), t.Context()
	// The distance makes transactions wait for each other, however fast the machine is.
	db, conn := store.At(t.TempDir(), newRelay(t, database, 5*time.Millisecond).URL), connectTo(t, database)
	defer db.Close()
	check(t, db.Check(ctx))
	_, err := conn.Exec(ctx, notesTable)
	check(t, err)
	note := func(tx *store.Tx, batch string, n int) error {
		return tx.Exec(`INSERT INTO notes (batch, n) VALUES (?, ?)`, batch, n)
	}
	own := func(tx *store.Tx, batch string, n int) (count int, err error) {
		_, err = tx.Get([]any{&count}, `SELECT count(*) FROM notes WHERE batch = ? AND n = ?`, batch, n)
		return count, err
	}
	figure := func(what, batch string) (n int) {
		check(t, conn.QueryRow(ctx, `SELECT `+what+` FROM notes WHERE batch = $1`, batch).Scan(&n))
		return n
	}
	key := func(n int) store.Keys { return store.Key("note", fmt.Sprint(n)) }
	// atOnce also checks that each has its one note if it succeeded, and none if it failed.
	atOnce := func(batch string, fn func(tx *store.Tx, n int) error) (failed []int) {
		var all sync.WaitGroup
		failures := make([]error, members)
		for n := range failures {
			all.Go(func() {
				defer func() {
					if cause := recover(); cause != nil {
						failures[n] = fmt.Errorf("%v", cause)
					}
				}()
				failures[n] = db.Grouped().Write(ctx, key(n), func(tx *store.Tx) error { return fn(tx, n) })
			})
		}
		all.Wait()
		for n, err := range failures {
			want := 1
			if err != nil {
				want, failed = 0, append(failed, n)
			}
			if got := figure(fmt.Sprintf("count(*) FILTER (WHERE n = %d)", n), batch); got != want {
				t.Errorf("%s: %d ended with %v, and has %d notes", batch, n, err, got)
			}
		}
		return failed
	}

	t.Run("they share transactions, and none loses its wait for the disk", func(t *testing.T) {
		failed := atOnce("plain", func(tx *store.Tx, n int) error {
			if n%10 != 0 {
				tx.Provisional()
			}
			_, err := own(tx, "plain", n)
			return errors.Join(err, note(tx, "plain", n))
		})
		shared := figure("count(DISTINCT tx)", "plain")
		unsynced := figure("count(*) FILTER (WHERE n % 10 = 0 AND synced <> 'on')", "plain")
		if failed != nil || shared == members || unsynced > 0 {
			t.Errorf("%v failed, in %d transactions, with %d not synced", failed, shared, unsynced)
		}
	})
	t.Run("what one does is its own affair", func(t *testing.T) {
		failed := atOnce("mixed", func(tx *store.Tx, n int) error {
			err := note(tx, "mixed", n)
			switch n {
			case 20:
				return errors.New("it thinks again")
			case 30, 31:
				return tx.Need(store.Key("late"))
			case 40:
				if count, err := own(tx, "mixed", n); count != 1 {
					return errors.Join(err, errors.New("it does not see its own change"))
				}
			case 90:
				return tx.Exec(`SELECT 1 / ?::int`, 0)
			}
			return err
		})
		if fmt.Sprint(failed) != "[20 90]" {
			t.Errorf("%v failed", failed)
		}
	})
	t.Run("a panic reaches only its own caller", func(t *testing.T) {
		failed := atOnce("panic", func(tx *store.Tx, n int) error {
			if _, err := own(tx, "panic", n); err != nil || n%30 != 15 {
				return errors.Join(err, note(tx, "panic", n))
			}
			panic("it is faulty")
		})
		if fmt.Sprint(failed) != "[15 45 75]" {
			t.Errorf("%v failed", failed)
		}
	})
	t.Run("a look sees all that was committed before it", func(t *testing.T) {
		var all sync.WaitGroup
		var committed atomic.Int64
		for n := range members {
			all.Go(func() {
				err := db.Grouped().Write(ctx, key(n), func(tx *store.Tx) error { return note(tx, "seen", n) })
				least, total, mine := committed.Add(1), int64(0), 0
				err = errors.Join(err, db.Look(ctx, func(tx *store.Tx) (err error) {
					if _, err = tx.Get([]any{&total}, `SELECT count(*) FROM notes WHERE batch = 'seen'`); err == nil {
						mine, err = own(tx, "seen", n)
					}
					return err
				}))
				if err != nil || total < least || mine != 1 {
					t.Errorf("%d saw %d of %d notes, and %d of its own: %v", n, total, least, mine, err)
				}
			})
		}
		all.Wait()
	})
	t.Run("a long value goes alone", func(t *testing.T) {
		long := make([]byte, 300<<10)
		failed := atOnce("long", func(tx *store.Tx, n int) error {
			if n%25 == 0 {
				return errors.Join(note(tx, "long", n), tx.Exec(`SELECT length(?::bytea)`, long))
			}
			return note(tx, "long", n)
		})
		with := figure("count(*) FILTER (WHERE tx IN (SELECT tx FROM notes WHERE batch = $1 AND n % 25 = 0))", "long")
		if failed != nil || with != members/25 {
			t.Errorf("%v failed, and the long values' transactions have %d notes", failed, with)
		}
	})
	t.Run("a lost commit is sent again only for those that may be repeated", func(t *testing.T) {
		failed := atOnce("broken", func(tx *store.Tx, n int) error {
			if n%2 == 0 {
				tx.Repeatable()
			}
			return note(tx, "broken", n)
		})
		for _, n := range failed {
			if n%2 == 0 {
				t.Errorf("%d was not sent again", n)
			}
		}
		if figure("count(*) FILTER (WHERE n = 51)", "broken") != 0 {
			t.Errorf("51 was sent again; %v failed", failed)
		}
	})
	t.Run("a key that is held elsewhere stops only its own", func(t *testing.T) {
		other := store.At(t.TempDir(), database)
		defer other.Close()
		held, release := make(chan struct{}), make(chan struct{})
		var holder, rest sync.WaitGroup
		holder.Go(func() {
			_ = other.Write(ctx, key(50), func(tx *store.Tx) (err error) {
				for first := true; err == nil; first = false { // it talks, so as not to be taken for paused
					if _, err = own(tx, "held", 50); first {
						close(held)
					}
					select {
					case <-release:
						return context.Canceled
					case <-time.After(100 * time.Millisecond):
					}
				}
				return err
			})
		})
		<-held
		write := func(n int) {
			err := db.Grouped().Write(ctx, key(n), func(tx *store.Tx) error { return note(tx, "held", n) })
			if err != nil {
				t.Error(err)
			}
		}
		for n := range members {
			if n == 50 {
				holder.Go(func() { write(n) })
			} else {
				rest.Go(func() { write(n) })
			}
		}
		rest.Wait()
		before := figure("count(*)", "held")
		close(release)
		if holder.Wait(); before != members-1 || figure("count(*)", "held") != members {
			t.Errorf("%d notes while the key was held, and %d after", before, figure("count(*)", "held"))
		}
	})
}
