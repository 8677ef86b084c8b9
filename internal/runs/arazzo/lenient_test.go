package arazzo

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/runs/interp"
)

func TestWhatHasOneMeaningIsTakenWithAWarning(t *testing.T) {
	for step, want := range map[string][2]string{
		`operationId: api.list`: {"a", "a.operationId: is read as $sourceDescriptions.api.list"},
		`operationId: LIST`:     {"a", "a.operationId: is read as list, which differs only in letter case"},
		`operationPath: '{$sourceDescriptions.api.url}#/paths/~1pay'`: {
			"a", "a.operationPath: names no method, and is read as POST, the only one of /pay"},
		`operationPath: '#/paths/~1things/get'`: {"a",
			"a.operationPath: is read as starting with {$sourceDescriptions.api.url}"},
		`operationPath: 'api.yaml#/paths/~1things/get'`: {"a",
			"a.operationPath: is read as starting with {$sourceDescriptions.api.url}"},
		`workflowId: $workflows.x`: {"a/b", "a.workflowId: $workflows.x is read as x"},
		`operationId: list, summary: All`: {"a",
			"a.summary: is not a field that Arazzo has here, and is ignored"},
		`operationId: list, parameters: [{name: page, value: 2}]`: {
			`a {"params":{"page":2}}`, `a.parameters.page: has no "in", and is sent in the query`},
		`operationId: list, parameters: [{$ref: '#/components/parameters/p'}]`: {
			`a {"params":{"page":1}}`, "a.parameters.0: is read as {reference: $components.parameters.p}"},
		`operationId: list, parameters: [$components.parameters.p]`: {
			`a {"params":{"page":1}}`, "a.parameters.0: is read as {reference: $components.parameters.p}"},
		`operationId: list, successCriteria: [$statusCode === 200]`: {"a",
			"a.successCriteria.0: is read as {condition: $statusCode === 200}"},
		`operationId: list, successCriteria: [{condition: $.v, type: JSONPath}]`: {
			"a", "a.successCriteria.0: has no context, and is read against $response.body"},
		`operationId: list, outputs: {v: $response.headers.Etag}`: {"a",
			"a.outputs.v: $response.headers.Etag is read as $response.header.Etag"},
	} {
		c := Compile(document(t, "t", head+`components: {parameters: {p: {name: page, in: query, value: 1}}}
workflows: [{workflowId: w, steps: [{stepId: a, `+step+`}]}, {workflowId: x, steps: [{stepId: b, operationId: list}]}]`), shelf{})
		equal(t, trace(t, first(t, c), `{}`, ok(`{"v":1}`)), want[0]+"; {}")
		equal(t, strings.TrimPrefix(strings.Join(c.Warnings, "; "), "workflows.w.steps."), want[1])
	}
}

func TestComparisonsOfJSONPaths(t *testing.T) {
	body := tree([]byte(`{"name":"x","n":2,"pets":[{"a b":"=="}],"none":null}`))
	for condition, want := range map[string]string{
		`$.name == 'x'`: "true", `$.name=="X"`: "false", `$.name != 'X' && ($.n > 1 || $.gone)`: "true",
		`$.pets[0]['a b'] == '=='`: "true", `$.pets.length >= 1`: "true", `$.gone != null`: "false",
		`$.n == $inputs.n`:          "true",
		`$.pets[?@['a b'] == '==']`: "true", `$.name == '{$inputs.text}'`: "false",
		`$.pets[*].id == 1`: "false $.pets[*].id is not a JSONPath to one value; to test several, " +
			"use a filter such as $.pets[?@.name == 'x']",
	} {
		values := map[string]any{"$response.body": body, "$inputs.n": json.Number("2"),
			"$inputs.text": "y' || 'a' == 'a"}
		holds, err := Criterion{typePath, "$response.body", condition}.holds(func(e string) (any,
			bool) {
			return values[e], true
		})
		equal(t, strings.TrimSuffix(fmt.Sprint(holds, " ", err), " <nil>"), want)
	}
}

func TestAStepThatRunsAWorkflowHasItsOutputs(t *testing.T) {
	const text = `
- {workflowId: w, steps: [{stepId: a, workflowId: x}], outputs: {id: $steps.a.outputs.id, n: $steps.a.n}}
- {workflowId: x, steps: [{stepId: b, operationId: list, outputs: {v: $response.body}}], outputs: {id: $steps.b.outputs.v.id, n: $steps.b.outputs.v.n}}`
	equal(t, trace(t, program(t, text), `{}`, ok(`{"id":7,"n":1}`)), `a/b; {"id":7,"n":1}`)
	equal(t, faults(t, head+"workflows:"+strings.Replace(text, "$steps.a.n", "$steps.a.outputs.gone", 1)),
		`workflows.w.outputs.n: $steps.a.outputs.gone: the step a declares no output "gone"`)
}

func TestARunThatEndsWellNamesItsFailedSteps(t *testing.T) {
	p := program(t, `
- workflowId: w
  steps:
  - {stepId: a, operationId: list, onFailure: [{name: r, type: retry}]}
  - {stepId: b, workflowId: x, onFailure: [{name: g, type: goto, stepId: d}]}
  - {stepId: d, operationId: list}
- {workflowId: x, steps: [{stepId: c, operationId: make}]}`)
	outcome, err := Run(p, json.RawMessage(`{}`), &script{replies: []interp.Reply{refused(503), ok(`{}`), refused(422),
		ok(`{}`)}})
	equal(t, fmt.Sprint(outcome.FailedSteps, outcome.Failure, err), "[b/c] <nil> <nil>")
}
