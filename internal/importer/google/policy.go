package google

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// policy returns the execution_policy that a method's inputs and reply imply.
func (c *compiler) policy(t *tool.Tool, m *doc.Object) *doc.Object {
	policy, query, body := &doc.Object{}, m.Obj("parameters"), c.fieldsOf(m.Obj("request"))
	if t.Method != http.MethodGet {
		if isKey(query.Obj("requestId")) && query.Obj("requestId").Str("location") == tool.InQuery {
			policy.Set("idempotency", doc.Of("mode", "dynamic", "query_param", "requestId"))
		} else if isKey(body.Obj("requestId")) {
			policy.Set("idempotency", doc.Of("mode", "dynamic", "body_field", "requestId"))
		}
	}
	if policy.Has("idempotency") && tool.DefaultEffect(t.Method) == tool.EffectIdempotent {
		policy.Set("effect", string(tool.EffectWrite)) // a key has no use where a repeat is harmless
	}
	reply := c.fieldsOf(m.Obj("response"))
	paged := reply.Has("nextPageToken") && (query.Has("pageToken") || body.Has("pageToken"))
	if items := listIn(reply); paged && items != "" {
		policy.Set("pagination", doc.Of("style", "cursor", "param", "pageToken", "next", ".nextPageToken",
			"items", fmt.Sprintf(".[%s] // []", doc.Marshal(items))))
	}
	return policy
}

// isKey reports whether a requestId is said to stop a repeat. Some only label a request, or name a resource.
func isKey(input *doc.Object) bool {
	description := strings.ToLower(input.Str("description"))
	return input.Str("type") == "string" &&
		slices.ContainsFunc([]string{"idempoten", "duplicate", "ignore the request"},
			func(promise string) bool { return strings.Contains(description, promise) })
}

func (c *compiler) fieldsOf(ref *doc.Object) *doc.Object {
	return c.root.Obj("schemas").Obj(ref.Str("$ref")).Obj("properties")
}

// listIn names the field of a page that holds its items, or returns "" if that is not plain.
func listIn(fields *doc.Object) string {
	var arrays, ofObjects []string
	for name := range fields.All() {
		if s := fields.Obj(name); s.Str("type") == "array" && name != "unreachable" {
			if arrays = append(arrays, name); s.Obj("items").Has("$ref") {
				ofObjects = append(ofObjects, name)
			}
		}
	}
	switch {
	case slices.Contains(arrays, "items"):
		return "items"
	case len(arrays) == 1:
		return arrays[0]
	}
	// A deprecated list often stands beside its successor.
	ofObjects = slices.DeleteFunc(ofObjects, func(name string) bool { return fields.Obj(name).Bool("deprecated") })
	if len(ofObjects) == 1 {
		return ofObjects[0]
	}
	return ""
}
