//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/errand/errand/e2e/rig"
)

const eventSecret = "whsec_YSBzZWNyZXQgb2YgdGhlIHRlc3QncyBvd24="

// receiver takes only the events that the Standard Webhooks library verifies.
type receiver struct {
	t   *testing.T
	url string
	// down makes it answer 503, and silent not at all.
	down, silent atomic.Bool
	arrived      atomic.Int64
	// taken has the id of each event, by its type and the call or approval that it is about.
	taken sync.Map
}

func newReceiver(t *testing.T) *receiver {
	verifier, err := webhooks.NewWebhook(eventSecret)
	check(t, err)
	r := &receiver{t: t}
	r.url = serve(t, func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil { // its sender was killed
			return
		}
		if err := verifier.Verify(body, req.Header); err != nil || strings.Contains(string(body), "private") {
			t.Errorf("%s: %v", body, err)
		}
		if verifier.Verify(append(body, ' '), req.Header) == nil {
			t.Error("another body has the same signature")
		}
		silent, down := r.silent.Load(), r.down.Load()
		if r.arrived.Add(1); silent {
			<-req.Context().Done()
			return
		} else if down {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var e struct {
			Type string
			Data map[string]string
		}
		if err := json.Unmarshal(body, &e); err != nil {
			t.Error(err)
		}
		id := req.Header.Get("Webhook-Id")
		if first, _ := r.taken.LoadOrStore(e.Type+" "+e.Data["call_id"]+e.Data["approval_id"], id); first != id {
			t.Errorf("%s came under two ids", body)
		}
	})
	return r
}

func (r *receiver) until(what string, holds func() bool) {
	r.t.Helper()
	for late := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(late) {
			r.t.Fatal("the receiver never got", what)
		}
	}
}

func (r *receiver) gets(kind, id string) {
	r.t.Helper()
	r.until(kind+" "+id, func() bool { _, ok := r.taken.Load(kind + " " + id); return ok })
}

func (r *receiver) isTried() {
	r.t.Helper()
	before := r.arrived.Load()
	r.until("an attempt", func() bool { return r.arrived.Load() > before })
}

// owner returns a user whose project tells r, and whose provider never answers a write. Each write is told to writes.
func (r *receiver) owner(env []string) (u user, writes chan struct{}) {
	writes = make(chan struct{}, 100)
	provider := serve(r.t, func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		if !strings.Contains(string(body), "slow") {
			hangUp(w)
			return
		}
		writes <- struct{}{}
		<-req.Context().Done()
	})
	u = withThings(r.t, provider, append(env, "TOLD_URL="+r.url, "TOLD_SECRET="+eventSecret)...)
	check(r.t, u.Configure("things", `{"execution_policy": {"circuit_breaker": false}}`))
	file := filepath.Join(u.Dir, ".errand", "tooling.json")
	text, err := os.ReadFile(file)
	check(r.t, err)
	const setting = `{"events": {"url_env": "TOLD_URL", "secret_env": "TOLD_SECRET"},`
	check(r.t, os.WriteFile(file, []byte(strings.Replace(string(text), "{", setting, 1)), 0o600))
	return u, writes
}

func privateWrite(word string, n int) []string {
	return []string{"things.create", "--body", fmt.Sprintf(`{"note":"private %s","n":%d}`, word, n)}
}

func onBothStores(t *testing.T, test func(t *testing.T, env []string)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { t.Parallel(); test(t, nil) })
	t.Run("PostgreSQL", func(t *testing.T) { t.Parallel(); test(t, teamEnv(t, sharedPostgres(t))) })
}

func TestEventsOfCommandsOutliveKillsAndAnOutage(t *testing.T) {
	onBothStores(t, func(t *testing.T, env []string) {
		r := newReceiver(t)
		u, writes := r.owner(env)
		r.down.Store(true)
		lost := u.execFails("network", "unknown", privateWrite("lost", 0)...).CallID
		r.isTried()
		r.until("a failure that doctor knows of", func() bool {
			return strings.Contains(string(u.start("doctor").Wait().Stdout), "it answered 503")
		})
		u.expect(1, u.start("events", "send").Wait())
		r.down.Store(false)
		r.gets("call.unknown", lost) // with no further command

		r.down.Store(true)
		for n := range 5 {
			p := u.start(append([]string{"exec"}, privateWrite("slow", n)...)...)
			<-writes
			check(t, p.Kill())
			p.Wait()
		}
		u.run("calls", "resolve", lost, "--failed")
		r.isTried()
		r.down.Store(false)
		r.until("the killed calls", func() bool { // on PostgreSQL their leases must run out first
			return strings.Count(string(u.run("calls", "list", "--json", "--outcome", "unknown").Stdout), "call_id") == 5
		})
		r.gets("call.settled", lost)
		for _, c := range u.calls() {
			r.gets("call.unknown", c.ID)
		}
		u.run("events", "send")
	})
}

func TestEventsOfServersOutliveKillsAndAnOutage(t *testing.T) {
	onBothStores(t, func(t *testing.T, env []string) {
		r := newReceiver(t)
		owner, writes := r.owner(env)
		team := teamOf(owner)
		token, err := team.Token(t.Context(), "bot", "agent")
		check(t, err)
		startReplica := func() *rig.Replica {
			replica, err := team.Serve(t.Context(), io.Discard)
			check(t, err)
			t.Cleanup(func() { replica.Stop(os.Kill) })
			return replica
		}
		var lost []string
		r.silent.Store(true) // so each replica dies with events in its hands
		for n := range 3 {
			replica := startReplica()
			agent := newUser(t, "ERRAND_URL="+replica.URL, "ERRAND_TOKEN="+token)
			before := r.arrived.Load()
			for i := range 4 {
				lost = append(lost, agent.execFails("network", "unknown", privateWrite("lost", 10*n+i)...).CallID)
			}
			p := agent.start(append([]string{"exec"}, privateWrite("slow", n)...)...)
			<-writes
			r.until("an attempt", func() bool { return r.arrived.Load() > before })
			replica.Stop(os.Kill)
			check(t, p.Kill())
			p.Wait()
		}
		r.down.Store(true)
		r.silent.Store(false)
		startReplica()
		startReplica()
		r.isTried()
		r.down.Store(false)
		for _, id := range lost {
			r.gets("call.unknown", id)
		}
		r.until("the calls that died with a replica", func() bool {
			n := 0
			r.taken.Range(func(_, _ any) bool { n++; return true })
			return n == len(lost)+3
		})
	})
}

func TestEventsAreSentByCommandsThatServe(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"mcp serve --http 0", "ui --port 0"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t)
			u, writes := r.owner([]string{"ERRAND_MCP_TOKEN=" + strings.Repeat("t", 20)})
			serving := u.start(strings.Fields(command)...)
			defer serving.Wait()
			defer func() { _ = serving.Kill() }()
			p := u.start(append([]string{"exec"}, privateWrite("slow", 0)...)...)
			<-writes
			check(t, p.Kill())
			p.Wait()
			r.until("an attempt", func() bool { return r.arrived.Load() > 0 })
			r.gets("call.unknown", u.calls()[0].ID)
		})
	}
}
