package arazzo

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand/internal/fault"
)

// Host is the world, as the interpreter sees it. An error from it stops the
// run where it is, whatever the workflow says, and Run returns that error.
type Host interface {
	// Step makes a call. Asked for the same N of a run again, it must give the same reply.
	Step(Call) (Reply, error)
	// Sleep waits before a retry.
	Sleep(time.Duration) error
}

// Call is one call of a run.
type Call struct {
	// N counts the run's calls from 1, across nesting, loops and retries.
	N int `json:"n"`
	// Step names it for a person: order/pay#2 is the second visit to pay, in the workflow that order ran.
	Step string `json:"step"`
	Operation
	Args      json.RawMessage `json:"args"`
	TimeoutMS int64           `json:"timeout_ms,omitempty"`
	// Headers are the reply's headers that the program reads.
	Headers []string `json:"headers,omitempty"`
}

// Reply is how a call ended for good. An unknown write has none yet.
type Reply struct {
	// Status is 0 if no reply came.
	Status  int               `json:"status,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    json.RawMessage   `json:"body,omitempty"`
	// Failure is set if the call did not succeed.
	Failure *fault.Error `json:"failure,omitempty"`
	// Applied means that it was a write that must not be made twice, and it took effect.
	Applied bool `json:"applied,omitempty"`
	// Partial says why a success lacks the provider's own headers or body.
	Partial string `json:"partial,omitempty"`
	// Outputs are the step's outputs as a person gave them, for a Partial reply.
	Outputs json.RawMessage `json:"outputs,omitempty"`
	// Simulated means that it comes from an example, which need not meet the criteria.
	Simulated bool `json:"simulated,omitempty"`
	// Warnings are about the request, such as a field that the provider may have ignored.
	Warnings []string `json:"warnings,omitempty"`
}

// Outcome is how a run ended.
type Outcome struct {
	Outputs json.RawMessage `json:"outputs"`
	// Status is that of the last reply.
	Status int `json:"status,omitempty"`
	// Failure is set if the workflow failed. Its Step says where.
	Failure *fault.Error `json:"failure,omitempty"`
	// FailedSteps are those that the run went on from by a failure action, and that no retry mended.
	FailedSteps []string `json:"failed_steps,omitempty"`
	// Warnings are those of its calls, each after its step.
	Warnings []string `json:"warnings,omitempty"`
	// Log is a script's, whose end is stored in this form too.
	Log []string `json:"log,omitempty"`
}

// Lacking is the error of a run whose step succeeded without a reply to take its outputs from.
type Lacking struct {
	N       int      `json:"n"`
	Step    string   `json:"step"`
	Outputs []string `json:"outputs"`
	Why     string   `json:"why"`
}

func (e *Lacking) Error() string {
	return fmt.Sprintf("it succeeded, but nothing gives its output %s: %s", strings.Join(e.Outputs, ", "), e.Why)
}
