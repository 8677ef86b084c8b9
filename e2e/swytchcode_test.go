//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const (
	paymentProject = "create-and-send-payment-langgraph"
	zoomProject    = "zoom-swytchcode-demo"
)

// adopt returns a user in a copy of a real project, with every endpoint at origin.
func adopt(t *testing.T, name, origin string) user {
	t.Helper()
	u := newUser(t)
	for _, provider := range []string{"STRIPE", "RESEND", "PERSONA", "DWOLLA", "NOTION", "GOOGLEAPIS", "ZOOM"} {
		u.Env = append(u.Env, provider+"_API_KEY=sk_test_"+strings.ToLower(provider))
	}
	check(t, u.Adopt(corpus(t, "swytchcode/"+name), origin))
	return u
}

// adoptedCall is a call, and either the request that it makes or a part of its error.
type adoptedCall struct {
	args, request, body string
	headers             []string
	refusal             string
}

func adoptedCalls() map[string]map[string]adoptedCall {
	const asJSON, asForm, hal = "Content-Type: application/json", "Content-Type: application/x-www-form-urlencoded", "application/vnd.dwolla.v1.hal+json"
	key := func(provider string) string { return "Authorization: Bearer sk_test_" + provider }
	zoom, zoomJSON := []string{key("zoom"), "Accept: application/json"}, []string{key("zoom"), asJSON}
	email := adoptedCall{args: `{"body":{"from":"a@example.com","to":["b@example.com"],"subject":"Hi"}}`, request: "POST /emails",
		body: `{"from":"a@example.com","to":["b@example.com"],"subject":"Hi"}`, headers: []string{key("resend"), asJSON}}
	broken := adoptedCall{args: `{}`, refusal: "plaid/plaid/2020-09-14_1.682.2/wrekenfile.yaml:52536"}
	missing := adoptedCall{args: `{}`, refusal: "GitHub.github@1.1.4 has no bundle"}
	return map[string]map[string]adoptedCall{
		paymentProject: {
			"prices.price.create": {args: `{"currency":"usd","unit_amount":"1250","product_data":{"name":"Tea"}}`, request: "POST /v1/prices",
				body: "currency=usd&unit_amount=1250&product_data%5Bname%5D=Tea", headers: []string{key("stripe"), asForm}},
			"stripe.payment_link.create": {args: `{"body":{"line_items":[{"price":"price_1","quantity":2}],"payment_method_types":["card"]}}`, request: "POST /v1/payment_links",
				body: "line_items%5B0%5D%5Bprice%5D=price_1&line_items%5B0%5D%5Bquantity%5D=2&payment_method_types%5B0%5D=card", headers: []string{key("stripe"), asForm}},
			"resend.email.create": email,
		},
		"fintech-compliance-multiuser-langgraph": {
			"sandbox.public_token.create": broken, "item.public_token.exchange.create": broken, "accounts.get.create": broken,
			"inquiries.approve.create": {args: `{"inquiry-id":"inq_1","Authorization":"Bearer their-own","Persona-Version":"2023-01-05"}`,
				request: "POST /api/v1/inquiries/inq_1/approve", headers: []string{"Authorization: Bearer their-own", "Persona-Version: 2023-01-05"}},
			"inquiries.inquiry.create": {args: `{"body":{"Persona-Version":"2023-01-05","data":{"attributes":{"inquiry-template-id":"t"}}}}`, request: "POST /api/v1/inquiries",
				body: `{"data":{"attributes":{"inquiry-template-id":"t"}}}`, headers: []string{key("persona"), asJSON, "Persona-Version: 2023-01-05"}},
			"inquiries.perform-simulate-action.create": {args: `{"params":{"inquiry-id":"inq_1"},"body":{"meta":{"simulate-actions":[{"type":"complete_inquiry"}]}}}`,
				request: "POST /api/v1/inquiries/inq_1/perform-simulate-actions", body: `{"meta":{"simulate-actions":[{"type":"complete_inquiry"}]}}`, headers: []string{key("persona"), asJSON}},
			"inquiries.inquiry.get": {args: `{"inquiry-id":"inq_1","fields":{"inquiry":"status"}}`, request: "GET /api/v1/inquiries/inq_1?fields%5Binquiry%5D=status", headers: []string{key("persona")}},
			"token.token.create": {args: `{"Authorization":"Basic aWQ6c2VjcmV0","grant_type":"client_credentials"}`, request: "POST /token",
				body: "grant_type=client_credentials", headers: []string{"Authorization: Basic aWQ6c2VjcmV0", asForm}},
			"customers.customer.create": {args: `{"body":{"firstName":"A"}}`, request: "POST /customers", body: `{"firstName":"A"}`, headers: []string{key("dwolla"), "Content-Type: " + hal, "Accept: " + hal}},
			"customers.customer.list":   {args: `{"search":"a b"}`, request: "GET /customers?search=a%20b", headers: []string{key("dwolla"), "Accept: " + hal}},
			"customers.funding-source.create": {args: `{"id":"c1","body":{"name":"Bank"}}`, request: "POST /customers/c1/funding-sources",
				body: `{"name":"Bank"}`, headers: []string{key("dwolla"), "Content-Type: " + hal}},
		},
		"github-agent-crewai-python": {
			"github.repo.comments.create.1": missing, "github.repo.issues.create": missing, "github.repo.pulls.create": missing,
			"github.repo.pulls.get.1": missing, "github.user.repos.list": missing,
		},
		"weekly-reporting-langgraph": {
			"pages.page.create": {args: `{"body":{"parent":{"page_id":"p"},"properties":{"Week":{"number":7}}}}`, request: "POST /v1/pages",
				body: `{"parent":{"page_id":"p"},"properties":{"Week":{"number":7}}}`, headers: []string{key("notion"), asJSON, "Notion-Version: 2022-02-22"}},
			"spreadsheets.values:batchget.get": {args: `{"spreadsheetId":"s1","ranges":["A1:B2","C3"]}`,
				request: "GET /v4/spreadsheets/s1/values:batchGet?alt=json&prettyPrint=true&ranges=A1%3AB2&ranges=C3", headers: []string{key("googleapis")}},
			"emails.email.create": email,
		},
		zoomProject: {
			"zoom.meeting.delete":             {args: `{"params":{"meetingId":"85746065432","occurrence_id":"1"}}`, request: "DELETE /v2/meetings/85746065432?occurrence_id=1", headers: zoom},
			"zoom.meeting.recordings.delete":  {args: `{"meetingId":"1","action":"trash"}`, request: "DELETE /v2/meetings/1/recordings?action=trash", headers: zoom},
			"zoom.meeting.registrants.create": {args: `{"meetingId":1,"body":{"email":"a@example.com"}}`, request: "POST /v2/meetings/1/registrants", body: `{"email":"a@example.com"}`, headers: zoomJSON},
			"zoom.meeting.update":             {args: `{"meetingId":1,"body":{"topic":"New"}}`, request: "PATCH /v2/meetings/1", body: `{"topic":"New"}`, headers: zoomJSON},
			"zoom.user.get":                   {args: `{"userId":"me"}`, request: "GET /v2/users/me", headers: zoom},
			"zoom.user.meetings.create":       {args: `{"userId":"me","body":{"topic":"T","type":2}}`, request: "POST /v2/users/me/meetings", body: `{"topic":"T","type":2}`, headers: zoomJSON},
			"zoom.user.meetings.get":          {args: `{"userId":"me","page_size":"5","next_page_token":"n"}`, request: "GET /v2/users/me/meetings?page_size=5&next_page_token=n", headers: zoom},
			"zoom.user.webinars.create":       {args: `{"userId":"me","body":{"topic":"W"}}`, request: "POST /v2/users/me/webinars", body: `{"topic":"W"}`, headers: zoomJSON},
			"zoom.webinar.panelists.create":   {args: `{"webinarId":2,"body":{"panelists":[{"name":"P"}]}}`, request: "POST /v2/webinars/2/panelists", body: `{"panelists":[{"name":"P"}]}`, headers: zoomJSON},
		},
	}
}

