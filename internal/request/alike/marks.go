package alike

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// A call with more values than this is known by its path alone.
	maxValues = 20_000
	maxMarks  = 24
)

// A mark is all the values of one kind that a field has. Lists of different lengths have different fields,
// so an item more or less is no plain difference.
type mark struct {
	kind         kind
	field, value string
}

// reader collects a call's marks.
type reader struct {
	without []request.Extra
	values  map[slot][]string
	seen    int
	// worded means that the call has some wording, and mentions holds the numbers in that.
	worded   bool
	mentions mentions
}

type slot struct {
	kind kind
	path string
}

// read returns a call's path, and its marks with the most telling first.
func read(call *request.Call, without []request.Extra) (path string, marks []mark) {
	r := &reader{without: without, values: map[slot][]string{}}
	for in := range call.Inputs(without...) {
		switch in.In {
		case tool.InPath:
			path += "\x00" + strings.Map(inPath, string(doc.Canonical(in.Value)))
		case tool.InBody:
			r.walk(field{}, in.Value, in.Schema)
		case tool.InSelection: // it changes only the reply
		case tool.InHeader: // most say how to answer, and not what to do
			if f := (field{}).member(in.Name); f.endsIn(idNames) {
				r.walk(f, in.Value, in.Schema)
			}
		default:
			r.walk(field{}.member(in.Name), in.Value, in.Schema)
		}
	}
	if r.seen > maxValues {
		return path, nil
	}
	return path, r.marks()
}

// inPath drops what one id can be written with or without.
func inPath(c rune) rune {
	if c == '"' || c == '-' {
		return -1
	}
	return unicode.ToLower(c)
}

func (r *reader) walk(f field, value any, s schema.Schema) {
	if r.seen++; r.seen > maxValues {
		return
	}
	switch v := value.(type) {
	case *doc.Object:
		for name, member := range v.All() {
			own := slices.ContainsFunc(r.without, func(e request.Extra) bool {
				return e.In == tool.InBody && e.Name == name
			})
			if r.seen <= maxValues && (f.path != "" || !own) {
				r.walk(f.member(name), member, s.Property(name))
			}
		}
	case []any:
		for i := 0; i < len(v) && r.seen <= maxValues; i++ {
			r.walk(f, v[i], s.Item(i))
		}
	case bool:
		r.add(f, aside, fmt.Sprint(v))
	case json.Number:
		r.note(f, string(v), s)
	case string:
		for _, item := range items(v) {
			r.note(f, item, s)
		}
	}
}

// items parts a short list that is written as one text, such as "U1,U2".
func items(text string) []string {
	if len(text) > maxToken || isNumber(strings.ReplaceAll(text, ",", "")) {
		return []string{text}
	}
	parts := strings.Split(text, ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
		if !isToken(parts[i]) {
			return []string{text}
		}
	}
	return parts
}

func (r *reader) note(f field, text string, s schema.Schema) {
	switch kind, value := judge(f, strings.TrimSpace(text), s); kind {
	case ignored:
	case wording:
		r.worded = true
		r.mentions.read(text)
	default:
		r.add(f, kind, value)
	}
}

func (r *reader) add(f field, k kind, value string) {
	at := slot{k, f.path}
	if k == day { // the same moment has another date in another zone
		zone, date, _ := strings.Cut(value, " ")
		at.path, value = at.path+" "+zone, date
	}
	r.values[at] = append(r.values[at], value)
}

func (r *reader) marks() (marks []mark) {
	if noun, number := r.mentions.only(); number != "" {
		r.values[slot{mention, noun}] = []string{number}
	}
	for at, values := range r.values {
		slices.Sort(values)
		marks = append(marks, mark{at.kind, fmt.Sprint(at.kind, len(values), " ", at.path),
			strings.Join(values, "\x00")})
	}
	slices.SortFunc(marks, func(a, b mark) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.field, b.field))
	})
	if r.worded || len(marks) > 0 && marks[0].kind != aside {
		marks = slices.DeleteFunc(marks, func(m mark) bool { return m.kind == aside })
	}
	return marks[:min(len(marks), maxMarks)]
}
