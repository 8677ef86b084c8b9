package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

// What a run that has stopped needs next.
const (
	needsApproval = "approval"
	needsSettling = "settling"
	needsOutputs  = "outputs"
	needsResuming = "resuming"
)

// Standing is a run, with how the things that it stopped for stand now. Its own record tells only how they stood then.
type Standing struct {
	*runstore.Timeline
	// Needs is empty if the run is under way or over.
	Needs string `json:"needs"`
	// Awaited has the steps that stopped for an approval or are in doubt. A script can have several.
	// One that still waits for a person comes first.
	Awaited []Awaited `json:"awaited"`
	// Outputs are those that the last step lacks, or will if it is settled as succeeded with no result.
	Outputs []string `json:"outputs,omitempty"`
}

// Awaited is a step's approval, without its request, or its call.
type Awaited struct {
	N        int                `json:"n"`
	Step     string             `json:"step"`
	Approval *approval.Approval `json:"approval,omitempty"`
	Call     *journal.Call      `json:"call,omitempty"`

	// result is that of a call that has been settled.
	result []byte
}

func (a Awaited) needs() string {
	switch {
	case a.Approval != nil && a.Approval.Status == approval.Pending:
		return needsApproval
	case a.Call != nil && a.Call.Outcome == fault.Unknown:
		return needsSettling
	}
	return needsResuming
}

// Standing returns a run that the caller may see.
func (s *Service) Standing(ctx context.Context, caller api.Caller, id string) (*Standing, error) {
	return s.viewOf(caller).standing(ctx, id)
}

// asItStands returns the timeline with what the run needs. Its error is replaced once the cause has been answered.
func (s *Standing) asItStands() *runstore.Timeline {
	t := s.Timeline
	if t.Needs = s.Needs; len(s.Awaited) == 0 || s.Needs != needsResuming && s.Needs != needsOutputs {
		return t
	}
	if a := s.Awaited[0]; a.Call != nil {
		t.Error = fmt.Sprintf("it stopped at %s, whose call %s now stands as %s", a.Step, a.Call.ID, a.Call.Outcome)
	} else {
		t.Error = fmt.Sprintf("it stopped at %s, whose approval %s is now %s", a.Step, a.Approval.ID, a.Approval.Status)
	}
	t.Hint = "`errand runs resume " + t.ID + "` goes on from there"
	if s.Needs == needsOutputs {
		t.Hint += ", given --outputs with " + strings.Join(s.Outputs, ", ")
	}
	return t
}

func (v view) standing(ctx context.Context, id string) (*Standing, error) {
	t, err := v.timeline(ctx, id)
	if err != nil {
		return nil, err
	}
	run := &Standing{Timeline: t, Awaited: []Awaited{}}
	if t.State == runstore.Running || t.State == runstore.Succeeded {
		return run, nil
	}
	for _, step := range t.Steps {
		switch a, err := v.awaited(ctx, step); {
		case err != nil && !fault.Is(err, fault.NotFound): // or else it has been pruned
			return nil, err
		case a.needs() != needsResuming:
			run.Awaited = slices.Insert(run.Awaited, 0, a)
		case a.Approval != nil || a.Call != nil:
			run.Awaited = append(run.Awaited, a)
		}
	}
	if !t.Pending || t.State == runstore.Cancelled {
		return run, nil
	}
	var first Awaited
	if len(run.Awaited) > 0 {
		first = run.Awaited[0]
	}
	if n := len(t.Steps); n > 0 && v.CanSend(t.Project) &&
		(t.Steps[n-1].State == runstore.Succeeded || first.Call != nil && first.Call.Outcome != fault.Failed) {
		run.Outputs, _ = v.Runs.Lacks(ctx, t.Steps[n-1], first.result) // resuming it meets the same error, and reports it
	}
	if run.Needs = first.needs(); run.Needs == needsResuming && len(run.Outputs) > 0 {
		run.Needs = needsOutputs
	}
	return run, nil
}

func (s *Service) awaited(ctx context.Context, step *runstore.Step) (a Awaited, err error) {
	a.N, a.Step = step.N, step.Step
	if step.ApprovalID != "" && step.State != runstore.Failed {
		err = s.DB.Read(ctx, func(tx *store.Tx) (err error) {
			if a.Approval, err = approval.Get(tx, step.ApprovalID); err == nil {
				a.Approval.Request = nil
			}
			return err
		})
	}
	if err != nil || !step.InDoubt() || step.CallID == "" {
		return a, err
	}
	call, reply, err := journal.New(s.DB).Get(ctx, step.CallID)
	if a.Call = call; reply != nil {
		a.result = reply.Data()
	}
	return a, err
}
