package execution

import (
	"fmt"
)

// Poll says how work that a provider has accepted is followed to its end. All but Interval are jq filters.
type Poll struct {
	// URL gives where to look, from the call's own reply. Unset, that is in a header of a 202.
	URL string `json:"url,omitempty"`
	// Done gives true for the reply that says that the work is over, and Failed for one that says that it went wrong.
	Done   string `json:"done,omitempty"`
	Failed string `json:"failed,omitempty"`
	// Result gives the address of what the work made, if the last reply is not that.
	Result string `json:"result,omitempty"`
	// Interval is the wait between looks, unless Retry-After gives one. At 0 it grows.
	Interval Millis `json:"interval_ms,omitempty"`
}

func (p Poll) check() error {
	if p.Interval < 0 {
		return fmt.Errorf("interval_ms must not be negative")
	}
	return checkFilters(p.URL, p.Done, p.Failed, p.Result)
}
