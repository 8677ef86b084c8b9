package suite_test

import (
	"context"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/testing/rig"
)

func TestAStaleAnswerIsRefused(t *testing.T) {
	const ask = `{"id":"ask","target":["shop.payments.create"],"action":{"type":"REQUIRES_APPROVAL"}}`
	withKey(t, "a denial of what has been approved since", `{}`, func(t *testing.T, r *rig.Rig) {
		r.SetRules(ask)
		id := r.Fails(rig.Call("payments.create", `{"body":{"amount":1}}`), "approval_required", errand.Failed).ApprovalID
		pending := must(r.Approvals(t.Context()))[0]
		approved := must(r.Runtime.Approve(t.Context(), id, ""))
		_, err := r.DenyAsSeen(t.Context(), pending, "")
		rig.Says(t, rig.Is(t, err, "validation", "").Message, "already approved by "+approved.DecidedBy)
		rig.Equal(t, "denied", must(r.DenyAsSeen(t.Context(), *approved, "")).Status)
	})
	withKey(t, "a settlement of what has been sent again since", keyedOnce, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(fakeapi.Step{Refuse: true}, fakeapi.Step{Drop: true})
		id := r.Fails(teaOrder(), "network", errand.Unknown).CallID
		seen := must(r.Call(t.Context(), id))
		_ = resumeFails(t, r, id, "network", errand.Unknown)
		_, err := r.ResolveAsSeen(t.Context(), *seen, errand.Failed, nil)
		rig.Says(t, rig.Is(t, err, "validation", "").Message, "2 attempts")
		seen = must(r.Call(t.Context(), id))
		rig.Equal(t, "succeeded", must(r.ResolveAsSeen(t.Context(), *seen, errand.Succeeded, nil)).Outcome)
	})
	runFlow(t, "the cancelling of a run that has gone on since", `{}`, buy, func(t *testing.T, r *rig.Rig) {
		r.SetRules(ask)
		id := r.Fails(buyTea(), "approval_required", errand.Failed).RunID
		s := r.Service(r.Project, nil)
		cancel := func(state runstore.State, steps int) (*runstore.Timeline, error) {
			seen := service.Cancellation{ID: id, IfState: state, IfSteps: steps}
			return service.CancelRun().Ask(t.Context(), s, api.Caller{}, seen)
		}
		_, fewerSteps := cancel("paused", 1)
		_, otherState := cancel("interrupted", 2)
		rig.Equal(t, "true true", fault.Is(fewerSteps, fault.Validation), fault.Is(otherState, fault.Validation))
		rig.Equal(t, "1 cancelled", len(must(r.Approvals(t.Context()))), must(cancel("paused", 2)).State)
	})
}

func TestTheAuditHasEachWaitAsItWas(t *testing.T) {
	here := onlyLocal("it reads the audit as soon as a cancelled call returns, which a server may not have heard yet")
	here.Run(t, "asked for, and cut short", `{"jitter":0,"base_delay_ms":10000}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(fakeapi.Step{Status: 503, Header: map[string]string{"Retry-After": "3"}}, fakeapi.Step{Status: 503})
		ctx, cancel := context.WithCancel(t.Context())
		defer time.AfterFunc(5*time.Second, cancel).Stop()
		_, err := r.Exec(ctx, rig.Call("orders.list", `{}`))
		_ = rig.Is(t, err, "cancelled", errand.Failed)
		rows := r.Audit()
		rig.Equal(t, "3000 true 2000 false", rows[0].WaitMS, rows[0].WaitAsked, rows[1].WaitMS, rows[1].WaitAsked)
	})
}
