package openapi

import (
	"encoding/json"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// maxExample is the largest example that a schema keeps.
const maxExample = 300

// scope is where a schema stands.
type scope struct {
	owner *definition
	// top is true while the schema applies to the same value as its owner.
	top bool
	// outer is the outermost schema that applies to the same value, if not this one.
	outer *doc.Object
	// extended is true where an allOf adds properties to a schema that forbids more.
	extended bool
}

// convert writes a schema of any dialect as JSON Schema 2020-12. Keywords are
// copied only when well formed, so the result always compiles.
func (c *compiler) convert(v any, in scope) any {
	if b, ok := v.(bool); ok {
		return b
	}
	s, out := object(v), &doc.Object{}
	if in.outer == nil {
		in.outer, in.extended = s, in.extended || s.Has("allOf") && c.extendsSealed(s)
	}
	ref := s.Str("$ref")
	for key, value := range s.All() {
		annotate(out, key, value)
		if ref == "" || c.refSiblings {
			c.constrain(out, s, key, value)
			c.apply(out, s, key, value, in)
		}
	}
	if ref != "" {
		if local := c.refer(ref, in); local != "" {
			out.Set("$ref", local)
		}
	}
	if isFile(s) {
		if len(out.List("type")) == 0 {
			out.Set("type", "string")
		}
		out.Set("format", "binary")
	}
	if out.Str("format") == "int-or-string" && out.Str("type") == "string" {
		out.Set("type", []any{"string", "integer"})
	} else if flag(s, "x-kubernetes-int-or-string") {
		out.Set("format", "int-or-string")
	}
	matchType(out)
	// A discriminator picks the branch, so branches are free to overlap.
	if out.Has("discriminator") && out.Has("oneOf") && !out.Has("anyOf") {
		out.Set("anyOf", out.Get("oneOf"))
		out.Delete("oneOf")
	}
	if flag(s, "nullable") || flag(s, "x-nullable") {
		return allowNull(out)
	}
	return out
}

// annotate copies the keywords that describe a value.
func annotate(out *doc.Object, key string, v any) {
	switch key {
	case "title", "description":
		if s, _ := v.(string); s != "" {
			out.Set(key, s)
		}
	case "readOnly", "writeOnly", "deprecated":
		if v == true {
			out.Set(key, v)
		}
	case "default":
		out.Set(key, v)
	case "examples":
		if list, _ := v.([]any); len(list) > 0 {
			annotate(out, "example", list[0])
		}
	case "example":
		if v != nil && weigh(v, maxExample) <= maxExample {
			out.Set("examples", []any{v})
		}
	}
}

// constrain copies the keywords that hold no schema.
func (c *compiler) constrain(out, s *doc.Object, key string, v any) {
	switch key {
	case "type":
		if types := typeNames(v); len(types) == 1 {
			out.Set(key, types[0])
		} else if len(types) > 1 {
			out.Set(key, types)
		}
	case "const":
		out.Set(key, v)
	case "enum":
		if list, _ := v.([]any); len(list) > 0 {
			out.Set(key, list)
		}
	case "format", "contentEncoding":
		if name, _ := v.(string); name != "" {
			out.Set(key, name)
		}
	case "pattern":
		if pattern, ok := v.(string); ok {
			out.Set(key, c.pattern(pattern))
		}
	case "uniqueItems":
		if v == true {
			out.Set(key, v)
		}
	case "minimum", "maximum":
		exclusive := "exclusiveM" + key[1:]
		if n, ok := number(v); ok && flag(s, exclusive) {
			out.Set(exclusive, n)
		} else if ok {
			out.Set(key, n)
		}
	case "exclusiveMinimum", "exclusiveMaximum":
		if n, ok := number(v); ok {
			out.Set(key, n)
		}
	case "multipleOf":
		if n, ok := number(v); ok {
			if f, _ := n.Float64(); f > 0 {
				out.Set(key, n)
			}
		}
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains",
		"maxContains":
		if f, err := strconv.ParseFloat(importer.Text(v), 64); err == nil && f >= 0 && f < 1<<31 {
			out.Set(key, json.Number(strconv.Itoa(int(f))))
		}
	case "dependentRequired":
		lists := &doc.Object{}
		for name, list := range object(v).All() {
			lists.Set(name, distinctNames(list))
		}
		out.Set(key, lists)
	case "discriminator":
		if name := importer.Text(v) + object(v).Str("propertyName"); name != "" { // Swagger gives the bare name
			out.Set(key, doc.Of("propertyName", name))
		}
	}
}

// apply converts the keywords that hold schemas, and required, which depends on them.
func (c *compiler) apply(out, s *doc.Object, key string, v any, in scope) {
	inside := scope{owner: in.owner}
	list, isList := v.([]any)
	each := func(in scope) []any {
		converted := make([]any, len(list))
		for i, e := range list {
			converted[i] = c.convert(e, in)
		}
		return converted
	}
	switch key {
	case "required":
		required := slices.DeleteFunc(distinctNames(v), func(name any) bool {
			return c.leftOut(s, importer.Text(name)) || s != in.outer && c.leftOut(in.outer, importer.Text(name))
		})
		if len(required) > 0 {
			out.Set(key, required)
		}
	case "allOf", "anyOf", "oneOf":
		if len(list) > 0 {
			out.Set(key, each(in))
		}
	case "not", "if", "then", "else":
		if object(v) != nil {
			out.Set(key, c.convert(v, scope{owner: in.owner, top: in.top}))
		}
	case "items", "prefixItems":
		if len(list) > 0 {
			out.Set("prefixItems", each(inside))
		} else if key == "items" && !isList {
			out.Set(key, c.convert(v, inside))
		}
	case "additionalItems":
		if len(s.List("items")) > 0 {
			out.Set("items", c.convert(v, inside))
		}
	case "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "contains":
		if key != "additionalProperties" || v != false || !in.extended {
			out.Set(key, c.convert(v, inside))
		}
	case "properties", "patternProperties", "dependentSchemas":
		if key == "dependentSchemas" {
			inside = in
		}
		converted := &doc.Object{}
		for name, member := range object(v).All() {
			if ref, ok := member.(string); ok && name == "$ref" {
				c.warn("$ref %q stands for a whole list of %s, which is not read", ref, key)
			} else {
				converted.Set(name, c.convert(member, inside))
			}
		}
		out.Set(key, converted)
	}
}

// leftOut reports whether a property is read-only in a request, or write-only in a reply.
func (c *compiler) leftOut(schema *doc.Object, property string) bool {
	mark := "readOnly"
	if c.forReplies {
		mark = "writeOnly"
	}
	return c.inPlace(schema, func(s *doc.Object) bool {
		p := s.Obj("properties").Get(property)
		return p != nil && c.keyword(p, mark) == true
	})
}

func sealed(s *doc.Object) bool { return s.Get("additionalProperties") == false }

// extendsSealed reports whether one part of an allOf declares a property that
// another forbids. Authors mean that as inheritance; read strictly, no value
// could have the property.
func (c *compiler) extendsSealed(schema *doc.Object) bool {
	return c.inPlace(schema, func(a *doc.Object) bool {
		return sealed(a) && c.inPlace(schema, func(b *doc.Object) bool {
			return slices.ContainsFunc(b.Obj("properties").Keys(), func(name string) bool {
				return !a.Obj("properties").Has(name)
			})
		})
	})
}

// pattern warns of a pattern that cannot be checked. It stays, for the reader.
func (c *compiler) pattern(pattern string) string {
	if !c.patterns[pattern] {
		c.patterns[pattern] = true
		// \u is ECMAScript's spelling of an escape that Go has too.
		if _, err := syntax.Parse(pattern, syntax.Perl); err != nil && !strings.Contains(err.Error(), "`\\u`") {
			c.warn("pattern %.80q is not checked, since Go's regular expressions cannot express it", pattern)
		}
	}
	return pattern
}

// isFile recognises Swagger's and OpenAPI 3.1's ways to say "raw bytes". A string
// that holds HTML or JSON is still a string.
func isFile(s *doc.Object) bool {
	if mediaType := s.Str("contentMediaType"); mediaType != "" && !s.Has("contentEncoding") &&
		s.Str("format") != "byte" {
		return !s.Has("type") || !isText(mediaType) && slices.Contains(typeNames(s.Get("type")), "string")
	}
	return s.Str("type") == "file" || s.Str("format") == "binary" && !s.Has("type")
}

// typeNames reads a type keyword. A name it does not know allows any value.
func typeNames(v any) []any {
	list, ok := v.([]any)
	if !ok {
		list = []any{importer.Text(v)}
	}
	var types []any
	for _, e := range list {
		name := strings.ToLower(importer.Text(e))
		switch {
		case e == nil: // YAML's reading of [string, null]
			name = "null"
		case name == "file":
			name = "string"
		}
		switch name {
		case "string", "integer", "number", "boolean", "array", "object", "null":
			if !slices.Contains(types, any(name)) {
				types = append(types, name)
			}
		default:
			return nil
		}
	}
	return types
}

func distinctNames(v any) []any {
	list, _ := v.([]any)
	var distinct doc.Object
	out := []any{}
	for _, e := range list {
		if name := importer.Text(e); name != "" && !distinct.Has(name) {
			distinct.Set(name, nil)
			out = append(out, name)
		}
	}
	return out
}

// number reads a bound. One beyond float64 would cost a validator dearly.
func number(v any) (json.Number, bool) {
	s := importer.Text(v)
	_, err := strconv.ParseFloat(s, 64)
	_, exponent, _ := strings.Cut(strings.ToLower(s), "e")
	return json.Number(s), err == nil && len(exponent) <= 4 && doc.IsNumber(s)
}

// matchType mends values that contradict their own type, as `enum: [1, 2]` does
// for a string. Left alone, such a schema would refuse every value.
func matchType(s *doc.Object) {
	kind, enum := s.Str("type"), s.List("enum")
	if kind == "" {
		return
	}
	if v, ok := s.Lookup("default"); ok {
		s.Set("default", asType(v, kind))
	}
	if len(enum) == 0 {
		return
	}
	if _, nested := enum[0].([]any); kind == "array" && !nested && enum[0] != nil {
		if items := s.Ensure("items"); !items.Has("enum") {
			items.Set("enum", enum)
			matchType(items)
		}
		s.Delete("enum")
		return
	}
	matched := make([]any, len(enum))
	for i, v := range enum {
		matched[i] = asType(v, kind)
	}
	s.Set("enum", matched)
}

func asType(v any, kind string) any {
	switch s := importer.Text(v); {
	case s == "":
	case kind == "string":
		return s
	case (kind == "integer" || kind == "number") && doc.IsNumber(s):
		return json.Number(s)
	case kind == "boolean" && (s == "true" || s == "false"):
		return s == "true"
	}
	return v
}

// allowNull makes a converted schema accept null too.
func allowNull(s *doc.Object) *doc.Object {
	null := doc.Of("type", "null")
	if slices.ContainsFunc([]string{"$ref", "allOf", "oneOf", "not", "if", "const"}, s.Has) {
		wrapper := &doc.Object{}
		for _, key := range []string{"title", "description", "readOnly", "writeOnly", "deprecated", "default",
			"examples"} {
			if v, ok := s.Lookup(key); ok {
				wrapper.Set(key, v)
				s.Delete(key)
			}
		}
		wrapper.Set("anyOf", []any{s, null})
		return wrapper
	}
	if s.Has("type") {
		if types := typeNames(s.Get("type")); !slices.Contains(types, "null") {
			s.Set("type", append(types, "null"))
		}
	}
	if enum := s.List("enum"); enum != nil && !slices.Contains(enum, nil) {
		s.Set("enum", append(slices.Clip(enum), nil))
	}
	if branches := s.List("anyOf"); branches != nil {
		s.Set("anyOf", append(branches, null))
	}
	return s
}
