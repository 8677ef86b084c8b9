package mcp

import (
	"encoding/json"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Clients refuse a result of over about 25,000 tokens.
const (
	maxCharacters = 30_000
	// In some scripts a character is a token or more.
	maxBytes = 60_000
	// A field that is only said about the data is cut here.
	maxRemark = 1500
)

func fits(text []byte) bool { return len(text) <= maxBytes && utf8.RuneCount(text) <= maxCharacters }

// textResult has no structuredContent, which would double the size, and in
// which a JavaScript client would round long numbers.
func textResult(text []byte) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}}
}

// answer returns fields with the data under a name, or with a preview of data that is too long.
func (s *Server) answer(fields *doc.Object, name string, data json.RawMessage) *sdk.CallToolResult {
	if text := with(fields, name, data); fits(text) {
		return textResult(text)
	}
	shorten(fields)
	if text := with(fields, name, data); fits(text) || len(data) == 0 {
		return textResult(text)
	}
	fields.Set("truncated", true)
	fields.Set("handle", s.keep(data, fields.Get("more") == true))
	fields.Set("note", "This is only the start of "+name+". Call errand_result with this handle, and a jq filter or next_offset, for the rest. Do not repeat the call.")
	if keys := keysOf(data); keys != nil {
		fields.Set("keys", keys)
	}
	preview := page(fields, data, 0, previewBytes)
	if fields.Get("unit") == "items" && fields.Has("total") && fields.Has("request") && !fields.Has("pages") {
		const caveat = " total counts this reply's items; the provider's list may have other pages."
		fields.Set("note", fields.Str("note")+caveat)
	}
	if string(preview) == "[]" { // not even the first item fits
		preview = doc.Marshal(toolset.Clip(string(compact(data)), previewBytes/2))
	}
	return textResult(with(fields, "preview", preview))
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

func (s *Server) toResult(answer api.Answer) *sdk.CallToolResult {
	if answer.Err != nil {
		return s.failure(answer.Err)
	}
	rest := *answer.Result
	rest.Data = nil
	fields := fieldsOf(rest)
	fields.Delete("data")
	data, images := imagesOf(answer.Result)
	result := s.answer(fields, "data", data)
	result.Content = append(result.Content, images...)
	return result
}

func (s *Server) failure(err error) *sdk.CallToolResult {
	e := *fault.From(err, fault.Internal)
	data := e.Data
	e.Data, e.Hint = nil, s.advice(&e)
	result := s.answer(fieldsOf(e), "data", data)
	result.IsError = true
	return result
}
