package api

import (
	"encoding/json"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/arazzo"
)

// Preview is a request as it would be sent, with its secrets masked.
type Preview struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    json.RawMessage   `json:"body"`
	Steps   []PlannedStep     `json:"steps,omitempty"`
	// Warnings are those that the call's result would have about its arguments.
	Warnings []string `json:"warnings,omitempty"`
	// Data is what a script returns, if its dry run gets that far, and Log what it logs.
	Data json.RawMessage `json:"data,omitempty"`
	Log  []string        `json:"log,omitempty"`
}

// PlannedStep is a step of a workflow, as far as it can be known before a run.
type PlannedStep struct {
	arazzo.Planned
	Request *Preview     `json:"request,omitempty"`
	Error   *fault.Error `json:"error,omitempty"`
}

// Explanation says how a call would be made.
type Explanation struct {
	Tool       string            `json:"tool"`
	Method     string            `json:"method"`
	URL        string            `json:"url"`
	Mode       string            `json:"mode"`
	Effect     string            `json:"effect"`
	Credential string            `json:"credential"`
	Rules      []RuleVerdict     `json:"rules"`
	Retried    bool              `json:"retried"`
	Why        string            `json:"why"`
	ScheduleMS []int64           `json:"schedule_ms"`
	Preset     string            `json:"preset,omitempty"`
	PresetSets []json.RawMessage `json:"preset_sets,omitempty"`
	Policy     json.RawMessage   `json:"execution_policy"`
	Steps      []PlannedStep     `json:"steps,omitempty"`
}

// RuleVerdict is one policy rule's bearing on a call.
type RuleVerdict struct {
	ID       string `json:"id"`
	Decision string `json:"decision"`
	Action   string `json:"action"`
	Reason   string `json:"reason"`
}
