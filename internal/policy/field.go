package policy

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/request"
)

// field is a name or a dotted path, in steps. a[0].b is a.0.b, and a[] is a.*.
type field struct {
	written string
	steps   []string
}

// The fields that are no part of the request.
const (
	tenantField = "$tenant"
	callerField = "$caller"
)

func (f *field) ofCall() bool {
	return f != nil && (f.written == tenantField || f.written == callerField)
}

func stepsOf(name string) []string {
	if strings.Contains(name, "[") {
		name = strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(name, "[]", ".*"), "[", "."), "]", "")
	}
	return strings.Split(name, ".")
}

func (r reader) field(key string) *field {
	f := &field{r.text(key), stepsOf(strings.TrimSpace(r.text(key)))}
	if name := strings.TrimSpace(f.written); name == tenantField || name == callerField {
		f.written = name
	}
	if slices.Contains(f.steps, "") {
		r.failf("%s must be a name or a path such as body.items.*.amount, not %q", r.at(key), f.written)
	}
	return f
}

// found is what a field leads to.
type found struct {
	kind  kind
	value any
	parts []found
	err   error
	// printed is set for an object, and gives its text, made once for all the rules that ask.
	printed func() (string, error)
}

type kind int

const (
	missing kind = iota
	one
	unreadable
	// places: the provider will read one of the parts, and which is not known.
	places
	// items: a list stands where the rule expects one value.
	items
	// elements: the rule says *.
	elements
)

func several(k kind, parts []found) found {
	switch len(parts) {
	case 0:
		return found{}
	case 1:
		return parts[0]
	}
	return found{kind: k, parts: parts}
}

// present returns f without the places that hold nothing.
func (f found) present() found {
	if len(f.parts) == 0 {
		return f
	}
	var parts []found
	for _, part := range f.parts {
		if part = part.present(); part.kind != missing {
			parts = append(parts, part)
		}
	}
	return several(f.kind, parts)
}

// lookup finds fields in one request.
type lookup struct {
	view *request.View
	call Call
	// Many rules name the same field, and a body may be large.
	known  map[string]found
	opened map[*request.Blob]found
}

func (l *lookup) find(f *field) found {
	if known, ok := l.known[f.written]; ok {
		return known
	}
	if l.known == nil {
		l.known = map[string]found{}
	}
	if f.ofCall() {
		l.known[f.written] = l.call.field(f.written)
	} else {
		l.known[f.written] = l.follow(f.steps)
	}
	return l.known[f.written]
}

func (l *lookup) follow(steps []string) found {
	section, rest := steps[0], steps[1:]
	if len(rest) == 0 || !isSection(section) {
		return l.anywhere(steps)
	}
	f := l.within(section, rest)
	// Many servers merge the query with the body, so a value put in the wrong one may still be read.
	other := "params"
	if section == "params" {
		other = "body"
	}
	if (section == "body" || section == "params" && l.view.Form) && rest[0] != "*" && !l.declares(other, rest) {
		if stray := l.within(other, rest).present(); stray.kind != missing {
			return several(places, []found{f, stray})
		}
	}
	return f
}

func isSection(name string) bool { return name == "params" || name == "headers" || name == "body" }

// anywhere looks for a flat field in every section. A value in a place where the
// provider does not expect it can make a rule fire, but never stands in for one
// that is missing: an extra header must not satisfy "channel is required".
func (l *lookup) anywhere(steps []string) found {
	sections := []string{"params", "headers", "body"}
	declared := slices.ContainsFunc(sections, func(s string) bool { return l.declares(s, steps) })
	var parts []found
	atHome := false
	for _, section := range sections {
		if section == steps[0] {
			if whole := l.within(section, nil); whole.kind != missing {
				parts, atHome = append(parts, whole), atHome || !declared
			}
		}
		f := l.within(section, steps)
		home := l.declares(section, steps) || !declared && (section != "headers" || strings.Contains(steps[0], "-"))
		switch held := f.present(); {
		case held.kind == missing, held.kind == unreadable && (!home && !l.view.Form || isSection(steps[0])):
		case home:
			parts, atHome = append(parts, f), true
		default:
			parts = append(parts, held)
		}
	}
	if !atHome {
		parts = append(parts, found{})
	}
	return several(places, parts)
}

func (l *lookup) declares(section string, steps []string) bool {
	return l.view.Declares(section, func(name string) bool {
		if section == "headers" {
			return sameHeader(name, steps[0])
		}
		n, exact := spans(name, steps)
		return n > 0 && exact
	})
}

func (l *lookup) within(section string, steps []string) found {
	switch {
	case section == "params":
		return l.walk(l.view.Params, steps, 0)
	case section == "body" && !l.view.HasBody:
		return found{}
	case section == "body" && l.view.Mislabelled && len(steps) > 0:
		return several(places, []found{l.walk(l.view.Body, steps, 0), {}})
	case section == "body":
		return l.walk(l.view.Body, steps, 0)
	case len(steps) == 0 || steps[0] == "*":
		return l.walk(l.view.Headers, steps, 0)
	}
	var parts []found
	exact := false
	for name, v := range l.view.Headers.All() {
		if sameHeader(name, steps[0]) {
			parts, exact = append(parts, l.walk(v, steps[1:], 0)), exact || strings.EqualFold(name, steps[0])
		}
	}
	if !exact {
		parts = append(parts, found{})
	}
	return several(places, parts)
}

// sameHeader compares names as gateways that confuse _ with - do.
func sameHeader(a, b string) bool {
	return len(a) == len(b) && strings.EqualFold(strings.ReplaceAll(a, "_", "-"), strings.ReplaceAll(b, "_", "-"))
}
