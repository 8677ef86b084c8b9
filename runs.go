package errand

import (
	"context"

	"github.com/errand/errand/internal/service"
)

// Cancellation is the result of [Runtime.CancelRun].
type Cancellation struct {
	// State is "cancelled". It is "running" while a long step is in flight, and "succeeded" if that was the last.
	State string `json:"state"`
	// Applied names the steps whose writes have taken effect.
	Applied []string `json:"applied_steps"`
}

// CancelRun ends the run of a workflow or a script after the step in flight. Nothing is undone.
func (rt *Runtime) CancelRun(ctx context.Context, runID string) (*Cancellation, error) {
	return ask[*Cancellation](ctx, rt, service.CancelRun(), service.Cancellation{ID: runID})
}
