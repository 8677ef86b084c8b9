package graphql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/gql"
)

// Introspection asks a server for its schema, in the terms that every version of the specification has.
const Introspection = `query IntrospectionQuery { __schema {
  queryType { name } mutationType { name }
  directives { name locations args { ...Input } }
  types {
    kind name description interfaces { name } possibleTypes { name } inputFields { ...Input }
    fields(includeDeprecated: true) { name description isDeprecated args { ...Input } type { ...Type } }
    enumValues(includeDeprecated: true) { name isDeprecated }
  }
} }
fragment Input on __InputValue { name description defaultValue type { ...Type } }
fragment Type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name
  ofType { kind name ofType { kind name ofType { kind name ofType { kind name } } } } } } } }`

func introspected(root *doc.Object) *doc.Object {
	return cmp.Or(root.Obj("__schema"), root.Obj("data").Obj("__schema"))
}

// sdl is a schema being written.
type sdl struct{ strings.Builder }

// writeSchema writes the result of an introspection in the schema language, so that there is one form to read.
func writeSchema(schema *doc.Object) string {
	w := &sdl{}
	w.WriteString("schema {\n")
	for _, kind := range []string{"query", "mutation"} {
		if name := schema.Obj(kind + "Type").Str("name"); name != "" {
			fmt.Fprintf(w, "  %s: %s\n", kind, name)
		}
	}
	w.WriteString("}\n")
	for _, d := range importer.Objects(schema.List("directives")) {
		var places []string
		for _, place := range d.List("locations") {
			places = append(places, fmt.Sprint(place))
		}
		if len(places) > 0 {
			w.WriteString("directive @" + d.Str("name"))
			w.members("(", d.List("args"), ")", "  ")
			w.WriteString(" on " + strings.Join(places, " | ") + "\n")
		}
	}
	for _, t := range importer.Objects(schema.List("types")) {
		if !strings.HasPrefix(t.Str("name"), "__") {
			w.definition(t)
		}
	}
	return w.String()
}

func (w *sdl) definition(t *doc.Object) {
	w.description(t, "")
	kind := t.Str("kind")
	keyword := cmp.Or(map[string]string{"OBJECT": "type", "INPUT_OBJECT": "input"}[kind], strings.ToLower(kind))
	w.WriteString(keyword + " " + t.Str("name"))
	if t.Bool("isOneOf") {
		w.WriteString(" @oneOf")
	}
	if kind == "UNION" {
		w.names(" = ", t.List("possibleTypes"), " | ")
	}
	w.names(" implements ", t.List("interfaces"), " & ")
	for _, key := range []string{"fields", "inputFields", "enumValues"} {
		w.members(" {", t.List(key), "}", "  ")
	}
	w.WriteString("\n")
}

func (w *sdl) names(before string, types []any, separator string) {
	for _, t := range importer.Objects(types) {
		w.WriteString(before + t.Str("name"))
		before = separator
	}
}

// members writes fields, arguments or an enum's values, which differ only in what they have.
func (w *sdl) members(open string, list []any, end, indent string) {
	if len(list) == 0 {
		return
	}
	w.WriteString(open + "\n")
	for _, m := range importer.Objects(list) {
		w.description(m, indent)
		w.WriteString(indent + m.Str("name"))
		w.members("(", m.List("args"), ")", indent+"  ")
		if t := m.Obj("type"); t != nil {
			w.WriteString(": " + typeText(t))
		}
		if value := m.Str("defaultValue"); value != "" {
			// Some servers write a default in their own language. That there is one still makes the input optional.
			if _, err := gql.ParseSelection("f(a: " + value + ")"); err != nil {
				value = "null"
			}
			w.WriteString(" = " + value)
		}
		if m.Bool("isDeprecated") {
			w.WriteString(" @deprecated")
		}
		w.WriteString("\n")
	}
	w.WriteString(indent[2:] + end)
}

func (w *sdl) description(of *doc.Object, indent string) {
	if text := of.Str("description"); text != "" {
		fmt.Fprintf(w, "%s%s\n", indent, doc.Marshal(text)) // a JSON string is a GraphQL one
	}
}

func typeText(t *doc.Object) string {
	switch t.Str("kind") {
	case "NON_NULL":
		return typeText(t.Obj("ofType")) + "!"
	case "LIST":
		return "[" + typeText(t.Obj("ofType")) + "]"
	}
	return t.Str("name")
}
