package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/service/doctor"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) doctorCommand() *cobra.Command {
	var network bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check your set-up, and say how to fix each problem",
		Long: "Check the project, the credentials and the store, and say how to mend each fault. It exits with 2 if a " +
			"check fails; warnings leave it at 0.",
		Example: "  errand doctor\n  errand doctor --network --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := home.Locate("")
			if err != nil {
				return err
			}
			opts := doctor.Options{Project: a.projectDir, Home: dir}
			if network {
				opts.Transport = http.DefaultTransport
			}
			findings, err := doctor.Run(cmd.Context(), opts)
			if err != nil {
				return err
			}
			return a.printFindings(findings)
		},
	}
	cmd.Flags().BoolVar(&network, "network", false, "also try each endpoint, with no credential")
	return cmd
}

func (a *app) printFindings(findings []doctor.Finding) (err error) {
	var failed []doctor.Finding
	t := a.table()
	for _, f := range findings {
		if f.Status == doctor.Fail {
			failed = append(failed, f)
		}
		if t.Row(f.Status, f.Check, f.Message); f.Fix != "" {
			t.Row("", "", "fix: "+f.Fix)
		}
	}
	if a.json {
		err = a.printJSON(map[string]any{"ok": failed == nil, "checks": findings})
	} else {
		err = t.Flush()
	}
	if err != nil || failed == nil {
		return err
	}
	e := fault.New(fault.Config, "%s found; the first: %s", screen.Count(len(failed), "fault was", "faults were"),
		failed[0].Message)
	return fault.Hinted(e, "%s", failed[0].Fix)
}
