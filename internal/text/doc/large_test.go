package doc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func longRecords() string {
	wide := ""
	for i := range 2 * scanLimit {
		wide += fmt.Sprintf(`"k%d":%d,`, i, i%3)
	}
	var list []string
	for i := range 2 * longList {
		list = append(list, fmt.Sprintf(`{"id":%d,"text":"a,]\"%d","same":"1","n":1,"in":[[],{%s"z":null}]}`, i, i%7, wide))
	}
	return "[" + strings.Join(list, ",") + "]"
}

func TestALargeTextIsReadAsASmallOneIs(t *testing.T) {
	text := longRecords()
	v, err := ParseJSON("text", []byte(text))
	if err != nil || string(Marshal(v)) != text {
		t.Fatalf("it is not written as it was read: %v", err)
	}
	var streamed bytes.Buffer
	if WriteCanonical(&streamed, v); !bytes.Equal(streamed.Bytes(), Canonical(v)) {
		t.Error("WriteCanonical differs from Canonical")
	}
	for broken, want := range map[string]string{
		text[:len(text)-1]:                     "ends too soon",
		text[:len(text)-1] + ",]":              "no trailing comma",
		text[:len(text)-1] + `,{"a":1,"a":2}]`: "duplicate key",
		text + "]":                             "more text follows",
		strings.Repeat("[", largeText):         "nested deeper",
	} {
		if _, err := ParseJSON("text", []byte(broken)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRecordsThatShareKeysChangeApart(t *testing.T) {
	v, _ := ParseJSON("text", []byte(longRecords()))
	wide := func(i int) *Object { return v.([]any)[i].(*Object).List("in")[1].(*Object) }
	want, copied := string(Marshal(wide(3))), wide(1).Copy()
	wide(0).Delete("k0")
	wide(1).Set("new", true)
	wide(2).Set("k1", true)
	for _, o := range []*Object{wide(3), copied} {
		if got := string(Marshal(o)); got != want || o.Has("new") || o.Get("k1") != json.Number("1") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if wide(0).Has("k0") || !wide(1).Bool("new") || !wide(2).Bool("k1") {
		t.Error("a change was lost")
	}
}

func TestAroundALongMember(t *testing.T) {
	var spaced, written bytes.Buffer
	text := `["a \" b",` + longRecords() + `]`
	_ = json.Indent(&spaced, []byte(text), "", "\t")
	if err := WriteAround(&written, []byte(`{"a":{"data":1},"data": `), spaced.Bytes(), []byte(`,"z":2}`)); err != nil {
		t.Fatal(err)
	}
	var rest struct{ Z int }
	data, err := UnmarshalAround(written.Bytes(), "data", &rest)
	if err != nil || string(data) != text || rest.Z != 2 {
		t.Errorf("got %.40s, %v and %v", data, rest, err)
	}
	if _, err := UnmarshalAround(written.Bytes()[:written.Len()/2], "data", &rest); err == nil {
		t.Error("half a text was taken")
	}
}

func TestAStringIsReadInPlaceAsUnquoteReadsIt(t *testing.T) {
	parts := []string{``, `a`, `é`, `😀`, `\"`, `\\`, `\/`, `\b`, `\f`, `\n`, `\r`, `\t`, `\u00e9`, `\uFFFD`, `\ud83d`,
		`\uDE00`, `u0041`, "\xff"}
	for _, first := range parts {
		for _, second := range parts {
			for _, third := range parts {
				text := first + second + third
				var read []rune
				for rest := []byte(text); len(rest) > 0; {
					c, width := DecodeQuoted(rest)
					read, rest = append(read, c), rest[width:]
				}
				if want := bytes.Runes(Unquote([]byte(`"` + text + `"`))); string(read) != string(want) {
					t.Fatalf("%q is read as %q, not %q", text, read, want)
				}
			}
		}
	}
}
