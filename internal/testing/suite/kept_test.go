package suite_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store/retention"
	"github.com/errand/errand/internal/testing/rig"
)

const (
	mark = "marked-7c1e90"
	week = 7 * 24 * time.Hour
)

func markedOrder(amount any) errand.Request {
	return rig.Call("orders.create", fmt.Sprintf(`{"body":{"item":%q,"amount":%v}}`, mark, amount))
}

// keptBody returns the body of a call's kept request, or "" if it has none.
func keptBody(t *testing.T, r *rig.Rig, id string) string {
	t.Helper()
	if c := must(r.Call(t.Context(), id)); c.Request != nil {
		return string(c.Request.Body)
	}
	return ""
}

func auditedCalls(t *testing.T, r *rig.Rig, q service.AuditQuery) []*audit.Call {
	t.Helper()
	return must(service.AuditCalls().Ask(t.Context(), r.Service(r.Project, nil), api.Caller{}, q)).Calls
}

func lastCall(t *testing.T, r *rig.Rig) string {
	t.Helper()
	return auditedCalls(t, r, service.AuditQuery{Limit: 1})[0].ID
}

// withKey gives a team's store the key that it has no other place for.
func withKey(t *testing.T, name, policy string, test func(*testing.T, *rig.Rig)) {
	t.Helper()
	ownCredentials(t)
	both.Run(t, name, policy, test)
}

func TestHowLongARequestIsKept(t *testing.T) {
	const body = `{"item":"` + mark + `","amount":1}`
	withKey(t, "a write, until it has succeeded and been delivered", `{}`, func(t *testing.T, r *rig.Rig) {
		id := loseReply(r, markedOrder(1))
		time.Sleep(52 * week)
		prune(t, r)
		rig.Equal(t, body, keptBody(t, r, id))
		r.Resolve(id, errand.Succeeded, `{"id":1}`)
		rig.Equal(t, body, keptBody(t, r, id))
		notInHome(t, r, mark)
		r.Succeeds(markedOrder(1))
		rig.Equal(t, " 0", keptBody(t, r, id), rowsIn(t, r, "kept"))
	})
	withKey(t, "a killed write", `{}`, func(t *testing.T, r *rig.Rig) {
		killedAt(t, r, 1, markedOrder(1))
		rig.Equal(t, body, keptBody(t, r, lastCall(t, r)))
		notInHome(t, r, mark)
	})
	withKey(t, "nothing of a success", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Serve("application/json", `{"id":1}`)
		r.Succeeds(markedOrder(1))
		r.Succeeds(aRead())
		rig.Equal(t, "0", rowsIn(t, r, "kept"))
		notInHome(t, r, mark)
	})
	read := rig.Call("orders.list", `{"item":"`+mark+`"}`)
	for name, req := range map[string]errand.Request{"write": markedOrder(1), "read": read} {
		withKey(t, "a failed "+name+" and its reply, for seven days", `{}`, func(t *testing.T, r *rig.Rig) {
			const reply = `{"message":"no such item: ` + mark + `"}`
			r.Shop.Script(fakeapi.Step{Status: 422, Body: reply})
			id := r.Fails(req, "provider_rejected", errand.Failed).CallID
			time.Sleep(week - time.Minute)
			prune(t, r)
			c := must(r.Call(t.Context(), id))
			rig.Says(t, c.Request.URL+string(c.Request.Body), mark)
			rig.Equal(t, "422 "+reply, c.Reply.StatusCode, c.Reply.Data)
			notInHome(t, r, mark)
			time.Sleep(time.Minute)
			c = must(r.Call(t.Context(), id))
			rig.Equal(t, "failed <nil> <nil>", c.Outcome, c.Request, c.Reply)
			prune(t, r)
			rig.Equal(t, "0", rowsIn(t, r, "kept"))
		})
	}
	withKey(t, "a write settled as failed, for seven days from then", `{}`, func(t *testing.T, r *rig.Rig) {
		id := loseReply(r, markedOrder(1))
		time.Sleep(2 * week)
		r.Resolve(id, errand.Failed, "")
		time.Sleep(week - time.Minute)
		rig.Equal(t, body, keptBody(t, r, id))
		time.Sleep(time.Minute)
		rig.Equal(t, "", keptBody(t, r, id))
	})
	withKey(t, "all, until the call is pruned", `{"keep_requests":"all"}`, func(t *testing.T, r *rig.Rig) {
		id, list := r.Succeeds(markedOrder(1)).CallID, r.Succeeds(aRead()).CallID
		time.Sleep(12 * week)
		prune(t, r)
		rig.Equal(t, body+" 200", keptBody(t, r, id), must(r.Call(t.Context(), list)).Reply.StatusCode)
		time.Sleep(week)
		prune(t, r)
		rig.Equal(t, "0", rowsIn(t, r, "kept"))
	})
	withKey(t, "none", `{"keep_requests":"none"}`, func(t *testing.T, r *rig.Rig) {
		id := loseReply(r, markedOrder(1))
		_ = r.Fails(markedOrder(`"many"`), "validation", errand.Failed)
		rig.Equal(t, "0", rowsIn(t, r, "kept"))
		_, err := r.Resume(t.Context(), id, errand.Request{})
		rig.Says(t, rig.Is(t, err, "outcome_unknown", errand.Unknown).Message, "keep_requests")
	})
	withKey(t, "the start of a long body and reply", `{}`, func(t *testing.T, r *rig.Rig) {
		long := strings.Repeat("é", 50_000)
		r.Shop.Script(fakeapi.Step{Status: 422, Body: `"` + long + `"`})
		id := r.Fails(rig.Call("orders.create", `{"item":"`+long+`"}`), "provider_rejected", errand.Failed).CallID
		c := must(r.Call(t.Context(), id))
		rig.Equal(t, "64 64 true", (len(c.Request.Body)+512)>>10, (len(c.Reply.Data)+512)>>10, c.Reply.Truncated)
		rig.Says(t, c.KeptNote, "too long")
	})
}

