//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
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

var buildServer = sync.OnceValues(func() (func(*rig.Project) rig.Team, error) { return suite.BuildServer(context.Background()) })

func teamOf(u user) rig.Team {
	team, err := buildServer()
	check(u.t, err)
	return team(u.Project)
}

// fleet is three replicas behind a load balancer that knows nothing of their health.
type fleet struct {
	owner      user
	url, token string
	replicas   [3]atomic.Pointer[rig.Replica]
}

func newFleet(owner user) *fleet {
	t, f := owner.t, &fleet{owner: owner}
	var err error
	f.token, err = teamOf(owner).Token(t.Context(), "bot", "agent")
	check(t, err)
	for i := range f.replicas {
		f.start(i)
	}
	var turn atomic.Uint64
	f.url = serve(t, (&httputil.ReverseProxy{
		Transport: &http.Transport{MaxIdleConnsPerHost: 64}, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			to, _ := url.Parse(f.replicas[turn.Add(1)%3].Load().URL)
			r.SetURL(to)
		},
	}).ServeHTTP)
	return f
}

// start gives each replica a home and a copy of the project of its own, as another machine would have.
func (f *fleet) start(i int) {
	t, machine := f.owner.t, newUser(f.owner.t, f.owner.Env...)
	check(t, os.CopyFS(machine.Dir, os.DirFS(f.owner.Dir)))
	r, err := teamOf(machine).Serve(t.Context(), io.Discard)
	check(t, err)
	t.Cleanup(func() { r.Stop(os.Kill) })
	f.replicas[i].Store(r)
}

// agent is a user with a token and no project.
func (f *fleet) agent(url string) user {
	return newUser(f.owner.t, "ERRAND_URL="+url, "ERRAND_TOKEN="+f.token)
}

