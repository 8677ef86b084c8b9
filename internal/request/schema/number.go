package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// decimal is sign × digits × 10^exp, with no zero at either end of digits.
// The power is never multiplied out, so 1e999999999 costs nothing.
type decimal struct {
	sign   int
	digits string
	exp    int64
}

func parseDecimal(n json.Number) decimal {
	text, negative := strings.CutPrefix(string(n), "-")
	var exp int64
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		exp, _ = strconv.ParseInt(text[i+1:], 10, 62) // out of range, it saturates
		text = text[:i]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	d := decimal{sign: 1, digits: strings.TrimRight(padded, "0")}
	if d.digits == "" {
		return decimal{}
	}
	if negative {
		d.sign = -1
	}
	d.exp = exp + int64(len(padded)-len(d.digits)-len(fraction))
	return d
}

func (d decimal) compare(e decimal) int {
	if d.sign != e.sign {
		return cmp.Compare(d.sign, e.sign)
	}
	magnitude := cmp.Compare(d.exp+int64(len(d.digits)), e.exp+int64(len(e.digits)))
	return d.sign * cmp.Or(magnitude, strings.Compare(d.digits, e.digits))
}

func (d decimal) multipleOf(m decimal) bool {
	if d.sign == 0 || m.sign == 0 {
		return true
	}
	if d.exp < m.exp { // d's digits would have to end in a zero
		return false
	}
	modulus, _ := new(big.Int).SetString(m.digits, 10)
	rest, part := new(big.Int), new(big.Int)
	// In pieces, since reading a long number whole takes quadratic time.
	for digits := d.digits; digits != ""; {
		n := (len(digits)-1)%18 + 1
		piece, _ := strconv.ParseInt(digits[:n], 10, 64)
		rest.Mul(rest, part.SetInt64(1e18)).Add(rest, part.SetInt64(piece)).Mod(rest, modulus)
		digits = digits[n:]
	}
	part.Exp(big.NewInt(10), big.NewInt(d.exp-m.exp), modulus)
	return rest.Mul(rest, part).Mod(rest, modulus).Sign() == 0
}

// fingerprint appends bytes that are equal for equal values. Unlike
// doc.Canonical it takes files, each of which equals only itself.
func fingerprint(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil, bool:
		return fmt.Append(b, v)
	case string:
		return strconv.AppendQuote(b, v)
	case json.Number:
		return fmt.Append(b, parseDecimal(v))
	case []any:
		b = append(b, '[')
		for _, e := range v {
			b = append(fingerprint(b, e), ',')
		}
		return append(b, ']')
	case *doc.Object:
		b = append(b, '(')
		for _, k := range slices.Sorted(slices.Values(v.Keys())) {
			b = fingerprint(strconv.AppendQuote(b, k), v.Get(k))
		}
		return append(b, ')')
	}
	return fmt.Appendf(b, "%p", v)
}

func equal(a, b any) bool {
	if s, ok := a.(string); ok {
		return s == b
	}
	return typeOf(a) == typeOf(b) && string(fingerprint(nil, a)) == string(fingerprint(nil, b))
}

// Plain writes a whole number with neither a point nor an exponent, unless that would be very long.
func Plain(n json.Number) json.Number {
	const mostZeros = 40
	switch d := parseDecimal(n); {
	case d.sign == 0:
		return "0"
	case d.exp < 0 || d.exp > mostZeros:
		return n
	case d.sign < 0:
		return json.Number("-" + d.digits + strings.Repeat("0", int(d.exp)))
	default:
		return json.Number(d.digits + strings.Repeat("0", int(d.exp)))
	}
}

// Compare orders two numbers exactly, however large their exponents.
func Compare(a, b json.Number) int { return parseDecimal(a).compare(parseDecimal(b)) }
