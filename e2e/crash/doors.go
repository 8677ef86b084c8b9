package crash

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/errand/errand/e2e/rig"
)

// A Door is one way to ask errand for payments.
type Door struct {
	Name string
	// orders is how many one job has.
	orders  int
	command func(*job) command
	// read adds the receipts that a process printed to the job, and reports whether it was refused for an unknown write.
	read func(*job, rig.Run) (refused bool, err error)
}

// Doors lists them all.
func Doors() []Door {
	return []Door{
		{"command", 1, execCommand, readCommand},
		{"MCP", 1, mcpCommand, readMCP},
		{"batch", 4, batchCommand, readBatch},
		{"workflow", 4, runCommand("exec", "pay.four"), readRun},
		{"script", 4, runCommand("script", "pay.js"), readRun},
	}
}

// A job is the orders that one process is asked to pay for, and what its caller has learnt so far.
type job struct {
	orders   []order
	receipts map[order]string
	batchID  string
}

func (j *job) done() bool { return len(j.receipts) == len(j.orders) }

// take notes one order's answer.
func (j *job) take(o order, answer rig.Answer) (refused bool, err error) {
	switch earlier, known := j.receipts[o]; {
	case answer.Outcome == "succeeded" && (!known || earlier == string(answer.Data)):
		j.receipts[o] = string(answer.Data)
		return false, nil
	case answer.Category == "outcome_unknown" && !o.keyed() && !known:
		return true, nil
	}
	return false, fmt.Errorf("want one receipt for %v, or with no key a refusal", o)
}

const workflow = `
arazzo: 1.0.1
info: {title: Pay, version: "1"}
sourceDescriptions: [{name: shop, url: ./shop.yaml}]
workflows:
  - workflowId: four
    steps:
      - {stepId: a, operationId: keyed, parameters: [{name: order, in: path, value: $inputs.a}],
         requestBody: &body {payload: {amount: 500}}, outputs: &outputs {receipt: $response.body}}
      - {stepId: b, operationId: keyless, parameters: [{name: order, in: path, value: $inputs.b}],
         requestBody: *body, outputs: *outputs}
      - {stepId: c, operationId: keyed, parameters: [{name: order, in: path, value: $inputs.c}],
         requestBody: *body, outputs: *outputs}
      - {stepId: d, operationId: keyless, parameters: [{name: order, in: path, value: $inputs.d}],
         requestBody: *body, outputs: *outputs}
    outputs: {a: $steps.a.outputs.receipt, b: $steps.b.outputs.receipt,
              c: $steps.c.outputs.receipt, d: $steps.d.outputs.receipt}
`

// Its bodies have a random number and the time, so a pass that took another course would be another write.
const script = `
const pay = (tool, order) => call(tool, {params: {order}, body: {amount: 500, note: [Math.random(), Date.now()]}});
const a = await pay("shop.keyed", input.a);
const [b, c, d] = await Promise.all(
	[pay("shop.keyless", input.b), pay("shop.keyed", input.c), pay("shop.keyless", input.d)]);
return {a, b, c, d};
`

func setUp(ctx context.Context, p *rig.Project, providerURL string) error {
	err := errors.Join(
		p.Define(ctx, "shop", description, providerURL),
		p.Configure("shop", settings),
		os.WriteFile(filepath.Join(p.Dir, "pay.js"), []byte(script), 0o600),
	)
	if err != nil {
		return err
	}
	return p.Define(ctx, "pay", workflow, providerURL)
}

func arguments(o order) string {
	return fmt.Sprintf(`{"params":{"order":%d},"body":{"amount":500}}`, o)
}

func execCommand(j *job) command {
	return command{args: []string{"exec", j.orders[0].tool(), "--args", arguments(j.orders[0])}}
}

// wholeAnswer returns a process's one answer. A killed one may have printed none, or a part.
func wholeAnswer(run rig.Run) (answer rig.Answer, whole bool, err error) {
	answer, err = run.Answer()
	if run.Exit < 0 {
		return answer, err == nil, nil
	}
	return answer, err == nil, err
}

func readCommand(j *job, run rig.Run) (bool, error) {
	answer, whole, err := wholeAnswer(run)
	if !whole {
		return false, err
	}
	return j.take(j.orders[0], answer)
}

func mcpCommand(j *job) command {
	return command{args: []string{"mcp", "serve"}, turns: []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},` +
			`"clientInfo":{"name":"crash","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" +
			`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"errand_exec","arguments":` +
			fmt.Sprintf(`{"tool":%q,"args":%s}}}`, j.orders[0].tool(), arguments(j.orders[0])),
	}}
}

// wholeLines leaves out a line that a kill cut short.
func wholeLines(text []byte) [][]byte {
	lines := bytes.Split(text, []byte("\n"))
	return lines[:len(lines)-1]
}

func readMCP(j *job, run rig.Run) (bool, error) {
	lines := wholeLines(run.Stdout)
	if len(lines) < 2 {
		return false, nil
	}
	var reply struct {
		Result struct{ Content [1]struct{ Text string } }
	}
	if err := json.Unmarshal(lines[1], &reply); err != nil {
		return false, err
	}
	var answer rig.Answer
	if err := json.Unmarshal([]byte(reply.Result.Content[0].Text), &answer); err != nil {
		return false, err
	}
	return j.take(j.orders[0], answer)
}

// batchCommand resumes the batch if any answer has given its id. Otherwise it can only begin another.
func batchCommand(j *job) command {
	c := command{args: []string{"exec", "--batch", "-"}}
	if j.batchID != "" {
		c.args = append(c.args, "--resume", j.batchID)
	}
	for _, o := range j.orders {
		c.input += fmt.Sprintf(`{"tool":%q,"args":%s}`+"\n", o.tool(), arguments(o))
	}
	return c
}

func readBatch(j *job, run rig.Run) (anyRefused bool, err error) {
	for i, text := range wholeLines(run.Stdout) {
		var line struct {
			rig.Answer
			BatchID string `json:"batch_id"`
		}
		if err := json.Unmarshal(text, &line); err != nil {
			return false, err
		}
		refused, err := j.take(j.orders[i], line.Answer)
		if err != nil {
			return false, err
		}
		j.batchID, anyRefused = line.BatchID, anyRefused || refused
	}
	return anyRefused, nil
}

func runCommand(verb, name string) func(*job) command {
	return func(j *job) command {
		o := j.orders
		input := fmt.Sprintf(`{"a":%d,"b":%d,"c":%d,"d":%d}`, o[0], o[1], o[2], o[3])
		return command{args: []string{verb, name, "--args", input}}
	}
}

func readRun(j *job, run rig.Run) (bool, error) {
	answer, whole, err := wholeAnswer(run)
	if !whole || answer.Outcome != "succeeded" {
		return whole && answer.Category == "outcome_unknown", err
	}
	var outputs struct{ A, B, C, D json.RawMessage }
	err = json.Unmarshal(answer.Data, &outputs)
	for i, receipt := range []json.RawMessage{outputs.A, outputs.B, outputs.C, outputs.D} {
		j.receipts[j.orders[i]] = string(receipt)
	}
	return false, err
}
