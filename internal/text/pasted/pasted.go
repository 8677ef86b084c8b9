// Package pasted names what a web page or a word processor leaves in text, which parsers' own messages do not.
package pasted

import "strings"

// Cause returns words to add to the error for a line, in parentheses after a space, or "" if it shows no such cause.
func Cause(line string) string {
	switch {
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		return " (remove the Markdown fence)"
	case strings.ContainsAny(line, "“”‘’"):
		return " (it has curled quotes; type plain ones)"
	case strings.Contains(line, "\u00a0"):
		return " (it has a no-break space; type a plain one)"
	}
	return ""
}

// CauseAt is Cause for one line of a text. The first is 1.
func CauseAt(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return Cause(line)
		}
	}
	return ""
}
