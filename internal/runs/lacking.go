package runs

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

var errNotStored = errors.New("the run has not come so far")

// Lacks names the outputs of a run's last step that only a person can give. If that step has no reply, it is taken to
// have been settled as succeeded, with the given result. Nothing is sent or stored.
func (r *Runner) Lacks(ctx context.Context, last *runstore.Step, result []byte) ([]string, error) {
	run, err := r.openRun(ctx, last.RunID)
	if err != nil || run.program == nil { // a script has no outputs to give
		return nil, err
	}
	_, err = arazzo.Run(run.program, doc.Marshal(run.inputs), storedSteps{r, ctx, last, result})
	if lacking, ok := errors.AsType[*arazzo.Lacking](err); ok {
		return lacking.Outputs, nil
	} else if errors.Is(err, errNotStored) {
		return nil, nil
	}
	return nil, err
}

// storedSteps is an arazzo.Host that answers from the store alone.
type storedSteps struct {
	runner *Runner
	ctx    context.Context // of the one question that it serves
	last   *runstore.Step
	result []byte
}

func (storedSteps) Sleep(time.Duration) error { return nil }

func (s storedSteps) Step(asked arazzo.Call) (reply interp.Reply, err error) {
	if asked.N > s.last.N {
		return reply, errNotStored
	}
	var sealed []byte
	err = s.runner.DB.Read(s.ctx, func(tx *store.Tx) error {
		sealed, err = (&runstore.Step{RunID: s.last.RunID, N: asked.N}).Load(tx)
		return err
	})
	if err != nil || sealed == nil {
		return interp.Reply{Body: s.result, Applied: true, Partial: "it was settled"}, err
	}
	return reply, s.runner.unseal(s.ctx, s.last.RunID, stepPart(asked.N), sealed, &reply)
}
