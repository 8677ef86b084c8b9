package execution

import (
	"fmt"
	"slices"

	"github.com/errand/errand/internal/text/jq"
)

// Pagination says how a list goes on. Items, Next, More and Total are jq filters over a page.
type Pagination struct {
	// Style is "link" (the Link header), "url", "cursor", "page" or "offset". Unset, it is guessed from the first page.
	Style string `json:"style,omitempty"`
	// Items gives the page's array. Unset, it is the page itself or its only array.
	Items string `json:"items,omitempty"`
	// Next gives the next page's cursor or URL, and null or "" on the last page.
	Next string `json:"next,omitempty"`
	// More gives false on the last page.
	More string `json:"more,omitempty"`
	// Total gives the length of the whole list, or null if the reply's own is not to be trusted.
	Total string `json:"total,omitempty"`
	// Param is the input that takes the cursor, the page number or the offset. "a.b" is a field inside another.
	Param string `json:"param,omitempty"`
	// First is the number of the first page, or the offset of the first item.
	First *int `json:"first,omitempty"`
	// Reverse replaces Param and Next in a call that gives its Param.
	Reverse  *Cursor `json:"reverse,omitempty"`
	MaxPages int     `json:"max_pages"`
}

// Cursor is an input, and the jq filter that gives its value for the next page.
type Cursor struct {
	Param string `json:"param"`
	Next  string `json:"next"`
}

func (p Pagination) check() error {
	styles := []string{"link", "url", "cursor", "page", "offset"}
	switch {
	case p.Style != "" && !slices.Contains(styles, p.Style):
		return fmt.Errorf("style must be one of %q, not %q", styles, p.Style)
	case p.Style == "cursor" && (p.Next == "" || p.Param == ""):
		return fmt.Errorf(`a cursor needs "next" and "param"`)
	case p.Style == "url" && p.Next == "":
		return fmt.Errorf(`a URL needs "next"`)
	case p.MaxPages < 0:
		return fmt.Errorf("max_pages must not be negative")
	case p.First != nil && *p.First != 0 && *p.First != 1:
		return fmt.Errorf("first must be 0 or 1, not %d", *p.First)
	case p.Reverse == nil:
		return checkFilters(p.Items, p.Next, p.More, p.Total)
	case p.Reverse.Param == "" || p.Reverse.Next == "":
		return fmt.Errorf(`reverse needs "next" and "param"`)
	}
	return checkFilters(p.Items, p.Next, p.More, p.Total, p.Reverse.Next)
}

// CompileFilter compiles a filter of the settings. Its values are the call's arguments and the reply's headers.
func CompileFilter(text string) (*jq.Filter, error) { return jq.Compile(text, "$args", "$headers") }

func checkFilters(filters ...string) error {
	for _, filter := range filters {
		if filter == "" {
			continue
		}
		if _, err := CompileFilter(filter); err != nil {
			return fmt.Errorf("%q is not a valid jq filter: %w", filter, err)
		}
	}
	return nil
}
