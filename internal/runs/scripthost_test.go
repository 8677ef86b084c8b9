package runs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/runs"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

func TestWorkersTakeTurnsAtAScript(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	rig.Run(t, "of a few seconds, and leave a long wait to the scheduler", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Next = func(fakeapi.Request) fakeapi.Step { return fakeapi.Step{Delay: 2 * time.Second} }
		id, answer := handOverCall(t, r, api.Request{Code: `const began = Date.now();
			await Promise.all(Array.from({length: 50}, (_, amount) => call("shop.orders.create", {amount})));
			await new Promise(r => setTimeout(r, 60000));
			log("rested");
			return [await call("shop.orders.list", {}, {jq: "length"}), Date.now() - began > 70000]`})
		workers := []*runs.Runner{r.Service(r.Project, nil).Runs, r.Service(r.Project, nil).Runs}
		var waits []time.Duration
		for p := (runs.Progress{State: "running"}); p.State == "running"; waits = append(waits, p.Wait.Round(time.Second)) {
			p = turn(t, workers[len(waits)%2], id)
		}
		result := (<-answer).Result
		rig.Equal(t, "[50,true] [rested] [0s 1m0s 0s]", result.Data, result.Log, waits)
		r.Saw(51, 50)
	})
	rig.Run(t, "and tell its caller of a failure, with a log that they store encrypted", `{}`,
		func(t *testing.T, r *rig.Rig) {
			id, answer := handOverCall(t, r, api.Request{Code: "log('hunter2');\nawait call('shop.orders.get', {id: 7})"})
			rig.Equal(t, "failed", turn(t, r.Service(r.Project, nil).Runs, id).State)
			e := (<-answer).Err
			rig.Equal(t, `2 await call('shop.orders.get', {id: 7}) [hunter2] {"message":"no such order"}`,
				e.Line, e.Source, e.Log, e.Data)
			var told string
			err := r.DB.Read(t.Context(), func(tx *store.Tx) error {
				_, err := tx.Get([]any{&told}, `SELECT told FROM run_handovers`)
				return err
			})
			rig.Equal(t, "<nil> false", err, strings.Contains(told, "hunter2") || strings.Contains(told, "await"))
		})
	rig.Run(t, "that goes no further if it makes another call than before", `{}`, func(t *testing.T, r *rig.Rig) {
		id, answer := handOverCall(t, r, api.Request{Code: `await call("shop.orders.create");
			await new Promise(r => setTimeout(r, 60000)); await call("shop.orders.create")`})
		worker := r.Service(r.Project, nil).Runs
		turn(t, worker, id)
		change(t, r, `UPDATE run_steps SET digest = 'another'`)
		rig.Equal(t, "paused", turn(t, worker, id).State)
		rig.Says(t, (<-answer).Err.Message, "another course than before, at its call 1")
		r.Saw(1, 1)
	})
}
