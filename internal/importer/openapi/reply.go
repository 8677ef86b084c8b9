package openapi

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// reply returns a tool's Demo.Schema: what any of its successes gives.
func (c *compiler) reply(method string, op, responses *doc.Object, codes []string) func(tool.Schemas) json.RawMessage {
	return func(defs tool.Schemas) json.RawMessage {
		if c.replies == nil { // requests and replies require different fields of one schema
			c.replies = &compiler{root: c.root, swagger: c.swagger, refSiblings: c.refSiblings, forReplies: true,
				targets: c.targets, schemas: newSchemas(1)}
		}
		var choices []any
		for _, code := range codes {
			response, _ := c.deref(responses.Get(code))
			choices = append(choices, c.data(op, response, code == "204" || code == "205" || method == http.MethodHead))
		}
		if len(choices) == 1 {
			return c.replies.shared(choices[0], defs)
		}
		return c.replies.shared(doc.Of("anyOf", choices), defs)
	}
}

// data returns the schema of a result's data for one response.
func (c *compiler) data(op, response *doc.Object, empty bool) any {
	media, types := response, slices.SortedStableFunc(slices.Values(response.Obj("content").Keys()), byRank)
	if c.swagger {
		types = c.mediaTypes(op, "produces")
	} else if len(types) > 0 {
		media, _ = c.deref(response.Obj("content").Get(types[0]))
	}
	switch {
	case empty:
		return doc.Of("type", "null")
	case len(types) == 0 || isJSON(types[0]) || types[0] == "*/*":
		if s := media.Obj("schema"); s != nil && !isFile(s) {
			return s
		}
	}
	return &doc.Object{} // text too, which a result gives parsed if it happens to be JSON
}

// shared converts a schema, and adds the definitions that it reaches to defs.
func (c *compiler) shared(v any, defs tool.Schemas) json.RawMessage {
	schema, queue := c.schema(v)
	for queue = slices.Clone(queue); len(queue) > 0; queue = queue[1:] {
		if d := queue[0]; defs[d.name] == nil {
			c.convertDefinition(d)
			defs[d.name], queue = d.json, append(queue, d.uses...)
		}
	}
	return schema
}

// StandaloneReply returns a tool's Demo.Schema for a schema that is a document of its own. Its definitions take the
// tool's name, since another tool's may be called the same.
func StandaloneReply(name string, root *doc.Object) func(tool.Schemas) json.RawMessage {
	return func(defs tool.Schemas) json.RawMessage {
		c := &compiler{root: root, refSiblings: true, forReplies: true, targets: map[string]any{}, schemas: newSchemas(1)}
		c.prefix = definitionName(name) + "."
		for taken := range defs {
			c.taken[taken]++
		}
		return c.shared(root, defs)
	}
}
