package policy

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/policy/quota"
	"github.com/errand/errand/internal/request"
)

func wide() *tool.Tool {
	fields := []byte(`{"type":"object","properties":{"channel":{"type":"string"},"body":{"type":"string"},"amount":{"type":"number"},
		"file":{"type":"string","format":"binary"},"items":{"type":"array","items":{"type":"object","properties":{"price":{"type":"number"}}}}}}`)
	form := tool.Encoding{Style: "form", Explode: true}
	return &tool.Tool{ID: "t.call", Method: "POST", Path: "/x", Params: []tool.Param{
		{Name: "amount", In: tool.InQuery, Encoding: form},
		{Name: "page.size", In: tool.InQuery, Encoding: form, Default: []byte(`20`)},
		{Name: "since", In: tool.InQuery, Encoding: form},
		{Name: "filter", In: tool.InQuery, Encoding: form, Schema: []byte(`{"type":"object"}`)},
		{Name: "tags", In: tool.InQuery, Encoding: tool.Encoding{Style: "form"}, Schema: []byte(`{"type":"array"}`)},
		{Name: "X-Env", In: tool.InHeader},
	}, Bodies: []tool.Body{
		{ContentType: "application/json", Schema: fields}, {ContentType: "application/x-www-form-urlencoded", Schema: fields},
		{ContentType: "multipart/form-data", Schema: fields}, {ContentType: "application/xml", Schema: fields},
	}}
}

// when writes "field operator value" as a rule's condition.
func when(words string) string {
	w := strings.SplitN(words, " ", 3)
	c := `{"field":"` + w[0] + `","operator":"` + w[1] + `"`
	if len(w) > 2 && w[2][0] == '@' {
		c += `,"value_field":"` + w[2][1:] + `"`
	} else if len(w) > 2 {
		c += `,"value":` + w[2]
	}
	return c + "}"
}

func group(operator string, conditions ...string) string {
	return `{"operator":"` + operator + `","conditions":[` + strings.Join(conditions, ",") + `]}`
}

