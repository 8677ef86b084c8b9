package wreken

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// body gives a write a body even if it declares none: many that need one do not.
func (c *compiler) body(t *tool.Tool, call *doc.Object, fields []input) error {
	whole := input{kind: str(call.Obj("BODY"), "TYPE")}
	if !takesBody(t) || t.Method == http.MethodDelete && len(fields) == 0 && whole.kind == "" {
		return nil
	}
	mediaType, err := mediaTypeOf(call)
	if err != nil {
		return err
	}
	isForm := !importer.IsJSON(mediaType)
	// Text called "body", in a form or among other fields, is only a field.
	if n := slices.IndexFunc(fields, func(in input) bool {
		return in.name == "body" && (!isScalar(in.kind) || len(fields) == 1 && !isForm)
	}); n >= 0 {
		whole = fields[n]
		fields = slices.Delete(fields, n, n+1)
	}
	b := tool.Body{ContentType: mediaType}
	declared := strings.ToLower(call.Str("CONTENT_TYPE"))
	if !isForm && len(fields) == 0 && isScalar(whole.kind) && isOpaque(declared) {
		b.ContentType, b.Schema = declared, doc.Marshal(doc.Of("type", "string"))
		t.Bodies, t.BodyRequired = []tool.Body{b}, whole.required
		return nil
	}
	s := c.types.inline(cmp.Or(whole.kind, "OBJECT"))
	if len(fields) > 0 {
		s = c.withFields(s, fields)
	} else {
		s.Set(tool.Hint, true)
	}
	b.Schema = doc.Marshal(s)
	defaults := &doc.Object{}
	for _, in := range fields {
		if in.fallback != nil {
			defaults.Set(in.name, in.fallback)
		}
	}
	if defaults.Len() > 0 {
		b.Defaults = doc.Marshal(defaults)
	}
	if c.Brackets && isForm {
		b.Encodings = map[string]tool.Encoding{}
		for _, name := range s.Obj("properties").Keys() {
			b.Encodings[name] = brackets()
		}
	}
	t.Bodies = []tool.Body{b}
	if importer.IsJSON(mediaType) && mediaType != importer.JSON { // for callers that name the plain type
		b.ContentType = importer.JSON
		t.Bodies = append(t.Bodies, b)
	}
	t.BodyRequired = whole.required || len(fields) > 0 && s.Has("required")
	return nil
}

// withFields returns the schema of a body that has an input for each field.
func (c *compiler) withFields(whole *doc.Object, fields []input) *doc.Object {
	properties := whole.Ensure("properties")
	for name := range properties.All() {
		properties.Obj(name).Set(tool.Hint, true)
	}
	s := doc.Of("type", "object", "properties", properties)
	for _, in := range fields {
		field := c.types.input(in.kind)
		if isScalar(in.kind) { // null clears a field
			field.Set("type", []any{field.Get("type"), "null"})
		}
		if in.description != "" {
			field.Set("description", in.description)
		}
		if in.fallback != nil {
			field.Set("default", in.fallback)
		} else if in.required {
			s.Set("required", append(s.List("required"), in.name))
		}
		properties.Set(in.name, field)
	}
	return s
}

// mediaTypeOf believes BODYTYPE. CONTENT_TYPE is often wrong, and only chooses
// among the types of JSON.
func mediaTypeOf(call *doc.Object) (string, error) {
	switch kind := call.Str("BODYTYPE"); strings.ToLower(kind) {
	case "x-www-form-urlencoded":
		return importer.Form, nil
	case "form-data":
		return importer.Multipart, nil
	case "", "json", "raw":
	default:
		return "", fmt.Errorf("it has the unknown BODYTYPE %.40q", kind)
	}
	if declared := call.Str("CONTENT_TYPE"); importer.IsJSON(declared) {
		return declared, nil
	}
	return importer.JSON, nil
}

// isOpaque reports whether a media type is text or bytes, with no fields.
func isOpaque(mediaType string) bool {
	return strings.Contains(mediaType, "/") && !importer.IsJSON(mediaType) && !strings.Contains(mediaType, "*") &&
		!strings.Contains(mediaType, "form")
}
