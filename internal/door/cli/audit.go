package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store/retention"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) auditCommand() *cobra.Command {
	cmd := group("audit", "Show what was sent, and what was stopped", a.auditCallsCommand(), a.auditNetworkCommand(),
		a.auditPolicyCommand(), a.auditStatsCommand(), a.auditPruneCommand())
	cmd.Example = "  errand audit network -n 50"
	return cmd
}

// auditFlags pick rows of the audit.
type auditFlags struct {
	scope
	tool, tenant string
	since        span
}

func (f *auditFlags) register(cmd *cobra.Command) {
	f.scope.register(cmd)
	cmd.Flags().StringVar(&f.tool, "tool", "", "only this tool's `id`")
	cmd.Flags().StringVar(&f.tenant, "tenant", "", "only this end `user`'s")
	cmd.Flags().Var(&f.since, "since", "only this recent, such as 1h or 7d")
}

func (f *auditFlags) recent() service.Recent {
	r := service.Since(f.tool, time.Duration(f.since))
	r.Tenant = f.tenant
	return r
}

func (a *app) auditNetworkCommand() *cobra.Command {
	var f auditFlags
	var info, call string
	n := rowLimit(20)
	cmd := &cobra.Command{
		Use: "network", Short: "List requests, newest first", Args: cobra.NoArgs,
		Example: "  errand audit network -n 50\n  errand audit network --info nw_06ekq3v8h4m2rt9s1c0g5ab7_1",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if info != "" {
				row, err := ask(a, cmd, nil, service.ShowRequest(), service.ID{ID: info})
				if err != nil {
					return err
				}
				return a.printRecord(row)
			}
			f.all = f.all || call != "" // an id is unique
			found, err := ask(a, cmd, &f.scope, service.ListRequests(),
				service.RequestQuery{Recent: f.recent(), CallID: call, Limit: n.limit(cmd, a.json)})
			switch {
			case err != nil:
				return err
			case a.json:
				return printLines(a, found.Requests)
			}
			return a.printAttempts(found.Requests)
		},
	}
	f.register(cmd)
	cmd.Flags().VarP(&n, "limit", "n", "how many rows; 0 is all, which is the default under --json")
	cmd.Flags().StringVar(&info, "info", "", "show the row with this `id` in full")
	cmd.Flags().StringVar(&call, "call", "", "only the call with this `id`")
	return cmd
}

// printLines prints one line of JSON for each row.
func printLines[T any](a *app, rows []T) error {
	out := bufio.NewWriter(a.rawOutput())
	for _, row := range rows {
		if err := writeJSON(out, row); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (a *app) printAttempts(rows []*audit.Attempt) error {
	if len(rows) == 0 {
		_, err := fmt.Fprintln(a.stdout, "No requests yet. Each one that `errand exec` makes is listed here.")
		return err
	}
	t := a.table("TIME", "TOOL", "TRY", "REQUEST", "STATUS", "TOOK", "OUTCOME", "ID")
	for _, r := range rows {
		t.Row(r.Timestamp, r.Tool, r.Attempt, screen.Clip(r.Method+" "+r.Host+r.Path, 60), statusOf(r),
			fmt.Sprintf("%d ms", r.DurationMS), cmp.Or(string(r.Outcome), "-"), r.ID)
	}
	return t.Flush()
}

func statusOf(r *audit.Attempt) string {
	switch {
	case !r.Finished:
		return "unfinished"
	case !r.Sent:
		return "not sent"
	case r.Status == 0:
		return "no reply"
	}
	return strconv.Itoa(r.Status)
}

func (a *app) auditStatsCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use: "stats", Short: "Count calls, retries and time by tool", Args: cobra.NoArgs,
		Example: "  errand audit stats --since 7d",
		RunE: func(cmd *cobra.Command, _ []string) error {
			stats, err := ask(a, cmd, &f.scope, service.Stats(), f.recent())
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(stats)
			}
			t := a.table("TOOL", "CALLS", "SUCCEEDED", "FAILED", "UNKNOWN", "HELD", "REQUESTS", "RETRIES", "MEAN MS", "MAX MS")
			for _, c := range append(stats.Tools, &stats.Counts) {
				t.Row(cmp.Or(c.Tool, "all"), c.Calls, c.Succeeded, c.Failed, c.Unknown, c.Held, c.Attempts, c.Retries, c.MeanMS,
					c.MaxMS)
			}
			return t.Flush()
		},
	}
	f.register(cmd)
	return cmd
}

func (a *app) auditPruneCommand() *cobra.Command {
	var age span
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove old records of every project", Args: cobra.NoArgs,
		Long: `Remove old records of every project. Calls do this in passing too: the store keeps
90 days or a million requests, or what ERRAND_AUDIT_DAYS and ERRAND_AUDIT_ROWS say.
A call that is unsettled, or whose key is still live, is never removed.`,
		Example: "  errand audit prune --older-than 30d",
		RunE: func(cmd *cobra.Command, _ []string) error {
			limits, err := retention.FromEnv()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("older-than") {
				limits.Age = time.Duration(age)
			}
			s, err := a.service(noProject)
			if err != nil {
				return err
			}
			removed, err := s.Prune(cmd.Context(), limits)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"removed": removed})
			}
			_, err = fmt.Fprintf(a.stdout, "Removed %s, %s and %s.\n",
				screen.Count(int(removed.Attempts), "request", "requests"),
				screen.Count(int(removed.Calls), "call", "calls"), screen.Count(int(removed.Downloads), "download", "downloads"))
			if err == nil && removed.Runs > 0 {
				_, err = fmt.Fprintf(a.stdout, "Removed %s.\n", screen.Count(int(removed.Runs), "run", "runs"))
			}
			if err == nil && removed.Decisions+removed.Approvals > 0 {
				_, err = fmt.Fprintf(a.stdout, "Removed %s and %s.\n",
					screen.Count(int(removed.Decisions), "policy decision", "policy decisions"),
					screen.Count(int(removed.Approvals), "approval", "approvals"))
			}
			return err
		},
	}
	cmd.Flags().Var(&age, "older-than", "remove what is older than this, such as 30d (default 90d)")
	return cmd
}
