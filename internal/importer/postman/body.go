package postman

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// maxLevels keeps a schema, which nests twice as deep as its value, within the limit on nesting.
const maxLevels = 24

func hint(s *doc.Object) json.RawMessage {
	s.Set(tool.Hint, true)
	return doc.Marshal(s)
}

// body keeps the shape of a request's example, and none of its values.
func (r *reducer) body(t *tool.Tool, body *doc.Object, contentType string) {
	if t.Method == http.MethodGet || t.Method == http.MethodHead {
		return
	}
	b, s := tool.Body{ContentType: importer.JSON}, doc.Of("type", "object")
	if importer.IsJSON(contentType) {
		b.ContentType = contentType
	}
	switch mode, raw := body.Str("mode"), strings.TrimSpace(body.Str("raw")); {
	case mode == "urlencoded" || mode == "formdata":
		var fields *doc.Object
		fields, b.Encodings = r.fields(pairs(body.List(mode)))
		s.Set("properties", fields)
		if b.ContentType = importer.Form; mode == "formdata" {
			b.ContentType = importer.Multipart
		}
	case mode == "graphql":
		b.Defaults = r.graphQuery(body.Obj("graphql").Str("query"))
		variables := r.shape(parseExample(body.Obj("graphql").Str("variables")), 1)
		s.Set("properties", doc.Of("query", doc.Of("type", "string"), "variables", variables))
	case mode == "file":
		b.ContentType, s = cmp.Or(contentType, "application/octet-stream"), doc.Of("type", "string", "format", "binary")
	case mode == "raw" && raw != "":
		language := body.Obj("options").Obj("raw").Str("language")
		example := parseExample(raw)
		switch {
		case importer.IsJSON(contentType) || contentType == "" && (language == "json" || example != nil):
			s = r.shape(example, 0)
		case strings.HasPrefix(contentType, importer.Form):
			_, _, form := splitURL("?" + raw)
			fields, encodings := r.fields(form)
			b.ContentType, b.Encodings = importer.Form, encodings
			s.Set("properties", fields)
		default:
			types := map[string]string{"xml": "application/xml", "html": "text/html"}
			b.ContentType, s = cmp.Or(contentType, types[language], "text/plain"), doc.Of("type", "string")
		}
	case t.Method == http.MethodDelete:
		return
	}
	b.Schema = hint(s)
	if t.Bodies = []tool.Body{b}; cmp.Or(s.Str("type"), "object") == "object" && t.Method != http.MethodDelete {
		t.Undeclared = tool.InBody
	}
}

// graphQuery saves a GraphQL document, which is the request itself, unless it has a value written into it.
func (r *reducer) graphQuery(query string) json.RawMessage {
	if strings.TrimSpace(query) == "" {
		return nil
	}
	if strings.ContainsAny(query, `"#`) || strings.Contains(query, "{{") || r.secrets.scrub(query) != query {
		r.withheld = append(r.withheld, "query")
		return nil
	}
	return doc.Marshal(doc.Of("query", query))
}

// fields returns the schemas of a form or a query, whose keys may nest as a[b][0].
func (r *reducer) fields(form []pair) (*doc.Object, map[string]tool.Encoding) {
	fields, encodings, sent := &doc.Object{}, map[string]tool.Encoding{}, map[string]int{}
	for _, p := range form {
		steps := stepsOf(p.key)
		if steps[0] == "" || strings.Contains(p.key, "{{") || slices.ContainsFunc(steps, r.secrets.holds) ||
			len(steps) > maxLevels {
			continue
		}
		s := fields.Ensure(steps[0])
		if text := r.secrets.scrub(p.description); text != "" && !s.Has("description") {
			s.Set("description", text)
		}
		if len(steps) > 1 {
			encodings[steps[0]] = tool.Encoding{Style: "deepObject", Explode: true}
		} else if !p.disabled {
			if sent[p.key]++; sent[p.key] > 1 {
				steps = append(steps, "")
			}
		}
		for _, step := range steps[1:] {
			if _, err := strconv.Atoi(step); err == nil || step == "" {
				s.Set("type", "array")
				s = s.Ensure("items")
			} else {
				s.Set("type", "object")
				s = s.Ensure("properties").Ensure(step)
			}
		}
		if !s.Has("type") {
			s.Set("type", textType(p.value))
		}
		if p.kind == "file" {
			s.Set("type", "string")
			s.Set("format", "binary")
		}
	}
	return fields, encodings
}

