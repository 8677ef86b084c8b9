//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// TestConsolePages shows every page, empty and then full, in light, in dark and
// on a phone. If ERRAND_SHOTS names a folder, it saves a picture of each there.
func TestConsolePages(t *testing.T) {
	t.Parallel()
	u, b := newUser(t), newBrowser(t)
	u.run("init")
	c := u.console()
	visit := func(name, route string, texts ...string) {
		t.Helper()
		b.open(c.Address + "/#/" + route)
		b.see("main", texts...)
		b.inEveryLook(name)
	}
	visit("sign-in", "approvals/apr_1", "Sign in")
	b.open(c.URL)
	b.see("main", "No calls yet")
	visit("empty-calls", "calls", "No calls yet")
	visit("empty-needs-you", "needs-you", "Nothing needs you")
	visit("empty-integrations", "integrations", "No integrations yet")
	visit("empty-tools", "tools", "No tools yet")
	visit("empty-rules", "rules", "No rules yet", "No rule has stopped a call")
	visit("empty-approval", "approvals/apr_1", "There is no approval", "another project")

	shop := u.openGuardedShop()
	u.inventHistory()
	check(t, u.Configure("shop", `{"execution_policy":
		{"idempotency": {"mode": "dynamic"}, "base_delay_ms": 250, "keep_requests": "all"}}`))
	shop.Script(fakeapi.Step{Status: 503, Delay: 180 * time.Millisecond}, fakeapi.Step{Drop: true, Delay: 420 * time.Millisecond},
		fakeapi.Step{Status: 429, Header: map[string]string{"Retry-After": "0.8"}, Delay: 60 * time.Millisecond}, fakeapi.Step{Delay: 240 * time.Millisecond})
	retried := u.exec("shop.orders.create", "--body", `{"item":"tea","amount":450}`)
	check(t, u.Configure("shop", `{"execution_policy": {}}`))
	shop.Script(fakeapi.Step{Drop: true})
	lost := u.execFails("network", "unknown", "shop.payments.create", "--body", `{"item":"jam","amount":120}`)
	u.expect(4, u.start("exec", "shop.orders.delete", "--param", "id=1").Wait())
	const espresso = `{"item":"Espresso machine","amount":1290}`
	u.run("approvals", "approve", u.askToPay(espresso))
	u.exec(payTool, "--body", espresso)
	u.askToPay(espresso)
	odd := u.askToPay(`{"item":"invoice-\u202efdp.exe","amount":900,"to":"` + fmt.Sprintf("%0120d", 7) + `"}`)
	shop.Script(fakeapi.Step{Status: 422, Body: `{"error":{"code":"out_of_stock","message":"Oolong is back on Monday"}}`},
		fakeapi.Step{Drop: true})
	refused := u.execFails("provider_rejected", "failed", "shop.orders.create", "--body", `{"item":"oolong","amount":12}`)
	d := desk{t: t, owner: u, agent: u}
	d.writeFile("store.arazzo.yaml", checkoutWorkflow+buyWorkflow)
	u.run("get", "store.arazzo.yaml")
	u.run("add", "store.buy")
	stranded := d.stops(1, "store.buy", `{"item":"vase","amount":5}`)
	u.run("calls", "resolve", stranded.Call, "--succeeded")
	shop.Script(fakeapi.Step{Status: 429, Header: map[string]string{"Retry-After": "3600"}})
	u.execFails("rate_limit", "failed", "shop.orders.list")

	visit("integrations", "integrations", "Paused", "Throttled by the provider", "Success rate", "Retries", "median")
	b.write(".plot", kb.ArrowLeft)
	b.see("figcaption", "Success rate · ")
	b.click("#theme")
	if scheme := evaluate[string](b, "getComputedStyle(document.body).colorScheme"); scheme != "dark" {
		t.Errorf("the switch made the page %s", scheme)
	}
	b.click("#theme")
	visit("calls", "calls", "Succeeded", "Unknown", "Older")
	visit("call", "calls/"+retried.CallID, "503 Service Unavailable", "(Retry-After), after the 429",
		"Attempt 4", "Idempotency key")
	visit("call-unknown", "calls/"+lost.CallID, "Did it take effect?")
	visit("call-refused", "calls/"+refused.CallID, "oolong", "back on Monday")
	visit("run-stranded", "runs/"+stranded.Run, "Look up its number")
	visit("needs-you", "needs-you", "Espresso machine", "already succeeded", "U+202E", "Did it take effect?", "Resume")
	visit("approval", "approvals/"+odd, "U+202E", "Approve")
	visit("tools", "tools", "shop.orders.create", "daily-spend", "8 enabled")
	visit("rules", "rules", "body.amount > 500", "Blocked", "Approval required")
}

