package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/simulation"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch real calls survive a flaky provider, with no set-up", Args: cobra.NoArgs,
		Long: "Start a flaky provider on loopback and call it through the real pipeline.\n" +
			"All of it lives in a temporary folder that is removed afterwards.",
		Example: "  errand demo",
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "errand-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			if err := os.Setenv("ERRAND_KEYRING", "off"); err != nil { // so that its keys go with the folder
				return err
			}
			return a.demo(cmd.Context(), dir)
		},
	}
}

// demo is one showing. Every figure that it prints is counted by the provider.
type demo struct {
	story   io.Writer
	service *service.Service
	shop    *fakeapi.Provider
	url     string
	caller  api.Caller

	Charges struct {
		PlainLoop int `json:"plain_retry_loop"`
		Keyed     int `json:"errand_with_key"`
		Keyless   int `json:"errand_without_key"`
	} `json:"charges"`
	Refunds struct {
		Reworded int `json:"errand_reworded"`
	} `json:"refunds"`
	Audit []*audit.Attempt `json:"audit"`
}

func (a *app) demo(ctx context.Context, dir string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	d := &demo{story: a.stdout, shop: &fakeapi.Provider{HonoursKeys: true}, url: "http://" + listener.Addr().String()}
	if a.json {
		d.story = io.Discard
	}
	server := &http.Server{Handler: d.shop, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	defer server.Close()

	state := filepath.Join(dir, "home")
	p, err := fakeapi.NewProject(ctx, dir, state, d.url)
	if err == nil {
		err = fakeapi.Set(ctx, p, "execution_policy",
			`{"jitter": 0, "limit_scope": "tool", "tools": {"shop.payments.create": {"idempotency": {"mode": "dynamic"}}}}`)
	}
	if err == nil {
		err = addRefunds(ctx, p, state, d.url)
	}
	if err != nil {
		return err
	}
	d.service, err = service.Open(service.Options{Project: p, Home: state, Simulation: &simulation.Settings{}})
	if err != nil {
		return err
	}
	defer d.service.Close()
	d.say("A flaky shop is running at %s. Its description is imported and its tools are enabled.", d.url)
	for _, scene := range []func(context.Context) error{
		d.read, d.plainLoop, d.keyedWrite, d.keylessWrite, d.rewordedRefund,
	} {
		if err := scene(ctx); err != nil {
			return err
		}
	}

	sent, err := service.ListRequests().Ask(ctx, d.service, api.Caller{}, service.RequestQuery{})
	if err != nil {
		return err
	}
	d.Audit = sent.Requests
	if a.json {
		return a.printJSON(d)
	}
	d.say("\n6. The audit has every request that errand made.\n")
	t := a.table("TOOL", "TRY", "STATUS", "OUTCOME")
	for _, r := range slices.Backward(d.Audit) {
		t.Row(r.Tool, r.Attempt, statusOf(r), r.Outcome)
	}
	err = t.Flush()
	d.say("\nNext, a real API: errand get <its OpenAPI file or URL>")
	return err
}

func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.story, format+"\n", args...) }

// call shows one call as the command would make it, and returns its error only if it was not foreseen.
func (d *demo) call(ctx context.Context, id, body string, foreseen fault.Outcome) error {
	req := api.Request{Tool: id, OnEvent: (&app{stderr: d.story}).reportEvents(true, "   ")}
	command := "errand exec " + id
	if body != "" {
		req.Args, _ = api.ParseArguments([]byte(`{"body":` + body + `}`)) // the demo's own text
		command += " --body '" + body + "'"
	}
	if d.caller.Model {
		d.say("   model: %s %s", id, body)
	} else {
		d.say("   $ %s -v", command)
	}
	answer := d.service.Exec(ctx, d.caller, req)
	result, err := answer.Result, answer.Deliver(ctx, nil, nil)
	if e := answer.Err; e != nil && e.Outcome == foreseen && ctx.Err() == nil {
		why, detail, _ := strings.Cut(e.Message, " (")
		if e.Category == fault.PossibleDuplicate {
			why += "\n   (" + detail
		}
		d.say("   %s (%s): %s", e.Outcome, e.Category, why)
		return nil
	}
	if err == nil {
		d.say("   %s after %s: %s", result.Outcome, screen.Count(result.Attempts, "attempt", "attempts"), result.Data)
	}
	return err
}

