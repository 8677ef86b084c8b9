package sample

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/text/doc"
)

const (
	// outlineBytes is the length past which no further inner object is opened.
	outlineBytes = 2500
	maxFields    = 200
	maxListed    = 8  // values of an enum
	maxValue     = 40 // bytes of one of them
	maxNesting   = 4  // of lists and maps with no object between
)

// Outline writes a reply's schema on one line, such as [{id:int,title,user?:{login}}]. A name alone is a string,
// and "?" may be null. An object with no room is {…}, and one that is written elsewhere is "like" that place.
// It is empty for a schema that says nothing.
func Outline(schema any, resolve func(ref string) any) string {
	o := outliner{resolve: resolve, opened: map[string]string{}}
	root := o.part([]any{schema}, "", 0)
	// Level by level and the smallest first, so that one large object does not crowd out the rest.
	for level, room, top := root.objects(nil), outlineBytes, true; len(level) > 0; top = false {
		slices.SortStableFunc(level, func(a, b *part) int { return len(a.names) - len(b.names) })
		var next []*part
		for _, p := range level {
			room -= o.open(p, room, top)
			for _, field := range p.fields {
				next = field.objects(next)
			}
		}
		level = next
	}
	if text := root.String(); text != "any" && text != "{…}" {
		return text
	}
	return ""
}

// OutlineOf is Outline for a reply of which there is only an example. It is empty unless that is a list or an object.
func OutlineOf(example json.RawMessage) string {
	switch v := parse(example).(type) {
	case []any, *doc.Object:
		return Outline(schemaOf(v), nil)
	}
	return ""
}

func schemaOf(example any) any {
	switch v := example.(type) {
	case *doc.Object:
		properties := &doc.Object{}
		for name, field := range v.All() {
			properties.Set(name, schemaOf(field))
		}
		return doc.Of("type", "object", "properties", properties)
	case []any:
		var items []any
		for _, item := range v[:min(len(v), maxListed)] {
			items = append(items, schemaOf(item))
		}
		return doc.Of("type", "array", "items", doc.Of("anyOf", items))
	case json.Number:
		return doc.Of("type", "number")
	case bool:
		return doc.Of("type", "boolean")
	case string:
		return doc.Of("type", "string")
	}
	return doc.Of("type", "null")
}

type outliner struct {
	resolve func(string) any
	opened  map[string]string // from an object's key to the path where it is written
}

// part is all that a value may be. The branches of a union are merged.
type part struct {
	path    string // as jq writes it
	scalars []string
	null    bool
	// item is set for a list, and value for a map.
	item, value *part

	object     bool
	properties []*doc.Object
	names      []string
	// fields, by the order of names, is set once it is opened. like is set in its place.
	fields []*part
	like   string
}

// gather adds a schema to all, with those that it refers to or combines.
func (o outliner) gather(all []*doc.Object, schema any) []*doc.Object {
	s, _ := schema.(*doc.Object)
	if s == nil || len(all) >= maxParts || slices.Contains(all, s) {
		return all
	}
	all = append(all, s)
	if ref := s.Str("$ref"); ref != "" {
		all = o.gather(all, o.resolve(ref))
	}
	branches := slices.Concat(s.List("allOf"), s.List("anyOf"), s.List("oneOf"))
	if s.Has("x-expansionResources") { // it is an id, unless the request asks for more
		branches = branches[:min(len(branches), 1)]
	}
	for _, branch := range branches {
		all = o.gather(all, branch)
	}
	return all
}

func (o outliner) part(schemas []any, path string, nesting int) *part {
	var all []*doc.Object
	for _, schema := range schemas {
		all = o.gather(all, schema)
	}
	p, list := &part{path: path}, false
	var items, values []any
	for _, s := range all {
		for _, kind := range append([]any{s.Get("type")}, s.List("type")...) {
			p.null, p.object, list = p.null || kind == "null", p.object || kind == "object", list || kind == "array"
			p.addScalar(kind, s)
		}
		p.null = p.null || s.Bool("nullable") || s.Bool("x-nullable")
		if properties := s.Obj("properties"); properties.Len() > 0 {
			p.addProperties(properties)
		} else if value := s.Obj("additionalProperties"); value.Len() > 0 {
			p.object, values = true, append(values, value)
		}
		if item := s.Obj("items"); item != nil {
			list, items = true, append(items, item)
		}
	}
	if nesting == maxNesting {
		items, values = nil, nil
	}
	if list {
		p.item = o.part(items, path+"[]", nesting+1)
	}
	if values != nil && p.names == nil {
		p.value = o.part(values, path+"[]", nesting+1)
	}
	return p
}

