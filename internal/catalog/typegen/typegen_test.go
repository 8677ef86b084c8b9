package typegen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/text/doc"
)

// What real type checkers make of whole modules is tested by sdk/run.

func read(t testing.TB, schema string) (*module, *node) {
	root, err := doc.ParseObject("schema", []byte(schema))
	if err != nil {
		t.Skip(err)
	}
	m := newModule()
	return m, m.reader("x", false, root.Ensure("$defs")).root(root, "T")
}

func TestSpelling(t *testing.T) {
	for schema, want := range map[string][2]string{
		`{}`:                          {"unknown", "Any"},
		`{"type":["integer","null"]}`: {"number | null", "Union[int, None]"},
		`{"allOf":[{"type":"number"},{"type":["integer","string"]}]}`: {"number", "int"},
		`{"allOf":[{"type":"number"},{"type":"string"}]}`:             {"never", "Never"},
		`{"allOf":[{"enum":["a","b"]},{"enum":["b","c"]}]}`:           {`"b"`, `Literal["b"]`},
		`{"type":"string","enum":["a",null,1]}`:                       {`"a"`, `Literal["a"]`},
		`{"enum":[-1,9007199254740993]}`:                              {"-1 | number", "Union[Literal[-1], float]"},
		`{"anyOf":[{"type":"string"},{}]}`:                            {"unknown", "Any"},
		`{"items":{"type":["string","null"]}}`:                        {"(string | null)[]", "list[Union[str, None]]"},
		`{"type":"array","prefixItems":[{}],"items":false}`:           {"unknown[]", "list[Any]"},
		`{"type":"object"}`:                                           {"{ [name: string]: unknown }", "dict[str, Any]"},
		`{"$ref":"#/$defs/gone"}`:                                     {"unknown", "Any"},
	} {
		m, _ := read(t, schema)
		if got := typeScript(m); !strings.Contains(got, "type T = "+want[0]+";\n") {
			t.Errorf("%s: want %s in\n%s", schema, want[0], got)
		}
		if got := python(m); !strings.Contains(got, "T: TypeAlias = "+want[1]+"\n") {
			t.Errorf("%s: want %s in\n%s", schema, want[1], got)
		}
	}
}

func TestAChoiceOfItselfIsAnything(t *testing.T) {
	m, _ := read(t, `{"$ref":"#/$defs/a","$defs":{"a":{"anyOf":[{"type":"string"},{"$ref":"#/$defs/a"}]}}}`)
	if got := typeScript(m); !strings.Contains(got, "type XA = unknown;") {
		t.Error(got)
	}
}

func TestUnionsThatMultiplyStaySmall(t *testing.T) {
	var parts []string
	for n := range 40 {
		parts = append(parts, fmt.Sprintf(`{"oneOf":[{"required":["a%d"]},{"required":["b%[1]d"]}]}`, n))
	}
	if m, _ := read(t, `{"allOf":[`+strings.Join(parts, ",")+`]}`); m.spent > 4*maxVariants {
		t.Errorf("%d types were read", m.spent)
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"properties":{"a b":{"description":"*/\n","items":{"$ref":"#/$defs/a"}}},"$defs":{"a":{"oneOf":[
		{"enum":["\n",1]},{"allOf":[{"$ref":"#/$defs/a"}],"additionalProperties":{"$ref":"#/$defs/a"}}]}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		m, _ := read(t, schema)
		again, _ := read(t, schema)
		if typeScript(m) != typeScript(again) || python(m) != python(again) {
			t.Error("one schema gave two modules")
		}
		seen := map[string]bool{}
		for _, n := range m.types {
			if seen[n.name] || pascal(n.name) != strings.ReplaceAll(n.name, "_", "") {
				t.Errorf("%q is declared twice, or is no name", n.name)
			}
			seen[n.name] = true
		}
	})
}
