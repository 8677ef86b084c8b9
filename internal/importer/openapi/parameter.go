package openapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

const inFormData = "formdata"

// parameter is a compiled parameter and the definitions its schema refers to.
type parameter struct {
	tool.Param
	uses []*definition
}

func location(p *doc.Object) string { return strings.ToLower(p.Str("in")) }

// declaredParameters merges the path item's parameters with the operation's.
func (c *compiler) declaredParameters(op operation) ([]*doc.Object, error) {
	var list []*doc.Object
	index := map[[2]string]int{}
	for _, owner := range []*doc.Object{op.item, op.node()} {
		declared := owner.Get("parameters")
		if ref := object(declared).Str("$ref"); ref != "" {
			if declared = c.target(ref); declared == nil {
				return nil, fmt.Errorf("parameters: $ref %q points at nothing", ref)
			}
		}
		entries, ok := declared.([]any)
		if !ok && declared != nil && (object(declared) == nil || object(declared).Len() > 0) {
			return nil, fmt.Errorf("parameters is %s, not an array", doc.Describe(declared))
		}
		for i, v := range entries {
			p, err := c.deref(v)
			if err != nil {
				return nil, fmt.Errorf("parameter %d: %w", i+1, err)
			}
			in, name := location(p), importer.Text(p.Get("name"))
			switch in {
			case tool.InBody, tool.InQueryString:
				name = "" // there is one at most, whatever it is called
			case tool.InPath, tool.InQuery, tool.InHeader, tool.InCookie, inFormData:
				if name == "" {
					return nil, fmt.Errorf("parameter %d has no name", i+1)
				}
			default:
				return nil, fmt.Errorf(`parameter %q: "in" is %q, which is not a place for a parameter`, name,
					p.Str("in"))
			}
			if in == tool.InHeader {
				name = strings.ToLower(name)
			}
			if at, ok := index[[2]string{in, name}]; ok {
				list[at] = p
			} else {
				index[[2]string{in, name}] = len(list)
				list = append(list, p)
			}
		}
	}
	return list, nil
}

// parameters compiles the inputs outside the body, and returns the path in its plain
// form. The path's template, not the list, decides which path parameters there are.
func (c *compiler) parameters(op operation, declared []*doc.Object) (params []parameter, plain string) {
	var others []parameter
	inPath := map[string]parameter{}
	for _, node := range declared {
		switch in, name := location(node), importer.Text(node.Get("name")); {
		case in == tool.InBody || in == inFormData || in == tool.InHeader && reservedHeader(name):
		case in == tool.InHeader && !httptext.IsToken(name):
			c.warn("%s: header %q is left out, since HTTP does not allow that name", op, name)
		case in == tool.InPath:
			inPath[strings.TrimPrefix(name, "+")] = c.parameter(node)
		default:
			others = append(others, c.parameter(node))
		}
	}
	path := op.path
	if op.overloaded {
		path = withoutOverloads(path)
	}
	t := readTemplate(path, slices.Collect(maps.Keys(inPath)))
	for _, v := range t.variables {
		p, ok := inPath[v.name]
		if !ok {
			p, ok = inPath[v.spelt]
		}
		if !ok {
			p.Param = undeclared(tool.InPath, "simple")
		}
		p.Name, p.Alias, p.Required, p.AllowEmpty = v.name, v.spelt, true, p.AllowEmpty || v.rest
		p.MultiSegment = p.MultiSegment || v.slashes || c.isGoogleResource(t.plain, v.name)
		params = append(params, p)
	}
	for _, name := range t.query {
		if !slices.ContainsFunc(others, func(p parameter) bool { return p.In == tool.InQuery && p.Name == name }) {
			p := parameter{Param: undeclared(tool.InQuery, "form")}
			p.Name = name
			others = append(others, p)
		}
	}
	return append(params, others...), t.plain
}

func undeclared(in, style string) tool.Param {
	return tool.Param{In: in, Schema: json.RawMessage(`{"type":"string"}`), Encoding: tool.Encoding{Style: style}}
}

