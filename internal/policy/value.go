package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/policy/quota"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// No error here quotes a value, since it may be a secret and errors are audited.

// number reads a number, or text that a provider would read as one, such as " +007.50".
func number(v any) (json.Number, bool) {
	s, isText := v.(string)
	if !isText {
		n, ok := v.(json.Number)
		return n, ok
	}
	s = strings.TrimSpace(s)
	mantissa, power := s, "0"
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		mantissa, power = s[:i], s[i+1:]
	}
	if !isDigits(strings.Replace(unsigned(mantissa), ".", "", 1)) || !isDigits(unsigned(power)) {
		return "", false
	}
	return json.Number(strings.TrimPrefix(s, "+")), true
}

func unsigned(s string) string {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:]
	}
	return s
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// rational multiplies a number out, unless that would be costly.
func rational(n json.Number) (*big.Rat, bool) {
	const most = 100
	if i := strings.IndexAny(string(n), "eE"); i >= 0 {
		if power, err := strconv.Atoi(string(n[i+1:])); err != nil || power > most || power < -most {
			return nil, false
		}
	}
	if len(n) > most {
		return nil, false
	}
	return new(big.Rat).SetString(string(n))
}

// plainNumber writes 6e2 and 600.0 as 600.
func plainNumber(n json.Number) string {
	canonical := doc.Canonical(n)
	if r, ok := rational(json.Number(canonical)); ok {
		return quota.Text(r)
	}
	return string(canonical)
}

// truth reads the spellings that servers take for a boolean.
func truth(v any) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text(v))) {
	case "true", "t", "1", "yes", "y", "on":
		return true, true
	case "false", "f", "0", "no", "n", "off", "":
		return false, true
	}
	return false, false
}

func instant(v any) (time.Time, bool) {
	s, _ := v.(string)
	s = strings.ToUpper(strings.TrimSpace(s))
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		t, err = time.Parse(time.DateOnly, s)
	}
	return t, err == nil
}

// text writes a value as Go's %v writes decoded JSON: map[a:1 b:[x y]].
func text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return string(appendText(nil, v))
}

func appendText(b []byte, v any) []byte {
	switch v := v.(type) {
	case json.Number:
		return append(b, plainNumber(v)...)
	case []any:
		b = append(b, '[')
		for i, e := range v {
			b = appendText(append(b, " "[:min(i, 1)]...), e)
		}
		return append(b, ']')
	case *doc.Object:
		b = append(b, "map["...)
		for i, key := range slices.Sorted(slices.Values(v.Keys())) {
			b = appendText(append(append(append(b, " "[:min(i, 1)]...), key...), ':'), v.Get(key))
		}
		return append(b, ']')
	}
	return fmt.Append(b, v)
}

// loaded returns v with the contents of each file in its place. v is not changed.
func loaded(v any) (_ any, err error) {
	switch v := v.(type) {
	case *request.Blob:
		return v.Text()
	case []any:
		list := make([]any, len(v))
		for i, e := range v {
			if list[i], err = loaded(e); err != nil {
				return nil, err
			}
		}
		return list, nil
	case *doc.Object:
		o := &doc.Object{}
		for key, e := range v.All() {
			if e, err = loaded(e); err != nil {
				return nil, err
			}
			o.Set(key, e)
		}
		return o, nil
	}
	return v, nil
}

// equal compares as the wire does, where 5 and "5" are one value.
func equal(a, b any) bool {
	switch b := b.(type) {
	case nil:
		return a == nil
	case []any:
		list, ok := a.([]any)
		return ok && slices.EqualFunc(list, b, equal)
	case *doc.Object:
		o, ok := a.(*doc.Object)
		differs := func(k string) bool { return !o.Has(k) || !equal(o.Get(k), b.Get(k)) }
		return ok && o.Len() == b.Len() && !slices.ContainsFunc(b.Keys(), differs)
	}
	switch a.(type) {
	case nil, []any, *doc.Object:
		return false
	}
	if want, ok := b.(bool); ok {
		have, ok := truth(a)
		return ok && have == want
	}
	if x, ok := number(a); ok {
		y, ok := number(b)
		return ok && schema.Compare(x, y) == 0
	}
	return text(a) == text(b)
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v) == ""
	case []any:
		return !slices.ContainsFunc(v, func(e any) bool { return !isEmpty(e) })
	case *doc.Object:
		return v.Len() == 0
	case *request.Blob:
		return v.Size() == 0
	}
	return v == nil
}

func compareNumbers(a, b any) (int, error) {
	x, ok := number(a)
	if !ok {
		return 0, notA("number", a)
	}
	y, ok := number(b)
	if !ok {
		return 0, errors.New("what it is compared with is not a number")
	}
	// Text that reads as a number has not met the parser's limits yet.
	if err := cmp.Or(doc.CheckNumber(string(x)), doc.CheckNumber(string(y))); err != nil {
		return 0, err
	}
	return schema.Compare(x, y), nil
}

func compareTimes(a, b any) (int, error) {
	x, ok := instant(a)
	if !ok {
		return 0, notA("time in RFC 3339", a)
	}
	y, ok := instant(b)
	if !ok {
		return 0, errors.New("what it is compared with is not a time in RFC 3339")
	}
	return x.Compare(y), nil
}

func notA(want string, v any) error {
	if _, isText := v.(string); isText {
		return fmt.Errorf("it is text that is not a %s", want)
	}
	return fmt.Errorf("it is %s, not a %s", doc.Describe(v), want)
}
