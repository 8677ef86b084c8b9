package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) auditPolicyCommand() *cobra.Command {
	var f auditFlags
	var filter service.DecisionQuery
	n := rowLimit(20)
	cmd := &cobra.Command{
		Use: "policy", Short: "List the calls that rules stopped, and people's answers, newest first", Args: cobra.NoArgs,
		Example: "  errand audit policy --since 7d --status blocked",
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter.Recent, filter.Limit = f.recent(), n.limit(cmd, a.json)
			found, err := ask(a, cmd, &f.scope, service.ListDecisions(), filter)
			rows := found.Decisions
			switch {
			case err != nil:
				return err
			case a.json:
				return printLines(a, rows)
			case len(rows) == 0:
				_, err = fmt.Fprintln(a.stdout, "No decisions. Each call that a rule stops is listed here.")
				return err
			}
			t := a.table("TIME", "TOOL", "POLICY", "STATUS", "BY", "MESSAGE")
			for _, d := range rows {
				t.Row(d.Timestamp, d.Tool, cmp.Or(d.PolicyID, "-"), d.Status, cmp.Or(d.DecidedBy, "-"), screen.Clip(d.Message, 80))
			}
			return t.Flush()
		},
	}
	f.register(cmd)
	cmd.Flags().VarP(&n, "limit", "n", "how many rows; 0 is all, which is the default under --json")
	cmd.Flags().StringVar(&filter.PolicyID, "policy", "", "only the rule with this `id`")
	cmd.Flags().StringVar(&filter.Status, "status", "",
		"only this `status`: blocked, error, approval_required, approved or denied")
	return cmd
}
