package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/door/console"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/testing/rig"
)

const onPending = `{"if_status":"pending"}`

// onFakeTime runs a test whose requests are kept.
func onFakeTime(t *testing.T, name, policy string, test func(*testing.T, site)) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	rig.Run(t, name, policy, func(t *testing.T, r *rig.Rig) { test(t, siteOf(t, r)) })
}

func (s site) named(name string) site {
	return s.as(console.Actor{Name: name, MayApprove: true, MaySettle: true})
}

func payment(body string) errand.Request { return rig.Call("payments.create", `{"body":`+body+`}`) }

func (s site) hold(req errand.Request) *errand.Error {
	s.t.Helper()
	return s.Fails(req, "approval_required", errand.Failed)
}

func TestTwoApproversGetTrueAnswersInAnyOrder(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	s := newSite(t)
	acts := []string{"send/approve/%s", "approvals/%s/approve", "approvals/%s/deny"}
	becomes := []string{"used", "approved", "denied"}
	approvers := [2]site{s.showing(s.Project, false).named("ann"), s.showing(s.Project, false).named("bob")}
	for round := range 9 * 6 {
		chosen, together := [2]int{round % 3, round / 3 % 3}, round >= 9
		id, before := s.hold(payment(fmt.Sprintf(`{"amount":%d}`, round))).ApprovalID, len(s.Shop.Requests())
		var status [2]int
		var said [2]string
		var both sync.WaitGroup
		for i, approver := range approvers {
			both.Go(func() {
				w := approver.send(t.Context(), fmt.Sprintf(acts[chosen[i]], id), onPending)
				status[i], said[i] = w.Code, w.Body.String()
			})
			if !together {
				both.Wait()
			}
		}
		both.Wait()
		won := 0
		if status[0] != http.StatusOK {
			won = 1
		}
		name, verb, sent := approvers[won].actor.Name, "approved", 0
		switch becomes[chosen[won]] {
		case "used":
			sent = 1
		case "denied":
			verb = "denied"
		}
		rig.Equal(t, fmt.Sprint("200 400 ", sent), status[won], status[1-won], len(s.Shop.Requests())-before)
		rig.Says(t, said[1-won], "already "+verb+" by "+name)
		s.ask("approvals/"+id, "", 200, `"status":"`+becomes[chosen[won]], `"decided_by":"`+name)
	}
}

func TestApprovingAndSending(t *testing.T) {
	pay := payment(`{"item":"tea","amount":900}`)
	onFakeTime(t, "an hour after the agent has gone", `{}`, func(t *testing.T, s site) {
		id := s.hold(pay).ApprovalID
		time.Sleep(time.Hour)
		s.Serve("application/json", `{"id":7}`)
		s.named("ann").ask("send/approve/"+id, onPending, 200, `"outcome":"succeeded"`)
		s.named("bob").ask("send/resume/"+id, "{}", 200, `"outcome":"succeeded"`)
		result, err := s.Another().Resume(t.Context(), id, errand.Request{})
		if err != nil {
			t.Fatal(err)
		}
		rig.Equal(t, `{"id":7} true`, result.Data, s.Succeeds(pay).Replayed)
		s.ask("calls/"+result.CallID, "", 200, `\"amount\": 900`, `\"id\": 7`)
		s.Saw(1, 1)
	})
	onFakeTime(t, "while the agent waits", `{}`, func(t *testing.T, s site) {
		id, waiting := s.hold(pay).ApprovalID, pay
		waiting.Wait = true
		var agent sync.WaitGroup
		agent.Go(func() { rig.Says(t, string(s.Succeeds(waiting).Data), "tea") })
		synctest.Wait()
		s.ask("send/approve/"+id, onPending, 200, `"outcome":"succeeded"`)
		agent.Wait()
		s.Saw(1, 1)
	})
	onFakeTime(t, "goes on when the page is closed, until the console stops", `{}`, func(t *testing.T, s site) {
		for _, outcome := range []string{"succeeded", "unknown"} {
			id := s.hold(payment(`{"item":"` + outcome + `"}`)).ApprovalID
			s.Shop.Script(fakeapi.Step{Delay: 5 * time.Second})
			page, leave := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, leave)
			if outcome == "unknown" {
				time.AfterFunc(2*time.Second, s.console.Close)
			}
			rig.Says(t, s.send(page, "send/approve/"+id, onPending).Body.String(), `"outcome":"`+outcome)
			synctest.Wait()
		}
	})
	onFakeTime(t, "leaves an approval that could not be sent in the inbox", `{}`, func(t *testing.T, s site) {
		id := s.hold(pay).ApprovalID
		s.setRules(`{"policies":[{"id":"stop","target":["shop.*"],"action":{"type":"POLICY_BLOCKED"}}]}`)
		s.ask("send/approve/"+id, onPending, 200, `"category":"policy_denied"`)
		s.ask("needs-you", "", 200, `"approved":{"first":[{"id":"`+id)
		s.setRules(rules)
		s.ask("send/resume/"+id, "{}", 200, `"outcome":"succeeded"`)
		s.Saw(1, 1)
	})
}

