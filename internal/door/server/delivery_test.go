package server

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/tokens"
)

func order() errand.Request { return rig.Call("orders.create", `{"body":{"item":"tea"}}`) }

func TestResultCountsOnlyOnceAcknowledged(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.signIn(access.Agent)
	client := tm.client(tm.replica(Options{}).url, nil)
	unwritten := order()
	unwritten.Deliver = func(*errand.Result) error { return errors.New("the disk is full") }
	_, err := client.Exec(t.Context(), unwritten)
	_ = rig.Is(t, err, "internal", errand.Succeeded)
	// The third is a new call at once: an agent's calls have no dedupe window here.
	for _, replayed := range []bool{true, false} {
		result, err := client.Exec(t.Context(), order())
		if check(t, err); result.Replayed != replayed {
			t.Fatalf("got %+v", result)
		}
	}
	tm.Saw(2, 2)
}

func TestLostReplyIsReplayedByAnotherReplica(t *testing.T) {
	for _, again := range []bool{false, true} {
		tm := newTeam(t, `{}`)
		tm.signIn(access.Admin)
		a, b := tm.replica(Options{}), tm.replica(Options{})
		req := order()
		req.Again = again
		result, err := tm.client(a.url, &network{carry: func(try int, r *http.Request) (*http.Response, error) {
			if try == 1 {
				return a.lose(r)
			}
			return b.RoundTrip(r)
		}}).Exec(t.Context(), req)
		if check(t, err); !result.Replayed || !strings.Contains(string(result.Data), "tea") {
			t.Errorf("got %+v", result)
		}
		tm.Saw(1, 1)
	}
}

func TestResendRepeatsNoUnknownWrite(t *testing.T) {
	for policy, again := range map[string]bool{`{}`: true, `{"idempotency":{"hold_ms":0}}`: false} {
		tm := newTeam(t, policy)
		tm.signIn(access.Admin)
		r, req := tm.replica(Options{}), order()
		req.Again = again
		tm.Shop.Script(fakeapi.Step{Drop: true})
		_, err := tm.client(r.url, &network{carry: func(try int, req *http.Request) (*http.Response, error) {
			if try == 1 {
				return r.lose(req)
			}
			return r.RoundTrip(req)
		}}).Exec(t.Context(), req)
		_ = rig.Is(t, err, "outcome_unknown", errand.Unknown)
		tm.Saw(1, 1)
	}
}

func TestRequestIDHoldsEvenUnderAgain(t *testing.T) {
	tm := newTeam(t, `{}`)
	r, token := tm.replica(Options{}), tm.token("root", access.Admin, "")
	tm.Shop.Script(fakeapi.Step{Drop: true})
	for range 2 {
		if _, text := r.do(t, token, "POST /v1/exec", `{"tool":"shop.orders.create","request_id":"r1","again":true}`); field(t, text, "outcome") != "unknown" {
			t.Errorf("got %s", text)
		}
	}
	tm.Saw(1, 1)
}

func TestRunIsAcknowledgedAndResumed(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.withWorkflow()
	tm.signIn(access.Admin)
	r := tm.replica(Options{})
	client, run := tm.client(r.url, nil), errand.Request{Tool: "flows.order", Tenant: "acme", Args: map[string]string{"item": "tea"}}
	for range 2 {
		_, err := client.Exec(t.Context(), run)
		check(t, err)
	}
	tm.Saw(2, 2)
	tm.Shop.Script(fakeapi.Step{Refuse: true})
	_, err := client.Exec(t.Context(), run)
	id := rig.Is(t, err, "network", errand.Unknown).RunID
	status, text := r.do(t, tm.token("rival", access.Admin, "rival"), "POST /v1/exec", `{"run_id":"`+id+`","again":true}`)
	if status != http.StatusNotFound {
		t.Errorf("another tenant's resume got %d %s", status, text)
	}
	result, err := client.Resume(t.Context(), id, errand.Request{Tenant: "acme", Again: true})
	if check(t, err); result.RunID != id {
		t.Errorf("got %+v", result)
	}
	tm.Saw(4, 3)
}

