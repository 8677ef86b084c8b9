package runs_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/runs"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

// payments is a workflow of n payments. Each is retried after a refusal, and the output is the first one's id.
func payments(n int) string {
	text := `arazzo: 1.1.0
info: {title: Flow, version: '1'}
sourceDescriptions: [{name: shop, url: shop.yaml}]
workflows:
- workflowId: pay
  outputs: {first: $steps.pay1.outputs.id}
  steps:
`
	for i := 1; i <= n; i++ {
		text += fmt.Sprintf(`  - {stepId: pay%d, operationId: payments/create, requestBody: {payload: {amount: %[1]d}},
     outputs: {id: '$response.body#/id'}, onFailure: [{name: again, type: retry, retryAfter: 5, retryLimit: 1}]}
`, i)
	}
	return text
}

// handOver starts a run that waits for workers, and returns its id and where its answer will come.
func handOver(t *testing.T, r *rig.Rig) (string, chan api.Answer) {
	return handOverCall(t, r, api.Request{Tool: "flow.pay"})
}

func handOverCall(t *testing.T, r *rig.Rig, req api.Request) (string, chan api.Answer) {
	ids, answer := make(chan string, 1), make(chan api.Answer, 1)
	s := r.Service(r.Project, nil)
	s.Runs.Wake = func(_ context.Context, id string) error {
		ids <- id
		return nil
	}
	go func() { answer <- s.Exec(t.Context(), api.Caller{}, req) }()
	return <-ids, answer
}

func turn(t *testing.T, worker *runs.Runner, id string) runs.Progress {
	t.Helper()
	p, err := worker.Advance(t.Context(), id, nil)
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(p.Wait)
	return p
}

func change(t *testing.T, r *rig.Rig, statement string) {
	t.Helper()
	if err := r.DB.Append(t.Context(), func(tx *store.Tx) error { return tx.Exec(statement) }); err != nil {
		t.Fatal(err)
	}
}

func TestAWorkerKeepsItsPlaceBetweenTurns(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	rig.Run(t, "two replicas read no reply again", `{}`, func(t *testing.T, r *rig.Rig) {
		r.AddWorkflows("flow", payments(8))
		r.Serve("application/json", `{"id":"one"}`)
		r.Answer(1, 410)
		id, answer := handOver(t, r)
		workers := []*runs.Runner{r.Service(r.Project, nil).Runs, r.Service(r.Project, nil).Runs}
		for n := 1; n <= 9; n++ {
			rig.Equal(t, fmt.Sprint(n), turn(t, workers[n%2], id).Step)
			// Both have had these, and would fail to decrypt them.
			change(t, r, fmt.Sprint(`UPDATE run_steps SET reply = 'spoilt' WHERE n < `, n-1))
		}
		rig.Equal(t, `{"first":"one"} 5s`, (<-answer).Result.Data, r.Gaps()[1])
		r.Saw(9, 8)
	})
	rig.Run(t, "a last step that was made anew is read anew", `{}`, func(t *testing.T, r *rig.Rig) {
		r.AddWorkflows("flow", payments(2))
		r.Serve("application/json", `{"id":"one"}`)
		id, answer := handOver(t, r)
		worker := r.Service(r.Project, nil).Runs
		turn(t, worker, id)
		change(t, r, `UPDATE run_steps SET reply = NULL`)
		rig.Equal(t, "1 succeeded", turn(t, worker, id).Step, turn(t, worker, id).State)
		rig.Equal(t, `{"first":"one"}`, (<-answer).Result.Data)
		r.Saw(2, 2)
	})
}
