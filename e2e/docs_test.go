//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/door/cli"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/manual"
)

// TestWalkThroughs gives bash each block of the docs and the help that calls a tool
// of the shop or of GitHub. A page's blocks share a project, and run in order.
func TestWalkThroughs(t *testing.T) {
	t.Parallel()
	pages, err := manual.Pages(suite.Path("."))
	check(t, err)
	var ran []string
	for _, page := range append(pages, manual.Help(cli.Tree())...) {
		var lines []manual.Line
		for _, block := range page.Blocks {
			if more := walkThrough(block); more != nil && page.Name != manual.Reference && !page.IsGuide() {
				lines, ran = append(lines, more...), append(ran, block.At)
			}
		}
		if lines == nil {
			continue
		}
		t.Run(page.Name, func(t *testing.T) {
			r := newReader(t)
			r.prepare(lines)
			for _, line := range lines {
				r.follow(line.Text)
			}
		})
	}
	t.Log("ran", strings.Join(ran, ", "))
	if len(ran) < 8 || !strings.HasPrefix(ran[0], "README.md") {
		t.Errorf("the README, or other walk-throughs, are missing from %v", ran)
	}
}

// walkThrough returns the lines of a block that can be followed as it stands: it names a
// tool that the reader has, and no command in it needs a person, another provider or a server.
func walkThrough(block manual.Block) []manual.Line {
	lines, err := manual.Lines(block.Text)
	if err != nil || !block.IsShell() {
		return nil
	}
	starts := regexp.MustCompile(`^errand (exec (shop\.|github\.|--batch calls\.jsonl)|get (github|openapi\.yaml --name shop)$|tools call shop_)`)
	unfit := regexp.MustCompile(`^errand-server|^errand (auth|login|logout|whoami|ui|mcp|search|plan|runs)\b|://|<\w+>`)
	names := regexp.MustCompile(`^errand (get|exec) ([^-]\S*)`)
	known := regexp.MustCompile(`^(github|openapi\.yaml|github\..*|shop\.(orders|payments)\.[a-z]+)$`)
	started := false
	for _, line := range lines {
		if len(line.Calls) == 0 && !strings.HasPrefix(line.Text, "#") || strings.Contains(line.Text, "://") {
			return nil
		}
		for _, call := range line.Calls {
			text := strings.Join(call, " ")
			if m := names.FindStringSubmatch(text); unfit.MatchString(text) || m != nil && !known.MatchString(m[2]) {
				return nil
			}
			started = started || starts.MatchString(text)
		}
	}
	if !started {
		return nil
	}
	return lines
}

// reader follows a page. Every address that errand could reach is this test's.
type reader struct {
	user
	endpoint string
	// said is all that the commands have printed.
	said string
}

func newReader(t *testing.T) *reader {
	shop := &fakeapi.Provider{}
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/raw.githubusercontent.com/github/"):
			http.ServeFile(w, r, suite.GitHub())
		case !strings.HasPrefix(r.URL.Path, "/repos/"):
			shop.ServeHTTP(w, r)
		case r.Header.Get("Authorization") != "Bearer readers-token":
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "s"):
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `[{"title":"It broke"}]`)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"number":1,"stargazers_count":7}`)
		}
	})
	for range 7 { // the examples read order 7
		resp, err := http.Post(endpoint+"/orders", "application/json", strings.NewReader(`{"item":"tea"}`))
		check(t, err)
		resp.Body.Close()
	}
	trap := serve(t, func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("an example tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	})
	u := newUser(t, "GITHUB_TOKEN=readers-token", "ERRAND_MIRROR_URL="+endpoint, "ERRAND_DIRECTORY_URL="+trap,
		"HTTP_PROXY="+trap, "HTTPS_PROXY="+trap, "PATH="+filepath.Dir(suite.Binary)+":"+os.Getenv("PATH"))
	check(t, os.WriteFile(filepath.Join(u.Dir, "openapi.yaml"), fakeapi.Description, 0o600))
	check(t, os.WriteFile(filepath.Join(u.Dir, "calls.jsonl"), []byte(`{"tool":"shop.orders.create","args":{"item":"tea"}}`), 0o600))
	check(t, os.WriteFile(filepath.Join(u.Dir, "rows.csv"), []byte("item\ntea\n"), 0o600))
	return &reader{user: u, endpoint: endpoint}
}

// prepare imports what a page takes for granted: a provider that it uses before any `errand get`.
func (r *reader) prepare(lines []manual.Line) {
	var before string
	for _, line := range lines {
		if strings.HasPrefix(line.Text, "errand get ") {
			break
		}
		before += line.Text
	}
	if strings.Contains(before, "github") {
		check(r.t, r.Import(r.t.Context(), "github", "github", r.endpoint))
	}
	if strings.Contains(before, "shop") || strings.Contains(before, "--batch") {
		check(r.t, r.Import(r.t.Context(), "shop", "openapi.yaml", r.endpoint))
	}
}

// follow runs a line. It must exit with 0, or as its comment says: "# exits with 4".
func (r *reader) follow(line string) {
	r.t.Helper()
	line = manual.PasteIDs(line, r.said)
	want := manual.ExitCode(line)
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", line)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.Dir, r.Command(ctx).Env, time.Second
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != want {
		r.t.Fatalf("%s: want exit %d: %v\n%s", line, want, err, out)
	}
	r.said += string(out)
	if _, file, ok := strings.Cut(line, " > "); ok {
		saved, _ := os.ReadFile(filepath.Join(r.Dir, file)) // a > in an argument names no file
		r.said += string(saved)
	}
	if strings.Contains(line, "errand get ") {
		r.pointHome()
	}
}

// pointHome moves every imported provider to loopback, before a tool is called.
func (r *reader) pointHome() {
	text, err := os.ReadFile(filepath.Join(r.Dir, ".errand", "integrations", "manifest.json"))
	check(r.t, err)
	for key := range decode[map[string]json.RawMessage](r.t, text) {
		provider, _, _ := strings.Cut(key, ".")
		check(r.t, r.Configure(provider, fmt.Sprintf(`{"production_endpoint":%q,"sandbox_endpoint":%[1]q,"pin_endpoint":true}`, r.endpoint)))
	}
}

// The example of docs/development.md.
func TestReadRecovers(t *testing.T) {
	t.Parallel()
	p := newProxy(t, serve(t, answerOK))
	u := withThings(t, p.url) // a new project and ERRAND_HOME, with two tools
	p.inject(unavailable, reset)
	if a := u.exec("things.list"); a.Attempts != 3 {
		t.Errorf("got %+v", a)
	}
	u.auditMatches(p)
}
