package request

import (
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// Outline is the View of a call that gives every input of a tool. Each value is a Shape.
func Outline(t *tool.Tool) *View { return outlineOf(t, false) }

// Least is the Outline of a call that gives only what it must, with the defaults that are then sent.
func Least(t *tool.Tool) *View { return outlineOf(t, true) }

func outlineOf(t *tool.Tool, least bool) *View {
	schemas := schema.NewSet(t.Defs)
	v := &View{Params: &doc.Object{}, Headers: &doc.Object{}, params: parameters(t)}
	for _, p := range fixedQuery(t.Template()) {
		v.Params.Set(p.name, p.value)
	}
	for _, p := range v.params {
		if least && !p.Required && p.In != tool.InPath && p.Default == nil {
			continue
		}
		s := Shape{schemas.Parse(p.Schema), least}
		if p.In == tool.InHeader {
			v.Headers.Set(p.Name, s)
			continue
		}
		v.Params.Set(p.Name, s)
		if p.Alias != "" {
			v.Params.Set(p.Alias, s)
		}
		if spreads(p.Encoding) || p.In == tool.InQueryString {
			for _, name := range s.names() {
				v.Params.Set(name, s.member(name))
			}
		}
	}
	if all := bodies(t, schemas); len(all) > 0 {
		m := all[max(0, slices.IndexFunc(all, func(m media) bool { return m.kind.structured() }))]
		v.Body, v.HasBody, v.fields = Shape{m.schema, least}, true, m.fields
	}
	return v
}

// Shape stands for any value of a schema. It opens a level at a time, since a schema may be recursive.
type Shape struct {
	schema schema.Schema
	// least leaves out the members that are optional.
	least bool
}

func (s Shape) names() []string {
	if s.least {
		return s.schema.Required()
	}
	return s.schema.Properties()
}

func (s Shape) member(name string) Shape { return Shape{s.schema.Property(name), s.least} }

// Free reports whether the schema takes members of any name, and declares none.
func (s Shape) Free() bool {
	return !s.least && s.schema.Types().Has(schema.Object) && len(s.schema.Properties()) == 0 &&
		s.schema.Property("any").Types() != 0
}

// Open returns an object of the declared members, a list of one item, a list of both, or nil.
func (s Shape) Open() (any, error) {
	members := &doc.Object{}
	for _, name := range s.names() {
		members.Set(name, s.member(name))
	}
	switch types := s.schema.Types(); {
	case s.schema.Binary():
		return doc.Of("filename", "", "content_type", "", "bytes", ""), nil
	case s.least && types.Has(schema.Object), members.Len() > 0 && (types == schema.Any || !types.Has(schema.Array)):
		return members, nil
	case members.Len() > 0:
		return []any{members, Shape{s.schema.Item(0), s.least}}, nil
	case types.Has(schema.Array):
		return []any{Shape{s.schema.Item(0), s.least}}, nil
	}
	return nil, nil
}

// Names lists the inputs of an outline as a rule would name them, three levels down.
func (v *View) Names() []string {
	return slices.Concat(namesIn("params", v.Params, 3), namesIn("headers", v.Headers, 1), namesIn("body", v.Body, 3))
}

func namesIn(path string, v any, depth int) (names []string) {
	if depth == 0 {
		return nil
	}
	if shape, ok := v.(Shape); ok && !shape.schema.Binary() {
		v, _ = shape.Open() // it never fails
	}
	switch v := v.(type) {
	case *doc.Object:
		for name, member := range v.All() {
			names = append(append(names, path+"."+name), namesIn(path+"."+name, member, depth-1)...)
		}
	case []any:
		if len(v) > 1 { // an object, or a list of such
			return namesIn(path, v[0], depth)
		}
		return namesIn(path+".*", v[0], depth-1)
	}
	return names
}
