package graphql

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// maxDemoFields bounds what fragments that use each other can multiply a reply into.
const maxDemoFields = 5000

// demo is a successful reply being made.
type demo struct {
	*compiler
	fragments ast.FragmentDefinitionList
	fields    int
}

func (c *compiler) demo(root *ast.Definition, set ast.SelectionSet, fragments ast.FragmentDefinitionList) tool.Demo {
	data := &doc.Object{}
	(&demo{compiler: c, fragments: fragments}).fill(data, root, set)
	return tool.Demo{Status: http.StatusOK, Data: doc.Marshal(doc.Of("data", data)),
		Schema: c.replySchema(root, set, fragments)}
}

func (d *demo) fill(into *doc.Object, of *ast.Definition, set ast.SelectionSet) {
	if possible := d.schema.PossibleTypes[of.Name]; len(possible) > 0 {
		of = possible[0]
	}
	for _, s := range set {
		d.fields++
		if d.fields > maxDemoFields {
			return
		}
		switch s := s.(type) {
		case *ast.Field:
			if f := of.Fields.ForName(s.Name); f != nil {
				into.Set(s.Alias, d.value(s, f.Type, into.Get(s.Alias)))
			} else {
				into.Set(s.Alias, of.Name) // __typename
			}
		case *ast.InlineFragment:
			if d.fits(of, s.TypeCondition) {
				d.fill(into, of, s.SelectionSet)
			}
		case *ast.FragmentSpread:
			if f := d.fragments.ForName(s.Name); d.fits(of, f.TypeCondition) {
				d.fill(into, of, f.SelectionSet)
			}
		}
	}
}

func (d *demo) fits(of *ast.Definition, condition string) bool {
	return condition == "" || ast.DefinitionList(d.schema.PossibleTypes[condition]).ForName(of.Name) != nil
}

// value makes a field's value. before is what an earlier selection of the same field made.
func (d *demo) value(f *ast.Field, t *ast.Type, before any) any {
	of := d.schema.Types[t.Name()]
	switch {
	case t.Elem != nil && isOutcome(f.Name):
		return []any{}
	case t.Elem != nil:
		if list, _ := before.([]any); len(list) > 0 {
			before = list[0]
		}
		return []any{d.value(f, t.Elem, before)}
	case of.IsCompositeType():
		o, ok := before.(*doc.Object)
		if !ok {
			o = &doc.Object{}
		}
		d.fill(o, of, f.SelectionSet)
		return o
	case len(of.EnumValues) > 0:
		return of.EnumValues[0].Name
	}
	switch kind := jsonType(of.Name); {
	case kind == "boolean":
		return f.Name != "hasNextPage"
	case kind == "integer" || kind == "number":
		return json.Number("1")
	case strings.Contains(of.Name, "DateTime"):
		return "2026-01-01T00:00:00Z"
	case of.Name == "URL" || of.Name == "URI":
		return "https://example.com"
	}
	return f.Name
}
