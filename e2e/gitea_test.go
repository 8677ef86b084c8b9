//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// Gitea's description says only in prose that the key needs a prefix.
const giteaAuth = `{"auth": {"type": "api_key", "in": "header", "name": "Authorization", "prefix": "token "}}`

type issue struct {
	ID, Number int
	Title      string
}

// withGitea starts from an empty folder, imports the live description, and creates a repository.
func withGitea(t *testing.T, repo string) (user, *gitea) {
	t.Helper()
	g, err := suite.gitea()
	check(t, err)
	u := newUser(t, "GITEA_API_KEY="+g.token)
	u.run("get", g.url+"/swagger.v1.json", "--name", "gitea")
	u.run("add", "gitea.create_current_user_repo", "gitea.repo_get", "gitea.issue_*")
	check(t, u.Configure("gitea", giteaAuth))
	if a := u.exec("gitea.create_current_user_repo", "--input", "name="+repo, "--input", "private=true"); a.Status != 201 {
		t.Fatalf("creating the repository: %+v", a)
	}
	return u, g
}

func TestGiteaIsSearchedAndOutlined(t *testing.T) {
	t.Parallel()
	u, _ := withGitea(t, "outlined")
	for _, intent := range []string{"close an issue", "assign an issue to someone"} {
		found := decode[struct {
			Capabilities []struct {
				ID    string `json:"canonical_id"`
				Needs []string
			}
		}](t, u.run("discover", intent, "--json").Stdout).Capabilities
		if len(found) == 0 || found[0].ID != "gitea.issue_edit_issue" || len(found[0].Needs) == 0 {
			t.Errorf("%q found %+v", intent, found)
		}
	}

	check(t, u.Configure("gitea", `{"shape": {"gitea.issue_*": {"pin": {"params.owner": "ada", "params.repo": "outlined"}}}}`))
	made := u.exec("gitea.issue_create_issue", "--input", "title=Pinned")
	returns := decode[[1]struct{ Returns string }](t, u.run("info", "gitea.issue_create_issue", "--json").Stdout)[0].Returns
	fields := decode[map[string]any](t, made.Data)
	for name := range fields {
		if !regexp.MustCompile(`[{,]` + name + `[?:,}]`).MatchString(returns) {
			t.Errorf("the reply has %s, and the outline is %s", name, returns)
		}
	}
	if fields["title"] != "Pinned" {
		t.Errorf("the pinned call gave %+v", made)
	}
}

// behindProxy moves a user to a proxy in front of Gitea, and to an empty audit.
func behindProxy(u user, g *gitea) *proxy {
	p := newProxy(u.t, g.url)
	check(u.t, u.Configure("gitea", fmt.Sprintf(`{"production_endpoint": %q}`, p.url+"/api/v1")))
	u.Home += "-proxied"
	return p
}

func inRepo(repo, tool string, more ...string) []string {
	return append([]string{tool, "--param", "owner=ada", "--param", "repo=" + repo}, more...)
}

func (g *gitea) issues(t *testing.T, repo string) []issue {
	t.Helper()
	text, err := g.get("/api/v1/repos/ada/" + repo + "/issues")
	check(t, err)
	return decode[[]issue](t, text)
}

func TestGiteaImportsWhole(t *testing.T) {
	t.Parallel()
	u, g := withGitea(t, "whole")
	text, err := g.get("/swagger.v1.json")
	check(t, err)
	u.hasOperations(operations(t, decode[map[string]any](t, text)))
}

// The address of an attachment's contents is not in Gitea's description.
const attachmentsDescription = `
openapi: 3.1.0
info: {title: Attachments, version: "1"}
paths:
  /attachments/{uuid}:
    get:
      operationId: download
      parameters: [{name: uuid, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: The file, content: {application/octet-stream: {}}}}
`

func TestGiteaIssueWithAttachment(t *testing.T) {
	t.Parallel()
	const repo, title = "attachments", `Zoë's "first" issue & <more>`
	u, g := withGitea(t, repo)
	created := decode[issue](t, u.exec(inRepo(repo, "gitea.issue_create_issue", "--input", "title="+title)...).Data)
	if held := g.issues(t, repo); created.Title != title || !slices.Equal(held, []issue{created}) {
		t.Fatalf("errand returned %+v, and Gitea holds %+v", created, held)
	}

	contents := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(contents)
	check(t, os.WriteFile(filepath.Join(u.Dir, "trace.zip"), contents, 0o600))
	uploaded := decode[struct{ Name, UUID string }](t, u.exec(inRepo(repo, "gitea.issue_create_issue_attachment",
		"--param", fmt.Sprint("index=", created.Number), "--input", "attachment=@trace.zip")...).Data)
	held, err := g.get("/attachments/" + uploaded.UUID)
	check(t, err)
	if uploaded.Name != "trace.zip" || !bytes.Equal(held, contents) {
		t.Errorf("Gitea holds %d bytes named %q, which are not the file", len(held), uploaded.Name)
	}

	check(t, u.Define(t.Context(), "files", attachmentsDescription, g.url))
	check(t, u.Configure("files", giteaAuth))
	u.Env = append(u.Env, "FILES_API_KEY="+g.token)
	u.exec("files.download", "--param", "uuid="+uploaded.UUID, "--output", "copy.zip")
	saved, err := os.ReadFile(filepath.Join(u.Dir, "copy.zip"))
	check(t, err)
	if !bytes.Equal(saved, contents) {
		t.Errorf("the download has %d bytes, which are not the file", len(saved))
	}
}

