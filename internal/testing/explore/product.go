package explore

// Every use of errand is in this file.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/door/server"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/testing/rig"
)

const checkout = `{arazzo: 1.0.1, info: {title: Flow, version: "1"}, sourceDescriptions: [{name: shop, url: shop.yaml}],
workflows: [{workflowId: checkout, inputs: {type: object, properties: {amount: {type: number}, item: {}}}, steps: [
  {stepId: order, operationId: orders/create, requestBody: {payload: {amount: $inputs.amount, item: $inputs.item}}},
  {stepId: pay, operationId: payments/create, requestBody: {payload: {amount: $inputs.amount, item: $inputs.item}},
   outputs: {id: '$response.body#/id'}}],
  outputs: {id: $steps.pay.outputs.id}}]}`

const checkoutScript = `await call("shop.orders.create", {body: input});
return {id: await call("shop.payments.create", {body: input}, {jq: ".id"})};`

const askFirst = `{"id":"ask","target":["shop.payments.create"],"action":{"type":"REQUIRES_APPROVAL"}}`

// The words of errand's answers.
const (
	succeeded         = string(errand.Succeeded)
	failed            = string(errand.Failed)
	possibleDuplicate = string(fault.PossibleDuplicate)

	doRetry        = fault.Retry
	doSettle       = fault.Settle
	doAgain        = fault.Again
	doRepeat       = fault.Repeat
	doDistinctFrom = fault.DistinctFrom
	doApprove      = fault.Approve
	doResume       = fault.Resume
	doResumeRun    = fault.ResumeRun
	doResumeBatch  = fault.ResumeBatch
)

type action = errand.Action

var errKilled = errors.New("killed")

// A product is one project and store, with a runtime for each door. Many sequences share it, each with its own amount.
type product struct {
	t                    *testing.T
	rig                  *rig.Rig
	provider             *provider
	server               *server.Server
	owner, model, client *errand.Runtime
}

// openProduct must be called under synctest.
func openProduct(t *testing.T, s setting) *product {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	t.Setenv("SHOP_TOKEN", "") // so that it is put back
	mode := "none"
	if s.keys {
		mode = "dynamic"
	}
	r := rig.InMemory(t, `{"circuit_breaker":false,"max_retries":1,"idempotency":{"mode":"`+mode+`"}}`)
	r.Set("auth", `{"type":"bearer"}`)
	r.AddWorkflows("flow", checkout)
	r.AddScript("checkout", checkoutScript)
	if s.approval {
		r.SetRules(askFirst)
	}
	t.Setenv("ERRAND_TOKEN", r.AdminToken())

	p := &product{t: t, rig: r, provider: &provider{takesKeys: s.keys}}
	root := r.Project.Root
	var err error
	p.server, err = server.Open(server.Options{
		Project: root, Home: r.Home, Database: r.Database, Transport: p.provider,
	})
	p.check(err)
	t.Cleanup(func() { p.server.Close() })
	p.owner = r.Through(p.provider)
	p.model = p.open(errand.Options{
		Project: root, Home: r.Home, Database: r.Database, Transport: p.provider, Confined: true,
	})
	p.client = p.open(errand.Options{Server: "http://127.0.0.1:8081", Home: t.TempDir(), Transport: network{p}})
	return p
}

func (p *product) open(opts errand.Options) *errand.Runtime {
	rt, err := errand.Open(opts)
	p.check(err)
	p.t.Cleanup(func() { rt.Close() })
	return rt
}

func (p *product) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *product) useAccount(n int) {
	p.check(os.Setenv("SHOP_TOKEN", fmt.Sprint("the-token-of-account-", n)))
}

// call makes an attempt, and leaves what came of it there.
func (p *product) call(a *attempt) {
	p.provider.attempt = a
	rt := p.owner
	if a.caller.remote {
		rt = p.client
	} else if a.caller.model {
		rt = p.model
	}
	item := "green tea"
	if a.caller.reworded && a.caller.run != script {
		item = "Tea, green."
	}
	input := fmt.Sprintf(`{"amount":%d,"item":%q}`, a.amount, item)
	req := errand.Request{
		Tool: "shop.payments.create", Args: json.RawMessage(`{"body":` + input + `}`),
		Again: a.again, DistinctFrom: a.distinctFrom,
	}
	switch a.caller.run {
	case workflow:
		req.Tool = "flow.checkout"
	case savedScript:
		req.Tool = "scripts.checkout"
	case script:
		req.Tool, req.Args = "", json.RawMessage(input)
		req.Code = fmt.Sprint(checkoutScript, " // rewritten: ", a.caller.reworded)
	}
	if a.caller.key != "" {
		req.Key = fmt.Sprint(a.caller.key, "-", a.amount)
	}
	if a.caller.lines > 0 {
		p.callBatch(rt, a, req)
	} else {
		p.callAlone(rt, a, req)
	}
}

