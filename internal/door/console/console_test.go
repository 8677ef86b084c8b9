package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/door/console"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

const rules = `{"policies": [{"id": "ask", "target": ["shop.payments.*"], "action": {"type": "REQUIRES_APPROVAL", "message": "money"}}]}`

// site is a console over a rig's store, as one person sees it.
type site struct {
	*rig.Rig
	t       *testing.T
	console *console.Console
	actor   console.Actor
}

func newSite(t *testing.T) site { return siteOf(t, rig.New(t, `{"base_delay_ms": 1}`)) }

func siteOf(t *testing.T, r *rig.Rig) site {
	s := site{Rig: r, t: t,
		actor: console.Actor{Name: "owner", MayApprove: true, MaySettle: true}}
	s.Set("auth", `{"type": "none"}`)
	s.setRules(rules)
	return s.showing(s.Project, false)
}

func (s site) showing(p *project.Project, all bool) site {
	s.console = console.New(s.Service(p, nil), all)
	return s
}

func (s site) as(a console.Actor) site {
	s.actor = a
	return s
}

func (s site) setRules(text string) {
	if err := os.WriteFile(s.Project.Path(policy.FileName), []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// ask makes a GET, or a POST if there is a body. The answer must have the status, and hold each
// of the texts, or lack one that starts with "!".
func (s site) ask(path, body string, status int, texts ...string) []byte {
	s.t.Helper()
	w := s.send(s.t.Context(), path, body)
	if w.Code != status {
		s.t.Fatalf("%s: got %d %.500s, want %d", path, w.Code, w.Body, status)
	}
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(w.Body.String(), text) == absent {
			s.t.Errorf("%s: %s should be absent: %v, in %s", path, text, absent, w.Body)
		}
	}
	return w.Body.Bytes()
}

func (s site) send(ctx context.Context, path, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/"+path, strings.NewReader(body))
	if body != "" {
		r.Method = http.MethodPost
		r.Header.Set("Content-Type", "application/json")
	}
	w := httptest.NewRecorder()
	s.console.ServeHTTP(w, console.WithActor(r, s.actor))
	return w
}

// trouble leaves a tenant with a pending approval and an unknown call.
func (s site) trouble(tenant string) (approvalID, callID string) {
	pay, order := rig.Call("payments.create", `{"body":{"amount":1.10}}`), rig.Call("orders.create", `{"body":{"item":"tea"}}`)
	pay.Tenant, order.Tenant = tenant, tenant
	s.Shop.Script(fakeapi.Step{Drop: true})
	return s.Fails(pay, "approval_required", errand.Failed).ApprovalID, s.Fails(order, "network", errand.Unknown).CallID
}

func TestLocalChecksTokenHostAndOrigin(t *testing.T) {
	s := newSite(t)
	handler := console.Local(s.console, "secret", s.actor)
	id, _ := s.trouble("")
	approve := "/api/approvals/" + id + "/approve"
	for _, c := range []struct {
		method, host, path, origin, token, media string
		want                                     int
	}{
		{"GET", "127.0.0.1:7433", "/", "", "", "", 200},
		{"GET", "127.0.0.1:7433", "/api/calls", "", "", "", 401},
		{"GET", "127.0.0.1:7433", "/api/calls?token=secret", "", "", "", 401},
		{"GET", "127.0.0.1:7433", "/api/calls", "", "secre", "", 401},
		{"GET", "localhost:9000", "/api/calls", "", "secret", "", 200},
		{"GET", "[::1]:7433", "/api/calls", "", "secret", "", 200},
		{"GET", "site.example:7433", "/", "", "", "", 403},
		{"GET", "localhost.example:7433", "/api/calls", "", "secret", "", 403},
		{"GET", "127.0.0.1:7433", approve, "", "secret", "", 404},
		{"POST", "127.0.0.1:7433", approve, "http://127.0.0.1:7433", "", "application/json", 401},
		{"POST", "127.0.0.1:7433", approve, "http://127.0.0.1:8000", "secret", "application/json", 403},
		{"POST", "127.0.0.1:7433", approve, "null", "secret", "application/json", 403},
		{"POST", "127.0.0.1:7433", approve, "", "secret", "text/plain", 400},
		{"POST", "127.0.0.1:7433", approve, "http://127.0.0.1:7433", "secret", "application/json", 200}, // so none above took effect
	} {
		r, w := httptest.NewRequest(c.method, c.path, strings.NewReader("{}")), httptest.NewRecorder()
		r.Host, r.Header = c.host, http.Header{"Origin": {c.origin}, "Authorization": {"Bearer " + c.token}, "Content-Type": {c.media}}
		if handler.ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%+v: got %d %s", c, w.Code, w.Body)
		}
		if csp := w.Header().Get("Content-Security-Policy"); w.Code == 200 && (!strings.HasPrefix(csp, "default-src 'none'") || strings.Contains(csp, "unsafe")) {
			t.Errorf("%+v: the content policy is %q", c, csp)
		}
	}
}

