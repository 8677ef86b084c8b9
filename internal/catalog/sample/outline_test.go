package sample

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/text/doc"
)

func outlineOfSchema(schema string) string {
	root, _ := parse([]byte(schema)).(*doc.Object)
	return Outline(root, func(ref string) any { return root.Obj("$defs").Get(ref) })
}

func TestOutlines(t *testing.T) {
	const user = `"User":{"properties":{"login":{"type":"string"},"display_name":{"type":"string"},
		"avatar_address":{"type":"string"},"manager":{"$ref":"User"},"password":{"writeOnly":true}}}`
	for schema, want := range map[string]string{
		`{}`: "", `{"type":"object"}`: "", `{"type":"string"}`: "string", `{"type":"array"}`: "[any]",
		`{"properties":{"a":{"type":["integer","null"]},"b c":{"type":"string","enum":["x","y",null],"nullable":true},
			"m":{"additionalProperties":{"type":"number"}},"o":{"type":"object"}}}`: `{a?:int,"b c"?:"x"|"y",m:{*:number},o:{…}}`,
		`{"allOf":[{"properties":{"a":{"type":"boolean"}}},{"oneOf":[{"properties":{"b":true}},{"type":"string"}]}]}`: "string|{a:bool,b:any}",
		`{"items":{"properties":{"by":{"$ref":"User"},"to":{"items":{"$ref":"User"}}}},"$defs":{` + user + `}}`:       "[{by:{login,display_name,avatar_address,manager:like .[].by},to:[like .[].by]}]",
		`{"$ref":"L","$defs":{"L":{"items":{"$ref":"L"}}}}`:                                                           "[[[[[any]]]]]",
	} {
		if got := outlineOfSchema(schema); got != want {
			t.Errorf("%s\n gave %s\n want %s", schema, got, want)
		}
	}
	if got := OutlineOf([]byte(`[{"id":1,"by":null},{"id":2,"by":{"name":"a"},"tags":[]}]`)); got != "[{id:number,by?:{name},tags:[any]}]" {
		t.Errorf("an example gave %s", got)
	}
}

func TestAnOutlineIsShortAndKeepsTheTopFields(t *testing.T) {
	var wide []string
	for i := range 400 {
		wide = append(wide, fmt.Sprintf(`"a_long_field_%d":{}`, i))
	}
	got := outlineOfSchema(`{"properties":{"wide":{"properties":{` + strings.Join(wide, ",") + `}},
		"small":{"properties":{"id":{"type":"integer"}}}}}`)
	if got != "{wide:{…},small:{id:int}}" {
		t.Errorf("got %s", got)
	}
	// A short object is written out each time, so only the limit ends this one.
	got = outlineOfSchema(`{"$ref":"T","$defs":{"T":{"properties":{"l":{"$ref":"T"},"r":{"$ref":"T"}}}}}`)
	if len(got) > 2*outlineBytes {
		t.Errorf("a tree took %d bytes", len(got))
	}
}
