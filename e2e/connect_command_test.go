//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestAuthWorksThroughAServer(t *testing.T) {
	t.Parallel()
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"path":%q,"key":%q}`, r.URL.Path, strings.ToUpper(r.Header.Get("Authorization")))
	})
	owner := withThings(t, echo)
	check(t, owner.Configure("things", fmt.Sprintf(`{"auth": {"type": "bearer"}, "tenant_endpoints": ["%s/*"]}`, echo)))
	replica, err := teamOf(owner).Serve(t.Context(), io.Discard)
	check(t, err)
	t.Cleanup(func() { replica.Stop(os.Kill) })
	as := func(role string) user {
		token, err := teamOf(owner).Token(t.Context(), role, role)
		check(t, err)
		return newUser(t, "ERRAND_URL="+replica.URL, "ERRAND_TOKEN="+token)
	}
	app, admin := as("app"), as("admin")
	says := func(u user, input, line, want string) {
		t.Helper()
		cmd := u.Command(t.Context(), strings.Fields(line)...)
		cmd.Stdin = strings.NewReader(input)
		if out, _ := cmd.CombinedOutput(); !bytes.Contains(out, []byte(want)) {
			t.Fatalf("errand %s lacks %q:\n%s", line, want, out)
		}
	}

	says(app, "\ufeffacmes-key\r\n", "auth connect things --json --tenant acme --base-url "+echo+"/acme", `"server"`)
	says(app, "", "exec things.list --tenant acme", `{"path":"/acme/things","key":"BEARER ACMES-KEY"}`)
	says(app, "", "auth status --tenant acme", `the store (workspace default, tenant "acme")`)
	says(app, "", "auth list", echo+"/acme")
	says(app, "a-key", "auth connect things --tenant acme --base-url https://example.com", "not one that")
	says(app, "a-key", "auth connect things --tenant acme --workspace other", "the server has its own")
	says(app, "a-key", "auth connect things", "may not do this")
	says(app, "", "auth disconnect things --tenant acme", "Removed the credential")
	says(app, "", "auth list --tenant acme", "no connections")

	// A person is sent to a link's page, and brings back its code.
	cmd := admin.Command(t.Context(), "auth", "connect", "things", "--flow", "code", "--json")
	typing, err := cmd.StdinPipe()
	check(t, err)
	told, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	prompt, err := bufio.NewReader(told).ReadBytes('\n')
	check(t, err)
	resp, err := http.PostForm(decode[struct{ URL string }](t, prompt).URL, url.Values{"key": {"the-teams-key"}})
	check(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	check(t, err)
	code := regexp.MustCompile(`<code>(\w+)</code>`).FindSubmatch(page)
	if code == nil {
		t.Fatalf("the last page is %s", page)
	}
	fmt.Fprintf(typing, " %s \r\n", code[1])
	check(t, cmd.Wait())
	says(app, "", "exec things.list", `{"path":"/things","key":"BEARER THE-TEAMS-KEY"}`)
}
