//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/errand/errand/e2e/rig"
	"github.com/errand/errand/internal/door/cli"
)

// Escaping leaves the mark as it is, so it is found in every encoding but base64.
const (
	mark         = "MARKED0secret"
	markedSecret = "ada:" + mark + "/+=&%<x"
)

// piped runs errand with text on its standard input.
func (u user) piped(text string, args ...string) rig.Run {
	var stdout, stderr bytes.Buffer
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	defer cancel()
	cmd := u.Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(text), &stdout, &stderr
	_ = cmd.Run() // the exit code says how it ended
	return rig.Run{Args: args, Exit: cmd.ProcessState.ExitCode(), Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}
}

func holdsMark(text []byte) bool {
	for skip := range 3 { // each alignment of base64
		if bytes.Contains(text, []byte(base64.StdEncoding.EncodeToString([]byte(mark[skip:skip+9])))) {
			return true
		}
	}
	return bytes.Contains(text, []byte(mark))
}

// echoing answers with all that it was sent, under the status that the query asks for.
func echoing(heard *atomic.Bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		echo, _ := json.Marshal([]any{r.RequestURI, r.URL.Path, r.URL.Query(), r.Header, string(body), user, password})
		if holdsMark(echo) {
			heard.Store(true)
		}
		status := 200
		_, _ = fmt.Sscan(r.Header.Get("X-Status"), &status)
		if r.URL.Path == "/token" {
			echo, _ = json.Marshal(map[string]any{"access_token": markedSecret, "refresh_token": "new-" + mark, "expires_in": 3600})
		} else if status == 0 {
			hangUp(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Location", "ftp://127.0.0.1"+r.RequestURI)
		w.WriteHeader(status)
		_, _ = w.Write(echo)
	}
}

// commandsOf walks the commands, so that a command added later is run too. It
// returns each command bare, and with each flag that takes no value.
func commandsOf(u user, path ...string) (lines [][]string) {
	if cmd, _, _ := cli.Tree().Find(path); cmd.HasAvailableSubCommands() {
		for _, sub := range cmd.Commands() {
			// The first prints fixed text, the next two serve until they are stopped, and the rest use no credential.
			if !sub.Hidden && !slices.Contains([]string{"completion", "mcp", "ui", "demo", "login"}, sub.Name()) {
				lines = append(lines, commandsOf(u, append(slices.Clone(path), sub.Name())...)...)
			}
		}
		return lines
	}
	help := string(u.run(append(slices.Clone(path), "--help")...).Stdout)
	lines = append(lines, path)
	for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)  `).FindAllStringSubmatch(help, -1) {
		if flag[1] != "--help" {
			lines = append(lines, append(slices.Clone(path), flag[1]))
		}
	}
	return lines
}

func TestAMarkedSecretIsFoundNowhere(t *testing.T) {
	t.Parallel()
	commands := commandsOf(newUser(t))
	t.Logf("%d command lines", len(commands))
	for _, c := range []struct{ source, auth string }{
		{"store", `"type": "bearer"`},
		{"store", `"type": "basic"`},
		{"dotenv", `"type": "api_key", "in": "header", "name": "X-Things-Key"`},
		{"environment", `"type": "api_key", "in": "query", "name": "key"`},
		{"command", `"type": "api_key", "in": "cookie", "name": "sid", "command": ["/bin/cat", ".env"]`},
		{"store", `"type": "api_key", "in": "path", "name": "key"`},
		{"store", `"type": "api_key", "in": "body", "name": "key"`},
		{"oauth", `"type": "oauth2", "client_id": "app", "token_url": "URL/token"`},
	} {
		t.Run(c.source+" "+c.auth, func(t *testing.T) {
			t.Parallel()
			var heard atomic.Bool
			api := serve(t, echoing(&heard))
			// Some commands download by default. Each is sent here, and anything that would leave the machine fails the test.
			nothing := serve(t, http.NotFound)
			outside := serve(t, func(w http.ResponseWriter, r *http.Request) {
				t.Errorf("a command asked for %s", r.Host)
				w.WriteHeader(http.StatusForbidden)
			})
			u := withThings(t, api, "ERRAND_KEYRING=off", "ERRAND_DIRECTORY_URL="+nothing, "ERRAND_MIRROR_URL="+nothing, "HTTPS_PROXY="+outside, "HTTP_PROXY="+outside)
			if strings.Contains(c.auth, `"path"`) {
				check(t, u.Configure("things", `{"production_endpoint": "`+api+`/{key}"}`))
			}
			check(t, u.Configure("things", `{"auth": {`+strings.Replace(c.auth, "URL", api, 1)+`},
				"execution_policy": {"audit_bodies": true, "base_delay_ms": 1, "on_401": "refresh_and_retry", "circuit_breaker": false}}`))
			run := func(stdin string, args ...string) rig.Run {
				r := u.piped(stdin, args...)
				if holdsMark(r.Stdout) || holdsMark(r.Stderr) {
					t.Errorf("the secret is in %v", r)
				}
				return r
			}
			given := filepath.Join(u.Dir, ".env")
			switch c.source {
			case "store":
				u.expect(0, run(markedSecret, "auth", "connect", "things"))
			case "oauth":
				u.expect(0, run(`{"refresh_token": "old-`+mark+`", "client_secret": "client-`+mark+`"}`, "auth", "connect", "things"))
			case "dotenv":
				check(t, os.WriteFile(given, []byte("THINGS_TOKEN="+markedSecret), 0o600))
			case "environment":
				u.Env = append(u.Env, "THINGS_TOKEN="+markedSecret)
			case "command":
				check(t, os.WriteFile(given, []byte(markedSecret), 0o600))
				u.run("auth", "allow", "things")
			}
			callEveryWay(u, run)
			callOverMCP(u)
			if !heard.Load() {
				t.Fatal("the provider never got the secret")
			}
			noFileHoldsMark(t, filepath.Dir(u.Dir), given)
			runEveryCommand(u, commands, run)
			noFileHoldsMark(t, filepath.Dir(u.Dir), given)
		})
	}
}

func callEveryWay(u user, run func(string, ...string) rig.Run) {
	create := func(n int, flags ...string) rig.Run {
		return run("", append([]string{"exec", "things.create", "--body", fmt.Sprintf(`{"n":%d}`, n)}, flags...)...)
	}
	for n, flags := range [][]string{{"--raw"}, {"--jq", "."}, {"--output", "reply.json"}, {"--key", "k"}, {"--workflow-id", "w"}, {"--json", "-v"}} {
		if r := u.expect(0, create(n, flags...)); flags[0] != "--output" && !bytes.Contains(r.Stdout, []byte("[REDACTED]")) {
			u.t.Errorf("nothing was masked in %v", r)
		}
	}
	create(3, "--key", "k") // a replay
	create(6, "--jq", "tojson | error")
	for _, status := range []string{"302", "401", "404", "503", "0"} {
		create(7, "-v", "--header", "X-Status="+status)
		run("", "exec", "things.list", "-v", "--header", "X-Status="+status)
	}
	run(`{"tool":"things.list"}`+"\n"+`{"tool":"things.create","args":{"body":{},"headers":{"X-Status":"400"}}}`, "exec", "--batch", "-")
}

func runEveryCommand(u user, commands [][]string, run func(string, ...string) rig.Run) {
	operands := map[string][]string{
		"exec": {"things.create", "--body", "{}"}, "info": {"things.create"}, "add": {"things.*"}, "remove": {"things.list"},
		"get": {"things.yaml", "--name", "things"}, "calls show": {u.calls()[0].ID}, "calls resolve": {u.calls()[0].ID},
		"auth connect": {"things"}, "auth allow": {"things"}, "auth disconnect": {"things", "--tenant", "ada"},
		"auth workspace use": {"default"}, "policy test": {"things.create"}, "discover": {"things"},
	}
	for _, row := range u.audit()[:10] {
		run("", "audit", "network", "--info", row.ID)
	}
	for _, call := range u.calls() {
		run("", "calls", "show", call.ID)
	}
	for _, line := range commands {
		name, _, _ := strings.Cut(strings.Join(line, " "), " --")
		run("", append(slices.Clone(line), operands[name]...)...)
	}
}

func noFileHoldsMark(t *testing.T, dir, except string) {
	check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || path == except {
			return err
		}
		text, err := os.ReadFile(path)
		if holdsMark(text) || holdsMark([]byte(path)) {
			t.Errorf("the secret is in %s", path)
		}
		return err
	}))
}

// TestAKillLeavesTheCredentialStoreWhole kills `auth connect`, and calls that
// refresh, at moments spread over the time that each takes.
func TestAKillLeavesTheCredentialStoreWhole(t *testing.T) {
	// Not parallel: its kills are aimed by how long the last calls took.
	var mu sync.Mutex
	issued, sent, refreshedWith := 0, "", ""
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.URL.Path != "/token" {
			if r.Header.Get("X-Check") != "" {
				sent = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			}
			answerOK(w, r)
			return
		}
		// Each token has expired by the next call, which so shows what was stored.
		issued++
		refreshedWith = r.FormValue("refresh_token")
		fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","expires_in":0.001}`, issued)
	})
	seen := func() (int, string, string) {
		mu.Lock()
		defer mu.Unlock()
		return issued, sent, refreshedWith
	}
	u := withThings(t, api, "ERRAND_KEYRING=off")
	check(t, u.Configure("things", `{"auth": {"type": "oauth2", "token_url": "`+api+`/token"}}`))
	draw := rand.New(rand.NewPCG(5, 5))
	// The span follows the command's length, so that about half of the kills come before it has stored anything.
	span := 20 * time.Millisecond
	killed := func(stdin string, args ...string) {
		cmd := u.Command(t.Context(), args...)
		cmd.Stdin = strings.NewReader(stdin)
		check(t, cmd.Start())
		time.Sleep(span/2 + time.Duration(draw.Int64N(int64(span/2))))
		_ = cmd.Process.Signal(syscall.SIGKILL) // it may have ended
		_ = cmd.Wait()
	}
	counts := map[string]int{}
	tally := func(what string, isOld, isNew bool) {
		switch {
		case isOld:
			counts[what+" old"]++
			span += span / 5
		case isNew:
			counts[what+" new"]++
			span -= span / 6
		default:
			n, key, refresh := seen()
			t.Fatalf("after a kill in %s: %d issued, sent %q, refreshed with %q", what, n, key, refresh)
		}
	}

	for range 30 { // the first connect also makes the key
		check(t, os.RemoveAll(filepath.Join(u.Home, "credentials")))
		killed("first-key", "auth", "connect", "things")
		exit := u.start("exec", "things.list").Wait().Exit
		tally("the first connect", exit == 3, exit == 0)
		u.expect(0, u.piped("key-0", "auth", "connect", "things"))
	}
	for n, old := 1, "key-0"; n <= 60; n++ {
		killed(fmt.Sprint("key-", n), "auth", "connect", "things")
		u.exec("things.list", "--header", "X-Check=1")
		_, key, _ := seen()
		tally("connect", key == old, key == fmt.Sprint("key-", n))
		old = key
	}
	u.expect(0, u.piped(`{"refresh_token":"refresh-0"}`, "auth", "connect", "things"))
	for range 60 {
		before, _, _ := seen()
		killed("", "exec", "things.list")
		u.exec("things.list")
		_, _, refresh := seen()
		tally("a refresh", refresh == fmt.Sprint("refresh-", before), refresh == fmt.Sprint("refresh-", before+1))
	}
	if t.Log(counts); len(counts) != 6 {
		t.Error("the kills did not fall on both sides of each save")
	}
	u.run("doctor")
}
