//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/errand/errand/e2e/rig"
)

// The tests that go through internal/testing/rig are the conformance suite: `go test`
// runs them on SQLite, and this on PostgreSQL.
func TestConformanceOnPostgres(t *testing.T) {
	// Not parallel: it fills the processors by itself.
	list := exec.Command("go", "list", "-f", "{{.ImportPath}} {{.TestImports}} {{.XTestImports}}", "./...")
	list.Dir = ".."
	out, err := list.Output()
	check(t, err)
	args := []string{"go", "test", "-count=1", "-timeout=8m"}
	for line := range strings.Lines(string(out)) {
		if name, imports, _ := strings.Cut(line, " "); strings.Contains(imports, "/internal/testing/rig") {
			args = append(args, name)
		}
	}
	cmd := exec.CommandContext(t.Context(), suite.Path(".ci/in-memory"), args...)
	cmd.Dir, cmd.Env = "..", append(os.Environ(), "ERRAND_TEST_ONE_WAY=1",
		"ERRAND_VAULT_KEY="+strings.Repeat("k", 32), // a team's store has no other place for its key
		"ERRAND_TEST_DATABASE_URL="+newDatabase(t, sharedPostgres(t)))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// machines returns users with a copy of one project each, in different folders, who share only a database.
func machines(t *testing.T, pg *rig.Postgres, provider string) (a, b user) {
	env := teamEnv(t, pg)
	return withThings(t, provider, env...), withThings(t, provider, env...)
}

func TestLeases(t *testing.T) {
	// Not parallel: a caller that is starved would lose its lease.
	pg, write := ownPostgres(t), []string{"exec", "things.create", "--body", "{}"}
	// held starts a write, and returns once the provider has it. The reply waits for release.
	held := func(t *testing.T) (a, b user, first *rig.Process, release func(), effects *atomic.Int32) {
		effects = &atomic.Int32{}
		arrived, reply := make(chan struct{}), make(chan struct{})
		a, b = machines(t, pg, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if effects.Add(1) == 1 {
				close(arrived)
				select {
				case <-reply:
				case <-t.Context().Done():
				}
			}
			answerOK(w, r)
		}))
		first = a.start(write...)
		<-arrived
		return a, b, first, func() { close(reply) }, effects
	}
	t.Run("a slow caller keeps its lease", func(t *testing.T) {
		a, b, first, release, effects := held(t)
		second := b.start(write...)
		time.Sleep(2500 * time.Millisecond) // longer than a lease
		release()
		one, two := a.finish(first, 0, "", "succeeded"), b.finish(second, 0, "", "succeeded")
		if !two.Replayed || two.CallID != one.CallID || effects.Load() != 1 {
			t.Errorf("%+v and %+v, with %d effects", one, two, effects.Load())
		}
	})
	t.Run("a paused caller cannot overwrite its successor", func(t *testing.T) {
		a, b, first, release, effects := held(t)
		check(t, first.Signal(syscall.SIGSTOP))
		id := b.finish(b.start(write...), 1, "outcome_unknown", "unknown").CallID
		b.run("calls", "resolve", id, "--succeeded", "--data", `"settled"`)
		release()
		check(t, first.Signal(syscall.SIGCONT))
		if run := a.expect(0, first.Wait()); !strings.Contains(string(run.Stdout), "another has taken over") {
			t.Errorf("no warning in %v", run)
		}
		if got := b.finish(b.start(write...), 0, "", "succeeded"); string(got.Data) != `"settled"` || effects.Load() != 1 {
			t.Errorf("%+v, with %d effects", got, effects.Load())
		}
	})
	t.Run("but its success settles an unknown that nobody has", func(t *testing.T) {
		a, b, first, release, effects := held(t)
		check(t, first.Signal(syscall.SIGSTOP))
		b.finish(b.start(write...), 1, "outcome_unknown", "unknown")
		release()
		check(t, first.Signal(syscall.SIGCONT))
		a.finish(first, 0, "", "succeeded")
		if got := b.finish(b.start(write...), 0, "", "succeeded"); !got.Replayed || effects.Load() != 1 {
			t.Errorf("%+v, with %d effects", got, effects.Load())
		}
	})
	t.Run("an outcome waits for a restart, and no write is sent meanwhile", func(t *testing.T) {
		a, b, first, release, effects := held(t)
		pg.Stop()
		release()
		if got := b.finish(b.start("exec", "things.create", "--body", `{"n":2}`), 1, "internal", "failed"); !got.Retryable {
			t.Errorf("%+v", got)
		}
		check(t, pg.Start(t.Context()))
		a.finish(first, 0, "", "succeeded")
		if calls := b.calls(); len(calls) != 1 || calls[0].Outcome != "succeeded" || effects.Load() != 1 {
			t.Errorf("%+v, with %d effects", calls, effects.Load())
		}
	})
}

func TestCredentialIsSharedAndSealed(t *testing.T) {
	t.Parallel()
	const secret = "the-teams-own-secret"
	a, b := machines(t, sharedPostgres(t), serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization") == "Bearer "+secret)
	}))
	const bearer = `{"auth": {"type": "bearer"}}`
	check(t, b.Configure("things", bearer))
	connect := func(u user) ([]byte, error) {
		check(t, u.Configure("things", bearer))
		cmd := u.Command(t.Context(), "auth", "connect", "things", "--stdin")
		cmd.Stdin = strings.NewReader(secret)
		return cmd.CombinedOutput()
	}
	keyless := withThings(t, "http://127.0.0.1:1", a.Env[0])
	if out, err := connect(keyless); err == nil || !strings.Contains(string(out), "ERRAND_VAULT_KEY") {
		t.Errorf("with no key: %v, %s", err, out)
	}
	if out, err := connect(a); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if got := b.exec("things.list"); string(got.Data) != `"true"` {
		t.Errorf("%+v", got)
	}
	url := strings.TrimPrefix(a.Env[0], "ERRAND_DATABASE_URL=")
	rows, err := exec.Command(suite.Program("psql"), "-At", "-c", "SELECT name, encode(data, 'escape') FROM vault", url).Output()
	if err != nil || !strings.Contains(string(rows), ".sealed") || strings.Contains(string(rows), secret) {
		t.Errorf("%v: %s", err, rows)
	}
}
