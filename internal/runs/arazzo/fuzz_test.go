package arazzo

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/doc"
)

// Any text may stand for an expression or a condition. Splitting loses none of it, and a
// condition that passes the check made at import has no fault of syntax when it runs.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		`($statusCode == 200 || !$response.body.ok) && $response.body#/pets/0/id >= '1'`, `$steps.a.outputs.id#/~1`,
		`$response.body.pets[0].id != 1e9`,
		`$.pets[?@.name == "{$inputs.name}"]`, `^{$response.header.x-more}{$5}{$`, `$sourceDescriptions.api.url`,
		`$workflows.w.inputs.a`, `'it''s' == "{$inputs.}"`,
	} {
		f.Add(seed)
	}
	body := []byte(`{"ok":true,"pets":[{"id":1,"name":"a\"b"}]}`)
	s := scope{
		frame: &frame{Workflow: &Workflow{}, inputs: doc.Of("name", `a"b`)},
		sent: &exchange{reply: interp.Reply{Status: 200, Body: body, Headers: map[string]string{"X-More": "true"}},
			body: tree(body)},
	}
	f.Fuzz(func(t *testing.T, text string) {
		var joined strings.Builder
		for _, p := range split(text) {
			if p.embedded {
				p.text = "{" + p.text + "}"
			}
			joined.WriteString(p.text)
		}
		if joined.String() != text {
			t.Fatalf("the pieces make %q", joined.String())
		}
		lookUp := func(text string) (any, bool) {
			v, _ := s.lookUp(text)
			return v, true // a missing value is a fault of the run, not of the syntax
		}
		for _, kind := range []string{typeSimple, typeRegex, typePath} {
			c := Criterion{kind, "$response.body", text}
			_, unsound := c.reads()
			if _, err := c.holds(lookUp); kind == typeSimple && unsound == nil && err != nil {
				t.Fatalf("it passed the check, and then: %v", err)
			}
		}
	})
}

// A description with no problems can be planned, and runs to an end with JSON for every call.
func FuzzDocument(f *testing.F) {
	f.Add(`
- workflowId: w
  inputs: {properties: {n: {type: number, default: 1}}}
  steps:
  - {stepId: a, operationId: make, outputs: {id: '$response.body#/id'}, successCriteria: [{condition: $statusCode == 201}],
     requestBody: {payload: {n: $inputs.n, l: [0]}, replacements: [{target: /l/0, value: 'x{$inputs.n}'}]}}
  - {stepId: b, workflowId: v, parameters: [{name: id, value: $steps.a.outputs.id}], onFailure: [{name: r, type: retry, retryLimit: 1}]}
  outputs: {id: $steps.a.outputs.id}
- workflowId: v
  inputs: {properties: {id: {}}}
  steps: [{stepId: c, operationId: get, parameters: [{name: id, in: path, value: $inputs.id}], onSuccess: [{name: e, type: end}]}]`)
	f.Fuzz(func(t *testing.T, workflows string) {
		root, err := doc.Parse("t.yaml", []byte(head+"workflows:\n"+workflows))
		if err != nil {
			return
		}
		c := Compile(&Document{Name: "t", Root: root.(*doc.Object)}, shelf{})
		if len(c.Problems) > 0 {
			return
		}
		p, host := first(t, c), &script{replies: []interp.Reply{made(`{"id":7}`), refused(503), ok(`[]`)}}
		Plan(p, []byte(`{}`))
		if outcome, err := Run(p, []byte(`{}`), host); err == nil && outcome.Failure == nil && !json.Valid(outcome.Outputs) {
			t.Fatalf("the outputs are %q", outcome.Outputs)
		}
		for _, call := range host.calls {
			if !json.Valid(call.Args) {
				t.Fatalf("the arguments of %s are %q", call.Step, call.Args)
			}
		}
	})
}
