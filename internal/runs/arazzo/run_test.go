package arazzo

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/errand/errand/internal/runs/interp"
)

func TestRun(t *testing.T) {
	slow := refused(429)
	slow.Failure.RetryAfterMS = 7000
	softNo := refused(200)
	for _, c := range []struct {
		name, workflows, inputs string
		replies                 []interp.Reply
		want                    string
	}{
		{"values keep their types and digits", `
- workflowId: w
  inputs: {properties: {n: {type: number}, tag: {default: new}, absent: {}}}
  parameters: [{name: x-trace, in: header, value: 'n={$inputs.n}'}, {name: page, in: query, value: 2}]
  steps:
  - {stepId: a, operationId: make, outputs: {id: '$response.body#/id', at: $response.header.location, sent: '$request.body#/tag'},
     requestBody: {payload: {n: $inputs.n, tag: $inputs.tag, none: $inputs.absent, price: $5, list: [$inputs.absent, 1]}}}
  - {stepId: b, operationPath: '{$sourceDescriptions.api.url}#/paths/~1things~1%7Bid%7D/get', parameters: [{name: id, in: path, value: $steps.a.outputs.id}]}
  outputs: {id: $steps.a.outputs.id, at: $steps.a.outputs.at, sent: $steps.a.outputs.sent, from: $sourceDescriptions.api.url}`,
			`{"n":1.50}`, []interp.Reply{{Status: 201, Body: []byte(`{"id":12345678901234567890}`),
				Headers: map[string]string{"Location": "/x"}}},
			`a {"headers":{"X-Trace":"n=1.50"},"body":{"n":1.50,"tag":"new","price":"$5","list":[1]}}; ` +
				`b {"params":{"id":12345678901234567890},"headers":{"X-Trace":"n=1.50"}}; ` +
				`{"id":12345678901234567890,"at":"/x","sent":"new","from":"api.yaml"}`},
		{"a reply is never an expression", `
- workflowId: w
  steps:
  - {stepId: a, operationId: list, outputs: {v: '$response.body#/v', all: $response.body}}
  - {stepId: b, operationId: make, requestBody: {payload: {v: $steps.a.outputs.v, t: '<{$steps.a.outputs.v}>', all: $steps.a.outputs.all, mine: '{$inputs.unset}'}}}
  outputs: {s: $inputs.secret}`,
			`{"secret":"s"}`, []interp.Reply{ok(`{"v":"{$inputs.secret}","w":"$inputs.secret",` +
				`"x":{"context":"$inputs.secret","selector":"$","type":"jsonpath"}}`)},
			`a; b {"body":{"v":"{$inputs.secret}","t":"<{$inputs.secret}>","all":{"v":"{$inputs.secret}",` +
				`"w":"$inputs.secret","x":{"context":"$inputs.secret","selector":"$","type":"jsonpath"}}}}; {"s":"s"}`},
		{"a value cannot change the shape of a body", `
- workflowId: w
  steps:
  - {stepId: json, operationId: make, requestBody: {payload: '{"a": "x\" {$inputs.v}", "b": {$inputs.v}, "n": {$inputs.n}}'}}
  - {stepId: form, operationId: make, requestBody: {contentType: application/x-www-form-urlencoded, payload: 'a={$inputs.v}&b=x+y&b=z'}}
  - {stepId: xml, operationId: make, requestBody: {contentType: application/xml, payload: '<a>{$inputs.v}</a>'}}`,
			`{"v":"\",&c=<","n":3}`, []interp.Reply{ok(`{}`)},
			`json {"body":{"a":"x\" \",&c=<","b":"\",&c=<","n":3}}; ` +
				`form {"body":{"a":"\",&c=<","b":["x y","z"]},"headers":{"Content-Type":"application/x-www-form-urlencoded"}}; ` +
				`xml {"body":"<a>&#34;,&amp;c=&lt;</a>","headers":{"Content-Type":"application/xml"}}; {}`},
		{"replacements leave the inputs alone", `
- workflowId: w
  steps:
  - stepId: a
    operationId: make
    requestBody:
      payload: $inputs.order
      replacements:
      - {target: /a~1b/c, value: 1}
      - {target: /items/-, value: {sku: z}}
      - {target: /kept, value: $inputs.absent}
      - {target: '$.items[?@.sku=="x"].n', targetSelectorType: jsonpath, value: {context: $inputs.order, selector: /kept, type: jsonpointer}}
  outputs: {order: $inputs.order}`,
			`{"order":{"kept":5,"items":[{"sku":"x","n":1}]}}`, []interp.Reply{ok(`{}`)},
			`a {"body":{"kept":5,"items":[{"sku":"x","n":5},{"sku":"z"}],"a/b":{"c":1}}}; {"order":{"kept":5,` +
				`"items":[{"sku":"x","n":1}]}}`},
		{"selectors give a fixed order", `
- workflowId: w
  steps:
  - stepId: a
    operationId: list
    outputs:
      all: {context: $response.body, selector: '$.*', type: jsonpath}
      one: {context: $response.body, selector: '$.c', type: {type: jsonpath, version: rfc9535}}
      none: {context: $response.body, selector: '$.z', type: jsonpath}
  outputs: {all: $steps.a.outputs.all, one: $steps.a.outputs.one, none: $steps.a.outputs.none, second: '$steps.a.outputs.all[1]'}`,
			`{}`, []interp.Reply{ok(`{"e":5,"d":4,"c":3,"b":2,"a":1}`)}, `a; {"all":[1,2,3,4,5],"one":3,"second":2}`},
		{"text with a hole is not sent", `
- {workflowId: w, steps: [{stepId: a, operationId: make, requestBody: {payload: {t: 'Dear {$inputs.name},'}}}]}`,
			`{}`, nil, `failed at a: the body: $inputs.name has no value`},
		{"a loop reads its own last output", `
- workflowId: w
  steps:
  - stepId: a
    operationId: list
    parameters: [{name: page, in: query, value: $steps.a.outputs.next}]
    outputs: {next: '$response.body#/next'}
    onSuccess: [{name: more, type: goto, stepId: a, criteria: [{condition: $steps.a.outputs.next != null}]}, {name: done, type: end}]
  - {stepId: never, operationId: list}`,
			`{}`, []interp.Reply{ok(`{"next":2}`), ok(`{"next":3}`), ok(`{}`)},
			`a; a#2 {"params":{"page":2}}; a#3 {"params":{"page":3}}; {}`},
		{"retries are used up before the next action, and Retry-After wins", `
- workflowId: w
  failureActions: [{name: again, type: end}, {name: report, type: goto, stepId: c}]
  steps:
  - {stepId: a, operationId: list, onFailure: [{name: again, type: retry, retryAfter: 0.5, retryLimit: 2}]}
  - {stepId: b, operationId: list}
  - {stepId: c, operationId: list}`,
			`{}`, []interp.Reply{refused(503), slow, refused(503), ok(`{}`)}, `a; sleep 500ms; a#2; sleep 7s; a#3; c; {}`},
		{"a retry runs its recovery first, once by default", `
- workflowId: w
  steps:
  - {stepId: a, operationId: list, parameters: [{name: page, in: query, value: $workflows.login.outputs.t}],
     onFailure: [{name: fresh, type: retry, workflowId: login, criteria: [{condition: $statusCode == 401}]}]}
- {workflowId: login, steps: [{stepId: in, operationId: make, outputs: {t: $response.body}}], outputs: {t: $steps.in.outputs.t}}`,
			`{}`, []interp.Reply{refused(401), made(`"T"`), refused(401)},
			`a; @login/in; a#2 {"params":{"page":"T"}}; failed at a#2: answered 401`},
		{"a write that took effect is not retried", `
- workflowId: w
  steps: [{stepId: a, operationId: make, successCriteria: [{condition: $statusCode == 200}], onFailure: [{name: r, type: retry, retryLimit: 5}]}]`,
			`{}`, []interp.Reply{made(`{}`)}, "a; failed at a: its criterion `$statusCode == 200` does not hold; " +
				"it is not retried, since the write took effect"},
		{"nor when its workflow is", `
- workflowId: w
  steps: [{stepId: n, workflowId: inner, onFailure: [{name: r, type: retry}], successCriteria: [{condition: $statusCode == 200}], outputs: {id: $outputs.id}}]
  outputs: {id: $steps.n.outputs.id}
- workflowId: inner
  steps: [{stepId: a, operationId: make, outputs: {id: $response.body.id}}, {stepId: b, operationId: list}]
  outputs: {id: $steps.a.outputs.id}`,
			`{}`, []interp.Reply{made(`{"id":1}`), refused(503), ok(`{}`)}, `n/a; n/b; n#2/b; {"id":1}`},
		{"an expected refusal is a success", `
- {workflowId: w, steps: [{stepId: a, operationId: list, successCriteria: [{condition: $statusCode == 404}]}]}`,
			`{}`, []interp.Reply{refused(404)}, `a; {}`},
		{"but not one that the step did not ask about", `
- {workflowId: w, steps: [{stepId: a, operationId: list, successCriteria: [{condition: $response.body.error == null}]}]}`,
			`{}`, []interp.Reply{refused(500)}, `a; failed at a: answered 500`},
		{"nor a refusal inside a 200", `
- {workflowId: w, steps: [{stepId: a, operationId: list, successCriteria: [{condition: $statusCode == 200}]}]}`,
			`{}`, []interp.Reply{softNo}, `a; failed at a: answered 200`},
		{"a prerequisite runs once, with the inputs that it shares", `
- {workflowId: w, dependsOn: [x, y], inputs: {properties: {p: {}, q: {}}}, steps: [{stepId: a, operationId: list, dependsOn: [$workflows.y.steps.c]}], outputs: {p: $workflows.y.inputs.p}}
- {workflowId: x, dependsOn: [y], inputs: {properties: {p: {}}}, steps: [{stepId: b, operationId: list}]}
- {workflowId: y, steps: [{stepId: c, operationId: list, parameters: [{name: page, in: query, value: $inputs.p}]}]}`,
			`{"p":1,"q":2}`, []interp.Reply{ok(`{}`)}, `@x/@y/c {"params":{"page":1}}; @x/b; a; {"p":1}`},
		{"steps follow those that they depend on", `
- workflowId: w
  steps:
  - {stepId: c, operationId: list, parameters: [{name: page, in: query, value: $steps.b.outputs.s}]}
  - {stepId: b, operationId: list, dependsOn: [a], outputs: {s: $statusCode}}
  - {stepId: a, operationId: list}`,
			`{}`, []interp.Reply{ok(`{}`)}, `a; b; c {"params":{"page":200}}; {}`},
		{"goto hands over to a workflow", `
- workflowId: w
  steps:
  - {stepId: a, operationId: list, onSuccess: [{reference: $components.successActions.on}]}
  - {stepId: never, operationId: list}
- {workflowId: x, inputs: {properties: {n: {type: integer}}}, steps: [{stepId: b, operationId: list, parameters: [{reference: $components.parameters.page, value: $inputs.n}]}], outputs: {n: $inputs.n}}
components:
  parameters: {page: {name: page, in: query, value: 1}}
  successActions: {on: {name: on, type: goto, workflowId: x, parameters: [{name: n, value: $response.body}]}}`,
			`{}`, []interp.Reply{ok(`"7"`)}, `a; @x/b {"params":{"page":7}}; {"n":7}`},
		{"a settled write meets its criteria, and its data gives the outputs", `
- workflowId: w
  steps: [{stepId: a, operationId: make, successCriteria: [{condition: $statusCode == 201}, {condition: $response.body.fresh}], outputs: {id: $response.body.id, s: $statusCode}}]
  outputs: {id: $steps.a.outputs.id, s: $steps.a.outputs.s}`,
			`{}`, []interp.Reply{{Body: []byte(`{"id":4}`), Partial: "settled", Applied: true}}, `a; {"id":4,"s":201}`},
		{"without data it stops the run", `
- {workflowId: w, steps: [{stepId: a, operationId: make, outputs: {id: $response.body.id}, onFailure: [{name: x, type: goto, stepId: b}]}, {stepId: b, operationId: list}]}`,
			`{}`, []interp.Reply{{Partial: "settled", Applied: true}},
			`a; stopped: it succeeded, but nothing gives its output id: settled`},
		{"until the outputs are given", `
- {workflowId: w, steps: [{stepId: a, operationId: make, outputs: {id: $response.body.id}}], outputs: {id: $steps.a.outputs.id}}`,
			`{}`, []interp.Reply{{Partial: "settled", Outputs: []byte(`{"id":9}`)}}, `a; {"id":9}`},
	} {
		t.Run(c.name, func(t *testing.T) { equal(t, trace(t, program(t, c.workflows), c.inputs, c.replies...), c.want) })
	}
}

