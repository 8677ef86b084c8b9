//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/e2e/rig"
)

const (
	triaged     = 30
	triageKills = 100

	// Its comments have the time and a random number, so a pass that took another course would repeat them.
	triageScript = `const repo = {owner: "ada", repo: "triage"};
const issues = await call("gitea.issue_list_issues", {params: repo}, {paginate: true, jq: "map({number, title})"});
const done = await Promise.all(issues.map(async ({number, title}) => {
	const params = {...repo, index: number};
	await call("gitea.issue_add_label", {params, body: {labels: [input.label]}});
	const body = input.note + " " + [title, new Date().toISOString(), Math.random()].join(", ");
	await call("gitea.issue_create_comment", {params, body: {body}});
	return number;
}));
return done.sort((a, b) => a - b);`

	confirmTriageScript = `"execution_policy": {"circuit_breaker": false, "tools": {
		"gitea.issue_add_label": {"confirm": {"tool": "gitea.issue_get_labels", "args": "{params}",
			"found": "select(any(.id == $args.body.labels[0]))"}},
		"gitea.issue_create_comment": {"confirm": {"tool": "gitea.issue_get_comments", "args": "{params}",
			"found": "first(.[] | select(.body == $args.body.body))"}}}}`
)

// lossyProxy stands before Gitea. It finishes each request that it has begun, and loses one write's reply in eight.
type lossyProxy struct {
	forward *httputil.ReverseProxy
	url     string
	arrived chan struct{}

	mu          sync.Mutex
	draw        *rand.Rand
	applied     map[string]int // by path
	open, lost  int
	writes, top int // those under way, and the most at once
}

func newLossyProxy(t *testing.T, g *gitea) *lossyProxy {
	target, err := url.Parse(g.url)
	check(t, err)
	p := &lossyProxy{forward: httputil.NewSingleHostReverseProxy(target), arrived: make(chan struct{}, 1),
		draw: rand.New(rand.NewPCG(1, 1)), applied: map[string]int{}}
	p.forward.Transport = &http.Transport{DisableKeepAlives: true}
	p.forward.ErrorLog = log.New(io.Discard, "", 0) // of each read that a kill cuts off
	server := httptest.NewUnstartedServer(p)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		p.with(func() { p.open += map[http.ConnState]int{http.StateNew: 1, http.StateClosed: -1}[state] })
	}
	server.Start()
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *lossyProxy) with(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *lossyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		p.forward.ServeHTTP(w, r)
		return
	}
	select {
	case p.arrived <- struct{}{}:
	default:
	}
	p.with(func() { p.writes, p.top = p.writes+1, max(p.top, p.writes+1) })
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	reply, lose := httptest.NewRecorder(), false
	p.forward.ServeHTTP(reply, r.WithContext(ctx))
	p.with(func() {
		if p.writes--; reply.Code < 300 {
			p.applied[r.URL.Path]++
		}
		if lose = p.draw.IntN(8) == 0; lose {
			p.lost++
		}
	})
	if lose {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // its caller may have been killed
}

// settle returns once all that an ended process has sent is done. Connections are accepted in order.
func (p *lossyProxy) settle(t *testing.T) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get(p.url + "/api/healthz")
	check(t, err)
	check(t, reply.Body.Close())
	soon(t, "the proxy is at rest", func() (idle bool) {
		p.with(func() { idle = p.open == 0 })
		return idle
	})
}

// A triage gives every issue a new label and a comment.
type triage struct {
	Label int    `json:"label"`
	Note  string `json:"note"`
}

func (u user) newTriage(name string) triage {
	made := u.exec(inRepo("triage", "gitea.issue_create_label", "-i", "name="+name, "-i", "color=#ee0701")...)
	return triage{decode[struct{ ID int }](u.t, made.Data).ID, "[" + name + "]"}
}

// holds counts the triage's labels or comments on an issue, as Gitea has them.
func (g *gitea) holds(t *testing.T, work triage, path string) (n int) {
	text, err := g.get(path)
	check(t, err)
	for _, item := range decode[[]struct {
		ID   int
		Body string
	}](t, text) {
		if strings.HasPrefix(item.Body, work.Note) || strings.HasSuffix(path, "/labels") && item.ID == work.Label {
			n++
		}
	}
	return n
}

func triagePaths() (paths []string) {
	for n := 1; n <= triaged; n++ {
		issue := fmt.Sprint("/api/v1/repos/ada/triage/issues/", n)
		paths = append(paths, issue+"/labels", issue+"/comments")
	}
	return paths
}

func (g *gitea) hasTriagedOnce(t *testing.T, work triage) {
	t.Helper()
	for _, path := range triagePaths() {
		if n := g.holds(t, work, path); n != 1 {
			t.Errorf("%s has %d of %+v", path, n, work)
		}
	}
}

