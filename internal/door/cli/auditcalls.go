package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) auditCallsCommand() *cobra.Command {
	var f auditFlags
	var q service.AuditQuery
	var until span
	n := rowLimit(20)
	cmd := &cobra.Command{
		Use: "calls", Short: "List every call once, sent or not, newest first", Args: cobra.NoArgs,
		Example: "  errand audit calls --tenant acme --outcome failed --since 1d",
		RunE: func(cmd *cobra.Command, _ []string) error {
			q.Recent, q.UntilMS, q.Limit = f.recent(), time.Duration(until).Milliseconds(), n.limit(cmd, a.json)
			found, err := ask(a, cmd, &f.scope, service.AuditCalls(), q)
			switch {
			case err != nil:
				return err
			case a.json:
				return printLines(a, found.Calls)
			case len(found.Calls) == 0:
				_, err = fmt.Fprintln(a.stdout, "No such calls.")
				return err
			}
			t := a.table("STARTED", "CALL", "TOOL", "TENANT", "BY", "OUTCOME", "NOTE")
			for _, c := range found.Calls {
				note := c.Error
				if !c.Sent {
					note = "not sent: " + strings.TrimPrefix(note, "not sent: ")
				}
				t.Row(c.StartedAt, c.ID, c.Tool, cmp.Or(c.Tenant, "-"), cmp.Or(c.RequestedBy, "-"), c.Outcome,
					screen.Clip(note, 60))
			}
			return t.Flush()
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.VarP(&n, "limit", "n", "how many; 0 is all, which is the default under --json")
	flags.Var(&until, "until", "only at least this old, such as 1h or 7d")
	flags.StringVar(&q.Outcome, "outcome", "", "only this `outcome`: succeeded, failed, unknown, running or interrupted")
	flags.StringVar(&q.Category, "category", "", "only this `category` of error, such as circuit_open")
	flags.StringVar(&q.PolicyID, "policy", "", "only those that the rule with this `id` stopped, or had approved")
	flags.IntVar(&q.Status, "status", 0, "only those whose last reply had this `status`")
	return cmd
}