func TestACardTellsWhatLikeItHappenedLately(t *testing.T) {
	onFakeTime(t, "the same, a reworded one, and none of others'", `{}`, func(_ *testing.T, s site) {
		pay := payment(`{"item":"tea","amount":900}`)
		first := s.hold(pay).ApprovalID
		s.ask("approvals/"+first, "", 200, `"like":[]`)
		s.ask("approvals/"+first+"/approve", onPending, 200)
		paid := s.Succeeds(pay).CallID
		s.ask("approvals/"+first, "", 200, `"like":[]`)
		time.Sleep(time.Hour)
		const differences = `"differences":"body.item was \"tea\" and is now \"some tea\""`
		reworded := s.hold(payment(`{"item":"some tea","amount":900}`)).ApprovalID
		s.ask("approvals/"+reworded, "", 200, `"like":[{"id":"`+paid+`","state":"succeeded"`, differences)
		s.ask("approvals/"+s.hold(pay).ApprovalID, "", 200, `"like":[{"id":"`+paid, `{"id":"`+reworded+`","state":"pending"`)
		s.ask("approvals/"+s.hold(payment(`{"item":"jam","amount":5}`)).ApprovalID, "", 200, `"like":[]`)
		pay.Tenant = "other"
		s.ask("approvals/"+s.hold(pay).ApprovalID, "", 200, `"like":[]`)
		time.Sleep(8 * 24 * time.Hour)
		pay.Tenant = ""
		s.ask("approvals/"+s.hold(pay).ApprovalID, "", 200, `"like":[]`)
	})
}

const buy = `
arazzo: 1.0.0
sourceDescriptions: [{name: shop, url: shop.yaml}]
workflows:
- workflowId: buy
  steps:
  - stepId: order
    operationId: orders/create
    requestBody: {payload: {item: tea}}
    outputs: {order: '$response.body#/id'}
  - {stepId: pay, operationId: payments/create, requestBody: {payload: {item: $steps.order.outputs.order}}}
`

