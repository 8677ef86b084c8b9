package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
)

type execFlags struct {
	arguments argumentFlags
	batch     batchFlags
	request   api.Request
	files     string

	confined, raw, dryRun, explain, demo, verbose, events bool
}

func (a *app) execCommand() *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:   "exec [id]",
		Short: "Call an enabled tool",
		Long: `Call an enabled tool. The arguments are one JSON object, {"params":{…},"body":…,"headers":{…}},
given by flags or on standard input. With no id, standard input is {"tool":…,"args":…}, or has a script's "code".`,
		Example: `  errand exec github.issues.list_for_repo --param owner=acme --param repo=web --jq '.[].title'
  errand exec github.issues.create --input owner=acme --input repo=web --input title='It broke'
  echo '{"body":{"amount":500}}' | errand exec shop.orders.create --key order-1042
  errand exec --batch calls.jsonl --concurrency 10
  errand exec shop.orders.create --batch rows.csv --dry-run`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				f.request.Tool = args[0]
			}
			if err := f.check(cmd); err != nil {
				return err
			}
			if err := f.batch.check(cmd, args); err != nil {
				return err
			}
			if f.batch.file != "" {
				return a.execBatch(cmd.Context(), &f)
			}
			return withOutcome(a.exec(cmd.Context(), &f))
		},
	}
	flags := cmd.Flags()
	f.arguments.register(flags)
	f.batch.register(flags)
	flags.BoolVar(&f.request.NoValidate, "no-validate", false, "send arguments that the description's schema refuses")
	flags.StringVar(&f.request.Key, "key", "", "name this intent, so that calls with this `key` take effect once")
	flags.BoolVar(&f.request.Again, "again", false, "send a write although the same one has an unknown outcome")
	distinctFromFlag(flags, &f.request)
	flags.StringVar(&f.request.WorkflowID, "workflow-id", "",
		"give the same call under this `id` the same idempotency key")
	flags.StringVar(&f.request.Tenant, "tenant", "", "call on behalf of this end `user`")
	flags.BoolVar(&f.request.Wait, "wait", false, "if the call needs approval, wait for the decision")
	flags.BoolVar(&f.request.Paginate, "paginate", false,
		"follow a list to its end, and give every page's items as one array")
	flags.IntVar(&f.request.MaxPages, "max-pages", 0,
		"fail on a list of more `pages` than this (default: pagination.max_pages, 100)")
	flags.BoolVar(&f.request.Poll, "poll", false, "if the provider answers 202, wait for the work and give its result")
	flags.BoolVar(&f.request.Include, "include", false, "add the reply's headers to the result")
	flags.StringVar(&f.request.JQ, "jq", "", "replace data with the output of a jq `filter`")
	flags.StringVarP(&f.request.Output, "output", "o", "", "write the reply's body to a `file`")
	flags.BoolVar(&f.raw, "raw", false, "print the reply's body alone, as it came")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the request instead of sending it")
	flags.BoolVar(&f.explain, "explain", false, "describe how the call would be made")
	flags.BoolVar(&f.demo, "demo", false, "answer from the description's examples")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "report retries and waits on standard error")
	flags.BoolVar(&f.confined, "confined", false,
		"the arguments come from a model: they may set no credential or key, and name no file outside --files")
	flags.StringVar(&f.files, "files", "", "the `folder` of a confined call's files")
	flags.BoolVar(&f.events, "events", false, "report retries and waits on standard error as JSON lines")
	return cmd
}

// withOutcome completes the error of a call, which may have been refused before it reached the service.
func withOutcome(err error) error {
	if err == nil {
		return nil
	}
	return api.Ended(err)
}

func distinctFromFlag(flags *pflag.FlagSet, req *api.Request) {
	flags.StringSliceVar(&req.DistinctFrom, "distinct-from", nil,
		"after possible_duplicate: this is another write than the call with this `id`")
}

