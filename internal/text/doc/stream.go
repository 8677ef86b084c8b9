package doc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"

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
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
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
