//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/errand/errand/internal/fakeapi"
)

func viewCases() []deskCase {
	return []deskCase{
		{"a refusal with a reason", refusalWithReason},
		{"an outage that opens the breaker", outage},
		{"unknown writes with confirm", unknownWithConfirm},
		{"waits, and a body that is open", waits},
		{"filters, and the way back", filtersAndBack},
		{"a tool's rules and effect", toolsRules},
	}
}

// newShop adds an integration with the shop's tools, whose figures and breaker are its own.
func (d desk) newShop(name, policy string) *fakeapi.Provider {
	shop := &fakeapi.Provider{}
	check(d.t, d.owner.Define(d.t.Context(), name, string(fakeapi.Description), serve(d.t, shop.ServeHTTP)))
	check(d.t, d.owner.Configure(name, `{"auth": {"type": "none"}, "execution_policy": `+policy+`}`))
	return shop
}

func chartOf(name string) string { return `.integration:has(a[href*="integration=` + name + `&"])` }

func refusalWithReason(d desk) {
	d.shop.Script(fakeapi.Step{Status: 422, Body: `{"message":"<i>oolong</i> is out of stock"}`})
	d.visit("calls/" + d.stops(1, "shop.orders.create", `{"item":"oolong","amount":12}`).Call)
	d.see(".exchange", `"item": "oolong"`, "422", "<i>oolong</i> is out of stock")
	d.see(".final-error", "422")
	d.click(".advice a.button")
	d.see("table.tools", "shop.orders.create")
}

func outage(d desk) {
	stock := d.newShop("stock", `{"max_retries": 0, "circuit_breaker": {"failures": 3, "cooldown_ms": 600000}}`)
	for n := range 18 {
		if n == 6 {
			stock.Script(fakeapi.Step{Status: 503}, fakeapi.Step{Status: 503}, fakeapi.Step{Status: 503})
		}
		d.agent.start("exec", "stock.orders.list").Wait()
	}
	d.visit("integrations")
	d.see(chartOf("stock"), "33.3%", "18 calls, of which 9 failed unsent", "Breaker open")
	stats := decode[struct{ Calls, Succeeded, Unsent int }](d.t,
		d.colleague.run("audit", "stats", "--tool", "stock.orders.list", "--json").Stdout)
	if fmt.Sprint(stats) != "{18 6 9}" {
		d.t.Errorf("audit stats has %+v", stats)
	}
	d.click(chartOf("stock") + " a")
	d.see(".pager", "18 calls")
	d.click(".row-link")
	d.see("main", "the breaker for stock is open", "Request, which was not sent", "See how the provider is doing")
}

func otherProjectsBreaker(d desk) {
	other := newUser(d.t)
	other.Home = d.owner.Home
	down := &fakeapi.Provider{Next: func(fakeapi.Request) fakeapi.Step { return fakeapi.Step{Status: 503} }}
	check(d.t, other.Define(d.t.Context(), "shop", string(fakeapi.Description), serve(d.t, down.ServeHTTP)))
	check(d.t, other.Configure("shop", `{"execution_policy": {"max_retries": 0, "circuit_breaker": {"failures": 1}}}`))
	other.execFails("provider_unavailable", "failed", "shop.orders.list")
	other.execFails("circuit_open", "failed", "shop.orders.list")
	d.visit("integrations")
	d.see(chartOf("shop"), "Breaker closed")
}

func unknownWithConfirm(d desk) {
	bank := d.newShop("bank", `{"circuit_breaker": false,
		"tools": {"bank.orders.create": {"confirm": {"tool": "bank.orders.list", "found": ".[0]"}}}}`)
	for n := range 5 {
		bank.Script(fakeapi.Step{Refuse: true})
		d.stops(1, "bank.orders.create", fmt.Sprintf(`{"amount":%d}`, n))
	}
	d.visit("integrations")
	d.see(chartOf("bank"), "\n0%", "5 unknown", "5 calls", "of 10 requests")
}

func waits(d desk) {
	d.configure(`{"audit_bodies": true, "total_timeout_ms": 300000}`)
	d.shop.Script(fakeapi.Step{Status: 503, Header: map[string]string{"Retry-After": "110"}, Body: `{"why":"upkeep"}`})
	began, waiting := time.Now(), d.agent.start("exec", "shop.orders.get", "--param", "id=1", "--tenant", "patient")
	d.visit("calls?tenant=patient")
	d.click(".row-link")
	d.see(".step-wait", "1 min 50 s", "As long as the provider asked (Retry-After)")
	d.click("summary")
	check(d.t, waiting.Signal(os.Interrupt))
	waiting.Wait()
	d.see(".step-wait", "the call ended before another attempt")
	shown, err := time.ParseDuration(regexp.MustCompile(`\s|in`).ReplaceAllString(d.text(".step-wait .took"), ""))
	if err != nil || shown > time.Since(began) {
		d.t.Errorf("the wait is shown as %v (%v), after %v", shown, err, time.Since(began))
	}
	d.see("details[open]", "upkeep")
}

