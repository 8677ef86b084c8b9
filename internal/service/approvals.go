package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/store"
)

// ApprovalQuery picks approvals: the pending ones, unless Status names others or "all".
type ApprovalQuery struct {
	Status approval.Status `json:"status,omitempty"`
	Limit  int             `json:"limit,omitempty"`
}

// Approvals are requests that were put to a person, newest first.
type Approvals struct {
	Approvals []*approval.Approval `json:"approvals"`
}

// ListApprovals is `approvals list`.
func ListApprovals() Op[ApprovalQuery, Approvals] {
	return newOp("GET /v1/approvals", func(ctx context.Context, v view, q ApprovalQuery) (out Approvals, err error) {
		f := approval.Filter{Project: v.scope.Project, Tenant: v.scope.Tenant, Status: cmp.Or(q.Status, approval.Pending)}
		switch f.Status {
		case approval.Pending, approval.Approved, approval.Denied, approval.Used, approval.Expired:
		case "all":
			f.Status = ""
		default:
			return out, fault.New(fault.Validation, "--status must be pending, approved, denied, used, expired or all, not %q",
				q.Status)
		}
		f.Only, err = v.Catalog.Limit(ctx)
		if err != nil {
			return out, err
		} else if f.Only.Limits() {
			f.Only = append(f.Only, catalog.GivenScript)
		}
		out.Approvals, err = list(v, q.Limit, func(limit int) ([]*approval.Approval, error) {
			return read(ctx, v, func(tx *store.Tx) ([]*approval.Approval, error) { return approval.List(tx, f, limit) })
		})
		out.Approvals = slices.DeleteFunc(out.Approvals, func(a *approval.Approval) bool {
			return !v.reachesApproval(ctx, v.caller, a)
		})
		for _, a := range out.Approvals {
			v.withRequest(ctx, a)
		}
		return out, err
	})
}

// withRequest puts in an approval the request that is kept for it. One of an earlier release has its own.
func (v view) withRequest(ctx context.Context, a *approval.Approval) *approval.Approval {
	if record, err := v.Kept.Open(ctx, a.ID); err != nil {
		a.KeptNote = unreadable(err)
	} else if record != nil {
		a.Request = record.Request
	}
	return a
}

func (v view) approval(ctx context.Context, tx *store.Tx, id string) (*approval.Approval, error) {
	a, err := approval.Get(tx, id)
	visible := func() bool { return v.seesTenant(a.Project, a.Tenant) && v.reachesApproval(ctx, v.caller, a) }
	return a, hidden(err, visible, approval.NotFound(id))
}

// ShowApproval is `approvals show`.
func ShowApproval() Op[ID, *approval.Approval] {
	return newOp("GET /v1/approvals/{id}", func(ctx context.Context, v view, q ID) (*approval.Approval, error) {
		a, err := read(ctx, v, func(tx *store.Tx) (*approval.Approval, error) { return v.approval(ctx, tx, q.ID) })
		if err != nil {
			return nil, err
		}
		return v.withRequest(ctx, a), nil
	})
}

// Answer is a person's word on an approval.
type Answer struct {
	ID   string `json:"id"`
	Note string `json:"note,omitempty"`
	// IfStatus is the status that they saw. If it is set, the answer is refused once that has changed.
	IfStatus approval.Status `json:"if_status,omitempty"`
}

// Approve is `approvals approve`.
func Approve() Op[Answer, *approval.Approval] { return answer("approve", approval.Approve) }

// Deny is `approvals deny`.
func Deny() Op[Answer, *approval.Approval] { return answer("deny", approval.Deny) }

func answer(
	verb string, decide func(tx *store.Tx, id, by, note string) (*approval.Approval, error),
) Op[Answer, *approval.Approval] {
	return newOp("POST /v1/approvals/{id}/"+verb,
		func(ctx context.Context, v view, in Answer) (a *approval.Approval, err error) {
			err = v.DB.Durable(ctx, store.Key("approval", in.ID), func(tx *store.Tx) error {
				if a, err = v.approval(ctx, tx, in.ID); err == nil {
					err = a.Expect(in.IfStatus)
				}
				if err == nil {
					a, err = decide(tx, in.ID, v.caller.Who(), in.Note)
				}
				return err
			})
			if err != nil {
				return nil, err
			}
			return v.withRequest(ctx, a), nil
		})
}
