package cli

import (
	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/service"
)

func (a *app) resumeCommand() *cobra.Command {
	var req api.Request
	var confined, verbose, events bool
	cmd := &cobra.Command{
		Use: "resume <id>", Short: "Go on with a write, an approved request or a run",
		Long: `Go on from a kept request, with no arguments: make an approved call, resend an unknown write under its key
or run its confirm, or resume a run. An unknown write with no key is never sent again. What has succeeded gives its
result, which still waits for its own caller. The output and exit codes are those of exec.`,
		Example: "  errand resume call_06ekq3v8h4m2rt9s1c0g5ab7\n  errand resume " + exampleApproval + " --wait",
		Args:    needs(1, 1, "the id of one call, approval or run"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := notEmpty(cmd, "tenant"); err != nil {
				return err
			}
			backend, caller, err := a.calling(confined, "")
			if err != nil {
				return err
			}
			req.Resume, req.OnEvent = args[0], a.onEvent(events, verbose)
			if req.Tenant == "" && !confined { // a person has only the id
				req.Tenant = a.tenantOf(cmd, req.Resume)
			}
			return backend.Exec(cmd.Context(), caller, req).Deliver(cmd.Context(), a.printResult, a.report)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Tenant, "tenant", "", "go on only if it is this end `user`'s")
	flags.BoolVar(&req.Wait, "wait", false, "if it needs approval, wait for the decision")
	flags.StringVar(&req.JQ, "jq", "", "replace data with the output of a jq `filter`")
	flags.StringVarP(&req.Output, "output", "o", "", "write the reply's body to a `file`")
	flags.BoolVar(&confined, "confined", false, "the id comes from a model, which then has the result of its own call")
	flags.BoolVarP(&verbose, "verbose", "v", false, "report retries and waits on standard error")
	flags.BoolVar(&events, "events", false, "report retries and waits on standard error as JSON lines")
	return cmd
}

// tenantOf returns "" for an id that it cannot find, which the resume then reports.
func (a *app) tenantOf(cmd *cobra.Command, id string) string {
	b, err := a.backend(noProject)
	if err != nil {
		return ""
	}
	_, tenant, _ := service.OwnerOf(cmd.Context(), b, api.Caller{AllProjects: true}, id)
	return tenant
}
