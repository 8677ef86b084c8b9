package graphql

import (
	"encoding/json"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// reply is the schema of a successful reply being made.
type reply struct {
	demo
	defs tool.Schemas
}

// selected is one member of a reply, with every selection of it.
type selected struct {
	name string
	set  ast.SelectionSet
	// always is false if @skip or @include can leave it out.
	always bool
}

func (c *compiler) replySchema(
	root *ast.Definition, set ast.SelectionSet, fragments ast.FragmentDefinitionList,
) func(tool.Schemas) json.RawMessage {
	return func(defs tool.Schemas) json.RawMessage {
		r := &reply{demo{compiler: c, fragments: fragments}, defs}
		return doc.Marshal(doc.Of("type", "object", "required", []any{"data"},
			"properties", doc.Of("data", r.composite(root, set), "errors", doc.Of("type", "array"))))
	}
}

// composite is a union of the types that a value may have. Those of which the same is selected are one choice.
func (r *reply) composite(of *ast.Definition, set ast.SelectionSet) *doc.Object {
	possible := []*ast.Definition{of}
	if of.IsAbstractType() {
		possible = r.schema.PossibleTypes[of.Name]
	}
	var choices []any
	alike, typeNames := map[string]*doc.Object{}, map[string][]any{}
	for _, one := range possible {
		s := r.selection(one, set)
		key := string(doc.Marshal(s))
		if typeNames[key] = append(typeNames[key], one.Name); alike[key] == nil {
			alike[key], choices = s, append(choices, s)
			s.Set("title", one.Name)
		}
	}
	if r.fields > maxReplyFields || len(choices) == 0 {
		return &doc.Object{}
	}
	for key, s := range alike {
		if name := s.Obj("properties").Obj("__typename"); name != nil {
			name.Set("enum", typeNames[key])
		}
	}
	if len(choices) == 1 {
		return choices[0].(*doc.Object)
	}
	return doc.Of("anyOf", choices)
}

// maxReplyFields bounds what fragments and interfaces can multiply a schema into.
const maxReplyFields = 50_000

func (r *reply) selection(of *ast.Definition, set ast.SelectionSet) *doc.Object {
	properties, required := &doc.Object{}, []any{}
	members := &doc.Object{}
	r.collect(members, of, set, true)
	for alias, v := range members.All() {
		member, s := v.(*selected), doc.Of("type", "string") // __typename
		if f := of.Fields.ForName(member.name); f != nil {
			s = r.typed(f.Type, member.set)
		}
		if properties.Set(alias, s); member.always {
			required = append(required, alias)
		}
	}
	return doc.Of("type", "object", "properties", properties, "required", required)
}

func (r *reply) collect(members *doc.Object, of *ast.Definition, set ast.SelectionSet, always bool) {
	sure := func(d ast.DirectiveList) bool {
		return always && d.ForName("skip") == nil && d.ForName("include") == nil
	}
	for _, s := range set {
		if r.fields++; r.fields > maxReplyFields {
			return
		}
		switch s := s.(type) {
		case *ast.Field:
			member, ok := members.Get(s.Alias).(*selected)
			if !ok {
				member = &selected{name: s.Name}
				members.Set(s.Alias, member)
			}
			member.set, member.always = slices.Concat(member.set, s.SelectionSet), member.always || sure(s.Directives)
		case *ast.InlineFragment:
			if r.fits(of, s.TypeCondition) {
				r.collect(members, of, s.SelectionSet, sure(s.Directives))
			}
		case *ast.FragmentSpread:
			if f := r.fragments.ForName(s.Name); r.fits(of, f.TypeCondition) {
				r.collect(members, of, f.SelectionSet, sure(s.Directives))
			}
		}
	}
}

func (r *reply) typed(t *ast.Type, set ast.SelectionSet) (s *doc.Object) {
	switch of := r.schema.Types[t.Name()]; {
	case t.Elem != nil:
		s = doc.Of("type", "array", "items", r.typed(t.Elem, set))
	case of.IsCompositeType():
		s = r.composite(of, set)
	case of.Kind == ast.Enum:
		if s = importer.Ref(of.Name); r.defs[of.Name] == nil {
			values, _ := r.definition(of.Name)
			r.defs[of.Name] = doc.Marshal(values)
		}
	default:
		s = scalarSchema(of.Name)
	}
	if t.NonNull {
		return s
	}
	return doc.Of("anyOf", []any{s, doc.Of("type", "null")})
}
