package plain

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

const (
	maxEnum     = 100
	maxSentence = 300
	// maxUnions bounds a look into unions of unions, which can lead back to themselves.
	maxUnions = 3
)

func (w *writer) scalar(out *doc.Object, s schema.Schema, kind string) {
	var enum []any
	seen := map[string]bool{}
	for _, v := range w.choices(s, kind, maxUnions) {
		if text := string(doc.Canonical(v)); isA(kind, v) && !seen[text] {
			enum, seen[text] = append(enum, v), true
		}
	}
	if len(enum) > 0 && len(enum) <= maxEnum {
		out.Set("enum", enum)
		w.spent += len(doc.Marshal(enum))
	}
	if v := s.Keyword("default"); isA(kind, v) {
		out.Set("default", v)
	}
	// Some clients refuse a format that they do not know.
	if kind == "string" && s.Keyword("format") == "date-time" {
		out.Set("format", "date-time")
	}
	for _, bound := range []string{"minimum", "maximum"} {
		if n, ok := s.Keyword(bound).(json.Number); ok && isA(kind, n) {
			out.Set(bound, n)
		}
	}
}

// inWords takes out of a form an enum that has a number, a boolean or "" in it, and returns
// a sentence instead. Gemini refuses the whole list of tools for one such enum.
func inWords(form *doc.Object, oneOfSeveral bool) string {
	enum := form.List("enum")
	if !slices.ContainsFunc(enum, func(v any) bool { text, _ := v.(string); return text == "" }) {
		return ""
	}
	form.Delete("enum")
	values := make([]string, len(enum))
	for i, v := range enum {
		values[i] = string(doc.Marshal(v))
	}
	if oneOfSeveral {
		return " As " + form.Str("type") + ", one of: " + strings.Join(values, ", ") + "."
	}
	return " One of: " + strings.Join(values, ", ") + "."
}

func isA(kind string, v any) bool {
	switch v := v.(type) {
	case string:
		return kind == "string"
	case bool:
		return kind == "boolean"
	case json.Number:
		_, err := v.Float64() // one beyond a float's range is no number to a client
		return err == nil && (kind == "integer" || kind == "number")
	}
	return false
}

// sentence keeps the start of a description.
func sentence(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) <= maxSentence {
		return text
	}
	if end := strings.LastIndex(text[:maxSentence], ". "); end > maxSentence/3 {
		return text[:end+1]
	}
	return strings.ToValidUTF8(text[:maxSentence], "") + "…"
}

// choices lists the values of a type that s allows, or is nil if it names none.
// A union of constants is an enum too, as is the field that tells a union's branches apart.
func (w *writer) choices(s schema.Schema, kind string, unions int) (all []any) {
	if only := s.Keyword("const"); only != nil {
		return []any{only}
	}
	if listed, ok := s.Keyword("enum").([]any); ok || unions == 0 {
		return listed
	}
	for _, node := range branches(s) {
		if branch := w.set.Parse(doc.Marshal(node)); allows(branch.Types(), kind) {
			some := w.choices(branch, kind, unions-1)
			if all = append(all, some...); some == nil || len(all) > 10*maxEnum {
				return nil
			}
		}
	}
	return all
}

func allows(t schema.Types, kind string) bool {
	return t.Has(map[string]schema.Types{
		"string": schema.String, "integer": schema.Integer, "number": schema.Number, "boolean": schema.Boolean,
	}[kind])
}

func branches(s schema.Schema) []any {
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if list, ok := s.Keyword(keyword).([]any); ok {
			return list
		}
	}
	return nil
}

// descriptionOf returns a schema's own description, or else the one that all its branches share.
func descriptionOf(s schema.Schema) string {
	if own, ok := s.Keyword("description").(string); ok {
		return own
	}
	shared := ""
	for _, node := range branches(s) {
		branch, _ := node.(*doc.Object)
		if text := branch.Str("description"); shared == "" {
			shared = text
		} else if text != "" && text != shared {
			return ""
		}
	}
	return shared
}
