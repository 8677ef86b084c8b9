package model

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/jq"
)

const maxKeys = 60

// previewBytes is short, since a preview is there to write a filter from.
func (s *Session) previewBytes() int { return min(8000, s.maxChars()/2) }

func (s *Session) pageBytes() int { return s.maxChars() - s.maxChars()/15 }

func (*Session) resultTool() *toolset.Tool {
	return local("Read more of a long result",
		"Filter or page a result that came back as a preview. It reads the stored copy, and sends nothing to the API.",
		object(doc.Of(
			"handle", toolset.Field("string", "The preview's handle (res_…)."),
			"jq", toolset.Field("string", "A jq filter over the whole data, such as map({id, title})."),
			"offset", toolset.Field("integer", "Where to go on from: the next_offset of the last page, with the same jq."),
		), "handle"))
}

func (s *Session) result(ctx context.Context, c Call) (Reply, error) {
	var in struct {
		Handle string `json:"handle"`
		JQ     string `json:"jq"`
		Offset int    `json:"offset"`
	}
	if err := decode(c.Args, &in, "handle"); err != nil {
		return Reply{}, err
	}
	if in.Offset < 0 {
		return Reply{}, fault.New(fault.Validation, "arguments.offset must not be negative")
	}
	handle := service.Handle{ID: in.Handle, Tenant: s.Caller.Tenant}
	long, err := service.ReadResult().Ask(ctx, s.Backend, s.Caller, handle)
	if err != nil {
		return Reply{}, err
	}
	data := json.RawMessage(long.Data)
	if in.JQ != "" {
		filter, err := jq.Compile(in.JQ)
		if err != nil {
			return Reply{}, fault.New(fault.Validation, "the jq filter is not valid: %w", err)
		}
		outputs, err := filter.Run(ctx, data)
		if err != nil {
			return Reply{}, fault.New(fault.Validation, "the jq filter failed: %w", err)
		}
		data = jq.One(outputs)
	}
	fields := &doc.Object{}
	if long.More {
		fields.Set("more", true)
	}
	if text := with(fields, "data", data); in.Offset == 0 && s.fits(text) {
		return Reply{Text: text}, nil
	}
	fields.Set("handle", in.Handle)
	return Reply{Text: with(fields, "data", s.page(fields, data, in.Offset, s.pageBytes()))}, nil
}

// page returns about size bytes of data from an offset, and says in fields where
// that stands. A list is paged by whole items, unless one is longer than a page;
// anything else by the characters of its text.
func (s *Session) page(fields *doc.Object, data json.RawMessage, offset, size int) (part json.RawMessage) {
	data = compact(data)
	var items []json.RawMessage
	var unit string
	var end, total int
	tooLong := func(item json.RawMessage) bool { return len(item) > s.pageBytes() }
	if data[0] == '[' && json.Unmarshal(data, &items) == nil && !slices.ContainsFunc(items, tooLong) {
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
