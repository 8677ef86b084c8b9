package suite_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

func isHeld(r *rig.Rig, req errand.Request) string {
	return r.Fails(req, "approval_required", errand.Failed).ApprovalID
}

func answerWith(t *testing.T, r *rig.Rig, decide func(*store.Tx, string, string, string) (*approval.Approval, error), id string) error {
	return r.DB.Write(t.Context(), nil, func(tx *store.Tx) error {
		_, err := decide(tx, id, "ann", "a note")
		return err
	})
}

func approveIt(t *testing.T, r *rig.Rig, id string) {
	t.Helper()
	if err := answerWith(t, r, approval.Approve, id); err != nil {
		t.Fatal(err)
	}
}

func approvalOf(t *testing.T, r *rig.Rig, id string) *approval.Approval {
	t.Helper()
	a, err := service.ShowApproval().Ask(t.Context(), r.Service(r.Project, nil), api.Caller{}, service.ID{ID: id})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAnApprovalCoversOneRequestOnce(t *testing.T) {
	t.Parallel()
	run := func(name, policy string, test func(*testing.T, *rig.Rig)) {
		both.Run(t, name, policy, func(t *testing.T, r *rig.Rig) {
			setRules(t, r, over100Approved)
			test(t, r)
		})
	}
	waiting := spend(200)
	waiting.Wait = true

	run("in any spelling, and nothing else", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Set("auth", `{"type":"none"}`)
		id := isHeld(r, spend(200))
		rig.Equal(t, id, isHeld(r, spend(`"2e2"`)))
		approveIt(t, r, id)
		tenant, tool := spend(200), spend(200)
		tenant.Tenant, tool.Tool = "bo", "shop.payments.create"
		for _, other := range []errand.Request{spend(201), tenant, tool} {
			isHeld(r, other)
		}
		_, err := r.DryRun(t.Context(), spend(200))
		result, a := r.Succeeds(rig.Call("orders.create", `{"body":{"amount":200.0}}`)), approvalOf(t, r, id)
		rig.Equal(t, "<nil> used ann true true true", err, a.Status, a.DecidedBy, a.DecidedAt == store.Now(), a.CallID == result.CallID, isHeld(r, spend(200)) != id)
		r.Saw(1, 1)
	})
	run("a read", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, `{"id":"all","target":["*"],"action":{"type":"REQUIRES_APPROVAL"}}`)
		list := rig.Call("orders.list", `{}`)
		approveIt(t, r, isHeld(r, list))
		r.Succeeds(list)
		isHeld(r, list)
		rig.Equal(t, "[all:approval_required all:approved all:approval_required]", decided(t, r))
	})
	run("a resend and a replay inherit it", keyedOnce, func(t *testing.T, r *rig.Rig) {
		approveIt(t, r, isHeld(r, spend(200)))
		loseReply(r, spend(200))
		loseResult(r, spend(200))
		rig.Equal(t, "true 1", r.Succeeds(spend(200)).Replayed, rowsIn(t, r, "approvals"))
	})
	run("a denial stands for a while, and takes back an approval", `{}`, func(t *testing.T, r *rig.Rig) {
		id := isHeld(r, spend(200))
		approveIt(t, r, id)
		rig.Equal(t, "<nil>", answerWith(t, r, approval.Deny, id))
		rig.Equal(t, `blocked by policy "big": ann denied this request: a note`, isBlocked(r, spend(200)).Message)
		rig.Says(t, fmt.Sprint(answerWith(t, r, approval.Approve, id)), "already denied by ann")
		time.Sleep(time.Hour)
		rig.Equal(t, "true", isHeld(r, spend(200)) != id)
	})
	run("it expires, answered or not, and is pruned", `{}`, func(t *testing.T, r *rig.Rig) {
		unanswered, approved := isHeld(r, spend(200)), isHeld(r, spend(300))
		approveIt(t, r, approved)
		time.Sleep(24 * time.Hour)
		rig.Says(t, fmt.Sprint(answerWith(t, r, approval.Approve, unanswered)), "expired")
		rig.Equal(t, "true expired", isHeld(r, spend(300)) != approved, approvalOf(t, r, approved).Status)
		time.Sleep(92 * 24 * time.Hour)
		isHeld(r, spend(400))
		rig.Equal(t, "1 1", rowsIn(t, r, "approvals"), rowsIn(t, r, "decisions"))
	})
	run("a limit that blocks outranks it, and does not spend it", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over100Approved, limitRule(`{"max":250,"sum":"amount","per":"1h"}`))
		_ = isBlocked(r, spend(300))
		approveIt(t, r, isHeld(r, spend(200)))
		r.Succeeds(spend(100))
		_ = isBlocked(r, spend(200))
		time.Sleep(time.Hour)
		r.Succeeds(spend(200))
	})
	run("a limit can ask instead of block", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, strings.Replace(limitRule(`{"max":1,"per":"1h"}`), "QUOTA_EXCEEDED", "REQUIRES_APPROVAL", 1))
		r.Succeeds(spend(1))
		approveIt(t, r, isHeld(r, spend(2)))
		r.Succeeds(spend(2))
		rig.Equal(t, "2", rowsIn(t, r, "shares"))
	})
	run("waiting outlasts the call's timeout", `{}`, func(t *testing.T, r *rig.Rig) {
		done := meanwhile(t, r, waiting)
		time.Sleep(2 * time.Minute)
		approveIt(t, r, isHeld(r, spend(200)))
		_, err := done()
		rig.Equal(t, "<nil>", err)
		r.Saw(1, 1)
	})
	run("waiting ends with a denial, the expiry or an interrupt", `{}`, func(t *testing.T, r *rig.Rig) {
		writePolicies(t, r, `{"approvals":{"expires_after":"5s"},"policies":[`+over100Approved+`]}`)
		done := meanwhile(t, r, waiting)
		rig.Equal(t, "<nil>", answerWith(t, r, approval.Deny, isHeld(r, spend(200))))
		_, err := done()
		_ = rig.Is(t, err, "policy_denied", errand.Failed)
		time.Sleep(5 * time.Second)
		rig.Says(t, r.Fails(waiting, "approval_required", errand.Failed).Message, "expired")
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err = r.Exec(ctx, waiting)
		rig.Equal(t, "pending", approvalOf(t, r, rig.Is(t, err, "cancelled", errand.Failed).ApprovalID).Status)
		r.Saw(0, 0)
	})
	both.Run(t, "a model needs one to send a write again", `{}`, func(t *testing.T, r *rig.Rig) {
		confineTo(r, "")
		again := spend(1)
		again.Again = true
		loseReply(r, spend(1))
		id := isHeld(r, again)
		_ = r.Fails(spend(1), "outcome_unknown", errand.Unknown) // asking did not lift the hold
		approveIt(t, r, id)
		r.Succeeds(again)
		r.Saw(2, 2)
	})
}