func TestEveryEnabledToolOfSwytchcodeProjects(t *testing.T) {
	t.Parallel()
	projects, err := os.ReadDir(corpus(t, "swytchcode"))
	check(t, err)
	if len(projects) != len(adoptedCalls()) {
		t.Fatalf("the corpus has %d projects", len(projects))
	}
	for name, calls := range adoptedCalls() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			type arrival struct {
				request, body string
				header        http.Header
			}
			arrived := make(chan arrival, 100)
			u := adopt(t, name, serve(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				arrived <- arrival{r.Method + " " + r.RequestURI, string(body), r.Header}
				answerOK(w, r)
			}))
			if name == zoomProject { // its rule has a test of its own
				check(t, os.Remove(filepath.Join(u.Dir, ".swytchcode/integrations/policies.json")))
			}
			before := filesOf(t, u.Dir)
			tooling := decode[struct{ Tools map[string]any }](t, []byte(before[".swytchcode/tooling.json"]))
			if ids := slices.Sorted(maps.Keys(tooling.Tools)); !slices.Equal(ids, slices.Sorted(maps.Keys(calls))) {
				t.Fatalf("the project enables %v", ids)
			}
			for id, c := range calls {
				if c.refusal != "" {
					run := u.expect(2, u.start("exec", id, "--args", c.args).Wait())
					if said := string(run.Stderr); !strings.Contains(said, c.refusal) || !strings.Contains(said, "`errand get ") || len(arrived) > 0 {
						t.Errorf("want %q and the next command from %v", c.refusal, run)
					}
					continue
				}
				u.exec(id, "--args", c.args)
				got := <-arrived
				if got.request != c.request || got.body != c.body {
					t.Errorf("%s sent %s %s\nwant %s %s", id, got.request, got.body, c.request, c.body)
				}
				for _, header := range c.headers {
					if name, want, _ := strings.Cut(header, ": "); !slices.Equal(got.header.Values(name), []string{want}) {
						t.Errorf("%s: want %s in %v", id, header, got.header)
					}
				}
			}
			u.run("list", "tooling", "--json")
			u.start("doctor").Wait()
			if !maps.Equal(filesOf(t, u.Dir), before) {
				t.Error("the project's files have changed")
			}
		})
	}
}