func TestNoArgumentIsStoredInTheClear(t *testing.T) {
	withKey(t, "of calls that send nothing", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over500Blocked)
		for _, refused := range []struct {
			req      errand.Request
			category string
		}{
			{markedOrder(501), "policy_denied"},
			{markedOrder(`"` + mark + `"`), "validation"},
		} {
			_ = r.Fails(refused.req, refused.category, errand.Failed)
			rig.Says(t, keptBody(t, r, lastCall(t, r)), mark)
		}
		_ = r.Fails(rig.Call("orders.get", `{"id":"`+mark+`"}`), "validation", errand.Failed)
		rig.Says(t, must(r.Call(t.Context(), lastCall(t, r))).Error, "params.id must be an integer")
		setRules(t, r, `{"id":"odd","target":["shop.*"],"when":{"field":"item","operator":">","value":1},
			"action":{"type":"POLICY_BLOCKED"}}`)
		_ = r.Fails(markedOrder(1), "policy_error", errand.Failed)
		notInHome(t, r, mark)
	})
	withKey(t, "of an approval", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over100Approved)
		id := isHeld(r, markedOrder(200))
		rig.Says(t, string(must(r.Approvals(t.Context()))[0].Request.Body), mark)
		approveIt(t, r, id)
		r.Serve("application/json", `{"id":1}`)
		r.Succeeds(markedOrder(200))
		notInHome(t, r, mark)
		time.Sleep(13 * week)
		must(r.Service(r.Project, nil).Prune(t.Context(), retention.Limits{Age: 90 * 24 * time.Hour, Rows: 1000}))
		rig.Equal(t, "0 0", rowsIn(t, r, "approvals"), rowsIn(t, r, "kept"))
	})
	runFlow(t, "of a run, whatever stops it", `{}`, buy, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, askAbout("flow.buy"), over100Approved)
		req := flow("buy", `{"item":"`+mark+`","amount":300}`)
		approveIt(t, r, isHeld(r, req))
		r.Shop.Script(fakeapi.Step{Drop: true})
		lost := r.Fails(req, "network", errand.Unknown)
		rig.Says(t, keptBody(t, r, lost.CallID), mark)
		r.Resolve(lost.CallID, errand.Failed, "")
		r.Shop.Script(fakeapi.Step{Status: 422, Body: `{"message":"` + mark + `"}`})
		_ = r.Fails(req, "provider_rejected", errand.Failed)
		notInHome(t, r, mark)

		req = flow("buy", `{"item":"tea","amount":"`+mark+`"}`)
		setRules(t, r)
		_ = r.Fails(req, "validation", errand.Failed)
		notInHome(t, r, mark)
	})
}

func TestAKeptRequestShowsNoSecret(t *testing.T) {
	withKey(t, "a password, or a credential", `{}`, func(t *testing.T, r *rig.Rig) {
		withPasswords(t, r)
		r.Set("auth", `{"type":"bearer","env":"SHOP_TOKEN"}`)
		t.Setenv("SHOP_TOKEN", "token-of-the-shop")
		r.Shop.Script(fakeapi.Step{Status: 422, Body: `"swordfish is too short for token-of-the-shop"`})
		req := rig.Call("orders.create", `{"body":{"password":"swordfish"}}`)
		id := r.Fails(req, "provider_rejected", errand.Failed).CallID
		c := must(r.Call(t.Context(), id))
		rig.Equal(t, `{"password":"[REDACTED]"} "[REDACTED] is too short for [REDACTED]" false`,
			c.Request.Body, c.Reply.Data, strings.Contains(fmt.Sprint(c.Request.Headers), "token-of"))
	})
}