func (p *part) addScalar(kind any, s *doc.Object) {
	var words []string
	switch kind {
	case "integer":
		words = []string{"int"}
	case "number":
		words = []string{"number"}
	case "boolean":
		words = []string{"bool"}
	case "string":
		words = listed(s.List("enum"))
	}
	for _, word := range words {
		if !slices.Contains(p.scalars, word) && len(p.scalars) <= maxListed {
			p.scalars = append(p.scalars, word)
		}
	}
	if len(p.scalars) > maxListed && p.scalars[0][0] == '"' {
		p.scalars = []string{"string"}
	}
}

// listed returns the values of a short enum, or else the word "string".
func listed(enum []any) (words []string) {
	for _, v := range enum {
		if text, ok := v.(string); len(enum) > maxListed || len(text) > maxValue {
			return []string{"string"}
		} else if ok {
			words = append(words, string(doc.Marshal(text)))
		}
	}
	if words == nil {
		return []string{"string"}
	}
	return words
}

func (p *part) addProperties(properties *doc.Object) {
	for name := range properties.All() {
		known := slices.ContainsFunc(p.properties, func(earlier *doc.Object) bool { return earlier.Has(name) })
		if !known && !properties.Obj(name).Bool("writeOnly") {
			p.names = append(p.names, name)
		}
	}
	p.object, p.properties = true, append(p.properties, properties)
}

// objects adds those that stand at this place, or in its lists and maps.
func (p *part) objects(found []*part) []*part {
	if p == nil {
		return found
	}
	if p.names != nil {
		found = append(found, p)
	}
	return p.value.objects(p.item.objects(found))
}

// open gives an object its fields, if it is the top one or they fit, and returns the bytes that this adds.
func (o outliner) open(p *part, room int, top bool) int {
	key, least := p.key(), len(strings.Join(p.names, ","))
	if path, ok := o.opened[key]; ok && least > 2*len(path)+20 {
		p.like = "like ." + strings.TrimPrefix(path, ".")
		return len(p.like)
	}
	if least > room && !top {
		return 0
	}
	for _, name := range p.names[:min(len(p.names), maxFields)] {
		var schemas []any
		for _, properties := range p.properties {
			schemas = append(schemas, properties.Get(name))
		}
		p.fields = append(p.fields, o.part(schemas, p.path+"."+spelled(name), 0))
	}
	size := len(p.members())
	if size > room && !top {
		p.fields = nil
		return 0
	}
	if o.opened[key] == "" {
		o.opened[key] = p.path
	}
	return size
}

// key is the same for objects with the same fields. It tells the page of one list from that of another.
func (p *part) key() string {
	parts := slices.Clone(p.names)
	for _, properties := range p.properties {
		for name := range properties.All() {
			item := properties.Obj(name).Obj("items")
			parts = append(append(parts, item.Str("$ref")), item.Obj("properties").Keys()...)
		}
	}
	return strings.Join(parts, ",")
}

// spelled quotes a name that jq or JavaScript would not take bare.
func spelled(name string) string {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	if name == "" || name[0] <= '9' || strings.ContainsFunc(name, odd) {
		return string(doc.Marshal(name))
	}
	return name
}

func (p *part) String() string {
	kinds := slices.Clone(p.scalars)
	if slices.Contains(kinds, "string") {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind[0] == '"' })
	}
	if p.item != nil {
		kinds = append(kinds, "["+p.item.String()+"]")
	}
	switch {
	case p.like != "":
		kinds = append(kinds, p.like)
	case p.value != nil:
		kinds = append(kinds, "{*:"+p.value.String()+"}")
	case p.object:
		kinds = append(kinds, "{"+p.members()+"}")
	case kinds == nil:
		return "any"
	}
	return strings.Join(kinds, "|")
}

func (p *part) members() string {
	var members []string
	for i, field := range p.fields {
		member := spelled(p.names[i])
		if field.null {
			member += "?"
		}
		if kind := field.String(); kind != "string" {
			member += ":" + kind
		}
		members = append(members, member)
	}
	if len(members) == 0 || len(members) < len(p.names) {
		members = append(members, "…")
	}
	return strings.Join(members, ",")
}
