package model

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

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
	if data = compact(data); in.Offset == 0 && s.fitsWith(fields, "data", data) {
		return Reply{Text: with(fields, "data", data)}, nil
	}
	fields.Set("handle", in.Handle)
	return Reply{Text: with(fields, "data", s.page(fields, data, in.Offset, s.pageBytes()))}, nil
}

// page returns about size bytes of compact data from an offset, and says in fields where
// that stands. A list is paged by whole items, unless one is longer than a page;
// anything else by the characters of its text.
func (s *Session) page(fields *doc.Object, data json.RawMessage, offset, size int) (part json.RawMessage) {
	unit := "items"
	part, end, total := s.pageOfItems(data, offset, size)
	if part == nil {
		unit = "characters"
		part, end, total = pageOfText(data, offset, size)
	}
	offset = min(offset, total)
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

// pageOfItems returns nil for data that cannot be paged so. It gives
// no item at all if the first is longer than size, as it can be in a preview.
func (s *Session) pageOfItems(data json.RawMessage, offset, size int) (part []byte, end, total int) {
	if !bytes.HasPrefix(data, []byte{'['}) {
		return nil, 0, 0
	}
	part, end = []byte{'['}, offset
	for item := range doc.Parts(data) {
		if len(item) > s.pageBytes() {
			return nil, 0, 0
		}
		if total == end && len(part)+len(item) <= size+1 {
			part, end = append(append(part, item...), ','), end+1
		}
		total++
	}
	return append(bytes.TrimSuffix(part, []byte{','}), ']'), end, total
}

func pageOfText(data []byte, offset, size int) (part []byte, end, total int) {
	decode := utf8.DecodeRune
	if bytes.HasPrefix(data, []byte{'"'}) { // it is read in place, since it may be long
		data, decode = data[1:len(data)-1], doc.DecodeQuoted
	}
	text, total := characters(data, decode, offset, size)
	// Escapes and wide characters make a text longer than its count.
	for n := len(text); ; n = n * size / len(part) * 9 / 10 {
		if part = doc.Marshal(string(text[:n])); len(part) <= size {
			return part, offset + n, total
		}
	}
}

// characters returns up to n of a text's characters from an offset, and how many it has in all.
func characters(text []byte, decode func([]byte) (rune, int), offset, n int) (some []rune, total int) {
	for ; len(text) > 0; total++ {
		c, width := decode(text)
		if text = text[width:]; total >= offset && len(some) < n {
			some = append(some, c)
		}
	}
	return some, total
}

// keysOf names a compact object's members, or those of a list's first item, since a preview may end before most.
func keysOf(data json.RawMessage) (keys []any) {
	if bytes.HasPrefix(data, []byte{'['}) {
		for first := range doc.Parts(data) {
			data = first
			break
		}
	}
	if !bytes.HasPrefix(data, []byte{'{'}) {
		return nil
	}
	names, isName := map[string]bool{}, false
	for part := range doc.Parts(data) {
		if isName = !isName; isName {
			names[string(doc.Unquote(part))] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(names))[:min(len(names), maxKeys)] {
		keys = append(keys, toolset.Clip(key, 40))
	}
	return keys
}

// compact drops a provider's indentation, which would cost the model tokens.
func compact(data json.RawMessage) json.RawMessage {
	if len(data) > 0 && !doc.Valid(data) {
		return doc.Quote(data)
	}
	return doc.Compact(data)
}

func number(n int) json.Number { return json.Number(strconv.Itoa(n)) }