func filtersAndBack(d desk) {
	for range 12 {
		d.agent.exec("shop.orders.list", "--tenant", "north")
	}
	d.agent.exec("shop.orders.list", "--tenant", "northwest")
	d.agent.start("exec", "shop.orders.get", "--param", "id=9999", "--tenant", "north").Wait()
	d.agent.start("exec", "shop.orders.delete", "--param", "id=1", "--tenant", "north").Wait()
	d.visit("calls")
	for _, c := range [][3]string{
		{"tenant", "north", "14 calls"}, {"status", "404", "1 call"}, {"status", "", "14 calls"},
		{"rule", "keep-orders", "1 call"}, {"tool", "shop.orders.list", "No calls match"}, {"rule", "", "12 calls"},
		{"range", "between", "12 calls"}, {"until", "2020-01-01T00:00", "No calls match"}, {"range", "1h", "12 calls"},
	} {
		d.choose(c[0], c[1])
		d.see("main", "\n"+c[2])
	}
	const row = "tbody tr:last-child .row-link"
	_, y := d.pointAt(row)
	link := evaluate[string](d.browser, `document.querySelector("`+row+`").hash`)
	for _, back := range []string{`history.back()`, `document.querySelector(".back").click()`} {
		d.click(row)
		d.see("main", "Attempts and waits")
		d.do(chromedp.Evaluate[chromedp.Void](back))
		d.see(".pager", "12 calls")
		d.isStillAt(row, y)
		if focus := evaluate[string](d.browser, `document.activeElement.hash + " " + (scrollY > 0)`); focus != link+" true" {
			d.t.Errorf("after %s the focus and the scroll are %s", back, focus)
		}
	}
	d.pointAt(row)
	d.agent.exec("shop.orders.list", "--tenant", "north")
	d.await(".held")
	d.isStillAt(`a[href="`+link+`"]`, y)
	d.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	d.see(".pager", "13 calls")
}

func ruleOnASecondID(d desk) {
	d.owner = newUser(d.t)
	check(d.t, os.MkdirAll(filepath.Join(d.owner.Dir, ".swytchcode/integrations/mail/api/1"), 0o700))
	for name, text := range map[string]string{
		"tooling.json":               `{"mode": "production", "tools": {"mail.send": {"integration": "mail.api@1"}}}`,
		"integrations/manifest.json": `{"mail.api": {"version": "1", "production_endpoint": "http://127.0.0.1:1"}}`,
		"integrations/policies.json": `{"policies": [{"id": "by-old-id", "target": ["mail.old"],
			"action": {"type": "POLICY_BLOCKED"}}]}`,
		"integrations/mail/api/1/wrekenfile.yaml": `{"VERSION": "2.0.2", "METHODS": {
			"mail.old": {"CANONICAL_ID": "mail.send", "HTTP": {"METHOD": "POST", "ENDPOINT": "/send"}}}}`,
	} {
		d.writeFile(".swytchcode/"+name, text)
	}
	d.open(d.owner.console().URL)
	d.click(`nav a[href="#/tools"]`)
	d.see("table.tools", "mail.send", "Block\nby-old-id")
}

func toolsRules(d desk) {
	var rules []string
	for n, target := range []string{"shop.*", payTool, "shop.payments.*", "shop.p*"} {
		action := map[bool]string{false: "REQUIRES_APPROVAL", true: "POLICY_BLOCKED"}[n == 3]
		rules = append(rules, fmt.Sprintf(`{"id":"rule-%d","target":[%q],"action":{"type":%q}}`, n, target, action))
	}
	d.writeFile(".errand/integrations/policies.json", `{"policies":[`+strings.Join(rules, ",")+`]}`)
	d.visit("tools?q=shop.payments")
	d.see(".covering", "Ask a person\nrule-0\nAsk a person\nrule-1\nAsk a person\nrule-2\nBlock\nrule-3")
	d.click(`.covering a[href$="rule-3"]`)
	d.see("table.rules", "shop.p*")
	d.visit("tools?q=shop.orders")
	for effect, want := range map[string]string{"read": "shop.orders.get", "idempotent": "shop.orders.delete"} {
		d.choose("effect", effect)
		d.see("table", want)
		d.see(".pager", "2 found")
	}
}
