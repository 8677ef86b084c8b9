package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
)

// Within returns the catalog as a caller with this limit sees it. A tool is within the limit if its id
// is, or a second id that the project has enabled. A workflow is only if every tool that it calls is too.
func (c *Catalog) Within(only tool.Only) *Catalog {
	if !only.Limits() {
		return c
	}
	return &Catalog{c.state, only}
}

// Reaches reports whether the records of a tool, which may have been removed since, are within the limit.
func (c *Catalog) Reaches(ctx context.Context, id string) bool {
	if c == nil || !c.only.Limits() {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reaches(ctx, id)
}

func (c *Catalog) reaches(ctx context.Context, id string) bool {
	f, err := c.findAny(ctx, id)
	if err != nil {
		return c.only.Has(id) && ctx.Err() == nil
	}
	return c.within(ctx, f.entry.Tool.ID, f.entry.Tool.Alias, f.entry.Tool.Method, f.entry.Tool.Path)
}

// Limit returns globs that have every id under which a tool within the limit is recorded.
func (c *Catalog) Limit(ctx context.Context) (tool.Only, error) {
	if c == nil || !c.only.Limits() {
		return nil, nil
	}
	l, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	only := slices.Clone(c.only)
	for _, b := range l.Tools {
		if !only.Has(b.ID) {
			only = append(only, b.ID)
		}
	}
	return only, nil
}

// within takes the tool's own id first, and then its second one.
func (c *Catalog) within(ctx context.Context, id, alias, method, path string) bool {
	if method == WorkflowMethod {
		steps, _, _ := strings.Cut(path, "#")
		beyond := func(step string) bool { return step != "" && !c.reaches(ctx, step) }
		return c.only.Has(id) && !slices.ContainsFunc(strings.Split(steps, ","), beyond)
	}
	if c.only.Has(id) || alias == "" || !c.only.Has(alias) {
		return c.only.Has(id)
	}
	f, err := c.findAny(ctx, alias)
	return err == nil && f.entry.Enabled && f.entry.Tool.ID == id
}

// find is findAny within the limit. It tells no tool that is beyond it from one that does not exist.
func (c *Catalog) find(ctx context.Context, id string) (*found, error) {
	f, err := c.findAny(ctx, id)
	switch {
	case !c.only.Limits() || err != nil && (ctx.Err() != nil || c.closed):
		return f, err
	case err == nil:
		return f, c.checkWithin(ctx, f.entry.Tool)
	case c.only.Has(id) && fault.From(err, fault.Internal).Category != fault.NotFound:
		return nil, err
	}
	return nil, c.beyond()
}

func (c *Catalog) checkWithin(ctx context.Context, t *tool.Tool) error {
	if c.only.Limits() && !c.within(ctx, t.ID, t.Alias, t.Method, t.Path) {
		return c.beyond()
	}
	return nil
}

// beyond names no tool, since the id may have come from the project's settings and not from the caller.
func (c *Catalog) beyond() error {
	e := fault.New(fault.NotFound, "this token has no such tool: it is limited to %s, in a workflow's steps too",
		strings.Join(c.only, ", "))
	return fault.Offer(fault.Hinted(e, "see `errand list`"), fault.FindTool, "")
}

// narrow takes out of a listing all that is beyond the limit. second is where its rows for second ids begin.
func (c *Catalog) narrow(ctx context.Context, l *Listing, second int) {
	if !c.only.Limits() {
		return
	}
	all, used := l.Tools, map[string]bool{}
	l.Tools = nil
	for n, b := range all {
		id, alias := b.ID, b.Alias
		if n >= second {
			id, alias = alias, id
		}
		if c.within(ctx, id, alias, b.Method, b.Path) {
			key, _, _ := strings.Cut(b.Integration, "@")
			l.Tools, used[key] = append(l.Tools, b), true
		}
	}
	l.Integrations = slices.DeleteFunc(l.Integrations, func(i Listed) bool {
		named := slices.ContainsFunc(c.only, func(glob string) bool { return owns(i.Key, glob) })
		// A workflow's fault can quote its steps.
		return !used[i.Key] && (i.Err == nil || !named || i.Integration == nil)
	})
	l.Stale = slices.DeleteFunc(l.Stale, func(id string) bool { return !c.only.Has(id) })
}
