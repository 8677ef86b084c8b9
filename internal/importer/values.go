package importer

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// Text reads a scalar as text, since YAML makes a number of `version: 1.0`.
func Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case json.Number, bool:
		return fmt.Sprint(v)
	}
	return ""
}

// Summary returns the first sentence of a description.
func Summary(description string) string {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(description), "\n\n")
	paragraph = strings.Join(strings.Fields(paragraph), " ")
	if end := strings.Index(paragraph, ". "); end >= 0 {
		return paragraph[:end+1]
	}
	return paragraph
}

// Objects returns the objects in a list, and leaves out whatever else it has.
func Objects(list []any) (all []*doc.Object) {
	for _, v := range list {
		if o, ok := v.(*doc.Object); ok {
			all = append(all, o)
		}
	}
	return all
}
