// Package describe says what a project's tools are. Each answer is JSON for a program, and can be printed for a person.
package describe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/discover"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/screen"
)

// Description is an answer. Its JSON is part of the contract.
type Description interface {
	Print(screen.Screen) error
}

// method is a tool in a list.
type method = discover.Match

func methodOf(b catalog.Brief) method {
	return method{ID: b.ID, Integration: b.Integration, Method: b.Method, Endpoint: b.Path, Summary: b.Summary,
		Enabled: b.Enabled}
}

// Kinds returns what can be listed. The first is the default.
func Kinds() []string { return []string{"tooling", "methods", "workflows", "integrations"} }

// List describes the things of a kind whose ids fit a pattern. A pattern may stand in place of the kind.
func List(ctx context.Context, c *catalog.Catalog, kind, pattern string) (Description, error) {
	if kind != "" && !slices.Contains(Kinds(), kind) {
		if pattern != "" || !strings.ContainsAny(kind, ".*") {
			e := fault.New(fault.Validation, "cannot list %q, only %s%s", kind, strings.Join(Kinds(), ", "),
				fault.DidYouMean(kind, Kinds()))
			return nil, fault.Hinted(e, "to look for a tool, run `errand list methods <word>`")
		}
		kind, pattern = "", kind
	}
	l, err := c.List(ctx)
	switch {
	case err != nil:
		return nil, err
	case kind == "workflows":
		return listWorkflows(l, pattern), nil
	case kind == "integrations":
		return listIntegrations(l, pattern), nil
	}
	return listTools(l, kind != "methods", pattern), nil
}

func fits(pattern, id string) bool {
	if !strings.Contains(pattern, "*") {
		pattern = "*" + pattern + "*"
	}
	return tool.Match(strings.ToLower(pattern), strings.ToLower(id))
}

const noneEnabled = "No tool is enabled. See `errand list methods`, then run `errand add <id or glob>`."

type tools struct {
	Methods  []method `json:"methods"`
	Warnings []string `json:"warnings,omitempty"`

	enabledOnly bool
	ifEmpty     string
}

func listTools(l *catalog.Listing, enabledOnly bool, pattern string) tools {
	d := tools{Methods: []method{}, enabledOnly: enabledOnly, ifEmpty: "No tool matches."}
	for _, b := range l.Tools {
		if (b.Enabled || !enabledOnly) && fits(pattern, b.ID) {
			d.Methods = append(d.Methods, methodOf(b))
		}
	}
	for _, i := range l.Integrations {
		if i.Err != nil {
			d.Warnings = append(d.Warnings, fmt.Sprintf("the tools of %s are left out: %s", i.Key, WithHint(i.Err)))
		}
	}
	for _, id := range l.Stale {
		if enabledOnly && fits(pattern, id) {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%s is in tooling.json but will not run; `errand exec %[1]s "+
				"--explain` says why", id))
		}
	}
	switch {
	case len(l.Integrations) == 0:
		d.ifEmpty = "Nothing is imported. Run `errand get <provider, file or URL>`."
	case enabledOnly && pattern == "" && len(l.Stale) > 0:
		d.ifEmpty = "No enabled tool can run. `errand doctor` says what to do."
	case enabledOnly && pattern == "":
		d.ifEmpty = noneEnabled
	}
	return d
}

func (d tools) Print(s screen.Screen) error {
	s.Warn(d.Warnings)
	if len(d.Methods) == 0 {
		return note(s, d.ifEmpty)
	}
	t := s.Table()
	row := func(id, enabled, verb, path, summary string) {
		if d.enabledOnly {
			t.Row(id, verb, path, summary)
		} else {
			t.Row(id, enabled, verb, path, summary)
		}
	}
	row("ID", "ENABLED", "METHOD", "PATH", "SUMMARY")
	for _, m := range d.Methods {
		row(m.ID, screen.YesNo(m.Enabled), m.Method, screen.Clip(m.Endpoint, 60), screen.Brief(m.Summary))
	}
	return t.Flush()
}

func note(s screen.Screen, text string) error {
	_, err := fmt.Fprintln(s.Err, text)
	return err
}

type matches struct {
	Capabilities []method `json:"capabilities"`
	enabledOnly  bool
}