func (f *execFlags) check(cmd *cobra.Command) error {
	for _, pair := range [][2]string{{"dry-run", "explain"}, {"dry-run", "demo"}, {"explain", "demo"}, {"raw", "output"},
		{"raw", "include"}, {"events", "verbose"}} {
		if cmd.Flags().Changed(pair[0]) && cmd.Flags().Changed(pair[1]) {
			return fault.New(fault.Validation, "--%s and --%s cannot be used together", pair[0], pair[1])
		}
	}
	if err := notEmpty(cmd, "key", "workflow-id", "tenant", "batch", "resume"); err != nil {
		return err
	}
	if cmd.Flags().Changed("max-pages") && (!f.request.Paginate || f.request.MaxPages < 1) {
		return fault.New(fault.Validation, "--max-pages needs --paginate, and must be at least 1")
	}
	if f.request.Output == "-" {
		f.request.Output, f.raw = "", true
	}
	return nil
}

func (a *app) exec(ctx context.Context, f *execFlags) error {
	backend, caller, err := a.calling(f.confined, f.files)
	if err != nil {
		return err
	}
	req := f.request
	req.Tool, req.Args, err = a.arguments(ctx, req.Tool, &f.arguments)
	if err != nil {
		return err
	}
	req.Code = f.arguments.code
	return a.send(ctx, backend, caller, req, f)
}

// send makes a call, or rehearses it, as the flags say.
func (a *app) send(
	ctx context.Context, backend service.Backend, caller api.Caller, req api.Request, f *execFlags,
) error {
	switch {
	case f.dryRun:
		preview, err := backend.DryRun(ctx, caller, req)
		if err != nil {
			return err
		}
		return a.printJSON(preview)
	case f.explain:
		explanation, err := backend.Explain(ctx, caller, req)
		if err != nil {
			return err
		}
		return a.printExplanation(explanation)
	}
	req.OnEvent = a.onEvent(f.events, f.verbose)
	send, show := backend.Exec, a.printResult
	if f.demo {
		send = backend.Demo
	}
	if f.raw && a.compat {
		req.Raw, show = a.rawAsSwytchcode()
	} else if f.raw {
		req.Raw, show = a.rawOutput(), nil
	}
	answer := send(ctx, caller, req)
	result, err := answer.Result, answer.Deliver(ctx, show, a.report)
	if a.compat && providerAnswered(answer.Err) {
		return a.printAsSwytchcode(ctx, backend, caller, req, answer.Err)
	}
	if err == nil && f.verbose && result.Attempts > max(result.Pages, 1) {
		fmt.Fprintf(a.stderr, "completed after %s\n", screen.Count(result.Attempts-max(result.Pages, 1), "retry", "retries"))
	}
	return err
}

func (a *app) printResult(r *api.Result) error {
	if isTerminal(a.stdout) {
		return a.printJSON(r)
	}
	return r.Write(a.stdout, "", "\n")
}

// onEvent returns what reports a single call's pauses, under the flags --events and -v.
func (a *app) onEvent(asJSON, verbose bool) func(api.Event) {
	if asJSON {
		return func(e api.Event) { a.printEvent(0, e) }
	}
	return a.reportEvents(verbose, "")
}

// reportEvents prints every pause under -v, and the long ones to a person who is waiting.
func (a *app) reportEvents(verbose bool, prefix string) func(api.Event) {
	watched := !a.json && isTerminal(a.stderr)
	return func(e api.Event) {
		long := e.Delay > time.Second || e.Type != "retry" && e.Delay == 0
		if verbose || watched && long {
			fmt.Fprintln(a.stderr, prefix+screen.Line(e.String()))
		}
	}
}

// printEvent writes an event for a program. line is its line in a batch, or 0.
func (a *app) printEvent(line int, e api.Event) {
	_ = writeJSON(a.stderr, struct { // a reader that has gone must not end the call
		Event      string `json:"event"`
		Line       int    `json:"line,omitempty"`
		Attempt    int    `json:"attempt,omitempty"`
		MaxRetries int    `json:"max_retries,omitempty"`
		DelayMS    int64  `json:"delay_ms"`
		Reason     string `json:"reason"`
	}{e.Type, line, e.Attempt, e.MaxRetries, e.Delay.Milliseconds(), e.Reason})
}

// rawOutput passes bytes on exactly, except to a terminal, which would obey them.
func (a *app) rawOutput() io.Writer {
	if isTerminal(a.stdout) {
		return &printableWriter{to: a.stdout}
	}
	return a.stdout
}