func TestApprovalWebhookAndSecrets(t *testing.T) {
	const key, path, own, session = "sk-live-credential", "/services/T0/hookSecret", "callers-own-token", "session-cookie"
	both.OnSocket(t, `{"base_delay_ms":1,"auxiliary_max_retries":1}`, func(t *testing.T, r *rig.Rig) {
		chat := &fakeapi.Provider{}
		t.Setenv("SHOP_API_KEY", key)
		t.Setenv("TEST_HOOK", rig.Listen(t, chat)+path)
		r.Set("auth", `{"type":"bearer"}`)
		writePolicies(t, r, `{"approvals":{"webhook_env":"TEST_HOOK","console_url":"https://console.example/"},"policies":[`+
			strings.Replace(over100Approved, "Needs a person", "Ask <!channel>", 1)+`]}`)

		chat.Script(fakeapi.Step{Status: 503})
		req := rig.Call("orders.create", `{"amount":200,"item":"`+key+`","headers":{"X-Api-Key":"`+own+`","Cookie":"sid=`+session+`"}}`)
		id := isHeld(r, req)
		isHeld(r, req)
		var message struct{ Text string }
		posts := chat.Requests()
		rig.Equal(t, "2 <nil> sent", len(posts), json.Unmarshal([]byte(posts[1].Body), &message), approvalOf(t, r, id).Webhook)
		rig.Says(t, message.Text, "<https://console.example/#/approvals/"+id+"|", "shop.orders.create", "Ask &lt;!channel&gt;")
		rig.Says(t, string(approvalOf(t, r, id).Request), `"method":"POST"`, r.URL+"/orders", `"amount":200`, `"Authorization":"[REDACTED]"`)

		chat.Script(fakeapi.Step{Status: 500}, fakeapi.Step{Status: 500})
		rig.Equal(t, "failed: it answered 500 4", approvalOf(t, r, isHeld(r, spend(300))).Webhook, len(chat.Requests()))
		chat.Script(fakeapi.Step{Refuse: true}, fakeapi.Step{Refuse: true})
		rig.Equal(t, "failed: it could not be reached", approvalOf(t, r, isHeld(r, spend(400))).Webhook)
		t.Setenv("TEST_HOOK", "")
		rig.Says(t, r.Fails(spend(500), "approval_required", errand.Failed).Hint, "TEST_HOOK is not set")

		files, _ := filepath.Glob(r.DB.Path() + "*")
		for _, file := range files {
			stored, _ := os.ReadFile(file)
			for _, secret := range []string{key, path, own, session} {
				if strings.Contains(string(stored)+message.Text, secret) {
					t.Errorf("%s or the message holds %s", file, secret)
				}
			}
		}
	})
}
