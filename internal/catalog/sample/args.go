package sample

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

// Args returns the least arguments that t accepts, as {"params", "headers",
// "body"}, without the parts that would be empty. A file is {"$text": "..."}.
func Args(t *tool.Tool) *doc.Object {
	defs, _ := parse(t.Defs).(*doc.Object)
	resolve := func(ref string) any { return defs.Get(strings.TrimPrefix(ref, "#/$defs/")) }
	value := func(schemas []any, files, filled bool) any {
		g := &generator{resolve: resolve, request: true, files: files, limit: maxBytes}
		return g.value(schemas, place{filled: filled})
	}
	args := &doc.Object{}
	for _, p := range t.Params {
		if !p.Required || p.Default != nil {
			continue
		}
		section := "params"
		if p.In == tool.InHeader {
			section = "headers"
		}
		args.Ensure(section).Set(p.Name, value([]any{parse(p.Schema)}, false, true))
	}
	if len(t.Bodies) == 0 || t.Method == http.MethodGet && !t.BodyRequired {
		return args
	}
	body := t.Bodies[0]
	mediaType := httptext.MediaType(body.ContentType)
	isJSON := strings.HasSuffix(mediaType, "json")
	schema := parse(body.Schema)
	if schema == nil && (isJSON || strings.Contains(mediaType, "form")) {
		schema = doc.Of("type", "object")
	}
	// Many descriptions require fields of a body and forget to require the body.
	v := value([]any{schema}, !isJSON, false)
	if fields, _ := v.(*doc.Object); t.BodyRequired || fields.Len() > 0 && !fields.Has("$text") {
		args.Set("body", v)
	}
	return args
}

// parse reads a compiled schema. One that is absent allows any value.
func parse(schema json.RawMessage) any {
	v, _ := doc.ParseJSON("schema", schema)
	return v
}
