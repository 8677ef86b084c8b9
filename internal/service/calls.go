package service

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/payload"
)

// CallQuery picks writes.
type CallQuery struct {
	Outcome fault.Outcome `json:"outcome,omitempty"`
	Tool    string        `json:"tool,omitempty"`
	Limit   int           `json:"limit,omitempty"`
	Tenant  string        `json:"tenant,omitempty"`
}

// Calls are writes, newest first.
type Calls struct {
	Calls []*journal.Call `json:"calls"`
}

// ListCalls is `calls list`.
func ListCalls() Op[CallQuery, Calls] {
	return newOp("GET /v1/calls", func(ctx context.Context, v view, q CallQuery) (out Calls, err error) {
		if !slices.Contains([]fault.Outcome{"", fault.Succeeded, fault.Failed, fault.Unknown, journal.Running}, q.Outcome) {
			return out, fault.New(fault.Validation, "--outcome must be succeeded, failed, unknown or running, not %q", q.Outcome)
		}
		if v, err = v.narrowed(q.Tenant); err != nil {
			return out, err
		}
		only, err := v.Catalog.Limit(ctx)
		if err != nil {
			return out, err
		}
		out.Calls, err = list(v, q.Limit, func(limit int) ([]*journal.Call, error) {
			return journal.New(v.DB).List(ctx, journal.Filter{Project: v.scope.Project, Tenant: v.scope.Tenant, Tool: q.Tool,
				Outcome: q.Outcome, Only: only}, limit)
		})
		out.Calls = reachable(ctx, v, out.Calls, func(c *journal.Call) string { return c.Tool })
		return out, err
	})
}

