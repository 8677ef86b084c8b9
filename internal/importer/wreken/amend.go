package wreken

import (
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Amend applies a tool's "inputs" in tooling.json. They start as a copy of the
// bundle's, and users add there what the bundle lacks.
func Amend(t *tool.Tool, list []any) error {
	inputs, err := inputsOf(t, list)
	if err != nil {
		return err
	}
	c := &compiler{types: newTypes(nil)}
	var fields []input
	for _, in := range inputs {
		switch p := param(t, in.in, in.name); {
		case in.in == tool.InBody && in.name == "body":
			for name := range in.fields.All() {
				f := in.fields.Obj(name)
				fields = append(fields, input{name: name, kind: f.Str("type"), description: f.Str("description")})
			}
		case in.in == tool.InBody:
			fields = append(fields, in)
		case in.in == tool.InHeader &&
			(strings.EqualFold(in.name, "Authorization") || strings.EqualFold(in.name, "Content-Type")):
			// Every tool takes these, and asks for neither.
		case p == nil:
			t.Params = append(t.Params, c.param(in))
		default:
			if p.Required = in.required || in.in == tool.InPath; in.fallback != nil {
				p.Default = doc.Marshal(in.fallback)
			}
		}
	}
	for n := range t.Bodies {
		c.addFields(&t.Bodies[n], fields)
	}
	return nil
}

func (c *compiler) addFields(b *tool.Body, fields []input) {
	if len(fields) == 0 {
		return
	}
	s, err := doc.ParseObject("schema", b.Schema)
	if err != nil || s.Has("type") && s.Str("type") != "object" {
		return
	}
	properties, defaults := s.Ensure("properties"), &doc.Object{}
	if b.Defaults != nil {
		defaults, _ = doc.ParseObject("defaults", b.Defaults) // Compile wrote it
	}
	known := properties.Len()
	for _, in := range fields {
		if in.fallback != nil {
			defaults.Set(in.name, in.fallback)
			b.Defaults = doc.Marshal(defaults)
		}
		if !properties.Has(in.name) {
			field := c.types.schema(in.kind, nil, 0)
			if field.Set(tool.Hint, true); in.description != "" {
				field.Set("description", in.description)
			}
			properties.Set(in.name, field)
		}
	}
	if properties.Len() > known {
		b.Schema = doc.Marshal(s)
	}
}
