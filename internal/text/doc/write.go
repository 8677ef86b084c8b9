package doc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Marshal returns v as compact JSON.
func Marshal(v any) []byte { return writer{}.append(make([]byte, 0, sizeOf(v)), v, 0) }

// sizeOf returns about the length of v's compact JSON.
func sizeOf(v any) int {
	size := 2
	switch v := v.(type) {
	case string:
		return quotedSize(v)
	case json.Number:
		return len(v)
	case []any:
		for _, e := range v {
			size += sizeOf(e) + 1
		}
	case *Object:
		for i, k := range v.Keys() {
			size += len(k) + 4 + sizeOf(v.values[i])
		}
	default:
		return len("false")
	}
	return size
}

// Indent returns v as JSON for a file that people read. Values below the given
// number of levels stay on one line.
func Indent(v any, levels int) []byte {
	return append(writer{levels: levels, spaced: true}.append(nil, v, 0), '\n')
}

// Canonical returns JSON that is equal for equal values: keys are sorted, and
// 1.50, 15e-1 and 1.5 are written alike.
func Canonical(v any) []byte { return writer{canonical: true}.append(nil, v, 0) }

// MarshalJSON lets an Object be a field of a struct.
func (o *Object) MarshalJSON() ([]byte, error) { return Marshal(o), nil }

type writer struct {
	levels            int
	spaced, canonical bool
	// to, if set, takes the text as it grows.
	to io.Writer
}

func (w writer) append(b []byte, v any, depth int) []byte {
	if w.to != nil && len(b) >= piece {
		_, _ = w.to.Write(b) // see WriteCanonical
		b = b[:0]
	}
	switch v := v.(type) {
	case nil:
		return append(b, "null"...)
	case bool:
		return strconv.AppendBool(b, v)
	case string:
		b, _ = jsontext.AppendQuote(b, v) // its one error is invalid UTF-8, which it replaces
		return b
	case json.Number:
		if w.canonical {
			return append(b, canonicalNumber(string(v))...)
		}
		return append(b, v...)
	case []any:
		b = append(b, '[')
		for i, e := range v {
			b = w.append(w.separate(b, i, depth), e, depth+1)
		}
		return append(w.close(b, len(v), depth), ']')
	case *Object:
		keys := v.Keys()
		if w.canonical {
			keys = slices.Clone(keys)
			slices.Sort(keys)
		}
		b = append(b, '{')
		for i, k := range keys {
			b, _ = jsontext.AppendQuote(w.separate(b, i, depth), k)
			b = append(b, ':')
			if w.spaced {
				b = append(b, ' ')
			}
			if w.canonical {
				b = w.append(b, v.Get(k), depth+1)
			} else {
				b = w.append(b, v.values[i], depth+1)
			}
		}
		return append(w.close(b, len(keys), depth), '}')
	}
	panic(fmt.Sprintf("doc: %T is not a document value", v))
}

func (w writer) separate(b []byte, i, depth int) []byte {
	if i > 0 {
		b = append(b, ',')
	}
	if depth < w.levels {
		return append(append(b, '\n'), strings.Repeat("  ", depth+1)...)
	}
	if i > 0 && w.spaced {
		b = append(b, ' ')
	}
	return b
}

func (w writer) close(b []byte, n, depth int) []byte {
	if n > 0 && depth < w.levels {
		return append(append(b, '\n'), strings.Repeat("  ", depth)...)
	}
	return b
}

// canonicalNumber writes significant digits and an exponent. It works on the
// text, so 1e999999999 costs nothing.
func canonicalNumber(s string) string {
	if !strings.ContainsAny(s, "-.eE") && strings.Trim(s, "0") == s && s != "" {
		return s
	}
	sign := ""
	if rest, ok := strings.CutPrefix(s, "-"); ok {
		sign, s = "-", rest
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(s), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	if len(power) > maxNumberLength { // no parser here gives such a number, and reading it would take seconds
		return sign + s
	}
	if exponent := plus(power, len(digits)-len(significant)-len(fraction)); exponent != "0" {
		return sign + significant + "e" + exponent
	}
	return sign + significant
}

// plus adds to a whole number of any length, which may be left out.
func plus(number string, n int) string {
	if number != "" {
		if sum, ok := new(big.Int).SetString(number, 10); ok {
			return sum.Add(sum, big.NewInt(int64(n))).String()
		}
	}
	return strconv.Itoa(n)
}

// Encode is json.Marshal that leaves <, > and & as they are, and ends with a newline.
func Encode(v any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return text.Bytes(), err
}
