// Package interp has what the interpreters of workflows and of scripts share. Its JSON is stored with each run.
package interp

import (
	"encoding/json"

	"github.com/errand/errand/internal/fault"
)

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
	// Outputs are the step's outputs as a person gave them, for a Partial reply, or a script's filtered Body.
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
	// Failure is set if the run failed. Its Step says where.
	Failure *fault.Error `json:"failure,omitempty"`
	// FailedSteps are those that the run went on from, and that no retry of a workflow mended.
	FailedSteps []string `json:"failed_steps,omitempty"`
	// Warnings are those of its calls, each after its step.
	Warnings []string `json:"warnings,omitempty"`
	// Log is a script's.
	Log []string `json:"log,omitempty"`
	// Needs is the call whose result a script's dry run could not go on without.
	Needs string `json:"-"`
}
