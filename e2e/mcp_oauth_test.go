//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestOAuthIntoMCP(t *testing.T) {
	t.Parallel()
	check(t, suite.Install(t.Context(), "nodejs", "mcp-client"))
	pg := sharedPostgres(t)
	env := teamEnv(t, pg)
	owner := withThings(t, serve(t, answerOK), env...)
	s, b := newSite(owner, siteOptions{replicas: 2}), newBrowser(t)
	_, database, _ := strings.Cut(env[0], "=")

	for _, job := range []map[string]string{
		{"package": "client", "pin": "2026-07-28", "login": "bot", "name": "Chat <i>for</i> agents"},
		{"package": "sdk", "login": "root", "name": "An admin's chat"},
	} {
		job["url"], job["packages"] = s.url+"/mcp", suite.Path(".tools/mcp-client/node_modules")
		text, err := json.Marshal(job)
		check(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		t.Cleanup(cancel)
		cmd := exec.CommandContext(ctx, suite.Program("node"), suite.Path("e2e/testdata/mcp_oauth_client.mjs"), string(text))
		var stderr bytes.Buffer
		cmd.Env, cmd.Stderr = s.trust, &stderr
		stdin, err := cmd.StdinPipe()
		check(t, err)
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		lines := bufio.NewReader(stdout)
		hear := func() struct{ URL, Token string } {
			t.Helper()
			line, err := lines.ReadBytes('\n')
			if err != nil {
				t.Fatalf("the client ended (%v): %s", cmd.Wait(), &stderr)
			}
			return decode[struct{ URL, Token string }](t, line)
		}
		refused := func(token, route, why string) {
			t.Helper()
			if status, text := s.do(t, token, route, ""); status != http.StatusUnauthorized || !strings.Contains(string(text), why) {
				t.Errorf("%s gave %d %s", route, status, text)
			}
		}

		b.signIn(hear().URL, job["login"])
		b.await("[value=allow]")
		b.see("main", job["name"], job["login"]+"@example.com", "a program on your computer")
		b.click("[value=allow]")
		first := hear().Token
		refused(first, "GET /v1/approvals", "issued for /mcp")

		// The store's clock cannot be faked, so the token is made an hour old there.
		expire := exec.CommandContext(ctx, suite.Program("psql"), database, "-c", "UPDATE mcp_grants SET access_expires_at = 1")
		if out, err := expire.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		fmt.Fprintln(stdin)
		second := hear().Token
		refused(first, "POST /mcp", "expired")
		listed, err := teamOf(owner).ServerCommand(ctx, "grant", "list").Output()
		if err != nil || !strings.Contains(string(listed), job["login"]+"@example.com") {
			t.Errorf("grant list gave %s, %v", listed, err)
		}

		b.open(s.url + "/auth/account")
		b.see("li", job["name"])
		b.click("[name=end]")
		b.await("h2 + p")
		refused(second, "POST /mcp", "revoked")
		fmt.Fprintln(stdin)
		if again := hear().URL; !strings.HasPrefix(again, s.url+"/oauth/authorize?") || cmd.Wait() != nil {
			t.Errorf("then the client went to %q: %s", again, &stderr)
		}
	}
	calls := string(owner.run("audit", "calls", "--json").Stdout)
	for _, name := range []string{"bot", "root"} {
		if strings.Count(calls, `"requested_by":"`+name+`@example.com"`) != 4 {
			t.Errorf("%s did not make 4 of %s", name, calls)
		}
	}

	// The ID token that `errand login` gets is good on every route.
	idToken := s.idToken(t)
	api, _ := s.do(t, idToken, "GET /v1/whoami", "")
	mcp, text := s.do(t, idToken, "POST /mcp", "") // let in, and then found empty
	if api != http.StatusOK || mcp != http.StatusBadRequest && mcp != http.StatusUnsupportedMediaType {
		t.Errorf("an ID token got %d, and at /mcp %d %s", api, mcp, text)
	}
}

// idToken gets ada's from the provider, by the device flow.
func (s *site) idToken(t *testing.T) string {
	type reply struct {
		Code string `json:"device_code"`
		URL  string `json:"verification_uri_complete"`
		ID   string `json:"id_token"`
	}
	post := func(path, form string) (r reply) {
		resp, err := http.Post(s.issuer+path, "application/x-www-form-urlencoded", strings.NewReader("client_id=cli&"+form))
		check(t, err)
		defer resp.Body.Close()
		check(t, json.NewDecoder(resp.Body).Decode(&r))
		return r
	}
	device := post("/device/auth", "scope=openid+email")
	browse(t, device.URL)
	return post("/token", "grant_type=urn:ietf:params:oauth:grant-type:device_code&device_code="+device.Code).ID
}
