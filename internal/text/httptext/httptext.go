// Package httptext reads and writes the small pieces of text that HTTP defines.
package httptext

import (
	"fmt"
	"net/http"
	"strings"
)

// MediaType returns a Content-Type in lower case, without its parameters.
func MediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// IsToken reports whether s may be a method or a header's name (RFC 9110).
func IsToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// Status returns a code with its standard phrase, if it has one. A server's own phrase could say anything.
func Status(code int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
}
