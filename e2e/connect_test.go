//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// giteaCustomer is a customer of the example app, with an account and an OAuth client on their own Gitea server.
type giteaCustomer struct {
	name     string
	server   *gitea
	clientNo int
	Password string `json:"password"`
	Site     string `json:"site"`
	ClientID string `json:"client_id"`
	Secret   string `json:"client_secret"`
}

// administer acts on Gitea itself, as its admin.
func (g *gitea) administer(t *testing.T, route, body string) []byte {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, g.url+"/api/v1"+path, strings.NewReader(body))
	check(t, err)
	req.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode >= 300 {
		t.Fatalf("%s: %s %s %v", route, resp.Status, answer, err)
	}
	return answer
}

func newGiteaCustomer(t *testing.T, name string, g *gitea, s *site) *giteaCustomer {
	c := &giteaCustomer{name: name, server: g, Password: name + "-s3cret-Word", Site: g.url}
	g.administer(t, "POST /admin/users", fmt.Sprintf(`{"username":%q,"email":"%[1]s@example.com","password":%q,
		"must_change_password":false}`, name, c.Password))
	made := g.administer(t, "POST /user/applications/oauth2", fmt.Sprintf(`{"name":"Repos","confidential_client":true,
		"redirect_uris":["%s/connect/callback"]}`, s.url))
	check(t, json.Unmarshal(made, c))
	c.clientNo = decode[struct{ ID int }](t, made).ID
	return c
}

func (c *giteaCustomer) host() string { return strings.TrimPrefix(c.server.url, "http://") }

// repos asks Gitea itself.
func (c *giteaCustomer) repos(t *testing.T) string {
	return fmt.Sprint(decode[[]struct{ Name string }](t, c.server.administer(t, "GET /users/"+c.name+"/repos", "")))
}

// signIn starts with no cookies, as another person's browser would.
func (c *giteaCustomer) signIn(b browser, app string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{})
	check(b.t, err)
	b.open(app)
	b.write("[name=name]", c.name)
	b.write("[name=password]", c.Password+"\r")
	b.await("form[action='/connect'], form[action='/repos']")
}

// consent goes from a link's page to Gitea's, signs in there, and grants access.
func (c *giteaCustomer) consent(b browser) {
	b.t.Helper()
	b.await("form:not([action]) button")
	b.see("main", "Connect Gitea", c.host())
	b.click("form:not([action]) button")
	b.write("#user_name", c.name)
	b.write("#password", c.Password+"\r")
	b.click("#authorize-app")
}

func startExampleApp(t *testing.T, s *site, address, program, token string, customers ...*giteaCustomer) {
	byName := map[string]*giteaCustomer{}
	for _, c := range customers {
		byName[c.name] = c
	}
	text, err := json.Marshal(byName)
	check(t, err)
	cmd := exec.Command(program, "-listen", address)
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{"HOME=" + cmd.Dir, "ERRAND_URL=" + s.url, "ERRAND_TOKEN=" + token}, s.trust...)
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "customers.json"), text, 0o600))
	check(t, suite.servers.start(cmd, "http://"+address+"/"))
}

