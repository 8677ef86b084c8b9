package importer

import (
	"encoding/json"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Defs gives each tool the named schemas that it reaches. A schema is converted once, when it is first needed.
type Defs struct {
	// Convert returns the JSON Schema of a name, and the names that it refers to.
	Convert func(name string) (schema *doc.Object, uses []string)
	// Limit is the most bytes of schemas that one tool carries.
	Limit int

	converted map[string]definition
	closures  map[string]json.RawMessage
}

type definition struct {
	json []byte
	uses []string
}

// Ref returns the schema that refers to a name.
func Ref(name string) *doc.Object { return doc.Of("$ref", "#/$defs/"+name) }

// OrNull returns a schema that also takes null.
func OrNull(s *doc.Object) *doc.Object {
	switch {
	case s.Has("$ref"), s.Has("enum"):
		return doc.Of("anyOf", []any{s, doc.Of("type", "null")})
	case s.Str("type") != "":
		s.Set("type", []any{s.Str("type"), "null"})
	}
	return s
}

// Reached returns a tool's Defs: what roots lead to, nearest first. Past the limit the rest accept any value.
func (d *Defs) Reached(roots []string) json.RawMessage {
	if len(roots) == 0 {
		return nil
	}
	if d.closures == nil {
		d.converted, d.closures = map[string]definition{}, map[string]json.RawMessage{}
	}
	key := strings.Join(roots, " ")
	if known, ok := d.closures[key]; ok {
		return known
	}
	var queue []string
	seen := map[string]bool{}
	add := func(names []string) {
		for _, name := range names {
			if !seen[name] {
				seen[name], queue = true, append(queue, name)
			}
		}
	}
	add(roots)
	out := []byte("{")
	for n := 0; n < len(queue); n++ {
		out = append(append(out, doc.Marshal(queue[n])...), ':')
		if one := d.get(queue[n]); len(out)+len(one.json) > d.Limit {
			out = append(out, "{},"...)
		} else {
			out = append(append(out, one.json...), ',')
			add(one.uses)
		}
	}
	out[len(out)-1] = '}'
	d.closures[key] = out
	return out
}

// Reply returns a tool's Demo.Schema for a schema whose references resolve to others of JSON Schema.
func Reply(schema *doc.Object, resolve func(ref string) any) func(tool.Schemas) json.RawMessage {
	return func(defs tool.Schemas) json.RawMessage {
		var add func(v any)
		add = func(v any) {
			s, _ := v.(*doc.Object)
			if name, ok := strings.CutPrefix(s.Str("$ref"), "#/$defs/"); ok && defs[name] == nil {
				target := resolve(s.Str("$ref"))
				defs[name] = doc.Marshal(target)
				add(target)
			}
			for _, inner := range s.All() {
				add(inner)
			}
			list, _ := v.([]any)
			for _, inner := range list {
				add(inner)
			}
		}
		add(schema)
		return doc.Marshal(schema)
	}
}

func (d *Defs) get(name string) definition {
	one, ok := d.converted[name]
	if !ok {
		schema, uses := d.Convert(name)
		one = definition{doc.Marshal(schema), uses}
		d.converted[name] = one
	}
	return one
}
