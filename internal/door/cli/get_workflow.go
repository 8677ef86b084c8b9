package cli

import (
	"cmp"
	"fmt"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) printWorkflowImport(p *project.Project, done *catalog.Imported) error {
	report := struct {
		importReport
		Workflows []string       `json:"workflows"`
		Sources   []importReport `json:"sources"`
	}{Workflows: done.Workflows, Sources: []importReport{}, importReport: importReport{
		Name: done.Name, Title: done.Title, Integration: done.Integration.Ref(), Source: done.Source, Project: p.Root,
		Tools: done.Tools, Mode: done.Mode, Credentials: []describe.Credential{}, Moved: orEmpty(done.Moved),
		Vanished: orEmpty(done.Vanished), Warnings: orEmpty(done.Warnings), Unguarded: done.Unguarded,
		Next: "errand add " + done.Workflows[0],
	}}
	for _, source := range done.Sources {
		r := reportOf(p, source)
		report.Sources, report.Credentials = append(report.Sources, r), append(report.Credentials, r.Credentials...)
	}
	if a.json {
		return a.printJSON(report)
	}
	fmt.Fprintf(a.stdout, "%s %s: %s.\n", importVerb(done), done.Name, screen.Count(done.Tools, "workflow", "workflows"))
	t, warnings := a.table(), append(report.unguarded(), report.Warnings...)
	for _, id := range done.Workflows {
		t.Row("Workflow:", id)
	}
	for _, r := range report.Sources {
		t.Row("With it:",
			fmt.Sprintf("%s, %s at %s", r.Name, screen.Count(r.Tools, "tool", "tools"), cmp.Or(r.Endpoint, "no endpoint yet")))
		warnings = append(warnings, r.Warnings...)
	}
	for _, c := range report.Credentials {
		t.Row("Credential:", "set "+c.String())
	}
	t.Row("Steps:", "errand plan "+done.Workflows[0])
	t.Row("Next:", report.Next)
	for _, m := range done.Moved {
		warnings = append(warnings, fmt.Sprintf("%s now makes other calls, and will not run until `errand add %[1]s`", m.ID))
	}
	for _, id := range done.Vanished {
		warnings = append(warnings, fmt.Sprintf("%s is no longer in the description; run `errand remove %[1]s`", id))
	}
	err := t.Flush()
	a.screen().Warn(warnings)
	return err
}
