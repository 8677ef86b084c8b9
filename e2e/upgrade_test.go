//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/e2e/rig"
	"github.com/errand/errand/internal/fakeapi"
)

// upgrading is three replicas of the release behind a load balancer, which knows nothing of their versions.
type upgrading struct {
	owner    user
	programs string
	replicas [3]atomic.Pointer[rig.Replica]
}

func (f *upgrading) start(i int, version string) {
	t, machine := f.owner.t, newUser(f.owner.t, f.owner.Env...)
	check(t, os.CopyFS(machine.Dir, os.DirFS(f.owner.Dir)))
	r, err := machine.ServedBy(filepath.Join(f.programs, version, "errand-server")).Serve(t.Context(), io.Discard)
	check(t, err)
	t.Cleanup(func() { r.Stop(os.Kill) })
	eventually(t, "the replica is ready", func() bool {
		reply, err := http.Get(r.URL + "/readyz")
		check(t, err)
		defer reply.Body.Close()
		return reply.StatusCode == http.StatusOK
	})
	f.replicas[i].Store(r)
}

func (f *upgrading) balancer() string {
	var turn atomic.Uint64
	return serve(f.owner.t, (&httputil.ReverseProxy{
		Transport: &http.Transport{MaxIdleConnsPerHost: 16}, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			to, _ := url.Parse(f.replicas[turn.Add(1)%3].Load().URL)
			r.SetURL(to)
		},
	}).ServeHTTP)
}

func mayRetry(err error) bool {
	e, ok := errors.AsType[*errand.Error](err)
	return ok && e.Retryable
}

func TestRollingUpgradeUnderLoad(t *testing.T) {
	// Not parallel: it fills the processors by itself.
	programs, err := buildVersions()
	check(t, err)
	straddling := make(chan struct{})
	shop := &fakeapi.Provider{Next: func(r fakeapi.Request) fakeapi.Step {
		if strings.Contains(r.Body, "straddles") {
			return fakeapi.Step{Until: straddling}
		}
		return fakeapi.Step{Delay: 20 * time.Millisecond, Drop: strings.Contains(r.Body, "lost")}
	}}
	f := &upgrading{owner: newUser(t, teamEnv(t, sharedPostgres(t))...).withProgram("released/errand"), programs: programs}
	check(t, f.owner.Define(t.Context(), "things", thingsDescription, serve(t, shop.ServeHTTP)))
	check(t, f.owner.Configure("things", `{"execution_policy": {"http_timeout_ms": 120000, "total_timeout_ms": 120000}}`))
	token, err := f.owner.ServedBy(filepath.Join(programs, "released/errand-server")).Token(t.Context(), "bot", "agent")
	check(t, err)
	for i := range f.replicas {
		f.start(i, "released")
	}
	agent := func(i int) user {
		return newUser(t, "ERRAND_URL="+f.replicas[i].Load().URL, "ERRAND_TOKEN="+token).withProgram("released/errand")
	}
	agent(0).execFails("network", "unknown", "things.create", "--input", "n=lost")
	straddler := agent(2).start("exec", "things.create", "--input", "n=straddles", "--key", "straddles")
	awaitRequests(t, shop, 2)

	t.Setenv("ERRAND_TOKEN", token)
	client, err := errand.Open(errand.Options{Server: f.balancer(), Home: t.TempDir()})
	check(t, err)
	defer client.Close()
	write := func(n int64) errand.Request {
		req := errand.Request{Tool: "things.create", Args: map[string]any{"body": map[string]int64{"n": n}}}
		if n%2 == 0 {
			req.Key = fmt.Sprint("key ", n)
		}
		return req
	}
	// Each caller runs its call again for as long as it is told that it may.
	var told sync.Map
	var next, done, turnedAway atomic.Int64
	var ending atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	for range 12 {
		callers.Go(func() {
			for !ending.Load() && ctx.Err() == nil {
				n := next.Add(1)
				result, err := client.Exec(ctx, write(n))
				for mayRetry(err) && ctx.Err() == nil {
					if strings.Contains(err.Error(), "takes no more writes") {
						turnedAway.Add(1)
					}
					result, err = client.Exec(ctx, write(n))
				}
				if done.Add(1); err != nil {
					t.Errorf("write %d: %v", n, err)
					return
				}
				told.Store(n, result.CallID)
			}
		})
	}
	underLoad := func() {
		for until := done.Load() + 60; done.Load() < until && ctx.Err() == nil && !t.Failed(); {
			time.Sleep(5 * time.Millisecond)
		}
	}
	for i := range f.replicas {
		underLoad()
		if code := f.replicas[i].Load().Stop(syscall.SIGTERM); code != 0 {
			t.Errorf("replica %d exited with %d", i, code)
		}
		if f.start(i, "today"); i > 0 {
			continue
		}
		// An old replica takes no write and still reads. It records the write that it had begun.
		if a := agent(1).execFails("internal", "failed", "things.create", "--input", "n=late"); !a.Retryable {
			t.Errorf("an old replica said %+v", a)
		}
		agent(1).run("calls", "list")
		same := agent(0).start("exec", "things.create", "--input", "n=straddles", "--key", "straddles")
		close(straddling)
		first, second := f.owner.finish(straddler, 0, "", "succeeded"), f.owner.finish(same, 0, "", "succeeded")
		if !second.Replayed || second.CallID != first.CallID {
			t.Errorf("across the upgrade, %+v and %+v", first, second)
		}
	}
	underLoad()
	ending.Store(true)
	callers.Wait()
	check(t, ctx.Err())
	agent(0).execFails("outcome_unknown", "unknown", "things.create", "--input", "n=lost")

	for n, id := range told.Range {
		if call, err := client.Call(ctx, id.(string)); err != nil || call.Outcome != errand.Succeeded {
			t.Errorf("write %d succeeded, and its record is %+v: %v", n, call, err)
		}
		if req := write(n.(int64)); req.Key != "" {
			if again, err := client.Exec(ctx, req); err != nil || again.CallID != id {
				t.Errorf("write %d was %s, and its key now gives %+v: %v", n, id, again, err)
			}
		}
	}
	applied := map[string]bool{}
	for _, body := range shop.Effects() {
		if applied[body] {
			t.Errorf("%s was applied twice", body)
		}
		applied[body] = true
	}
	if len(applied) != int(next.Load())+2 || turnedAway.Load() == 0 {
		t.Errorf("%d of %d writes were applied, and old replicas turned away %d",
			len(applied)-2, next.Load(), turnedAway.Load())
	}
	t.Logf("%d writes; old replicas turned away %d tries", next.Load(), turnedAway.Load())
}
