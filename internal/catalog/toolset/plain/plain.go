// Package plain rewrites a tool's JSON Schema as one that every MCP client
// accepts: finite, with no references, and with one type and safe names throughout.
//
// It only guides a model. Arguments are still validated against the full schema.
package plain

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// Depths count objects below the root: 2 shows the parameters and the body's own fields.
	deepest, shallowest = 6, 2
	// maxNesting also counts arrays, which can hold themselves.
	maxNesting = 8
	// budget is about the most bytes that a schema spends on going deeper.
	budget = 16_000
)

// Schema returns the plain form of an object's schema, and the way back from its
// names. files says how a file is given.
func Schema(full *doc.Object, files string) (*doc.Object, *Names) {
	return flatten(full, writer{files: files, rename: true})
}

// Outline is Schema with every name left as it is.
func Outline(full *doc.Object, files string) *doc.Object {
	outline, _ := flatten(full, writer{files: files})
	return outline
}

func flatten(full *doc.Object, blank writer) (*doc.Object, *Names) {
	blank.set = schema.NewSet(doc.Marshal(full.Ensure("$defs")))
	root := blank.set.Parse(doc.Marshal(doc.Of(
		"type", "object", "properties", full.Ensure("properties"), "required", full.List("required"))))
	for depth := deepest; ; depth-- {
		w := blank
		w.depth = depth
		if out, names := w.value(root, 0, 0); !w.over() {
			return out, names
		}
	}
}

// writer makes one schema, down to a depth.
type writer struct {
	set    *schema.Set
	files  string
	rename bool
	depth  int
	spent  int
	// inBody is set below the root's "body".
	inBody bool
}

func (w *writer) over() bool { return w.spent > budget && w.depth > shallowest }

func (w *writer) value(s schema.Schema, depth, nesting int) (out *doc.Object, names *Names) {
	types := s.Types()
	if types == schema.Any && len(s.Properties()) > 0 {
		types = schema.Object
	}
	description := sentence(descriptionOf(s))
	var forms []any
	switch {
	case s.Binary():
		forms, description = []any{doc.Of("type", "object"), doc.Of("type", "string")}, description+" "+w.files
	case w.inBody && depth > 1 && s.Encoding() != "":
		forms = []any{doc.Of("type", "object"), doc.Of("type", "string")}
		description += ` Give {"$text":"…"} to have text encoded for you.`
	case types != schema.Any:
		for _, name := range typeNames(types) {
			form, inner := w.form(s, name, depth, nesting)
			forms, names = append(forms, form), names.merge(inner)
			if w.rename {
				description += inWords(form, len(typeNames(types)) > 1)
			}
		}
		// Said in words, since a union for each such field would double the schema.
		if types.Has(schema.Null) {
			description += " May be null."
		}
	}
	switch out = (&doc.Object{}); len(forms) {
	case 0:
	case 1:
		out = forms[0].(*doc.Object)
	default:
		out.Set("anyOf", forms)
	}
	if description = strings.TrimSpace(description); description != "" {
		out.Set("description", description)
	}
	w.spent += 40 + len(description)
	return out, names
}

func typeNames(t schema.Types) (names []string) {
	if t.Has(schema.Fraction) {
		t &^= schema.Integer
	}
	for _, kind := range []struct {
		schema.Types
		name string
	}{
		{schema.Object, "object"}, {schema.Array, "array"}, {schema.String, "string"},
		{schema.Integer, "integer"}, {schema.Fraction, "number"}, {schema.Boolean, "boolean"},
	} {
		if t.Has(kind.Types) {
			names = append(names, kind.name)
		}
	}
	return names
}

// form describes the values of s that have one type.
func (w *writer) form(s schema.Schema, kind string, depth, nesting int) (out *doc.Object, names *Names) {
	out = doc.Of("type", kind)
	deeper := nesting < maxNesting && !w.over()
	switch {
	case kind == "array" && deeper:
		items, inner := w.value(s.Item(0), depth, nesting+1)
		if out.Set("items", items); inner != nil {
			names = &Names{items: inner}
		}
	case kind == "array":
		out.Set("items", &doc.Object{})
	case kind == "object" && deeper && depth < w.depth:
		names = w.properties(out, s, depth, nesting)
	case kind != "object":
		w.scalar(out, s, kind)
	}
	return out, names
}

func (w *writer) properties(out *doc.Object, s schema.Schema, depth, nesting int) (names *Names) {
	properties, required, real := &doc.Object{}, []any{}, s.Properties()
	needed, taken := s.Required(), map[string]bool{}
	for _, name := range real {
		taken[name] = true
	}
	for _, name := range real {
		p := s.Property(name)
		if w.over() || p.Types() == 0 || p.Keyword("readOnly") == true {
			continue
		}
		if depth == 0 {
			w.inBody = name == "body"
		}
		value, inner := w.value(p, depth+1, nesting+1)
		if depth == 0 && name != "body" && value.Obj("properties").Len() == 0 {
			continue // a tool with no parameters, or no headers
		}
		shown := name
		if w.rename && !acceptable(name) {
			shown = alias(name, taken)
			value.Set("description", strings.TrimSpace(value.Str("description")+" Sent as "+name))
		}
		if shown != name || inner != nil {
			names = names.merge(&Names{members: map[string]member{shown: {name, inner}}})
		}
		properties.Set(shown, value)
		if w.spent += len(shown); slices.Contains(needed, name) {
			required = append(required, shown)
		}
	}
	if properties.Len() > 0 || depth == 0 {
		out.Set("properties", properties)
	}
	if len(required) > 0 {
		out.Set("required", required)
	}
	return names
}