func TestActorsSeeAndDoOnlyTheirOwn(t *testing.T) {
	s := newSite(t)
	ourApproval, ourCall := s.trouble("ours")
	theirApproval, theirCall := s.trouble("theirs")
	elsewhere, err := project.At(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tenant := s.as(console.Actor{Name: "member", Tenant: "ours", MayApprove: true, MaySettle: true})
	outsiders := []site{tenant}
	if !s.DB.Shared() { // a team's store serves one project
		outsiders = append(outsiders, s.showing(elsewhere, false))
	}
	for _, outsider := range outsiders {
		for _, path := range []string{"calls", "calls?q=theirs", "needs-you", "decisions", "choices"} {
			outsider.ask(path, "", 200, "!theirs", "!"+theirCall, "!"+theirApproval)
		}
		outsider.ask("calls/"+theirCall, "", 404)
		outsider.ask("approvals/"+theirApproval, "", 404)
		outsider.ask("approvals/"+theirApproval+"/deny", "{}", 404)
		outsider.ask("calls/"+theirCall+"/resolve", `{"outcome":"failed"}`, 404)
		for _, path := range []string{
			"approve/" + theirApproval, "resume/" + theirApproval, "resume/" + theirCall, "check/" + theirCall,
		} {
			outsider.ask("send/"+path, "{}", 404)
		}
	}
	tenant.ask("status", "", 200, `"needs_you":2`)
	tenant.ask("integrations", "", 200, `"unknown":1`, `!"unknown":2`, "!theirs")
	s.showing(elsewhere, true).ask("status", "", 200, `"needs_you":4`)
	s.showing(nil, false).ask("needs-you", "", 200, ourApproval, theirCall)

	tenant.ask("calls?tenant=theirs", "", 403)
	s.showing(nil, false).ask("send/approve/"+ourApproval, "{}", 400, "only from there")
	s.showing(nil, false).ask("send/resume/"+ourCall, "{}", 400, "only from there")

	viewer := s.as(console.Actor{Name: "viewer"})
	viewer.ask("approvals/"+ourApproval, "", 200, `\"amount\": 1.10`)
	viewer.ask("approvals/"+ourApproval+"/approve", "{}", 403)
	viewer.ask("calls/"+ourCall+"/resolve", `{"outcome":"failed"}`, 403)
	for _, path := range []string{"approve/" + ourApproval, "resume/" + ourCall, "check/" + ourCall} {
		viewer.ask("send/"+path, "{}", 403)
	}

	tenant.ask("approvals/"+ourApproval+"/approve", `{"note":" fine "}`, 200, `"decided_by":"member"`, `"note":"fine"`)
	tenant.ask("approvals/"+ourApproval+"/approve", "{}", 400, "already approved by member")
	tenant.ask("calls/"+ourCall+"/resolve", `{"outcome":"failed"}`, 200)
	s.ask("status", "", 200, `"needs_you":2`)
}

func TestBadInputIsRefusedAndChangesNothing(t *testing.T) {
	s := newSite(t)
	_, call := s.trouble("")
	for body, says := range map[string]string{
		`{`:                                     "the body",
		`{"outcome":"running"}`:                 "succeeded or failed",
		`{"outcom":"failed"}`:                   "outcome",
		`{"outcome":"failed","data":"1"}`:       "no result",
		`{"outcome":"succeeded","data":"{id}"}`: "the result",
	} {
		s.ask("calls/"+call+"/resolve", body, 400, says)
	}
	for _, path := range []string{"calls?outcome=fine", "calls?before=x", "calls?status=ok", "calls?range=1y",
		"decisions?before=-1", "tools?offset=1.5", "integrations?range=1y"} {
		s.ask(path, "", 400, "must be")
	}
	s.ask("calls/"+call+"/resolve", `{"outcome":"succeeded","data":"{\"id\": 12345678901234567890}"}`, 200)
	rig.Equal(t, `{"id":12345678901234567890}`, s.Succeeds(rig.Call("orders.create", `{"body":{"item":"tea"}}`)).Data)
}

func TestAKilledWriteNeedsYou(t *testing.T) {
	s := newSite(t)
	_, call := s.trouble("")
	// What a kill in flight leaves: a running record whose lock is free, and an unfinished row.
	err := s.DB.Write(t.Context(), nil, func(tx *store.Tx) error {
		if err := tx.Exec(`UPDATE calls SET state = 'running'`); err != nil {
			return err
		}
		return tx.Exec(`UPDATE attempts SET outcome = '', finished = FALSE`)
	})
	if err != nil {
		t.Fatal(err)
	}
	s.ask("needs-you", "", 200, call, "its process ended", `"count":1`)
	s.ask("calls?outcome=unknown", "", 200, call)
}

func TestCallsArePagedAndShownWithTheirSupport(t *testing.T) {
	s := newSite(t)
	s.Set("execution_policy", `{"tools": {"shop.orders.create": {"confirm": {"tool": "shop.orders.list", "args": "{}", "found": ".[0]"}}}}`)
	s.Shop.Script(fakeapi.Step{Drop: true})
	first := s.Succeeds(rig.Call("orders.create", `{"body":{"item":"tea"}}`)).CallID
	s.ask("calls/"+first, "", 200, `"settled_by":"confirm"`, `"kind":"confirm"`, `"parent_id":"`+first)
	for range 50 {
		s.Succeeds(rig.Call("orders.get", `{"id":1}`))
	}
	var page struct{ Next int64 }
	if err := json.Unmarshal(s.ask("calls", "", 200, `"total":51`, "!"+first), &page); err != nil {
		t.Fatal(err)
	}
	s.ask(fmt.Sprint("calls?before=", page.Next), "", 200, first, `"next":0`, `!"tool":"shop.orders.get"`)
	s.ask("calls?q=ORDERS.Create&integration=shop", "", 200, `"total":1`, first)
	s.ask("calls?integration=other", "", 200, `"total":0`)
}

func TestToolsAndRulesFollowTheFiles(t *testing.T) {
	s := newSite(t)
	s.ask("tools?q=charge", "", 200, `"id":"shop.payments.create"`, `"rules":[{"id":"ask"`, `"enabled":7`, `"total":1`)
	s.ask("tools?offset=6", "", 200, "shop.payments.create", "!shop.orders")
	s.ask("rules", "", 200, `"when":"always"`)
	s.setRules(`{"polices": []}`)
	s.ask("rules", "", 200, "polices", "no call runs")
	s.ask("tools", "", 200, "polices", "shop.orders.list")
	s.showing(nil, false).ask("tools", "", 200, `"mode":""`)
}

func TestPagesNameNothingOutside(t *testing.T) {
	s, outside := newSite(t), regexp.MustCompile(`https?://[^"]*`)
	err := fs.WalkDir(os.DirFS("web"), ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		w := httptest.NewRecorder()
		s.console.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+strings.TrimSuffix(name, "index.html"), nil))
		for _, address := range outside.FindAllString(w.Body.String(), -1) {
			if address != "http://www.w3.org/2000/svg" { // a namespace, which is never fetched
				t.Errorf("%s names %s", name, address)
			}
		}
		if w.Code != http.StatusOK {
			t.Errorf("%s: %d", name, w.Code)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
