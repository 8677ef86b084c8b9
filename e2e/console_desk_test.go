//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/store"
)

// desk is a person at a console, with an agent and a colleague who use the command.
type desk struct {
	browser
	t                       *testing.T
	owner, agent, colleague user
	shop                    *fakeapi.Provider
	// address is the console's, up to the page. me and caller are the names of the person and the agent.
	address, me, caller string
	// another opens the console for a second person.
	another func(*testing.T) browser
}

type deskCase struct {
	name string
	run  func(desk)
}

func TestConsoleOnThisMachine(t *testing.T) {
	t.Parallel()
	d := newDesk(newUser(t))
	c := d.owner.console()
	d.another = func(t *testing.T) browser {
		b := newBrowser(t)
		b.open(c.URL)
		b.see("h1", "Calls")
		return b
	}
	d.browser, d.address = d.another(t), c.Address+"/#/"
	d.play(slices.Concat(inboxCases(), viewCases(), []deskCase{
		{"another project's breaker", otherProjectsBreaker}, {"a rule on a tool's second id", ruleOnASecondID},
	}))
}

func TestConsoleOfATeamThatSignsInWithGoogle(t *testing.T) {
	t.Parallel()
	d := newDesk(newUser(t, teamEnv(t, sharedPostgres(t))...))
	d.atSite(siteOptions{Shape: "google", replicas: 2}).play(append(inboxCases(), viewCases()...))
}

func TestConsoleOfATeamThatSignsInWithEntra(t *testing.T) {
	t.Parallel()
	byGroup := siteOptions{Shape: "entra", env: []string{"ERRAND_OIDC_APPROVERS=group:finance"}}
	newDesk(newUser(t)).atSite(byGroup).play(inboxCases()[:2])
}

func newDesk(owner user) desk {
	d := desk{t: owner.t, owner: owner, agent: owner, colleague: owner, shop: owner.openGuardedShop()}
	d.shop.HonoursKeys = true
	check(d.t, owner.Configure("shop", `{"auth": {"type": "none"}}`))
	d.writeFile("store.arazzo.yaml", checkoutWorkflow+buyWorkflow)
	owner.run("get", "store.arazzo.yaml")
	owner.run("add", "store.*")
	return d
}

func (d desk) atSite(o siteOptions) desk {
	s := newSite(d.owner, o)
	d.agent, d.colleague = s.agent(d.t, s.token("bot")), s.agent(d.t, s.token("chief", "--role", "admin"))
	d.address, d.caller = s.url+"/console/#/", "bot"
	signedIn := func(t *testing.T, login string) browser {
		b := newBrowser(t)
		b.signIn(d.address+"calls", login)
		b.await("nav a")
		return b
	}
	d.browser, d.another = signedIn(d.t, "ada"), func(t *testing.T) browser { return signedIn(t, "grace") }
	d.me = evaluate[string](d.browser, `((r) => { r.open("GET", "api/status", false); r.send();
		return JSON.parse(r.response).actor.name })(new XMLHttpRequest())`)
	if !strings.Contains(d.me, "ada") {
		d.t.Fatalf("signed in as %q", d.me)
	}
	return d
}

// play runs the cases in turn, in one browser and on one store.
func (d desk) play(cases []deskCase) {
	for _, c := range cases {
		d.t.Run(c.name, func(t *testing.T) {
			d := d
			d.t, d.browser.t, d.owner.t, d.agent.t, d.colleague.t = t, t, t, t, t
			d.configure(`{}`)
			d.do(chromedp.EmulateViewport(1200, 720), chromedp.MouseEvent("mouseMoved", 0, 0))
			c.run(d)
			if text := d.text("main"); strings.Contains(text, "errand ") {
				t.Errorf("the page advises a command:\n%s", text)
			}
		})
	}
}

func (d desk) visit(page string) { d.open(d.address + page) }

func (d desk) writeFile(name, text string) {
	d.t.Helper()
	check(d.t, os.WriteFile(filepath.Join(d.owner.Dir, name), []byte(text), 0o600))
}

func (d desk) configure(policy string) {
	d.t.Helper()
	check(d.t, d.owner.Configure("shop", `{"execution_policy": `+policy+`}`))
}

// stopped is the error of an agent's call.
type stopped struct {
	Call     string `json:"call_id"`
	Approval string `json:"approval_id"`
	Run      string `json:"run_id"`
}

func (d desk) stops(exit int, tool, body string, flags ...string) stopped {
	d.t.Helper()
	run := d.agent.start(append([]string{"exec", tool, "--body", body}, flags...)...).Wait()
	return decode[stopped](d.t, d.agent.expect(exit, run).Stderr)
}

// age makes an approval older by some hours.
func (d desk) age(approval string, hours int) {
	d.t.Helper()
	database := ""
	for _, entry := range d.owner.Env {
		if url, ok := strings.CutPrefix(entry, "ERRAND_DATABASE_URL="); ok {
			database = url
		}
	}
	db, ms := store.At(d.owner.Home, database), hours*3_600_000
	defer db.Close()
	check(d.t, db.Write(d.t.Context(), nil, func(tx *store.Tx) error {
		return tx.Exec(`UPDATE approvals SET requested_at = requested_at - ?, expires_at = expires_at - ? WHERE id = ?`,
			ms, ms, approval)
	}))
}

// received checks how many of the shop's requests hold a text.
func (d desk) received(want int, text string) {
	d.t.Helper()
	got := 0
	for _, r := range d.shop.Requests() {
		if strings.Contains(r.Body, text) {
			got++
		}
	}
	if got != want {
		d.t.Fatalf("the shop got %s %d times, want %d", text, got, want)
	}
}

// press clicks a card's button, once that can be done.
func (b browser) press(card, name string) {
	b.t.Helper()
	b.click(fmt.Sprintf("%s button[name=%s]:enabled", card, name))
}

// pointAt moves the mouse to the middle of an element, and returns where that is.
func (b browser) pointAt(selector string) (x, y float64) {
	b.t.Helper()
	b.do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.ScrollIntoView(chromedp.CSS(selector)))
	x, y = b.middleOf(selector)
	b.do(chromedp.MouseEvent("mouseMoved", x, y))
	return x, y
}

func (b browser) middleOf(selector string) (x, y float64) {
	b.t.Helper()
	at := evaluate[[2]float64](b, fmt.Sprintf(`((r) => [r.x + r.width / 2, r.y + r.height / 2])(
		document.querySelector(%q).getBoundingClientRect())`, selector))
	return at[0], at[1]
}

func (b browser) isStillAt(selector string, y float64) {
	b.t.Helper()
	if _, now := b.middleOf(selector); now < y-2 || now > y+2 {
		b.t.Errorf("%s has moved from %v to %v", selector, y, now)
	}
}

// choose sets a filter as picking a value does.
func (b browser) choose(name, value string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`input[name=%s], select[name=%[1]s] option[value=%q]`, name, value))
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`((e) => { e.value = %q;
		e.dispatchEvent(new Event("input", {bubbles: true})) })(document.querySelector("main [name=%s]"))`, value, name)))
}
