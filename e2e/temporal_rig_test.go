//go:build e2e

package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/errand/errand/e2e/rig"
)

// workers is a project with a workflow, on PostgreSQL and Temporal, and the provider that its steps write to.
type workers struct {
	owner           user
	temporal, token string
	mu              sync.Mutex
	// posts counts what the provider was sent, and keys their idempotency keys, by "<run's name> <path>".
	posts map[string]int
	keys  map[string][]string
	holds map[string]chan struct{}
}

func spareAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer l.Close()
	return l.Addr().String()
}

func soon(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for late := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(late) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// daemon starts a process that ends with the test, and shows the end of its log if that fails.
func daemon(t *testing.T, cmd *exec.Cmd) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), log.Close() // it may have ended already
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s:\n%s", cmd.Path, text[max(0, len(text)-3000):])
		}
	})
}

func (f *workers) temporalCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(suite.Program("temporal"), args...)
	cmd.Env = []string{"HOME=" + filepath.Dir(f.owner.Dir), "TEMPORAL_VERSION_CHECK_DISABLED=1", "TEMPORAL_ADDRESS=" + f.temporal}
	return cmd
}

func (f *workers) startTemporal(t *testing.T, settings ...string) *exec.Cmd {
	_, port, _ := net.SplitHostPort(f.temporal)
	cmd := f.temporalCommand("server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	for _, setting := range settings {
		cmd.Args = append(cmd.Args, "--dynamic-config-value", setting)
	}
	daemon(t, cmd)
	return cmd
}

// history returns a run's history as text, with its payloads decoded.
func (f *workers) history(t *testing.T, runID string) string {
	text, err := f.temporalCommand("workflow", "show", "--workflow-id", runID, "--output", "json", "--no-json-shorthand-payloads").Output()
	check(t, err)
	return regexp.MustCompile(`"[A-Za-z0-9+/]{8,}=*"`).ReplaceAllStringFunc(string(text), func(quoted string) string {
		plain, _ := base64.StdEncoding.DecodeString(strings.Trim(quoted, `"`))
		return quoted + string(plain)
	})
}

type workerReplica struct {
	*rig.Replica
	client user
}

// start starts a replica with a home of its own, which uses Temporal at this address unless that is empty.
func (f *workers) start(t *testing.T, temporal string, env ...string) workerReplica {
	machine := newUser(t, slices.Concat(f.owner.Env, []string{"ERRAND_TEMPORAL_ADDRESS=" + temporal}, env)...)
	check(t, os.CopyFS(machine.Dir, os.DirFS(f.owner.Dir)))
	var log bytes.Buffer
	r, err := teamOf(machine).Serve(t.Context(), &log)
	check(t, err)
	t.Cleanup(func() {
		if r.Stop(os.Kill); t.Failed() {
			t.Logf("a replica's log:\n%s", &log)
		}
	})
	return workerReplica{r, newUser(t, "ERRAND_URL="+r.URL, "ERRAND_TOKEN="+f.token)}
}

// exitsCleanly waits for a replica that has had its SIGTERM.
func (r workerReplica) exitsCleanly(t *testing.T) {
	t.Helper()
	if exit := r.Stop(syscall.Signal(0)); exit != 0 {
		t.Fatalf("the replica exited with %d", exit)
	}
}

func (f *workers) worker(t *testing.T) workerReplica {
	r := f.start(t, f.temporal)
	soon(t, "the replica is ready", func() bool { return r.readiness() == "ready" })
	return r
}

func (r workerReplica) readiness() string {
	reply, err := http.Get(r.URL + "/readyz")
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	var body struct{ Status string }
	_ = json.NewDecoder(reply.Body).Decode(&body) // an empty status is no answer
	return body.Status
}

// RoundTrip adds the token.
func (f *workers) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+f.token)
	return http.DefaultTransport.RoundTrip(r)
}

// hold keeps back the answer to the next such request, until release or its sender's end.
func (f *workers) hold(request string) (release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	held := make(chan struct{})
	f.holds[request] = held
	return func() { close(held) }
}

func (f *workers) count(request string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.posts[request]
}

func (f *workers) provide(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	var body struct{ Name string }
	_ = json.Unmarshal(text, &body) // the counts show a bad one
	request := body.Name + " " + r.URL.Path
	f.mu.Lock()
	f.posts[request]++
	f.keys[request] = append(f.keys[request], r.Header.Get("Idempotency-Key"))
	n, held := f.posts[request], f.holds[request]
	delete(f.holds, request)
	f.mu.Unlock()
	if held != nil {
		select {
		case <-held:
		case <-r.Context().Done():
		}
	}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path != "/orders" && !bytes.Contains(text, []byte(markedReply)):
		w.WriteHeader(http.StatusBadRequest)
	case r.URL.Path == "/payments" && strings.HasPrefix(body.Name, "refused"):
		w.WriteHeader(http.StatusPaymentRequired)
	case request == "busy /payments" && n == 1:
		w.WriteHeader(http.StatusGone)
	}
	fmt.Fprintf(w, `{"id":%q,"session":%q}`, r.URL.Path, markedReply)
}

// run returns the run with this key, as the store has it.
func (f *workers) run(t *testing.T, key string) (r runRecord) {
	t.Helper()
	owner := user{f.owner.Project, t}
	for _, listed := range decode[struct {
		Runs []struct {
			ID  string `json:"run_id"`
			Key string
		}
	}](t, owner.run("runs", "list", "--json").Stdout).Runs {
		if listed.Key == key {
			return decode[runRecord](t, owner.run("runs", "show", listed.ID, "--json").Stdout)
		}
	}
	return r
}

func (f *workers) reaches(t *testing.T, key, state string) (r runRecord) {
	t.Helper()
	soon(t, "the run "+key+" is "+state, func() bool {
		r = f.run(t, key)
		return r.State == state
	})
	return r
}

func (f *workers) sent(t *testing.T, name string, orders, payments, receipts int) {
	t.Helper()
	got := [3]int{f.count(name + " /orders"), f.count(name + " /payments"), f.count(name + " /receipts")}
	if want := [3]int{orders, payments, receipts}; got != want {
		t.Fatalf("%s sent %v orders, payments and receipts; want %v", name, got, want)
	}
}