func TestCallsAndHoldsWorkWithoutTheKey(t *testing.T) {
	for name, keys := range map[string][2]string{
		"lost":    {strings.Repeat("a", 32), strings.Repeat("b", 32)},
		"missing": {"too short", "too short"},
	} {
		withKey(t, name, `{}`, func(t *testing.T, r *rig.Rig) {
			r.Set("auth", `{"type":"none"}`)
			setRules(t, r, over100Approved)
			t.Setenv("ERRAND_VAULT_KEY", keys[0])
			id, held := loseReply(r, markedOrder(1)), isHeld(r, spend(200))
			t.Setenv("ERRAND_VAULT_KEY", keys[1])
			r.Runtime = r.Another()

			c := must(r.Call(t.Context(), id))
			rig.Equal(t, "unknown <nil>", c.Outcome, c.Request)
			rig.Says(t, c.KeptNote, "cannot be read", "ERRAND_VAULT_KEY")
			rig.Says(t, must(r.Check(t.Context(), id)).Note, "cannot be read")
			_ = r.Fails(markedOrder(1), "outcome_unknown", errand.Unknown)
			_, err := r.Resume(t.Context(), id, errand.Request{})
			_ = rig.Is(t, err, "outcome_unknown", errand.Unknown)
			r.Resolve(id, errand.Succeeded, `{"id":1}`)
			rig.Equal(t, "true", r.Succeeds(markedOrder(1)).Replayed)
			notInHome(t, r, mark)

			a := must(r.Runtime.Approve(t.Context(), held, ""))
			rig.Equal(t, "true", (a.KeptNote != "") != strings.Contains(string(a.Request.Body), "200"))
			r.Succeeds(spend(200))
			r.Saw(2, 2)
		})
	}
}

func TestEveryCallIsAuditedOnce(t *testing.T) {
	withKey(t, "sent or not", `{"max_retries":1}`, func(t *testing.T, r *rig.Rig) {
		r.Set("auth", `{"type":"none"}`)
		setRules(t, r, over500Blocked, over100Approved)
		r.Answer(1, 503)
		r.Succeeds(aRead())
		_ = r.Fails(spend(`"many"`), "validation", errand.Failed)
		_ = r.Fails(rig.Call("orders.none", `{}`), "not_found", errand.Failed)
		_ = isBlocked(r, spend(501))
		theirs := spend(200)
		theirs.Tenant = "acme"
		isHeld(r, theirs)
		lost := loseReply(r, spend(1))
		_ = r.Fails(spend(1), "outcome_unknown", errand.Unknown)
		must(r.DryRun(t.Context(), spend(2)))
		r.Saw(3, 1)

		list := func(q service.AuditQuery) (said []string) {
			for _, c := range auditedCalls(t, r, q) {
				said = append(said, fmt.Sprintf("%s/%s/%v", c.Outcome, c.Category, c.Sent))
			}
			return said
		}
		rig.Equal(t, "[failed/outcome_unknown/false unknown/network/true failed/approval_required/false "+
			"failed/policy_denied/false failed/not_found/false failed/validation/false succeeded//true]",
			list(service.AuditQuery{}))
		rig.Equal(t, "[failed/approval_required/false] [failed/policy_denied/false] [unknown/network/true]",
			list(service.AuditQuery{Recent: service.Recent{Tenant: "acme"}}), list(service.AuditQuery{PolicyID: "cap"}),
			list(service.AuditQuery{Outcome: "unknown"}))

		r.Resolve(lost, errand.Succeeded, "")
		s := must(service.Stats().Ask(t.Context(), r.Service(r.Project, nil), api.Caller{}, service.Recent{}))
		rig.Equal(t, "7 2 4 0 1 3", s.Calls, s.Succeeded, s.Failed, s.Unknown, s.Held, s.Attempts)
	})
}

func TestWhoAskedAndWhoSettled(t *testing.T) {
	both.Each(t, func(t *testing.T, w way) {
		w.Run(t, "a call, a run and an approval", `{}`, func(t *testing.T, r *rig.Rig) {
			enableFlow(t, r, buy)
			setRules(t, r, over100Approved)
			id := loseReply(r, spend(1))
			c := must(r.Runtime.Resolve(t.Context(), id, errand.Failed, nil))
			held := isHeld(r, buyTea())
			who := map[way]string{viaService: api.Caller{}.Who(), viaClient: "admin"}[w]
			rig.Equal(t, "user"+strings.Repeat(" "+who, 5), c.SettledBy, c.SettledByName, c.RequestedBy,
				approvalOf(t, r, held).RequestedBy, runsOf(t, r)[0].RequestedBy,
				auditedCalls(t, r, service.AuditQuery{})[0].RequestedBy)
		})
	})
}
