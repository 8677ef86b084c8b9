package model

import (
	"context"

	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/catalog/toolset/plain"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
)

const maxFullSchema = 20_000

func (*Session) infoTool() *toolset.Tool {
	return local("Show a tool's inputs and reply",
		"Show what an API tool does, the JSON Schema of its arguments, an example, and what it returns "+
			"(there a name alone is a string, and ? may be null).",
		object(doc.Of("tool", toolField()), "tool"))
}

func (s *Session) info(ctx context.Context, c Call) (Reply, error) {
	var in struct {
		Tool string `json:"tool"`
	}
	if err := decode(c.Args, &in, "tool"); err != nil {
		return Reply{}, err
	}
	info, err := service.ShowOffered().Ask(ctx, s.Backend, s.Caller, service.Offered{ID: in.Tool, Set: s.Set})
	if err != nil {
		return Reply{}, err
	}
	full := info.InputSchema
	info.InputSchema = nil
	fields, schema := fieldsOf(info), doc.Marshal(full)
	if !info.Enabled {
		fields.Set("suggested_action", forAPerson+"run `errand add "+info.ID+"`")
	}
	if len(schema) > maxFullSchema {
		note := "input_schema is an outline."
		if handle := s.keep(ctx, schema, false); handle != "" {
			fields.Set("full_schema_handle", handle)
			note += " errand_result with full_schema_handle and a jq filter reads any part of the full one."
		}
		fields.Set("note", note)
		schema = doc.Marshal(plain.Outline(full, s.HowToGiveFiles()))
	}
	return s.answer(ctx, fields, "input_schema", schema), nil
}
