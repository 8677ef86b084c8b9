package toolset

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

const (
	maxInfoSummary     = 1500
	maxInfoDescription = 3000
)

// Info is all that a model is told of one tool.
type Info struct {
	ID          string      `json:"canonical_id"`
	Method      string      `json:"http_method"`
	Endpoint    string      `json:"endpoint"`
	Summary     string      `json:"summary"`
	Description string      `json:"description"`
	Enabled     bool        `json:"enabled"`
	Effect      tool.Effect `json:"effect"`
	Deprecated  bool        `json:"deprecated,omitempty"`
	Example     *doc.Object `json:"example"`
	Pinned      *doc.Object `json:"pinned,omitempty"`
	Returns     string      `json:"returns,omitempty"`
	DefaultJQ   string      `json:"default_jq,omitempty"`
	// Files says how to give one, if the tool takes any.
	Files       string      `json:"files,omitempty"`
	InputSchema *doc.Object `json:"input_schema,omitempty"`
}

// Info describes an imported tool, by its id or by the name that it is listed under.
func (s Set) Info(ctx context.Context, c *catalog.Catalog, id string) (*Info, error) {
	if !strings.Contains(id, ".") {
		names, ids, _ := s.offered(ctx, c) // the lookup meets the same fault
		if i := slices.Index(names, id); i >= 0 {
			id = ids[i]
		}
	}
	if !s.Offers(id) {
		return nil, NotOffered(id)
	}
	e, err := c.Info(ctx, id)
	if err != nil {
		return nil, err
	}
	returns, err := c.Returns(ctx, e)
	if err != nil {
		return nil, err
	}
	t := forModel(e)
	info := &Info{
		ID: t.ID, Method: t.Method, Endpoint: t.Path, Summary: Clip(t.Summary, maxInfoSummary),
		Description: Clip(t.Description, maxInfoDescription), Enabled: e.Enabled, Effect: e.Effect(),
		Deprecated: t.Deprecated, Example: sample.Args(request.Unpinned(t)), InputSchema: request.InputSchema(t),
		Pinned: request.Pinned(t), Returns: returns, DefaultJQ: t.Filter,
	}
	if bytes.Contains(doc.Marshal(info.InputSchema), []byte(`"format":"binary"`)) ||
		len(t.Bodies) > 0 && info.InputSchema.Obj("properties").Obj("body").Has("contentMediaType") {
		info.Files = s.HowToGiveFiles()
	}
	return info, nil
}
