package model

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/wait"
)

const (
	// Under the minute after which clients give up.
	maxWaitSeconds = 50
	statusPoll     = 200 * time.Millisecond
)

// state is what a model is told of a call or an approval.
type state struct {
	fields *doc.Object
	data   json.RawMessage
	open   bool // it is still to end or be answered
	// unknown is the id of the call, if its outcome is that.
	unknown string
}

func (*Session) statusTool() *toolset.Tool {
	return local("Check a write or an approval",
		"Read how an earlier write ended, with its request and result while those are kept, or whether a person has "+
			"approved a call. It changes nothing at the API.",
		object(doc.Of(
			"id", toolset.Field("string", "A call_id (call_…), a run_id (run_…) or an approval_id (apr_…)."),
			"wait_seconds", toolset.Field("integer",
				"Wait up to this long, at most 50, for a running call to end or a pending approval to be answered."),
			"check", toolset.Field("boolean", "For an unknown write: look for it at the API, with a read."),
		), "id"))
}

// mayHave refuses a record of another tenant, or of a tool that is not offered.
func (s *Session) mayHave(ctx context.Context, id string) (simulated bool, _ error) {
	record := service.OfferedRecord{ID: id, Tenant: s.Caller.Tenant, Only: s.Only}
	offered, err := service.CheckOffered().Ask(ctx, s.Backend, s.Caller, record)
	return offered.Simulated, err
}

func (s *Session) status(ctx context.Context, c Call) (Reply, error) {
	var in struct {
		ID    string `json:"id"`
		Wait  int    `json:"wait_seconds"`
		Check bool   `json:"check"`
	}
	if err := decode(c.Args, &in, "id"); err != nil {
		return Reply{}, err
	}
	simulated, err := s.mayHave(ctx, in.ID)
	if err != nil {
		return Reply{}, err
	}
	look := func(ctx context.Context, id string) (*state, error) {
		now, err := s.stateOf(ctx, id)
		if err == nil && simulated {
			now.fields.Set("_simulated", true)
		}
		return now, err
	}
	until := time.Now().Add(time.Duration(min(max(in.Wait, 0), maxWaitSeconds)) * time.Second)
	for first := true; ; first = false {
		now, err := look(ctx, in.ID)
		switch {
		case err != nil:
			return Reply{}, err
		case in.Check && now.unknown != "":
			return s.checked(ctx, now.unknown, in.ID, look)
		case !now.open || !time.Now().Before(until):
			return s.answer(ctx, now.fields, "data", now.data), nil
		case first && c.OnEvent != nil:
			c.OnEvent(api.Event{Type: "wait", Reason: "for " + in.ID})
		}
		if !wait.For(ctx, statusPoll) {
			return Reply{}, ctx.Err()
		}
	}
}

func (s *Session) stateOf(ctx context.Context, id string) (*state, error) {
	if api.IsApprovalID(id) {
		return s.approvalState(ctx, id)
	} else if api.IsRunID(id) {
		return s.runState(ctx, id)
	}
	return s.callState(ctx, id)
}

// checked looks for an unknown write at the provider, and then tells how id stands.
func (s *Session) checked(
	ctx context.Context, callID, id string, look func(context.Context, string) (*state, error),
) (Reply, error) {
	found, err := service.CheckCall().Ask(ctx, s.Backend, s.Caller, service.ID{ID: callID})
	if err != nil {
		return Reply{}, err
	}
	now, err := look(ctx, id)
	if err != nil {
		return Reply{}, err
	}
	if found.Note != "" {
		now.fields.Set("check", found.Note)
	}
	if found.Candidates == nil {
		return s.answer(ctx, now.fields, "data", now.data), nil
	}
	candidates, _ := doc.Encode(found.Candidates) // they are JSON
	return s.answer(ctx, now.fields, "candidates", candidates), nil
}

// goOn tells a model how to go on from a kept request.
func (s *Session) goOn(id string) string {
	return "make exactly the same call again, or call " + s.resuming(id)
}

