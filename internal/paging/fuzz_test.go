package paging

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/text/doc"
)

// The next link is found among others, whatever their targets and quoted titles hold.
func FuzzNextLink(f *testing.F) {
	f.Add("https://example.com/a?ids=1,2;x&page=2", "page two")
	f.Add("/a", `a <b>, "c"; rel=next`)
	f.Fuzz(func(t *testing.T, target, title string) {
		if got := nextLink(title); !strings.Contains(title, got) {
			t.Fatalf("%q is not in the header", got)
		}
		if strings.ContainsAny(target, "<>") {
			return
		}
		title = `; title="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(title) + `"`
		previous, next := "</previous>"+title+`; rel="prev"`, "<"+target+">"+title+`; rel="next"`
		for _, values := range [][]string{{next}, {previous + ", " + next}, {next + "," + previous}, {previous, next}} {
			if got := nextLink(values...); got != strings.TrimSpace(target) {
				t.Fatalf("got %q from %q", got, values)
			}
		}
		if got := nextLink(previous); got != "" {
			t.Fatalf("got %q from %q", got, previous)
		}
	})
}

func nextLink(values ...string) string {
	next, _, _ := readLinks(strings.Join(values, ", "))
	return next
}

// Any JSON is parted as encoding/json parts it, and can be read for signs.
func FuzzParts(f *testing.F) {
	f.Add([]byte(`[1, "a,\\\"]", {"b":[{}]} , []]`))
	f.Add([]byte(`{"":{"next":{"href":""}},"links":[{"rel":"next","href":1}],"data":{"context":1,"items":[]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if text = bytes.TrimSpace(text); !json.Valid(text) {
			return
		}
		readSigns(shapeOf(text).around, map[string]string{"x-next": string(text)})
		var want []json.RawMessage
		if !isArray(text) || json.Unmarshal(text, &want) != nil {
			return
		}
		same := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
		if got := slices.Collect(doc.Parts(text)); !slices.EqualFunc(got, want, same) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
