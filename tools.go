package errand

import (
	"context"
	"encoding/json"

	"github.com/errand/errand/internal/service"
)

// Tool summarises a tool, as [Runtime.Tools] and [Runtime.Discover] list it.
type Tool struct {
	ID          string `json:"canonical_id"`
	Integration string `json:"integration"`
	// Method is "WORKFLOW" for a workflow.
	Method string `json:"http_method"`
	// Path has a {name} for each of its parameters.
	Path    string `json:"endpoint"`
	Summary string `json:"summary"`
	Enabled bool   `json:"enabled"`
	// Needs is set by Discover: the ids of reads that supply the ids which the tool takes.
	Needs []string `json:"needs,omitempty"`
}

// ToolInfo describes a tool's inputs and result.
type ToolInfo struct {
	Tool
	// Effect is "read", "idempotent" or "write".
	Effect      string `json:"effect"`
	Description string `json:"description"`
	// InputSchema is the JSON Schema of Request.Args, and Example a value that fits it.
	InputSchema json.RawMessage `json:"input_schema"`
	Example     json.RawMessage `json:"example"`
	// Returns outlines the result's Data, such as [{id:int,title}], if the description says what that is.
	Returns string `json:"returns,omitempty"`
	// Pinned is an object of the inputs that the project sets, and DefaultJQ the filter of a model that gives none.
	Pinned    json.RawMessage `json:"pinned,omitempty"`
	DefaultJQ string          `json:"default_jq,omitempty"`
}

// Tools lists the enabled tools.
func (rt *Runtime) Tools(ctx context.Context) ([]Tool, error) {
	list, err := ask[struct{ Methods []Tool }](ctx, rt, service.ListTools(), service.ToolsQuery{})
	return list.Methods, err
}

// Describe returns an imported tool, enabled or not.
func (rt *Runtime) Describe(ctx context.Context, id string) (*ToolInfo, error) {
	list, err := ask[[1]*ToolInfo](ctx, rt, service.ShowTool(), service.ToolQuery{ID: id})
	return list[0], err
}

// Discover finds the enabled tools that best serve an intent, such as "create an issue". A top of 0 is five.
func (rt *Runtime) Discover(ctx context.Context, intent string, top int) ([]Tool, error) {
	q := service.Intent{Intent: intent, Enabled: true}
	if top != 0 {
		q.Top = &top
	}
	found, err := ask[struct{ Capabilities []Tool }](ctx, rt, service.Discover(), q)
	return found.Capabilities, err
}
