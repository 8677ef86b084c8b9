package catalog

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/overlay"
	"github.com/errand/errand/internal/text/doc"
)

const takenKinds = "errand takes OpenAPI or Swagger, a Postman collection, a GraphQL schema or operations, " +
	"Google Discovery, Arazzo workflows, an editor's MCP file, or a command with --curl or --mcp"

// unknownKind refuses a file by what it looks like. advice may be empty.
func unknownKind(name, looks, advice string) error {
	e := fault.New(fault.Config, "%s is not a description that can be imported: it looks like %s", name, looks)
	if advice != "" {
		advice += "; "
	}
	return fault.Hinted(e, "%s%s", advice, takenKinds)
}

// unknownObject refuses JSON or YAML that no format claims.
func unknownObject(name string, root *doc.Object) error {
	const toOpenAPI = "convert it to OpenAPI"
	switch {
	case overlay.Is(root):
		return unknownKind(name, "an overlay", "give it with --overlay, beside the description that it changes")
	case root.Obj("mcp").Has("servers"):
		return unknownKind(name, "VS Code's settings", `move "servers" from under "mcp" to .vscode/mcp.json`)
	case root.Has("asyncapi"):
		return unknownKind(name, "AsyncAPI, which describes messages and not calls", "")
	case root.Obj("log").Has("entries"):
		return unknownKind(name, "a HAR recording", `choose "Copy as cURL" on one request, and give that to --curl`)
	case root.Str("_type") == "export" || strings.Contains(root.Str("type"), "insomnia"):
		return unknownKind(name, "an Insomnia export", "copy a request as curl, and give that to --curl")
	case root.Str("kind") == "discovery#directoryList":
		return unknownKind(name, "Google's list of APIs", "import the discoveryRestUrl of one of them")
	case root.Has("smithy"), root.Has("shapes"):
		return unknownKind(name, "a Smithy or AWS service model", toOpenAPI)
	case root.Has("openrpc"):
		return unknownKind(name, "OpenRPC", "")
	case root.Has("swaggerVersion"):
		return unknownKind(name, "Swagger 1", toOpenAPI)
	case root.Has("paths"):
		return unknownKind(name, `OpenAPI with no "openapi" field at the top`,
			"add one, or import the description's main file")
	case root.Has("$schema"), root.Has("properties") && root.Has("type"):
		return unknownKind(name, "a JSON Schema, which describes data and not calls", "")
	case root.Has("errors"), root.Has("error"):
		return unknownKind(name, "a server's error reply", "for a GraphQL endpoint, add --graphql")
	}
	keys := make([]any, min(root.Len(), 5))
	for n := range keys {
		keys[n] = fmt.Sprintf("%.30s", root.Keys()[n])
	}
	return unknownKind(name, "other data, whose first keys are "+string(doc.Marshal(keys)), "")
}

// unknownText refuses a file that is plainly neither JSON nor YAML, or that reads as YAML only by chance. For any
// other it returns nil.
func unknownText(name string, text []byte) error {
	start := string(bytes.TrimSpace(text[:min(len(text), 2048)]))
	begins := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(start, p) })
	}
	switch ext := strings.ToLower(path.Ext(name)); {
	case begins("curl ", "curl.exe ", "$ curl "):
		return unknownKind(name, "a curl command", "run `errand get --curl - --name NAME --tool TOOL < FILE`")
	case begins("PK\x03\x04", "\x1f\x8b"):
		return unknownKind(name, "an archive", "unpack it")
	case begins("%PDF"):
		return unknownKind(name, "a PDF document", "")
	case begins("<") && strings.Contains(strings.ToLower(start), "wsdl"):
		return unknownKind(name, "WSDL, for SOAP", "")
	case begins("<"):
		return unknownKind(name, "XML", "")
	case begins("#%RAML"):
		return unknownKind(name, "RAML", "convert it to OpenAPI")
	case begins("FORMAT: 1A"):
		return unknownKind(name, "API Blueprint", "convert it to OpenAPI")
	case ext == ".proto" || begins(`syntax = "proto`):
		return unknownKind(name, "Protocol Buffers, for gRPC", "")
	case ext == ".md":
		return unknownKind(name, "Markdown", "give a curl example from it to --curl")
	}
	return nil
}