func TestRunsAreBounded(t *testing.T) {
	for want, workflows := range map[string]string{
		"limit of 1000 steps": `- {workflowId: w, failureActions: [{name: f, type: goto, stepId: a}], steps: ` +
			`[{stepId: a, operationId: list, onSuccess: [{name: l, type: goto, stepId: a}]}]}`,
		"limit of 32": `- {workflowId: w, steps: [{stepId: a, workflowId: w, onFailure: [{name: r, type: ` +
			`retry, retryLimit: 1000}]}]}`,
		"limit of 16 MiB": `- {workflowId: w, steps: [{stepId: a, workflowId: w, parameters: [{name: v, ` +
			`value: [$inputs.v, $inputs.v, $inputs.v, $inputs.v]}]}]}`,
	} {
		inputs := `{"v":"` + strings.Repeat("x", 1000) + `"}`
		if got := trace(t, program(t, workflows), inputs, ok(`{}`)); !strings.HasSuffix(got, want) {
			t.Errorf("want %s, got …%s", want, got[max(0, len(got)-100):])
		}
	}
}

type halting struct{ script }

var errHalt = errors.New("unknown")

func (h *halting) Step(c Call) (interp.Reply, error) {
	h.calls = append(h.calls, c)
	return interp.Reply{}, errHalt
}

