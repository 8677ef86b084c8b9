package cli

import (
	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/model"
)

func (a *app) toolsCommand() *cobra.Command {
	var set toolset.Set
	cmd := group("tools", "Offer the enabled tools to a model from your own program", a.toolsListCommand(&set),
		a.toolsCallCommand(&set))
	cmd.Example = "  errand tools list --only 'shop.*' --json"
	cmd.PersistentFlags().StringArrayVar(&set.Only, "only", nil,
		"offer only the tools that match this `id or glob`; repeat it for more")
	cmd.PersistentFlags().StringVar(&set.Files, "files", "", "the one `folder` whose files the model may use")
	cmd.PersistentFlags().StringVar((*string)(&set.Mode), "mode", "",
		"offer all that MCP does, in the `mode` search or direct (default: the enabled tools alone)")
	return cmd
}

func (a *app) toolsListCommand(set *toolset.Set) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "Print the enabled tools with names and schemas that model APIs accept", Args: cobra.NoArgs,
		Example: "  errand tools list --json\n  errand tools list --only 'github.issues.*' --only github.repos.get",
		RunE: func(cmd *cobra.Command, _ []string) error {
			backend, err := a.backend(a.project) // a list only names the folder, so that need not be usable yet
			if err != nil {
				return err
			}
			s := model.Session{Backend: backend, Set: toolset.New(set.Mode, set.Only, set.Files)}
			tools, err := s.Tools(cmd.Context())
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(describe.Toolset{Tools: tools})
			}
			return describe.Toolset{Tools: tools}.Print(a.screen())
		},
	}
}

func (a *app) toolsCallCommand(set *toolset.Set) *cobra.Command {
	var req api.Request
	var events bool
	var maxChars int
	cmd := &cobra.Command{
		Use:   "call <name>",
		Short: "Run a model's call of a tool that `errand tools list` printed",
		Long: "Run a model's call of a tool that `errand tools list` printed. Its arguments are standard input.\n" +
			"They can set no credential or idempotency header, and name no file outside --files. The output is that of exec.",
		Example: `  echo '{"body":{"item":"tea"}}' | errand tools call shop_orders_create --tenant ada`,
		Args:    needs(1, 1, "the name of one tool"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if events {
				req.OnEvent = func(e api.Event) { a.printEvent(0, e) }
			}
			return withOutcome(a.callTool(cmd, set, args[0], req, maxChars))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Key, "key", "", "name this intent, so that calls with this `key` take effect once")
	distinctFromFlag(flags, &req)
	flags.StringVar(&req.Tenant, "tenant", "", "call on behalf of this end `user`")
	flags.BoolVar(&req.Wait, "wait", false, "if the call needs approval, wait for the decision")
	flags.IntVar(&maxChars, "max-chars", 0,
		"give a preview of a result over this many `characters` (default: 30,000 with --mode, and else no limit)")
	flags.BoolVar(&events, "events", false, "report retries and waits on standard error as JSON lines")
	return cmd
}

func (a *app) session(set *toolset.Set, tenant string, maxChars int) (*model.Session, error) {
	backend, caller, err := a.calling(true, set.Files)
	if err != nil {
		return nil, err
	}
	if a.local != nil { // the next call is another process
		a.local.StoreResults()
	}
	caller.Tenant = tenant
	s := &model.Session{
		Backend: backend, Caller: caller, Set: toolset.New(set.Mode, set.Only, set.Files), MaxChars: maxChars,
	}
	return s, s.Check()
}

func (a *app) callTool(cmd *cobra.Command, set *toolset.Set, name string, req api.Request, maxChars int) error {
	if err := notEmpty(cmd, "key", "tenant"); err != nil {
		return err
	}
	ctx := cmd.Context()
	args, err := a.stdinObject(ctx, "the arguments", 0)
	if err != nil {
		return fault.From(err, fault.Validation)
	}
	s, err := a.session(set, req.Tenant, maxChars)
	if err != nil {
		return err
	}
	reply := s.Call(ctx, model.Call{
		Name: name, Args: args, Key: req.Key, DistinctFrom: req.DistinctFrom, Wait: req.Wait, OnEvent: req.OnEvent,
	})
	if reply.Answer.Result == nil && reply.Answer.Err == nil { // no call was made
		return a.printJSON(reply.Text)
	} else if reply.Answer.Err == nil {
		return reply.Answer.Deliver(ctx, func(*api.Result) error { return a.printJSON(reply.Text) }, nil)
	}
	if a.reported = true; writeJSON(a.stderr, reply.Text) == nil {
		reply.Answer.Receipt.Ack(ctx)
	}
	return reply.Answer.Err
}
