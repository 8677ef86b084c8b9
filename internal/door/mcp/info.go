package mcp

import (
	"context"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/catalog/toolset/plain"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

const (
	maxDescription = 3000
	maxFullSchema  = 20_000
)

// info is errand_info.
func (s *Server) info(ctx context.Context, _ *sdk.CallToolRequest, args *doc.Object) (*sdk.CallToolResult, error) {
	var in struct {
		Tool string `json:"tool"`
	}
	if err := decode(args, &in, "tool"); err != nil {
		return nil, err
	}
	entry, err := s.service.Catalog.Info(ctx, s.offered.idOf(in.Tool))
	if err != nil {
		return nil, err
	}
	t := toolset.ForModel(entry)
	fields := doc.Of("canonical_id", t.ID, "http_method", t.Method, "endpoint", t.Path, "summary", toolset.Clip(t.Summary, maxRemark),
		"description", toolset.Clip(t.Description, maxDescription), "enabled", entry.Enabled, "effect", string(entry.Effect()))
	if t.Deprecated {
		fields.Set("deprecated", true)
	}
	if !entry.Enabled {
		fields.Set("suggested_action", notEnabled(t.ID))
	}
	fields.Set("example", sample.Args(t))
	full := request.InputSchema(t)
	schema := doc.Marshal(full)
	if strings.Contains(string(schema), `"format":"binary"`) || len(t.Bodies) > 0 && full.Obj("properties").Obj("body").Has("contentMediaType") {
		fields.Set("files", s.tools.HowToGiveFiles())
	}
	if len(schema) > maxFullSchema {
		fields.Set("full_schema_handle", s.keep(schema, false))
		fields.Set("note", "input_schema is an outline. errand_result with full_schema_handle and a jq filter reads any part of the full one.")
		schema = doc.Marshal(plain.Outline(full, s.tools.HowToGiveFiles()))
	}
	return s.answer(fields, "input_schema", schema), nil
}

func notEnabled(id string) string { return forAPerson + "run `errand add " + id + "`" }
