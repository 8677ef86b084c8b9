package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service/download"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) bootstrapCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "bootstrap",
		Short: "Restore the API descriptions that a clone lacks",
		Long: "Get each missing description from where it was imported, and accept it only if its SHA-256 is the one\n" +
			"recorded then. Descriptions that are present are checked and left alone. No setting changes.",
		Example: "  errand bootstrap",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.bootstrap(cmd.Context()) },
	}
}

func (a *app) bootstrap(ctx context.Context) error {
	s, err := a.service(a.project)
	if err != nil {
		return err
	}
	bar := a.progress()
	all, err := s.Catalog.Restore(ctx, download.New(s.Project, s.Home, bar).Fetch)
	bar.clear()
	if err != nil {
		return err
	}
	type row struct {
		Name   string `json:"name"`
		Status string `json:"status"`
		Tools  int    `json:"tools"`
	}
	rows, warnings := []row{}, []string{}
	var failures []error
	for _, r := range all {
		if r.Err != nil {
			failures = append(failures, r.Err)
			continue
		}
		rows = append(rows, row{r.Key, r.Status, r.Tools})
		if r.Status == catalog.Modified {
			warnings = append(warnings,
				"the description of "+r.Key+" was edited after its import; to undo that, delete it and run `errand bootstrap`")
		}
	}
	switch {
	case len(failures) > 0:
		return joinFailures(failures, len(rows))
	case a.json:
		return a.printJSON(map[string]any{"integrations": rows, "warnings": warnings})
	case len(rows) == 0:
		fmt.Fprintln(a.stderr, "Nothing is imported. Run `errand get <provider, file or URL>`.")
		return nil
	}
	defer a.screen().Warn(warnings)
	t := a.table("NAME", "STATUS", "TOOLS")
	for _, r := range rows {
		t.Row(r.Name, r.Status, r.Tools)
	}
	return t.Flush()
}

// joinFailures makes one error, with the first one's category and hint.
func joinFailures(failures []error, ready int) error {
	e := *fault.From(failures[0], fault.Config)
	for _, err := range failures[1:] {
		e.Message += "; " + err.Error()
	}
	if ready > 0 {
		e.Message += fmt.Sprintf(" (%s ready)", screen.Count(ready, "other integration is", "other integrations are"))
	}
	return &e
}
