package openapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// maxDemo is the largest example that serves as a demo reply.
const maxDemo = 256 << 10

// responses sets Accept and Demo. A broken response costs nothing else, since
// replies are never checked against it.
func (c *compiler) responses(t *tool.Tool, op *doc.Object) {
	all, _ := c.deref(op.Get("responses"))
	codes := slices.DeleteFunc(slices.Sorted(slices.Values(all.Keys())), func(code string) bool {
		return len(code) != 3 || code[0] != '2'
	})
	if len(codes) == 0 && all.Len() == 1 { // beside other codes, "default" describes errors
		codes = []string{"default"}
	}
	t.Demo.Status = http.StatusOK
	var accepted []string
	for i, code := range codes {
		response, err := c.deref(all.Get(code))
		if err != nil && object(all.Get(code)) != nil {
			c.warn("a response is left out of --demo: %v", err)
		}
		types := slices.SortedStableFunc(slices.Values(response.Obj("content").Keys()), byRank)
		if c.swagger {
			types = c.mediaTypes(op, "produces")
		}
		accepted = append(accepted, types...)
		if i > 0 {
			continue
		}
		if status, err := strconv.Atoi(code); err == nil {
			t.Demo.Status = status
		}
		if t.Demo.Status != http.StatusNoContent && t.Demo.Status != http.StatusResetContent &&
			t.Method != http.MethodHead {
			t.Demo.Data, t.Demo.Outline = c.demo(response, types)
		}
	}
	t.Accept, t.Demo.Schema = accept(accepted), c.reply(t.Method, op, all, codes)
}

// accept asks for the best JSON type alone where there is one. Offered a list,
// some providers answer in XML or in a vendor's variant of the reply.
func accept(types []string) string {
	var list []string
	for _, t := range slices.SortedStableFunc(slices.Values(types), byRank) {
		if !isMediaType(t) || slices.Contains(list, t) {
			continue
		}
		if isJSON(t) && !strings.Contains(t, "*") {
			return t
		}
		if list = append(list, t); len(list) == 16 {
			break
		}
	}
	return strings.Join(list, ", ")
}

func (c *compiler) demo(response *doc.Object, types []string) (data json.RawMessage, outline string) {
	mediaType := importer.JSON
	if len(types) > 0 {
		mediaType = types[0]
	}
	var example any
	var found bool
	media := response
	if c.swagger {
		example, found = response.Obj("examples").Lookup(mediaType)
	} else {
		media, _ = c.deref(response.Obj("content").Get(mediaType))
		example, found = c.example(media)
	}
	schema := media.Get("schema")
	if schema == nil {
		schema = media.Get("itemSchema")
	}
	if s, ok := example.(string); ok && isJSON(mediaType) && c.keyword(schema, "type") != "string" {
		if parsed, err := doc.ParseJSON("example", []byte(s)); err == nil {
			example = parsed
		}
	}
	s := object(schema)
	if ref := s.Str("$ref"); ref != "" && s.Len() == 1 {
		s = object(c.target(ref))
	}
	outline, known := c.outlines[s]
	if !known {
		outline = sample.Outline(s, c.target)
		c.outlines[s], c.bytes = outline, c.bytes+len(outline)
	}
	switch {
	case found && example != nil && weigh(example, maxDemo) <= maxDemo:
		data = c.cachedDemo(object(example), func() any { return example })
	case object(schema) != nil:
		data = c.cachedDemo(s, func() any { return sample.Value(schema, c.target, sample.Options{}) })
	}
	return data, outline
}

// cachedDemo makes the reply for an example or a schema once.
func (c *compiler) cachedDemo(key *doc.Object, value func() any) json.RawMessage {
	data, ok := c.demos[key]
	if !ok || key == nil {
		data = doc.Marshal(value())
		c.demos[key], c.bytes = data, c.bytes+len(data)
	}
	return data
}

// example returns the first example of a parameter or a media type.
func (c *compiler) example(node *doc.Object) (any, bool) {
	for _, key := range []string{"example", "x-example"} {
		if v := node.Get(key); v != nil {
			return v, true
		}
	}
	for _, v := range node.Obj("examples").All() {
		example, _ := c.deref(v)
		for _, key := range []string{"dataValue", "value"} {
			if v := example.Get(key); v != nil {
				return v, true
			}
		}
	}
	return nil, false
}

// weigh estimates a value's size as JSON, and stops once it is past limit.
func weigh(v any, limit int) int {
	n := 4
	switch v := v.(type) {
	case string:
		n += len(v)
	case json.Number:
		n += len(v)
	case []any:
		for i := 0; i < len(v) && n <= limit; i++ {
			n += weigh(v[i], limit-n)
		}
	case *doc.Object:
		for k, e := range v.All() {
			if n += len(k) + weigh(e, limit-n); n > limit {
				break
			}
		}
	}
	return n
}
