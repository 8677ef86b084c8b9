// Package batch makes a call for each line of a file, side by side, and can resume one that stopped.
package batch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

const maxLine = 16 << 20

// Text is one line of the input that is not blank.
type Text struct {
	Number  int
	bytes   []byte
	tooLong bool
}

// Call is what a line asks for.
type Call struct {
	Tool string      `json:"tool"`
	Args *doc.Object `json:"args"`
	Key  *string     `json:"key"`
}

// Lines yields the lines of r one at a time. An error ends them.
func Lines(r io.Reader) iter.Seq2[Text, error] {
	return func(yield func(Text, error) bool) {
		in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10)
		for number, first := 1, true; ; number++ {
			t, err := readLine(in)
			t.Number = number
			if err != nil && !errors.Is(err, io.EOF) { // half a line is not run
				yield(t, fault.New(fault.Validation, "line %d could not be read: %w", number, err))
				return
			}
			if len(t.bytes) > 0 || t.tooLong {
				// Some lines of an indented array would be calls by themselves, and the rest not.
				if first && (bytes.HasPrefix(t.bytes, []byte("[")) || string(t.bytes) == "{") {
					yield(t, fault.Hinted(fault.New(fault.Validation,
						"the batch is one JSON document, not JSON lines; nothing was sent"),
						"put one call on each line: `jq -c '.[]'` does that to an array, and `jq -c .` to indented objects"))
					return
				}
				if first = false; !yield(t, nil) {
					return
				}
			}
			if err != nil {
				return
			}
		}
	}
}

func readLine(in *bufio.Reader) (t Text, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = in.ReadSlice('\n')
		if t.tooLong = t.tooLong || len(t.bytes)+len(part) > maxLine; t.tooLong {
			t.bytes = nil
		} else {
			t.bytes = append(t.bytes, part...)
		}
	}
	t.bytes = bytes.TrimSpace(t.bytes)
	return t, err
}

// Call reads the line. With an error, it still names the tool if it can.
func (t Text) Call() (Call, error) {
	var c Call
	name := "line " + strconv.Itoa(t.Number)
	if t.tooLong {
		return c, fault.New(fault.Validation, "%s is longer than the limit of %d MiB", name, maxLine>>20)
	}
	o, err := doc.ParseObject(name, t.bytes)
	if err == nil {
		c.Tool = o.Str("tool")
		err = doc.Decode(o, &c, name)
	}
	switch {
	case err != nil:
	case c.Tool == "":
		err = fmt.Errorf("%s names no tool", name)
	case c.Key != nil && *c.Key == "": // an unset variable must not quietly drop the protection
		err = fmt.Errorf("%s has an empty key", name)
	default:
		return c, nil
	}
	return c, fault.Hinted(fault.New(fault.Validation, "%w", err),
		`each line is one JSON object, {"tool":…,"args":…}, with an optional "key"; for CSV, give the tool's id`)
}
