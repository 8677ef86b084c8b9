package catalog

import (
	"cmp"
	"context"

	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/text/doc"
)

// Policy resolves the tool's execution policy from its description, its preset and the project's files.
func (e *Entry) Policy() (*execution.Policy, error) {
	var described *doc.Object
	if e.Tool.Policy != nil {
		described, _ = doc.ParseObject("policy", e.Tool.Policy) // an importer wrote it
	}
	return execution.Resolve(execution.Sources{
		Tool: e.Tool.ID, Method: e.Tool.Method, Described: described,
		DeclaresKey: provider.DeclaresKey(e.Tool),
		InferredKey: cmp.Or(e.preset.KeyInBody(e.Tool), provider.InferredKey(e.Tool)),
		Preset:      e.PresetLayers, Defaults: e.Defaults, Key: e.Integration.Key,
		Integration: e.Integration.ExecutionPolicy,
	})
}

// Effect returns what a call of the tool does. A workflow is a read if all its steps only
// read. A tool whose settings are at fault counts as a write; its calls report the fault.
func (e *Entry) Effect() tool.Effect {
	if !e.IsRun() {
		if p, err := e.Policy(); err == nil {
			return p.Effect
		}
	} else if e.stepsOnlyRead {
		return tool.EffectRead
	}
	return tool.EffectWrite
}

// OnlyReads reports whether the tool changes nothing. See [execution.Policy.OnlyReads].
func (e *Entry) OnlyReads() (bool, error) {
	if e.IsRun() {
		return e.stepsOnlyRead, nil
	}
	p, err := e.Policy()
	return err == nil && p.OnlyReads(), err
}

// stepsOnlyRead reports whether every call that a workflow can make is known to change nothing.
func (c *Catalog) stepsOnlyRead(ctx context.Context, p *arazzo.Program) bool {
	for _, id := range stepTools(p) {
		f, err := c.search(ctx, id)
		if err != nil {
			return false
		}
		if reads, _ := f.entry.OnlyReads(); !reads { // the step's call reports a fault in its settings
			return false
		}
	}
	return true
}

// listed returns the entry of a listed tool, whatever tooling.json pins its id to.
func (c *Catalog) listed(ctx context.Context, b Brief) (*Entry, error) {
	var f *found
	var err error
	if b.Method == WorkflowMethod || b.Method == ScriptMethod {
		f, err = c.search(ctx, b.ID)
	} else {
		f, err = c.read(ctx, b.Integration, b.ID, nil)
	}
	if f == nil {
		return nil, cmp.Or[error](err, fault.New(fault.NotFound, "%s is no longer in %s", b.ID, b.Integration))
	}
	return f.entry, nil
}

// readsAmong returns the ids of the tools that match a pattern and change nothing.
func (c *Catalog) readsAmong(ctx context.Context, tools []Brief, patterns []string) (map[string]bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	reads := map[string]bool{}
	for _, b := range tools {
		if !matchAny(patterns, b.ID) {
			continue
		}
		e, err := c.listed(ctx, b)
		if err != nil {
			return nil, err
		}
		if reads[b.ID], err = e.OnlyReads(); err != nil {
			return nil, err
		}
	}
	return reads, nil
}
