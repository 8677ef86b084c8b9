package suite_test

import (
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/batch"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
)

func TestASumThatIsMissing(t *testing.T) {
	t.Parallel()
	const limit = `{"max":10,"sum":"body.amount","if_missing":true,"per":"1h"}`
	unpriced := rig.Call("orders.create", `{"item":"tea"}`)
	both.Run(t, "blocks", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, limitRule(limit))
		rig.Says(t, isBlocked(r, unpriced).Hint, "has no body.amount to count")
		r.Succeeds(spend(10))
		r.Saw(1, 1)
	})
	both.Run(t, "asks a person", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, `{"id":"lim","target":["shop.*"],"limit":`+limit+`,"action":{"type":"REQUIRES_APPROVAL"}}`)
		approveIt(t, r, isHeld(r, unpriced))
		r.Succeeds(unpriced)
		r.Succeeds(spend(10))
		isHeld(r, unpriced)
		r.Saw(2, 2)
	})
}

func TestRulesKnowWhoCalls(t *testing.T) {
	t.Parallel()
	const block = `,"action":{"type":"POLICY_BLOCKED"}}`
	both.Run(t, "a tenant keeps to its own", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, `{"id":"own","target":["shop.*"],
			"when":{"field":"body.item","operator":"!=","value_field":"$tenant"}`+block)
		order := func(tenant, item string) errand.Request {
			req := rig.Call("orders.create", `{"item":"`+item+`"}`)
			req.Tenant = tenant
			return req
		}
		r.Succeeds(order("7", "7"))
		_ = isBlocked(r, order("7", "007"))
		_ = isBlocked(r, order("", "7"))
		r.Saw(1, 1)
	})
	onlyLocal("it names its callers").Run(t, "each caller", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, `{"id":"staff","target":["shop.*"],
			"when":{"field":"$caller","operator":"not_in","value":["ann","bo"]}`+block,
			limitRule(`{"max":1,"per":"1h","by":"$caller"}`))
		s, stoppedBy := r.Service(r.Project, nil), []string{}
		for _, name := range []string{"ann", "eve", "ann", "bo"} {
			if e := s.Exec(t.Context(), api.Caller{Name: name}, api.Request{Tool: "shop.orders.list"}).Err; e != nil {
				stoppedBy = append(stoppedBy, name+":"+e.PolicyID)
			}
		}
		rig.Equal(t, "[eve:staff ann:lim]", stoppedBy)
	})
}

func TestRulesKnowTheAskerWhoeverGoesOn(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	const payment = `{"body":{"amount":300}}`
	const script = `await call("shop.payments.create", ` + payment + `); await call("shop.orders.list")`
	args := func(text string) *doc.Object { return must(doc.ParseObject("", []byte(text))) }
	ann, boss := api.Caller{Name: "ann"}, api.Caller{Name: "boss"}
	exec := func(req api.Request) func(*testing.T, *service.Service) *fault.Error {
		req.Tenant = "acme"
		return func(t *testing.T, s *service.Service) *fault.Error { return s.Exec(t.Context(), ann, req).Err }
	}
	for name, ask := range map[string]func(*testing.T, *service.Service) *fault.Error{
		"a call":     exec(api.Request{Tool: "shop.payments.create", Args: args(payment)}),
		"a workflow": exec(api.Request{Tool: "flow.buy", Args: args(`{"item":"tea","amount":300}`)}),
		"a script":   exec(api.Request{Code: script}),
		"a batch": func(t *testing.T, s *service.Service) (held *fault.Error) {
			result, err := service.ExecBatch(t.Context(), s, ann, batch.Batch{
				Lines: strings.NewReader(`{"tool":"shop.payments.create","args":` + payment + `}`),
				Each:  api.Request{Tenant: "acme"},
				Deliver: func(l *batch.Line) error {
					held = l.Err
					return nil
				},
			})
			if result == nil {
				t.Fatal(err)
			}
			return held
		},
	} {
		onlyLocal("it names its callers").Run(t, name, `{}`, func(t *testing.T, r *rig.Rig) {
			enableFlow(t, r, buy)
			only := func(field, value string) string {
				return `{"id":"only ` + value + `","target":["*"],"action":{"type":"POLICY_BLOCKED"},
					"when":{"field":"` + field + `","operator":"!=","value":"` + value + `"}}`
			}
			setRules(t, r, only("$caller", "ann"), only("$tenant", "acme"),
				`{"id":"ask","target":["shop.payments.*"],"action":{"type":"REQUIRES_APPROVAL"}}`)
			s := r.Service(r.Project, nil)
			held := ask(t, s)
			if held == nil || held.ApprovalID == "" {
				t.Fatalf("got %v", held)
			}
			must(service.Approve().Ask(t.Context(), s, boss, service.Answer{ID: held.ApprovalID}))
			if held.RunID != "" {
				run := must(service.ShowRun().Ask(t.Context(), s, boss, service.ID{ID: held.RunID}))
				rig.Says(t, run.Needs+run.Error, "resuming", held.ApprovalID+" is now approved")
			}
			resumption := service.Resumption{Cancellation: service.Cancellation{ID: held.ApprovalID}}
			if e := s.ResumeAsTenant(t.Context(), boss, resumption).Err; e != nil {
				t.Fatal(e)
			}
			rig.Equal(t, "1", strings.Count(strings.Join(r.Shop.Effects(), ""), "300"))
			own := s.Exec(t.Context(), boss, api.Request{Tool: "shop.orders.list", Tenant: "acme"})
			rig.Equal(t, "only ann", own.Err.PolicyID)
		})
	}
}