func TestARunSaysWhatItNeedsNow(t *testing.T) {
	flow := errand.Request{Tool: "flow.buy"}
	onFakeTime(t, "through an expiry, an approval and a resume", `{}`, func(_ *testing.T, s site) {
		s.AddWorkflows("flow", buy)
		held := s.hold(flow)
		run := "runs/" + held.RunID
		s.ask(run, "", 200, `"needs":"approval"`)
		s.ask("status", "", 200, `"needs_you":1`)
		time.Sleep(25 * time.Hour)
		s.ask(run, "", 200, `"needs":"resuming"`, `"status":"expired"`)
		s.ask("needs-you", "", 200, held.RunID, `"approvals":{"first":[],`)
		s.ask("send/resume/"+held.RunID, `{"if_state":"paused","if_steps":1}`, 400, "step 2")
		s.ask("send/resume/"+held.RunID, `{"if_state":"paused","if_steps":2}`, 200, "approval_required")
		s.ask("approvals/"+s.hold(flow).ApprovalID+"/approve", onPending, 200)
		s.ask(run, "", 200, `"needs":"resuming"`, `"status":"approved"`)
		s.ask("status", "", 200, `"needs_you":1`)
		s.ask("send/resume/"+held.RunID, "{}", 200, `"outcome":"succeeded"`)
		s.ask(run+"/cancel", `{"if_state":"paused"}`, 400, "now succeeded")
		s.ask("status", "", 200, `"needs_you":0`)
		s.Saw(2, 2)
	})
	onFakeTime(t, "a script, each of whose steps in flight may wait", `{}`, func(t *testing.T, s site) {
		s.Shop.Script(fakeapi.Step{Drop: true, Delay: time.Second})
		const code = `await Promise.all([
			call("shop.orders.create", {body: {item: "tea"}}), call("shop.payments.create", {body: {amount: 9}})])`
		id := s.Service(s.Project, nil).Exec(t.Context(), api.Caller{}, api.Request{Code: code}).Err.RunID
		var run service.Standing
		if err := json.Unmarshal(s.ask("runs/"+id, "", 200), &run); err != nil || len(run.Awaited) != 2 {
			t.Fatalf("got %+v and %v", run, err)
		}
		s.ask("approvals/"+run.Awaited[0].Approval.ID+"/approve", onPending, 200)
		s.ask("runs/"+id, "", 200, `"needs":"settling"`, `"status":"approved"`)
		s.ask("calls/"+run.Awaited[1].Call.ID+"/resolve", `{"outcome":"succeeded"}`, 200)
		s.ask("needs-you", "", 200, `"runs":{"first":[{"run_id":"`+id)
		s.ask("runs/"+id, "", 200, `"needs":"resuming"`)
		s.ask("send/resume/"+id, "{}", 200, `"outcome":"succeeded"`)
		s.Saw(2, 2)
	})
	for typed, sent := range map[string]string{` ord 7 `: `"ord 7"`, `"7"`: `"7"`} {
		onFakeTime(t, "a step that is settled with no result", `{}`, func(t *testing.T, s site) {
			s.AddWorkflows("flow", buy)
			s.setRules(`{"policies":[]}`)
			s.Shop.Script(fakeapi.Step{Drop: true})
			lost := s.Fails(flow, "network", errand.Unknown)
			s.ask("runs/"+lost.RunID, "", 200, `"needs":"settling"`, `"outputs":["order"]`)
			s.ask("needs-you", "", 200, `"runs":{"first":[],"count":0}`)
			s.ask("calls/"+lost.CallID+"/resolve", `{"outcome":"succeeded","if_attempts":1}`, 200)
			s.ask("needs-you", "", 200, `"runs":{"first":[{"run_id":"`+lost.RunID)
			s.ask("runs/"+lost.RunID, "", 200, `"needs":"outputs"`, `"outputs":["order"]`)
			body := fmt.Sprintf(`{"if_steps":1,"outputs":{"order":%q}}`, typed)
			s.ask("send/resume/"+lost.RunID, body, 200, `"outcome":"succeeded"`)
			rig.Equal(t, `[{"item":"tea"} {"item":`+sent+`}]`, s.Shop.Effects())
		})
	}
}

