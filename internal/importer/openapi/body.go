package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

const binaryType = "application/octet-stream"

// bodies is a compiled request body.
type bodies struct {
	media    []tool.Body
	required bool
	uses     []*definition
}

func isJSON(mediaType string) bool {
	base := httptext.MediaType(mediaType)
	return strings.HasSuffix(base, "/json") || strings.HasSuffix(base, "+json")
}

func isText(mediaType string) bool {
	base := httptext.MediaType(mediaType)
	return isJSON(base) || strings.HasPrefix(base, "text/") || strings.HasSuffix(base, "/xml") ||
		strings.HasSuffix(base, "+xml")
}

// The order in which media types are preferred.
const (
	rankJSON = iota
	rankOtherJSON
	rankForm
	rankMultipart
	rankOther
)

func rank(mediaType string) int {
	switch base := httptext.MediaType(mediaType); {
	case base == importer.JSON:
		return rankJSON
	case isJSON(base):
		return rankOtherJSON
	case base == importer.Form:
		return rankForm
	case strings.HasPrefix(base, "multipart/"):
		return rankMultipart
	}
	return rankOther
}

func byRank(a, b string) int { return cmp.Compare(rank(a), rank(b)) }

// isMediaType keeps what could not stand in a header out of one.
func isMediaType(s string) bool {
	kind, subtype, _ := strings.Cut(httptext.MediaType(s), "/")
	return httptext.IsToken(kind) && httptext.IsToken(subtype) && !strings.ContainsFunc(s, unicode.IsControl)
}

// bodiesOf gives a GET only JSON, which some searches take, and never requires it:
// far more often a generator has put the query's parameters there.
func (c *compiler) bodiesOf(op operation, node *doc.Object, declared []*doc.Object) (bodies, error) {
	if op.method == http.MethodHead {
		return bodies{}, nil
	}
	b, err := c.requestBody(node, declared)
	if op.method != http.MethodGet {
		return b, err
	}
	b.required = false
	b.media = slices.DeleteFunc(b.media, func(m tool.Body) bool {
		return !strings.Contains(httptext.MediaType(m.ContentType), "json")
	})
	if len(b.media) == 0 {
		return bodies{}, nil
	}
	return b, nil
}

func (c *compiler) requestBody(op *doc.Object, declared []*doc.Object) (bodies, error) {
	if op.Get("requestBody") == nil {
		return c.swaggerBody(op, declared), nil
	}
	node, err := c.deref(op.Get("requestBody"))
	if err != nil {
		return bodies{}, fmt.Errorf("requestBody: %w", err)
	}
	b := bodies{required: flag(node, "required")}
	content := node.Obj("content")
	for mediaType, v := range content.All() {
		media := &doc.Object{}
		if v != nil {
			if media, err = c.deref(v); err != nil {
				return bodies{}, fmt.Errorf("requestBody %q: %w", mediaType, err)
			}
		}
		schema := media.Get("schema")
		if schema == nil && media.Has("itemSchema") {
			schema = doc.Of("type", "array", "items", media.Get("itemSchema"))
		}
		c.addBody(&b, mediaType, schema, c.encodings(mediaType, media))
	}
	if len(b.media) == 0 && b.required {
		c.addBody(&b, importer.JSON, nil, nil)
	}
	slices.SortStableFunc(b.media, func(x, y tool.Body) int { return byRank(x.ContentType, y.ContentType) })
	return b, nil
}

func (c *compiler) addBody(b *bodies, mediaType string, schema any, encodings map[string]tool.Encoding) {
	if !isMediaType(mediaType) {
		c.warn("%q is not a media type; it is read as */*", mediaType)
		mediaType = "*/*"
	}
	// A range cannot be sent, so it stands for the usual type within it.
	file := c.keyword(schema, "format") == "binary" || c.keyword(schema, "type") == "file"
	switch httptext.MediaType(mediaType) {
	case "*/*", "application/*":
		if mediaType = importer.JSON; file {
			mediaType = binaryType
		}
	case "application/*+json":
		mediaType = importer.JSON
	case "text/*":
		mediaType = "text/plain"
	case "multipart/*":
		mediaType = importer.Multipart
	}
	if slices.ContainsFunc(b.media, func(m tool.Body) bool { return m.ContentType == mediaType }) {
		return
	}
	if kind := c.keyword(schema, "type"); httptext.MediaType(mediaType) == importer.Multipart &&
		(kind == "array" || kind == "string") {
		schema = filesForm()
	}
	compiled, uses := c.schema(schema)
	if compiled == nil && rank(mediaType) == rankOther && !isText(mediaType) {
		compiled = json.RawMessage(`{"type":"string","format":"binary"}`)
	}
	b.media = append(b.media, tool.Body{ContentType: mediaType, Schema: compiled, Encodings: encodings})
	b.uses = append(b.uses, uses...)
}

