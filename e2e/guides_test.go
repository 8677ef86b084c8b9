//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand/internal/testing/manual"
)

// TestGuides follows each guide as a new user would. docs/examples.md has the conventions.
func TestGuides(t *testing.T) {
	t.Parallel()
	pages, err := manual.Pages(suite.Path("."))
	check(t, err)
	check(t, suite.Install(t.Context(), "nodejs", "sdk-python", "mcp-servers"))
	followed := 0
	for _, page := range pages {
		if !page.IsGuide() {
			continue
		}
		followed++
		t.Run(strings.TrimSuffix(path.Base(page.Name), ".md"), func(t *testing.T) {
			t.Parallel()
			steps, err := page.Steps()
			check(t, err)
			n := newNewcomer(t, page)
			for _, step := range steps {
				if step.File != "" {
					n.save(step)
				} else {
					n.run(step)
				}
			}
		})
	}
	if followed == 0 {
		t.Error("no guide was found")
	}
}

// buildPackages returns the folder of the npm and Python packages, which carry the suite's binary.
var buildPackages = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(suite.Dir, "packages")
	pack := exec.Command(suite.Path(".tools/sdk-python/bin/python"), suite.Path("sdk/pack"), "--out", dir, suite.Binary)
	pack.Env = append(os.Environ(), "PATH="+suite.Path(".tools/nodejs/bin")+":"+os.Getenv("PATH"))
	if out, err := pack.CombinedOutput(); err != nil {
		return "", fmt.Errorf("packing: %w\n%s", err, out)
	}
	return dir, nil
})

// newcomer has the built programs, an empty folder and a new home.
type newcomer struct {
	*terminal
	// ports maps each port of the page to a free one.
	ports map[string]string
	// said is all that the lines have printed.
	said string
}

func newNewcomer(t *testing.T, page manual.Page) *newcomer {
	var text string
	for _, block := range page.Blocks {
		text += block.Text
	}
	if strings.Contains(text, "errand-server") {
		_, err := buildServer() // beside errand
		check(t, err)
	}
	n := &newcomer{ports: map[string]string{}}
	for _, m := range regexp.MustCompile(`127\.0\.0\.1:(\d+)`).FindAllStringSubmatch(text, -1) {
		address, err := freeAddress()
		check(t, err)
		_, n.ports[m[1]], _ = strings.Cut(address, ":")
	}
	trap := serve(t, func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the guide tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	})
	dir := newUser(t).Dir
	home := filepath.Dir(dir)
	if strings.Contains(text, "~/packages") {
		packages, err := buildPackages()
		check(t, err)
		check(t, os.Symlink(packages, filepath.Join(home, "packages")))
	}
	programs := []string{
		suite.Dir, suite.Path("e2e/testdata/guides"), suite.Path(".tools/nodejs/bin"),
		suite.Path(".tools/sdk-python/bin"), "/usr/bin", "/bin",
	}
	n.terminal = newTerminal(t, dir, []string{
		"HOME=" + home, "PATH=" + strings.Join(programs, ":"), "USER=you", "LANG=C.UTF-8", "TERM=dumb", "NO_COLOR=1",
		"ERRAND_KEYRING=off", "HTTP_PROXY=" + trap, "HTTPS_PROXY=" + trap, "NO_PROXY=127.0.0.1",
		"npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false", "PIP_NO_INDEX=1",
	})
	return n
}

func (n *newcomer) withFreePorts(text string) string {
	return regexp.MustCompile(`\b\d+\b`).ReplaceAllStringFunc(text, func(number string) string {
		if free, ok := n.ports[number]; ok {
			return free
		}
		return number
	})
}

func (n *newcomer) save(step manual.Step) {
	dir, _ := n.enter(`printf %s "$PWD"`)
	file, text := filepath.Join(dir, step.File), []byte(n.withFreePorts(step.Text))
	if step.Merge {
		old, err := os.ReadFile(file)
		check(n.t, err)
		members := decode[map[string]any](n.t, []byte("{"+string(text)+"}"))
		text, err = json.MarshalIndent(merged(decode[map[string]any](n.t, old), members), "", "  ")
		check(n.t, err)
	}
	check(n.t, os.MkdirAll(filepath.Dir(file), 0o700))
	check(n.t, os.WriteFile(file, text, 0o600))
}

func merged(old, added any) any {
	into, wasObject := old.(map[string]any)
	members, isObject := added.(map[string]any)
	if !wasObject || !isObject {
		return added
	}
	for name, value := range members {
		into[name] = merged(into[name], value)
	}
	return into
}

func (n *newcomer) run(step manual.Step) {
	start := len(n.said)
	for i, line := range step.Lines {
		text, want := manual.PasteIDs(n.withFreePorts(line.Text), n.said), 0
		if i == len(step.Lines)-1 {
			want = step.Exit
		}
		var printed string
		var exit int
		if strings.HasSuffix(text, "&") {
			printed = n.startServer(text)
		} else {
			printed, exit = n.enter(text)
		}
		n.said += printed
		n.t.Logf("$ %s\n%s", text, printed)
		if exit != want {
			n.t.Fatalf("%s: the line above exits with %d, not %d", step.At, exit, want)
		}
	}
	if shown := n.withFreePorts(step.Shown); shown != "" && !manual.Shows(shown, n.said[start:]) {
		n.t.Errorf("%s: that is not what the page shows:\n%s", step.At, shown)
	}
}

// startServer waits as a person would, until the server is up.
func (n *newcomer) startServer(line string) (printed string) {
	before := n.openPorts()
	printed, _ = n.enter(line)
	for start := time.Now(); n.openPorts() <= before; time.Sleep(50 * time.Millisecond) {
		more, gone := n.enter("kill -0 $!")
		if printed += more; gone != 0 || time.Since(start) > time.Minute {
			n.t.Fatalf("%s opened no port of the page:\n%s", line, printed)
		}
	}
	return printed
}

func (n *newcomer) openPorts() (open int) {
	for _, port := range n.ports {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
			open++
			conn.Close()
		}
	}
	return open
}