func TestRefusalAfterALostReplyIsUnknown(t *testing.T) {
	for category, meanwhile := range map[string]func(team){
		"policy_denied": func(tm team) { tm.rules(`{"id":"no","target":["shop.*"],"action":{"type":"POLICY_BLOCKED"}}`) },
		"auth": func(tm team) {
			_, err := tokens.Revoke(t.Context(), tm.DB, "agent")
			check(t, err)
		},
	} {
		tm := newTeam(t, `{}`)
		tm.signIn(access.Agent)
		r := tm.replica(Options{})
		_, err := tm.client(r.url, &network{carry: func(try int, req *http.Request) (*http.Response, error) {
			if try == 1 {
				defer meanwhile(tm)
				return r.lose(req)
			}
			return r.RoundTrip(req)
		}}).Exec(t.Context(), order())
		if rig.Is(t, err, category, errand.Unknown).Retryable {
			t.Error("it is said to be retryable")
		}
		tm.Saw(1, 1)
	}
}

func TestWriteOutlivesItsConnection(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.signIn(access.Agent)
	r, release := tm.replica(Options{}), make(chan struct{})
	tm.Shop.Script(fakeapi.Step{Until: release})
	req := order()
	req.OnEvent = func(errand.Event) { close(release) } // the resend is waiting for the first
	result, err := tm.client(r.url, &network{carry: func(try int, req *http.Request) (*http.Response, error) {
		if try == 1 {
			ctx, cut := context.WithCancel(req.Context())
			go func() {
				defer cut()
				eventually(t, "the write arrived", func() bool { return len(tm.Shop.Requests()) == 1 })
			}()
			req = req.WithContext(ctx)
		}
		return r.RoundTrip(req)
	}}).Exec(t.Context(), req)
	if check(t, err); !result.Replayed {
		t.Errorf("got %+v", result)
	}
	tm.Saw(1, 1)
}

func TestInterruptReachesAnotherReplica(t *testing.T) {
	for outcome, step := range map[errand.Outcome]fakeapi.Step{
		errand.Unknown: {Until: make(chan struct{})},
		errand.Failed:  {Status: 429, Header: map[string]string{"Retry-After": "50"}},
	} {
		tm := newTeam(t, `{"retry_unapplied":true}`)
		tm.signIn(access.Agent)
		a, b := tm.replica(Options{}), tm.replica(Options{})
		tm.Shop.Script(step)
		ctx, interrupt := context.WithCancel(t.Context())
		var waiting atomic.Bool
		req := order()
		req.OnEvent = func(errand.Event) { waiting.Store(true) }
		ended := start(ctx, tm.client(a.url, &network{carry: func(try int, r *http.Request) (*http.Response, error) {
			if try > 0 {
				return a.RoundTrip(r)
			}
			return b.RoundTrip(r)
		}}), req)
		eventually(t, "the call was under way", func() bool { return waiting.Load() || len(tm.Shop.Effects()) == 1 })
		interrupt()
		e := rig.Is(t, (<-ended).err, "cancelled", outcome)
		recorded, _, err := tm.Journal.Get(t.Context(), e.CallID)
		if check(t, err); recorded.Outcome != outcome {
			t.Errorf("the journal says %s, and the caller was told %s", recorded.Outcome, outcome)
		}
	}
}

