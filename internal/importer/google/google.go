// Package google compiles a Google Discovery document into tools. It does not go through OpenAPI, which cannot tell
// apart the many methods that share a path such as v1/{+name}.
package google

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

const maxDefs = 4 << 20

// Is reports whether a document is the Discovery document of one API.
func Is(root *doc.Object) bool {
	return root.Str("kind") == "discovery#restDescription" || root.Has("discoveryVersion") && root.Has("rootUrl")
}

type compiler struct {
	root *doc.Object
	defs *importer.Defs
	// reach counts the methods that each scope allows.
	reach map[string]int
	// replies has the schemas of --demo, and demos the reply for each.
	replies map[string]any
	demos   map[string]tool.Demo
}

// Compile makes a tool of each method. One that cannot be compiled is left out with a warning. Errors are *fault.Error.
func Compile(ctx context.Context, root *doc.Object) (*tool.API, error) {
	methods := methodsOf(root)
	switch {
	case len(methods) == 0:
		return nil, fault.New(fault.Config, "the Discovery document has no methods")
	case len(methods) > importer.MaxOperations:
		return nil, fault.New(fault.Config, "the Discovery document has more than the limit of 50,000 methods")
	}
	c := &compiler{root: root, reach: map[string]int{}, replies: map[string]any{}, demos: map[string]tool.Demo{}}
	c.defs = &importer.Defs{Convert: c.definition, Limit: min(maxDefs, importer.MaxCompiled/len(methods))}
	for _, m := range methods {
		for _, scope := range texts(m.List("scopes")) {
			c.reach[scope]++
		}
	}
	// The endpoint is the root, since uploads are not under the service's path.
	api := &tool.API{
		Name: root.Str("name"), Title: root.Str("title"), Version: root.Str("version"),
		Server: strings.TrimRight(root.Str("rootUrl"), "/"),
		Auth:   &tool.Auth{Type: tool.AuthAPIKey, In: tool.InQuery, Name: "key"},
	}
	if len(c.reach) > 0 {
		api.Auth = &tool.Auth{Type: tool.AuthOAuth2}
	}
	for _, m := range methods {
		if err := ctx.Err(); err != nil {
			return nil, fault.From(err, fault.Timeout)
		}
		if t, err := c.method(m); err != nil {
			api.Warnings = append(api.Warnings, fmt.Sprintf("the method %.80q is left out: %v", m.Str("id"), err))
		} else {
			api.Tools = append(api.Tools, t)
		}
	}
	if len(api.Tools) == 0 {
		return nil, fault.New(fault.Config, "the Discovery document has no usable methods: %s", api.Warnings[0])
	}
	return api, nil
}

func methodsOf(resource *doc.Object) (all []*doc.Object) {
	for name := range resource.Obj("methods").All() {
		all = append(all, resource.Obj("methods").Obj(name))
	}
	for name := range resource.Obj("resources").All() {
		all = append(all, methodsOf(resource.Obj("resources").Obj(name))...)
	}
	return all
}

func (c *compiler) method(m *doc.Object) (*tool.Tool, error) {
	t := &tool.Tool{
		OperationID: m.Str("id"), Method: m.Str("httpMethod"), Path: rooted(c.root.Str("servicePath") + m.Str("path")),
		Summary: importer.Summary(m.Str("description")), Description: m.Str("description"),
		Deprecated: m.Bool("deprecated"), Scopes: c.narrowestFirst(texts(m.List("scopes"))),
	}
	if !importer.IsMethod(t.Method) || !m.Has("path") {
		return nil, errors.New("it needs an httpMethod and a path")
	}
	if strings.HasPrefix(m.Str("path"), "/") {
		t.Path = m.Str("path")
	}
	_, name, _ := strings.Cut(t.OperationID, ".")
	t.ID, t.Public = importer.ID(name, t.Method, t.Path), len(t.Scopes) == 0 && len(c.reach) > 0
	if end := strings.LastIndexByte(name, '.'); end > 0 {
		t.Tags = []string{name[:end]}
	}
	c.parameters(t, m)
	c.bodies(t, m)
	if policy := c.policy(t, m); policy.Len() > 0 {
		t.Policy = doc.Marshal(policy)
	}
	t.Demo = c.demo(m.Obj("response").Str("$ref"))
	return t, nil
}

func rooted(path string) string { return "/" + strings.TrimLeft(path, "/") }

