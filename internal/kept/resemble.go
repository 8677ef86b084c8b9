package kept

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

const maxCandidates = 10

// Resembling returns the items of a read's data that resemble a write's body, the closest first. An item
// does if it agrees in at least half of the fields that both have, whatever their case and spacing.
func Resembling(body any, data json.RawMessage) []json.RawMessage {
	type scored struct {
		item  any
		score int
	}
	var found []scored
	tree, _ := doc.ParseJSON("", data) // what is no JSON has no items
	for _, item := range itemsOf(tree, 2) {
		if agree, differ := Compare(body, item); agree > 0 && agree >= differ {
			found = append(found, scored{item, agree - differ})
		}
	}
	slices.SortStableFunc(found, func(a, b scored) int { return b.score - a.score })
	candidates := []json.RawMessage{}
	for _, f := range found[:min(len(found), maxCandidates)] {
		candidates = append(candidates, doc.Marshal(f.item))
	}
	return candidates
}

// itemsOf takes a list, a list inside an envelope of up to depth objects, or one thing.
func itemsOf(v any, depth int) (items []any) {
	switch v := v.(type) {
	case []any:
		return v
	case *doc.Object:
		items = []any{v}
		for _, member := range v.All() {
			if depth > 0 {
				items = append(items, itemsOf(member, depth-1)...)
			}
		}
	}
	return items
}

// Compare counts the plain values that stand at the same place in both.
func Compare(sent, got any) (agree, differ int) {
	if fields, ok := sent.(*doc.Object); ok {
		theirs, _ := got.(*doc.Object)
		for name, value := range fields.All() {
			a, d := Compare(value, theirs.Get(name))
			agree, differ = agree+a, differ+d
		}
		return agree, differ
	}
	switch a, b := plain(sent), plain(got); {
	case a == "" || b == "":
		return 0, 0
	case strings.EqualFold(a, b):
		return 1, 0
	}
	return 0, 1
}

// plain is "" for a value that says too little to tell two things apart, as true and false do.
func plain(v any) string {
	switch v := v.(type) {
	case string:
		return strings.Join(strings.Fields(v), " ")
	case json.Number:
		return string(doc.Canonical(v))
	}
	return ""
}
