package policy

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

// A file is refused by name, or its rules judge any call, and judge it alike once they are written back.
func FuzzRules(f *testing.F) {
	for _, members := range []string{
		`"when":{"field":"body.items.*.amount","operator":">","value":500}`,
		`"when":{"operator":"all","conditions":[{"field":"note","operator":"matches","value":"^a+"},` +
			`{"field":"body.n","operator":"!=","value_field":"body.m"}]}`,
		`"when":{"field":"headers.x-a","operator":"in","value":[1,"1e3",null]}`,
		`"limit":{"max":20.5,"sum":"body.items.*.amount","per":"24h","by":"body.note"}`,
	} {
		f.Add(`{"policies":[{"id":"r","target":["t.*"],`+members+`,"action":{"type":"POLICY_BLOCKED"}}]}`,
			`{"body":{"items":[{"amount":"501"},{"amount":1e30}],"note":"aa","n":1,"m":"1.0"},"headers":{"X-A":"1000"}}`)
	}
	f.Fuzz(func(t *testing.T, file, arguments string) {
		set, err := Parse("policies.json", []byte(file))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "policies.json") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		written, _ := json.Marshal(map[string]any{"policies": append([]*Rule{}, set.Rules...)})
		again, err := Parse("written", written)
		if err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		args, err := doc.ParseObject("args", []byte(arguments))
		if err != nil {
			return
		}
		bound, err := request.Bind(freeForm(), args, request.Options{NoValidate: true})
		if err != nil {
			return
		}
		call := Call{Tool: freeForm().ID, Args: bound}
		others := again.Judge(call)
		for i, found := range set.Judge(call) {
			if resultOf(found) != resultOf(others[i]) || found.Says() == "" ||
				found.Matches && found.Limit != nil && found.Amount.Sign() < 0 {
				t.Fatalf("got %+v, then %+v", found, others[i])
			}
		}
	})
}
