// Package screen lays out text for a person. Other people's text never reaches a terminal as commands.
package screen

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Screen is where a person reads: Out has the answer, and Err what is said about it.
type Screen struct{ Out, Err io.Writer }

// Printable makes someone else's text safe for a terminal, keeping its lines.
func Printable(s string) string { return EscapeControls(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

// Line is Printable for text that must stay on one line.
func Line(s string) string { return EscapeControls(strings.Join(strings.Fields(s), " "), "") }

// EscapeControls writes control characters as escapes, but for those to keep.
func EscapeControls(s, keep string) string {
	var b strings.Builder
	for _, r := range s {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// ShellQuote makes text one word for a POSIX shell.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Clip shortens s to n characters.
func Clip(s string, n int) string {
	if r := []rune(s); len(r) > n {
		return string(r[:n-1]) + "…"
	}
	return s
}

// Table aligns rows for a person. Every cell is made printable.
type Table struct {
	w       *tabwriter.Writer
	aligned *bytes.Buffer
	to      io.Writer
}

// Table starts a table on Out.
func (s Screen) Table(headings ...any) Table {
	aligned := &bytes.Buffer{}
	t := Table{tabwriter.NewWriter(aligned, 0, 4, 2, ' ', 0), aligned, s.Out}
	if len(headings) > 0 {
		t.Row(headings...)
	}
	return t
}

// Row adds a row.
func (t Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, c := range cells {
		texts[i] = Line(fmt.Sprint(c))
	}
	fmt.Fprintln(t.w, strings.Join(texts, "\t"))
}

// Flush writes the table. It trims the padding before an empty last cell only once the rows are
// aligned, since a row with fewer tabs would end its column.
func (t Table) Flush() error {
	if err := t.w.Flush(); err != nil {
		return err
	}
	var text []byte
	for row := range bytes.Lines(t.aligned.Bytes()) {
		text = append(append(text, bytes.TrimRight(row, " \n")...), '\n')
	}
	t.aligned.Reset()
	_, err := t.to.Write(text)
	return err
}

// Count gives "1 retry" or "2 retries".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Brief fits a description into a table's last column.
func Brief(text string) string { return cmp.Or(Clip(Line(text), 70), "-") }

// YesNo words a flag.
func YesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

// Warn prints the first warnings and the last, which is the latest found.
func (s Screen) Warn(warnings []string) {
	const most = 12
	for n, w := range warnings {
		if last := len(warnings) - 1; n < most || n == last {
			fmt.Fprintf(s.Err, "warning: %s\n", Clip(Line(w), 600))
		} else if n == most {
			fmt.Fprintf(s.Err, "warning: %d more are shown by --json\n", last-most)
		}
	}
}
