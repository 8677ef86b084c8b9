package suite_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

const (
	over500Blocked  = `{"id":"cap","target":["shop.*"],"when":{"field":"amount","operator":">","value":500},"action":{"type":"POLICY_BLOCKED","message":"Too much"}}`
	over100Approved = `{"id":"big","target":["shop.*"],"when":{"field":"amount","operator":">","value":100},"action":{"type":"REQUIRES_APPROVAL","message":"Needs a person"}}`
)

func limitRule(limit string) string {
	return `{"id":"lim","target":["shop.*"],"limit":` + limit + `,"action":{"type":"QUOTA_EXCEEDED"}}`
}

func writePolicies(t *testing.T, r *rig.Rig, text string) {
	t.Helper()
	// A new file each time: under a stopped clock, an edit in place could carry the old one's time.
	path := r.Project.Path(policy.FileName)
	if err := errors.Join(os.WriteFile(path+".new", []byte(text), 0o600), os.Rename(path+".new", path)); err != nil {
		t.Fatal(err)
	}
}

func setRules(t *testing.T, r *rig.Rig, rules ...string) {
	t.Helper()
	writePolicies(t, r, `{"policies":[`+strings.Join(rules, ",")+`]}`)
}

func spend(amount any) errand.Request {
	return rig.Call("orders.create", fmt.Sprintf(`{"amount":%v}`, amount))
}

func isBlocked(r *rig.Rig, req errand.Request) *errand.Error {
	return r.Fails(req, "policy_denied", errand.Failed)
}

func inStore(t *testing.T, r *rig.Rig, fn func(*store.Tx) error) {
	t.Helper()
	if err := r.DB.Write(t.Context(), nil, fn); err != nil {
		t.Fatal(err)
	}
}

// decided lists the audit's decisions, oldest first.
func decided(t *testing.T, r *rig.Rig) (list []string) {
	t.Helper()
	inStore(t, r, func(tx *store.Tx) error {
		rows, err := audit.Decisions(tx, audit.DecisionFilter{}, 100)
		for _, d := range rows {
			list = append([]string{d.PolicyID + ":" + d.Status}, list...)
		}
		return err
	})
	return list
}

func rowsIn(t *testing.T, r *rig.Rig, table string) (n int) {
	t.Helper()
	inStore(t, r, func(tx *store.Tx) error {
		_, err := tx.Get([]any{&n}, "SELECT count(*) FROM "+table)
		return err
	})
	return n
}

func TestRulesStopCalls(t *testing.T) {
	t.Parallel()
	both.Run(t, "a block outranks an approval, needs no credential and is audited", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over100Approved, over500Blocked)
		r.Set("auth", `{"type":"bearer","env":["ERRAND_TEST_UNSET"]}`)
		e := isBlocked(r, spend(`"600"`))
		rig.Equal(t, `blocked by policy "cap": Too much cap [cap:blocked] 0`, e.Message, e.PolicyID, decided(t, r), rowsIn(t, r, "approvals"))
		r.Saw(0, 0)
	})
	both.Run(t, "an edit is seen, and a fault in it closes the gate", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Succeeds(spend(600))
		setRules(t, r, over500Blocked)
		_ = isBlocked(r, spend(600))
		writePolicies(t, r, `{"policies":[{"idd":1}]}`)
		rig.Says(t, r.Fails(spend(1), "policy_error", errand.Failed).Message, "policies.json", `did you mean "id"`)
		setRules(t, r)
		r.Succeeds(spend(600))
		r.Saw(2, 2)
	})
	both.Run(t, "a link to nothing is not an absent file", `{}`, func(t *testing.T, r *rig.Rig) {
		if err := os.Symlink("gone.json", r.Project.Path(policy.FileName)); err != nil {
			t.Fatal(err)
		}
		_ = r.Fails(spend(1), "policy_error", errand.Failed)
	})
	both.Run(t, "no-validate does not get past", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over100Approved, over500Blocked)
		req := spend(`"six hundred"`)
		req.NoValidate = true
		if e := r.Fails(req, "policy_error", errand.Failed); strings.Contains(e.Message, "hundred") {
			t.Errorf("%q repeats an argument", e.Message)
		}
		rig.Equal(t, "[big:error]", decided(t, r))
	})
	both.Run(t, "a block still blocks a resend", keyedOnce, func(t *testing.T, r *rig.Rig) {
		loseReply(r, spend(600))
		setRules(t, r, over500Blocked)
		_ = isBlocked(r, spend(600))
	})
	both.Run(t, "batch lines", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over500Blocked, limitRule(`{"max":3,"per":"1h"}`))
		lines := `{"tool":"shop.orders.create","args":{"amount":600}}` + strings.Repeat("\n"+`{"tool":"shop.orders.create","args":{"amount":1}}`, 9)
		stopped := map[string]int{}
		_, err := r.ExecBatch(t.Context(), errand.Batch{Lines: strings.NewReader(lines), Deliver: func(l *errand.Line) error {
			if l.Err != nil {
				stopped[l.Err.PolicyID]++
			}
			return nil
		}})
		rig.Equal(t, "true map[cap:1 lim:6]", err != nil, stopped)
		r.Saw(3, 3)
	})
	both.Run(t, "pages", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, `{"id":"shallow","target":["*"],"when":{"field":"page","operator":">","value":1},"action":{"type":"POLICY_BLOCKED"}}`)
		r.Shop.Script(fakeapi.Step{Status: 200, Body: `[1]`, Header: map[string]string{"Link": "<" + r.URL + `/orders?page=2>; rel="next"`}})
		rig.Equal(t, "shallow", isBlocked(r, errand.Request{Tool: "shop.orders.list", Paginate: true}).PolicyID)
		r.Saw(1, 0)
	})
	both.Run(t, "previews show the verdict and leave no trace", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over500Blocked, over100Approved, limitRule(`{"max":1,"per":"1h"}`))
		for range 2 {
			_, err := r.DryRun(t.Context(), spend(1))
			rig.Equal(t, "<nil>", err)
			_, err = r.Demo(t.Context(), spend(600))
			_ = rig.Is(t, err, "policy_denied", errand.Failed)
			_, err = r.DryRun(t.Context(), spend(200))
			rig.Equal(t, "", rig.Is(t, err, "approval_required", errand.Failed).ApprovalID)
		}
		r.Succeeds(spend(1))
		_, err := r.DryRun(t.Context(), spend(1))
		_ = rig.Is(t, err, "policy_denied", errand.Failed)
		e, err := r.Explain(t.Context(), spend(200))
		rig.Equal(t, "<nil> allow approval block", err, e.Rules[0].Decision, e.Rules[1].Decision, e.Rules[2].Decision)
		rig.Equal(t, "[] 0 1", decided(t, r), rowsIn(t, r, "approvals"), rowsIn(t, r, "shares"))
	})
}

