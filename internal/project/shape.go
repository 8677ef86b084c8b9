package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Shape is one entry of an integration's "shape": what callers see of the tools that match a pattern.
type Shape struct {
	Pattern string `json:"-"`
	// Pin maps fields, such as params.owner, to their values.
	Pin         *doc.Object `json:"pin"`
	JQ          string      `json:"jq"`
	Description string      `json:"description"`
}

// Exact reports whether the pattern is one tool's id.
func (s Shape) Exact() bool { return !strings.Contains(s.Pattern, "*") }

// Covers reports whether the shape is for a tool, by its id or its second id.
func (s Shape) Covers(id, alias string) bool {
	return tool.Match(s.Pattern, id) || alias != "" && tool.Match(s.Pattern, alias)
}

// ShapesOf returns a tool's shapes in the order that they apply: globs as they are written, and then its id.
func (i *Integration) ShapesOf(id, alias string) []Shape {
	var globs, exact []Shape
	for _, s := range i.Shapes {
		if covers := s.Covers(id, alias); covers && s.Exact() {
			exact = append(exact, s)
		} else if covers {
			globs = append(globs, s)
		}
	}
	return append(globs, exact...)
}

func decodeShapes(v any, path string) (shapes []Shape, _ error) {
	var all *doc.Object
	if err := doc.Decode(v, &all, path); err != nil {
		return nil, err
	}
	for pattern, v := range all.All() {
		s, at := Shape{Pattern: pattern}, fmt.Sprintf("%s[%q]", path, pattern)
		if err := doc.Decode(v, &s, at); err != nil {
			return nil, err
		}
		for field, value := range s.Pin.All() {
			steps := strings.Split(field, ".")
			switch {
			case len(steps) < 2 || slices.Contains(steps, "") || strings.HasSuffix(field, "?") ||
				!slices.Contains([]string{"params", "headers", "body"}, steps[0]):
				return nil, fmt.Errorf("%s.pin has %q, which is not such as params.owner, headers.X-Team or body.team",
					at, field)
			case value == nil:
				return nil, fmt.Errorf("%s.pin[%q] must have a value, not null", at, field)
			}
		}
		shapes = append(shapes, s)
	}
	return shapes, nil
}