func (c *compiler) parameters(t *tool.Tool, m *doc.Object) {
	declared := m.Obj("parameters")
	for _, name := range slices.Concat(texts(m.List("parameterOrder")), declared.Keys()) {
		if p := declared.Obj(name); p != nil && !hasParam(t, name) {
			t.Params = append(t.Params, parameter(name, p))
		}
	}
	// The other parameters that all methods share carry a credential, or change the reply's format.
	if p := c.root.Obj("parameters").Obj("fields"); p != nil && !hasParam(t, "fields") {
		t.Params = append(t.Params, parameter("fields", p))
	}
	if m.Bool("supportsMediaDownload") && !hasParam(t, "alt") {
		alt := parameter("alt", doc.Of("type", "string", "enum", []any{"json", "media"},
			"description", "media downloads the content, and json describes it."))
		if !m.Has("response") || strings.HasSuffix(t.OperationID, "media.download") {
			alt.Default = doc.Marshal("media")
		}
		t.Params = append(t.Params, alt)
	}
}

func hasParam(t *tool.Tool, name string) bool {
	return slices.ContainsFunc(t.Params, func(p tool.Param) bool { return p.Name == name })
}

func parameter(name string, p *doc.Object) tool.Param {
	s := convert(p, new([]string))
	if p.Bool("repeated") {
		s = doc.Of("type", "array", "items", s)
	}
	param := tool.Param{
		Name: name, In: tool.InQuery, Required: p.Bool("required"), Description: p.Str("description"),
		Schema: doc.Marshal(s), Encoding: tool.Encoding{Style: "form", Explode: true},
	}
	if p.Str("location") == tool.InPath {
		param.In, param.Encoding = tool.InPath, tool.Encoding{}
	}
	return param
}

// bodies gives a method its JSON body. One that takes an upload has a second, with the file as one more field.
func (c *compiler) bodies(t *tool.Tool, m *doc.Object) {
	name, upload := m.Obj("request").Str("$ref"), m.Obj("mediaUpload")
	path := upload.Obj("protocols").Obj("simple").Str("path")
	if name == "" && path == "" {
		return
	}
	schema, uses := c.definition(name)
	t.Defs = c.defs.Reached(uses)
	if path == "" {
		t.Bodies = []tool.Body{{ContentType: importer.JSON, Schema: doc.Marshal(schema)}}
		return
	}
	fields, file := schema.Ensure("properties"), "media"
	if fields.Has(file) {
		file = "media_file"
	}
	accepted := strings.Join(texts(upload.List("accept")), ", ")
	fields.Set(file, doc.Of("type", "string", "format", "binary",
		"description", "The content to upload ("+accepted+")."))
	schema.Set("type", "object")
	parts := tool.Body{
		ContentType: "multipart/related", Schema: doc.Marshal(schema),
		Upload: &tool.Upload{Path: rooted(path) + "?uploadType=multipart", Field: file},
	}
	if accepted == "message/*" { // no file's name says so
		parts.Encodings = map[string]tool.Encoding{file: {ContentType: "message/rfc822"}}
	}
	t.Bodies = []tool.Body{{ContentType: importer.JSON, Schema: parts.Schema}, parts}
}

func (c *compiler) demo(name string) tool.Demo {
	if name == "" {
		return tool.Demo{Status: http.StatusNoContent}
	}
	if c.demos[name].Data == nil {
		resolve := func(ref string) any {
			if c.replies[ref] == nil {
				c.replies[ref], _ = c.definition(strings.TrimPrefix(ref, "#/$defs/"))
			}
			return c.replies[ref]
		}
		reply := sample.Value(importer.Ref(name), resolve, sample.Options{})
		if page, ok := reply.(*doc.Object); ok {
			page.Delete("nextPageToken")
		}
		outline := sample.Outline(importer.Ref(name), resolve)
		c.demos[name] = tool.Demo{Status: http.StatusOK, Data: doc.Marshal(reply), Outline: outline,
			Schema: importer.Reply(importer.Ref(name), resolve)}
	}
	return c.demos[name]
}

// narrowestFirst orders a method's scopes. Those that hide data, or serve only an app or an administrator, come last:
// a list under drive.appdata succeeds, and shows none of the user's files.
func (c *compiler) narrowestFirst(scopes []string) []string {
	special := strings.Fields("addons admin app appdata apps bot file freebusy import meet metadata owned photos " +
		"public scripts")
	class := func(scope string) int {
		words := strings.Split(scope[strings.LastIndexByte(scope, '/')+1:], ".")
		switch {
		case slices.ContainsFunc(words[1:], func(word string) bool { return slices.Contains(special, word) }):
			return 3
		case words[0] == "cloud-platform":
			return 2
		case !strings.HasSuffix(scope, "readonly"):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(scopes, func(a, b string) int { return cmp.Or(class(a)-class(b), c.reach[a]-c.reach[b]) })
	return scopes
}

func texts(list []any) (all []string) {
	for _, v := range list {
		if text, ok := v.(string); ok {
			all = append(all, text)
		}
	}
	return all
}
