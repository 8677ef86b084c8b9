//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/errand/errand/e2e/rig"
)

// browser is a tab of a real Chromium. A script error or a breach of the content policy fails the test.
type browser struct {
	ctx context.Context
	t   *testing.T
}

func newBrowser(t *testing.T) browser {
	t.Helper()
	check(t, suite.Install(t.Context(), "chromium"))
	cert, err := siteCertificate()
	check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(suite.Program("chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		// No name resolves, so neither the page nor the browser can reach past loopback.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("ignore-certificate-errors-spki-list", cert.pin))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err == nil && m.Source == "recommendation" && strings.Contains(m.URL, "/user/login") {
				continue // Chromium has a tip for Gitea's own form
			}
			if err == nil && strings.Contains(fmt.Sprint(m), "slow init function") {
				continue // Gitea's pages say so on a busy machine
			}
			if err == nil && m.Source != "network" { // tests cause refusals on purpose
				t.Errorf("the page logged: %v", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		stop()
		<-done
	})
	return browser{ctx, t}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 30*time.Second)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%v; the page says:\n%s", err, b.text("body"))
	}
}

// open loads a page afresh, as a link from elsewhere does.
func (b browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) write(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

func evaluate[T any](b browser, script string) T {
	b.t.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	check(b.t, err)
	return v
}

func (b browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.innerText).join("\n")`, selector))
}

// see waits until the selector's elements show every one of these texts.
func (b browser) see(selector string, texts ...string) {
	b.t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for _, text := range texts {
		for !strings.Contains(b.text(selector), text) {
			if time.Now().After(deadline) {
				b.t.Fatalf("%s never showed %q; the page says:\n%s", selector, text, b.text("body"))
			}
			time.Sleep(25 * time.Millisecond)
		}
	}
}

// console runs `errand ui` until the test ends.
func (u user) console() *rig.Console {
	u.t.Helper()
	c, err := u.Console(context.WithoutCancel(u.t.Context()))
	check(u.t, err)
	u.t.Cleanup(func() { check(u.t, c.Stop()) })
	return c
}
