package tape

import (
	"encoding/json"
	"regexp"
	"strconv"
	"time"

	"github.com/errand/errand/internal/text/doc"
)

// Any stands in a tape's request for what differs from one run to the next.
const Any = "{{any}}"

// near is how close to the time of a call another time is taken to have been read from the clock.
const near = time.Hour

var (
	// incidentalHeader matches those that name or date one message.
	incidentalHeader = regexp.MustCompile(
		`(?i)(^|-)(date|timestamp|nonce|baggage|trace(parent|state|-?id)|(request|correlation|span)-?id|idempotency-key)$`)
	drawnName = regexp.MustCompile(
		`(?i)(nonce|(request|correlation|trace|mutation)[_-]?id|idempoten(cy|ce)[_-]?key|(client|request)[_-]?token)$`)
	drawnValue = regexp.MustCompile(`^[\w-]{16,}$`)

	// aTime matches RFC 3339, and Unix times in seconds or milliseconds.
	aTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?|\b[1-4]\d{9}(\d{3}|\.\d+)?\b`)
)

// withoutDrawnIDs replaces the ids that a sender draws at random for each request.
func withoutDrawnIDs(name string, v any) any {
	switch v := v.(type) {
	case string:
		if drawnValue.MatchString(v) && drawnName.MatchString(name) {
			return Any
		}
	case []any:
		for i, item := range v {
			v[i] = withoutDrawnIDs(name, item)
		}
	case *doc.Object:
		for name, value := range v.All() {
			v.Set(name, withoutDrawnIDs(name, value))
		}
	}
	return v
}

// WithoutClock returns a request with Any for each time that is near one of the given ones.
func WithoutClock(request *doc.Object, times ...time.Time) *doc.Object {
	return mapLeaves(request, func(text string, isNumber bool) any {
		blanked := aTime.ReplaceAllStringFunc(text, func(found string) string {
			at, _ := readTime(found)
			for _, t := range times {
				if at.Sub(t).Abs() <= near {
					return Any
				}
			}
			return found
		})
		if isNumber && blanked == text {
			return json.Number(text)
		}
		return blanked
	}).(*doc.Object)
}

// moveTimes moves the times that are near from, so that they are as near to to. It moves by whole seconds.
func moveTimes(text string, from, to time.Time) string {
	by := time.Duration(to.Unix()-from.Unix()) * time.Second
	return aTime.ReplaceAllStringFunc(text, func(found string) string {
		at, write := readTime(found)
		if at.Sub(from).Abs() > near {
			return found
		}
		return write(at.Add(by))
	})
}

// readTime reads a match of aTime to the second, and returns what writes another time in the same way.
// One that is no date, such as a thirteenth month, is the zero time.
func readTime(text string) (time.Time, func(time.Time) string) {
	const layout, unixDigits = "2006-01-02T15:04:05", 10
	if text[4] != '-' {
		seconds, _ := strconv.ParseInt(text[:unixDigits], 10, 64) // they are digits
		return time.Unix(seconds, 0), func(t time.Time) string {
			return strconv.FormatInt(t.Unix(), 10) + text[unixDigits:]
		}
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		at, _ = time.Parse(layout, text) // with no zone it is taken for UTC
	}
	return at, func(t time.Time) string { return t.Format(layout) + text[len(layout):] }
}
