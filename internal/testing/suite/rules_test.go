package suite_test

import (
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/testing/rig"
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
