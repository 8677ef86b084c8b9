package errand

import (
	"context"
	"encoding/json"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/runs/arazzo"
)

// Preview is a request as it would be sent, with its credentials masked.
type Preview struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	// Body is JSON as itself, a form or text as a string, and a file by name and size.
	Body json.RawMessage `json:"body"`
	// Steps are set for a workflow, whose Method is "WORKFLOW" and whose URL is its id.
	Steps []PlannedStep `json:"steps,omitempty"`
	// Warnings name fields that are not declared, and values that break their format.
	Warnings []string `json:"warnings,omitempty"`
	// Data is what a script returns, if its dry run gets that far, and Log what it logs.
	Data json.RawMessage `json:"data,omitempty"`
	Log  []string        `json:"log,omitempty"`
}

// PlannedStep is a step of a workflow, as far as it can be known before a run.
type PlannedStep struct {
	arazzo.Planned
	// Request is set if the inputs alone decide it.
	Request *Preview `json:"request,omitempty"`
	// Error is why that request would not be sent as things stand.
	Error *Error `json:"error,omitempty"`
}

// DryRun checks a call and returns its request. It needs no credential, opens
// no connection and records nothing. A script's does make its reads, and has its writes as Steps.
func (rt *Runtime) DryRun(ctx context.Context, req Request) (*Preview, error) {
	asked, err := req.internal()
	if err != nil {
		return nil, err
	}
	p, err := rt.backend.DryRun(ctx, rt.caller, asked)
	return publicPreview(p), publicError(err)
}

func publicPreview(p *api.Preview) *Preview {
	if p == nil {
		return nil
	}
	return &Preview{
		Method: p.Method, URL: p.URL, Headers: p.Headers, Body: p.Body, Steps: each(p.Steps, publicStep),
		Warnings: p.Warnings, Data: p.Data, Log: p.Log,
	}
}

func publicStep(s api.PlannedStep) PlannedStep {
	return PlannedStep{s.Planned, publicPreview(s.Request), publicFault(s.Error)}
}

// Explanation says how a call would be made.
type Explanation struct {
	Tool   string `json:"tool"`
	Method string `json:"method"`
	URL    string `json:"url"`
	Mode   string `json:"mode"`
	// Effect is "read", "idempotent" or "write".
	Effect string `json:"effect"`
	// Credential says where it would come from, never what it is.
	Credential string `json:"credential"`
	// Rules are the policy rules that bear on the call.
	Rules []RuleVerdict `json:"rules"`
	// Retried says whether a passing fault would be retried, and Why gives the reason.
	Retried bool   `json:"retried"`
	Why     string `json:"why"`
	// ScheduleMS lists the first waits, before jitter.
	ScheduleMS []int64 `json:"schedule_ms"`
	// Preset names the provider's preset, and PresetSets are the fields that it
	// sets for this tool, unless the project's files override them.
	Preset     string            `json:"preset,omitempty"`
	PresetSets []json.RawMessage `json:"preset_sets,omitempty"`
	// Policy is the execution policy with every layer applied.
	Policy json.RawMessage `json:"execution_policy"`
	// Steps are set for a workflow.
	Steps []PlannedStep `json:"steps,omitempty"`
}

// Explain checks a call and describes it. It opens no connection and records nothing.
func (rt *Runtime) Explain(ctx context.Context, req Request) (*Explanation, error) {
	asked, err := req.internal()
	if err != nil {
		return nil, err
	}
	e, err := rt.backend.Explain(ctx, rt.caller, asked)
	if err != nil {
		return nil, publicError(err)
	}
	return &Explanation{
		Tool: e.Tool, Method: e.Method, URL: e.URL, Mode: e.Mode, Effect: e.Effect, Credential: e.Credential,
		Rules: each(e.Rules, publicVerdict), Retried: e.Retried, Why: e.Why, ScheduleMS: e.ScheduleMS,
		Preset: e.Preset, PresetSets: e.PresetSets, Policy: e.Policy, Steps: each(e.Steps, publicStep),
	}, nil
}

// RuleVerdict is one policy rule's bearing on a call.
type RuleVerdict struct {
	ID string `json:"id"`
	// Decision is "allow" if the rule does not fire, or else "block", "approval" or "error".
	Decision string `json:"decision"`
	// Action is the rule's type, such as "POLICY_BLOCKED".
	Action string `json:"action"`
	// Reason is for a person.
	Reason string `json:"reason"`
}

// CheckRules returns the verdict of each rule that targets a call, as if no
// limit had been used. It needs no endpoint or credential, and neither reads nor
// records any state, so the same files always give the same answer.
func (rt *Runtime) CheckRules(ctx context.Context, req Request) ([]RuleVerdict, error) {
	asked, err := req.internal()
	if err != nil {
		return nil, err
	}
	verdicts, err := rt.backend.CheckRules(ctx, rt.caller, asked)
	return each(verdicts, publicVerdict), publicError(err)
}

func publicVerdict(v api.RuleVerdict) RuleVerdict { return RuleVerdict(v) }