func (s *Session) callState(ctx context.Context, id string) (*state, error) {
	c, err := service.ShowCall().Ask(ctx, s.Backend, s.Caller, service.ID{ID: id})
	if err != nil {
		return nil, err
	}
	now := &state{data: c.Data, open: c.Outcome == journal.Running}
	c.Data, c.Requests = nil, nil // they may be long, and are not among the fields
	now.fields = only(c, "call_id", "outcome", "tool", "method", "url", "key", "attempts", "error", "settled_by",
		"started_at", "finished_at", "run_id", "request", "reply", "kept_note")
	if c.Outcome == fault.Unknown {
		now.unknown = c.ID
	}
	switch {
	case c.Lost != "":
		now.fields.Set("note", "it succeeded, but "+c.Lost)
	case c.Outcome == fault.Unknown && c.Pending && c.ProviderKey != "":
		now.fields.Set("suggested_action", s.goOn(c.ID)+": it is sent with the same idempotency key, or else refused")
	case c.Outcome == fault.Unknown && c.Pending:
		now.fields.Set("suggested_action", s.waysOut(c.ID, true))
	}
	return now, nil
}

func (s *Session) approvalState(ctx context.Context, id string) (*state, error) {
	a, err := service.ShowApproval().Ask(ctx, s.Backend, s.Caller, service.ID{ID: id})
	if err != nil {
		return nil, err
	}
	fields := only(a, "id", "status", "tool", "policy_id", "message", "requested_at", "expires_at", "decided_by",
		"decided_at", "note", "call_id", "run_id", "request", "kept_note")
	fields.Set("suggested_action", map[approval.Status]string{
		approval.Pending:  s.awaitingApproval(a.ID),
		approval.Approved: s.goOn(a.ID) + "; it runs once",
		approval.Denied:   "do not try to get round it; ask them what they want instead",
		approval.Used:     "the call was made; errand_status with its call_id tells how a write ended",
		approval.Expired:  "make the call again to ask anew",
	}[a.Status])
	now := &state{fields: fields, open: a.Status == approval.Pending}
	if a.Status != approval.Used {
		return now, nil
	}
	// A person may have made the call while its caller was gone.
	if a.RunID != "" {
		fields.Set("suggested_action",
			"errand_status with its run_id tells how the run stands; to get its result, "+s.goOn(a.RunID))
	} else if made, err := s.callState(ctx, a.CallID); err == nil {
		for name, value := range only(made.fields, "outcome", "error", "reply", "suggested_action").All() {
			fields.Set(name, value)
		}
		if !made.fields.Has("suggested_action") {
			fields.Set("suggested_action", "the call was made, and outcome says how it ended; do not make it again")
		}
		now.data, now.open, now.unknown = made.data, made.open, made.unknown
	}
	return now, nil
}

// only picks fields by name, so that one added to a record later is not shown unseen.
func only(record any, names ...string) *doc.Object {
	all, picked := fieldsOf(record), &doc.Object{}
	for _, name := range names {
		if v, ok := all.Lookup(name); ok {
			picked.Set(name, v)
		}
	}
	return picked
}

func (s *Session) runState(ctx context.Context, id string) (*state, error) {
	t, err := service.ShowRun().Ask(ctx, s.Backend, s.Caller, service.ID{ID: id})
	if err != nil {
		return nil, err
	}
	fields := only(t, "run_id", "state", "tool", "key", "error", "started_at", "updated_at", "applied_steps")
	var steps []any
	for _, step := range t.Steps {
		steps = append(steps, only(step, "step", "tool", "state", "call_id", "status_code", "approval_id"))
	}
	fields.Set("steps", steps)
	now := &state{fields: fields, open: t.State == runstore.Running}
	if t.Pending && !now.open && t.State != runstore.Succeeded && t.State != runstore.Cancelled {
		fields.Set("suggested_action", sameCallResumes)
	}
	if i := slices.IndexFunc(t.Steps, (*runstore.Step).InDoubt); i >= 0 && !now.open {
		now.unknown = t.Steps[i].CallID
	}
	return now, nil
}
