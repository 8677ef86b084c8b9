package arazzo

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/doc"
)

func faults(t *testing.T, text string) string {
	var said []string
	for _, p := range Compile(document(t, "t", text), shelf{}).Problems {
		said = append(said, strings.TrimPrefix(p.Path, "workflows.w.steps.")+": "+p.Message)
	}
	return strings.Join(said, "; ")
}

func TestFaultsOfAStep(t *testing.T) {
	for step, want := range map[string]string{
		`operationId: lists`:                         `a.operationId: there is no operation "lists"; did you mean "list"?`,
		`operationId: $sourceDescriptions.apy.list`:  `a.operationId: there is no source "apy"; did you mean "api"?`,
		`operationId: list, workflowId: w`:           `a: needs exactly one of operationId, operationPath and workflowId`,
		`operationPath: 'other#/paths/~1pay/post'`:   `a.operationPath: must be of the form {$sourceDescriptions.<name>.url}#/paths/~1pets/get`,
		`operationId: list, outputs: {v: $steps.z}`:  `a.outputs.v: $steps.z is not a runtime expression; the form is $steps.z.outputs.<name>`,
		`operationId: get`:                           `a.parameters: lacks id, which the path /things/{id} needs`,
		`operationId: list, output: {}`:              `a.output: is not a field that Arazzo has here; did you mean "outputs"?`,
		`operationId: list, requestBody: {}`:         `a.requestBody: api.list takes no body`,
		`operationId: list, dependsOn: [a]`:          `a.dependsOn: the steps depend on each other in a circle`,
		`channelPath: x, action: send`:               `a: message channels (AsyncAPI) are not supported`,
		`workflowId: x`:                              `a.parameters: x requires the input need, and nothing here gives it`,
		`operationId: list, outputs: {v: $input.v}`:  `a.outputs.v: $input.v is not a runtime expression; did you mean "inputs"?`,
		`operationId: list, outputs: {v: $inputs.v}`: `a.outputs.v: $inputs.v: the workflow declares no input "v"`,

		`operationPath: '{$sourceDescriptions.api.url}#/paths/~1things'`:                           `a.operationPath: names the path /things but no method; add one, as in /paths/~1things/get`,
		`operationId: list, parameters: [{name: pages, in: query, value: 1}]`:                      `a.parameters.pages: api.list declares no parameter "pages"; did you mean "page"?`,
		`operationId: list, parameters: [{name: page, in: path, value: 1}]`:                        `a.parameters.page.in: must be query, which is where api.list takes it`,
		`operationId: list, successCriteria: [{condition: a, type: regex}]`:                        `a.successCriteria.0.context: is required for the type regex`,
		`operationId: list, parameters: [{reference: $components.parameters.p}]`:                   `a.parameters.0: $components.parameters.p is not one of $components.parameters`,
		`operationId: list, parameters: [{name: page, in: query, value: $statusCode}]`:             `a.parameters.page: $statusCode has no value until the step has been sent`,
		`operationId: list, parameters: [{name: page, in: query, value: $steps.z.outputs.v}]`:      `a.parameters.page: $steps.z.outputs.v: the step z never runs before this one`,
		`operationId: list, outputs: {v: $message.payload}`:                                        `a.outputs.v: $message.payload: message channels (AsyncAPI) are not supported`,
		`operationId: list, outputs: {v: {context: $response.body, selector: /a, type: xpath}}`:    `a.outputs.v.type: XPath is not supported; use JSONPath or a JSON pointer`,
		`operationId: list, successCriteria: [{condition: a, context: $url, type: {type: xpath}}]`: `a.successCriteria.0.type: XPath is not supported; use JSONPath or a JSON pointer`,
		`operationId: list, successCriteria: [{condition: $statusCode = 200}]`:                     `a.successCriteria.0.condition: expected an operator at "= 200"`,
		`operationId: list, successCriteria: [{condition: $method == GET}]`:                        `a.successCriteria.0.condition: GET is not a value; text goes in single quotes`,
		`operationId: list, successCriteria: [{condition: '(', context: $url, type: regex}]`:       `a.successCriteria.0.condition: ( is not a regular expression (RE2 syntax)`,
		`operationId: list, onSuccess: [{name: n, type: retry}]`:                                   `a.onSuccess.n.type: must be one of end, goto, not "retry"`,
		`operationId: list, onFailure: [{name: n, type: goto, stepId: zz}]`:                        `a.onFailure.n: w has no step "zz"`,
		`operationId: list, onFailure: [{name: n, type: retry, retryAfter: -1}]`:                   `a.onFailure.n.retryAfter: must be a number from 0 to 3600`,
		`operationId: make, requestBody: {contentType: text/csv, payload: x}`:                      `a.requestBody.contentType: api.make takes application/json or application/x-www-form-urlencoded or application/xml`,
		`operationId: make, requestBody: {replacements: [{target: a.b, value: 1}]}`:                `a.requestBody.replacements.0.target: "a.b" is not a JSON pointer, which starts with /`,
	} {
		equal(t, faults(t, head+`workflows:
- {workflowId: w, inputs: {properties: {name: {}}}, steps: [{stepId: a, `+step+`}, {stepId: z, operationId: list, outputs: {v: $url}}]}
- {workflowId: x, inputs: {required: [need], properties: {need: {}}}, steps: [{stepId: a, operationId: list}]}`), want)
	}
}