func TestRunsAndConnectionsKeepToTheirTenant(t *testing.T) {
	onFakeTime(t, "and a viewer only looks", `{}`, func(t *testing.T, s site) {
		s.AddWorkflows("flow", buy)
		held := s.hold(errand.Request{Tool: "flow.buy", Tenant: "theirs"})
		s.ask("approvals/"+held.ApprovalID+"/approve", onPending, 200)
		s.Set("auth", `{"type": "bearer"}`)
		if _, err := s.Connect(t.Context(), "theirs", "shop", []byte("a-tenants-key")); err != nil {
			t.Fatal(err)
		}
		s.Answer(1, http.StatusUnauthorized)
		_ = s.Fails(errand.Request{Tool: "shop.orders.list", Tenant: "theirs"}, "auth", errand.Failed)

		member := s.as(console.Actor{Name: "member", Tenant: "ours", MayApprove: true, MaySettle: true})
		viewer := s.as(console.Actor{Name: "viewer", Tenant: "theirs"})
		viewer.ask("status", "", 200, `"needs_you":2`)
		member.ask("status", "", 200, `"needs_you":0`)
		member.ask("needs-you", "", 200, "!theirs")
		member.ask("runs", "", 200, "!"+held.RunID)
		member.ask("runs/"+held.RunID, "", 404)
		for _, act := range []string{"runs/" + held.RunID + "/cancel", "send/resume/" + held.RunID} {
			member.ask(act, "{}", 404)
			viewer.ask(act, "{}", 403)
		}
		s.ask("runs/"+held.RunID, "", 200, `"needs":"resuming"`)

		s.SetRules(`{"id":"one","target":["shop.*"],"when":{"field":"$tenant","operator":"==","value":"theirs"},
			"action":{"type":"POLICY_BLOCKED"}}`)
		for _, path := range []string{"rules", "tools"} {
			s.ask(path, "", 200, "theirs")
			member.ask(path, "", 200, `"one"`, "!theirs")
		}
	})
}

func TestCardsMaskMarkedArguments(t *testing.T) {
	onFakeTime(t, "also where they differ", `{"max_retries":0,"audit_bodies":true}`, func(t *testing.T, s site) {
		source := filepath.Join(s.Project.Root, "shop.yaml")
		const amount = "              amount: {type: number}\n"
		marked := strings.ReplaceAll(string(fakeapi.Description), amount,
			amount+"              pin: {type: string, format: password}\n")
		if err := os.WriteFile(source, []byte(marked), 0o600); err != nil {
			t.Fatal(err)
		}
		again := catalog.ImportOptions{Source: source, Name: "shop", BaseURL: s.URL}
		if _, err := s.Service(s.Project, nil).Catalog.Import(t.Context(), again); err != nil {
			t.Fatal(err)
		}
		for n := range 2 {
			body := fmt.Sprintf(`{"item":"tea","amount":%d,"pin":"hunter-%[1]d"}`, n)
			s.ask("approvals/"+s.hold(payment(body)).ApprovalID, "", 200, "pin", "!hunter")
			s.Shop.Script(fakeapi.Step{Refuse: true})
			lost := s.Fails(rig.Call("orders.create", `{"body":`+body+`}`), "network", errand.Unknown)
			s.ask("calls/"+lost.CallID, "", 200, "pin", "!hunter")
		}
		s.ask("needs-you", "", 200, "!hunter")
	})
}

// figures returns the chart's counts, which must be those of `audit stats` and of the list.
func (s site) figures() string {
	s.t.Helper()
	var page struct {
		Integrations []struct{ Trend *audit.Trend }
	}
	stats, err := service.Stats().Ask(s.t.Context(), s.Service(s.Project, nil), api.Caller{}, service.Since("", time.Hour))
	if err != nil || json.Unmarshal(s.ask("integrations?range=1h", "", 200), &page) != nil {
		s.t.Fatal(err)
	}
	p := page.Integrations[0].Trend.Total
	charted := fmt.Sprint(p.Calls, p.Succeeded, p.Failed, p.Unknown, p.Unsent, p.Requests)
	rig.Equal(s.t, charted, stats.Calls, stats.Succeeded, stats.Failed, stats.Unknown, stats.Unsent, stats.Attempts)
	rig.Equal(s.t, fmt.Sprint(p.Held), stats.Held)
	listed := map[string]int{"": p.Calls, "succeeded": p.Succeeded, "failed": p.Failed + p.Held, "unknown": p.Unknown}
	for outcome, n := range listed {
		s.ask("calls?range=1h&outcome="+outcome, "", 200, fmt.Sprintf(`"total":%d,`, n))
	}
	return charted
}

