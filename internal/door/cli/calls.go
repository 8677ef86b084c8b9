package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) callsCommand() *cobra.Command {
	cmd := group("calls", "List writes, and settle those whose outcome is unknown",
		a.callsListCommand(), a.callsShowCommand(), a.callsCheckCommand(), a.callsResolveCommand())
	cmd.Example = "  errand calls list --outcome unknown"
	return cmd
}

func (a *app) callsListCommand() *cobra.Command {
	var s scope
	var filter service.CallQuery
	n := rowLimit(20)
	cmd := &cobra.Command{
		Use: "list", Short: "List writes, newest first", Args: cobra.NoArgs,
		Example: "  errand calls list --outcome unknown",
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter.Limit = n.limit(cmd, a.json || filter.Outcome == fault.Unknown)
			found, err := ask(a, cmd, &s, service.ListCalls(), filter)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(found)
			}
			if len(found.Calls) == 0 {
				_, err := fmt.Fprintln(a.stdout, "No such writes.")
				return err
			}
			t := a.table("STARTED", "CALL", "TOOL", "OUTCOME", "NOTE")
			for _, c := range found.Calls {
				t.Row(c.StartedAt, c.ID, c.Tool, c.Outcome, screen.Clip(noteOn(c), 80))
			}
			return t.Flush()
		},
	}
	s.register(cmd)
	cmd.Flags().StringVar((*string)(&filter.Outcome), "outcome", "",
		"only this `outcome`: succeeded, failed, unknown or running")
	cmd.Flags().StringVar(&filter.Tool, "tool", "", "only this tool's `id`")
	cmd.Flags().StringVar(&filter.Tenant, "tenant", "", "only this end `user`'s")
	cmd.Flags().VarP(&n, "limit", "n", "how many; 0 is all, which is the default under --json and for unknowns")
	return cmd
}

func noteOn(c *journal.Call) string {
	switch {
	case c.Outcome == fault.Succeeded && c.Pending:
		return "its caller has not had the result"
	case c.Outcome == fault.Unknown && c.Pending:
		return "held: " + c.Error
	case c.SettledBy != "":
		return "settled by " + cmp.Or(c.SettledByName, c.SettledBy)
	}
	return c.Error
}

func (a *app) callsShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show <call_id>", Short: "Show one call, with its kept request and its reply or result",
		Args:    cobra.ExactArgs(1),
		Example: "  errand calls show call_06ekq3v8h4m2rt9s1c0g5ab7",
		RunE: func(cmd *cobra.Command, args []string) error {
			shown, err := ask(a, cmd, nil, service.ShowCall(), service.ID{ID: args[0]})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(shown)
			}
			return a.printCall(shown)
		},
	}
}

func (a *app) printCall(c service.Call) error {
	record := c
	record.Request, record.Reply, record.Requests = nil, nil, nil
	err := a.printRecord(record)
	if err == nil && c.Request != nil {
		err = a.printRequest(c.Request)
	}
	if err == nil && c.Reply != nil {
		_, err = fmt.Fprintf(a.stdout, "\nReply %d\n%s", c.Reply.StatusCode, screen.Printable(laidOut(c.Reply.Data)))
	}
	if err != nil || len(c.Requests) == 0 {
		return err
	}
	fmt.Fprintln(a.stdout)
	return a.printAttempts(c.Requests)
}

func (a *app) callsCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check <call_id>", Short: "Look at the provider for a write whose outcome is unknown",
		Long: `Look at the provider for a write whose outcome is unknown. The tool's confirm settles it if it finds it.
With no confirm, the enabled read of the same path lists the candidates that resemble the request.
That settles nothing.`,
		Example: "  errand calls check call_06ekq3v8h4m2rt9s1c0g5ab7", Args: needs(1, 1, "the id of one call"),
		RunE: func(cmd *cobra.Command, args []string) error {
			checked, err := askProject(cmd.Context(), a, service.CheckCall(), service.ID{ID: args[0]})
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(checked)
			}
			candidates := checked.Candidates
			checked.Candidates = nil
			err = a.printRecord(checked)
			for i := 0; i < len(candidates) && err == nil; i++ {
				_, err = fmt.Fprint(a.stdout, "\n"+screen.Printable(laidOut(candidates[i])))
			}
			if err == nil && checked.Outcome == fault.Unknown {
				_, err = fmt.Fprintf(a.stdout, "\nOnce you know: errand calls resolve %s --succeeded, or --failed\n",
					screen.Line(checked.CallID))
			}
			return err
		},
	}
}

func (a *app) callsResolveCommand() *cobra.Command {
	var failed, succeeded bool
	var data string
	var attempts int
	cmd := &cobra.Command{
		Use: "resolve <call_id> --failed|--succeeded", Short: "Say what became of a write whose outcome is unknown",
		Args: cobra.ExactArgs(1),
		Long: `Say what became of a write whose outcome is unknown, once you have checked with the provider.
After --failed the same call is sent as a new one. After --succeeded it gets --data as its
result, once, and is not sent.`,
		Example: "  errand calls resolve call_06ekq3v8h4m2rt9s1c0g5ab7 --succeeded --data '{\"id\":7}'",
		RunE: func(cmd *cobra.Command, args []string) error {
			r := service.Resolution{ID: args[0], Outcome: fault.Failed, IfAttempts: attempts}
			switch hasData := cmd.Flags().Changed("data"); {
			case failed == succeeded:
				return fault.New(fault.Validation, "give one of --failed and --succeeded")
			case failed && hasData:
				return fault.New(fault.Validation, "--data goes with --succeeded")
			case hasData:
				name, text, err := a.readValue(cmd.Context(), "--data", data)
				if err != nil {
					return fault.From(err, fault.Validation)
				}
				if r.Data, err = doc.ParseJSON(name, text); err != nil {
					return fault.From(err, fault.Validation)
				}
			}
			if succeeded {
				r.Outcome = fault.Succeeded
			}
			c, err := ask(a, cmd, nil, service.ResolveCall(), r)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(c)
			}
			next := "The same call will be sent as a new one."
			if c.Pending {
				next = "The next same call gets its result and is not sent."
			}
			_, err = fmt.Fprintf(a.stdout, "%s %s. %s\n", c.ID, c.Outcome, next)
			return err
		},
	}
	cmd.Flags().BoolVar(&failed, "failed", false, "it had no effect")
	cmd.Flags().BoolVar(&succeeded, "succeeded", false, "it took effect")
	cmd.Flags().StringVar(&data, "data", "", "its result, as `JSON`, @file or -")
	cmd.Flags().IntVar(&attempts, "if-attempts", 0, "refuse unless it still has the `number` of attempts that you saw")
	return cmd
}
