package batch

import (
	"bytes"
	"testing"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// A resumed batch knows a line by its number, so each must be that line of the file, and none lost.
func FuzzLines(f *testing.F) {
	for _, seed := range []string{
		"{\"tool\":\"a\",\"args\":{\"n\":1.0},\"key\":\"k\"}\r\n\r\n{\"tool\":\"b\"}", "[\n{}]",
		"\xff\xfe{\x00}\x00\n\x00", "{\"tool\":1}\n{\"tool\":\"a\",\"key\":\"\"}\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, _ := doc.Text(data)
		lines := bytes.Split(text, []byte("\n"))
		for line, err := range Lines(bytes.NewReader(data)) {
			if err != nil {
				return
			}
			if want := bytes.TrimSpace(lines[line.Number-1]); !bytes.Equal(line.bytes, want) {
				t.Fatalf("line %d is %q, want %q", line.Number, line.bytes, want)
			}
			lines[line.Number-1] = nil
			if c, err := line.Call(); err == nil && c.Tool == "" ||
				err != nil && fault.From(err, fault.Internal).Category != fault.Validation {
				t.Fatalf("line %d gives %+v, %v", line.Number, c, err)
			}
		}
		if left := bytes.TrimSpace(bytes.Join(lines, []byte("\n"))); len(left) > 0 {
			t.Fatalf("%q was lost", left)
		}
	})
}
