package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// writeJSON writes v on one line.
func writeJSON(w io.Writer, v any) error { return encodeJSON(w, v, false) }

// printJSON writes v to standard output, indented if a person is reading.
func (a *app) printJSON(v any) error { return encodeJSON(a.stdout, v, true) }

func encodeJSON(w io.Writer, v any, indent bool) error {
	text, err := doc.Encode(v)
	if err != nil {
		return err
	}
	if isTerminal(w) { // JSON escapes only some controls; the rest can stand only in strings
		var laidOut bytes.Buffer
		if indent && json.Indent(&laidOut, text, "", "  ") == nil {
			text = laidOut.Bytes()
		}
		text = []byte(screen.EscapeControls(string(text), "\n"))
	}
	_, err = w.Write(text)
	return err
}

func (a *app) screen() screen.Screen { return screen.Screen{Out: a.stdout, Err: a.stderr} }

func (a *app) table(headings ...any) screen.Table { return a.screen().Table(headings...) }

// printableWriter is printable for a stream, whose pieces may end inside a character.
type printableWriter struct {
	to   io.Writer
	held []byte
}

func (w *printableWriter) Write(p []byte) (int, error) {
	text := append(w.held, p...)
	end := len(text)
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				end = i
			}
			break
		}
	}
	w.held = bytes.Clone(text[end:])
	_, err := io.WriteString(w.to, screen.Printable(string(text[:end])))
	return len(p), err
}

// printRecord prints v as JSON, or for a person as a field to a line.
func (a *app) printRecord(v any) error {
	if a.json {
		return a.printJSON(v)
	}
	fields, err := doc.From(v)
	if err != nil {
		return err
	}
	t := a.table()
	for name, value := range fields.(*doc.Object).All() {
		if _, isText := value.(string); !isText {
			value = string(doc.Marshal(value))
		}
		t.Row(name, value)
	}
	return t.Flush()
}

// orEmpty makes a list print as [] rather than null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
