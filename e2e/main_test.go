//go:build e2e

// Package e2e tests the built binary against real servers, on loopback.
// Run it with e2e/run.
package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand/e2e/rig"
)

// suite is what the tests share. Each server starts when a test first asks for it.
var suite struct {
	*rig.Rig
	servers    servers
	gitea      func() (*gitea, error)
	postgres   func() (*rig.Postgres, error)
	stripeMock func() (string, error)
}

func TestMain(m *testing.M) {
	var err error
	if suite.Rig, err = rig.Build(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer suite.Close()
	defer suite.servers.stop()
	suite.gitea = sync.OnceValues(func() (*gitea, error) { return startGitea("gitea") })
	suite.postgres = sync.OnceValues(startPostgres)
	suite.stripeMock = sync.OnceValues(startStripeMock)
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode[T any](t *testing.T, text []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(text, &v); err != nil {
		t.Fatalf("%v in %.2000s", err, text)
	}
	return v
}

// corpus returns a path in the folder of public descriptions.
func corpus(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("ERRAND_CORPUS")
	if dir == "" {
		t.Fatal("ERRAND_CORPUS is not set; use e2e/run")
	}
	return filepath.Join(dir, name)
}

// user runs errand in a project of its own, and fails the test on a surprise.
type user struct {
	*rig.Project
	t *testing.T
}

func newUser(t *testing.T, env ...string) user {
	t.Helper()
	p, err := suite.Project()
	check(t, err)
	p.Env = env
	return user{p, t}
}

// start kills a run that hangs, so that it costs one test and not the suite.
func (u user) start(args ...string) *rig.Process {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	u.t.Cleanup(cancel)
	process, err := u.Start(ctx, args...)
	check(u.t, err)
	return process
}

func (u user) run(args ...string) rig.Run {
	u.t.Helper()
	return u.expect(0, u.start(args...).Wait())
}

func (u user) expect(exit int, run rig.Run) rig.Run {
	u.t.Helper()
	if run.Exit != exit {
		u.t.Fatalf("want exit %d from %v", exit, run)
	}
	return run
}

// exec makes a call that must succeed.
func (u user) exec(args ...string) rig.Answer {
	u.t.Helper()
	return u.finish(u.start(append([]string{"exec"}, args...)...), 0, "", "succeeded")
}

// execFails makes a call that must exit with 1.
func (u user) execFails(category, outcome string, args ...string) rig.Answer {
	u.t.Helper()
	return u.finish(u.start(append([]string{"exec"}, args...)...), 1, category, outcome)
}

// finish waits for an exec, which must end in this way.
func (u user) finish(p *rig.Process, exit int, category, outcome string) rig.Answer {
	u.t.Helper()
	run := u.expect(exit, p.Wait())
	answer, err := run.Answer()
	check(u.t, err)
	if answer.Category != category || answer.Outcome != outcome {
		u.t.Fatalf("want category %q and outcome %q from %v", category, outcome, run)
	}
	return answer
}

func (u user) audit() []rig.Attempt {
	u.t.Helper()
	rows, err := u.Audit(u.t.Context())
	check(u.t, err)
	return rows
}

func (u user) calls() []rig.Call {
	u.t.Helper()
	calls, err := u.Calls(u.t.Context())
	check(u.t, err)
	return calls
}

const thingsDescription = `
openapi: 3.1.0
info: {title: Things, version: "1"}
paths:
  /things:
    get:
      operationId: list
      responses: {"200": {description: Things}}
    post:
      operationId: create
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses: {"200": {description: A thing}}
`

// withThings returns a user with the tools things.list and things.create, at baseURL.
func withThings(t *testing.T, baseURL string, env ...string) user {
	t.Helper()
	u := newUser(t, env...)
	check(t, u.Define(t.Context(), "things", thingsDescription, baseURL))
	return u
}

func answerOK(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"ok":true}`)
}

// serve runs a handler until the test ends, and returns its URL.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
