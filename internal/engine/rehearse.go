package engine

import (
	"context"
	"errors"
	"math/big"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/policy/quota"
	"github.com/errand/errand/internal/store"
)

// Verdicts returns what each rule that targets a validated call says of it, as if no limit had been used.
func (c *Call) Verdicts() ([]api.RuleVerdict, error) {
	return c.verdicts(func(f policy.Finding) (quota.Standing, error) {
		return quota.Standing{Used: new(big.Rat), Over: f.Amount.Cmp(f.Limit.Max) > 0}, nil
	})
}

func (c *Call) describeRules(ctx context.Context) ([]api.RuleVerdict, error) {
	return c.verdicts(func(f policy.Finding) (s quota.Standing, err error) {
		err = c.tryOut(ctx, func(tx *store.Tx) error {
			for _, share := range c.shares(f) {
				if err := quota.Reconcile(tx, share.Counter); err != nil {
					return err
				}
			}
			_, s, err = c.checkShares(tx, f)
			return err
		})
		return s, err
	})
}

func (c *Call) verdicts(standing func(policy.Finding) (quota.Standing, error)) ([]api.RuleVerdict, error) {
	findings, err := c.findings()
	verdicts := make([]api.RuleVerdict, len(findings))
	for i, f := range findings {
		v, fires := api.RuleVerdict{ID: f.ID, Decision: "allow", Action: f.Action, Reason: f.Says()}, f.Matches
		switch {
		case f.Err != nil:
			v.Decision, v.Reason = "error", c.Secrets.String(f.Err.Error())
		case !f.Matches:
			v.Reason = "it applies only when " + f.When()
		case f.Uncounted != "":
			v.Reason = uncounted(f)
		case f.Limit != nil:
			s, err := standing(f)
			if err != nil {
				return nil, err
			}
			fires, v.Reason = s.Over, usage(f, s)
		}
		if fires && f.Blocks() {
			v.Decision = "block"
		} else if fires {
			v.Decision = "approval"
		}
		verdicts[i] = v
	}
	return verdicts, err
}

// Rehearse is Guard and Admit for a call that is not sent: it records nothing and uses up no limit.
func (c *Call) Rehearse(ctx context.Context) error {
	if err := c.CheckRules(); err != nil {
		return err
	}
	if err := c.nameForApproval(); err != nil || c.verdict.free() {
		return err
	}
	return c.tryOut(ctx, c.Admit)
}

// tryOut runs fn in a transaction that is then undone, so that a preview and a real call share their code.
func (c *Call) tryOut(ctx context.Context, fn func(*store.Tx) error) error {
	undo := fault.New(fault.Internal, "undone")
	err := c.DB.Write(ctx, c.AdmitKeys().And("call", c.ID), func(tx *store.Tx) error {
		if err := fn(tx); err != nil {
			return err
		}
		return undo
	})
	if errors.Is(err, undo) {
		return nil
	}
	return err
}
