package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/retention"
)

// verdict is what the policy said of one call. What the request alone decides
// is settled by Guard. Approvals and limits wait for Admit, since only the
// journal knows whether the call is a new one.
type verdict struct {
	settings policy.Approvals
	// asks are the rules that want a person's approval, and limits those that count the call.
	asks   []*policy.Rule
	limits []policy.Finding
	// same identifies the exact request, if it may need approval.
	same string
	// used is the approval that Admit has spent.
	used *approval.Approval
	// refusal is why Admit last said no.
	refusal *refusal
}

// refusal is a call that the policy stops.
type refusal struct {
	err  *fault.Error
	rule *policy.Rule // nil if the file is at fault
	// asks is set if a person can let the call go on.
	asks []*policy.Rule
	// heldByRunning means that calls which seem to be running hold part of the limit.
	heldByRunning bool
}

func (v *verdict) free() bool { return len(v.asks) == 0 && len(v.limits) == 0 }

// Guard applies the rules to the request as it will be sent, and audits a refusal.
func (c *Call) Guard(ctx context.Context) error {
	if err := c.CheckRules(); err != nil {
		return c.AuditRefusal(ctx)
	}
	return c.nameForApproval()
}

// CheckRules applies the rules that the request alone decides, and records nothing.
func (c *Call) CheckRules() error {
	r := c.applyRules()
	c.verdict.refusal = r
	if r == nil {
		return nil
	}
	return r.err
}

// findings judges the call by the rules as they are now.
func (c *Call) findings() ([]policy.Finding, error) {
	set, err := c.Rules().Load()
	if err != nil {
		return nil, err
	}
	c.verdict = verdict{settings: set.Approvals}
	findings := set.Judge(policy.Call{Tool: c.Entry.Tool.ID, Alias: c.Entry.Tool.Alias, Inner: c.Entry.Inner(),
		Tenant: c.Request.Tenant, Caller: c.requester, Args: c.Args})
	if c.againNeedsApproval() {
		findings = append(findings, policy.Finding{Matches: true, Rule: &policy.Rule{
			ID: "again", Action: policy.RequiresApproval, Message: "it asks to send a write again, although the first may " +
				"have taken effect",
		}})
	}
	if c.passesLookAlikes() {
		findings = append(findings, c.lookAlikeFinding())
	}
	if c.Approval != nil && !slices.ContainsFunc(findings, func(f policy.Finding) bool {
		return f.Matches && f.Limit == nil && f.ID == c.Approval.PolicyID
	}) {
		findings = append(findings, c.approvalFinding())
	}
	return findings, nil
}

// requester is the name that rules know the call by.
func (c *Call) requester() string {
	if c.BegunBy != "" {
		return c.BegunBy
	}
	return c.Caller.Who()
}

// againNeedsApproval reports whether a model asks to get past the journal.
func (c *Call) againNeedsApproval() bool { return c.Caller.Confined && c.Request.Again && c.Writes() }

// applyRules fills in the verdict. A block outranks an error, and both an approval.
func (c *Call) applyRules() (r *refusal) {
	findings, err := c.findings()
	if err != nil {
		return &refusal{err: fault.From(err, fault.PolicyError)}
	}
	for _, f := range findings {
		switch {
		case f.Err != nil && r == nil:
			e := fault.New(fault.PolicyError, "policy %q cannot judge this call, so it was not sent: %w", f.ID, f.Err)
			e.PolicyID, e.Hint = f.ID, "give that value in the form that the rule expects"
			if errors.Is(f.Err, policy.ErrInner) {
				e.Hint = "the project's owner can add " + c.Entry.Tool.ID +
					" to the rule's targets, or aim the rule at the steps' tools"
			}
			r = &refusal{err: e, rule: f.Rule}
		case !f.Matches:
		case f.Uncounted != "" && f.Blocks():
			return blocked(f.Rule, f.Says(), uncounted(f)+"; give it")
		case f.Limit != nil:
			c.verdict.limits = append(c.verdict.limits, f)
			if f.Uncounted != "" {
				c.verdict.asks = append(c.verdict.asks, f.Rule)
			}
		case f.Blocks():
			return blocked(f.Rule, f.Says(), "do not try to get round it; the project's owner sets the rules, in policies.json")
		default:
			c.verdict.asks = append(c.verdict.asks, f.Rule)
		}
	}
	return r
}

func uncounted(f policy.Finding) string {
	return "the limit is " + f.Limit.String() + ", and this call has no " + f.Uncounted + " to count"
}

func blocked(rule *policy.Rule, message, hint string) *refusal {
	e := fault.New(fault.PolicyDenied, "blocked by policy %q: %s", rule.ID, message)
	e.PolicyID, e.Hint = rule.ID, hint
	return &refusal{err: e, rule: rule}
}

// nameForApproval names the exact request. It may read files, so it is done outside any transaction.
func (c *Call) nameForApproval() error {
	if len(c.verdict.asks) == 0 && !slices.ContainsFunc(c.verdict.limits,
		func(f policy.Finding) bool { return !f.Blocks() }) {
		return nil
	}
	claim, err := c.ArgumentsIdentity()
	digest := claim.Digest + c.lookAlikeApproval()
	if c.againNeedsApproval() { // an approval to send it once does not cover sending it again
		digest += " again"
	}
	c.verdict.same = journal.Hash(c.Project, c.Request.Tenant, c.Endpoint, c.Entry.Tool.ID, digest)
	return err
}

// AuditRefusal records the latest refusal, if there was one, and returns its error. The call is stopped even without a
// store.
func (c *Call) AuditRefusal(ctx context.Context) error {
	r := c.verdict.refusal
	if r == nil {
		return nil
	}
	d := &audit.Decision{
		Project: c.Project, Tenant: c.Request.Tenant, Tool: c.Entry.Tool.ID, Status: audit.Blocked,
		Message: c.Secrets.String(r.err.Message), ApprovalID: r.err.ApprovalID,
	}
	if r.rule != nil {
		d.PolicyID, d.Action = r.rule.ID, r.rule.Action
	}
	if r.err.Category == fault.PolicyError {
		d.Status = audit.PolicyError
	}
	err := c.DB.Write(store.Lingering(ctx), store.Key("call", c.ID), func(tx *store.Tx) error {
		return errors.Join(tx.Tidy("policy", prunePolicy), audit.SaveDecision(tx, d))
	})
	if err != nil {
		r.err.Hint += "; this refusal is not in the audit: " + err.Error()
	}
	return r.err
}

const decisionsPruned = 2000

// prunePolicy removes more old records than refusals add meanwhile, which bounds the store with no daemon.
func prunePolicy(tx *store.Tx) error {
	limits, bad := retention.FromEnv()
	if bad != nil {
		return nil //nolint:nilerr // `audit prune` reports a bad setting
	}
	_, err := audit.PruneDecisions(tx, limits.Age, decisionsPruned)
	if err == nil {
		_, err = approval.Prune(tx, limits.Age)
	}
	return err
}
