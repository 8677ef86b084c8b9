package typegen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// place is all the schemas that one value must fit.
type place struct {
	schemas []*doc.Object
	// chosen are the unions of which schemas has a branch already.
	chosen []union
	// name is for the type, if it needs one. depth counts the lists and objects round the value.
	name  string
	depth int
	// variants is how many types the chosen unions make.
	variants int
}

type union struct {
	in      *doc.Object
	keyword string
}

// shapes reports whether a schema has a keyword that a type is made from.
func shapes(s *doc.Object) bool {
	return slices.ContainsFunc([]string{"type", "properties", "required", "items", "additionalProperties", "enum",
		"const", "anyOf", "oneOf", "patternProperties", tool.Hint}, s.Has)
}

// key is the same for places with the same schemas. It gives each new schema a number.
func (p place) key(numbers map[*doc.Object]int) string {
	key := strconv.Itoa(len(p.chosen))
	for _, s := range p.schemas {
		if numbers[s] == 0 {
			numbers[s] = len(numbers) + 1
		}
		key += " " + strconv.Itoa(numbers[s])
	}
	return key
}

func (p place) has(keyword string) bool {
	return slices.ContainsFunc(p.schemas, func(s *doc.Object) bool { return s.Has(keyword) })
}

func (p place) all(keyword string) (values []any) {
	for _, s := range p.schemas {
		if v, ok := s.Lookup(keyword); ok {
			values = append(values, v)
		}
	}
	return values
}

func typesOf(s *doc.Object) (names []string) {
	for _, v := range append([]any{s.Get("type")}, s.List("type")...) {
		if name, ok := v.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

func allows(types []string, name string) bool {
	return types == nil || slices.Contains(types, name) || name == "integer" && slices.Contains(types, "number")
}

// types returns the names of the types that every schema allows, or nil for all.
func (p place) types() (types []string) {
	for _, s := range p.schemas {
		own := typesOf(s)
		if own == nil {
			continue
		}
		both := []string{}
		for _, name := range slices.Concat(types, own) {
			if allows(types, name) && allows(own, name) && !slices.Contains(both, name) {
				both = append(both, name)
			}
		}
		types = both
	}
	switch {
	case types == nil && (p.has("properties") || p.has("additionalProperties") || p.has("required")):
		return []string{"object"}
	case types == nil && p.has("items"):
		return []string{"array"}
	}
	return types
}

// values returns those that every enum and const allows, if there is either.
func (p place) values() (values []any, listed bool) {
	lists := p.all("enum")
	for _, v := range p.all("const") {
		lists = append(lists, []any{v})
	}
	for i, v := range lists {
		list, _ := v.([]any)
		if i == 0 {
			values = slices.Clone(list)
			continue
		}
		values = slices.DeleteFunc(values, func(a any) bool {
			return !slices.ContainsFunc(list, func(b any) bool { return schema.Same(a, b) })
		})
	}
	return values, len(lists) > 0
}

func (p place) takesFile() bool {
	return slices.ContainsFunc(p.schemas, func(s *doc.Object) bool {
		return s.Str("format") == "binary" || s.Str("format") == "byte" || s.Has("contentEncoding") ||
			s.Has("contentMediaType") || strings.Contains(strings.ToLower(s.Str("description")), "base64")
	})
}

func object(v any) *doc.Object {
	o, _ := v.(*doc.Object)
	return o
}
