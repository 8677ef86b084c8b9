package execution

import (
	"fmt"
	"slices"
)

// What a reply can mean, whatever its status says.
const (
	// Throttled: too many requests; nothing was applied.
	Throttled = "throttled"
	// Refused: nothing was applied, and asking again will not help.
	Refused = "refused"
	// Unauthorized: as a 401.
	Unauthorized = "unauthorized"
	// Overloaded: the provider is down, and nothing was applied.
	Overloaded = "overloaded"
	// Unavailable: the provider failed, perhaps after applying a write.
	Unavailable = "unavailable"
	// Busy: a request with this idempotency key is still being worked on.
	Busy = "busy"
)

// Signal says what a kind of reply means. Each of Means, Retry and Wait is
// taken from the first matching signal that sets it.
type Signal struct {
	// Status lists the statuses that match; empty is every one from 400 up.
	Status []int `json:"status,omitempty"`
	// Headers must all have these values, in any case; "*" is any value.
	Headers map[string]string `json:"headers,omitempty"`
	// Body is a jq filter over the reply that must give true.
	Body string `json:"body,omitempty"`
	// Event is such a filter over the last event of a stream.
	Event string `json:"event,omitempty"`

	Means string `json:"means,omitempty"`
	// Retry outranks retry_on. It never makes an unsafe write repeat.
	Retry *bool  `json:"retry,omitempty"`
	Wait  []Wait `json:"wait,omitempty"`
}

// Wait is a place where a provider says how long to wait. The first that holds
// a value counts, then Retry-After, and only then a fixed MS.
type Wait struct {
	Header string `json:"header,omitempty"`
	Body   string `json:"body,omitempty"` // a jq filter
	// Unit is "seconds" (the default), "ms", "epoch" (in seconds) or "date" (RFC 3339).
	Unit string `json:"unit,omitempty"`
	MS   Millis `json:"ms,omitempty"`
}

func (s Signal) check() error {
	meanings := []string{Throttled, Refused, Unauthorized, Overloaded, Unavailable, Busy}
	switch {
	case s.Means != "" && !slices.Contains(meanings, s.Means):
		return fmt.Errorf("means must be one of %q, not %q", meanings, s.Means)
	case s.Means == "" && s.Retry == nil && len(s.Wait) == 0:
		return fmt.Errorf(`it needs "means", "retry" or "wait"`)
	case slices.ContainsFunc(s.Status, func(n int) bool { return n < 200 || n > 599 }):
		return fmt.Errorf("status takes statuses from 200 to 599")
	}
	filters := []string{s.Body, s.Event}
	for _, w := range s.Wait {
		places := slices.DeleteFunc([]bool{w.Header != "", w.Body != "", w.MS > 0}, func(set bool) bool { return !set })
		if len(places) != 1 {
			return fmt.Errorf(`each wait needs one of "header", "body" and "ms"`)
		}
		if !slices.Contains([]string{"", "seconds", "ms", "epoch", "date"}, w.Unit) {
			return fmt.Errorf(`a wait's unit must be "seconds", "ms", "epoch" or "date", not %q`, w.Unit)
		}
		filters = append(filters, w.Body)
	}
	return checkFilters(filters...)
}