func TestFleetRepeatsNoWrite(t *testing.T) {
	// Not parallel: it fills the processors by itself.
	const writes = 2000
	pg := ownPostgres(t)
	env := teamEnv(t, pg)
	slow := func(fakeapi.Request) fakeapi.Step { return fakeapi.Step{Delay: 20 * time.Millisecond} }
	shops := map[string]*fakeapi.Provider{"keyed": {HonoursKeys: true, Next: slow}, "keyless": {Next: slow}}
	owner := newUser(t, env...)
	for name, shop := range shops {
		check(t, owner.Define(t.Context(), name, thingsDescription, serve(t, shop.ServeHTTP)))
	}
	check(t, owner.Configure("keyed", `{"execution_policy": {"idempotency": {"mode": "dynamic"}}}`))
	f := newFleet(owner)
	t.Setenv("ERRAND_TOKEN", f.token)
	client, err := errand.Open(errand.Options{Server: f.url, Home: t.TempDir()})
	check(t, err)
	defer client.Close()

	// Each caller runs a call again until it succeeds or is refused as unknown, as an agent would.
	told := make([]struct {
		callID  string
		outcome errand.Outcome
	}, writes)
	var next, done, replays, reruns atomic.Int64
	var callers sync.WaitGroup
	defer callers.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	for range 24 {
		callers.Go(func() {
			for n := next.Add(1) - 1; n < writes && ctx.Err() == nil; n = next.Add(1) - 1 {
				req := errand.Request{Tool: []string{"keyed", "keyless"}[n%2] + ".create", Args: map[string]any{"body": map[string]int64{"n": n}}}
				for ; ctx.Err() == nil; reruns.Add(1) {
					result, err := client.Exec(ctx, req)
					if err == nil {
						if told[n].callID, told[n].outcome = result.CallID, result.Outcome; result.Replayed {
							replays.Add(1)
						}
						break
					}
					if e, _ := errors.AsType[*errand.Error](err); e.Category == "outcome_unknown" {
						told[n].callID, told[n].outcome = e.CallID, e.Outcome
						break
					}
					if text := err.Error(); strings.Contains(text, "SQLSTATE 40") || strings.Contains(text, "ER001") ||
						strings.Contains(text, "is to be run again") {
						t.Errorf("a caller saw %v", err)
					}
					time.Sleep(50 * time.Millisecond)
				}
				done.Add(1)
			}
		})
	}
	applied := func() int { return len(shops["keyed"].Requests()) + len(shops["keyless"].Requests()) }
	for round := range 9 {
		for done.Load() < int64(round+1)*writes/10 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		if round == 4 || round == 8 { // for longer than a lease, and than a transaction may stand idle
			paused := f.replicas[round%3].Load()
			check(t, paused.Signal(syscall.SIGSTOP))
			time.Sleep(3500 * time.Millisecond)
			check(t, paused.Signal(syscall.SIGCONT))
			continue
		}
		if round != 2 && round != 6 {
			f.replicas[round%3].Load().Stop(os.Kill)
			f.start(round % 3)
			continue
		}
		pg.Stop()
		time.Sleep(time.Second) // for the writes that were on disk already
		before := applied()
		refused := f.agent(f.url).execFails("internal", "failed", "keyless.create", "--input", "n=-1")
		if after := applied(); after != before || !refused.Retryable {
			t.Errorf("with the database down %d writes were sent, and a new one got %+v", after-before, refused)
		}
		check(t, pg.Start(ctx))
	}
	callers.Wait()
	check(t, ctx.Err())

	effects, recorded, unknown := map[string]int{}, map[string]string{}, 0
	for _, body := range slices.Concat(shops["keyed"].Effects(), shops["keyless"].Effects()) {
		effects[body]++
	}
	for _, c := range f.agent(f.url).calls() {
		recorded[c.ID] = c.Outcome
	}
	for n, call := range told {
		body := fmt.Sprintf(`{"n":%d}`, n)
		times := effects[body]
		if delete(effects, body); call.outcome == errand.Unknown {
			unknown++
		}
		// A replica that was only paused reports its success late.
		if call.outcome == errand.Unknown && n%2 == 1 && times == 1 && recorded[call.callID] == string(errand.Succeeded) {
			continue
		}
		if times > 1 || recorded[call.callID] != string(call.outcome) || call.outcome != errand.Unknown && times != 1 || call.outcome == errand.Unknown && n%2 == 0 {
			t.Errorf("write %d was applied %d times; its caller was told %+v, and the journal says %q", n, times, call, recorded[call.callID])
		}
	}
	t.Logf("%d writes, 5 replicas killed, 2 paused, 2 crashes of PostgreSQL: "+
		"%d unknown, %d replayed, %d run again, %d requests",
		writes, unknown, replays.Load(), reruns.Load(), applied())
	if len(effects) > 0 || unknown+int(replays.Load()) == 0 {
		t.Errorf("no fault hit a call, or these were applied unasked: %v", effects)
	}
}

// all makes the same number of calls on each replica at once, and returns their answers.
func (f *fleet) all(each int, line func(n int) string) (answers []rig.Answer) {
	var running []*rig.Process
	for i := range f.replicas {
		agent, lines := f.agent(f.replicas[i].Load().URL), ""
		for n := range each {
			lines += line(i*each+n) + "\n"
		}
		check(agent.t, os.WriteFile(filepath.Join(agent.Dir, "calls.jsonl"), []byte(lines), 0o600))
		running = append(running, agent.start("exec", "--batch", "calls.jsonl", "--concurrency", "10"))
	}
	for _, p := range running {
		run := p.Wait()
		lines := slices.Collect(strings.Lines(string(run.Stdout)))
		if len(lines) != each {
			f.owner.t.Fatal(run)
		}
		for _, line := range lines {
			answers = append(answers, decode[rig.Answer](f.owner.t, []byte(line)))
		}
	}
	return answers
}

func outcomes(answers []rig.Answer) string {
	counts := map[string]int{}
	for _, a := range answers {
		counts[strings.TrimSpace(a.Outcome+" "+a.Category)]++
	}
	text, _ := json.Marshal(counts)
	return string(text)
}

