// Package dotenv reads the few variables that errand wants from a .env file
// that other programs share. Nothing is expanded, and a line that cannot be read
// matters only to whoever asks for its variable.
package dotenv

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// File holds the variables by name. Of two with one name the later wins.
type File map[string]Value

// Value is one assignment. If Err is set, it completes a sentence about the variable.
type Value struct {
	Text redact.Secret
	Line int
	Err  error
}

// Parse reads a whole file.
func Parse(data []byte) (File, error) {
	data, err := doc.Text(data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text; save it as UTF-8, or as UTF-16 with a byte order mark")
	}
	file := File{}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for n := 1; text != ""; {
		line, _, _ := strings.Cut(text, "\n")
		end := len(line)
		if left, right, ok := strings.Cut(line, "="); ok && nameIn(left) != "" {
			start := len(line) - len(strings.TrimLeft(right, blanks))
			value, length, err := read(text[start:], start > len(left)+1)
			file[nameIn(left)], end = Value{redact.Secret(value), n, err}, max(end, start+length)
		}
		n += 1 + strings.Count(text[:end], "\n")
		text = text[min(end+1, len(text)):]
	}
	return file, nil
}

const blanks = " \t\u00a0"

// nameIn returns the variable that stands before an equals sign, or "".
func nameIn(left string) string {
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if len(words) != 1 || strings.HasPrefix(words[0], "#") {
		return ""
	}
	return words[0]
}

// read returns the value at the start of text and, if it is quoted, how much of
// text it takes. spaced says that a blank stood before it.
func read(text string, spaced bool) (value string, length int, err error) {
	if text != "" && strings.ContainsRune("\"'`", rune(text[0])) {
		value, length, err = quoted(text)
		if err == nil && text[0] == '"' {
			err = checkLiteral(text[1 : 1+strings.IndexByte(text[1:], '"')])
		}
		return value, length, err
	}
	value, _, _ = strings.Cut(text, "\n")
	for i := range len(value) {
		if value[i] == '#' && (i == 0 && spaced || i > 0 && (value[i-1] == ' ' || value[i-1] == '\t')) {
			value = value[:i]
			break
		}
	}
	value = strings.TrimSpace(value)
	if strings.IndexAny(value, "“”‘’") == 0 {
		return "", 0, errors.New("stands in typographic quotes; use plain ones, or none")
	}
	return value, 0, checkLiteral(value)
}

// checkLiteral refuses a value that was plainly meant to be replaced by another.
func checkLiteral(value string) error {
	if strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}") ||
		strings.HasPrefix(value, "$(") && strings.HasSuffix(value, ")") {
		return errors.New("refers to a variable or a command, and errand expands neither; write the value itself")
	}
	return nil
}

// quoted reads a value that may span lines. A quote that closes in the middle
// of a line belongs to another value, so the lines between are not swallowed.
func quoted(text string) (value string, length int, err error) {
	var b strings.Builder
	quote := text[0]
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == quote {
			after, _, _ := strings.Cut(text[i+1:], "\n")
			if rest := strings.TrimLeft(after, blanks+";"); rest != "" && rest[0] != '#' {
				break
			}
			return b.String(), i + 1 + len(after), nil
		}
		if c == '\\' && quote == '"' && i+1 < len(text) {
			if at := strings.IndexByte(`"\$nrt`, text[i+1]); at >= 0 {
				c, i = "\"\\$\n\r\t"[at], i+1
			}
		}
		b.WriteByte(c)
	}
	return "", 0, fmt.Errorf("opens with %c and does not end with one", quote)
}
