package request

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

// chooseMedia picks the body that the Content-Type header names, or else the
// preferred one that can carry v.
func (b *binder) chooseMedia(v any) (media, bool) {
	if asked := b.headers.Get(contentType); asked != nil {
		return b.namedMedia("headers."+contentType, text(asked))
	}
	m := b.bodies[0]
	if i := slices.IndexFunc(b.bodies, func(m media) bool { return b.takesFilesOf(m, v) }); i >= 0 {
		if m = b.bodies[i]; !m.kind.structured() {
			if asked := v.(*doc.Object).Str("content_type"); asked != "" {
				b.bodies = slices.DeleteFunc(b.bodies, func(m media) bool { return m.kind.structured() })
				return b.namedMedia("body.content_type", asked)
			}
		}
		if i > 0 {
			b.headers.Set(contentType, m.concrete().ContentType)
		}
	} else if m.covers(jsonType) && isContainer(v) && (len(b.bodies) == 1 || m.fits(v)) {
		m.kind = jsonBody
	} else if len(b.bodies) > 1 {
		m = b.fittingMedia(parsedJSON(v))
	}
	return m.concrete(), true
}

// fittingMedia returns the first body that is meant for an object or a list such as v, or else the preferred one.
func (b *binder) fittingMedia(v any) media {
	first := b.bodies[0]
	if !isContainer(v) || first.fits(v) {
		return first
	}
	if i := slices.IndexFunc(b.bodies, func(m media) bool { return m.fits(v) }); i >= 0 && b.corrects() {
		return b.bodies[i]
	}
	return first
}

// fits judges by the media type before the schema, since Kubernetes gives every kind of patch that of an object.
func (m media) fits(v any) bool {
	_, isList := v.([]any)
	switch t := httptext.MediaType(m.ContentType); {
	case t == jsonPatchType, isLines(t):
		return isList
	case strings.HasSuffix(t, "merge-patch+json"):
		return !isList
	case isList:
		return (m.kind == jsonBody || m.covers(jsonType)) && m.schema.Types().Has(schema.Array)
	}
	return (m.kind.structured() || m.covers(jsonType)) && m.schema.Types().Has(schema.Object)
}

// isLines reports whether a media type is a JSON value on each line.
func isLines(mediaType string) bool {
	t := httptext.MediaType(mediaType)
	return strings.HasSuffix(t, "ndjson") || strings.HasSuffix(t, "jsonl") || strings.HasSuffix(t, "jsonlines") ||
		strings.HasSuffix(t, "json-lines")
}

// forList prepares JSON Patch or JSON lines for a list. The schema may be that of one line, or of a file.
func (b *binder) forList(m media) media {
	if m.lines = isLines(m.ContentType); m.lines {
		m.kind = jsonBody
	}
	switch types := m.schema.Types(); {
	case types != schema.Any && types.Has(schema.Array):
	case m.lines && types.Has(schema.Object):
		m.schema = m.schema.List()
	default:
		m.schema = b.schemas.Parse(nil)
	}
	return m
}

// takesFilesOf reports whether v names files, in a way that m has a place for.
func (b *binder) takesFilesOf(m media, v any) bool {
	if isFileSpec(v) {
		return !m.kind.structured()
	}
	fields, _ := v.(*doc.Object)
	if m.Upload != nil {
		return fields.Has(m.Upload.Field)
	}
	return m.kind == multipartBody && slices.ContainsFunc(m.fields, func(name string) bool {
		if !fields.Has(name) {
			return false
		}
		e := fields.Get(name)
		if list, ok := e.([]any); ok && len(list) > 0 {
			e = list[0]
		}
		return takesFiles(m.schema.Property(name)) && (isFileSpec(e) || b.namesUpload(name, e))
	})
}

func takesFiles(s schema.Schema) bool { return s.Binary() || s.Item(0).Binary() }

// namesUpload reports whether a field's text is a file's name, where the preferred body
// is JSON, which could not carry the file.
func (b *binder) namesUpload(field string, v any) bool {
	name, _ := v.(string)
	first := b.bodies[0]
	if first.kind != jsonBody || slices.Contains(first.fields, field) && !takesFiles(first.schema.Property(field)) {
		return false
	}
	// JSON does carry a link, or the contents as text.
	inline := strings.Contains(name, "://") || strings.HasPrefix(name, "data:") || strings.Contains(name, "\n") ||
		isBase64(name) && (len(name) >= 64 || strings.HasSuffix(name, "="))
	return name != "" && !inline && b.corrects()
}
