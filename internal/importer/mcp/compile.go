// Package mcp compiles the tools that an MCP server lists, and reads how an editor reaches a server.
package mcp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/importer/openapi"
	"github.com/errand/errand/internal/text/doc"
)

const serverKey = "mcp_server"

// Description is what a project keeps of a server: its name, and its tools' definitions as it listed them.
func Description(name, version string, definitions []any) *doc.Object {
	return doc.Of(serverKey, doc.Of("name", name, "version", version), "tools", definitions)
}

// Is reports whether root is a Description.
func Is(root *doc.Object) bool { return root.Obj(serverKey) != nil }

// Digest stands for a tool's whole definition. It is long enough that a server cannot make two that agree.
func Digest(definition *doc.Object) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(doc.Canonical(definition)))
}

// Compile makes a tool of each definition.
func Compile(root *doc.Object) (*tool.API, error) {
	api := &tool.API{Title: root.Obj(serverKey).Str("name"), Version: root.Obj(serverKey).Str("version")}
	for _, v := range root.List("tools") {
		definition, _ := v.(*doc.Object)
		if definition.Str("name") == "" {
			api.Warnings = append(api.Warnings, "a tool with no name is left out")
			continue
		}
		t, warnings := compileTool(definition)
		api.Tools = append(api.Tools, t)
		for _, warning := range warnings {
			api.Warnings = append(api.Warnings, t.ID+": "+warning)
		}
	}
	if len(api.Tools) == 0 {
		return nil, fault.New(fault.Config, "the server lists no tools")
	}
	return api, nil
}

func compileTool(definition *doc.Object) (*tool.Tool, []string) {
	name, notes := definition.Str("name"), definition.Obj("annotations")
	t := &tool.Tool{
		ID: importer.ID(name, "tool", name), OperationID: name, Digest: Digest(definition),
		Method: tool.MethodMCP, Path: "/" + url.PathEscape(name), BodyRequired: true,
		Description: strings.TrimSpace(definition.Str("description")),
	}
	firstLine, _, _ := strings.Cut(t.Description, "\n")
	firstSentence, _, _ := strings.Cut(firstLine, ". ")
	t.Summary = cmp.Or(definition.Str("title"), notes.Str("title"), strings.TrimSpace(firstSentence))
	// idempotentHint is not believed: a wrong one would have a write sent twice.
	if notes.Bool("readOnlyHint") {
		t.Policy = doc.Marshal(doc.Of("effect", string(tool.EffectRead)))
	}
	input := doc.Clone(definition.Obj("inputSchema")).(*doc.Object)
	input.Set("type", "object") // the protocol takes nothing else, whatever the schema leaves out
	schema, defs, warnings := openapi.Standalone(input)
	t.Bodies, t.Defs = []tool.Body{{ContentType: importer.JSON, Schema: schema}}, defs

	t.Demo = tool.Demo{Status: http.StatusOK, Data: doc.Marshal("the result of " + name)}
	if output := definition.Obj("outputSchema"); output != nil {
		t.Demo.Data, t.Demo.Outline = doc.Marshal(openapi.Example(output)), openapi.Outline(output)
		t.Demo.Schema = openapi.StandaloneReply(t.ID, output)
	}
	return t, warnings
}
