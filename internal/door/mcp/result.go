package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/longresult"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/jq"
)

const (
	// A preview is there to write a filter from, so it is short.
	previewBytes = 8000
	pageBytes    = 28_000
	maxKeys      = 60
)

func (s *Server) owner() longresult.Owner {
	return longresult.Owner{Tenant: s.caller.Tenant, Name: s.caller.Name}
}

// keep returns the handle under which errand_result finds data.
func (s *Server) keep(data json.RawMessage, more bool) string {
	return s.service.Results.Put(s.life, s.owner(), longresult.Result{Data: data, More: more})
}

// result is errand_result.
func (s *Server) result(ctx context.Context, _ *sdk.CallToolRequest, args *doc.Object) (*sdk.CallToolResult, error) {
	var in struct {
		Handle string `json:"handle"`
		JQ     string `json:"jq"`
		Offset int    `json:"offset"`
	}
	if err := decode(args, &in, "handle"); err != nil {
		return nil, err
	}
	if in.Offset < 0 {
		return nil, fault.New(fault.Validation, "arguments.offset must not be negative")
	}
	kept, err := s.service.Results.Get(ctx, s.owner(), in.Handle)
	if err != nil {
		return nil, err
	}
	if kept == nil {
		return nil, fault.Hinted(fault.New(fault.NotFound, "no result %q is kept: it has expired, or the server was restarted", toolset.Clip(in.Handle, 100)),
			"make a read again, with jq to keep it short. Do not repeat a write for its result: try errand_status with its call_id, or a read")
	}
	data, more := kept.Data, kept.More
	if in.JQ != "" {
		filter, err := jq.Compile(in.JQ)
		if err != nil {
			return nil, fault.New(fault.Validation, "the jq filter is not valid: %w", err)
		}
		ctx, cancel := s.whileOpen(ctx)
		defer cancel()
		outputs, err := filter.Run(ctx, data)
		if err != nil {
			return nil, fault.New(fault.Validation, "the jq filter failed: %w", err)
		}
		data = jq.One(outputs)
	}
	fields := &doc.Object{}
	if more {
		fields.Set("more", true)
	}
	if text := with(fields, "data", data); in.Offset == 0 && fits(text) {
		return textResult(text), nil
	}
	fields.Set("handle", in.Handle)
	return textResult(with(fields, "data", page(fields, data, in.Offset, pageBytes))), nil
}

// page returns about size bytes of data from an offset, and says in fields where
// that stands. A list is paged by whole items, unless one is longer than a page;
// anything else by the characters of its text.
func page(fields *doc.Object, data json.RawMessage, offset, size int) (part json.RawMessage) {
	data = compact(data)
	var items []json.RawMessage
	var unit string
	var end, total int
	if data[0] == '[' && json.Unmarshal(data, &items) == nil && !slices.ContainsFunc(items, func(item json.RawMessage) bool { return len(item) > pageBytes }) {
		unit, total, offset = "items", len(items), min(offset, len(items))
		part, end = pageOfItems(items, offset, size)
	} else {
		text := string(data)
		if data[0] == '"' {
			_ = json.Unmarshal(data, &text) // it is valid JSON
		}
		characters := []rune(text)
		unit, total, offset = "characters", len(characters), min(offset, len(characters))
		part, end = pageOfText(characters, offset, size)
	}
	fields.Set("unit", unit)
	if unit == "items" && fields.Get("more") == true { // "total" would be read as the length of the provider's list
		fields.Set("in_this_page", number(total))
	} else {
		fields.Set("total", number(total))
	}
	fields.Set("offset", number(offset))
	if end < total {
		fields.Set("next_offset", number(end))
	}
	return part
}

// pageOfItems gives no item at all if the first is longer than size, as it can be in a preview.
func pageOfItems(items []json.RawMessage, offset, size int) (part []byte, end int) {
	part = []byte{'['}
	for end = offset; end < len(items) && len(part)+len(items[end]) <= size+1; end++ {
		part = append(append(part, items[end]...), ',')
	}
	return append(bytes.TrimSuffix(part, []byte{','}), ']'), end
}

func pageOfText(text []rune, offset, size int) (part []byte, end int) {
	// Escapes and wide characters make a text longer than its count.
	for n := min(size, len(text)-offset); ; n = n * size / len(part) * 9 / 10 {
		if part = doc.Marshal(string(text[offset : offset+n])); len(part) <= size {
			return part, offset + n
		}
	}
}

// keysOf names an object's members, or those of a list's first item, since a preview may end before most.
func keysOf(data json.RawMessage) (keys []any) {
	values := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(bytes.TrimSpace(data), []byte{'['})))
	var members map[string]json.RawMessage
	if values.Decode(&members) != nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(members))[:min(len(members), maxKeys)] {
		keys = append(keys, toolset.Clip(key, 40))
	}
	return keys
}

// compact drops a provider's indentation, which would cost the model tokens.
func compact(data json.RawMessage) json.RawMessage {
	text, err := doc.AppendCompact(nil, data)
	if err != nil {
		return doc.Marshal(string(data))
	}
	return text
}

func number(n int) json.Number { return json.Number(strconv.Itoa(n)) }
