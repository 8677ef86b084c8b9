//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// withVariables returns the same user with more variables.
func (u user) withVariables(env ...string) user {
	p := *u.Project
	p.Env = slices.Concat(p.Env, env)
	return user{&p, u.t}
}

func (u user) applied(tool string) int {
	u.t.Helper()
	return decode[struct {
		Tools map[string]struct{ Applied int }
	}](u.t, u.run("simulation", "--json").Stdout).Tools[tool].Applied
}

func TestGiteaIsRecordedAndReplayedWithNoServer(t *testing.T) {
	t.Parallel()
	const repo, lose = "taped", "ERRAND_FAULTS=gitea.issue_create_issue=lose-reply@3"
	owner, g := withGitea(t, repo)
	owner.run("init", "--mode", "sandbox")
	check(t, owner.Configure("gitea", fmt.Sprintf(`{"sandbox_endpoint": %q}`, g.url+"/api/v1")))
	owner.saveText("note.txt", "\x00\xff attached")
	story := func(u user) (seen []string) {
		for _, args := range [][]string{
			{"gitea.issue_list_issues", "--jq", "length"},
			{"gitea.issue_create_issue", "--input", "title=First", "--jq", "[.number, .title]"},
			{"gitea.issue_create_issue", "--input", "title=Second", "--jq", ".number"},
			{"gitea.issue_create_issue", "--input", "title=Its reply is lost", "--jq", ".number"}, // confirm finds it
			{"gitea.issue_list_issues", "--jq", "length"},
			{"gitea.issue_list_issues", "--param", "limit=2", "--paginate", "--jq", "map(.number) | sort"},
			{"gitea.issue_create_issue_attachment", "--param", "index=1", "--input", "attachment=@note.txt", "--jq", ".size"},
		} {
			seen = append(seen, string(u.exec(inRepo(repo, args[0], args[1:]...)...).Data))
		}
		return seen
	}
	const want = `[0 [1,"First"] 2 3 3 [1,2,3] 11]`
	if got := fmt.Sprint(story(owner.withVariables("ERRAND_RECORD=tape.json", lose))); got != want {
		t.Fatalf("the recording gave %s", got)
	}
	if tape := owner.savedText("tape.json"); strings.Contains(tape, g.token) || strings.Contains(tape, g.url) {
		t.Errorf("the tape has the token or the address:\n%s", tape)
	}

	// As in CI: a checkout with a new home and no token, whose endpoint leads nowhere.
	ci := newUser(t, "ERRAND_REPLAY=tape.json", lose)
	ci.Dir = owner.Dir
	nowhere := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Error("a replay sent", r.URL) })
	check(t, ci.Configure("gitea", fmt.Sprintf(`{"sandbox_endpoint": %q}`, nowhere+"/api/v1")))
	for range 2 {
		if got := fmt.Sprint(story(ci)); got != want || ci.applied("gitea.issue_create_issue") != 3 {
			t.Errorf("the replay gave %s", got)
		}
		ci.run("simulation", "reset")
	}
	if held := g.issues(t, repo); len(held) != 3 {
		t.Errorf("Gitea holds %+v", held)
	}
}

func TestASimulatedServerSharesNothingButItsTokens(t *testing.T) {
	onBothStores(t, func(t *testing.T, env []string) {
		const demo, lose = "ERRAND_DEMO=1", "ERRAND_FAULTS=things.create=lose-reply"
		told := newReceiver(t)
		owner, _ := told.owner(env) // its provider hangs up on each write
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		check(t, err)
		defer log.Close()
		client, _ := served(owner.withVariables(demo, lose), "admin", log)
		write := []string{"things.create", "--input", "n=1"}

		tester := client.withVariables(demo, lose)
		lost := tester.execFails("network", "unknown", write...)
		client.execFails("outcome_unknown", "unknown", write...)
		if calls := owner.withVariables(demo).calls(); len(calls) != 1 || calls[0].ID != lost.CallID {
			t.Errorf("the simulated calls are %+v", calls)
		}
		tester.run("calls", "resolve", lost.CallID, "--failed")
		run := client.run(append([]string{"exec"}, write...)...)
		if !bytes.Contains(run.Stdout, []byte(`"_simulated":true`)) || tester.applied("things.create") != 2 {
			t.Errorf("got %v", run)
		}
		if calls, rows := owner.calls(), owner.audit(); len(calls)+len(rows) > 0 {
			t.Errorf("the real store has %+v and %+v", calls, rows)
		}
		if text, _ := os.ReadFile(log.Name()); !bytes.Contains(text, []byte("calls are simulated")) {
			t.Errorf("the server logged %s", text)
		}

		// A real server refuses a test's call. The one event is that of the real call which follows.
		server, err := teamOf(owner).Serve(t.Context(), log)
		check(t, err)
		defer server.Stop(os.Kill)
		live := client.withVariables("ERRAND_URL=" + server.URL)
		replayer := client.withVariables("ERRAND_REPLAY=t")
		for _, u := range []user{live.withVariables(demo), live.withVariables(lose), replayer} {
			u.finish(u.start(append([]string{"exec"}, write...)...), 2, "config", "failed")
		}
		told.gets("call.unknown", live.execFails("network", "unknown", write...).CallID)
		if rows, events := owner.audit(), told.arrived.Load(); len(rows) != 1 || events != 1 {
			t.Errorf("%d events, and the requests %+v", events, rows)
		}
	})
}

func TestReleasedServerTakesNoTestsCall(t *testing.T) {
	t.Parallel()
	_, old, shop := releasedShop(t)
	client, _ := old.serveVersion("released")
	tester := newUser(t, append(client.Env, "ERRAND_DEMO=1")...)
	tester.finish(tester.start("exec", "shop.orders.list"), 2, "config", "failed")
	if sent := shop.Requests(); len(sent) > 0 {
		t.Errorf("the shop got %+v", sent)
	}
}

func TestAModelsLostReplyIsSimulated(t *testing.T) {
	t.Parallel()
	u := withThings(t, "https://things.invalid", "ERRAND_DEMO=1", "ERRAND_FAULTS=things.create=lose-reply")
	call, _ := u.agent()
	first, reworded := call("things.create", `{"note":"Buy tea"}`), call("things.create", `{"note":"buy some tea"}`)
	if first.Outcome != "unknown" || reworded.Category != "possible_duplicate" || u.applied("things.create") != 1 {
		t.Errorf("got %+v, then %+v", first, reworded)
	}
}

func TestKilledRecordersLeaveAWholeTape(t *testing.T) {
	t.Parallel()
	var answered atomic.Int64
	u := withThings(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.Repeat("long ", 2000))
		answered.Add(1)
	}))
	u.saveText("lines.jsonl", strings.Repeat(`{"tool":"things.list"}`+"\n", 1000))
	recorder := u.withVariables("ERRAND_RECORD=tape.json")
	recorder.exec("things.create", "--input", "n=1")
	for round := range 8 {
		before, batch := answered.Load(), recorder.start("exec", "--batch", "lines.jsonl")
		eventually(t, "it is recording", func() bool { return answered.Load() > before+2 })
		time.Sleep(time.Duration(round) * time.Millisecond)
		check(t, batch.Kill())
		batch.Wait()
	}
	recorder.exec("things.create", "--input", "n=2")
	player := u.withVariables("ERRAND_REPLAY=tape.json")
	player.exec("things.create", "--input", "n=1")
	player.exec("things.create", "--input", "n=2")
}