func TestGiteaReadsSurviveFaults(t *testing.T) {
	t.Parallel()
	const repo = "faults"
	u, g := withGitea(t, repo)
	p := behindProxy(u, g)
	check(t, u.Configure("gitea", `{"execution_policy": {"base_delay_ms": 5}}`))
	// A reset after a 503 or a 429 falls on a reused connection, where net/http would resend unseen.
	for _, script := range [][]mishap{
		{}, {unavailable}, {throttle}, {reset}, {dropReply},
		{unavailable, reset}, {throttle, dropReply}, {reset, reset, reset}, {unavailable, throttle, reset},
	} {
		p.inject(script...)
		a := u.exec(inRepo(repo, "gitea.repo_get")...)
		if name := decode[struct{ Name string }](t, a.Data).Name; name != repo || a.Attempts != len(script)+1 {
			t.Errorf("after %v: got %q in %d attempts", script, name, a.Attempts)
		}
	}
	p.inject(reset, throttle, reset, unavailable)
	if a := u.execFails("provider_unavailable", "failed", inRepo(repo, "gitea.repo_get")...); a.Attempts != 4 || a.Status != 503 {
		t.Errorf("want the last of 4 attempts, got %+v", a)
	}
	u.auditMatches(p)
}

// noConfirm leaves a lost reply to a person, where the preset would settle it.
const noConfirm = `{"execution_policy": {"confirm": false}}`

func TestGiteaLostReplyIsNotRepeated(t *testing.T) {
	t.Parallel()
	const repo = "lost"
	u, g := withGitea(t, repo)
	p := behindProxy(u, g)
	check(t, u.Configure("gitea", noConfirm))
	create := inRepo(repo, "gitea.issue_create_issue", "--input", "title=Only once")

	p.inject(dropReply)
	first := u.execFails("network", "unknown", create...)
	again := u.execFails("outcome_unknown", "unknown", create...)
	if first.Retryable || again.Retryable {
		t.Errorf("an unknown write invites a retry: %+v, then %+v", first, again)
	}
	for _, want := range []string{"calls resolve " + first.CallID, "--again"} {
		if !strings.Contains(again.Error+again.Action, want) {
			t.Errorf("the refusal does not name %q: %+v", want, again)
		}
	}
	if held, seen := g.issues(t, repo), p.requests(); len(held) != 1 || len(seen) != 1 {
		t.Fatalf("want one request and one issue, got %q and %+v", seen, held)
	}

	u.exec(append(create, "--again")...)
	if held := g.issues(t, repo); len(held) != 2 {
		t.Errorf("want a second issue from --again, got %+v", held)
	}
	u.auditMatches(p)
}

const confirmIssue = `{"execution_policy": {"base_delay_ms": 5, "tools": {"gitea.issue_create_issue": {"confirm": {
	"tool": "gitea.issue_list_issues",
	"args": "{params: {owner: .params.owner, repo: .params.repo}}",
	"found": "first(.[] | select(.title == $args.body.title and .created_at >= $started_at))"}}}}}`

func TestGiteaConfirmSettlesLostReply(t *testing.T) {
	t.Parallel()
	const repo = "confirm"
	u, g := withGitea(t, repo)
	p := behindProxy(u, g)
	check(t, u.Configure("gitea", confirmIssue))
	create := inRepo(repo, "gitea.issue_create_issue", "--input", "title=Only once")

	p.inject(dropReply, unavailable) // the read that confirms has a fault of its own
	a := u.exec(create...)
	if got, held := decode[issue](t, a.Data), g.issues(t, repo); !slices.Equal(held, []issue{got}) {
		t.Fatalf("errand returned %+v, and Gitea holds %+v", got, held)
	}
	if calls := u.calls(); len(calls) != 1 || calls[0].ID != a.CallID || calls[0].Outcome != "succeeded" {
		t.Errorf("the journal has %+v", calls)
	}

	// That issue is no proof of a later call that never arrived. Times are in whole seconds.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	p.inject(reset)
	u.execFails("network", "unknown", create...)
	if held := g.issues(t, repo); len(held) != 1 {
		t.Errorf("want one issue still, got %+v", held)
	}
	u.auditMatches(p)
}
