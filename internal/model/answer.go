package model

import (
	"cmp"
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// DefaultMaxChars suits MCP's clients, which refuse a result of over about 25,000 tokens.
	DefaultMaxChars = 30_000
	// Below this, a page would have no room for data.
	leastMaxChars = 1000
	// A field that is only said about the data is cut here.
	maxRemark = 1500
)

func (s *Session) maxChars() int { return cmp.Or(s.MaxChars, DefaultMaxChars) }

// fits bounds the bytes too, since in some scripts a character is a token or more.
func (s *Session) fits(text []byte) bool {
	return len(text)/2 <= s.maxChars() && utf8.RuneCount(text) <= s.maxChars()
}

// fitsWith makes no copy of compact data that is too long by itself.
func (s *Session) fitsWith(fields *doc.Object, name string, data json.RawMessage) bool {
	return s.fits(data) && s.fits(with(fields, name, data))
}

// answer returns fields with the data under a name, or with a preview of data that is too long.
func (s *Session) answer(ctx context.Context, fields *doc.Object, name string, data json.RawMessage) Reply {
	if s.Mode == toolset.Bare {
		return s.cutShort(fields, name, data)
	}
	if data = compact(data); s.fitsWith(fields, name, data) {
		return Reply{Text: with(fields, name, data)}
	}
	if shorten(fields); s.fitsWith(fields, name, data) || len(data) == 0 {
		return Reply{Text: with(fields, name, data)}
	}
	fields.Set("truncated", true)
	rest := "The rest could not be kept: make a read again with a jq filter, but do not repeat a write."
	if handle := s.keep(ctx, data, fields.Get("more") == true); handle != "" {
		fields.Set("handle", handle)
		rest = "Call errand_result with this handle, and a jq filter or next_offset, for the rest. Do not repeat the call."
	}
	fields.Set("note", "This is only the start of "+name+". "+rest)
	if keys := keysOf(data); keys != nil {
		fields.Set("keys", keys)
	}
	preview := s.page(fields, data, 0, s.previewBytes())
	if fields.Get("unit") == "items" && fields.Has("total") && fields.Has("request") && !fields.Has("pages") {
		const caveat = " total counts this reply's items; the provider's list may have other pages."
		fields.Set("note", fields.Str("note")+caveat)
	}
	if string(preview) == "[]" { // not even the first item fits
		preview = doc.Marshal(toolset.Clip(string(data[:min(len(data), 4*s.previewBytes())]), s.previewBytes()/2))
	}
	return Reply{Text: with(fields, "preview", preview)}
}

// cutShort is answer for a model that has no errand_result. Only the data is cut, so that it learns the outcome.
func (s *Session) cutShort(fields *doc.Object, name string, data json.RawMessage) Reply {
	if s.MaxChars > 0 && len(data) > s.MaxChars {
		if start, total := characters(compact(data), utf8.DecodeRune, 0, s.MaxChars); total > s.MaxChars {
			fields.Set("truncated", true)
			fields.Set("total_chars", number(total))
			name, data = "preview", doc.Marshal(string(start))
		}
	}
	return Reply{Text: with(fields, name, data)}
}

// keep returns the handle of a long result, or "" if it cannot be kept. That must not hide the call's outcome.
func (s *Session) keep(ctx context.Context, data json.RawMessage, more bool) (handle string) {
	long := service.LongResult{Tenant: s.Caller.Tenant, Data: service.LongText(data), More: more}
	kept, err := service.KeepResult().Ask(ctx, s.Backend, s.Caller, long)
	if err != nil {
		return ""
	}
	return kept.ID
}

// with adds JSON to an object without reading it, since it may be long.
func with(fields *doc.Object, name string, data json.RawMessage) []byte {
	text := doc.Marshal(fields)
	if len(data) == 0 {
		return text
	}
	if text = text[:len(text)-1]; fields.Len() > 0 {
		text = append(text, ',')
	}
	return append(append(append(text, `"`+name+`":`...), compact(data)...), '}')
}

// shorten bounds the fields that repeat a caller's or a provider's text, such as a URL.
func shorten(fields *doc.Object) {
	for name, v := range fields.All() {
		switch v := v.(type) {
		case string:
			fields.Set(name, toolset.Clip(v, maxRemark))
		case *doc.Object, []any:
			if text := doc.Marshal(v); len(text) > 2*maxRemark {
				fields.Set(name, toolset.Clip(string(text), 2*maxRemark))
			}
		}
	}
}

// fieldsOf converts one of errand's own structs, which always marshal.
func fieldsOf(v any) *doc.Object {
	converted, _ := doc.From(v)
	fields, _ := converted.(*doc.Object)
	return fields
}

func (s *Session) success(ctx context.Context, result *api.Result) Reply {
	rest := *result
	rest.Data = nil
	fields := fieldsOf(rest)
	data, images := result.Data, []Image(nil)
	if len(data) > 0 || s.Mode != toolset.Bare {
		fields.Delete("data")
	}
	if s.Images {
		data, images = imagesOf(result)
	}
	if result.SavedTo != "" && len(images) == 0 && s.Mode != toolset.Bare {
		fields.Set("note", "The reply is in that file, which errand's tools cannot read. If it was too long, "+
			"make a read again for less, or for smaller pages; a jq filter does not help. Do not repeat a write.")
	}
	reply := s.answer(ctx, fields, "data", data)
	reply.Images = images
	return reply
}

// Failure words an error for the model.
func (s *Session) Failure(ctx context.Context, err error) Reply {
	failure := fault.From(err, fault.Internal)
	e := *failure
	e.Data, e.Hint = nil, s.advice(failure)
	reply := s.answer(ctx, fieldsOf(e), "data", failure.Data)
	reply.Answer.Err = failure
	return reply
}
