package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// Unguarded is an enabled tool that has stopped, since a rule reads a field that an import took away.
type Unguarded struct {
	ID string `json:"id"`
	// Lost are its own fields or, for a workflow, those of a step's tool.
	Lost []project.RuleField `json:"lost"`
}

// Err says why the tool does not run.
func (u Unguarded) Err() *fault.Error {
	said := make([]string, len(u.Lost))
	for i, f := range u.Lost {
		said[i] = fmt.Sprintf("%s, which the rule %q reads", f.Field, f.PolicyID)
		if f.Tool != u.ID {
			said[i] += " of its step " + f.Tool
		}
	}
	e := fault.New(fault.NotFound, "%s has stopped: an import took away %s", u.ID, strings.Join(said, ", and "))
	return fault.Hinted(e, "the project's owner can mend the rule by `errand info %s`, then run `errand add %s`",
		u.Lost[0].Tool, u.ID)
}

// stopUnguarded marks the enabled tools that lose a rule's field when an integration gets new tools, and
// unmarks those that get theirs back. It comes before the import's other changes, so that a kill leaves them stopped.
func (c *Catalog) stopUnguarded(
	ctx context.Context, e *project.Edit, key string, incoming []*tool.Tool, done *Imported,
) error {
	t, err := c.project.Tooling()
	if c.FieldsRead == nil || err != nil || t.Tools.Len() == 0 {
		return nil // the import reports a faulty file itself
	}
	read, err := c.FieldsRead()
	if err != nil {
		done.Warnings = append(done.Warnings, "the rules were not checked against this import: "+err.Error())
		return nil
	}
	tools := make(map[string]*tool.Tool, len(incoming))
	for _, t := range incoming {
		tools[t.ID] = t
	}
	for id, v := range t.Tools.All() {
		pin, err := c.project.ParsePin(id, v)
		if err != nil {
			continue
		}
		pinned, _ := project.SplitRef(pin.Integration)
		vanished := pinned == key && tools[id] == nil
		if vanished { // a later import may bring it back without the field
			tools[id] = &tool.Tool{ID: id}
		}
		lost, touched := c.lostBy(ctx, id, pin, tools, read)
		if !touched || len(lost)+len(pin.Lost) == 0 {
			continue
		}
		tooling, err := e.Tooling()
		if err != nil {
			return err
		}
		entry := tooling.Obj("tools").Obj(id)
		if entry.Delete("lost"); len(lost) > 0 {
			written, _ := doc.From(lost) // strings alone, which cannot fail
			entry.Set("lost", written)
		}
		if len(lost) > 0 && !vanished {
			done.Unguarded = append(done.Unguarded, Unguarded{id, lost})
		}
	}
	return nil
}

// lostBy returns what an enabled tool will have lost, and whether the import replaces it or one of its steps' tools.
func (c *Catalog) lostBy(
	ctx context.Context, id string, pin project.Pin, incoming map[string]*tool.Tool,
	read func(*tool.Tool) []project.RuleField,
) (lost []project.RuleField, touched bool) {
	lost, calls := slices.Clone(pin.Lost), []string{id}
	if pin.Method == WorkflowMethod {
		if workflow, err := c.Info(ctx, id); err == nil {
			calls = append(calls, workflow.StepTools()...)
		}
	}
	for _, f := range pin.Lost { // its workflow may not compile until the field is back
		calls = append(calls, f.Tool)
	}
	for _, called := range calls {
		next := incoming[called]
		if next == nil {
			continue
		}
		touched = true
		if old, err := c.Info(ctx, called); err == nil { // an import must be able to mend a broken bundle
			lost = append(lost, slices.DeleteFunc(read(old.Tool), func(f project.RuleField) bool {
				return slices.Contains(lost, f)
			})...)
		}
		if len(lost) > 0 {
			kept := read(next)
			lost = slices.DeleteFunc(lost, func(f project.RuleField) bool { return slices.Contains(kept, f) })
		}
	}
	return lost, touched
}
