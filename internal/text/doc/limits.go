package doc

import (
	"bytes"
	"fmt"
	"strings"
)

// Arithmetic on a number takes time that grows with the square of its length,
// and exponents are compared as int64.
const (
	maxNumberLength   = 4096
	maxExponentDigits = 18
)

// MaxReplyDepth is the deepest reply, or output of a filter, that is passed on as JSON.
// It leaves room for envelopes below the 1,000 levels at which common parsers give up.
const MaxReplyDepth = 500

// NumberError names the limit that a number is past. It does not quote the number.
type NumberError string

func (e NumberError) Error() string { return string(e) }

// CheckNumber refuses the text of a number that is past the limits.
func CheckNumber(text string) error {
	if len(text) <= maxExponentDigits {
		return nil
	}
	if len(text) > maxNumberLength {
		return NumberError(fmt.Sprintf("a number is longer than the limit of %d characters", maxNumberLength))
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 && len(strings.TrimLeft(text[i+1:], "+-0")) > maxExponentDigits {
		return NumberError(fmt.Sprintf("a number's exponent is longer than the limit of %d digits", maxExponentDigits))
	}
	return nil
}

// NestedDeeper reports whether valid JSON has more than limit levels.
func NestedDeeper(text []byte, limit int) bool {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= limit {
		return false
	}
	depth := 0
	for i := 0; i < len(text) && depth <= limit; i++ {
		switch text[i] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case '"':
			i = endOfString(text, i)
		}
	}
	return depth > limit
}