// reservedHeader lists the headers that the request itself decides.
func reservedHeader(name string) bool {
	switch strings.ToLower(name) {
	case "accept", "content-type", "authorization", "content-length", "host":
		return true
	}
	return false
}

// placeholders lists the names in braces.
func placeholders(template string) []string {
	var found []string
	for {
		_, rest, opened := strings.Cut(template, "{")
		name, rest, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return found
		}
		if template = rest; name != "" {
			found = append(found, name)
		}
	}
}

func (c *compiler) parameter(node *doc.Object) parameter {
	if p, ok := c.params[node]; ok {
		return p
	}
	p := parameter{Param: tool.Param{
		Name: importer.Text(node.Get("name")), In: location(node), Required: flag(node, "required"),
		Description: strings.TrimSpace(node.Str("description")),
	}}
	schema := parameterSchema(node)
	if content := node.Obj("content"); content.Len() > 0 {
		p.ContentType = content.Keys()[0]
		media, _ := c.deref(content.Get(p.ContentType)) // without it, any value will do
		schema = media.Get("schema")
	} else {
		p.Encoding = c.style(node, p.In, schema)
	}
	if p.In == tool.InQueryString && p.Name == "" {
		p.Name = tool.InQueryString
	}
	if p.In == tool.InPath {
		p.MultiSegment, p.AllowEmpty = c.keepsSlashes(node, schema), flag(node, "allowEmptyValue")
	} else if p.Required {
		p.Default = c.onlyChoice(schema)
	}
	if example, ok := c.example(node); ok && object(schema) != nil {
		with := without(object(schema), "examples")
		with.Set("example", example)
		schema = with
	}
	p.Schema, p.uses = c.schema(schema)
	c.params[node] = p
	return p
}

// parameterSchema returns a parameter's schema, which Swagger writes among the
// parameter's own fields.
func parameterSchema(node *doc.Object) any {
	if node.Has("schema") {
		return node.Get("schema")
	}
	return without(node, "description", "required", "examples", "deprecated")
}

// onlyChoice returns the value to send for a required parameter that the caller
// leaves out: its default, or the one value it allows.
func (c *compiler) onlyChoice(schema any) json.RawMessage {
	v := c.keyword(schema, "const")
	if enum, _ := c.keyword(schema, "enum").([]any); v == nil && len(enum) == 1 {
		v = enum[0]
	}
	if v == nil {
		v = c.keyword(schema, "default")
	}
	if v == nil {
		return nil
	}
	return doc.Marshal(asType(v, importer.Text(c.keyword(schema, "type"))))
}

// style resolves how a parameter or a form field is written.
func (c *compiler) style(node *doc.Object, in string, schema any) tool.Encoding {
	e := tool.Encoding{Style: "form", AllowReserved: flag(node, "allowReserved")}
	allowed := []string{"form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"}
	switch in {
	case tool.InPath:
		e.Style, allowed = "simple", []string{"simple", "label", "matrix"}
	case tool.InHeader:
		e.Style, allowed = "simple", []string{"simple"}
	case tool.InCookie:
		allowed = []string{"form", "cookie"}
	}
	if c.swagger && c.keyword(schema, "type") == "array" {
		switch node.Str("collectionFormat") {
		case "ssv":
			e.Style = "spaceDelimited"
		case "tsv":
			e.Style = "tabDelimited"
		case "pipes":
			e.Style = "pipeDelimited"
		case "multi":
			e.Explode = e.Style == "form"
		}
		return e
	}
	if style := node.Str("style"); slices.Contains(allowed, style) {
		e.Style = style
	} else if style != "" {
		c.warn("style %q does not apply in a %s; %s is used", style, in, e.Style)
	}
	e.Explode = e.Style == "form" || e.Style == "cookie"
	if node.Get("explode") != nil {
		e.Explode = flag(node, "explode")
	}
	e.Explode = e.Explode || e.Style == "deepObject" // it has no other form
	return e
}
