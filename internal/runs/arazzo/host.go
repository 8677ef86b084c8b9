package arazzo

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand/internal/runs/interp"
)

// Host is the world, as the interpreter sees it. An error from it stops the
// run where it is, whatever the workflow says, and Run returns that error.
type Host interface {
	// Step makes a call. Asked for the same N of a run again, it must give the same reply.
	Step(Call) (interp.Reply, error)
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
