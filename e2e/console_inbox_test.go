//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/errand/errand/internal/fakeapi"
)

const buyWorkflow = `
- workflowId: buy
  inputs: {properties: {item: {type: string}, amount: {type: integer}}}
  steps:
  - stepId: order
    operationId: orders/create
    requestBody: {payload: {item: $inputs.item, amount: 1}}
    outputs: {number: '$response.body#/id'}
  - stepId: pay
    operationId: payments/create
    requestBody: {payload: {item: '{$inputs.item} no. {$steps.order.outputs.number}', amount: $inputs.amount}}
`

const payTool = "shop.payments.create"

func inboxCases() []deskCase {
	return []deskCase{
		{"an approval an hour after its agent has gone", approveAnHourLater},
		{"two lost refunds", settleTwoLostRefunds},
		{"two approvers at once", raceTwoApprovers},
		{"a late click", clickLate},
		{"a write that is sent again under its key", resendUnderKey},
		{"a run whose approval is answered or expired", resumeAfterApproval},
		{"a step that is settled with no result", giveOutputs},
		{"a card that arrives", cardArrives},
		{"a broken connection", brokenConnection},
	}
}

func approveAnHourLater(d desk) {
	const body = `{"item":"<b>kettle</b>","amount":900}`
	id := d.stops(4, payTool, body, "--tenant", "acme").Approval
	d.age(id, 1)
	d.visit("needs-you")
	card := "#" + id
	d.see(card, "1 h ago", "Asked by "+d.caller, "for acme", "<b>kettle</b>", id)
	d.write(card+" input", "checked")
	d.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Tab + kb.Enter))
	d.see(card, "It was sent, and succeeded", "Approved by "+d.me, "“checked”")
	byID := d.agent.finish(d.agent.start("resume", id), 0, "", "succeeded")
	same := d.agent.exec(payTool, "--body", body, "--tenant", "acme")
	if !same.Replayed || !strings.Contains(string(byID.Data), "kettle") || same.CallID != byID.CallID {
		d.t.Errorf("got %+v and %+v", byID, same)
	}

	repeat := d.stops(4, payTool, body, "--tenant", "acme").Approval
	d.see("#"+repeat+" .like", "The same request already succeeded ("+d.caller)
	d.press("#"+repeat, "deny")
	d.see("#"+repeat, "Denied by "+d.me)
	d.received(1, "kettle")
}

func raceTwoApprovers(d desk) {
	people := [2]browser{d.browser, d.another(d.t)}
	for n, buttons := range [][2]string{{"send", "send"}, {"send", "deny"}, {"deny", "send"}} {
		item := fmt.Sprint("raced ", n)
		id := d.stops(4, payTool, fmt.Sprintf(`{"item":%q,"amount":%d}`, item, 600+n)).Approval
		for _, b := range people {
			b.open(d.address + "approvals/" + id)
			b.see("main", item)
		}
		at := time.Now().Add(200 * time.Millisecond).UnixMilli()
		for i, b := range people {
			evaluate[int](b, fmt.Sprintf(`setTimeout(() => {
				document.querySelector("[name=%s]").click(); document.body.id = "clicked" }, %d - Date.now())`, buttons[i], at))
		}
		var refused []int
		for i, b := range people {
			b.await("#clicked fieldset:enabled")
			if strings.Contains(b.text("[role=alert]"), "It was already") {
				refused = append(refused, i)
			}
		}
		if len(refused) != 1 {
			d.t.Fatalf("%v: these were refused: %v", buttons, refused)
		}
		winner, loser := people[1-refused[0]], people[refused[0]]
		if buttons[1-refused[0]] == "send" {
			winner.see("main", "It was sent, and succeeded")
			loser.see("[role=alert]", "already approved by")
			d.received(1, item)
		} else {
			winner.see("main", "Denied by")
			loser.see("[role=alert]", "already denied by")
			d.received(0, item)
		}
	}
}

func settleTwoLostRefunds(d desk) {
	d.shop.Script(fakeapi.Step{Drop: true}, fakeapi.Step{Refuse: true})
	const order = "shop.orders.create"
	const first, second = `{"item":"refund 1041","amount":30}`, `{"item":"refund 77","amount":45}`
	applied, lost := d.stops(1, order, first).Call, d.stops(1, order, second).Call
	d.visit("needs-you")
	d.see("#"+applied, applied, `"refund 1041"`, `"amount": 30`, "Asked by "+d.caller)
	d.see("#"+lost, lost, `"refund 77"`, `"amount": 45`)

	d.press("#"+lost, "check")
	d.see("#"+lost, "Nothing in the first page resembles")
	d.click("#" + lost + " input[value=failed]")
	d.press("#"+lost, "settle")
	d.see("#"+lost, "Settled as failed by "+d.me)

	d.press("#"+applied, "check")
	d.see("#"+applied+" .candidate", "refund 1041", "created_at")
	d.press("#"+applied, "pick")
	d.press("#"+applied, "settle")
	d.see("#"+applied, "Settled as succeeded")
	if a := d.agent.exec(order, "--body", first); !a.Replayed || !strings.Contains(string(a.Data), "created_at") {
		d.t.Errorf("got %+v", a)
	}
	d.received(1, "refund 1041")
}

