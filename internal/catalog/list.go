package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

// Brief is a tool without its schemas.
type Brief struct {
	ID          string   `json:"id"`
	Alias       string   `json:"alias,omitempty"`
	Integration string   `json:"integration,omitempty"` // provider.library@version
	Method      string   `json:"method"`
	Path        string   `json:"path"`
	Digest      string   `json:"digest,omitempty"`
	Summary     string   `json:"summary,omitempty"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Enabled     bool     `json:"enabled,omitempty"`
}

func briefOf(t *tool.Tool) Brief {
	return Brief{
		ID: t.ID, Alias: t.Alias, Integration: t.Integration, Method: t.Method, Path: t.Path, Digest: t.Digest,
		Summary: t.Summary, Description: t.Description, Tags: t.Tags,
	}
}

// Listing is everything that a project has imported.
type Listing struct {
	Mode         string
	Tools        []Brief // by id
	Integrations []Listed
	// Stale lists the ids in tooling.json that do not run: moved, gone or miswritten.
	Stale []string
}

// Listed is one entry of the manifest. If Err is set its tools are missing from
// the listing, and Integration may be nil.
type Listed struct {
	Key         string
	Integration *project.Integration
	Err         error
}

// List returns every imported tool. A broken integration is no error here.
func (c *Catalog) List(ctx context.Context) (*Listing, error) {
	t, err := c.project.Tooling()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refreshManifest(); err != nil {
		return nil, err
	}
	l := c.imported(ctx)
	if err := ctx.Err(); err != nil {
		return nil, fault.From(err, fault.Cancelled)
	}
	l.Mode = t.Mode
	l.Integrations = slices.DeleteFunc(l.Integrations, func(i Listed) bool { return unfetched(i.Key, i.Err, t) })
	runs := map[string]bool{}
	enabled := func(id string, b Brief) bool {
		v, ok := t.Tools.Lookup(id)
		if !ok {
			return false
		}
		key, _ := project.SplitRef(b.Integration)
		pin, err := c.project.ParsePin(id, v)
		ok = err == nil && enables(pin, key, b.Method, b.Path, b.Digest)
		runs[id] = runs[id] || ok
		return ok
	}
	second := len(l.Tools)
	for n, b := range l.Tools {
		l.Tools[n].Enabled = enabled(b.ID, b)
		if b.Alias != "" && enabled(b.Alias, b) { // a second id is shown only where a project uses it
			b.ID, b.Alias, b.Enabled = b.Alias, b.ID, true
			l.Tools = append(l.Tools, b)
		}
	}
	for _, id := range t.Tools.Keys() {
		if !runs[id] {
			l.Stale = append(l.Stale, id)
		}
	}
	c.narrow(ctx, l, second)
	sortByID(l.Tools)
	return l, nil
}

// Entries returns the listed tools that are wanted, enabled or not.
func (c *Catalog) Entries(ctx context.Context, wanted func(Brief) bool) (entries []*Entry, err error) {
	l, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	for _, b := range slices.DeleteFunc(l.Tools, func(b Brief) bool { return !wanted(b) }) {
		e, err := c.listed(ctx, b)
		if err != nil {
			return nil, err
		}
		own := *e
		own.Enabled = b.Enabled
		entries = append(entries, &own)
	}
	return entries, nil
}

// imported lists the manifest's tools without regard to tooling.json.
func (c *Catalog) imported(ctx context.Context) *Listing {
	l := &Listing{}
	for _, key := range c.manifest.Keys() {
		i, err := c.manifest.Integration(key)
		if err == nil {
			var briefs []Brief
			briefs, err = c.briefs(ctx, i)
			l.Tools = append(l.Tools, briefs...)
		}
		l.Integrations = append(l.Integrations, Listed{key, i, err})
	}
	c.listWorkflows(ctx, l)
	c.listScripts(l)
	sortByID(l.Tools)
	return l
}

func sortByID(tools []Brief) {
	slices.SortStableFunc(tools, func(a, b Brief) int { return strings.Compare(a.ID, b.ID) })
}

func (c *Catalog) briefs(ctx context.Context, i *project.Integration) ([]Brief, error) {
	b, err := c.bundleOf(i)
	if err != nil {
		return nil, err
	}
	var briefs []Brief
	if _, err := b.decode(ctx, briefsRow, &briefs); err != nil {
		return nil, err
	}
	ref := i.Ref()
	for n := range briefs {
		one := &briefs[n]
		one.Integration = ref
		for _, s := range i.ShapesOf(one.ID, one.Alias) {
			one.Summary, one.Description = withOwnersText(one.Summary, one.Description, s.Description)
		}
	}
	return briefs, nil
}

func didYouMean(id string, tools []Brief) string {
	ids := make([]string, len(tools))
	for n, b := range tools {
		ids[n] = b.ID
	}
	return fault.DidYouMean(id, ids)
}
