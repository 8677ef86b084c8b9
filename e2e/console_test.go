//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/errand/errand/internal/fakeapi"
)

const consoleRules = `{"policies": [
 {"id": "big-payment", "target": ["shop.payments.*"], "when": {"field": "body.amount", "operator": ">", "value": 500},
  "action": {"type": "REQUIRES_APPROVAL", "message": "Payments over 500 need a person"}},
 {"id": "daily-spend", "target": ["shop.orders.create"], "limit": {"max": 2000, "sum": "body.amount", "per": "24h", "by": "tenant"},
  "action": {"type": "QUOTA_EXCEEDED"}},
 {"id": "keep-orders", "target": ["shop.orders.delete"], "action": {"type": "POLICY_BLOCKED", "message": "Orders are cancelled by support"}}]}`

// openGuardedShop gives the user the scripted shop's tools, under consoleRules.
func (u user) openGuardedShop() *fakeapi.Provider {
	u.t.Helper()
	shop := &fakeapi.Provider{}
	check(u.t, u.Define(u.t.Context(), "shop", string(fakeapi.Description), serve(u.t, shop.ServeHTTP)))
	check(u.t, os.WriteFile(filepath.Join(u.Dir, ".errand", "integrations", "policies.json"), []byte(consoleRules), 0o600))
	return shop
}

// askToPay makes a call that is held, and returns its approval's id.
func (u user) askToPay(body string) string {
	u.t.Helper()
	run := u.expect(4, u.start("exec", "shop.payments.create", "--body", body).Wait())
	return decode[struct {
		ID string `json:"approval_id"`
	}](u.t, run.Stderr).ID
}

func TestConsoleApprovesAWaitingCall(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shop, b := u.openGuardedShop(), newBrowser(t)
	b.open(u.console().URL)
	b.see("main", "No calls yet")
	if address := evaluate[string](b, "location.hash"); address != "#/calls" {
		t.Errorf("the token stays in the address: %s", address)
	}
	b.click(`nav a[href="#/needs-you"]`)
	b.see("main", "Nothing needs you")

	const body = `{"item":"<b>tea</b> \u202egpj.exe\u200b\u001b","amount":12345678901234567890.10}`
	waiting := u.start("exec", "shop.payments.create", "--body", body, "--wait")
	b.see(".approval", "Payments over 500 need a person", "/payments", "invisible", "<b>tea</b> U+202Egpj.exeU+200B\\u001b", "12345678901234567890.10")
	b.see("nav .badge", "1")
	if len(shop.Requests()) != 0 || strings.ContainsAny(b.text("body"), "\u202e\u200b\x1b") {
		t.Fatalf("the shop has %d requests, and the page says %q", len(shop.Requests()), b.text("body"))
	}
	b.write(".approval input", "checked")
	b.click("button[name=approve]")
	paid := u.finish(waiting, 0, "", "succeeded")
	if effects := shop.Effects(); len(effects) != 1 || !strings.Contains(effects[0], "12345678901234567890.10") {
		t.Errorf("the shop did %q", effects)
	}
	b.see(".approval", "“checked”", "It has been used")
	b.click(`.approval a[href="#/calls/` + paid.CallID + `"]`)
	b.see("main", "Succeeded", "Answered 201")
}

func TestConsoleLinkSignsInAndDeniesByKeyboard(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shop, b, c := u.openGuardedShop(), newBrowser(t), u.console()
	b.open(c.Address + "/#/approvals/" + u.askToPay(`{"amount":900}`))
	b.see("main", "Sign in to review this request")
	b.write("#token", "wrong"+kb.Enter)
	b.see("main", "not this console’s token")
	b.write("#token", strings.Repeat(kb.Backspace, 5)+" "+c.URL+" "+kb.Enter)
	b.see(".approval", `"amount": 900`)

	b.write(".approval input", "too much")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.see(".approval", "Denied by")
	if a := u.finish(u.start("exec", "shop.payments.create", "--body", `{"amount":900}`), 4, "policy_denied", "failed"); !strings.Contains(a.Error, "too much") || len(shop.Requests()) != 0 {
		t.Errorf("got %+v after %d requests", a, len(shop.Requests()))
	}
}

