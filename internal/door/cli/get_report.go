package cli

import (
	"fmt"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/screen"
)

// importReport is the JSON of `get`.
type importReport struct {
	Name        string                `json:"name"`
	Title       string                `json:"title"`
	Integration string                `json:"integration"`
	Source      string                `json:"source"`
	Preset      string                `json:"preset,omitempty"`
	Project     string                `json:"project"`
	Tools       int                   `json:"tools"`
	Mode        string                `json:"mode"`
	Endpoint    string                `json:"endpoint"` // empty if it is not usable; a warning says why
	Credentials []describe.Credential `json:"credentials"`
	Moved       []catalog.Move        `json:"moved"`
	Vanished    []string              `json:"vanished"`
	Unguarded   []catalog.Unguarded   `json:"unguarded,omitempty"`
	Warnings    []string              `json:"warnings"`
	Next        string                `json:"next"`
	Added       []string              `json:"added,omitempty"`
	Overlays    []string              `json:"overlays,omitempty"`
	LikelyReads *likelyReads          `json:"likely_reads,omitempty"`
}

func reportOf(p *project.Project, done *catalog.Imported) importReport {
	i := done.Integration
	r := importReport{
		Name: done.Name, Title: done.Title, Integration: i.Ref(), Project: p.Root, Tools: done.Tools, Mode: done.Mode,
		Source: done.Source, Preset: done.Preset, Added: done.Added, Overlays: done.Overlays,
		Credentials: describe.Credentials(i.Provider, i.Auth), Moved: orEmpty(done.Moved), Vanished: orEmpty(done.Vanished),
		Unguarded: done.Unguarded, Warnings: orEmpty(done.Warnings), Next: fmt.Sprintf("errand add '%s.*'", done.Name),
	}
	if len(r.Added) > 0 {
		r.Next = "errand add " + strings.Join(r.Added, " ")
	}
	if len(r.Unguarded) > 0 { // adding them all would start those again, with their rules as they are
		r.Next = "errand policy validate"
	}
	var err error
	if r.Endpoint, err = i.Endpoint(done.Mode); err != nil {
		r.Warnings = append(r.Warnings, describe.WithHint(err))
	}
	return r
}

func (r importReport) nextInWords() string {
	if len(r.Unguarded) > 0 {
		return r.Next
	}
	return r.Next + " (--read-only leaves out the writes)"
}

func (r importReport) unguarded() (said []string) {
	for _, u := range r.Unguarded {
		said = append(said, describe.WithHint(u.Err()))
	}
	return said
}

func importVerb(done *catalog.Imported) string {
	if done.Replaced {
		return "Updated"
	}
	return "Imported"
}

func (a *app) printImport(r importReport, done *catalog.Imported) error {
	name := r.Name
	if version := done.Integration.Version; version != "0" { // as a description that has none is given
		name += " " + screen.Line(version)
	}
	fmt.Fprintf(a.stdout, "%s %s: %s.\n", importVerb(done), name, screen.Count(r.Tools, "tool", "tools"))
	t := a.table()
	t.Row("Source:", r.Source)
	for _, file := range r.Overlays {
		t.Row("Overlay:", file)
	}
	if r.Preset != "" {
		t.Row("Preset:", r.Preset)
	}
	if r.Endpoint != "" {
		t.Row("Endpoint:", fmt.Sprintf("%s (%s)", r.Endpoint, r.Mode))
	}
	for n, c := range r.Credentials {
		if n == 0 {
			t.Row("Credential:", fmt.Sprintf("set %s, or run `errand auth connect %s`", c, r.Name))
		} else {
			t.Row("Credential:", "set "+c.String())
		}
	}
	if len(r.Credentials) == 0 {
		t.Row("Credential:", `none declared; if it needs one, set "auth" in `+project.ManifestFile)
	}
	t.Row("Browse:", "errand list methods "+r.Name)
	t.Row("Next:", r.nextInWords())
	if err := t.Flush(); err != nil {
		return err
	}
	a.printLikelyReads(r.LikelyReads, done.Integration.Key)
	stopped := r.unguarded()
	for _, m := range r.Moved {
		stopped = append(stopped,
			fmt.Sprintf("%s moved from %s to %s, and will not run until `errand add %[1]s`", m.ID, m.From, m.To))
	}
	for _, id := range r.Vanished {
		stopped = append(stopped, fmt.Sprintf("%s is no longer in the description; run `errand remove %[1]s`", id))
	}
	a.screen().Warn(r.Warnings)
	a.screen().Warn(stopped)
	return nil
}
