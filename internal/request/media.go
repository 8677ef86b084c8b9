package request

import (
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/httptext"
)

const (
	jsonType      = "application/json"
	jsonPatchType = "application/json-patch+json"
	binaryType    = "application/octet-stream"
)

type kind int

const (
	binaryBody kind = iota
	textBody
	jsonBody
	formBody
	multipartBody
)

// structured reports whether a body is built from values, not passed through.
func (k kind) structured() bool { return k >= jsonBody }

func kindOf(mediaType string) kind {
	switch t := httptext.MediaType(mediaType); {
	case strings.HasSuffix(t, "/json"), strings.HasSuffix(t, "+json"), strings.HasPrefix(t, "application/x-amz-json"):
		return jsonBody
	case t == "application/x-www-form-urlencoded":
		return formBody
	case strings.HasPrefix(t, "multipart/"):
		return multipartBody
	case strings.HasPrefix(t, "text/"), strings.HasSuffix(t, "/xml"), strings.HasSuffix(t, "+xml"):
		return textBody
	}
	return binaryBody
}

func isMediaType(s string) bool {
	name, _, err := mime.ParseMediaType(s)
	return err == nil && strings.Contains(name, "/") && !strings.Contains(name, "*") && !hasControl(s)
}

// media is one of a tool's bodies, read.
type media struct {
	tool.Body
	kind   kind
	schema schema.Schema
	fields []string
	// lines is set when a list is sent as a JSON value on each line.
	lines bool
}

func takesBody(method string) bool { return method != http.MethodGet && method != http.MethodHead }

func bodies(t *tool.Tool, schemas *schema.Set) []media {
	all := make([]media, 0, len(t.Bodies))
	for _, body := range t.Bodies {
		m := media{Body: body, kind: kindOf(body.ContentType), schema: schemas.Parse(body.Schema)}
		if m.covers(jsonType) && !m.schema.Types().Has(schema.String) {
			m.kind = jsonBody // */* over a schema of objects
		}
		if m.kind.structured() {
			m.fields = m.schema.Properties()
		}
		// Some searches take JSON with a GET. A form there is a slip for the query.
		if takesBody(t.Method) || t.Method == http.MethodGet && (m.kind == jsonBody || isLines(m.ContentType)) {
			all = append(all, m)
		}
	}
	return all
}

// covers reports whether m's type, which may be a range such as image/*, takes mediaType.
func (m media) covers(mediaType string) bool {
	have, want := httptext.MediaType(m.ContentType), httptext.MediaType(mediaType)
	prefix, suffix, isRange := strings.Cut(have, "*")
	return have == want || have == "*/*" ||
		isRange && strings.HasPrefix(want, prefix) && strings.HasSuffix(want, suffix)
}

// concrete returns m with a type that can be sent.
func (m media) concrete() media {
	if !isMediaType(m.ContentType) {
		m.ContentType = [...]string{binaryType, "text/plain", jsonType, "application/x-www-form-urlencoded",
			"multipart/form-data"}[m.kind]
	}
	return m
}

// isField reports whether a top-level argument belongs in the body.
func (b *binder) isField(name string) bool {
	for i, m := range b.bodies {
		if slices.Contains(m.fields, name) || m.kind > jsonBody && slices.Contains(m.fields, rootName(name)) {
			return true
		}
		freeForm := len(m.fields) == 0 && m.schema.Types().Has(schema.Object) && m.schema.Property(name).Types() != 0
		// JSON Patch is a list, so fields are for the type after it.
		first := i == 0 || i == 1 && httptext.MediaType(b.bodies[0].ContentType) == jsonPatchType
		if first && m.kind.structured() && freeForm && takesBody(b.call.tool.Method) {
			return true
		}
	}
	return false
}

func (b *binder) namedMedia(path, asked string) (media, bool) {
	if !isMediaType(asked) {
		b.failf(path, "must be a media type such as %s", jsonType)
		return media{}, false
	}
	i := slices.IndexFunc(b.bodies, func(m media) bool {
		return httptext.MediaType(m.ContentType) == httptext.MediaType(asked)
	})
	if i < 0 {
		i = slices.IndexFunc(b.bodies, func(m media) bool { return m.covers(asked) })
	}
	if i < 0 { // "any bytes" is how descriptions spell an upload of any type
		i = slices.IndexFunc(b.bodies, func(m media) bool { return httptext.MediaType(m.ContentType) == binaryType })
	}
	if i < 0 && !b.NoValidate {
		var types []string
		for _, m := range b.bodies {
			types = append(types, m.ContentType)
		}
		b.failf(path, "must be %s", strings.Join(types, " or "))
		return media{}, false
	}
	m := b.bodies[max(i, 0)]
	m.ContentType = asked
	// A label does not turn a body that rules can read into bytes that they
	// cannot, nor an upload into values.
	if k := kindOf(asked); k.structured() == m.kind.structured() &&
		(k.structured() || strings.Contains(b.bodies[max(i, 0)].ContentType, "*")) {
		m.kind = k
	}
	if m.kind == multipartBody && b.headers.Has(contentType) {
		m.ContentType = withBoundary(asked, "")
		b.headers.Set(contentType, m.ContentType)
	}
	return m, true
}

// withBoundary sets a multipart type's boundary, or with "" removes it.
func withBoundary(mediaType, boundary string) string {
	name, params, _ := mime.ParseMediaType(mediaType) // checked by isMediaType
	if params["boundary"] = boundary; boundary == "" {
		delete(params, "boundary")
	}
	return mime.FormatMediaType(name, params)
}
