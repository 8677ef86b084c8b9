//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/fakeapi"
)

// pooled returns a new database's own URL, and its URL through PgBouncer.
func pooled(t *testing.T, mode string, size int) (direct, through string) {
	bouncer, err := suite.Bouncer(t.Context(), sharedPostgres(t), mode, size)
	check(t, err)
	t.Cleanup(bouncer.Stop)
	direct = newDatabase(t, sharedPostgres(t))
	return direct, bouncer.Through(direct)
}

// sessions counts the database's sessions of which a condition holds.
func sessions(t *testing.T, conn *pgx.Conn, where string) (n int) {
	query := `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND ` + where
	check(t, conn.QueryRow(t.Context(), query).Scan(&n))
	return n
}

// askAsModel calls a tool of a replica's /mcp, and returns its text.
func askAsModel(t *testing.T, url, token, tool string, args map[string]any) string {
	client := &http.Client{Transport: &workers{token: token}}
	transport := &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: client, DisableStandaloneSSE: true}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	check(t, err)
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	check(t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

func TestFleetThroughPgBouncer(t *testing.T) {
	// Not parallel: a replica that is starved would lose its leases.
	for mode, size := range map[string]int{"session": 80, "transaction": 4} {
		t.Run(mode, func(t *testing.T) {
			direct, through := pooled(t, mode, size)
			env := []string{"ERRAND_DATABASE_URL=" + through, "ERRAND_VAULT_KEY=" + strings.Repeat("k", 40)}
			if mode == "transaction" {
				env = append(env, "ERRAND_DATABASE_LISTEN_URL="+direct)
			}
			shop := &fakeapi.Provider{}
			owner := withThings(t, serve(t, shop.ServeHTTP), env...)
			check(t, owner.Configure("things", `{"execution_policy": {"max_response_bytes": 2000000}}`))
			check(t, os.WriteFile(filepath.Join(owner.Dir, ".errand/integrations/policies.json"), []byte(`{"policies": [
				{"id": "spend", "target": ["things.create"], "limit": {"max": 1000, "sum": "body.amount", "per": "24h"},
				"action": {"type": "QUOTA_EXCEEDED"}}]}`), 0o600))
			f, database := newFleet(owner), connectTo(t, direct)
			t.Run("a waiter is woken", func(t *testing.T) { waiterIsWoken(t, f, shop, database) })
			t.Run("any replica gives a long result", func(t *testing.T) { anyReplicaGivesLongResults(t, f, shop) })

			before := len(shop.Effects())
			got := outcomes(f.all(20, func(n int) string {
				return fmt.Sprintf(`{"tool":"things.create","args":{"body":{"amount":30,"n":%d}}}`, n)
			}))
			if applied := len(shop.Effects()) - before; got != `{"failed policy_denied":27,"succeeded":33}` || applied != 33 {
				t.Errorf("spending 30 at a time of 1000: %s, with %d applied", got, applied)
			}
		})
	}
	t.Run("transaction, with no direct address", func(t *testing.T) {
		_, through := pooled(t, "transaction", 1)
		owner := withThings(t, serve(t, answerOK), "ERRAND_DATABASE_URL="+through)
		owner.start("calls", "list").Wait() // it leaves its statements on the one connection
		if told := owner.start("calls", "list").Wait(); !bytes.Contains(told.Stderr, []byte("ERRAND_DATABASE_LISTEN_URL")) {
			t.Errorf("want the setting named in %v", told)
		}
	})
}

func waiterIsWoken(t *testing.T, f *fleet, shop *fakeapi.Provider, database *pgx.Conn) {
	release, write := make(chan struct{}), []string{"exec", "things.create", "--body", `{"amount":0}`, "--key", "once"}
	shop.Script(fakeapi.Step{Until: release})
	a, b := f.agent(f.replicas[0].Load().URL), f.agent(f.replicas[1].Load().URL)
	first := a.start(write...)
	awaitRequests(t, shop, 1)
	second := b.start(write...)
	soon(t, "it listens", func() bool { return sessions(t, database, `query LIKE 'LISTEN%'`) > 0 })
	close(release)
	a.finish(first, 0, "", "succeeded")
	if answer := b.finish(second, 0, "", "succeeded"); !answer.Replayed || len(shop.Effects()) != 1 {
		t.Errorf("after %d writes the second caller got %+v", len(shop.Effects()), answer)
	}
}

func anyReplicaGivesLongResults(t *testing.T, f *fleet, shop *fakeapi.Provider) {
	urls := []string{f.replicas[0].Load().URL, f.replicas[1].Load().URL}
	reply := func(items int) string {
		body := "[" + strings.Repeat(`"an item",`, items) + `"the last"]`
		shop.Script(fakeapi.Step{Status: 200, Body: body, Header: map[string]string{"Content-Type": "application/json"}})
		return body
	}
	body, requests := reply(300_000), len(shop.Requests())
	for _, url := range urls {
		answer := f.agent(url).run("exec", "things.create", "--body", `{"amount":0}`, "--key", "export")
		saved, err := os.ReadFile(decode[struct {
			SavedTo string `json:"saved_to"`
		}](t, answer.Stdout).SavedTo)
		if err != nil || string(saved) != body || len(shop.Requests()) != requests+1 {
			t.Errorf("%d of %d bytes were saved, after %d requests: %v", len(saved), len(body), len(shop.Requests())-requests, err)
		}
	}

	reply(150_000)
	preview := askAsModel(t, urls[0], f.token, "errand_exec", map[string]any{"tool": "things.list"})
	last := map[string]any{"handle": decode[struct{ Handle string }](t, []byte(preview)).Handle, "jq": "last"}
	if got := askAsModel(t, urls[1], f.token, "errand_result", last); got != `{"data":"the last"}` {
		t.Errorf("another replica gave %s", got)
	}
	other, err := teamOf(f.owner).Token(t.Context(), "other", "agent")
	check(t, err)
	if got := askAsModel(t, urls[1], other, "errand_result", last); !strings.Contains(got, "not_found") {
		t.Errorf("another caller got %s", got)
	}
}

func TestOneTenantCannotTakeEveryConnection(t *testing.T) {
	t.Parallel()
	database := newDatabase(t, sharedPostgres(t))
	owner := withThings(t, serve(t, answerOK), "ERRAND_DATABASE_URL="+database+"?pool_max_conns=16",
		"ERRAND_VAULT_KEY="+strings.Repeat("k", 40))
	agent, replica := served(owner, "admin", io.Discard)
	agent.exec("things.create", "--body", "{}")
	client := &http.Client{Transport: &workers{token: strings.TrimPrefix(agent.Env[1], "ERRAND_TOKEN=")}}
	post := func(route, body string) int {
		resp, err := client.Post(replica.URL+route, "application/json", strings.NewReader(body))
		if err != nil {
			return 0
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}
	holder, watcher := connectTo(t, database), connectTo(t, database)
	_, err := holder.Exec(t.Context(), "BEGIN; LOCK TABLE call_names")
	check(t, err)
	var writers sync.WaitGroup
	for n := range 40 {
		writers.Go(func() {
			write := fmt.Sprintf(`{"tool":"things.create","tenant":"acme","key":"k%d","args":{"body":{"n":%[1]d}}}`, n)
			if status := post("/v1/exec", write); status != http.StatusOK {
				t.Errorf("a write that had to wait got %d", status)
			}
		})
	}
	blocked := func() int { return sessions(t, watcher, `wait_event_type = 'Lock'`) }
	soon(t, "its writes are stuck", func() bool { return blocked() >= 9 })
	time.Sleep(500 * time.Millisecond) // for the rest to take what they can
	if status := post("/v1/exec", `{"tool":"things.list","tenant":"other"}`); status != http.StatusOK {
		t.Errorf("another tenant got %d, with %d of 16 connections stuck", status, blocked())
	}
	// Upkeep may be stuck too, and a group for a moment.
	soon(t, "it has no more than its share", func() bool { return blocked() <= 10 })
	_, err = holder.Exec(t.Context(), "ROLLBACK")
	check(t, err)
	writers.Wait()
}