func TestDrainFinishesWritesAndMovesWaits(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.rules(askFirst)
	token := tm.signIn(access.Approver)
	a, b, release := tm.replica(Options{}), tm.replica(Options{}), make(chan struct{})
	tm.Shop.Script(fakeapi.Step{Until: release})
	write := start(t.Context(), tm.client(a.url, nil), order())
	payment, waits := rig.Call("payments.create", `{"body":{"amount":5}}`), make(chan string, 2)
	payment.Wait, payment.OnEvent = true, func(e errand.Event) { waits <- e.Reason }
	waiter := start(t.Context(), tm.client(a.url, &network{carry: func(try int, r *http.Request) (*http.Response, error) {
		if try == 1 || try == 2 {
			return a.RoundTrip(r)
		}
		return b.RoundTrip(r)
	}}), payment)
	<-waits
	eventually(t, "the write arrived", func() bool { return len(tm.Shop.Requests()) == 1 })
	go a.stop()
	_, id, _ := strings.Cut(<-waits, "approvals approve ")
	if status, text := a.do(t, "", "GET /readyz", ""); status != http.StatusServiceUnavailable {
		t.Errorf("a draining replica says %d %s", status, text)
	}
	close(release)
	check(t, (<-write).err)
	a.stop()
	b.do(t, token, "POST /v1/approvals/"+strings.Trim(id, "`")+"/approve", "")
	check(t, (<-waiter).err)
	tm.Saw(2, 2)
	if _, text := b.do(t, token, "GET /v1/calls", ""); strings.Contains(text, `"pending":true`) {
		t.Errorf("an acknowledgement was lost: %s", text)
	}
}

func TestFullServerRefusesCallsButNotPeople(t *testing.T) {
	tm := newTeam(t, `{}`)
	token := tm.signIn(access.Approver)
	r, release := tm.replica(Options{MaxCalls: 1}), make(chan struct{})
	tm.Shop.Script(fakeapi.Step{Until: release})
	first := start(t.Context(), tm.client(r.url, nil), order())
	eventually(t, "the write arrived", func() bool { return len(tm.Shop.Requests()) == 1 })
	refused, _ := r.do(t, token, "POST /v1/exec", `{"tool":"shop.orders.list"}`)
	if listed, _ := r.do(t, token, "GET /v1/approvals", ""); refused != http.StatusServiceUnavailable || listed != http.StatusOK {
		t.Errorf("a call got %d and a list %d", refused, listed)
	}
	close(release)
	check(t, (<-first).err)
	tm.Saw(1, 1)
}

func TestTokenGoesOnlyToTheServer(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.signIn(access.Agent)
	_, err := errand.Open(errand.Options{Server: "http://errand.example"})
	_ = rig.Is(t, err, "config", "")

	mover := httptest.NewServer(http.RedirectHandler(tm.URL+"/orders", http.StatusTemporaryRedirect))
	_, err = tm.client(mover.URL, nil).Exec(t.Context(), order())
	_ = rig.Is(t, err, "config", errand.Failed)
	tm.Saw(0, 0)

	mover.Close()
	_, err = tm.client(mover.URL, nil).Exec(t.Context(), order())
	if !rig.Is(t, err, "network", errand.Failed).Retryable {
		t.Error("a call that never left is not said to be retryable")
	}
}

func TestBatchResumesAndStopsOnAMovedLine(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.signIn(access.Agent)
	client := tm.client(tm.replica(Options{}).url, nil)
	tea := `{"tool":"shop.orders.create","args":{"body":{"item":"tea"}}}` + "\n"
	run := func(lines, resume string) (*errand.BatchResult, error) {
		return client.ExecBatch(t.Context(), errand.Batch{Lines: strings.NewReader(lines), Resume: resume, Concurrency: 1})
	}
	first, err := run(tea+tea, "")
	check(t, err)
	tm.Saw(2, 2)
	_, err = run(tea+tea+tea, first.ID)
	check(t, err)
	tm.Saw(3, 3)
	_, err = run(strings.Replace(tea, "tea", "jam", 1)+tea+tea+tea, first.ID)
	if e := rig.Is(t, err, "validation", ""); !strings.Contains(e.Message, "line 1 is not the call") {
		t.Errorf("got %v", e)
	}
	tm.Saw(3, 3)
}
