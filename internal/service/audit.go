package service

import (
	"context"
	"slices"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
)

// RequestQuery picks requests.
type RequestQuery struct {
	Recent
	CallID string `json:"call_id,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

// Requests are rows of the audit, newest first.
type Requests struct {
	Requests []*audit.Attempt `json:"requests"`
}

// ListRequests is `audit network`.
func ListRequests() Op[RequestQuery, Requests] {
	return newOp("GET /v1/audit/network", func(ctx context.Context, v view, q RequestQuery) (Requests, error) {
		f, err := q.filter(ctx, v)
		if err != nil {
			return Requests{}, err
		}
		f.CallID = q.CallID
		rows, err := list(v, q.Limit, func(limit int) ([]*audit.Attempt, error) {
			return read(ctx, v, func(tx *store.Tx) ([]*audit.Attempt, error) { return audit.List(tx, f, limit) })
		})
		// A filter by call leaves the project out.
		rows = slices.DeleteFunc(rows, func(a *audit.Attempt) bool { return !v.seesTenant(a.Project, a.Tenant) })
		return Requests{reachable(ctx, v, rows, func(a *audit.Attempt) string { return a.Tool })}, err
	})
}

// ShowRequest is `audit network --info`.
func ShowRequest() Op[ID, *audit.Attempt] {
	return newOp("GET /v1/audit/network/{id}", func(ctx context.Context, v view, q ID) (*audit.Attempt, error) {
		row, err := read(ctx, v, func(tx *store.Tx) (*audit.Attempt, error) { return audit.Get(tx, q.ID) })
		return row, hidden(err, func() bool { return v.sees(ctx, row.Project, row.Tenant, row.Tool) },
			fault.Hinted(fault.New(fault.NotFound, "the audit has no row %q", q.ID), "`errand audit network` lists the rows"))
	})
}

// Stats is `audit stats`.
func Stats() Op[Recent, *audit.Stats] {
	return newOp("GET /v1/audit/stats", func(ctx context.Context, v view, q Recent) (*audit.Stats, error) {
		f, err := q.filter(ctx, v)
		if err != nil {
			return nil, err
		}
		v.reap(ctx)
		return read(ctx, v, func(tx *store.Tx) (*audit.Stats, error) { return audit.Summarise(tx, f) })
	})
}

// reap ends the calls of killed processes. A store that cannot be written to can still be read, with those running.
func (v view) reap(ctx context.Context) { _ = journal.New(v.DB).Reap(ctx) }

// AuditQuery picks calls.
type AuditQuery struct {
	Recent
	// UntilMS is the age of the newest call wanted.
	UntilMS  int64  `json:"until_ms,omitempty"`
	Outcome  string `json:"outcome,omitempty"`
	Category string `json:"category,omitempty"`
	PolicyID string `json:"policy_id,omitempty"`
	Status   int    `json:"status,omitempty"`
	Limit    int    `json:"limit,omitempty"`
}

// Audited are calls, sent or not, newest first.
type Audited struct {
	Calls []*audit.Call `json:"calls"`
}

// AuditCalls is `audit calls`.
func AuditCalls() Op[AuditQuery, Audited] {
	return newOp("GET /v1/audit/calls", func(ctx context.Context, v view, q AuditQuery) (out Audited, err error) {
		recent, err := q.filter(ctx, v)
		if err != nil {
			return out, err
		}
		f := audit.CallFilter{
			Scope: audit.Scope{Project: recent.Project, Tenant: recent.Tenant}, Tool: q.Tool, Since: recent.Since,
			Outcome: q.Outcome, Category: q.Category, PolicyID: q.PolicyID, Status: q.Status, Only: recent.Only,
		}
		if q.UntilMS > 0 {
			f.Until = store.Now() - store.Time(q.UntilMS)
		}
		v.reap(ctx)
		out.Calls, err = list(v, q.Limit, func(limit int) ([]*audit.Call, error) {
			return read(ctx, v, func(tx *store.Tx) ([]*audit.Call, error) { return audit.Calls(tx, f, limit) })
		})
		out.Calls = reachable(ctx, v, out.Calls, func(c *audit.Call) string { return c.Tool })
		return out, err
	})
}

// DecisionQuery picks decisions.
type DecisionQuery struct {
	Recent
	PolicyID string `json:"policy_id,omitempty"`
	Status   string `json:"status,omitempty"`
	Limit    int    `json:"limit,omitempty"`
}

// Decisions are what rules and people decided, newest first.
type Decisions struct {
	Decisions []*audit.Decision `json:"decisions"`
}

// ListDecisions is `audit policy`.
func ListDecisions() Op[DecisionQuery, Decisions] {
	return newOp("GET /v1/audit/policy", func(ctx context.Context, v view, q DecisionQuery) (out Decisions, err error) {
		if !slices.Contains([]string{"", audit.Blocked, audit.PolicyError, audit.Held, audit.Approved, audit.Denied},
			q.Status) {
			return out, fault.New(fault.Validation, "--status must be blocked, error, approval_required, approved or denied, "+
				"not %q", q.Status)
		}
		recent, err := q.filter(ctx, v)
		if err != nil {
			return out, err
		}
		f := audit.DecisionFilter{Project: recent.Project, Tenant: recent.Tenant, Tool: q.Tool, Since: recent.Since,
			PolicyID: q.PolicyID, Status: q.Status, Only: recent.Only}
		out.Decisions, err = list(v, q.Limit, func(limit int) ([]*audit.Decision, error) {
			return read(ctx, v, func(tx *store.Tx) ([]*audit.Decision, error) { return audit.Decisions(tx, f, limit) })
		})
		out.Decisions = reachable(ctx, v, out.Decisions, func(d *audit.Decision) string { return d.Tool })
		return out, err
	})
}
