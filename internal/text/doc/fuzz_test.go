package doc

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// What is read as JSON or YAML can be written as JSON, and reads the same again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.50e+3,"\u00e9\n",null,true],"a":{}}`, "\xff\xfe[\x001\x00]\x00", `{a: 1, b: [x, .inf, 0x1F, 1_000, 007]}`,
		"base: &b {x: 2020-09-14}\nmore:\n  <<: *b\n  y: !!float 1\n  z: |\n    text\n", "&a [*a]", "? [a]\n: b", "a: !!binary gIE=",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse("in.yaml", data)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "in.yaml") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		for _, text := range [][]byte{Marshal(v), Indent(v, 3), Canonical(v)} {
			again, err := ParseJSON("out", text)
			if err != nil || !bytes.Equal(Canonical(again), Canonical(v)) {
				t.Fatalf("%s reads again as %s, %v", text, Marshal(again), err)
			}
		}
	})
}

// What ParseJSON takes, encoding/json reads as the same value.
func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[12345678901234567890,1.50,"\ud83d\ude00"],"":{}}`, "\xef\xbb\xbf[]\r\n", `{"a":1,}`, `{'a':1}`, `{"a":1,"a":2}`, `1e999999999999999999999`} {
		f.Add([]byte(seed))
	}
	standard := func(text []byte) (v any, err error) {
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		err = d.Decode(&v)
		return v, err
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := ParseJSON("in", data)
		if err != nil {
			return
		}
		text, _ := Text(data)
		want, _ := standard(text)
		if got, err := standard(Marshal(v)); err != nil || !json.Valid(text) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func FuzzValidAndCompact(f *testing.F) {
	for _, seed := range []string{
		" { \"a\" : [ 1.50 , 1E+999 , -0 , \"<\\u00e9 \\ud800\u2028\" ] ,\n\"a\" : { } } ", "\"\xff\"", ``, ` `, `{"a":1,}`, `1 2`, `01`, "\"\n\"", `nul`, "\ufeff1",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want bytes.Buffer
		valid := json.Compact(&want, data) == nil
		if Valid(data) != valid {
			t.Fatalf("encoding/json has valid %v", valid)
		}
		if valid && !bytes.Equal(Compact(data), want.Bytes()) {
			t.Fatalf("got %q; encoding/json has %q", Compact(data), &want)
		}
	})
}
