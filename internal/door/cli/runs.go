package cli

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) runsCommand() *cobra.Command {
	cmd := group("runs", "List, resume or cancel runs of workflows and scripts", a.runsListCommand(), a.runsShowCommand(),
		a.runsResumeCommand(), a.runsCancelCommand())
	cmd.Example = "  errand runs list --state paused"
	return cmd
}

func (a *app) runsListCommand() *cobra.Command {
	var s scope
	var filter service.RunQuery
	n := rowLimit(20)
	cmd := &cobra.Command{
		Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs,
		Example: "  errand runs list --state interrupted",
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter.Limit = n.limit(cmd, a.json)
			all, err := ask(a, cmd, &s, service.ListRuns(), filter)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(all)
			case len(all.Runs) == 0:
				_, err := fmt.Fprintln(a.stdout, "No such runs.")
				return err
			}
			t := a.table("STARTED", "RUN", "TOOL", "STATE", "NOTE")
			for _, r := range all.Runs {
				t.Row(r.StartedAt, r.ID, r.Tool, r.State, screen.Clip(r.Error, 80))
			}
			return t.Flush()
		},
	}
	s.register(cmd)
	cmd.Flags().StringVar((*string)(&filter.State), "state", "",
		"only this `state`: running, interrupted, paused, succeeded, failed or cancelled")
	cmd.Flags().StringVar(&filter.Tool, "tool", "", "only this workflow's or script's `id`")
	cmd.Flags().VarP(&n, "limit", "n", "how many; 0 is all, which is the default under --json")
	return cmd
}

func (a *app) runsShowCommand() *cobra.Command {
	return timelineCommand(a, "show", "Show one run, its steps, and what it needs", service.ShowRun(),
		func(id string) service.ID { return service.ID{ID: id} })
}

func (a *app) runsCancelCommand() *cobra.Command {
	var seen service.Cancellation
	cmd := timelineCommand(a, "cancel", "End a run after the step in flight; nothing is undone", service.CancelRun(),
		func(id string) service.Cancellation {
			seen.ID = id
			return seen
		})
	cmd.Flags().StringVar((*string)(&seen.IfState), "if-state", "", "refuse unless it still has the `state` that you saw")
	cmd.Flags().IntVar(&seen.IfSteps, "if-steps", 0, "refuse unless it still has the `number` of steps that you saw")
	return cmd
}

func timelineCommand[In any](
	a *app, verb, short string, op service.Op[In, *runstore.Timeline], input func(id string) In,
) *cobra.Command {
	return &cobra.Command{
		Use: verb + " <run_id>", Short: short, Args: needs(1, 1, "the id of one run"),
		Example: "  errand runs " + verb + " run_06ekq3v8h4m2rt9s1c0g5ab7",
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := ask(a, cmd, nil, op, input(args[0]))
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(r)
			}
			record := struct {
				*runstore.Run
				Applied []string `json:"applied_steps,omitempty"`
				Needs   string   `json:"needs,omitempty"`
			}{r.Run, r.Applied, r.Needs}
			if err := a.printRecord(record); err != nil || len(r.Steps) == 0 {
				return err
			}
			fmt.Fprintln(a.stdout)
			t := a.table("STARTED", "STEP", "TOOL", "STATE", "STATUS", "CALL", "NOTE")
			for _, s := range r.Steps {
				status, note := "-", s.Error
				if s.Status != 0 {
					status = strconv.Itoa(s.Status)
				}
				if s.SettledBy != "" {
					note = "settled by " + s.SettledBy
				}
				t.Row(s.StartedAt, s.Step, s.Tool, s.State, status, cmp.Or(s.CallID, "-"), screen.Clip(note, 60))
			}
			return t.Flush()
		},
	}
}

func (a *app) runsResumeCommand() *cobra.Command {
	var req api.Request
	var outputs string
	var verbose bool
	cmd := &cobra.Command{
		Use: "resume <run_id>", Short: "Go on with a run from where it stopped", Args: needs(1, 1, "the id of one run"),
		Long: `Go on with a run, on the definition and the inputs that it started with. No finished step is sent again.
A run that has succeeded gives its result again. The output and exit codes are those of exec.`,
		Example: "  errand runs resume run_06ekq3v8h4m2rt9s1c0g5ab7 --wait",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("outputs") {
				name, text, err := a.readValue(cmd.Context(), "--outputs", outputs)
				if err == nil {
					req.Args, err = doc.ParseObject(name, text)
				}
				if err != nil {
					return fault.From(err, fault.Validation)
				}
			}
			backend, err := a.backend(a.project)
			if err != nil {
				return err
			}
			r, err := ask(a, cmd, nil, service.ShowRun(), service.ID{ID: args[0]})
			if err != nil {
				return err
			}
			req.RunID, req.Tenant, req.OnEvent = r.ID, r.Tenant, a.reportEvents(verbose, "")
			return backend.Exec(cmd.Context(), api.Caller{}, req).Deliver(cmd.Context(), a.printResult, nil)
		},
	}
	cmd.Flags().BoolVar(&req.Wait, "wait", false, "if a step needs approval, wait for the decision")
	cmd.Flags().BoolVar(&req.Again, "again", false, "send the step whose outcome is unknown as a new call")
	cmd.Flags().StringVar(&outputs, "outputs", "",
		"the outputs of a step that succeeded without a reply, as `JSON`, @file or -")
	cmd.Flags().StringVar(&req.JQ, "jq", "", "replace data with the output of a jq `filter`")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "report retries and waits on standard error")
	return cmd
}