// Matches describes what a search has found.
func Matches(found []discover.Match, enabledOnly bool) Description {
	return matches{found, enabledOnly}
}

func (d matches) Print(s screen.Screen) error {
	const none = "No tool matches. Try other words, or see what is imported with `errand list methods`."
	err := tools{Methods: d.Capabilities, enabledOnly: d.enabledOnly, ifEmpty: none}.Print(s)
	gap := "\n"
	for _, m := range d.Capabilities {
		if err == nil && len(m.Needs) > 0 {
			_, err = fmt.Fprintf(s.Out, "%s%s takes ids from %s\n", gap, screen.Line(m.ID),
				screen.Line(strings.Join(m.Needs, ", ")))
			gap = ""
		}
	}
	return err
}

// Toolset is the tools that a program offers to a model.
type Toolset struct {
	Tools []*toolset.Tool `json:"tools"`
}

// Print implements Description.
func (d Toolset) Print(s screen.Screen) error {
	if len(d.Tools) == 0 {
		return note(s, noneEnabled)
	}
	t := s.Table("NAME", "ID")
	for _, one := range d.Tools {
		t.Row(one.Name, one.ID)
	}
	return t.Flush()
}

type workflows struct {
	Warnings  []string `json:"warnings"`
	Workflows []method `json:"workflows"`
}

func listWorkflows(l *catalog.Listing, pattern string) workflows {
	d := workflows{[]string{}, []method{}}
	for _, b := range l.Tools {
		if b.Method == catalog.WorkflowMethod && fits(pattern, b.ID) {
			d.Workflows = append(d.Workflows, methodOf(b))
		}
	}
	for _, i := range l.Integrations {
		if i.Err != nil && strings.HasSuffix(i.Key, ".arazzo") {
			d.Warnings = append(d.Warnings, WithHint(i.Err))
		}
	}
	return d
}

func (d workflows) Print(s screen.Screen) error {
	s.Warn(d.Warnings)
	if len(d.Workflows) == 0 {
		return note(s, "No such workflows. `errand get <file>.arazzo.yaml` imports some.")
	}
	t := s.Table("ID", "ENABLED", "SUMMARY")
	for _, w := range d.Workflows {
		t.Row(w.ID, screen.YesNo(w.Enabled), screen.Brief(w.Summary))
	}
	return t.Flush()
}

type integrations struct {
	Integrations []integration `json:"integrations"`
	Mode         string        `json:"mode"`
}

type integration struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Endpoint string `json:"endpoint"`
	Tools    int    `json:"tools"`
	Enabled  int    `json:"enabled"`
	Error    string `json:"error,omitempty"`
}

func listIntegrations(l *catalog.Listing, pattern string) integrations {
	all, enabled := map[string]int{}, map[string]int{}
	for _, b := range l.Tools {
		all[b.Integration]++
		if b.Enabled {
			enabled[b.Integration]++
		}
	}
	d := integrations{[]integration{}, l.Mode}
	for _, listed := range l.Integrations {
		r := integration{Name: listed.Key}
		var err error
		if i := listed.Integration; i != nil {
			r.Version, r.Tools, r.Enabled = i.Version, all[i.Ref()], enabled[i.Ref()]
			r.Endpoint, err = i.Endpoint(l.Mode)
		}
		if err = cmp.Or(listed.Err, err); err != nil {
			r.Error = WithHint(err)
		}
		if fits(pattern, listed.Key) {
			d.Integrations = append(d.Integrations, r)
		}
	}
	return d
}

func (d integrations) Print(s screen.Screen) error {
	t := s.Table("NAME", "VERSION", "TOOLS", "ENABLED", strings.ToUpper(d.Mode)+" ENDPOINT")
	for _, r := range d.Integrations {
		t.Row(r.Name, r.Version, r.Tools, r.Enabled, cmp.Or(r.Endpoint, "-"))
		if r.Error != "" {
			s.Warn([]string{r.Error})
		}
	}
	return t.Flush()
}

// WithHint makes one line of an error that is only a warning here.
func WithHint(err error) string {
	if e := fault.From(err, fault.Config); e.Hint != "" {
		return e.Message + "; " + e.Hint
	}
	return err.Error()
}
