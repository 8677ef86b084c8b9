//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/errand/errand/internal/fakeapi"
)

const checkoutWorkflow = `
arazzo: 1.0.0
sourceDescriptions: [{name: shop, url: shop.yaml}]
workflows:
- workflowId: checkout
  steps:
  - {stepId: order, operationId: orders/create, requestBody: {payload: {amount: 9}}, outputs: {id: $response.body.id}}
  - stepId: look
    operationId: orders/get
    parameters: [{name: id, in: path, value: $steps.order.outputs.id}]
    onFailure: [{name: again, type: retry, retryAfter: 0.1}]
  - {stepId: pay, operationId: payments/create, requestBody: {payload: {amount: 900}}}
`

func TestConsoleShowsARunAsATimeline(t *testing.T) {
	t.Parallel()
	u := newUser(t, "ERRAND_KEYRING=off")
	shop, b := u.openGuardedShop(), newBrowser(t)
	check(t, os.WriteFile(filepath.Join(u.Dir, "store.arazzo.yaml"), []byte(checkoutWorkflow), 0o600))
	u.run("get", "store.arazzo.yaml")
	u.run("add", "store.checkout")
	b.open(u.console().URL)
	b.click(`nav a[href="#/runs"]`)
	b.see("main", "No runs yet")

	shop.Script(fakeapi.Step{Delay: 150 * time.Millisecond}, fakeapi.Step{Status: 404, Delay: 50 * time.Millisecond})
	u.finish(u.start("exec", "store.checkout"), 4, "approval_required", "failed")
	b.see("table.runs", "store.checkout", "Paused")
	b.inEveryLook("runs")
	run := u.onlyRun()
	b.click(`a[href="#/runs/` + run.ID + `"]`)
	b.see(".waterfall", "Answered 201", "404 Not Found", "look#2", "Waiting for a person’s approval")
	b.inEveryLook("run")

	b.click(`.waterfall a[href^="#/approvals/"]`)
	b.click("button[name=approve]")
	b.see(".approval", "Approved by")
	u.finish(u.start("runs", "resume", run.ID), 0, "", "succeeded")
	b.click(`nav a[href="#/runs"]`)
	b.see("table.runs", "Succeeded")

	// A script's calls overlap, and the one that it waits at need not be its last.
	shop.Script(fakeapi.Step{Delay: 150 * time.Millisecond}, fakeapi.Step{Delay: 100 * time.Millisecond})
	held := u.expect(4, u.startScript(`await Promise.all([call("shop.payments.create", {amount: 900}),
		call("shop.orders.create", {item: "tea"}), call("shop.orders.list")])`).Wait())
	b.click(`a[href="#/runs/` + decode[runRecord](t, held.Stderr).ID + `"]`)
	b.see("main", "shop.orders.create#2 (line 2)", "shop.payments.create#1 (line 1) waits for a person’s approval")
	b.inEveryLook("script")
}
