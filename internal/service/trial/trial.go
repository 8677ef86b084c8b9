// Package trial says what an import would change, by making it in a copy of the project's files.
package trial

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
)

// Trial is a service over the copy. Import into it, and then ask for the Changes.
type Trial struct {
	*service.Service
	real *service.Service
	dir  string
}

// Begin copies a service's project.
func Begin(real *service.Service) (_ *Trial, err error) {
	t := &Trial{real: real}
	if t.dir, err = os.MkdirTemp("", "errand-trial-"); err != nil {
		return nil, fault.From(err, fault.Internal)
	}
	p, err := real.Project.Copy(filepath.Join(t.dir, "project"))
	if err == nil {
		t.Service, err = service.Open(service.Options{Project: p, Home: real.Home, Database: store.URL(), Cache: t.dir,
			Simulation: &real.Simulation})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(t.dir))
	}
	return t, nil
}

// Close removes the copy.
func (t *Trial) Close() error { return errors.Join(t.Service.Close(), os.RemoveAll(t.dir)) }

// RealPaths puts the project's own folder in the copy's place in a message.
func (t *Trial) RealPaths(text string) string {
	return strings.ReplaceAll(text, t.Project.Dir, t.real.Project.Dir)
}

// Changes are what an import would do. Their JSON is what `get --dry-run` prints.
type Changes struct {
	DryRun bool `json:"dry_run"`
	// Integrations are those that it imports, each with what changes for all its tools.
	Integrations []Changed `json:"integrations"`
	Added        []string  `json:"added"`
	Removed      []string  `json:"removed"`
	Changed      []Changed `json:"changed"`
	// Stopped are the enabled tools that would no longer run.
	Stopped   []Stopped `json:"stopped"`
	Rules     []Touched `json:"rules"`
	Workflows []Touched `json:"workflows"`
	Warnings  []string  `json:"warnings"`
}

// Changed is a tool or an integration.
type Changed struct {
	ID      string   `json:"id"`
	Changes []Change `json:"changes"`
}

// Stopped is a tool, with the error that its calls would get.
type Stopped struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Touched is a rule that covers, or a workflow that calls, tools that are added, removed or changed.
type Touched struct {
	ID    string   `json:"id"`
	Tools []string `json:"tools"`
	// Lost are the fields that a rule reads and would no longer find.
	Lost []project.RuleField `json:"lost,omitempty"`
}

// Changes compares the copy with the project, after these imports.
func (t *Trial) Changes(ctx context.Context, imports ...*catalog.Imported) (*Changes, error) {
	c := &Changes{
		DryRun: true, Integrations: []Changed{}, Added: []string{}, Removed: []string{}, Changed: []Changed{},
		Stopped: []Stopped{}, Rules: []Touched{}, Workflows: []Touched{}, Warnings: []string{},
	}
	var keys []string
	for _, done := range imports {
		for _, one := range append(slices.Clone(done.Sources), done) {
			keys = append(keys, one.Integration.Key)
			c.Integrations = append(c.Integrations, Changed{one.Name, t.integrationChanges(one)})
			for _, warning := range one.Warnings {
				c.Warnings = append(c.Warnings, t.RealPaths(warning))
			}
		}
	}
	before, err := toolsOf(ctx, t.real, keys)
	if err != nil {
		return nil, err
	}
	after, err := toolsOf(ctx, t.Service, keys)
	if err != nil {
		return nil, err
	}
	for _, e := range after.entries {
		if old := before.byID[e.Tool.ID]; old == nil {
			c.Added = append(c.Added, e.Tool.ID)
		} else if changes := toolChanges(old, e); len(changes) > 0 {
			c.Changed = append(c.Changed, Changed{e.Tool.ID, changes})
		}
	}
	for _, old := range before.entries {
		id := old.Tool.ID
		if after.byID[id] == nil {
			c.Removed = append(c.Removed, id)
		}
		if _, err := t.Catalog.Lookup(ctx, id); err != nil && old.Enabled {
			c.Stopped = append(c.Stopped, Stopped{id, t.RealPaths(err.Error())})
		}
	}
	t.findTouched(c, before, after)
	return c, ctx.Err()
}

// tools are those of some integrations, and every workflow.
type tools struct {
	entries []*catalog.Entry
	byID    map[string]*catalog.Entry
}

func toolsOf(ctx context.Context, s *service.Service, keys []string) (tools, error) {
	all := tools{byID: map[string]*catalog.Entry{}}
	if !s.Project.Exists() {
		return all, nil
	}
	var err error
	all.entries, err = s.Catalog.Entries(ctx, func(b catalog.Brief) bool {
		key, _ := project.SplitRef(b.Integration)
		return slices.Contains(keys, key) || b.Method == catalog.WorkflowMethod
	})
	for _, e := range all.entries {
		all.byID[e.Tool.ID] = e
	}
	return all, err
}

func (t *Trial) findTouched(c *Changes, before, after tools) {
	ids := slices.Concat(c.Added, c.Removed)
	for _, changed := range c.Changed {
		ids = append(ids, changed.ID)
	}
	slices.Sort(ids)
	among := func(has func(id string) bool) []string {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !has(id) })
	}
	for _, e := range before.entries {
		if steps := e.StepTools(); steps != nil {
			if called := among(func(id string) bool { return slices.Contains(steps, id) }); len(called) > 0 {
				c.Workflows = append(c.Workflows, Touched{ID: e.Tool.ID, Tools: called})
			}
		}
	}
	rules, err := t.Rules().Load()
	if err != nil {
		c.Warnings = append(c.Warnings, "the rules cannot be read: "+t.RealPaths(err.Error()))
		return
	}
	lost := map[string][]project.RuleField{}
	for _, changed := range c.Changed {
		kept := rules.FieldsIn(after.byID[changed.ID].Tool)
		for _, f := range rules.FieldsIn(before.byID[changed.ID].Tool) {
			if !slices.Contains(kept, f) {
				lost[f.PolicyID] = append(lost[f.PolicyID], f)
			}
		}
	}
	for _, rule := range rules.Rules {
		if covered := among(rule.Covers); len(covered) > 0 {
			c.Rules = append(c.Rules, Touched{rule.ID, covered, lost[rule.ID]})
		}
	}
}
