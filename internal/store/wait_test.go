package store

import (
	"context"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/errand/errand/internal/fault"
)

func nothing(*Tx) error { return nil }

// hold keeps a write transaction open for d, and returns once it has begun.
func hold(t *testing.T, db *DB, d time.Duration) {
	held, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- db.Write(context.Background(), nil, func(*Tx) error {
			close(held)
			time.Sleep(d)
			return nil
		})
	}()
	<-held
	t.Cleanup(func() { <-ended })
}

func wantCategory(t *testing.T, err error, want fault.Category) {
	t.Helper()
	if e, ok := errors.AsType[*fault.Error](err); !ok || e.Category != want {
		t.Errorf("got %v, want the category %s", err, want)
	}
}

func TestEveryWaitEndsWithItsContext(t *testing.T) {
	for name, block := range map[string]func(*testing.T, string, *DB){
		"for this process": func(t *testing.T, _ string, db *DB) { hold(t, db, time.Minute) },
		"for another":      func(t *testing.T, home string, _ *DB) { hold(t, open(t, home), time.Minute) },
		"for its creator": func(t *testing.T, _ string, db *DB) {
			lock := flock.New(db.Path() + ".lock")
			if err := lock.Lock(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { lock.Close() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				home := t.TempDir()
				db := open(t, home)
				block(t, home, db)
				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
				defer cancel()
				began := time.Now()
				wantCategory(t, db.Write(Lingering(ctx), nil, nothing), fault.Timeout)
				wantCategory(t, db.Durable(Lingering(ctx), nil, nothing), fault.Timeout)
				interrupted, interrupt := context.WithCancel(t.Context())
				interrupt()
				wantCategory(t, db.Append(interrupted, nothing), fault.Cancelled)
				took := time.Since(began)
				if took < 50*time.Millisecond+grace || took > 100*time.Millisecond+grace+2*briefWait {
					t.Errorf("the waits took %v of fake time", took)
				}
			})
		})
	}
}

func TestAWaitThatIsWantedGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, t.TempDir())
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if err := db.Write(cancelled, nil, nothing); err != nil {
			t.Errorf("a free store was refused: %v", err)
		}
		hold(t, db, 10*time.Second)
		if err := db.Write(Lingering(t.Context()), nil, nothing); err != nil {
			t.Errorf("a caller that was still there was refused: %v", err)
		}
	})
}

func TestLingeringKeepsValuesAndEndsLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		caller, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "kept"), time.Second)
		defer cancel()
		ctx, began := Lingering(caller), time.Now()
		<-ctx.Done()
		if took := time.Since(began); took != time.Second+grace || ctx.Value(key{}) != "kept" || ctx.Err() == nil {
			t.Errorf("done after %v, with %v and %v", took, ctx.Value(key{}), ctx.Err())
		}
	})
}

func TestAClosedStoreStaysClosed(t *testing.T) {
	db := open(t, t.TempDir())
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	wantCategory(t, db.Write(t.Context(), nil, nothing), fault.Config)
	if _, err := os.Stat(db.Path()); err == nil {
		t.Error("it was opened")
	}
}