func TestFiguresCountEveryCallOnce(t *testing.T) {
	const breaker = `{"max_retries":0,"circuit_breaker":{"failures":11}}`
	onFakeTime(t, "in an outage, up to the edge of the range", breaker, func(t *testing.T, s site) {
		time.Sleep(30 * time.Second)
		for range 60 {
			s.Succeeds(rig.Call("orders.list", `{}`))
		}
		time.Sleep(10 * time.Second)
		s.Answer(11, 503)
		for range 120 {
			_, _ = s.Exec(t.Context(), rig.Call("orders.list", `{}`))
		}
		rig.Equal(t, "180 60 120 0 109 71", s.figures())
		time.Sleep(time.Hour - 11*time.Second)
		rig.Equal(t, "180 60 120 0 109 71", s.figures())
		time.Sleep(2 * time.Second)
		rig.Equal(t, "120 0 120 0 109 11", s.figures())
	})
	const confirm = `{"circuit_breaker":false,
		"tools":{"shop.orders.create":{"confirm":{"tool":"shop.orders.list","found":".[0]"}}}}`
	onFakeTime(t, "with confirm reads, and after settling", confirm, func(t *testing.T, s site) {
		var id string
		for n := range 5 {
			s.Shop.Script(fakeapi.Step{Refuse: true})
			id = s.Fails(rig.Call("orders.create", fmt.Sprintf(`{"body":{"amount":%d}}`, n)), "network", errand.Unknown).CallID
		}
		rig.Equal(t, "5 0 0 5 0 10", s.figures())
		s.ask("calls/"+id+"/resolve", `{"outcome":"failed"}`, 200)
		rig.Equal(t, "5 0 1 4 0 10", s.figures())
	})
	onFakeTime(t, "a call that is held for approval has not failed", `{}`, func(t *testing.T, s site) {
		s.SetRules(`{"id":"ask","target":["shop.payments.create"],"action":{"type":"REQUIRES_APPROVAL"}}`)
		id := s.hold(payment(`{"amount":1}`)).ApprovalID
		rig.Equal(t, "1 0 0 0 0 0", s.figures())
		s.named("ada").ask("approvals/"+id+"/approve", `{}`, 200)
		s.Succeeds(payment(`{"amount":1}`))
		rig.Equal(t, "2 1 0 0 0 1", s.figures())
	})
}

func TestABreakerIsShownToTheProjectsThatMeetIt(t *testing.T) {
	onFakeTime(t, "only", `{"max_retries":0,"circuit_breaker":{"failures":1}}`, func(t *testing.T, s site) {
		if s.DB.Shared() { // a team's store serves one project
			return
		}
		other, err := fakeapi.NewProject(t.Context(), t.TempDir(), s.Home, s.URL)
		if err == nil {
			err = fakeapi.Set(t.Context(), other, "auth", `{"type":"none"}`)
		}
		if err != nil {
			t.Fatal(err)
		}
		s.Answer(1, 503)
		_ = s.Fails(rig.Call("orders.list", `{}`), "provider_unavailable", errand.Failed)
		s.ask("integrations", "", 200, `"breaker":"open"`)
		s.showing(other, false).ask("integrations", "", 200, `"name":"shop"`, `!"breaker"`)
		_, err = s.Open(errand.Options{Project: other.Root}).Exec(t.Context(), rig.Call("orders.list", `{}`))
		_ = rig.Is(t, err, "circuit_open", errand.Failed)
		s.showing(other, false).ask("integrations", "", 200, `"breaker":"open"`)
	})
}
