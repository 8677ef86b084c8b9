//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/e2e/rig"
)

const (
	markedInput      = "MARKED-input-51c7"
	markedReply      = "MARKED-reply-8e02"
	markedCredential = "MARKED-credential-3b9d"

	tillDescription = `
openapi: 3.1.0
info: {title: Till, version: "1"}
security: [{bearer: []}]
components: {securitySchemes: {bearer: {type: http, scheme: bearer}}}
paths:
  /orders: {post: {operationId: order, requestBody: {content: {application/json: {schema: {type: object}}}}, responses: {"200": {description: Done}}}}
  /payments: {post: {operationId: pay, requestBody: {content: {application/json: {schema: {type: object}}}}, responses: {"200": {description: Done}}}}
  /receipts: {post: {operationId: mail, requestBody: {content: {application/json: {schema: {type: object}}}}, responses: {"200": {description: Done}}}}
`
	saleWorkflow = `
arazzo: 1.0.1
info: {title: Sale, version: "1"}
sourceDescriptions: [{name: till, url: ./till.yaml}]
workflows:
  - workflowId: make
    inputs: {type: object, properties: {name: {type: string}, password: {type: string}}}
    steps:
      - stepId: order
        operationId: order
        requestBody: {payload: {name: $inputs.name, password: $inputs.password}}
        outputs: {session: $response.body#/session}
      - stepId: pay
        operationId: pay
        requestBody: {payload: {name: $inputs.name, session: $steps.order.outputs.session}}
        onFailure: [{name: later, type: retry, retryAfter: 1, retryLimit: 1, criteria: [{condition: $statusCode == 410}]}]
        outputs: {id: $response.body#/id}
      - stepId: mail
        operationId: mail
        requestBody: {payload: {name: $inputs.name, session: $steps.order.outputs.session}}
    outputs: {payment: $steps.pay.outputs.id, session: $steps.order.outputs.session}
`
)

func newWorkers(t *testing.T) *workers {
	check(t, suite.Install(t.Context(), "temporal"))
	env := teamEnv(t, sharedPostgres(t))
	f := &workers{
		owner: newUser(t, append(env, "TILL_TOKEN="+markedCredential)...), temporal: spareAddress(t),
		posts: map[string]int{}, keys: map[string][]string{}, holds: map[string]chan struct{}{},
	}
	check(t, f.owner.Define(t.Context(), "till", tillDescription, serve(t, f.provide)))
	check(t, f.owner.Configure("till", `{"auth": {"type": "bearer", "env": ["TILL_TOKEN"]},
		"execution_policy": {"tools": {"till.pay": {"idempotency": {"mode": "dynamic"}}}}}`))
	check(t, os.WriteFile(filepath.Join(f.owner.Dir, "sale.arazzo.yaml"), []byte(saleWorkflow), 0o600))
	f.owner.run("get", "sale.arazzo.yaml", "--name", "sale")
	f.owner.run("add", "sale.make")
	f.owner.run("policy", "add", "--id", "big", "--target", "till.pay", "--field", "body.name", "--operator", "contains", "--value", "big", "--action", "REQUIRES_APPROVAL")
	token, err := teamOf(f.owner).Token(t.Context(), "tester", "admin")
	check(t, err)
	f.token = token
	return f
}

func (r workerReplica) sell(name string, more ...string) *rig.Process {
	return r.client.start(append([]string{"exec", "sale.make", "--key", name, "--input", "name=" + name, "--input", "password=" + markedInput}, more...)...)
}

// killIn kills a run's caller and its only worker, once the provider has the request.
func (f *workers) killIn(t *testing.T, name, path string) {
	f.hold(name + " " + path)
	doomed := f.worker(t)
	caller := doomed.sell(name)
	soon(t, "the step is in flight", func() bool { return f.count(name+" "+path) == 1 })
	check(t, caller.Kill())
	check(t, doomed.Kill())
	caller.Wait()
}

