package service

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/catalog/discover"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/catalog/typegen"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

// Format chooses between a description's JSON and a [Text].
type Format struct {
	Text bool `json:"text,omitempty"`
}

func (f Format) forPerson() bool { return f.Text }

// Text is a description as it is printed for a person.
type Text struct {
	Text  string `json:"text"`
	Notes string `json:"notes,omitempty"`
}

func described[In interface{ forPerson() bool }](
	route string, find func(context.Context, view, In) (describe.Description, error),
) Op[In, json.RawMessage] {
	return newOp(route, func(ctx context.Context, v view, in In) (json.RawMessage, error) {
		d, err := find(ctx, v, in)
		if err != nil {
			return nil, err
		}
		if !in.forPerson() {
			return doc.Encode(d)
		}
		var text, notes strings.Builder
		if err := d.Print(screen.Screen{Out: &text, Err: &notes}); err != nil {
			return nil, err
		}
		return doc.Encode(Text{text.String(), notes.String()})
	})
}

// ToolsQuery picks what to list, as describe.List takes it.
type ToolsQuery struct {
	Format
	Kind    string `json:"kind,omitempty"`
	Pattern string `json:"pattern,omitempty"`
}

// ListTools is `list`.
func ListTools() Op[ToolsQuery, json.RawMessage] {
	return described("GET /v1/tools", func(ctx context.Context, v view, q ToolsQuery) (describe.Description, error) {
		return describe.List(ctx, v.Catalog, q.Kind, q.Pattern)
	})
}

// ToolQuery names a tool.
type ToolQuery struct {
	Format
	ID string `json:"id"`
}

// ShowTool is `info`.
func ShowTool() Op[ToolQuery, json.RawMessage] {
	return described("GET /v1/tools/{id}", func(ctx context.Context, v view, q ToolQuery) (describe.Description, error) {
		return describe.Info(ctx, v.Catalog, q.ID)
	})
}

// Plan is `plan`.
func Plan() Op[ToolQuery, json.RawMessage] {
	const route = "GET /v1/tools/{id}/plan"
	return described(route, func(ctx context.Context, v view, q ToolQuery) (describe.Description, error) {
		e, err := v.Catalog.Info(ctx, q.ID)
		if err != nil {
			return nil, err
		}
		return describe.Plan(e)
	})
}

// Intent is what to find tools for. A nil Top is the default.
type Intent struct {
	Format
	Intent  string   `json:"intent"`
	Top     *int     `json:"top"`
	Enabled bool     `json:"enabled"`
	Only    []string `json:"only,omitempty"`
}

// Discover is `discover`.
func Discover() Op[Intent, json.RawMessage] {
	return described("GET /v1/discover", func(ctx context.Context, v view, q Intent) (describe.Description, error) {
		top := *cmp.Or(q.Top, new(discover.DefaultTop))
		if top < 1 {
			return nil, fault.New(fault.Validation, "--top must be at least 1")
		}
		within, _, err := v.toolsWithin(ctx)
		if err != nil {
			return nil, err
		}
		query := discover.Query{Intent: q.Intent, Top: top, EnabledOnly: q.Enabled, Only: q.Only, Within: within}
		found, err := v.Searcher.Search(ctx, query)
		return describe.Matches(found, q.Enabled), err
	})
}

// ToolsetQuery picks the tools to offer to a model.
type ToolsetQuery struct {
	Format
	toolset.Set
}

// ListToolset is `tools list`.
func ListToolset() Op[ToolsetQuery, json.RawMessage] {
	return described("GET /v1/toolset", func(ctx context.Context, v view, q ToolsetQuery) (describe.Description, error) {
		tools, err := q.Tools(ctx, v.Catalog)
		return describe.Toolset{Tools: tools}, err
	})
}

// TypesQuery picks the tools to write types for, and the language, which is TypeScript by default.
type TypesQuery struct {
	Language string   `json:"language,omitempty"`
	Only     []string `json:"only,omitempty"`
}

// Types is `types`.
func Types() Op[TypesQuery, Text] {
	return newOp("GET /v1/types", func(ctx context.Context, v view, q TypesQuery) (source Text, err error) {
		source.Text, err = typegen.Source(ctx, v.Catalog, cmp.Or(q.Language, typegen.TypeScript), q.Only)
		return source, err
	})
}

// Named is a model's call of a tool in a toolset.
type Named struct {
	Name string      `json:"name"`
	Args *doc.Object `json:"args,omitempty"`
	toolset.Set
}

// ResolveName answers with the tool's id for its name, and the arguments under the API's own names.
func ResolveName() Op[Named, Named] {
	return newOp("POST /v1/toolset/resolve", func(ctx context.Context, v view, n Named) (out Named, err error) {
		out.Name, out.Args, err = n.Resolve(ctx, v.Catalog, n.Name, cmp.Or(n.Args, &doc.Object{}))
		return out, err
	})
}

// Definition is what a door needs of an enabled tool to read flags for it and to pace a batch of it.
type Definition struct {
	Tool          *tool.Tool `json:"tool"`
	MaxConcurrent int        `json:"max_concurrent"`
	BatchDelayMS  int64      `json:"batch_delay_ms"`
}

// Define answers with a tool's Definition.
func Define() Op[ID, Definition] {
	return newOp("GET /v1/tools/{id}/definition", func(ctx context.Context, v view, q ID) (Definition, error) {
		v.Rules() // a call follows, so they are read meanwhile
		e, err := v.Catalog.Lookup(ctx, q.ID)
		if err != nil {
			return Definition{}, err
		}
		p, err := e.Policy()
		if err != nil {
			return Definition{}, err
		}
		return Definition{Tool: e.Tool, MaxConcurrent: p.MaxConcurrent, BatchDelayMS: int64(p.BatchDelay)}, nil
	})
}
