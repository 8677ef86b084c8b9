package openapi

import (
	"encoding/json"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/text/doc"
)

// Standalone compiles a JSON Schema of any dialect that is a document of its own, for a tool's Schema and Defs.
// A reference to another document is not followed.
func Standalone(root *doc.Object) (schema, defs json.RawMessage, warnings []string) {
	c := &compiler{root: root, refSiblings: true, targets: map[string]any{}, schemas: newSchemas(1)}
	schema, uses := c.schema(root)
	defs, whole := c.defs(uses)
	if !whole {
		c.warn("its schemas pass %d KiB, so the most deeply nested are not checked", c.defsLimit>>10)
	}
	return schema, defs, c.report()
}

// Example makes a value for such a schema.
func Example(root *doc.Object) any {
	c := &compiler{root: root, targets: map[string]any{}}
	return sample.Value(root, c.target, sample.Options{})
}

// Outline returns the short form of a schema that stands alone.
func Outline(root *doc.Object) string {
	return sample.Outline(root, (&compiler{root: root, targets: map[string]any{}}).target)
}