// textType reads the type that a generated collection writes in place of a value.
func textType(value string) string {
	switch value {
	case "<integer>", "<long>", "<unix-time>":
		return "integer"
	case "<number>", "<double>", "<float>":
		return "number"
	case "<boolean>":
		return "boolean"
	case "<object>":
		return "object"
	}
	return "string"
}

// shape returns the schema of an example.
func (r *reducer) shape(v any, level int) *doc.Object {
	if level > maxLevels {
		return &doc.Object{}
	}
	switch v := v.(type) {
	case string:
		return doc.Of("type", textType(v))
	case bool:
		return doc.Of("type", "boolean")
	case json.Number:
		return doc.Of("type", "number")
	case []any:
		items := &doc.Object{}
		for _, e := range v {
			merge(items, r.shape(e, level+1))
		}
		return doc.Of("type", "array", "items", items)
	case *doc.Object:
		properties := &doc.Object{}
		for key, e := range v.All() {
			if !r.secrets.holds(key) && !strings.Contains(key, "{{") {
				properties.Set(key, r.shape(e, level+1))
			}
		}
		return doc.Of("type", "object", "properties", properties)
	}
	return &doc.Object{}
}

// merge adds to a schema what only another has.
func merge(into, from *doc.Object) {
	for key, v := range from.All() {
		if have, more := into.Obj(key), from.Obj(key); have != nil && more != nil {
			merge(have, more)
		} else if !into.Has(key) {
			into.Set(key, v)
		}
	}
}

// parseExample reads JSON as Postman allows it, with comments and bare
// {{variables}}. It returns nil for anything but an object or an array.
func parseExample(text string) any {
	if text = strings.TrimSpace(text); text == "" || !strings.ContainsAny(text[:1], "{[/") {
		return nil
	}
	var out strings.Builder
	skip := func(open, end string) bool {
		found := strings.HasPrefix(text, open)
		if found {
			_, text, _ = strings.Cut(text[len(open):], end)
		}
		return found
	}
	for text != "" {
		switch end := 1; {
		case skip("//", "\n") || skip("/*", "*/"):
		case skip("{{", "}}"):
			out.WriteString("null")
		default:
			if text[0] == '"' {
				for ; end < len(text) && text[end] != '"'; end++ {
					if text[end] == '\\' {
						end++
					}
				}
				end = min(end+1, len(text))
			}
			out.WriteString(text[:end])
			text = text[end:]
		}
	}
	if clean := strings.TrimSpace(out.String()); strings.HasPrefix(clean, "{") || strings.HasPrefix(clean, "[") {
		if v, err := doc.Parse("example", []byte(clean)); err == nil {
			return v
		}
	}
	return nil
}

// reply makes a value of the shape of the first saved success, whose own values are someone's data.
func (r *reducer) reply(responses []any) tool.Demo {
	for _, response := range importer.Objects(responses) {
		if status, _ := strconv.Atoi(importer.Text(response.Get("code"))); status/100 == 2 {
			demo := tool.Demo{Status: status}
			if example := parseExample(response.Str("body")); example != nil {
				demo.Data = doc.Marshal(sample.Value(r.shape(example, 0), func(string) any { return nil },
					sample.Options{}))
			}
			return demo
		}
	}
	return tool.Demo{Status: http.StatusOK}
}