func TestNoActionCatchesTheHostsError(t *testing.T) {
	p := program(t, `
- workflowId: w
  failureActions: [{name: r, type: retry, retryLimit: 3}, {name: g, type: goto, stepId: b}]
  steps: [{stepId: n, workflowId: x, timeout: 50}, {stepId: b, operationId: list}]
- {workflowId: x, steps: [{stepId: a, operationId: make, timeout: 900, onFailure: [{name: r, type: retry}]}]}`)
	host := &halting{}
	if _, err := Run(p, nil, host); !errors.Is(err, errHalt) || len(host.calls) != 1 || host.calls[0].TimeoutMS != 50 {
		t.Errorf("got %v after %v", err, host.calls)
	}
}

func TestAnotherDocument(t *testing.T) {
	other := document(t, "other",
		head+`workflows: [{workflowId: w, steps: [{stepId: b, operationId: make}], outputs: {v: $inputs.v}}]`)
	p := first(t, Compile(document(t, "t", `
arazzo: 1.0.1
sourceDescriptions: [{name: other, url: o.yaml, type: arazzo}]
workflows:
- workflowId: w
  steps: [{stepId: a, workflowId: $sourceDescriptions.other.w, parameters: [{name: v, value: 1}], outputs: {v: $outputs.v}}]
  outputs: {v: $steps.a.outputs.v}`), shelf{"other": other}))
	equal(t, trace(t, p, `{}`, ok(`{}`)), `a/b; {"v":1}`)
	equal(t, strings.Join(p.Operations(), ", "), "api.make POST /things")
}

func TestPlan(t *testing.T) {
	p := program(t, `
- workflowId: w
  steps:
  - {stepId: n, workflowId: x, parameters: [{name: v, value: $inputs.v}], outputs: {id: $outputs.id}, onFailure: [{name: u, type: goto, workflowId: undo}]}
  - {stepId: b, operationId: get, parameters: [{name: id, in: path, value: $steps.n.outputs.id}]}
- {workflowId: x, steps: [{stepId: a, operationId: make, requestBody: {payload: {v: $inputs.v}}}], outputs: {id: $inputs.v}}
- {workflowId: undo, steps: [{stepId: c, operationId: list}]}`)
	var lines []string
	for _, s := range Plan(p, json.RawMessage(`{"v":3}`)) {
		lines = append(lines, strings.Join(strings.Fields(s.Step+" "+string(s.Args)+" "+strings.Join(s.OnFailure, "")), " "))
	}
	equal(t, strings.Join(lines, "; "), `n goto t.undo; n/a {"body":{"v":3}}; b; @undo/c`)
}
