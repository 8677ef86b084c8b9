package engine

import (
	"context"
	"errors"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/store"
)

// Origin says where a call comes from. Whoever looks the call up sets it.
type Origin struct {
	// Direct means that a caller asked for this very call, which is no page, step or confirming read.
	Direct bool
	// Scripted means that a caller's script asked for it, and so gets its data as that caller would.
	Scripted bool
	// RunID is the run that it is a step of.
	RunID string
	// BegunBy is whoever began the run that this call goes on with.
	BegunBy string

	// A call that is made from a kept request continues the record Resumes, or runs under Approval, or is not made.
	Resumes  string
	Approval *approval.Approval
	// Onlooker means that its result is only shown, and waits for the caller whose request it is.
	Onlooker bool
}

// ErrApprovalGone is in the chain of the error for a kept request whose approval does not stand, or is another's.
var ErrApprovalGone = errors.New("its approval no longer stands")

// claimOrigin is what the journal needs of the origin.
func (c *Call) claimOrigin() journal.Origin {
	return journal.Origin{
		RequestedBy: c.Caller.Who(), Model: c.Caller.Model, RunID: c.RunID, Resumes: c.Resumes, Onlooker: c.Onlooker,
		Approvable: c.Direct && c.verdict.same != "",
	}
}

// journalled reports whether the call goes through the journal. A read does for
// its key, or if an approver makes it, or has made it, for a caller who has gone.
func (c *Call) journalled(ctx context.Context) bool {
	if c.Writes() || c.Request.Key != "" || c.Onlooker {
		return true
	}
	return c.claimOrigin().Approvable && journal.New(c.DB).HasWaiting(ctx, c.verdict.same)
}

// approvalFinding makes a resumed approval's call take that approval, even if no rule asks for one by now.
func (c *Call) approvalFinding() policy.Finding {
	return policy.Finding{Matches: true, Rule: &policy.Rule{
		ID: c.Approval.PolicyID, Action: policy.RequiresApproval, Message: "it was put to a person",
	}}
}

// checkResumedApproval keeps a kept request from running under any approval but its own, or
// after its caller has made the call without one, as they can once a limit has room again.
func (c *Call) checkResumedApproval(tx *store.Tx, standing *approval.Approval) error {
	if c.Approval == nil {
		return nil
	}
	if standing == nil || standing.ID != c.Approval.ID {
		e := fault.New(fault.Validation, "nothing was sent for %s: %w for this request; a file or the endpoint may "+
			"have changed", c.Approval.ID, ErrApprovalGone)
		return fault.Hinted(e, "make the call itself, which asks anew")
	}
	made, err := approval.MadeWithout(tx, standing, c.verdict.same)
	if made == "" || err != nil {
		return err
	}
	e := fault.New(fault.Validation, "nothing was sent for %s: the same call has been made since, as %s",
		standing.ID, made)
	return fault.Hinted(e, "resume that id to get its result")
}

// UsedApproval returns the id of the approval that Admit has spent, or "".
func (c *Call) UsedApproval() string {
	if c.verdict.used == nil {
		return ""
	}
	return c.verdict.used.ID
}
