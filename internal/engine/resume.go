package engine

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/errand/errand/internal/api"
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

// Confirm runs the tool's confirm for an unknown call, which c has been made from. match is its result if it is found.
func (c *Call) Confirm(ctx context.Context, unknown *journal.Call) (match json.RawMessage, err error) {
	if err := c.authenticate(ctx); err != nil {
		return nil, err
	}
	if c.credential.Account != unknown.Account {
		return nil, errors.New("it was made with another credential, under which a read may see other things")
	}
	if url, _, _ := strings.Cut(c.Target.URL, "?"); len(c.Entry.Integration.TenantEndpoints) > 0 && url != unknown.URL {
		return nil, errors.New("it was sent to another address than the tenant's calls go to now")
	}
	_, match, err = c.confirm(ctx, unknown)
	return match, err
}

// LookAround begins a read that looks for the effect of the call with this id.
func (c *Call) LookAround(ctx context.Context, id string, req api.Request) (*Call, error) {
	return c.LookUp(ctx, c.Caller, req, confirming{id: id})
}
