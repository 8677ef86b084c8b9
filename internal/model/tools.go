package model

import (
	"context"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// fixedTool is one of errand's own tools.
type fixedTool struct {
	name string
	// only is the one mode that lists it, if both do not.
	only     toolset.Mode
	describe func(*Session) *toolset.Tool
	// answer's error goes to the model.
	answer func(*Session, context.Context, Call) (Reply, error)
}

// offered returns the fixed tools of the session's mode.
func (s *Session) offered() []fixedTool {
	return slices.DeleteFunc([]fixedTool{
		{"errand_discover", toolset.Search, (*Session).discoverTool, (*Session).discover},
		{"errand_info", "", (*Session).infoTool, (*Session).info},
		{"errand_exec", toolset.Search, (*Session).execTool, (*Session).exec},
		{"errand_resume", toolset.Direct, (*Session).resumeTool, (*Session).resume},
		{"errand_script", "", (*Session).scriptTool, (*Session).script},
		{"errand_status", "", (*Session).statusTool, (*Session).status},
		{"errand_result", "", (*Session).resultTool, (*Session).result},
	}, func(t fixedTool) bool { return s.Mode == toolset.Bare || t.only != "" && t.only != s.Mode })
}

// FixedTools returns errand's own tools, which do not change with the project.
func (s *Session) FixedTools() (tools []*toolset.Tool) {
	for _, fixed := range s.offered() {
		t := fixed.describe(s)
		t.Name = fixed.name
		tools = append(tools, t)
	}
	return tools
}

// local describes a tool that only reads what errand holds.
func local(title, description string, inputs *doc.Object) *toolset.Tool {
	return &toolset.Tool{
		Title: title, Description: description, InputSchema: inputs, ReadOnly: true, Idempotent: true, Local: true,
	}
}

func object(properties *doc.Object, required ...any) *doc.Object {
	schema := doc.Of("type", "object", "properties", properties, "required", required, "additionalProperties", false)
	if len(required) == 0 {
		schema.Delete("required")
	}
	return schema
}

func toolField() *doc.Object {
	return toolset.Field("string", "A tool's id, such as github.issues.create.")
}

// decode reads a tool's own arguments into a struct, and checks that the named texts are there.
func decode(args *doc.Object, into any, required ...string) error {
	if err := doc.Decode(args, into, "arguments"); err != nil {
		return fault.New(fault.Validation, "%w", err)
	}
	for _, name := range required {
		if strings.TrimSpace(args.Str(name)) == "" {
			return fault.New(fault.Validation, "arguments.%s is required", name)
		}
	}
	return nil
}

// objectIn returns an argument that is an object, or the JSON text of one, as some clients send it.
func objectIn(name string, v any) (*doc.Object, error) {
	switch v := v.(type) {
	case nil:
		return &doc.Object{}, nil
	case *doc.Object:
		return v, nil
	case string:
		if strings.TrimSpace(v) == "" {
			return &doc.Object{}, nil
		}
		o, err := doc.ParseObject(name, []byte(v))
		if err != nil {
			return nil, fault.From(err, fault.Validation)
		}
		return o, nil
	}
	return nil, fault.New(fault.Validation, "%s must be an object, not %s", name, doc.Describe(v))
}
