package describe

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/text/screen"
)

type workflowInfo struct{ info }

func outputsOf(p *arazzo.Program) []string {
	names := []string{}
	for _, o := range p.Workflows[p.Entry].Outputs {
		names = append(names, o.Name)
	}
	return names
}

func (d workflowInfo) Print(s screen.Screen) error {
	e, t, steps := d.entry, d.entry.Tool, arazzo.Plan(d.entry.Workflow, nil)
	fmt.Fprintf(s.Out, "%s\nA workflow of %s\n", screen.Line(t.ID), screen.Count(len(steps), "step", "steps"))
	for _, text := range []string{t.Summary, t.Description} {
		if text != "" {
			fmt.Fprintf(s.Out, "\n%s\n", screen.Printable(screen.Clip(text, 1500)))
		}
	}
	fmt.Fprintln(s.Out)
	facts := s.Table()
	facts.Row("Enabled:", d.enabled())
	facts.Row("Effect:", string(e.Effect()))
	calls, _, _ := strings.Cut(t.Path, "#")
	facts.Row("Calls:", strings.ReplaceAll(calls, ",", ", "))
	facts.Row("Outputs:", cmp.Or(strings.Join(outputsOf(e.Workflow), ", "), "none"))
	facts.Row("Steps:", "errand plan "+t.ID)
	if err := cmp.Or(facts.Flush(), printInputs(s, request.Inputs(t))); err != nil {
		return err
	}
	return printExample(s, t.ID, sample.Args(t))
}

type plan struct {
	ID      string           `json:"canonical_id"`
	Enabled bool             `json:"enabled"`
	Outputs []string         `json:"outputs"`
	Steps   []arazzo.Planned `json:"steps"`
}

// Plan describes a workflow's steps as they are written.
func Plan(e *catalog.Entry) (Description, error) {
	if e.Script != "" {
		err := fault.New(fault.Validation, "%s is a script, whose calls are known only as it runs", e.Tool.ID)
		return nil, fault.Hinted(err, "`errand exec %s --dry-run` makes its reads and lists its writes", e.Tool.ID)
	} else if e.Workflow == nil {
		err := fault.New(fault.Validation, "%s is one call, not a workflow", e.Tool.ID)
		return nil, fault.Hinted(err, "`errand exec %s --dry-run` shows its request", e.Tool.ID)
	}
	return plan{e.Tool.ID, e.Enabled, outputsOf(e.Workflow), arazzo.Plan(e.Workflow, nil)}, nil
}

func (d plan) Print(s screen.Screen) error {
	for i, step := range d.Steps {
		what := "the workflow " + step.Workflow
		if step.Tool != "" {
			what = fmt.Sprintf("%s (%s %s)", step.Tool, step.Method, step.Path)
		}
		fmt.Fprintf(s.Out, "%d. %s: %s\n", i+1, screen.Line(step.Step), screen.Line(what))
		for _, fact := range [][2]string{
			{"sends", strings.TrimPrefix(string(step.Written), "{}")},
			{"succeeds if", strings.Join(step.Success, " and ")},
			{"on success", strings.Join(step.OnSuccess, "; else ")},
			{"on failure", strings.Join(step.OnFailure, "; else ")},
			{"gives", strings.Join(step.Outputs, ", ")},
		} {
			if fact[1] != "" {
				fmt.Fprintf(s.Out, "   %-12s %s\n", fact[0], screen.Line(fact[1]))
			}
		}
	}
	_, err := fmt.Fprintf(s.Out, "Outputs: %s\n", screen.Line(cmp.Or(strings.Join(d.Outputs, ", "), "none")))
	return err
}