func TestGiteaTriageIsOneScript(t *testing.T) {
	t.Parallel()
	base, g := withGitea(t, "triage")
	var rows strings.Builder
	for n := range triaged {
		const row = `{"tool":"gitea.issue_create_issue","args":{"owner":"ada","repo":"triage","title":"Bug %d"}}`
		fmt.Fprintf(&rows, row+"\n", n)
	}
	check(t, os.WriteFile(filepath.Join(base.Dir, "issues.jsonl"), []byte(rows.String()), 0o600))
	check(t, os.WriteFile(filepath.Join(base.Dir, "triage.js"), []byte(triageScript), 0o600))
	base.run("exec", "--batch", "issues.jsonl", "--concurrency", "1")

	t.Run("of which a model reads a tenth of the bytes", func(t *testing.T) {
		u := user{base.Project, t}
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).
			Connect(t.Context(), &sdk.CommandTransport{Command: u.Command(t.Context(), "mcp", "serve")}, nil)
		check(t, err)
		defer session.Close()
		type object = map[string]any
		read := func(tool string, arguments object) int {
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
			check(t, err)
			text := result.Content[0].(*sdk.TextContent).Text
			if result.IsError {
				t.Fatal(text)
			}
			return len(text)
		}
		// Call by call, it is spared all that a filter can spare it.
		exec := func(tool string, n int, body object) int {
			return read("errand_exec", object{"tool": tool, "jq": "length", "args": object{
				"params": object{"owner": "ada", "repo": "triage", "index": n}, "body": body,
			}})
		}
		work := u.newTriage("by calls")
		byCalls := read("errand_exec", object{"tool": "gitea.issue_list_issues", "paginate": true,
			"jq": "map({number, title})", "args": object{"owner": "ada", "repo": "triage"}})
		for n := 1; n <= triaged; n++ {
			byCalls += exec("gitea.issue_add_label", n, object{"labels": []int{work.Label}})
			byCalls += exec("gitea.issue_create_comment", n, object{"body": work.Note})
		}
		work = u.newTriage("by a script")
		byScript := read("errand_script", object{"code": triageScript, "input": work})
		g.hasTriagedOnce(t, work)
		if t.Logf("%d bytes by calls, %d by a script", byCalls, byScript); 10*byScript > byCalls {
			t.Fail()
		}
	})

	t.Run("that is killed at random moments, and loses replies", func(t *testing.T) {
		p, u := newLossyProxy(t, g), user{base.Project, t}
		draw, kills, rounds, byPerson := rand.New(rand.NewPCG(2, 2)), 0, 0, 0
		for ; kills < triageKills; rounds++ {
			check(t, u.Configure("gitea", fmt.Sprintf(`{"production_endpoint": %q}`, g.url+"/api/v1")))
			work := u.newTriage(fmt.Sprint("round ", rounds))
			proxied := fmt.Sprintf(`{"production_endpoint": %q, %s}`, p.url+"/api/v1", confirmTriageScript)
			check(t, u.Configure("gitea", proxied))
			p.with(func() { clear(p.applied) })
			// Without a key, a kill after its result is delivered would make the next try a second triage.
			args := []string{"script", "triage.js", "--key", fmt.Sprint("round-", rounds), "--args",
				fmt.Sprintf(`{"label":%d,"note":%q}`, work.Label, work.Note)}
			for tries, done := 0, false; !done; tries++ {
				switch run := p.runAndKill(u, args, draw, kills < triageKills); {
				case run.Exit == 0:
					done = len(decode[struct{ Data []int }](t, run.Stdout).Data) == triaged
				case run.Exit == -1:
					kills++
				case decode[struct{ Outcome string }](t, run.Stderr).Outcome == "unknown" && tries < 1000:
					byPerson += p.settleUnapplied(u, g, work)
				default:
					t.Fatal(run)
				}
			}
			p.settle(t)
			g.hasTriagedOnce(t, work)
			if i := slices.IndexFunc(triagePaths(), func(path string) bool { return p.applied[path] != 1 }); i >= 0 {
				t.Fatalf("Gitea took %d writes at %s", p.applied[triagePaths()[i]], triagePaths()[i])
			}
		}
		t.Logf("%d kills in %d triages; %d replies lost, %d writes settled by a person, up to %d at once",
			kills, rounds, p.lost, byPerson, p.top)
		if p.lost == 0 || p.top < 2 {
			t.Fail()
		}
	})
}

// runAndKill kills a run a moment after it starts, or else a moment after its first write arrives.
func (p *lossyProxy) runAndKill(u user, args []string, draw *rand.Rand, kill bool) rig.Run {
	select {
	case <-p.arrived:
	default:
	}
	process, ended := u.start(args...), make(chan rig.Run, 1)
	go func() { ended <- process.Wait() }()
	if kill && draw.IntN(2) == 0 {
		select {
		case <-p.arrived:
		case run := <-ended:
			return run
		}
	}
	if kill {
		time.Sleep(time.Duration(draw.Int64N(int64(60 * time.Millisecond))))
		_ = process.Kill() // it may have ended
	}
	return <-ended
}

// settleUnapplied is the person who looks at Gitea for each write that confirm has not found.
func (p *lossyProxy) settleUnapplied(u user, g *gitea, work triage) (n int) {
	p.settle(u.t)
	unknown := u.run("calls", "list", "--outcome", "unknown", "--json")
	for _, call := range decode[struct{ Calls []rig.Call }](u.t, unknown.Stdout).Calls {
		if g.holds(u.t, work, strings.TrimPrefix(call.URL, p.url)) == 0 {
			u.run("calls", "resolve", call.ID, "--failed")
			n++
		}
	}
	return n
}
