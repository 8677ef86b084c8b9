package tape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// Find returns the places of the exchanges that have the same tool, tenant and request as x, in order. Those that
// leave the fewest values open win, or else a first page would be answered by a later one whose cursor is masked.
func (t *Tape) Find(x *Exchange) (places []int) {
	fewest := math.MaxInt
	for i, recorded := range t.Exchanges {
		if recorded.Tool != x.Tool || recorded.Tenant != x.Tenant ||
			!differences("", recorded.Request, x.Request, func(difference) bool { return false }) {
			continue
		}
		text := string(doc.Marshal(recorded.Request))
		open := strings.Count(text, Any) + strings.Count(text, redact.Mark)
		if open < fewest {
			fewest, places = open, nil
		}
		if open == fewest {
			places = append(places, i)
		}
	}
	return places
}

// mostShown bounds the differences that a miss lists, and the length of each value in them.
const mostShown, longestShown = 5, 120

// Nearest says which exchange is most like x, and how the two differ.
func (t *Tape) Nearest(x *Exchange) string {
	const mostCounted = 100
	nearest, least := -1, []difference(nil)
	for i, recorded := range t.Exchanges {
		var found []difference
		differences("", recorded.subject(), x.subject(), func(p difference) bool {
			found = append(found, p)
			return len(found) < mostCounted
		})
		if nearest < 0 || closer(recorded, t.Exchanges[nearest], x, len(found) < len(least)) {
			nearest, least = i, found
		}
	}
	if nearest < 0 {
		return "the tape is empty"
	}
	recorded := t.Exchanges[nearest]
	text := fmt.Sprintf("the nearest is exchanges[%d], %s", nearest, recorded)
	if recorded.Tool != x.Tool {
		return "it has none of that tool; " + text
	}
	var said []string
	for _, p := range least[:min(len(least), mostShown)] {
		said = append(said, p.String())
	}
	if len(least) > mostShown {
		said = append(said, "more differs")
	}
	return text + ": " + strings.Join(said, "; ")
}

// closer reports whether a is nearer to x than b is. The same tool counts for more than any number of differences.
func closer(a, b, x *Exchange, fewerDifferences bool) bool {
	if (a.Tool == x.Tool) != (b.Tool == x.Tool) {
		return a.Tool == x.Tool
	}
	return fewerDifferences
}

func (x *Exchange) subject() *doc.Object {
	all := x.Request.Copy()
	if x.Tenant != "" {
		all.Set("tenant", x.Tenant)
	}
	return all
}

// String names the tool and the request.
func (x *Exchange) String() string {
	return fmt.Sprintf("%s (%.200s)", x.Tool, strings.TrimSpace(x.Request.Str("method")+" "+x.Request.Str("path")))
}

// absent is the value of a member that is not there.
type absent struct{}

// differences tells each way in which a value is not the recorded one, for as long as tell returns true.
// It reports whether it got to the end.
func differences(path string, recorded, got any, tell func(difference) bool) bool {
	within := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	switch want := recorded.(type) {
	case *doc.Object:
		have, isObject := got.(*doc.Object)
		if _, missing := got.(absent); !isObject && (!missing || want.Len() == 0) {
			break
		}
		for name, value := range want.All() {
			if !differences(within(name), value, member(have, name), tell) {
				return false
			}
		}
		for name, value := range have.All() {
			if !want.Has(name) && !differences(within(name), absent{}, value, tell) {
				return false
			}
		}
		return true
	case []any:
		have, isList := got.([]any)
		if !isList || len(have) != len(want) {
			break
		}
		for i := range want {
			if !differences(within(strconv.Itoa(i)), want[i], have[i], tell) {
				return false
			}
		}
		return true
	default:
		if sameLeaf(recorded, got) {
			return true
		}
	}
	return tell(difference{path, recorded, got})
}

// difference is a value that is not the recorded one.
type difference struct {
	path          string
	recorded, got any
}

func (d difference) String() string {
	got, recorded := shown(d.got), shown(d.recorded)
	if got != recorded && norm.NFC.String(got) == norm.NFC.String(recorded) {
		return fmt.Sprintf("%s is %s as on the tape, but its accents are in another Unicode form", d.path, got)
	}
	return fmt.Sprintf("%s is %s, and on the tape %s", d.path, got, recorded)
}

func member(o *doc.Object, name string) any {
	if value, ok := o.Lookup(name); ok {
		return value
	}
	return absent{}
}

func sameLeaf(recorded, got any) bool {
	switch want := recorded.(type) {
	case string:
		have, isText := got.(string)
		return want == Any || want == redact.Mark || isText && (have == want || fits(want, have))
	case json.Number:
		have, isNumber := got.(json.Number)
		return isNumber && (have == want || bytes.Equal(doc.Canonical(want), doc.Canonical(have)))
	}
	return recorded == got // a boolean, null or absent
}

// fits reports whether a text is the recorded one, where Any and a mask stand for anything.
func fits(recorded, text string) bool {
	pieces := strings.Split(strings.ReplaceAll(recorded, redact.Mark, Any), Any)
	text, ok := strings.CutPrefix(text, pieces[0])
	if !ok || len(pieces) == 1 {
		return false
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, pieces[len(pieces)-1])
}

func shown(v any) string {
	if _, missing := v.(absent); missing {
		return "absent"
	}
	text := doc.Marshal(v)
	if len(text) > longestShown {
		return strings.ToValidUTF8(string(text[:longestShown]), "") + "…"
	}
	return string(text)
}
