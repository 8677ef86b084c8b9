package suite_test

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

// holdStore stays inside a write transaction, as a paused process does, until the test ends or it is told to go on.
func holdStore(t *testing.T, r *rig.Rig) (release func()) {
	db, held, ended := store.At(r.Home, r.Database), make(chan struct{}), make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer close(ended)
		defer db.Close()
		_ = db.Write(context.Background(), nil, func(*store.Tx) error { // PostgreSQL ends it by itself in time
			close(held)
			<-ctx.Done()
			return nil
		})
	}()
	<-held
	release = func() {
		cancel()
		<-ended
	}
	t.Cleanup(release)
	return release
}

// underBusyStore runs on fake time with SQLite. That clock stands still while PostgreSQL is waited for.
func underBusyStore(t *testing.T, name, policy string, test func(*testing.T, *rig.Rig)) {
	if os.Getenv("ERRAND_TEST_DATABASE_URL") == "" {
		both.Run(t, name, policy, test)
		return
	}
	t.Run(name, func(t *testing.T) { both.OnSocket(t, policy, test) })
}

type afterReply struct {
	http.RoundTripper
	then func()
}

func (a afterReply) RoundTrip(req *http.Request) (*http.Response, error) {
	defer a.then()
	return a.RoundTripper.RoundTrip(req)
}

func TestABusyStoreHoldsNoCallPastItsEnd(t *testing.T) {
	t.Parallel()
	underBusyStore(t, "a write times out unsent", `{"total_timeout_ms":300}`, func(t *testing.T, r *rig.Rig) {
		release := holdStore(t, r)
		e := r.Fails(spend(1), "timeout", errand.Failed)
		rig.Says(t, e.Message, "busy", "total_timeout_ms")
		release()
		r.Succeeds(spend(1))
		r.Saw(1, 1)
	})
	underBusyStore(t, "a write is interrupted unsent", `{}`, func(t *testing.T, r *rig.Rig) {
		holdStore(t, r)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(100*time.Millisecond, cancel)
		_, err := r.Exec(ctx, spend(1))
		_ = rig.Is(t, err, "cancelled", errand.Failed)
		r.Saw(0, 0)
	})
	const paced = `{"total_timeout_ms":1500,"rate_limit":{"requests":5,"per_ms":1000}}`
	underBusyStore(t, "a read goes ahead", paced, func(t *testing.T, r *rig.Rig) {
		holdStore(t, r)
		result := r.Succeeds(rig.Call("orders.list", `{}`))
		rig.Says(t, strings.Join(result.Warnings, ""), "not fully recorded", "busy")
	})
	underBusyStore(t, "a write that cannot be recorded stays in doubt", `{}`, func(t *testing.T, r *rig.Rig) {
		ctx, cancel := context.WithCancel(t.Context())
		var release func()
		rt := r.Through(afterReply{cmp.Or(r.Transport(), http.DefaultTransport), func() {
			release = holdStore(t, r)
			time.AfterFunc(100*time.Millisecond, cancel)
		}})
		req := spend(1)
		req.Deliver = func(*errand.Result) error {
			release()
			return nil
		}
		result, err := rt.Exec(ctx, req)
		if err != nil {
			t.Fatal(err)
		}
		rig.Says(t, strings.Join(result.Warnings, ""), "not fully recorded", "interrupted")
		_ = r.Fails(spend(1), "outcome_unknown", errand.Unknown)
		r.Saw(1, 1)
	})
}

func TestAClosedRuntimeSendsNothing(t *testing.T) {
	t.Setenv("ERRAND_TOKEN", "errand_a_token")
	both.OnSocket(t, `{}`, func(t *testing.T, r *rig.Rig) {
		r.Succeeds(rig.Call("orders.list", `{}`))
		remote, err := errand.Open(errand.Options{Server: r.URL, Home: filepath.Join(t.TempDir(), "home")})
		if err != nil {
			t.Fatal(err)
		}
		for _, rt := range []*errand.Runtime{r.Runtime, r.Another(), remote} {
			if err := rt.Close(); err != nil {
				t.Fatal(err)
			}
			ctx, read := t.Context(), rig.Call("orders.list", `{}`)
			for _, err := range []error{
				errorOf(rt.Exec(ctx, spend(1))), errorOf(rt.Exec(ctx, read)), errorOf(rt.DryRun(ctx, read)),
				errorOf(rt.Explain(ctx, read)), errorOf(rt.Demo(ctx, read)),
				errorOf(rt.Resume(ctx, "run_1", errand.Request{})),
			} {
				rig.Says(t, rig.Is(t, err, "config", errand.Failed).Message, "closed")
			}
			rig.Equal(t, "config config config", categoryOf(rt.Tools(ctx)), categoryOf(rt.Approvals(ctx)),
				categoryOf(rt.Calls(ctx, errand.CallFilter{})))
			_, err := rt.ExecBatch(ctx, errand.Batch{Each: read, Lines: strings.NewReader("{}\n")})
			if e, ok := err.(*errand.Error); !ok || e.Category != "config" { //nolint:errorlint // it is returned bare
				t.Errorf("a batch gave %v", err)
			}
		}
		r.Saw(1, 0)
	})
}

func errorOf[T any](_ T, err error) error { return err }