// filesOf returns the contents of every file under dir.
func filesOf(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(text)
		return err
	}))
	return files
}

func TestEveryMethodOfEveryWrekenfile(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(corpus(t, "swytchcode/*/.swytchcode/integrations/*/*/*/wrekenfile.yaml"))
	check(t, err)
	if len(files) == 0 {
		t.Fatal("the corpus has no wrekenfiles")
	}
	for _, file := range files {
		parts := strings.Split(filepath.ToSlash(file), "/")
		parts = parts[len(parts)-7:]
		name, ref := parts[0], fmt.Sprintf("%s.%s@%s", parts[3], parts[4], parts[5])
		if ref == "plaid.plaid@2020-09-14_1.682.2" { // cut off, as the test above shows
			continue
		}
		t.Run(ref, func(t *testing.T) {
			t.Parallel()
			base := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s was sent", r.Method, r.URL) })
			u := adopt(t, name, base)
			var described struct {
				Methods map[string]struct {
					Canonical string `yaml:"CANONICAL_ID"`
				} `yaml:"METHODS"`
			}
			text, err := os.ReadFile(file)
			check(t, err)
			check(t, yaml.Unmarshal(text, &described))
			tools := map[string]any{}
			for key, m := range described.Methods {
				tools[key], tools[m.Canonical] = map[string]string{"integration": ref}, map[string]string{"integration": ref}
			}
			text, err = json.Marshal(map[string]any{"tools": tools})
			check(t, err)
			check(t, os.WriteFile(filepath.Join(u.Dir, ".swytchcode/tooling.json"), text, 0o600))
			check(t, os.RemoveAll(filepath.Join(u.Dir, ".swytchcode/integrations/policies.json")))
			if len(tools) == 0 {
				t.Fatal("the file has no methods")
			}
			u.buildsAndSimulates(slices.Sorted(maps.Keys(tools)), base)
			t.Log(len(described.Methods), "methods")
		})
	}
}

func TestStripeMockAcceptsThePaymentProject(t *testing.T) {
	t.Parallel()
	url, err := suite.stripeMock()
	check(t, err)
	u := adopt(t, paymentProject, url)
	price := u.exec("prices.price.create", "--args", `{"currency":"usd","unit_amount":"1250","product_data":{"name":"Tea & cake"},"recurring":{"interval":"month"},"expand":["product"]}`).Data
	if !includes(decode[any](t, price), decode[any](t, []byte(`{"object":"price","currency":"usd","unit_amount":1250}`))) {
		t.Errorf("the price is %s", price)
	}
	link := u.exec("stripe.payment_link.create", "--body", `{"line_items":[{"price":"price_1","quantity":2}],"payment_method_types":["card","link"],"allow_promotion_codes":true,"metadata":{"order":"7"}}`).Data
	if !includes(decode[any](t, link), decode[any](t, []byte(`{"object":"payment_link","allow_promotion_codes":true}`))) {
		t.Errorf("the link is %s", link)
	}
	// Its acceptance means something only if it reads the nested fields.
	if refusal := u.execFails("provider_rejected", "failed", "stripe.payment_link.create", "--body", `{"line_items":[{"price":"price_1"}]}`); !strings.Contains(string(refusal.Data), "quantity") {
		t.Errorf("want a refusal that names the missing quantity, got %s", refusal.Data)
	}
}

func TestTheZoomProjectsRuleBlocksItsCall(t *testing.T) {
	t.Parallel()
	u := adopt(t, zoomProject, serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s was sent", r.Method, r.URL) }))
	const blocked = `blocked by policy \"zoom-meeting-recording-delete-approval\": Deleting a Zoom meeting recording`
	for _, args := range []string{`{"meetingId":"1"}`, `{"params":{"meetingId":1}}`, `{"body":{"meetingId":"1"}}`} {
		if run := u.expect(4, u.start("exec", "zoom.meeting.recordings.delete", "--args", args).Wait()); !strings.Contains(string(run.Stderr), blocked) {
			t.Errorf("want the rule's message from %v", run)
		}
	}
	u.run("policy", "validate")
	for _, name := range []string{"swy", "swytchcode"} {
		link := filepath.Join(t.TempDir(), name)
		check(t, os.Symlink(suite.Binary, link))
		run := func(args ...string) (string, int) {
			cmd := exec.CommandContext(t.Context(), link, args...)
			cmd.Dir, cmd.Env = u.Dir, []string{"ERRAND_HOME=" + u.Home, "ERRAND_KEYRING=off", "ERRAND_COMPAT=swytchcode"}
			out, _ := cmd.CombinedOutput()
			return string(out), cmd.ProcessState.ExitCode()
		}
		if out, exit := run("exec", "zoom.meeting.recordings.delete", "-p", "meetingId=1"); exit != 6 || !strings.Contains(out, blocked) {
			t.Errorf("%s exits with %d: %s", name, exit, out)
		}
		if out, _ := run("--help"); !strings.Contains(out, name+" <command>") {
			t.Errorf("%s --help: %s", name, out)
		}
	}
}