// Call is a call with what is kept of it, and its requests. One that the journal does not have is made from the audit.
type Call struct {
	*journal.Call
	StatusCode int             `json:"status_code,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	SavedTo    string          `json:"saved_to,omitempty"`
	// Request and Reply are what was kept, and KeptNote says why they are not, or not whole.
	Request    json.RawMessage  `json:"request,omitempty"`
	Reply      *kept.Reply      `json:"reply,omitempty"`
	KeptNote   string           `json:"kept_note,omitempty"`
	Category   string           `json:"category,omitempty"`
	PolicyID   string           `json:"policy_id,omitempty"`
	ApprovalID string           `json:"approval_id,omitempty"`
	Next       string           `json:"suggested_action,omitempty"`
	Requests   []*audit.Attempt `json:"requests,omitempty"`
	// Lost says why a success has no reply.
	Lost string `json:"lost,omitempty"`
}

func (v view) call(ctx context.Context, id string) (*journal.Call, *payload.Reply, error) {
	c, result, err := journal.New(v.DB).Get(ctx, id)
	return c, result, hidden(err, func() bool { return v.sees(ctx, c.Project, c.Tenant, c.Tool) }, journal.NotFound(id))
}

// ShowCall is `calls show`.
func ShowCall() Op[ID, Call] {
	return newOp("GET /v1/calls/{id}", func(ctx context.Context, v view, q ID) (out Call, err error) {
		var result *payload.Reply
		out.Call, result, err = v.call(ctx, q.ID)
		audited, _ := read(ctx, v, func(tx *store.Tx) (*audit.Call, error) { return audit.GetCall(tx, q.ID) })
		if out.Call == nil && audited != nil && v.sees(ctx, audited.Project, audited.Tenant, audited.Tool) {
			out.Call, err = unjournalled(audited), nil
		}
		if err != nil {
			return Call{}, err
		}
		if audited != nil {
			out.PolicyID, out.ApprovalID = audited.PolicyID, audited.ApprovalID
		}
		if audited != nil && out.Outcome != fault.Succeeded {
			out.Category = audited.Category
		}
		v.addKept(ctx, &out)
		if result != nil {
			out.StatusCode, out.Data, out.SavedTo, out.Lost = result.Status, result.Data(), result.File, result.Lost
		}
		if out.Outcome == fault.Unknown {
			out.Next = journal.WaysOut(out.ID)
		}
		out.Requests, err = read(ctx, v, func(tx *store.Tx) ([]*audit.Attempt, error) {
			return audit.List(tx, audit.Filter{CallID: out.ID}, math.MaxInt)
		})
		return out, err
	})
}

// unjournalled returns a read, or a call that sent nothing, as the journal would have it.
func unjournalled(c *audit.Call) *journal.Call {
	return &journal.Call{
		ID: c.ID, Outcome: fault.Outcome(c.Outcome), Project: c.Project, Tenant: c.Tenant, Tool: c.Tool, Method: c.Method,
		URL: c.Host + c.Path, Attempts: c.Attempts, Error: c.Error, RequestedBy: c.RequestedBy, RunID: c.RunID,
		StartedAt: c.StartedAt,
	}
}

func (v view) addKept(ctx context.Context, c *Call) {
	record, err := v.Kept.Open(ctx, c.ID)
	switch {
	case err != nil:
		c.KeptNote = unreadable(err)
	case record == nil && c.Outcome != fault.Succeeded && c.Outcome != journal.Running:
		c.KeptNote = "its request is not kept, or no longer"
	case record != nil:
		c.Request, c.Reply = record.Request, record.Reply
		if record.Cut {
			c.KeptNote = "its body is too long to be kept whole"
		}
		// The audit has only the last attempt's error, or what cannot quote the arguments.
		if (c.Attempts == 0 || c.Digest == "") && record.Error != "" {
			c.Error = record.Error
		}
	}
}

func unreadable(err error) string { return "its kept request cannot be read, since " + err.Error() }

// Resolution says what became of an unknown write. Data is a value of package doc.
type Resolution struct {
	ID      string        `json:"id"`
	Outcome fault.Outcome `json:"outcome"`
	Data    any           `json:"data,omitempty"`
	// IfAttempts is the number of attempts that the person saw. If it is set, a call that has had more is not settled.
	IfAttempts int `json:"if_attempts,omitempty"`
}

// ResolveCall is `calls resolve`.
func ResolveCall() Op[Resolution, *journal.Call] {
	return newOp("POST /v1/calls/{id}/resolve", func(ctx context.Context, v view, r Resolution) (*journal.Call, error) {
		var body []byte
		switch {
		case r.Outcome != fault.Succeeded && r.Outcome != fault.Failed:
			return nil, fault.New(fault.Validation, "the outcome must be succeeded or failed, not %q", r.Outcome)
		case r.Data != nil && r.Outcome == fault.Failed:
			return nil, fault.New(fault.Validation, "a call that failed has no result")
		case r.Data != nil:
			body = doc.Marshal(r.Data)
		}
		if _, _, err := v.call(ctx, r.ID); err != nil {
			return nil, err
		}
		return journal.New(v.DB).ResolveAs(ctx, r.ID, r.Outcome, body, "user", v.caller.Who(), r.IfAttempts)
	})
}

// Acknowledge is Receipt.Ack for a client. It answers alike for any id, so it tells nothing of another tenant's calls.
func Acknowledge() Op[ID, struct{}] {
	return newOp("POST /v1/calls/{id}/acknowledge", func(ctx context.Context, v view, q ID) (struct{}, error) {
		var book journal.Book = journal.Calls{}
		if api.IsRunID(q.ID) {
			book = runstore.Book{}
		}
		if may, err := v.mayAcknowledge(ctx, book, q.ID); !may {
			return struct{}{}, err
		}
		return struct{}{}, journal.Acknowledge(ctx, v.DB, book, q.ID, v.Name, v.caller.Tenant)
	})
}

// SetOutcome gives e, the error of a call that did not begin, the outcome of the earlier try with its request id.
func (s *Service) SetOutcome(ctx context.Context, e *fault.Error, tenant, requestID string) {
	name, state := journal.Hash(s.Name, tenant, journal.RequestName, requestID), ""
	err := s.DB.Read(ctx, func(tx *store.Tx) error {
		found, err := tx.Get([]any{&e.CallID, &state},
			`SELECT id, state FROM calls WHERE id = (SELECT call_id FROM call_names WHERE name = ?)`, name)
		if found || err != nil {
			return err
		}
		_, err = tx.Get([]any{&e.RunID, &state},
			`SELECT id, state FROM runs WHERE id = (SELECT run_id FROM run_names WHERE name = ?)`, name)
		return err
	})
	switch {
	case err == nil && state == string(fault.Succeeded):
		e.Outcome = fault.Succeeded
	case err != nil, e.RunID != "", e.CallID != "" && state != string(fault.Failed): // a failed run may have written
		e.Outcome = fault.Unknown
	}
}
