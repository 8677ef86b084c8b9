//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	osuser "os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// servers are the programs that the suite has started.
type servers struct {
	mu    sync.Mutex
	stops []func()
}

// start runs a server until the suite ends, and returns once readyURL answers.
func (s *servers) start(cmd *exec.Cmd, readyURL string) error {
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &log, &log, time.Second
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL // a test that panics or times out runs no cleanup
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w (e2e/run installs the servers)", err)
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	stop := func() { _ = cmd.Process.Kill(); <-exited }
	s.atEnd(stop)

	client, late := &http.Client{Timeout: 5 * time.Second}, time.After(2*time.Minute)
	for {
		if resp, err := client.Get(readyURL); err == nil {
			return resp.Body.Close()
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-exited:
		case <-late:
			stop()
		}
		return fmt.Errorf("%s never answered at %s:\n%s", cmd.Path, readyURL, &log)
	}
}

func (s *servers) atEnd(stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops = append(s.stops, stop)
}

func (s *servers) stop() {
	for _, stop := range s.stops {
		stop()
	}
}

// freeAddress returns a loopback address that nothing listens on.
func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// unprivileged returns a folder, and the identity to run in it, for a server
// that refuses to run as root.
func unprivileged(name string) (string, *syscall.Credential, error) {
	dir := filepath.Join(suite.Dir, name)
	if err := os.Mkdir(dir, 0o700); err != nil || os.Geteuid() != 0 {
		return dir, nil, err
	}
	nobody, err := osuser.Lookup("nobody")
	if err != nil {
		return "", nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid) // both are numbers on Unix
	gid, _ := strconv.Atoi(nobody.Gid)
	return dir, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, cmp.Or(os.Chmod(suite.Dir, 0o711), os.Chown(dir, uid, gid))
}

func startStripeMock() (url string, err error) {
	addr, err := freeAddress()
	if err != nil {
		return "", err
	}
	// Without an HTTPS address of its own it would listen on every interface.
	cmd := exec.Command(suite.Program("stripe-mock"), "-http-addr", addr, "-https-addr", "127.0.0.1:0")
	return "http://" + addr, suite.servers.start(cmd, "http://"+addr)
}

// gitea is a running Gitea, with an administrator named ada.
type gitea struct{ url, token string }

const giteaConfig = `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
DOMAIN = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
; Several tests write at once.
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

func startGitea(name string) (*gitea, error) {
	dir, identity, err := unprivileged(name)
	if err != nil {
		return nil, err
	}
	addr, err := freeAddress()
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(addr)
	// A copy, since the checkout may be in a folder that only root can enter.
	program, config := filepath.Join(dir, "gitea"), filepath.Join(dir, "app.ini")
	if out, err := exec.Command("cp", suite.Program("gitea"), program).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s(e2e/run installs the servers)", err, out)
	}
	if err := os.WriteFile(config, fmt.Appendf(nil, giteaConfig, port), 0o600); err != nil {
		return nil, err
	}
	if identity != nil {
		if err := cmp.Or(os.Chmod(program, 0o755), os.Chown(config, int(identity.Uid), int(identity.Gid))); err != nil {
			return nil, err
		}
	}
	command := func(args string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--work-path", dir, "--config", config}, strings.Fields(args)...)...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: identity}
		cmd.Env = []string{"HOME=" + dir, "USER=git", "PATH=" + os.Getenv("PATH")}
		return cmd
	}
	var out []byte
	for _, args := range []string{
		"migrate",
		"admin user create --admin --username ada --random-password --email ada@example.com --must-change-password=false",
		"admin user generate-access-token --username ada --scopes all --raw",
	} {
		if out, err = command(args).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("gitea %s: %w\n%s", args, err, out)
		}
	}
	text := strings.TrimSpace(string(out)) // the token is the last line
	g := &gitea{url: "http://" + addr, token: text[strings.LastIndexByte(text, '\n')+1:]}
	return g, suite.servers.start(command("web"), g.url+"/api/healthz")
}

// get asks Gitea itself, so that errand is not its own witness.
func (g *gitea) get(path string) ([]byte, error) {
	req, err := http.NewRequest(http.MethodGet, g.url+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "token "+g.token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", path, resp.Status)
	}
	return io.ReadAll(resp.Body)
}