func (p *product) callAlone(rt *errand.Runtime, a *attempt, req errand.Request) {
	// A panic stands for SIGKILL: it records nothing on its way up, and drops the call's locks.
	a.kill = func() { panic(errKilled) }
	defer func() { survive(recover()) }()
	req.Deliver = func(r *errand.Result) error { return a.hand(answerOf(r, nil)) }
	req.DeliverRefusal = func(e *errand.Error) error { return a.hand(answerOf(nil, e)) }
	var err error
	if a.resumeID != "" {
		_, err = rt.Resume(p.t.Context(), a.resumeID, errand.Request{Deliver: req.Deliver})
	} else {
		_, err = rt.Exec(p.t.Context(), req)
	}
	if err != nil && a.currentLine() == 0 {
		_ = a.hand(answerOf(nil, err)) // nobody is left to hear of a kill
	}
}

func (p *product) callBatch(rt *errand.Runtime, a *attempt, req errand.Request) {
	ctx, cancel := context.WithCancel(p.t.Context())
	defer cancel()
	a.kill = func() { panic(errKilled) }
	if !a.caller.remote { // no panic can be caught in a batch's own goroutines, so it is interrupted and not heard
		a.kill = func() {
			a.die()
			cancel()
		}
	}
	fields := map[string]any{"tool": req.Tool, "args": req.Args}
	if req.Key != "" {
		fields["key"] = req.Key
	}
	line, err := json.Marshal(fields)
	p.check(err)
	_, err = rt.ExecBatch(ctx, errand.Batch{
		Lines: strings.NewReader(strings.Repeat(string(line)+"\n", a.caller.lines)), Concurrency: 1, Resume: a.batchID,
		Each:    errand.Request{Again: req.Again, DistinctFrom: req.DistinctFrom},
		OnStart: func(id string) { a.batchID = id },
		Deliver: func(l *errand.Line) error {
			got := answerOf(l.Result, nil)
			if l.Err != nil {
				got = answerOf(nil, l.Err)
			}
			err := a.hand(got)
			if l.Number < a.caller.lines {
				time.Sleep(5 * time.Second) // the next line ends meanwhile, so the order is always the same
			}
			return err
		},
	})
	if err != nil && !a.dead {
		a.batchActions = answerOf(nil, err).actions
	}
}

// survive takes what recover returned, and reports whether it was a kill.
func survive(panicked any) bool {
	if panicked != nil && panicked != any(errKilled) {
		panic(panicked)
	}
	return panicked != nil
}

func answerOf(r *errand.Result, err error) answer {
	if r != nil {
		return answer{outcome: succeeded, payment: paymentIn(r.Data), replayed: r.Replayed}
	}
	e, ok := errors.AsType[*errand.Error](err)
	if !ok {
		return answer{}
	}
	got := answer{
		outcome: string(e.Outcome), category: string(e.Category), message: e.Message, actions: e.Actions,
		runID: e.RunID, approvalID: e.ApprovalID,
	}
	if e.Outcome == errand.Succeeded {
		got.payment = paymentIn(e.Data)
	}
	return got
}

func paymentIn(data []byte) int {
	var result struct{ ID int }
	_ = json.Unmarshal(data, &result) // anything else names no payment
	return result.ID
}

// undo cancels a payment with another write.
func (p *product) undo(a *attempt, payment int) {
	p.provider.attempt = a
	args := fmt.Sprintf(`{"params":{"id":%d},"body":{"item":"cancelled","amount":%d}}`, payment, a.amount)
	_, err := p.owner.Exec(p.t.Context(), rig.Call("orders.update", args))
	p.check(err)
}

// recentCalls returns the id of the call that sent each of the latest requests, by its time.
func (p *product) recentCalls() map[int64]string {
	ids := map[int64]string{}
	for _, row := range p.rig.LatestAudit(8) {
		ids[row.Timestamp.Time().UnixMilli()] = row.CallID
	}
	return ids
}

// settle resolves a call as having made an effect, or none.
func (p *product) settle(callID string, effect int) {
	outcome, data := errand.Failed, ""
	if effect != 0 {
		outcome, data = errand.Succeeded, resultOf(effect)
	}
	_, err := p.rig.Journal.Resolve(p.t.Context(), callID, outcome, []byte(data), "user")
	p.checkUnlessLate(err)
}

func (p *product) approve(id string) { p.checkUnlessLate(p.rig.Approve(id)) }

// checkUnlessLate lets a person find that a call has ended, or that an approval has, since they heard of it.
func (p *product) checkUnlessLate(err error) {
	if e, ok := errors.AsType[*fault.Error](err); !ok || e.Category != fault.Validation {
		p.check(err)
	}
}

// network carries a client's requests to the server, and can lose an answer.
type network struct{ *product }

func (n network) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	defer func() {
		if survive(recover()) { // the replica died, and the client finds another
			resp, err = nil, io.ErrUnexpectedEOF
		}
	}()
	arrived := req.Clone(req.Context())
	arrived.RemoteAddr = "127.0.0.1:1"
	recorder := httptest.NewRecorder()
	n.server.ServeHTTP(recorder, arrived)
	if a := n.provider.attempt; a.mishap == lostAnswer && !a.struck && req.URL.Path == "/v1/exec" {
		a.struck = true
		return nil, io.ErrUnexpectedEOF
	}
	return recorder.Result(), nil
}
