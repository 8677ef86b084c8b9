package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
)

func (a *app) scriptCommand() *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:   "script <file|->",
		Short: "Run JavaScript that calls enabled tools",
		Long: `Run the body of an async JavaScript function. It has input, log(…) and await call(id, args, {jq, paginate}),
and reaches nothing else. What it returns is the result's data. If it stops, the same script and input again go on from
there, and repeat no finished call. The output and exit codes are those of exec.`,
		Example: `  errand script triage.js --input repo=web --dry-run
  echo 'return (await call("shop.orders.list")).length' | errand script -`,
		Args: needs(1, 1, "a file of JavaScript, or - for standard input"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.dryRun && f.demo {
				return fault.New(fault.Validation, "--dry-run and --demo cannot be used together")
			} else if err := notEmpty(cmd, "key", "tenant"); err != nil {
				return err
			}
			return withOutcome(a.script(cmd.Context(), args[0], &f))
		},
	}
	flags := cmd.Flags()
	f.arguments.set = flags
	flags.StringArrayVarP(&f.arguments.inputs, "input", "i", nil, "a text in input, as `name=value`; a.b nests")
	flags.StringVar(&f.arguments.args, "args", "", "all of input, as `JSON`, @file, or - for standard input")
	flags.StringVar(&f.request.Key, "key", "", "name this intent, so that runs with this `key` take effect once")
	flags.BoolVar(&f.request.Again, "again", false, "send its unknown write again, or else start a new run")
	distinctFromFlag(flags, &f.request)
	flags.StringVar(&f.request.Tenant, "tenant", "", "call on behalf of this end `user`")
	flags.BoolVar(&f.request.Wait, "wait", false, "if a call needs approval, wait for the decision")
	flags.StringVar(&f.request.JQ, "jq", "", "replace data with the output of a jq `filter`")
	flags.BoolVar(&f.dryRun, "dry-run", false, "make the reads, and list the writes instead of sending them")
	flags.BoolVar(&f.demo, "demo", false, "answer its calls from the descriptions' examples")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "report retries and waits on standard error")
	flags.BoolVar(&f.confined, "confined", false, "the script comes from a model: it may set no credential or key")
	flags.StringVar(&f.files, "files", "", "the `folder` of a confined script's files")
	flags.BoolVar(&f.events, "events", false, "report retries and waits on standard error as JSON lines")
	return cmd
}

func (a *app) script(ctx context.Context, file string, f *execFlags) error {
	backend, caller, err := a.calling(f.confined, f.files)
	if err != nil {
		return err
	}
	req := f.request
	if req.Code, err = a.readScript(ctx, file, f.arguments.args); err != nil {
		return fault.From(err, fault.Validation)
	}
	req.Args, err = a.argumentObject(ctx, &f.arguments, false)
	if err == nil {
		err = f.arguments.addPairs(req.Args, func() (*tool.Tool, error) { return &tool.Tool{}, nil })
	}
	if err != nil {
		return fault.From(err, fault.Validation)
	}
	return a.send(ctx, backend, caller, req, f)
}

func (a *app) readScript(ctx context.Context, file, args string) (string, error) {
	if file != "-" {
		return tool.ReadScript(file)
	} else if args == "-" || args == "@-" {
		return "", fault.New(fault.Validation, "the script and --args cannot both come from standard input")
	}
	text, err := a.readStdin(ctx, 0)
	if err != nil {
		return "", err
	}
	return tool.ScriptText(text)
}
