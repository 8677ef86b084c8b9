package request

import (
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// InputSchema returns the JSON Schema of a tool's arguments, with the body in
// its preferred media type.
func InputSchema(t *tool.Tool) *doc.Object {
	t = Unpinned(t)
	schemas := schema.NewSet(t.Defs)
	root, params, headers := objectSchema(), objectSchema(), objectSchema()
	if t.Undeclared == "" {
		params.Set("additionalProperties", false)
	}
	for _, p := range parameters(t) {
		s := schemas.Parse(p.Schema).Value()
		if p.Description != "" {
			s.Set("description", p.Description)
		}
		if v := parseDefault(p); v != nil {
			s.Set("default", v)
		}
		section := params
		if p.In == tool.InHeader {
			section = headers
		}
		addProperty(section, p.Name, s, mustGive(p))
	}
	addProperty(root, "params", params, params.Has("required"))
	addProperty(root, "headers", headers, headers.Has("required"))
	if all := bodies(t, schemas); len(all) > 0 {
		s := all[0].schema.Value()
		if isLines(all[0].ContentType) {
			s = doc.Of("type", []any{"array", "string"},
				"description", "A list, which is sent as a line of JSON for each item.")
		} else if !all[0].kind.structured() && all[0].schema.Types() != schema.String {
			s = doc.Of("type", "string", "contentMediaType", all[0].ContentType)
		}
		addProperty(root, "body", s, t.BodyRequired)
	}
	if defs := schemas.Defs(); defs.Len() > 0 {
		root.Set("$defs", defs)
	}
	return root
}

func mustGive(p tool.Param) bool { return p.Required && parseDefault(p) == nil }

func objectSchema() *doc.Object { return doc.Of("type", "object", "properties", &doc.Object{}) }

func addProperty(parent *doc.Object, name string, s *doc.Object, required bool) {
	parent.Obj("properties").Set(name, s)
	for _, listed := range parent.List("required") {
		required = required && listed != name
	}
	if required {
		parent.Set("required", append(parent.List("required"), name))
	}
}

// Inputs lists a tool's inputs in the shape of tooling.json. It is never nil.
func Inputs(t *tool.Tool) []any {
	t = Unpinned(t)
	schemas := schema.NewSet(t.Defs)
	inputs := []any{}
	for _, p := range parameters(t) {
		s := schemas.Parse(p.Schema)
		inputs = append(inputs, doc.Of(p.Name,
			doc.Of("LOCATION", p.In, "TYPE", typeName(s, 2), "REQUIRED", mustGive(p), "DESC", p.Description)))
	}
	if all := bodies(t, schemas); len(all) > 0 {
		s := all[0].schema
		description, _ := s.Keyword("description").(string)
		body := doc.Of("LOCATION", tool.InBody, "TYPE", "STRING", "REQUIRED", t.BodyRequired, "DESC", description)
		if all[0].kind.structured() {
			body.Set("TYPE", typeName(s, 2))
			body.Set("schema", outline(s, outlineDepth))
		}
		inputs = append(inputs, doc.Of("body", body))
	}
	return inputs
}

// outlineDepth keeps the outline of a recursive schema finite, and small.
const outlineDepth = 3

// outline describes a schema without references or combinators.
func outline(s schema.Schema, depth int) *doc.Object {
	out := &doc.Object{}
	name := jsonTypeName(s)
	if name != "" {
		out.Set("type", name)
	}
	for _, keyword := range []string{"description", "format", "enum"} {
		if v := s.Keyword(keyword); v != nil {
			out.Set(keyword, v)
		}
	}
	names := s.Properties()
	if depth == outlineDepth || depth > 0 && len(names) > 0 {
		properties, required := &doc.Object{}, []any{}
		for _, name := range names {
			if p := s.Property(name); p.Keyword("readOnly") != true {
				properties.Set(name, outline(p, depth-1))
			}
		}
		for _, name := range s.Required() {
			required = append(required, name)
		}
		out.Set("properties", properties)
		out.Set("required", required)
	}
	if name == "array" {
		out.Set("items", &doc.Object{})
		if depth > 0 {
			out.Set("items", outline(s.Item(0), depth-1))
		}
	}
	return out
}

// jsonTypeName names a schema's one type besides null, or returns "".
func jsonTypeName(s schema.Schema) string {
	switch s.Types() &^ schema.Null {
	case schema.String:
		return "string"
	case schema.Integer:
		return "integer"
	case schema.Number, schema.Fraction:
		return "number"
	case schema.Boolean:
		return "boolean"
	case schema.Array:
		return "array"
	case schema.Object:
		return "object"
	}
	if s.Types() == schema.Any && len(s.Properties()) > 0 {
		return "object"
	}
	return ""
}

func typeName(s schema.Schema, depth int) string {
	switch jsonTypeName(s) {
	case "string":
		return "STRING"
	case "integer":
		return "INT"
	case "number":
		return "FLOAT"
	case "boolean":
		return "BOOL"
	case "object":
		return "OBJECT"
	case "array":
		if depth > 0 {
			return "[]" + typeName(s.Item(0), depth-1)
		}
	}
	return "ANY"
}