type dyingTransport struct{}

func (dyingTransport) RoundTrip(*http.Request) (*http.Response, error) { panic(errKilled) }

func TestLimitsCountWhatTookEffect(t *testing.T) {
	t.Parallel()
	const sum, once = `{"max":0.3,"sum":"body.amount","per":"1h"}`, `{"max":1,"per":"1h"}`
	both.Run(t, "a sum is exact, and a negative frees nothing", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, limitRule(sum))
		r.Succeeds(spend(0.1))
		time.Sleep(10 * time.Minute)
		r.Succeeds(spend(0.2))
		r.Succeeds(spend(-5))
		rig.Equal(t, "3000000 3600000 0", isBlocked(r, spend(1e-9)).RetryAfterMS, isBlocked(r, spend(0.2)).RetryAfterMS, isBlocked(r, spend(1)).RetryAfterMS)
		time.Sleep(50*time.Minute - time.Millisecond)
		_ = isBlocked(r, spend(0.1))
		time.Sleep(time.Millisecond)
		r.Succeeds(spend(0.1))
		_ = isBlocked(r, spend(0.1))
	})
	both.Run(t, "a month is the calendar's", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, limitRule(`{"max":1,"per":"month"}`))
		time.Sleep(30 * 24 * time.Hour) // the clock starts on 1 January
		r.Succeeds(spend(1))
		rig.Equal(t, "24h0m0s", time.Duration(isBlocked(r, spend(1)).RetryAfterMS)*time.Millisecond)
		time.Sleep(24 * time.Hour)
		r.Succeeds(spend(1))
	})
	both.Run(t, "tenants count apart, and spent counters go", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, limitRule(`{"max":1,"per":"1h","by":"tenant"}`))
		r.Set("auth", `{"type":"none"}`)
		req := spend(1)
		for _, req.Tenant = range []string{"ann", "bo"} {
			r.Succeeds(req)
			_ = isBlocked(r, req)
		}
		time.Sleep(time.Hour)
		r.Succeeds(spend(1))
		rig.Equal(t, "1 1", rowsIn(t, r, "quotas"), rowsIn(t, r, "shares"))
	})
	both.Run(t, "a failure gives its share back", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, limitRule(once))
		r.Answer(2, 400)
		_ = r.Fails(spend(1), "provider_rejected", errand.Failed)
		_ = r.Fails(rig.Call("orders.list", `{}`), "provider_rejected", errand.Failed)
		r.Succeeds(rig.Call("orders.list", `{}`))
		_ = isBlocked(r, rig.Call("orders.list", `{}`))
		_ = isBlocked(r, spend(1))
	})
	both.Run(t, "a call that one limit refuses takes nothing from another", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, strings.Replace(limitRule(once), "lim", "calls", 1), limitRule(sum))
		_ = isBlocked(r, spend(1))
		r.Succeeds(spend(0.1))
	})
	both.Run(t, "an unknown keeps its share until it is known to have failed", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, limitRule(once))
		id := loseReply(r, spend(1))
		_ = isBlocked(r, spend(2))
		r.Resolve(id, errand.Failed, "")
		r.Resolve(loseReply(r, spend(2)), errand.Succeeded, "{}")
		_ = isBlocked(r, spend(3))
	})
	both.Run(t, "a killed call keeps its share only if it may have arrived", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, limitRule(once))
		killed := func(rt *errand.Runtime, req errand.Request) {
			defer func() { rig.Equal(t, "killed", recover()) }()
			_, _ = rt.Exec(t.Context(), req)
		}
		r.Set("execution_policy", `{"idempotency":{"mode":"dynamic"}}`)
		r.Answer(1, 429)
		waiting := spend(1)
		waiting.OnEvent = func(errand.Event) { panic(errKilled) }
		killed(r.Another(), waiting)
		time.Sleep(time.Minute)
		killed(doomed(t, r, dyingTransport{}), spend(2))
		_ = isBlocked(r, spend(3))
	})
	both.Run(t, "a resend and a replay are not counted again", keyedOnce, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, limitRule(once))
		req := orderWithKey("k")
		loseReply(r, req)
		rig.Equal(t, "false true", r.Succeeds(req).Replayed, r.Succeeds(req).Replayed)
		_ = isBlocked(r, spend(2))
	})
}