func TestTemporal(t *testing.T) {
	t.Parallel()
	f := newWorkers(t)

	t.Run("out of reach, it is named and nothing is sent", func(t *testing.T) {
		r := f.start(t, spareAddress(t))
		answer := r.client.finish(r.sell("early"), 1, "network", "failed")
		if !strings.Contains(answer.Error, "Temporal at 127.0.0.1:") || !answer.Retryable || r.readiness() != "no_temporal" {
			t.Errorf("got %+v, and the readiness %q", answer, r.readiness())
		}
		f.sent(t, "early", 0, 0, 0)
	})
	temporal := f.startTemporal(t)

	t.Run("a run survives its worker's death in a step with a key", func(t *testing.T) {
		f.killIn(t, "keyed", "/payments")
		next := f.worker(t)
		run := f.reaches(t, "keyed", "succeeded")
		f.sent(t, "keyed", 1, 2, 1)
		if keys := f.keys["keyed /payments"]; keys[0] == "" || keys[0] != keys[1] {
			t.Errorf("the payment went under the keys %q", keys)
		}
		if answer := next.client.finish(next.sell("keyed"), 0, "", "succeeded"); !answer.Replayed || !strings.Contains(string(answer.Data), markedReply) {
			t.Errorf("the same call got %+v", answer)
		}
		history := f.history(t, run.ID)
		if !strings.Contains(history, `"step":3`) || !strings.Contains(history, "HEARTBEAT") || strings.Contains(history, "MARKED") {
			t.Errorf("want three steps, a missed heartbeat and no secret in %s", history)
		}
	})

	t.Run("a step with no key is not sent again, and the run goes on once it is settled", func(t *testing.T) {
		f.killIn(t, "keyless", "/orders")
		doomed := f.worker(t)
		f.reaches(t, "keyless", "paused")
		f.sent(t, "keyless", 1, 0, 0)

		// Leave to send it again is used once, though Temporal retries that activity too.
		f.hold("keyless /orders")
		caller := doomed.sell("keyless", "--again")
		soon(t, "it is sent again", func() bool { return f.count("keyless /orders") == 2 })
		check(t, caller.Kill())
		check(t, doomed.Kill())
		caller.Wait()
		f.worker(t)
		run := f.reaches(t, "keyless", "paused")
		f.sent(t, "keyless", 2, 0, 0)

		user{f.owner.Project, t}.run("calls", "resolve", run.Steps[0].CallID, "--succeeded", "--data", `{"session":"`+markedReply+`"}`)
		f.reaches(t, "keyless", "succeeded")
		f.sent(t, "keyless", 2, 1, 1)
	})

	t.Run("a script waits for an approval across a restart", f.scriptWaitsForApproval)

	t.Run("a caller cannot tell", func(t *testing.T) {
		with, without := f.worker(t), f.start(t, "")
		particular := regexp.MustCompile(`(run|call|apr)_\w+|-with(out)?|"\w+_ms": ?\d+`)
		for _, name := range []string{"fine", "refused", "big"} {
			a, b := with.sell(name+"-with").Wait(), without.sell(name+"-without").Wait()
			if told := func(r rig.Run) string { return particular.ReplaceAllString(r.String(), "") }; told(a) != told(b) {
				t.Errorf("on Temporal: %v\nwithout: %v", a, b)
			}
		}
		f.sent(t, "fine-with", 1, 1, 1)
		f.sent(t, "refused-with", 1, 1, 0)
		if history := f.history(t, f.run(t, "refused-with").ID); strings.Contains(history, "MARKED") {
			t.Errorf("a failure left a secret in %s", history)
		}
		with.client.expect(0, with.sell("busy").Wait())
		f.sent(t, "busy", 1, 2, 1)
	})

	t.Run("an approval moves a run on, with or without its caller", func(t *testing.T) {
		r, owner := f.worker(t), user{f.owner.Project, t}
		approvalID := regexp.MustCompile(`apr_\w+`)
		answer := func(verb, key string) {
			owner.run("approvals", verb, string(approvalID.Find(owner.run("runs", "show", f.reaches(t, key, "paused").ID, "--json").Stdout)))
		}
		answer("approve", "big-with") // its replica has gone too
		waiting, denied := r.sell("big-waits", "--wait"), r.sell("big-denied", "--wait")
		answer("approve", "big-waits")
		answer("deny", "big-denied")
		r.client.expect(0, waiting.Wait())
		if run := denied.Wait(); !strings.Contains(string(run.Stderr), `"policy_denied"`) {
			t.Errorf("want a denial from %v", run)
		}
		history := f.history(t, f.reaches(t, "big-with", "succeeded").ID)
		if turns := strings.Count(history, "EVENT_TYPE_ACTIVITY_TASK_SCHEDULED"); turns != 4 {
			t.Errorf("three steps and one pause took %d activities", turns)
		}
		f.sent(t, "big-with", 1, 1, 1)
		f.sent(t, "big-waits", 1, 1, 1)
		f.sent(t, "big-denied", 1, 0, 0)
	})

	t.Run("a call over MCP runs there too", func(t *testing.T) {
		transport := &mcp.StreamableClientTransport{Endpoint: f.worker(t).URL + "/mcp", HTTPClient: &http.Client{Transport: f}, DisableStandaloneSSE: true}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		check(t, err)
		defer session.Close()
		_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "errand_exec", Arguments: map[string]any{
			"tool": "sale.make", "key": "model", "args": map[string]string{"name": "model"},
		}})
		check(t, err)
		f.sent(t, "model", 1, 1, 1)
		if history := f.history(t, f.run(t, "model").ID); !strings.Contains(history, `"step":2`) {
			t.Errorf("want its steps in %s", history)
		}
	})

	t.Run("cancelled there, a run stops after its step and can be resumed", func(t *testing.T) {
		release, r := f.hold("cancelled /orders"), f.worker(t)
		caller := r.sell("cancelled")
		soon(t, "the step is in flight", func() bool { return f.count("cancelled /orders") == 1 })
		check(t, caller.Kill())
		caller.Wait()
		id := f.run(t, "cancelled").ID
		check(t, f.temporalCommand("workflow", "cancel", "-w", id).Run())
		soon(t, "it is cancelled", func() bool { return strings.Contains(f.history(t, id), "WORKFLOW_EXECUTION_CANCELED") })
		release()
		soon(t, "the step is stored", func() bool { return f.run(t, "cancelled").Steps[0].State == "succeeded" })
		f.sent(t, "cancelled", 1, 0, 0)
		r.client.expect(0, r.sell("cancelled").Wait())
		f.sent(t, "cancelled", 1, 1, 1)
	})

	t.Run("a drain lets a step end, and leaves the rest", func(t *testing.T) {
		release, r := f.hold("drained /orders"), f.worker(t)
		caller := r.sell("drained")
		soon(t, "the step is in flight", func() bool { return f.count("drained /orders") == 1 })
		check(t, caller.Kill())
		caller.Wait()
		check(t, r.Signal(syscall.SIGTERM))
		soon(t, "it drains", func() bool { return r.readiness() == "draining" })
		f.worker(t)
		release()
		r.exitsCleanly(t)
		f.reaches(t, "drained", "succeeded")
		f.sent(t, "drained", 1, 1, 1)
	})

	t.Run("a replica that loses Temporal is not ready, and still stops", func(t *testing.T) {
		r := f.worker(t)
		check(t, temporal.Process.Kill())
		soon(t, "it says so", func() bool { return r.readiness() == "no_temporal" })
		check(t, r.Signal(syscall.SIGTERM))
		r.exitsCleanly(t)
	})
}
