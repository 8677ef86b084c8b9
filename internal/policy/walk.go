package policy

import (
	"encoding/json"
	"strconv"
	"strings"
	"sync"

	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

// spans returns how many steps a key stands for: one, or more if it is spelt
// like page.size or items[0][price]. It is exact if every server would read it
// so, which is not true of Amount or amount[] for amount.
func spans(key string, steps []string) (n int, exact bool) {
	if strings.EqualFold(key, steps[0]) {
		return 1, key == steps[0]
	}
	bracketed := strings.Contains(key, "[")
	if !bracketed && (len(steps) == 1 || !strings.Contains(key, ".")) {
		return 0, false
	}
	own := stepsOf(key)
	n, exact = min(len(own), len(steps)), len(own) <= len(steps)
	for i, step := range steps[:n] {
		if step != "*" && !strings.EqualFold(own[i], step) || !bracketed && len(own) > n {
			return 0, false
		}
		exact = exact && (step == "*" || own[i] == step)
	}
	return n, exact
}

// walk follows steps from v. idle counts the levels passed since a step was
// last taken, which only a recursive schema makes endless.
func (l *lookup) walk(v any, steps []string, idle int) found {
	if len(steps) == 0 {
		f := found{kind: one, value: v}
		if _, isObject := v.(*doc.Object); isObject {
			f.printed = sync.OnceValues(func() (string, error) {
				whole, err := loaded(v)
				return text(whole), err
			})
		}
		return f
	}
	var inside any
	var err error
	switch v := v.(type) {
	case *doc.Object:
		return l.members(v, steps)
	case []any:
		return l.list(v, steps, idle)
	case string:
		inside, err = request.Embedded(v)
	case *request.Blob:
		if about, ok := aboutBlob(v, steps[0]); ok {
			return l.walk(about, steps[1:], 0)
		}
		inside, err = l.open(v)
	case request.Shape:
		if v.Free() || idle > 8 {
			return found{kind: one, value: v}
		}
		inside, err = v.Open()
	}
	switch {
	case err != nil:
		return found{kind: unreadable, err: err}
	case inside != nil:
		return l.walk(inside, steps, idle+1)
	case steps[0] == "*" || steps[0] == "0": // a form cannot tell one value from a list of one
		return l.walk(v, steps[1:], 0)
	}
	return found{}
}

func (l *lookup) open(b *request.Blob) (any, error) {
	f, ok := l.opened[b]
	if !ok {
		if l.opened == nil {
			l.opened = map[*request.Blob]found{}
		}
		f.value, f.err = b.Open()
		l.opened[b] = f
	}
	return f.value, f.err
}

func aboutBlob(b *request.Blob, name string) (any, bool) {
	size := json.Number(strconv.FormatInt(b.Size(), 10))
	v, ok := doc.Of("filename", b.Filename, "content_type", b.ContentType, "bytes", size).Lookup(name)
	return v, ok && (b.Filename != "" || name == "bytes")
}

func (l *lookup) members(o *doc.Object, steps []string) found {
	var parts []found
	if steps[0] == "*" {
		// The object may be the lone element of a list that was not written as one.
		if lone := l.walk(o, steps[1:], 0); len(steps) > 1 && steps[1] != "*" && lone.present().kind != missing {
			parts = append(parts, lone)
		}
		alone := len(parts) > 0
		for _, v := range o.All() {
			if f := l.walk(v, steps[1:], 0); !alone || f.kind != missing {
				parts = append(parts, f)
			}
		}
		return several(elements, parts)
	}
	// Some servers read a key in any case, and some do not.
	spelt, k := false, places
	for key, v := range o.All() {
		if n, exact := spans(key, steps); n > 0 {
			parts, spelt = append(parts, l.walk(v, steps[n:], 0)), spelt || exact
			if strings.Contains(key, "[") {
				k = items
			}
		}
	}
	if !spelt && len(parts) > 0 {
		parts = append(parts, found{})
	}
	return several(k, parts)
}

func (l *lookup) list(list []any, steps []string, idle int) found {
	if i, err := strconv.Atoi(steps[0]); err == nil {
		if i < 0 || i >= len(list) {
			return found{}
		}
		return l.walk(list[i], steps[1:], 0)
	}
	k := items
	if steps[0] == "*" {
		k, steps, idle = elements, steps[1:], 0
	}
	parts := make([]found, len(list))
	for i, e := range list {
		parts[i] = l.walk(e, steps, idle)
	}
	return several(k, parts)
}
