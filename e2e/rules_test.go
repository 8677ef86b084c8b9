//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Stripe takes a refund with no amount for a full one.
func TestTheDocumentedRulesHoldAStripeRefundWithNoAmount(t *testing.T) {
	t.Parallel()
	url, err := suite.stripeMock()
	check(t, err)
	p := newProxy(t, url)
	u := newUser(t, "STRIPE_API_KEY=sk_test_123")
	check(t, u.Import(t.Context(), "stripe", corpus(t, "specs/stripe-2023-09.yaml"), p.url))
	const tool = "stripe.post_refunds"
	u.run("add", tool)
	file := filepath.Join(u.Dir, ".errand", "integrations", "policies.json")
	aimed := func(text []byte) []byte {
		return regexp.MustCompile(`shop\.(refunds\.\*|orders\.create)`).ReplaceAll(text, []byte(tool))
	}
	page := func(name string) []byte {
		text, err := os.ReadFile(suite.Path("docs/" + name))
		check(t, err)
		return aimed(text)
	}
	rules := 0
	holds := func(rule string) {
		t.Helper()
		rules++
		if run := u.start("exec", tool, "--input", "charge=ch_1").Wait(); run.Exit != 4 || len(p.requests()) != rules-1 {
			t.Errorf("%s lets a full refund past: %v", rule, run)
		}
		if said := u.run("policy", "validate").Stdout; strings.Contains(string(said), "note:") {
			t.Errorf("%s: %s", rule, said)
		}
		u.exec(tool, "--input", "charge=ch_1", "--input", "amount=100")
		check(t, os.Remove(file))
	}

	example := regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(page("policy.md"))[1]
	for _, rule := range decode[struct{ Policies []json.RawMessage }](t, example).Policies[1:] {
		check(t, os.WriteFile(file, fmt.Appendf(nil, `{"policies":[%s]}`, rule), 0o600))
		holds(string(rule))
	}
	commands := string(page("policy.md")) + string(page("commands.md"))
	commands = strings.NewReplacer("\\\n", "", "'", "").Replace(commands)
	for _, line := range regexp.MustCompile(`(?m)^errand policy add .*amount.*`).FindAllString(commands, -1) {
		u.run(strings.Fields(line)[1:]...)
		holds(line)
	}
	if rules != 5 {
		t.Errorf("%d rules were found in the docs", rules)
	}
	added := u.run("policy", "add", "--id", "open", "--target", tool,
		"--field", "amount", "--operator", ">", "--value", "5")
	if !strings.Contains(string(added.Stdout), "note: open: amount is optional in "+tool) {
		t.Errorf("got %v", added)
	}
}

func TestAPersonApprovesInTheTypeScriptClients(t *testing.T) {
	t.Parallel()
	check(t, suite.Install(t.Context(), "nodejs", "mcp-client"))
	p := newProxy(t, serve(t, answerOK))
	u := withThings(t, p.url)
	u.run("policy", "add", "--id", "ask", "--target", "things.create", "--action", "REQUIRES_APPROVAL")
	served, jobs := u.serveMCP("--approve-in-client"), 0
	for _, client := range [][2]string{{"client", "2026-07-28"}, {"client", ""}, {"sdk", ""}} {
		for _, url := range []string{"", served} {
			name := fmt.Sprintf("%v, over HTTP: %v", client, url != "")
			job, err := json.Marshal(map[string]string{
				"packages": suite.Path(".tools/mcp-client"), "package": client[0], "pin": client[1],
				"command": suite.Binary, "url": url, "token": mcpToken, "name": name,
			})
			check(t, err)
			out, err := u.node(suite.Path("e2e/testdata/mcp_approve.mjs"), string(job)).CombinedOutput()
			if jobs++; err != nil || len(p.requests()) != jobs {
				t.Fatalf("%s: %v, after %d requests\n%s", name, err, len(p.requests()), out)
			}
		}
	}
}
