package policy

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
)

func orMissing(words string) string {
	return strings.TrimSuffix(when(words), "}") + `,"if_missing":true}`
}

func TestIfMissing(t *testing.T) {
	for _, c := range [][4]string{ // the field, the arguments, and what a condition and a sum make of them
		{"body.amount", `{"body":{"amount":5}}`, "passes", ""},
		{"body.amount", `{"body":{"amount":0}}`, "passes", ""},
		{"body.amount", `{"body":{"amount":600}}`, "fires", ""},
		{"body.amount", `{}`, "fires", "uncounted"},
		{"body.amount", `{"body":{"amount":null}}`, "fires", "uncounted"},
		{"body.amount", `{"body":{"amount":[]}}`, "fires", "uncounted"},
		{"body.amount", `{"body":{"Amount":5}}`, "fires", "uncounted"},
		{"amount", `{"params":{"amount":5}}`, "passes", ""},
		{"amount", `{"headers":{"amount":5}}`, "fires", "uncounted"},
		{"body.items.*.price", `{"body":{"items":[{"price":1},{"price":2}]}}`, "passes", ""},
		{"body.items.*.price", `{"body":{"items":[{"price":1},{}]}}`, "fires", "uncounted"},
		{"body.items.*.price", `{"body":{"items":[]}}`, "fires", "uncounted"},
	} {
		if got := resultOf(find(t, wide(), `"when":`+orMissing(c[0]+" > 500"), c[1])); got != c[2] {
			t.Errorf("%s of %s: the condition %s", c[0], c[1], got)
		}
		f := find(t, wide(), `"limit":{"max":1,"per":"1h","if_missing":true,"sum":"`+c[0]+`"}`, c[1])
		if (f.Uncounted != "") != (c[3] != "") {
			t.Errorf("%s of %s: Uncounted is %q", c[0], c[1], f.Uncounted)
		}
	}
	for _, c := range [][3]string{
		{group("not", orMissing("body.amount <= 500")), `{}`, "passes"},
		{group("not", orMissing("body.amount <= 500")), `{"body":{"amount":600}}`, "fires"},
		{orMissing("body.amount > @body.cap"), `{"body":{"amount":1}}`, "fires"},
		{orMissing("body.amount > @body.cap"), `{"body":{"amount":1,"cap":2}}`, "passes"},
	} {
		if got := resultOf(find(t, wide(), `"when":`+c[0], c[1])); got != c[2] {
			t.Errorf("%s of %s %s", c[0], c[1], got)
		}
	}
}

func TestIfMissingIsRefusedWhereItWouldMislead(t *testing.T) {
	for members, want := range map[string]string{
		`"when":` + orMissing("a exists"):                                    "exists takes no if_missing",
		`"when":{"field":"a","operator":"!=","value":1,"if_missing":false}`:  "cannot undo",
		`"when":{"field":"a","operator":"==","value":1,"if_missing":"true"}`: "true or false",
		`"when":{"operator":"all","if_missing":true,"conditions":[]}`:        "not on a group",
		`"limit":{"max":1,"per":"1h","if_missing":true}`:                     "needs a sum",
		`"limit":{"max":1,"per":"1h","sum":"$tenant"}`:                       "must be an input",
	} {
		file := `{"policies":[{"id":"r","target":"*",` + members + `,"action":{"type":"POLICY_BLOCKED"}}]}`
		if _, err := Parse("file", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", members, err)
		}
	}
}

func TestNotesNameTheOptionalFieldsThatLetACallPast(t *testing.T) {
	tl := freeForm()
	tl.Params = []tool.Param{{Name: "page", In: tool.InQuery}, {Name: "size", In: tool.InQuery, Default: []byte("5")}}
	tl.Bodies[0].Schema = []byte(`{"required":["fee","to"],"properties":{"amount":{},"fee":{},
		"to":{"required":["id"],"properties":{"id":{},"bank":{}}}}}`)
	for members, want := range map[string]int{
		`"when":` + when("body.amount > 5"):                                     1,
		`"when":` + when("amount > 5"):                                          1,
		`"when":` + when("params.page > 5"):                                     1,
		`"when":` + when("body.to.bank == 5"):                                   1,
		`"when":` + when("body.fee > @body.amount"):                             1,
		`"when":` + group("not", when("body.amount != 5")):                      1,
		`"when":` + group("any", when("body.amount > 5"), when("body.fee > 5")): 1,
		`"limit":{"max":1,"per":"1h","sum":"amount"}`:                           1,
		`"limit":{"max":1,"per":"1h","sum":"amount","if_missing":false}`:        0,
		`"limit":{"max":1,"per":"1h","sum":"fee"}`:                              0,
		`"when":` + when("body.to.id > 5"):                                      0,
		`"when":` + when("size > 5"):                                            0,
		`"when":` + when("body.amount != 5"):                                    0,
		`"when":` + when("body.amount exists"):                                  0,
		`"when":` + when("$tenant == 5"):                                        0,
		`"when":` + orMissing("body.amount > 5"):                                0,
		`"when":` + group("not", when("body.amount <= 5")):                      0,
		`"when":` + group("any", when("amount > 5"), when("amount not_exists")): 0,
	} {
		l := &linter{outlines: map[string]*lookup{}, least: map[string]*lookup{},
			info: func(string) (*catalog.Entry, error) { return &catalog.Entry{Tool: tl}, nil }}
		if notes := l.notes(ruleWith(t, members).Rules[0], []string{tl.ID}); len(notes) != want {
			t.Errorf("%s: %q", members, notes)
		}
	}
}