func TestConsoleDecodesFormsAndKeepsLongRequestsWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.openGuardedShop()
	form := strings.ReplaceAll(string(fakeapi.Description), "application/json:\n          schema", "application/x-www-form-urlencoded:\n          schema")
	check(t, u.Define(t.Context(), "shop", form, serve(t, answerOK)))
	u.askToPay(`{"item":"a&b \u202e","amount":900}`)
	long := u.askToPay(`{"item":"` + strings.Repeat("long ", 2000) + `the end","amount":900}`)
	b := newBrowser(t)
	b.open(u.console().URL)
	b.click(`nav a[href="#/needs-you"]`)
	b.see(".approval", "invisible", "a%26b", "a&b U+202E")
	b.see("main", "Review the request")
	if n := evaluate[int](b, `document.querySelectorAll("button[name=approve]").length`); n != 1 {
		t.Errorf("%d requests can be approved, and only one is shown", n)
	}
	b.click(`a.button[href="#/approvals/` + long + `"]`)
	b.see(".approval", "long the end", "Approve")
}

func TestConsoleSettlesUnknowns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shop, b := u.openGuardedShop(), newBrowser(t)
	tea, jam := []string{"shop.orders.create", "--body", `{"item":"tea","amount":1}`}, []string{"shop.orders.create", "--body", `{"item":"jam","amount":1}`}
	shop.Script(fakeapi.Step{Drop: true}, fakeapi.Step{Refuse: true})
	applied, lost := u.execFails("network", "unknown", tea...), u.execFails("network", "unknown", jam...)
	b.open(u.console().URL)
	b.see("table", "Unknown")
	b.click(`nav a[href="#/needs-you"]`)

	card := "#" + applied.CallID
	b.click(card + " input[value=succeeded]")
	b.write(card+" textarea", `{"id":1`)
	b.press(card, "settle")
	b.see(card+" [role=alert]", "The result")
	b.write(card+" textarea", `}`) // what was typed is still there
	b.press(card, "settle")
	b.see(card, "Settled as succeeded")
	if a := u.exec(tea...); !a.Replayed || string(a.Data) != `{"id":1}` {
		t.Errorf("got %+v", a)
	}

	b.click("#" + lost.CallID + " h3 a")
	b.see("main", "Attempts and waits")
	b.click("input[value=failed]")
	b.press("", "settle")
	b.see("h1", "Failed")
	if a := u.exec(jam...); a.Replayed || len(shop.Effects()) != 2 {
		t.Errorf("got %+v, and the shop did %q", a, shop.Effects())
	}
}

func TestConsoleFollowsAndFiltersCalls(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shop, b := u.openGuardedShop(), newBrowser(t)
	b.open(u.console().URL)
	b.see("main", "No calls yet")
	shop.Script(fakeapi.Step{Status: 503})
	retried := u.exec("shop.orders.list")
	u.execFails("provider_rejected", "failed", "shop.orders.get", "--param", "id=9")
	b.see("main", "2 calls", "404 Not Found")

	b.click("input[name=retried]")
	b.see(".pager", "1 call")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.see("main", retried.CallID)
	b.see(".waterfall", "503 Service Unavailable", "Backed off after the 503", "Attempt 2", "Answered 200")
	b.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	b.see(".pager", "1 call")
	b.do(chromedp.KeyEvent("/"), chromedp.KeyEvent("payments"))
	b.see("main", "No calls match")
}

func TestConsoleStartsOutsideAProjectAndNamesABusyPort(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	first, second := u.console(), u.console()
	if first.Token == second.Token || len(first.Token) < 26 || !strings.HasPrefix(first.Address, "http://127.0.0.1:") {
		t.Errorf("got %s and %s", first.URL, second.URL)
	}
	run := u.expect(2, u.start("ui", "--port", strings.TrimPrefix(first.Address, "http://127.0.0.1:")).Wait())
	if a, err := run.Answer(); err != nil || !strings.Contains(a.Action, "--port") {
		t.Errorf("got %v", run)
	}
}
