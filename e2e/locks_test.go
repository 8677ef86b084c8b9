//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errand/errand"
	"github.com/errand/errand/e2e/rig"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/store"
)

func newRelay(t *testing.T, database string, delay time.Duration) *rig.Relay {
	t.Helper()
	relay, err := rig.NewRelay(database, delay)
	check(t, err)
	t.Cleanup(relay.Close)
	return relay
}

func connectTo(t *testing.T, database string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), database)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func TestAWriteTakesTenRoundTripsAtMost(t *testing.T) {
	// Not parallel: it sets the environment.
	database := newDatabase(t, sharedPostgres(t))
	relay := newRelay(t, database, 0)
	owner := withThings(t, serve(t, answerOK), "ERRAND_DATABASE_URL="+relay.URL,
		"ERRAND_VAULT_KEY="+strings.Repeat("k", 40))
	check(t, owner.Configure("things", `{"auth": {"type": "bearer"}}`))
	connect := owner.Command(t.Context(), "auth", "connect", "things", "--stdin")
	connect.Stdin = strings.NewReader("a-stored-secret")
	check(t, connect.Run())
	token, err := teamOf(owner).Token(t.Context(), "bot", "agent")
	check(t, err)
	replica, err := teamOf(owner).Serve(t.Context(), io.Discard)
	check(t, err)
	defer replica.Stop(os.Kill)
	t.Setenv("ERRAND_TOKEN", token)
	client, err := errand.Open(errand.Options{Server: replica.URL, Home: t.TempDir()})
	check(t, err)
	defer client.Close()

	// Whoever wanted the store's lock alone would now wait for ever.
	conn := connectTo(t, database)
	_, err = conn.Exec(t.Context(), `SELECT pg_advisory_lock_shared(1701999201, hashtext(current_schema()))`)
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, c := range []struct{ name, rules, policy string }{
		{"plain", ``, `{}`},
		{"checked for look-alikes", ``, `{"look_alike": "ask"}`},
		{"under two limits", `{"id": "a", "target": ["things.*"], "limit": {"max": 1000, "per": "24h"},
			"action": {"type": "QUOTA_EXCEEDED"}},
			{"id": "b", "target": ["things.*"], "limit": {"max": 1000, "per": "1h"},
			"action": {"type": "QUOTA_EXCEEDED"}}`, `{}`},
	} {
		owner.putFile(".errand/integrations/policies.json", `{"policies": [`+c.rules+`]}`)
		check(t, owner.Configure("things", `{"execution_policy": `+c.policy+`}`))
		var trips []int64
		for n := range 25 {
			before, name := relay.Trips.Load(), fmt.Sprint(c.name, n)
			result, err := client.Exec(ctx, errand.Request{Tool: "things.create", Key: name,
				Args: map[string]any{"body": map[string]string{"n": name}}})
			check(t, err)
			trips = append(trips, relay.Trips.Load()-before)
			var pending bool
			check(t, conn.QueryRow(ctx, `SELECT live FROM calls WHERE id = $1`, result.CallID).Scan(&pending))
			if pending || len(result.Warnings) > 0 {
				t.Fatalf("%+v was not recorded and acknowledged", result)
			}
		}
		// A new connection, a lease's renewal or a chore adds to some counts, and takes from none.
		if least := slices.Min(trips); least > 10 || least < 4 {
			t.Errorf("%s: round trips %v", c.name, trips)
		}
		t.Logf("%s: %d round trips", c.name, slices.Min(trips))
	}

	// Nor does a visit to the console stop the fleet, or what an operator puts on a timer.
	jar, err := cookiejar.New(nil)
	check(t, err)
	browser := http.Client{Jar: jar, Timeout: time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for _, path := range []string{"/auth/login", "/auth/logout"} {
		resp, err := browser.PostForm(replica.URL+path, url.Values{"token": {token}})
		check(t, err)
		if check(t, resp.Body.Close()); resp.StatusCode != http.StatusSeeOther {
			t.Errorf("%s: %s", path, resp.Status)
		}
	}
	_, err = owner.Do(ctx, "audit", "prune")
	check(t, err)
}

func TestARefreshedTokenOutlivesABrokenConnection(t *testing.T) {
	t.Parallel()
	database, ctx := newDatabase(t, sharedPostgres(t)), t.Context()
	db := store.At(t.TempDir(), database)
	defer db.Close()
	storage, _ := vault.For(db, t.TempDir())
	unlock, err := storage.Lock(ctx, "record")
	check(t, err)
	defer unlock()
	_, err = connectTo(t, database).Exec(ctx, `CREATE SEQUENCE tries;
		CREATE FUNCTION break_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('tries') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
			RETURN NEW;
		END $$;
		CREATE TRIGGER break_once BEFORE INSERT ON vault FOR EACH ROW EXECUTE FUNCTION break_once()`)
	check(t, err)
	check(t, storage.Put(ctx, "record", []byte("new")))
	if stored, err := storage.Get(ctx, "record"); string(stored) != "new" {
		t.Errorf("%q is stored: %v", stored, err)
	}
}

func TestKeysInPostgres(t *testing.T) {
	t.Parallel()
	database, ctx := newDatabase(t, sharedPostgres(t)), t.Context()
	a, b := store.At(t.TempDir(), database), store.At(t.TempDir(), database)
	defer a.Close()
	defer b.Close()
	check(t, a.Write(ctx, nil, func(tx *store.Tx) error {
		return tx.Exec(`INSERT INTO interrupts (id, at) VALUES ('x', 0), ('y', 0), ('sum', 0)`)
	}))
	value := func(id string) (n int) {
		check(t, a.Look(ctx, func(tx *store.Tx) error {
			_, err := tx.Get([]any{&n}, `SELECT at FROM interrupts WHERE id = ?`, id)
			return err
		}))
		return n
	}
	add := func(tx *store.Tx, id string) error {
		_, err := tx.Count(`UPDATE interrupts SET at = at + 1 WHERE id = ?`, id)
		return err
	}

	t.Run("other keys do not wait, and a deadlock is not seen", func(t *testing.T) {
		var halfWay, done sync.WaitGroup
		halfWay.Add(2)
		failures := make([]error, 2)
		for i, db := range []*store.DB{a, b} {
			first, second, arrived := "xy"[i:i+1], "yx"[i:i+1], sync.OnceFunc(halfWay.Done)
			done.Go(func() {
				failures[i] = db.Write(ctx, store.Key("row", first), func(tx *store.Tx) error {
					err := add(tx, first)
					arrived()
					halfWay.Wait()
					return errors.Join(err, add(tx, second))
				})
			})
		}
		done.Wait()
		if err := errors.Join(failures...); err != nil || value("x") != 2 || value("y") != 2 {
			t.Errorf("x is %d and y is %d: %v", value("x"), value("y"), err)
		}
	})
	t.Run("a key that is needed late covers what was read before", func(t *testing.T) {
		var done sync.WaitGroup
		failures := make([]error, 40)
		for i := range failures {
			done.Go(func() {
				failures[i] = []*store.DB{a, b}[i%2].Write(ctx, store.Key("own", fmt.Sprint(i)), func(tx *store.Tx) error {
					var n int
					if _, err := tx.Get([]any{&n}, `SELECT at FROM interrupts WHERE id = 'sum'`); err != nil {
						return err
					}
					return errors.Join(tx.Need(store.Key("sum")), tx.Exec(`UPDATE interrupts SET at = ? WHERE id = 'sum'`, n+1))
				})
			})
		}
		done.Wait()
		if err := errors.Join(failures...); err != nil || value("sum") != len(failures) {
			t.Errorf("the sum is %d: %v", value("sum"), err)
		}
	})
	t.Run("a prefetched query sees a later change", func(t *testing.T) {
		var before, after int
		check(t, a.Write(ctx, store.Key("row", "x"), func(tx *store.Tx) error {
			read := func(into *int) error {
				_, err := tx.Get([]any{into}, `SELECT at FROM interrupts WHERE id = ?`, "x")
				return err
			}
			tx.Prefetch(func() { _, _ = read(new(int)), add(tx, "x") })
			return errors.Join(read(&before), add(tx, "x"), read(&after))
		}))
		if after != before+1 || value("x") != after {
			t.Errorf("read %d and then %d, and %d is stored", before, after, value("x"))
		}
	})
}

func TestAWaiterIsWokenThroughTheListeningAddress(t *testing.T) {
	// Not parallel: it sets the environment.
	database, ctx := newDatabase(t, sharedPostgres(t)), t.Context()
	direct := newRelay(t, database, 0)
	t.Setenv("ERRAND_DATABASE_LISTEN_URL", direct.URL)
	holder, waiter, conn := store.At(t.TempDir(), database), store.At(t.TempDir(), database), connectTo(t, database)
	defer holder.Close()
	defer waiter.Close()
	var lock *store.Lock
	check(t, holder.Write(ctx, store.Key("slow"), func(tx *store.Tx) (err error) {
		lock, err = tx.NewLock("slow")
		return err
	}))
	defer lock.Release()
	woken := make(chan struct{})
	go func() {
		waiter.AwaitRelease(ctx, "slow")
		close(woken)
	}()
	eventually(t, "the waiter listens, and has asked to be told", func() (ready bool) {
		check(t, conn.QueryRow(ctx, `SELECT awaited AND EXISTS (SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND query LIKE 'LISTEN%' AND state = 'idle') FROM leases`).Scan(&ready))
		return ready
	})
	select {
	case <-woken:
		t.Fatal("the waiter woke while the lock was held")
	default:
	}
	// The lease is back in the same transaction, so no probe can find it gone.
	check(t, holder.Write(ctx, store.Key("slow"), func(tx *store.Tx) error {
		return errors.Join(lock.ReleaseIn(tx), tx.Exec(`INSERT INTO leases (name, token, expires_at) VALUES ('slow', '', ?)`,
			store.Now().Add(time.Hour)))
	}))
	select {
	case <-woken:
	case <-time.After(30 * time.Second):
		t.Error("the waiter was not woken")
	}
	if direct.Trips.Load() == 0 {
		t.Error("the listening address was not used")
	}
}