func TestWhereFieldsAreFound(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(path, []byte("top secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	const form, xml = `"headers":{"Content-Type":"application/x-www-form-urlencoded"},`,
		`"headers":{"Content-Type":"application/xml"},`
	upload := `{"body":{"file":{"$file":` + strconv.Quote(path) + `}}}`
	for _, c := range []struct{ name, when, args, want string }{
		{"either place", when("amount > 500"), `{"params":{"amount":1},"body":{"amount":600}}`, "fires"},
		{"either place, under not", group("not", when("amount <= 500")),
			`{"params":{"amount":1},"body":{"amount":600}}`, "fires"},
		{"one of two declared places", when("amount != 5"), `{"body":{"amount":5}}`, "passes"},
		{"a path names one place", when("body.amount > 500"), `{"params":{"amount":600},"body":{"amount":1}}`, "passes"},
		{"a body field moved to the query", when(`body.channel == "x"`), `{"params":{"channel":"x"}}`, "fires"},
		{"a parameter moved to a form", when(`params.since exists`), `{` + form + `"body":{"since":"x"}}`, "fires"},
		{"a default", when("params.page.size == 20"), `{}`, "fires"},
		{"a key in another case", when("body.amount > 500"), `{"body":{"AMOUNT":600}}`, "fires"},
		{"another case is no stand-in", when("channel not_exists"), `{"body":{"Channel":"x"}}`, "fires"},
		{"an extra header is no stand-in", when("channel empty"), `{"headers":{"channel":"x"}}`, "fires"},
		{"nor for an undeclared field", when("reason not_exists"), `{"headers":{"reason":"x"}}`, "fires"},
		{"an empty list is not sent", when("since not_exists"), `{"params":{"since":[]}}`, "fires"},
		{"a header's case", when(`headers.x-env == "prod"`), `{"headers":{"X-ENV":"prod"}}`, "fires"},
		{"a header's underscore", when(`X-Env == "prod"`), `{"headers":{"x_env":"prod"}}`, "fires"},
		{"an extra header", when(`X-Team != "a"`), `{"headers":{"x-team":"a"}}`, "passes"},
		{"a cookie", when(`role == "admin"`), `{"headers":{"Cookie":"a=1; role=admin"}}`, "fires"},
		{"an exploded member", when(`params.state == "all"`), `{"params":{"filter":{"state":"all"}}}`, "fires"},
		{"an item with a comma", when(`tags == "b"`), `{"params":{"tags":["a,b"]}}`, "fires"},
		{"any element", when("body.items.*.price > 5"), `{"body":{"items":[{"price":1},{"price":6}]}}`, "fires"},
		{"no element", group("not", when("body.items.*.price > 5")), `{"body":{"items":[{"price":1},{"price":6}]}}`,
			"passes"},
		{"an element lacks it", when("body.items.*.price not_exists"), `{"body":{"items":[{"price":1},{}]}}`, "fires"},
		{"a lone element", when("body.items.*.price > 5"), `{"body":{"items":{"price":6}}}`, "fires"},
		{"an index", when("items[1].price > 5"), `{"body":{"items":[{"price":6},{"price":1}]}}`, "passes"},
		{"a bracketed form", when("body.items.*.price > 5"), `{` + form + `"body":"items[7][price]=6"}`, "fires"},
		{"a wrapped body", when("body.amount > 500"), `{"body":[{"amount":600}]}`, "fires"},
		{"each of a list, under not", group("not", when(`to ends_with "@a.example"`)),
			`{"body":{"to":["x@a.example","y@b.example"]}}`, "fires"},
		{"JSON in a string", when(`body.channel.id == 5`), `{"body":{"channel":"{\"id\":5}"}}`, "fires"},
		{"ambiguous JSON in a string", when(`body.channel.id == 5`), `{"body":{"channel":"{\"id\":1,\"id\":5}"}}`, "error"},
		{"the whole body", when(`body contains "bank"`), `{"body":{"channel":"bank"}}`, "fires"},
		{"a field named body", when(`body starts_with "bank"`), `{"body":{"body":"bank"}}`, "fires"},
		{"a body that cannot be read", when("amount > 500"), `{` + xml + `"body":"<a><amount>600</amount></a>"}`, "error"},
		{"that body as text", when(`body contains "600"`), `{` + xml + `"body":"<a><amount>600</amount></a>"}`, "fires"},
		{"a parameter beside that body", when("since exists"), `{` + xml + `"body":"<a/>"}`, "passes"},
		{"a file's contents", when(`body contains "secret"`), upload, "fires"},
		{"a file's name", when(`body.file.filename ends_with ".txt"`), upload, "fires"},
		{"a file's size", when(`body.file.bytes == 10`), upload, "fires"},
		{"base64", when(`file contains "secret"`), `{"body":{"file":{"$base64":"c2VjcmV0"}}}`, "fires"},
		{"two fields", when("body.amount > @body.cap"), `{"body":{"amount":10,"cap":"9"}}`, "fires"},
		{"the other is missing", when("body.amount > @body.cap"), `{"body":{"amount":10}}`, "passes"},
		{"the other is missing, negated", when("body.amount != @body.cap"), `{"body":{"amount":10}}`, "fires"},
		{"in another field", when("body.channel not_in @body.known"), `{"body":{"channel":"a","known":["b","a"]}}`, "passes"},
		{"within one element", when("items.*.price > @items.*.cap"),
			`{"body":{"items":[{"price":1,"cap":2},{"price":8,"cap":9}]}}`, "passes"},
		{"too many pairs", when("body.a == @body.b"),
			`{"body":{"a":[` + strings.Repeat("1,", 1000) + `1],"b":[` + strings.Repeat("2,", 1000) + `2]}}`, "error"},
		{"all", group("all", when("amount > 1"), when("amount < 3")), `{"body":{"amount":3}}`, "passes"},
		{"nested", group("any", when("amount < 1"),
			group("all", when("amount > 2"), group("not", when("channel exists")))), `{"body":{"amount":3}}`, "fires"},
		{"not is none of them", group("not", when("amount > 1"), when("amount > 5")), `{"body":{"amount":3}}`, "passes"},
		{"an error under not", group("not", when("channel > 1")), `{"body":{"channel":"x"}}`, "error"},
		{"an earlier condition guards", group("all", when("amount exists"), when("channel > 1")),
			`{"body":{"channel":"x"}}`, "passes"},
	} {
		if f := find(t, wide(), `"when":`+c.when, c.args); resultOf(f) != c.want {
			t.Errorf("%s: %s (%v), want %s", c.name, resultOf(f), f.Err, c.want)
		}
	}
}

func TestBytesAreNotReadAsJSONWhenSentAsAForm(t *testing.T) {
	anyBytes := &tool.Tool{ID: "t.call", Method: "POST", Path: "/x", Bodies: []tool.Body{{ContentType: "*/*"}}}
	for media, want := range map[string]string{"application/json": "passes",
		"application/x-www-form-urlencoded": "error"} {
		args := `{"headers":{"Content-Type":"` + media + `"},"body":{"$text":"{\"note\":\"&amount=600&\"}"}}`
		if got := resultOf(find(t, anyBytes, `"when":`+when("amount > 500"), args)); got != want {
			t.Errorf("as %s: %s, want %s", media, got, want)
		}
	}
}

func TestWhatACallAddsToALimit(t *testing.T) {
	for _, c := range [][3]string{
		{"body.items.*.price", `{"body":{"items":[{"price":0.1},{"price":"0.2"},{}]}}`, "0.3"},
		{"body.items.*.price", `{"body":{"items":[{"price":900},{"price":-899}]}}`, "900"},
		{"body.items.price", `{"body":{"items":[{"price":1},{"price":2}]}}`, "3"},
		{"amount", `{"params":{"amount":7},"body":{"amount":5}}`, "7"},
		{"amount", `{"params":{"amount":[7,8]}}`, "15"},
		{"amount", `{"body":{"amount":-5}}`, "0"},
		{"amount", `{"params":{"amount":" +010."}}`, "10"},
		{"amount", `{}`, "0"},
		{"amount", `{"body":{"amount":"lots"}}`, "error"},
		{"amount", `{"body":{"amount":1e999999999}}`, "error"},
	} {
		f, got := find(t, wide(), `"limit":{"max":1,"per":"1h","sum":"`+c[0]+`"}`, c[1]), "error"
		if f.Err == nil {
			got = quota.Text(f.Amount)
		}
		if got != c[2] {
			t.Errorf("%s of %s is %s, want %s", c[0], c[1], got, c[2])
		}
	}
	counters := func(to string) string {
		return strings.Join(find(t, wide(), `"limit":{"max":1,"per":"1h","by":"to"}`, `{"body":{"to":`+to+`}}`).Counters, "|")
	}
	if counters(`"Ann"`) != counters(`[" ann","ANN"]`) || counters(`7`) != counters(`"07.0"`) ||
		counters(`["ann","bo"]`) != counters(`"ann"`)+"|"+counters(`"bo"`) {
		t.Error("a spelling earns a counter of its own, or a list hides a value")
	}
}

func TestValidateFindsFieldsInTheDescription(t *testing.T) {
	for _, c := range []struct {
		schema, field string
		want          bool
	}{
		{`{"type":"object"}`, "a.b", true},
		{`{"type":"object","additionalProperties":false}`, "a", false},
		{`{"properties":{"a":{"type":"array","items":{"properties":{"b":{"type":"number"}}}}}}`, "body.a.*.b", true},
		{`{"properties":{"a":{"type":"array","items":{"properties":{"b":{"type":"number"}}}}}}`, "body.a.*.c", false},
		{`{"properties":{"a":{"type":"number"}}}`, "a.b", false},
		{`{"$ref":"#/$defs/node"}`, "next.next.id", true},
		{`{"$ref":"#/$defs/node"}`, "next.next.name", false},
	} {
		tl := freeForm()
		tl.Bodies[0].Schema = []byte(c.schema)
		tl.Defs = []byte(`{"node":{"type":"object","properties":{"id":{"type":"integer"},"next":{"$ref":"#/$defs/node"}}}}`)
		in := &lookup{view: request.Outline(tl)}
		if got := in.mayHold(&field{c.field, stepsOf(c.field)}); got != c.want {
			t.Errorf("%s in %s: %v", c.field, c.schema, got)
		}
	}
}
