package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service/trial"
	"github.com/errand/errand/internal/text/screen"
)

// shownChanges is how many rows of one kind a person is shown.
const shownChanges = 25

// onCopy runs an import on a copy of the project's files. It then prints the changes in place of its report.
func (a *app) onCopy(get func() error) error {
	real, err := a.service(a.projectOrNew)
	if err != nil {
		return err
	}
	if a.trial, err = trial.Begin(real); err != nil {
		return err
	}
	defer a.trial.Close()
	a.local = a.trial.Service
	if err := get(); err != nil {
		e := *fault.From(err, fault.Internal)
		e.Message, e.Hint = a.trial.RealPaths(e.Message), a.trial.RealPaths(e.Hint)
		return &e
	}
	return nil
}

func (a *app) printChanges(ctx context.Context, warnings []string, imports ...*catalog.Imported) error {
	c, err := a.trial.Changes(ctx, imports...)
	if err != nil {
		return err
	}
	if c.Warnings = append(warnings, c.Warnings...); a.json {
		c.Warnings = orEmpty(c.Warnings)
		return a.printJSON(c)
	}
	fmt.Fprintf(a.stdout, "Dry run: %s would be added, %d removed and %d changed. Nothing was saved.\n",
		screen.Count(len(c.Added), "tool", "tools"), len(c.Removed), len(c.Changed))
	t := a.table()
	for _, i := range c.Integrations {
		for _, change := range i.Changes {
			t.Row("Setting:", i.ID, screen.Clip(change.String(), 300))
		}
	}
	named := func(id string) (string, string) { return id, "" }
	changeRows(t, "Added:", c.Added, named)
	changeRows(t, "Removed:", c.Removed, named)
	changeRows(t, "Changed:", c.Changed, func(tool trial.Changed) (string, string) {
		said := make([]string, len(tool.Changes))
		for i, change := range tool.Changes {
			said[i] = change.String()
		}
		return tool.ID, strings.Join(said, "; ")
	})
	changeRows(t, "Stops:", c.Stopped, func(s trial.Stopped) (string, string) { return s.ID, s.Reason })
	changeRows(t, "Rule:", c.Rules, func(r trial.Touched) (string, string) {
		said := ""
		for _, f := range r.Lost {
			said += fmt.Sprintf("loses %s of %s; ", f.Field, f.Tool)
		}
		return r.ID, said + "covers " + strings.Join(r.Tools, ", ")
	})
	changeRows(t, "Workflow:", c.Workflows, func(w trial.Touched) (string, string) {
		return w.ID, "calls " + strings.Join(w.Tools, ", ")
	})
	err = t.Flush()
	a.screen().Warn(c.Warnings)
	return err
}

func changeRows[T any](t screen.Table, label string, all []T, row func(T) (id, detail string)) {
	for _, one := range all[:min(len(all), shownChanges)] {
		id, detail := row(one)
		t.Row(label, id, screen.Clip(detail, 300))
	}
	if more := len(all) - shownChanges; more > 0 {
		t.Row(label, fmt.Sprintf("%d more", more), "--json lists them")
	}
}
