package doc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Long text is passed on in pieces of about this size.
const piece = 64 << 10

// WriteCanonical is Canonical that holds only a piece at a time. to must be a writer that cannot fail, such as a hash.
func WriteCanonical(to io.Writer, v any) {
	_, _ = to.Write(writer{canonical: true, to: to}.append(nil, v, 0))
}

// WriteAround writes valid JSON without its white space, between two other texts.
// It makes no copy of a long one, and only one write of a short one.
func WriteAround(to io.Writer, before, text, after []byte) error {
	w := bufio.NewWriterSize(to, min(len(before)+len(text)+len(after), piece))
	_, _ = w.Write(before) // Flush reports the first failure
	start := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i)
		case ' ', '\t', '\r', '\n':
			writePieces(w, text[start:i])
			start = i + 1
		}
	}
	writePieces(w, text[start:])
	_, _ = w.Write(after)
	return w.Flush()
}

// writePieces keeps each write short, since a writer may have a deadline for each.
func writePieces(w *bufio.Writer, text []byte) {
	for part := range slices.Chunk(text, piece) {
		_, _ = w.Write(part) // Flush reports the first failure
	}
}

// UnmarshalAround is json.Unmarshal of an object, but for one member, which
// may be long. That is returned as a part of text, or nil if it is not there.
func UnmarshalAround(text []byte, name string, into any) (json.RawMessage, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true))
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() == '"'; {
		key, _ := dec.ReadToken() // the next read has the same error
		found := key.String() == name
		var value jsontext.Value
		if value, err = dec.ReadValue(); found && err == nil {
			end := int(dec.InputOffset())
			start := end - len(value)
			return text[start:end:end], json.Unmarshal(slices.Concat(text[:start], []byte("null"), text[end:]), into)
		}
	}
	return nil, json.Unmarshal(text, into)
}

// Parts yields the elements of a valid JSON array, or an object's names and values by turns, where they are in text.
func Parts(text json.RawMessage) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		for i, start, depth := 1, 1, 0; i < len(text); i++ {
			switch c := text[i]; {
			case c == '"':
				i = endOfString(text, i)
			case c == '{' || c == '[':
				depth++
			case depth > 0 && (c == '}' || c == ']'):
				depth--
			case depth == 0 && (c == ',' || c == ':' || c == '}' || c == ']'):
				if part := bytes.TrimSpace(text[start:i]); len(part) > 0 && !yield(slices.Clip(part)) {
					return
				}
				start = i + 1
			}
		}
	}
}

// Compact returns valid JSON without its white space. That is text itself if it has none.
func Compact(text []byte) []byte {
	spaces := 0
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			i = endOfString(text, i)
		} else if text[i] <= ' ' {
			spaces++
		}
	}
	if trimmed := bytes.TrimSpace(text); len(trimmed) == len(text)-spaces {
		return trimmed
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(text)-spaces))
	_ = WriteAround(compact, nil, text, nil) // a buffer takes everything
	return compact.Bytes()
}

// Quote returns text as a JSON string.
func Quote(text []byte) []byte {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, quotedSize(text)), text) // it replaces invalid UTF-8
	return quoted
}

// Unquote returns the text of a valid JSON string, which is a part of it unless it has escapes.
func Unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // it replaces invalid UTF-8
	return text
}

// DecodeQuoted is utf8.DecodeRune for what stands between the quotes of a valid JSON string.
func DecodeQuoted(text []byte) (c rune, width int) {
	switch {
	case len(text) == 0 || text[0] != '\\':
		return utf8.DecodeRune(text)
	case text[1] != 'u':
		return rune("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, text[1])]), 2
	}
	unit := func(escape []byte) rune {
		n, _ := strconv.ParseUint(string(escape[2:6]), 16, 16) // the string is valid
		return rune(n)
	}
	if c = unit(text); !utf16.IsSurrogate(c) {
		return c, 6
	}
	if bytes.HasPrefix(text[6:], []byte(`\u`)) {
		if c = utf16.DecodeRune(c, unit(text[6:])); c != utf8.RuneError {
			return c, 12
		}
	}
	return utf8.RuneError, 6
}

// quotedSize counts the usual escapes, since a buffer that is a little short is copied whole.
func quotedSize[T string | []byte](text T) int {
	size := len(text) + len(`""`)
	for i := 0; i < len(text) && len(text) >= piece; i++ {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			size++
		}
	}
	return size
}