func TestFleetSharesLimitsAndTokens(t *testing.T) {
	// Not parallel: it counts the refreshes of tokens that last seconds.
	env := teamEnv(t, sharedPostgres(t))
	owner := newSignedIn(t, startOIDC(t), `"client_id": "public", "authorization_url": "ISSUER/auth?prompt=consent", "scopes": ["openid", "offline_access"]`, env...)
	paced, shop := &fakeapi.Provider{}, &fakeapi.Provider{}
	check(t, owner.Define(t.Context(), "paced", thingsDescription, serve(t, paced.ServeHTTP)))
	check(t, owner.Define(t.Context(), "shop", thingsDescription, serve(t, shop.ServeHTTP)))
	check(t, owner.Configure("paced", `{"execution_policy": {"rate_limit": {"requests": 20, "per_ms": 1000}}}`))
	check(t, os.WriteFile(filepath.Join(owner.Dir, ".errand/integrations/policies.json"), []byte(`{"policies": [{"id": "spend", "target": ["shop.create"],
		"limit": {"max": 1000, "sum": "body.amount", "per": "24h"}, "action": {"type": "QUOTA_EXCEEDED"}}]}`), 0o600))
	owner.connect()
	f := newFleet(owner.user)

	got := outcomes(f.all(30, func(int) string { return `{"tool":"paced.list"}` }))
	arrived := paced.Requests()
	// 90 requests take five windows. Each replica on its own would need two.
	if took := arrived[len(arrived)-1].At.Sub(arrived[0].At); got != `{"succeeded":90}` || len(arrived) != 90 || took < 3900*time.Millisecond {
		t.Errorf("at 20 a second: %s, with %d requests in %s", got, len(arrived), took)
	}

	got = outcomes(f.all(20, func(n int) string {
		return fmt.Sprintf(`{"tool":"shop.create","args":{"body":{"amount":30,"n":%d}}}`, n)
	}))
	if got != `{"failed policy_denied":27,"succeeded":33}` || len(shop.Effects()) != 33 {
		t.Errorf("spending 30 at a time of 1000: %s, with %d applied", got, len(shop.Effects()))
	}

	owner.awaitExpiry()
	got = outcomes(f.all(5, func(int) string { return `{"tool":"things.list"}` }))
	if refreshes := len(owner.asked("refresh_token")); got != `{"succeeded":15}` || refreshes != 1 {
		t.Errorf("on a token that had expired: %s, with %d refreshes", got, refreshes)
	}
}

func TestPausedReplicaCannotOverwrite(t *testing.T) {
	t.Parallel()
	env := teamEnv(t, sharedPostgres(t))
	shop, release := &fakeapi.Provider{}, make(chan struct{})
	f := newFleet(withThings(t, serve(t, shop.ServeHTTP), env...))
	paused, other := f.replicas[0].Load(), f.replicas[1].Load()
	shop.Script(fakeapi.Step{Until: release})
	first := f.agent(paused.URL).start("exec", "things.create", "--input", "n=1")
	awaitRequests(t, shop, 1)
	check(t, paused.Signal(syscall.SIGSTOP))
	held := f.agent(other.URL).execFails("outcome_unknown", "unknown", "things.create", "--input", "n=1")
	f.owner.run("calls", "resolve", held.CallID, "--succeeded", "--data", `{"by":"a person"}`)
	close(release)
	check(t, paused.Signal(syscall.SIGCONT))
	first.Wait()
	if shown := string(f.owner.run("calls", "show", held.CallID, "--json").Stdout); !strings.Contains(shown, `"settled_by":"user"`) || len(shop.Effects()) != 1 {
		t.Errorf("after %d writes the record is %s", len(shop.Effects()), shown)
	}
}

func awaitRequests(t *testing.T, shop *fakeapi.Provider, n int) {
	t.Helper()
	for late := time.Now().Add(30 * time.Second); len(shop.Requests()) < n; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(late) {
			t.Fatalf("request %d never arrived", n)
		}
	}
}
