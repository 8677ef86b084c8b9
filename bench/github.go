package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/errand/errand/e2e/rig"
)

const (
	token = "a-token-for-the-benchmark"
	// Every timed command must print this, which only the server knows.
	proof = "answered-by-the-server"
)

// newServer returns an unstarted stand-in for GitHub, which answers any
// request that has the token with about 1 kB of JSON.
func newServer() *httptest.Server {
	reply := fmt.Sprintf(`{"id":1,"name":%q,"topics":[%s"last"]}`, proof, strings.Repeat(`"a-topic-name",`, 64))
	return httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply)
	}))
}

// github returns a project with all of GitHub's tools enabled, served at url.
func (b *bench) github(ctx context.Context, url string) (*rig.Project, error) {
	p, err := b.Project()
	if err != nil {
		return nil, err
	}
	p.Env = []string{"GITHUB_TOKEN=" + token}
	if err := p.Import(ctx, "github", b.GitHub(), url); err != nil {
		return nil, err
	}
	return p, p.Configure("github", `{"auth": {"type": "bearer"}}`)
}

// twoGitHubs returns two such projects at the provider. Each has its own store, so neither folds the other's log.
func (b *bench) twoGitHubs(ctx context.Context) (first, second *rig.Project, err error) {
	if first, err = b.github(ctx, b.provider); err == nil {
		second, err = b.github(ctx, b.provider)
	}
	return first, second, err
}

func setRules(p *rig.Project, rules ...string) error {
	text := `{"policies":[` + strings.Join(rules, ",\n") + "]}\n"
	return os.WriteFile(filepath.Join(p.Dir, ".errand", "integrations", "policies.json"), []byte(text), 0o600)
}

// checkAudit fails unless each timed call has left a row.
func (b *bench) checkAudit(ctx context.Context, p *rig.Project) error {
	audit, err := p.Audit(ctx)
	if err == nil && len(audit) < b.runs {
		return fmt.Errorf("%d calls left %d audit rows", b.runs, len(audit))
	}
	return err
}

func execTrial(ctx context.Context, p *rig.Project, tool string, more ...string) trial {
	args := append([]string{"exec", tool, "--param", "owner=octo", "--param", "repo=hello"}, more...)
	return func() (time.Duration, error) { return timeCommand(p.Command(ctx, args...), proof) }
}

// besideCurl times a whole read by errand and the same read by curl, and
// checks that errand audited each of its own.
func (b *bench) besideCurl(
	ctx context.Context, p *rig.Project, url string, curlArgs ...string,
) (ours, curls timing, err error) {
	curl, err := exec.LookPath("curl")
	if err != nil {
		return nil, nil, err
	}
	args := append([]string{"--disable", "--silent", "--show-error", "--fail",
		"--header", "Authorization: Bearer " + token, url + "/repos/octo/hello"}, curlArgs...)
	ours, curls, err = interleave(b.runs, execTrial(ctx, p, "github.repos.get"), func() (time.Duration, error) {
		cmd := exec.CommandContext(ctx, curl, args...)
		cmd.Env = []string{}
		return timeCommand(cmd, proof)
	})
	if err != nil {
		return nil, nil, err
	}
	return ours, curls, b.checkAudit(ctx, p)
}