// clickLate clicks where the pointer has been resting, whatever is there by then.
func clickLate(d desk) {
	for n, c := range []struct {
		button      string
		byColleague bool
	}{{"approve", false}, {"send", true}, {"deny", true}} {
		id := d.stops(4, payTool, fmt.Sprintf(`{"item":"late %d","amount":%d}`, n, 700+n)).Approval
		d.visit("approvals/" + id)
		x, y := d.pointAt("button[name=" + c.button + "]")
		if c.byColleague {
			d.colleague.run("approvals", "approve", id)
		} else {
			d.do(chromedp.MouseClickXY(x, y))
		}
		d.see("main", "Approved by", "Take it back")
		d.do(chromedp.MouseClickXY(x, y))
		d.see("[role=alert]", "It was already approved by")
		d.see(".title .pill", "Approved")
		d.press("", "take-back")
		d.see("main", "Denied by")
	}
	d.received(0, "late ")
}

func resendUnderKey(d desk) {
	d.configure(`{"max_retries": 0, "idempotency": {"mode": "dynamic"}}`)
	d.shop.Script(fakeapi.Step{Refuse: true}, fakeapi.Step{Drop: true})
	id := d.stops(1, "shop.orders.create", `{"item":"keyed","amount":3}`).Call
	d.visit("calls/" + id)
	d.click("input[value=failed]")
	d.colleague.expect(1, d.colleague.start("resume", id).Wait())
	d.see("main", "It has been sent again since")
	if d.text("button[name=settle]") != "" {
		d.t.Error("an answer about the first attempt can still be given")
	}
	d.press("", "resend")
	d.see("main", "It was sent, and succeeded")
	if n := strings.Count(fmt.Sprint(d.shop.Effects()), "keyed"); n != 1 {
		d.t.Errorf("it took effect %d times", n)
	}
}

func resumeAfterApproval(d desk) {
	held := d.stops(4, "store.buy", `{"item":"lamp","amount":800}`)
	d.visit("runs/" + held.Run)
	d.see("main", "Waiting for a person’s approval", "Review the request")
	d.age(held.Approval, 25)
	d.see("main", "Its approval has expired", "Resuming asks again")
	d.press("", "resume")
	d.see(".waterfall", "Waiting for a person’s approval")
	d.click(".run-panel a.button")
	d.press("", "approve")
	d.see("main", "Approved by")
	d.visit("needs-you")
	d.see("#"+held.Run, "was approved by "+d.me, "Already in effect: order")
	d.press("#"+held.Run, "resume")
	d.see("#"+held.Run, "The run has succeeded")
	d.received(1, "lamp no.")

	held = d.stops(4, "store.buy", `{"item":"rug","amount":850}`)
	d.see("#"+held.Approval, "its run")
	d.press("#"+held.Approval, "deny")
	d.see("#"+held.Run, "was denied by")
	d.press("#"+held.Run, "cancel")
	d.see("#"+held.Run, "order took effect")
	d.press("#"+held.Run, "confirm")
	d.see("#"+held.Run, "cancelled by "+d.me)
	d.received(0, "rug no.")
}

func giveOutputs(d desk) {
	d.shop.Script(fakeapi.Step{Drop: true})
	lost := d.stops(1, "store.buy", `{"item":"vase","amount":5}`)
	d.visit("needs-you")
	card := "#" + lost.Call
	d.click(card + " input[value=succeeded]")
	d.see(card, "The run needs number from it")
	d.press(card, "settle")
	d.see(card+" .run-panel", "Look up its number")
	d.visit("needs-you")
	d.write("#"+lost.Run+" input[name=number]", "A-17"+kb.Enter)
	d.see("#"+lost.Run, "The run has succeeded")
	d.received(1, "vase no. A-17")
	d.received(2, "vase")
}

func cardArrives(d desk) {
	above := d.stops(4, payTool, `{"item":"above","amount":501}`).Approval
	d.shop.Script(fakeapi.Step{Refuse: true})
	card := "#" + d.stops(1, "shop.orders.create", `{"item":"below","amount":2}`).Call
	d.visit("needs-you")
	d.see("#"+above, "above")
	target := card + " input[value=failed]"
	x, y := d.pointAt(target)
	arrived := d.stops(4, payTool, `{"item":"arrived","amount":501}`).Approval
	d.colleague.run("approvals", "approve", above)
	d.see("#"+arrived, "arrived")
	d.see("#"+above, "Take it back", "A similar request")
	d.isStillAt(target, y)
	d.do(chromedp.MouseClickXY(x, y))
	d.press(card, "settle")
	d.see(card, "Settled as failed")
}

func brokenConnection(d desk) {
	check(d.t, d.owner.Define(d.t.Context(), "crm", thingsDescription, serve(d.t, d.shop.ServeHTTP)))
	check(d.t, d.owner.Configure("crm", `{"auth": {"type": "bearer"}}`))
	connect := d.owner.Command(d.t.Context(), "auth", "connect", "crm", "--tenant", "acme", "--stdin")
	connect.Stdin = strings.NewReader("the-key-of-acme")
	check(d.t, connect.Run())
	d.shop.Script(fakeapi.Step{Status: 401})
	d.agent.start("exec", "crm.list", "--tenant", "acme").Wait()
	d.visit("needs-you")
	d.see(".connection", "crm", "acme", "Broken", "refused the credential")
	d.await(`.connection a[href="#/tenants?tenant=acme"]`)
}