func TestCustomersConnectTheirOwnGiteaServers(t *testing.T) {
	t.Parallel()
	var second *gitea
	var unstarted, unbuilt error
	var meanwhile sync.WaitGroup
	program := filepath.Join(t.TempDir(), "repos")
	meanwhile.Go(func() { second, unstarted = startGitea("second-gitea") })
	meanwhile.Go(func() {
		build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./examples/repos")
		build.Dir, build.Env = suite.Path("."), append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			unbuilt = fmt.Errorf("%w: %s", err, out)
		}
	})
	first, err := suite.gitea()
	meanwhile.Wait()
	check(t, cmp.Or(err, unstarted, unbuilt))
	address, err := freeAddress()
	check(t, err)
	app := "http://" + address

	owner := newUser(t, teamEnv(t, sharedPostgres(t))...)
	owner.run("get", first.url+"/swagger.v1.json", "--name", "gitea")
	owner.run("add", "gitea.user_current_list_repos", "gitea.create_current_user_repo")
	check(t, owner.Configure("gitea", fmt.Sprintf(`{"production_endpoint": "https://your-server.example.com/api/v1",
		"tenant_endpoints": [%q, %q]}`, first.url, second.url)))
	tooling := filepath.Join(owner.Dir, ".errand", "tooling.json")
	text, err := os.ReadFile(tooling)
	check(t, err)
	links := fmt.Sprintf(`{"links": {"return_to": ["%s/connected"]},`, app)
	check(t, os.WriteFile(tooling, []byte(strings.Replace(string(text), "{", links, 1)), 0o600))

	s := newSite(owner, siteOptions{replicas: 2})
	token := s.token("repos", "--role", "app")
	acme, zenith := newGiteaCustomer(t, "acme", first, s), newGiteaCustomer(t, "zenith", second, s)
	startExampleApp(t, s, address, program, token, acme, zenith)
	states := func(want string) {
		t.Helper()
		_, list := s.do(t, token, "GET /v1/connections", "")
		got := fmt.Sprint(decode[struct {
			Connections []struct{ Tenant, State string }
		}](t, list).Connections)
		if got != want {
			t.Fatalf("the connections are %s, want %s", got, want)
		}
	}
	b := newBrowser(t)

	// Eve forwards her link to a customer, who consents.
	_, made := s.do(t, token, "POST /v1/tenants/eve/connections/gitea/link", fmt.Sprintf(
		`{"return_to":"%s/connected","base_url":%q,"client_id":%q,"client_secret":%q}`, app,
		zenith.Site, zenith.ClientID, zenith.Secret))
	zenith.signIn(b, app)
	b.open(decode[struct{ URL string }](t, made).URL)
	zenith.consent(b)
	b.await("main > [role=alert]")
	b.see("main", "the link was made for someone else")
	states("[]")

	// Gitea remembers that consent, so zenith's own link goes straight through.
	b.open(app)
	b.click("form[action='/connect'] button")
	b.click("form:not([action]) button")
	b.write("form[action='/repos'] [name=name]", "plans-of-zenith\r")
	b.await("li a")
	b.see("ul", "zenith/plans-of-zenith")

	acme.signIn(b, app)
	b.click("form[action='/connect'] button")
	acme.consent(b)
	b.write("form[action='/repos'] [name=name]", "plans-of-acme\r")
	b.await("li a")
	b.see("ul", "acme/plans-of-acme")
	states("[{acme ready} {zenith ready}]")
	if got := acme.repos(t) + zenith.repos(t); got != "[{plans-of-acme}][{plans-of-zenith}]" {
		t.Errorf("the servers hold %s", got)
	}

	for c, other := range map[*giteaCustomer]*giteaCustomer{acme: zenith, zenith: acme} {
		own, all := s.token(c.name, "--role", "admin", "--tenant", c.name), ""
		for _, path := range strings.Fields(`/v1/connections /v1/credentials /v1/credentials?all=true /v1/calls /v1/limits
			/v1/audit/calls /v1/audit/network /v1/audit/stats /v1/tools?kind=integrations /v1/discover?intent=repos
			/v1/tools/gitea.user_current_list_repos?text=true /console/api/tenants /console/api/integrations
			/console/api/calls /console/api/needs-you`) {
			status, answer := s.do(t, own, "GET "+path, "")
			all += string(answer)
			if status != http.StatusOK || strings.Contains(all, other.host()) || strings.Contains(all, other.name) {
				t.Fatalf("%s told %s: %d %s", path, c.name, status, answer)
			}
		}
		if status, _ := s.do(t, own, "GET /v1/tenants/"+other.name+"/connections", ""); status != http.StatusForbidden ||
			!strings.Contains(all, c.host()) {
			t.Errorf("%s got %d for the other's connections, or was not shown their own", c.name, status)
		}
	}

	// A customer's admin removes the client from their server.
	acme.server.administer(t, fmt.Sprint("DELETE /user/applications/oauth2/", acme.clientNo), "")
	b.open(app)
	b.see("main", "not connected")
	states("[{acme broken} {zenith ready}]")

	b.signIn(s.url+"/console/#/tenants", "root")
	b.await("table.tenants")
	b.see("main", "Broken", acme.host(), zenith.host(), "2 connections · 2 tenants · 1 broken")
	b.click(`[data-key="acme gitea"]`)
	b.click("[role=alertdialog] .danger")
	b.see("main", "Removed acme’s connection to gitea")

	zenith.signIn(b, app)
	b.click("form[action='/disconnect'] button")
	b.await("form[action='/connect']")
	states("[]")
}