func (b browser) inEveryLook(name string) {
	b.t.Helper()
	for _, look := range []struct {
		name, scheme  string
		width, height int64
	}{{"light", "light", 1200, 1010}, {"dark", "dark", 1200, 720}, {"phone", "light", 360, 740}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}})
		check(b.t, err)
		b.do(chromedp.EmulateViewport(look.width, look.height))
		const tooWide = `[...document.querySelectorAll("body *")].filter((e) => !e.closest(".line") && e.getBoundingClientRect().right > innerWidth).map((e) => e.outerHTML.slice(0, 80))`
		if wide := evaluate[[]string](b, tooWide); len(wide) > 0 {
			b.t.Errorf("%s, %s: these run off the screen: %q", name, look.name, wide)
		}
		if dir := os.Getenv("ERRAND_SHOTS"); dir != "" {
			if look.name != "light" { // much of it is below the first screen
				height := evaluate[int64](b, "Math.min(document.documentElement.scrollHeight, 2000)")
				b.do(chromedp.EmulateViewport(look.width, height))
			} else if name == "needs-you" { // the docs show its first card
				const bottom = `Math.ceil(document.querySelector("article").getBoundingClientRect().bottom)`
				b.do(chromedp.EmulateViewport(look.width, evaluate[int64](b, bottom)+14))
			}
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			check(b.t, errors.Join(err, os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), picture, 0o644)))
		}
	}
}

// inventHistory writes a made-up day of calls to the audit, in which billing has a bad hour.
func (u user) inventHistory() {
	u.t.Helper()
	root, err := filepath.EvalSymlinks(u.Dir)
	check(u.t, err)
	kinds := []audit.Attempt{
		{Integration: "billing", Tool: "billing.invoices.list", Method: "GET", Path: "/v1/invoices", DurationMS: 210},
		{Integration: "billing", Tool: "billing.invoices.send", Method: "POST", Path: "/v1/invoices/in_4821/send", DurationMS: 340, Tenant: "acme"},
		{Integration: "shop", Tool: "shop.orders.list", Method: "GET", Path: "/orders", DurationMS: 70},
		{Integration: "shop", Tool: "shop.orders.get", Method: "GET", Path: "/orders/1042", DurationMS: 45},
	}
	db, random, now := store.New(u.Home), rand.New(rand.NewPCG(1, 2)), store.Now()
	defer db.Close()
	check(u.t, db.Write(u.t.Context(), nil, func(tx *store.Tx) error {
		for ago := 24 * time.Hour; ago > 10*time.Second; ago -= 20 * time.Second {
			a, trouble := kinds[random.IntN(len(kinds))], 0.03
			if a.Integration == "billing" {
				trouble += 0.7 * math.Exp(-math.Pow(ago.Hours()-7, 2))
			}
			a.CallID, a.Project, a.Host, a.Timestamp, a.Sent, a.Finished = store.NewID("call"), root, a.Integration+".example.com", now.Add(-ago), true, true
			for usual := float64(a.DurationMS); a.Outcome == ""; a.Timestamp += store.Time(a.DurationMS + a.WaitMS) {
				a.N, a.Attempt, a.DurationMS = a.N+1, a.N+1, int64(usual*(1+2*trouble)*math.Exp(0.3*random.NormFloat64()))
				switch luck := random.Float64(); {
				case luck > 0.993:
					a.Status, a.Error, a.WaitMS, a.Outcome, a.Category = 404, "404 Not Found", 0, fault.Failed, fault.ProviderRejected
				case luck > trouble:
					a.Status, a.Error, a.WaitMS, a.Outcome = 200, "", 0, fault.Succeeded
				case a.N < 4:
					a.Status, a.Error, a.WaitMS = 503, "503 Service Unavailable", 250<<a.N
				default:
					a.WaitMS, a.Outcome, a.Category = 0, fault.Failed, fault.ProviderUnavailable
				}
				if err := audit.Save(tx, &a); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}
