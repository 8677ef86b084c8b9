// Package tape is the file that ERRAND_RECORD writes and ERRAND_REPLAY reads: its format, what is kept out of it, and
// how a request finds its replies. docs/testing.md describes the format.
package tape

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

const (
	format      = 1
	formatField = "errand_tape"

	// MaxBody is the size of the largest reply that a tape holds, and maxTape that of the largest tape.
	MaxBody = 4 << 20
	maxTape = 32 << 20
)

// Why an exchange has no reply.
const (
	Lost     = "lost"
	Timeout  = "timeout"
	TooLarge = "too_large"
)

// Tape is the contents of a file.
type Tape struct {
	Format    int         `json:"errand_tape"`
	Exchanges []*Exchange `json:"exchanges"`
}

// Exchange is one attempt of a call, with the redirects that it followed.
type Exchange struct {
	Tool   string `json:"tool"`
	Tenant string `json:"tenant,omitempty"`
	// Request is as Describe returns it.
	Request *doc.Object `json:"request"`
	// WriteBegan is set for a read that confirms a write, whose reply is judged by that time.
	WriteBegan string   `json:"write_began,omitempty"`
	Redirects  []*Reply `json:"redirects,omitempty"`
	// It has either a Reply, or in NoReply the reason for none.
	Reply   *Reply `json:"reply,omitempty"`
	NoReply string `json:"no_reply,omitempty"`
}

// Reply has at most one of its three kinds of body.
type Reply struct {
	Status  int         `json:"status"`
	Headers *doc.Object `json:"headers,omitempty"`
	JSON    any         `json:"json,omitempty"`
	Text    string      `json:"text,omitempty"`
	Base64  string      `json:"base64,omitempty"`
}

var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|={7}|>{7})`)

// Parse reads a tape. Its error has the place and the cause.
func Parse(name string, data []byte) (*Tape, error) {
	const mend = "mend it, restore it from version control, or delete it and record it again"
	damaged := func(hint, cause string, args ...any) (*Tape, error) {
		return nil, fault.Hinted(fault.New(fault.Config, "the tape cannot be used: "+cause, args...), "%s", hint)
	}
	root, err := doc.ParseObject(name, data)
	if err != nil {
		if at := conflictMarker.FindIndex(data); at != nil {
			return damaged("resolve the conflict, or delete the tape and record it again",
				"%s:%d: it has a merge conflict", name, 1+bytes.Count(data[:at[0]], []byte("\n")))
		}
		return damaged(mend, "%w", err)
	}
	written, _ := root.Get(formatField).(json.Number)
	switch version, _ := written.Float64(); {
	case version > format:
		return damaged("upgrade errand", "%s has format %s in %s, and this errand reads format %d",
			name, written, formatField, format)
	case version != format:
		return damaged("name a file that ERRAND_RECORD wrote", `%s is not a tape: it lacks "%s": %d`,
			name, formatField, format)
	}
	t := &Tape{}
	if err := doc.Decode(root, t, "tape"); err != nil {
		return damaged(mend, "%s: %w", name, err)
	}
	if t.Exchanges == nil && root.Get("exchanges") == nil {
		return damaged(mend, "%s: it has no exchanges", name)
	}
	for i, x := range t.Exchanges {
		if err := x.check(); err != nil {
			return damaged(mend, "%s: tape.exchanges[%d]: %w", name, i, err)
		}
	}
	return t, nil
}

func (x *Exchange) check() error {
	switch {
	case x == nil || x.Tool == "":
		return errors.New("it names no tool")
	case x.Request.Str("method") == "":
		return errors.New("it has no request with a method")
	case (x.Reply == nil) == (x.NoReply == ""):
		return errors.New("it must have one of reply and no_reply")
	case !slices.Contains([]string{"", Lost, Timeout, TooLarge}, x.NoReply):
		return fmt.Errorf("no_reply must be %s, %s or %s, not %.40q", Lost, Timeout, TooLarge, x.NoReply)
	}
	for _, name := range x.Request.Keys() {
		if !slices.Contains(requestFields, name) {
			return fmt.Errorf("its request has the unknown key %.40q%s", name, fault.DidYouMean(name, requestFields))
		}
	}
	if _, err := time.Parse(time.RFC3339, x.WriteBegan); err != nil && x.WriteBegan != "" {
		return errors.New("write_began must be a time such as 2030-01-31T12:00:00Z")
	}
	for i, r := range x.Redirects {
		if r == nil || r.Status/100 != 3 {
			return fmt.Errorf("redirects[%d] must have a status from 300 to 399", i)
		} else if err := r.check(); err != nil {
			return fmt.Errorf("redirects[%d]%w", i, err)
		}
	}
	if x.Reply != nil {
		if err := x.Reply.check(); err != nil {
			return fmt.Errorf("reply%w", err)
		}
	}
	return nil
}

// check returns an error that goes on from the reply's name.
func (r *Reply) check() error {
	if r.Status < 100 || r.Status > 999 {
		return errors.New(".status must be an HTTP status")
	}
	for name, value := range r.Headers.All() {
		if _, ok := value.(string); !ok {
			return fmt.Errorf(".headers.%.40s must be a string, not %s", name, doc.Describe(value))
		}
	}
	if r.JSON != nil && r.Text+r.Base64 != "" || r.Text != "" && r.Base64 != "" {
		return errors.New(" must have only one of json, text and base64")
	}
	if _, err := base64.StdEncoding.DecodeString(r.Base64); err != nil {
		return fmt.Errorf(".base64: %w", err)
	}
	return nil
}

// indentedLevels is how deep a tape has a line for each value.
const indentedLevels = 12

// text returns the tape as it is saved.
func (t *Tape) text() []byte {
	exchanges := make([]any, len(t.Exchanges))
	for i, x := range t.Exchanges {
		var redirects []any
		for _, r := range x.Redirects {
			redirects = append(redirects, r.tree())
		}
		exchanges[i] = present("tool", x.Tool, "tenant", x.Tenant, "request", x.Request, "write_began", x.WriteBegan,
			"redirects", redirects, "reply", x.Reply.tree(), "no_reply", x.NoReply)
	}
	return doc.Indent(doc.Of(formatField, number(format), "exchanges", exchanges), indentedLevels)
}

func (r *Reply) tree() *doc.Object {
	if r == nil {
		return nil
	}
	tree := present("status", number(int64(r.Status)), "headers", r.Headers, "text", r.Text, "base64", r.Base64)
	if r.JSON != nil {
		tree.Set("json", r.JSON)
	}
	return tree
}

// present is doc.Of, less the values that are empty.
func present(pairs ...any) *doc.Object {
	o := &doc.Object{}
	for pair := range slices.Chunk(pairs, 2) {
		fields, isObject := pair[1].(*doc.Object)
		list, isList := pair[1].([]any)
		if fields.Len()+len(list) > 0 || !isObject && !isList && pair[1] != "" {
			o.Set(pair[0].(string), pair[1])
		}
	}
	return o
}

func number(n int64) json.Number { return json.Number(strconv.FormatInt(n, 10)) }