// filesForm stands in for a multipart body that is described as its files, as Jira's
// attachments are. The description names no field, and "file" is the usual one.
func filesForm() *doc.Object {
	file := doc.Of("type", "string", "format", "binary")
	files := doc.Of("anyOf", []any{file, doc.Of("type", "array", "items", file)}, "description", "A file, or several.")
	return doc.Of("type", "object", "properties", doc.Of("file", files), "additionalProperties", true)
}

func (c *compiler) encodings(mediaType string, media *doc.Object) map[string]tool.Encoding {
	if r := rank(mediaType); r != rankForm && r != rankMultipart || media.Obj("encoding").Len() == 0 {
		return nil
	}
	encodings := map[string]tool.Encoding{}
	for field, v := range media.Obj("encoding").All() {
		node := object(v)
		var e tool.Encoding
		if node.Has("style") || node.Has("explode") || node.Has("allowReserved") {
			e = c.style(node, tool.InQuery, nil)
		}
		// A style outranks contentType, but OpenAPI 3.0 has no styles in multipart.
		if e.Style == "" || rank(mediaType) == rankMultipart {
			e.ContentType = node.Str("contentType")
		}
		if e != (tool.Encoding{}) {
			encodings[field] = e
		}
	}
	return encodings
}

// swaggerBody makes a body of Swagger's body or formData parameters.
func (c *compiler) swaggerBody(op *doc.Object, declared []*doc.Object) bodies {
	var b bodies
	var fields []*doc.Object
	for _, p := range declared {
		switch location(p) {
		case inFormData:
			fields = append(fields, p)
		case tool.InBody:
			b.required = flag(p, "required")
			consumes := c.mediaTypes(op, "consumes")
			if len(consumes) == 0 {
				consumes = []string{"*/*"}
			}
			for _, mediaType := range consumes {
				c.addBody(&b, mediaType, parameterSchema(p), nil)
			}
		}
	}
	if len(b.media) > 0 || len(fields) == 0 {
		return b
	}
	return c.formData(fields, c.mediaTypes(op, "consumes"))
}

func (c *compiler) formData(fields []*doc.Object, consumes []string) bodies {
	properties, required, hasFile := &doc.Object{}, []any{}, false
	encodings := map[string]tool.Encoding{}
	for _, p := range fields {
		name, schema := importer.Text(p.Get("name")), without(object(parameterSchema(p)))
		// An overlay says that a field is JSON text as an OpenAPI 3 parameter would.
		if media := p.Obj("content").Obj(importer.JSON); media != nil {
			schema, encodings[name] = without(media.Obj("schema")), tool.Encoding{ContentType: importer.JSON}
		}
		if description := p.Str("description"); description != "" {
			schema.Set("description", description)
		}
		properties.Set(name, schema)
		if flag(p, "required") {
			required = append(required, name)
		}
		if schema.Str("type") == "file" || schema.Obj("items").Str("type") == "file" ||
			schema.Obj("items").Str("format") == "binary" {
			hasFile = true
		} else if schema.Str("type") == "array" && !p.Has("content") {
			encodings[name] = c.style(p, tool.InQuery, schema)
		}
	}
	// The API's own consumes is usually JSON, which form fields cannot be.
	consumes = slices.DeleteFunc(consumes, func(t string) bool {
		return rank(t) != rankForm && rank(t) != rankMultipart
	})
	if hasFile {
		consumes = slices.Insert(consumes, 0, importer.Multipart)
	} else if len(consumes) == 0 {
		consumes = []string{importer.Form}
	}
	b := bodies{required: len(required) > 0}
	for _, mediaType := range consumes {
		c.addBody(&b, mediaType, doc.Of("type", "object", "properties", properties, "required", required), encodings)
	}
	return b
}

// mediaTypes reads Swagger's consumes or produces, the preferred type first.
func (c *compiler) mediaTypes(op *doc.Object, key string) []string {
	if !op.Has(key) {
		op = c.root
	}
	var types []string
	for _, v := range append([]any{op.Get(key)}, op.List(key)...) {
		if t := importer.Text(v); isMediaType(t) {
			types = append(types, t)
		}
	}
	slices.SortStableFunc(types, byRank)
	return types
}
