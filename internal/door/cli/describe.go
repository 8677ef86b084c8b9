package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/catalog/discover"
	"github.com/errand/errand/internal/service"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list [tooling|methods|workflows|integrations] [pattern]",
		Short: "List the enabled tools, every imported tool, or the integrations",
		Long: "List the enabled tools (tooling, the default), every imported tool (methods), the workflows, or the " +
			"integrations.\n" +
			"A pattern with * must match the whole id; one without may stand anywhere in it.",
		Example:   "  errand list\n  errand list methods issue\n  errand list methods 'github.repos.*' --json",
		Args:      needs(0, 2, "what to list and one pattern, quoted if it has a *"),
		ValidArgs: describe.Kinds(),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append(args, "", "")
			return printDescription(a, cmd, service.ListTools(),
				service.ToolsQuery{Format: a.format(), Kind: args[0], Pattern: args[1]})
		},
	}
}

func (a *app) infoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "info <id>",
		Short:   "Show a tool's inputs, and how to call it",
		Example: "  errand info github.issues.create\n  errand info github.issues.create --json",
		Args:    needs(1, 1, "the id of one tool"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return printDescription(a, cmd, service.ShowTool(), service.ToolQuery{Format: a.format(), ID: args[0]})
		},
	}
}

func (a *app) planCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "plan <workflow>",
		Short: "Show a workflow's steps, sending nothing",
		Long: "Show a workflow's steps as they are written. It need not be enabled, and takes no inputs.\n" +
			"To see the requests that some inputs lead to, and what the policy says of them, use `errand exec <workflow> " +
			"--dry-run`.",
		Example: "  errand plan billing.invoice_customer\n  errand plan billing.invoice_customer --json",
		Args:    needs(1, 1, "the id of one workflow"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return printDescription(a, cmd, service.Plan(), service.ToolQuery{Format: a.format(), ID: args[0]})
		},
	}
}

func (a *app) discoverCommand() *cobra.Command {
	q := service.Intent{Top: new(0)}
	cmd := &cobra.Command{
		Use:     "discover <intent>",
		Short:   "Find tools by what you want to do",
		Long:    "Find imported tools by what you want to do, best first. The search is offline.",
		Example: "  errand discover \"open a PR\"\n  errand discover give the customer a refund --top 3 --enabled --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			q.Format, q.Intent = a.format(), strings.Join(args, " ")
			return printDescription(a, cmd, service.Discover(), q)
		},
	}
	cmd.Flags().IntVar(q.Top, "top", discover.DefaultTop, "show this `many` tools at most")
	cmd.Flags().BoolVar(&q.Enabled, "enabled", false, "leave out tools that are not enabled")
	return cmd
}
