// Package redact keeps secrets out of what errand prints and stores.
package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
)

// Mark stands where a secret was.
const Mark = "[REDACTED]"

// shortest is the least length that is looked for in text. Anything shorter
// turns up by chance, and masking it would corrupt replies.
const shortest = 6

// Secret is text that formats and marshals as Mark. Convert it to a string to use it.
type Secret string

func (Secret) String() string { return Mark }

// GoString covers %#v.
func (Secret) GoString() string { return Mark }

// MarshalText covers JSON.
func (Secret) MarshalText() ([]byte, error) { return []byte(Mark), nil }

// Sealed is a secret on its way into an encrypted record: it formats as Mark,
// but marshals as itself.
type Sealed string

func (Sealed) String() string { return Mark }

// GoString covers %#v.
func (Sealed) GoString() string { return Mark }

// Set masks some secrets in each encoding that they may have been sent or
// echoed in. The zero value masks nothing.
type Set struct{ forms [][]byte }

// With returns a set that masks these secrets too.
func (s Set) With(secrets ...Secret) Set {
	forms := slices.Clone(s.forms)
	for _, secret := range secrets {
		text := string(secret)
		if len(text) < shortest {
			continue
		}
		for _, sent := range encodings(text) {
			for _, form := range inJSON(sent) {
				if !slices.ContainsFunc(forms, func(f []byte) bool { return string(f) == form }) {
					forms = append(forms, []byte(form))
				}
			}
		}
	}
	// Longest first, so that a secret that holds another goes whole.
	slices.SortStableFunc(forms, func(a, b []byte) int { return len(b) - len(a) })
	return Set{forms}
}

// encodings returns text as it may stand in a request, or in a page that quotes one.
func encodings(text string) []string {
	all := []string{text, base64.RawStdEncoding.EncodeToString([]byte(text))}
	query := url.QueryEscape(text)
	if query == text {
		return all
	}
	strict := strings.ReplaceAll(query, "+", "%20")
	inPath := strings.ReplaceAll(strict, "%3A", ":")
	return slices.Concat(all, inJSON(text)[1:], []string{
		query, strict, inPath, url.PathEscape(text), (&url.URL{Path: text}).EscapedPath(),
		url.QueryEscape(strict), url.QueryEscape(inPath),
		html.EscapeString(text), strings.ReplaceAll(html.EscapeString(text), "&#34;", "&quot;"),
	})
}

// inJSON returns text as it is, and as common JSON writers escape it.
func inJSON(text string) []string {
	mayBeEscaped := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&=+`, r) }
	if !strings.ContainsFunc(text, mayBeEscaped) {
		return []string{text}
	}
	quoted, _ := json.Marshal(text) // a string always marshals
	htmlSafe := string(quoted[1 : len(quoted)-1])
	plain := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(htmlSafe)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit > '~' {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		} else {
			ascii.WriteByte(byte(unit))
		}
	}
	return []string{text, htmlSafe, plain, ascii.String(), strings.ReplaceAll(plain, "/", `\/`),
		strings.ReplaceAll(htmlSafe, "=", `\u003d`), strings.ReplaceAll(plain, "+", `\u002B`)}
}

// Bytes returns b with every secret masked. It is b itself if there was none.
func (s Set) Bytes(b []byte) []byte {
	for _, form := range s.forms {
		if bytes.Contains(b, form) {
			b = bytes.ReplaceAll(b, form, []byte(Mark))
		}
	}
	return b
}

// String is Bytes for text.
func (s Set) String(text string) string {
	for _, form := range s.forms {
		text = strings.ReplaceAll(text, string(form), Mark)
	}
	return text
}

// Writer masks a stream. It holds back only what may be the start of a secret;
// Close writes that out, and does not close w.
func (s Set) Writer(w io.Writer) io.WriteCloser { return &writer{set: s, to: w} }

type writer struct {
	set  Set
	to   io.Writer
	held []byte
}

func (w *writer) Write(p []byte) (int, error) {
	b := p
	if len(w.held) > 0 {
		b = append(w.held, p...)
	}
	b = w.set.Bytes(b)
	keep := 0
	for _, form := range w.set.forms {
		for n := min(len(form)-1, len(b)); n > keep; n-- {
			if bytes.HasSuffix(b, form[:n]) {
				keep = n
			}
		}
	}
	w.held = bytes.Clone(b[len(b)-keep:])
	if len(b) == keep {
		return len(p), nil
	}
	_, err := w.to.Write(b[:len(b)-keep])
	return len(p), err
}

func (w *writer) Close() error {
	if len(w.held) == 0 {
		return nil
	}
	_, err := w.to.Write(w.held)
	w.held = nil
	return err
}