// applied runs fn while the shop loses the reply to its next write, and counts the writes that took effect.
func (d *demo) applied(did string, fn func() error) (int, error) {
	before := len(d.shop.Effects())
	d.shop.Script(fakeapi.Step{Drop: true})
	err := fn()
	n := len(d.shop.Effects()) - before
	d.say("   => The card was %s %s.", did, screen.Count(n, "time", "times"))
	return n, err
}

func (d *demo) read(ctx context.Context) error {
	d.say("\n1. A read meets an outage and then a throttle.\n")
	d.shop.Script(fakeapi.Step{Status: http.StatusServiceUnavailable},
		fakeapi.Step{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "0.3"}})
	return d.call(ctx, "shop.orders.list", "", fault.Succeeded)
}

func (d *demo) plainLoop(ctx context.Context) (err error) {
	d.say("\n2. A payment goes through, but its reply is lost. First, a plain retry loop.\n")
	d.Charges.PlainLoop, err = d.applied("charged", func() (err error) {
		for try := 1; try <= 3; try++ {
			var req *http.Request
			var resp *http.Response
			req, err = http.NewRequestWithContext(ctx, http.MethodPost, d.url+"/payments", strings.NewReader(`{"amount":500}`))
			if err != nil {
				return err
			}
			if resp, err = http.DefaultClient.Do(req); err == nil {
				d.say("   try %d: %s", try, resp.Status)
				return resp.Body.Close()
			}
			d.say("   try %d: no reply", try)
		}
		return err
	})
	return err
}

func (d *demo) keyedWrite(ctx context.Context) (err error) {
	d.say("\n3. The same fault under errand. Each attempt carries one idempotency key.\n")
	d.Charges.Keyed, err = d.applied("charged", func() error {
		return d.call(ctx, "shop.payments.create", `{"amount":500}`, fault.Succeeded)
	})
	return err
}

func (d *demo) keylessWrite(ctx context.Context) (err error) {
	d.say("\n4. The same fault where the provider takes no key, and the agent calls again.\n")
	d.Charges.Keyless, err = d.applied("charged", func() error {
		const order = `{"item":"tea","amount":500}`
		return errors.Join(d.call(ctx, "shop.orders.create", order, fault.Unknown),
			d.call(ctx, "shop.orders.create", order, fault.Unknown))
	})
	return err
}

const refunds = `{openapi: 3.1.0, info: {title: Refunds, version: "1"}, paths: {/refunds: {post: {
  operationId: refunds/create, requestBody: {content: {application/json: {schema: {type: object}}}}}}}}`

// addRefunds enables a second API of the shop's, which takes no keys.
func addRefunds(ctx context.Context, p *project.Project, home, url string) error {
	source := filepath.Join(p.Root, "refunds.yaml")
	if err := os.WriteFile(source, []byte(refunds), 0o600); err != nil {
		return err
	}
	c := catalog.Open(p, home)
	defer c.Close()
	if _, err := c.Import(ctx, catalog.ImportOptions{Source: source, Name: "till", BaseURL: url}); err != nil {
		return err
	}
	_, err := c.Enable(ctx, []string{"till.*"}, false)
	return err
}

func (d *demo) rewordedRefund(ctx context.Context) (err error) {
	d.say("\n5. A refund's reply is lost, and a model tries again in other words.\n")
	d.caller.Model = true
	d.Refunds.Reworded, err = d.applied("refunded", func() error {
		refund := func(note string) error {
			return d.call(ctx, "till.refunds.create", `{"charge":"ch_1","amount":500,"note":"`+note+`"}`, fault.Unknown)
		}
		return errors.Join(refund("late delivery"), refund("Late delivery."))
	})
	return err
}