func TestFaultsOfADocument(t *testing.T) {
	const one = "steps: [{stepId: a, operationId: list}]"
	for text, want := range map[string]string{
		"arazzo: 2.0.0": `arazzo: version 2.0.0 is not supported; 1.0 and 1.1 are; sourceDescriptions: needs at least one entry; workflows: needs at least one entry`,
		"{arazzo: 1.1.0, sourceDescriptions: [{name: q, url: q, type: asyncapi}, {name: lost, url: l}], workflows: [{workflowId: w, " + one + "}]}": `sourceDescriptions.q: message channels (AsyncAPI) are not supported; sourceDescriptions.lost: there is no file`,
		head + "workflows: [{workflowId: w, dependsOn: [w], " + one + "}]":                                                                          `workflows.w.dependsOn: w depends on itself`,
		head + "workflows: [{workflowId: w, " + one + "}, {workflowId: w, " + one + "}]":                                                            `workflows.w: the workflowId is used twice`,
		head + "workflows: [{workflowId: w, inputs: {$ref: other.json}, " + one + "}]":                                                              `workflows.w.inputs: $ref "other.json" is not in components.inputs`,
		head + "workflows: [{workflowId: w, outputs: {s: $statusCode}, " + one + "}]":                                                               `workflows.w.outputs.s: $statusCode belongs to a step; give it a name in that step's outputs, and read $steps.<step>.outputs.<name>`,
	} {
		equal(t, faults(t, text), want)
	}
}

func TestInputsStandAlone(t *testing.T) {
	c := Compile(document(t, "t", head+`
workflows: [{workflowId: w, inputs: {$ref: '#/components/inputs/in'}, steps: [{stepId: a, operationId: pay, requestBody: {payload: {}}}]}]
components: {inputs: {in: {properties: {tree: {$ref: '#/components/inputs/tree'}}}, tree: {items: {$ref: '#/components/inputs/tree'}}, unused: {}}}`), shelf{})
	w := first(t, c).Workflows["t.w"]
	equal(t, string(w.Inputs), `{"properties":{"tree":{"$ref":"#/$defs/tree"}},"type":"object","additionalProperties":false}`)
	equal(t, string(w.Defs), `{"tree":{"items":{"$ref":"#/$defs/tree"}}}`)
	equal(t, fmt.Sprint(c.Warnings, w.Steps[0].Operation.Omitted), `[workflows.w.steps.a: api.pay requires sum in its body, and this step leaves it out] [{body sum}]`)
}

// Whatever is put wherever in a document, it is refused or it runs, and the same way twice.
func TestAnyChangeIsRefusedOrRuns(t *testing.T) {
	base := document(t, "t", head+`
workflows:
- workflowId: w
  dependsOn: [x]
  inputs: {properties: {v: {$ref: '#/components/inputs/v'}}}
  parameters: [{reference: $components.parameters.p}]
  steps:
  - {stepId: a, operationId: make, requestBody: {payload: '{"a":{$inputs.v}}', replacements: [{target: /b, value: 1}]}, outputs: {v: $response.body},
     successCriteria: [{condition: '$.a', type: jsonpath, context: $response.body}], onFailure: [{name: r, type: retry, stepId: b}, {name: g, type: goto, workflowId: x}]}
  - {stepId: b, workflowId: x, dependsOn: [a], parameters: [{name: v, value: $steps.a.outputs.v}], outputs: {v: $outputs.v}}
- {workflowId: x, steps: [{stepId: c, operationId: list}], outputs: {v: $inputs.v}}
components: {inputs: {v: {}}, parameters: {p: {name: page, in: query, value: 1}}}`).Root
	junk := tree([]byte(`[null,true,-1,"","a","w","x","$","$steps.","$inputs.v[","{$inputs.v","$components.parameters.p","$request.body","$outputs.v","#/",[],[null],["x"],{},{"$ref":"#/components"}]`)).([]any)
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1") // it is a number
	}
	rapid.Check(t, func(t *rapid.T) {
		root := doc.Clone(base).(*doc.Object)
		pointers, _ := query("$..*", nil, root)
		_, _ = put(root, rapid.SampledFrom(pointers).Draw(t, "place"), doc.Clone(rapid.SampledFrom(junk).Draw(t, "value")))
		c := Compile(&Document{Name: "t", Root: root}, shelf{})
		if len(c.Problems) > 0 {
			return
		}
		p, runs := c.Program(c.Workflows[0]), [2]string{}
		Plan(p, json.RawMessage(`{"v":1}`))
		for i := range runs {
			host := &script{replies: []interp.Reply{ok(`{}`), ok(`{"b":1}`), ok(`{"a":1}`)}}
			outcome, _ := Run(p, json.RawMessage(`{"v":1}`), host)
			text, _ := json.Marshal([]any{outcome, host.calls})
			runs[i] = string(text)
		}
		if runs[0] != runs[1] {
			t.Fatalf("%s\n%s", runs[0], runs[1])
		}
	})
}
