package catalog

import (
	"context"
	"encoding/json"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

const repliesRow = "replies"

// Replies are the JSON Schemas of the data that an integration's tools give.
type Replies struct {
	// Defs holds the schemas that "#/$defs/<name>" refers to.
	Defs *doc.Object
	byID *doc.Object
}

// Of returns the schema of a tool's data, or nil if its description does not say.
func (r *Replies) Of(e *Entry) any {
	if e.Workflow == nil {
		return r.byID.Get(e.Tool.ID)
	}
	outputs := &doc.Object{}
	for _, o := range e.Workflow.Workflows[e.Workflow.Entry].Outputs {
		outputs.Set(o.Name, true)
	}
	return doc.Of("type", "object", "properties", outputs)
}

// Replies returns those of a tool's integration. No call needs them, so they have an index of their own, which is
// compiled when it is first asked for.
func (c *Catalog) Replies(ctx context.Context, e *Entry) (*Replies, error) {
	if e.Workflow != nil || e.Script != "" {
		return &Replies{}, nil
	}
	x, err := c.repliesIndex(e)
	if err != nil {
		return nil, err
	}
	defer x.close()
	row, err := x.get(ctx, repliesRow)
	if err != nil {
		return nil, fault.From(err, fault.Internal)
	}
	all, err := doc.ParseObject(repliesRow, row)
	if err != nil {
		return nil, fault.From(err, fault.Internal)
	}
	return &Replies{all.Obj("defs"), all.Obj("tools")}, nil
}

// repliesIndex returns an index that needs no lock of the catalog's, so that calls go on while it compiles.
func (c *Catalog) repliesIndex(e *Entry) (*index, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	shared, err := c.bundleOf(e.Integration)
	if err != nil {
		return nil, err
	}
	b := &bundle{dir: shared.dir, provider: shared.provider, source: digest{path: shared.source.path}}
	f, version, err := b.version()
	if err != nil {
		return nil, unreadable(err)
	}
	return &index{
		home: c.home, source: b.dir + "#" + repliesRow, version: version,
		unchanged: func() bool { return b.isAt(version) },
		compile: func(ctx context.Context) (rows, error) {
			api, err := b.compile(ctx, f)
			if err != nil {
				return nil, err
			}
			row, err := repliesOf(api)
			return func(put func(string, []byte) error) error { return put(repliesRow, row) }, err
		},
	}, nil
}

func repliesOf(api *tool.API) ([]byte, error) {
	defs, byID := tool.Schemas{}, tool.Schemas{}
	for _, t := range api.Tools {
		if t.Demo.Schema == nil {
			continue
		}
		if byID[t.ID] = t.Demo.Schema(defs); t.Alias != "" {
			byID[t.Alias] = byID[t.ID]
		}
	}
	return json.Marshal(map[string]tool.Schemas{"defs": defs, "tools": byID})
}
