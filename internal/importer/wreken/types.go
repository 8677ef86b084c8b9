package wreken

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

const (
	maxTypeDepth = 16
	// maxDefs bounds the structs that one tool carries. Those past it are any value.
	maxDefs = 256 << 10
	refHead = "#/$defs/"
)

// types turns type expressions into schemas.
type types struct {
	structs *doc.Object
	byName  map[string]*definition
	byKey   map[string]*definition
	// used are the structs that the present tool's inputs name.
	used  []*definition
	bytes int
}

// definition is one struct, compiled when it is first needed.
type definition struct {
	name, key string
	schema    *doc.Object
	size      int
	refs      []*definition
}

func newTypes(structs *doc.Object) *types {
	return &types{structs: structs, byName: map[string]*definition{}, byKey: map[string]*definition{}}
}

// scalarType returns JSON Schema's name for a scalar type, or "".
func scalarType(kind string) string {
	switch strings.ToUpper(strings.TrimSpace(kind)) {
	case "STRING", "DATE", "TIME", "TIMESTAMP":
		return "string"
	case "INT", "INTEGER":
		return "integer"
	case "FLOAT", "NUMBER":
		return "number"
	case "BOOL", "BOOLEAN":
		return "boolean"
	}
	return ""
}

func isScalar(kind string) bool { return scalarType(kind) != "" }

// input returns an input's schema, which binds only if it is a scalar.
func (ts *types) input(kind string) *doc.Object {
	s := ts.schema(kind, &ts.used, 0)
	if !isScalar(kind) {
		s.Set(tool.Hint, true)
	}
	return s
}

// inline returns a type's schema with a struct's own fields in place of the reference.
func (ts *types) inline(kind string) *doc.Object {
	s := ts.schema(kind, nil, 0)
	d := ts.byKey[strings.TrimPrefix(s.Str("$ref"), refHead)]
	if d == nil {
		return ts.schema(kind, &ts.used, 0)
	}
	ts.used = append(ts.used, ts.compile(d).refs...)
	return doc.Clone(d.schema).(*doc.Object)
}

// schema returns a new schema, and adds the structs that it names to refs.
func (ts *types) schema(kind string, refs *[]*definition, depth int) *doc.Object {
	kind = strings.TrimSpace(kind)
	upper := strings.ToUpper(kind)
	switch {
	case depth > maxTypeDepth:
	case isScalar(kind):
		s := doc.Of("type", scalarType(kind))
		if format := map[string]string{"DATE": "date", "TIMESTAMP": "date-time"}[upper]; format != "" && depth > 0 {
			s.Set("format", format) // it shapes samples, and is not checked below an input
		}
		return s
	case upper == "OBJECT":
		return doc.Of("type", "object")
	case strings.HasPrefix(kind, "[]"):
		return doc.Of("type", "array", "items", ts.schema(kind[2:], refs, depth+1))
	case strings.HasPrefix(upper, "MAP["):
		_, value, _ := strings.Cut(kind, "]")
		return doc.Of("type", "object", "additionalProperties", ts.schema(value, refs, depth+1))
	case strings.HasPrefix(kind, "STRUCT(") && strings.HasSuffix(kind, ")"):
		if d := ts.named(kind[len("STRUCT(") : len(kind)-1]); d != nil {
			if refs != nil {
				*refs = append(*refs, d)
			}
			return doc.Of("$ref", refHead+d.key)
		}
	}
	return &doc.Object{}
}

// named returns a struct, or nil if the reference dangles.
func (ts *types) named(name string) *definition {
	if d := ts.byName[name]; d != nil || !ts.structs.Has(name) {
		return d
	}
	d := &definition{name: name, key: strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || strings.ContainsRune(`/~%#"\`, r) { // a $ref would have to escape it
			return '_'
		}
		return r
	}, name)}
	for d.key == "" || ts.byKey[d.key] != nil {
		d.key += fmt.Sprint("_", len(ts.byKey))
	}
	ts.byName[name], ts.byKey[d.key] = d, d
	return d
}

func (ts *types) compile(d *definition) *definition {
	if d.schema != nil {
		return d
	}
	fields := ts.structs.List(d.name)
	if fields == nil {
		fields = ts.structs.Obj(d.name).List("FIELDS")
	}
	properties, required := &doc.Object{}, []any{}
	for _, v := range fields {
		f, _ := v.(*doc.Object)
		name := str(f, "NAME")
		if name == "" || properties.Has(name) {
			continue
		}
		s := ts.schema(str(f, "TYPE"), &d.refs, 1)
		if text := cmp.Or(str(f, "COMMENT"), str(f, "DESC")); text != "" {
			s.Set("description", text)
		}
		if properties.Set(name, s); str(f, "REQUIRED") == "true" {
			required = append(required, name)
		}
	}
	d.schema = doc.Of("type", "object")
	value := properties.Obj("value")
	isField := func(name string) bool { return !strings.HasPrefix(name, "variant_") }
	switch {
	case properties.Len() == 0:
	case !slices.ContainsFunc(properties.Keys(), isField):
		d.schema, d.refs = &doc.Object{}, nil // a union, whose callers send the plain value
	case properties.Len() == 1 && value != nil && !value.Has("type") && !value.Has("$ref"): // a free-form object
	default:
		if d.schema.Set("properties", properties); len(required) > 0 {
			d.schema.Set("required", required)
		}
	}
	d.size = len(doc.Marshal(d.schema))
	return d
}

func (ts *types) resolve(ref string) any {
	if d := ts.byKey[strings.TrimPrefix(ref, refHead)]; d != nil {
		return ts.compile(d).schema
	}
	return nil
}

// defs returns the structs that the present tool reaches, nearest first, and starts the next tool.
func (ts *types) defs() json.RawMessage {
	queue, defs, size := ts.used, &doc.Object{}, 0
	ts.used = nil
	for ; len(queue) > 0; queue = queue[1:] {
		switch d := queue[0]; {
		case defs.Has(d.key):
		case size+ts.compile(d).size > maxDefs:
			defs.Set(d.key, &doc.Object{})
		default:
			defs.Set(d.key, d.schema)
			size, queue = size+d.size, append(queue, d.refs...)
		}
	}
	if defs.Len() == 0 {
		return nil
	}
	text := doc.Marshal(defs)
	ts.bytes += len(text)
	return text
}
