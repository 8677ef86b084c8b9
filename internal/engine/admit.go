package engine

import (
	"context"
	"slices"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/policy/quota"
	"github.com/errand/errand/internal/store"
)

// Enter runs claim, which must take the call's approval and its share of the limits
// through Admit. If a person has to be asked, show gives the request that they see.
func (c *Call) Enter(
	ctx context.Context, claim func(context.Context) error, show func(context.Context) (*api.Preview, error),
) error {
	for reaped := false; ; {
		c.verdict.refusal = nil
		err := claim(ctx)
		switch r := c.verdict.refusal; {
		case err == nil || r == nil:
			return err
		case r.heldByRunning && !reaped: // calls whose process has died may hold shares
			reaped, err = true, journal.New(c.DB).Reap(ctx)
		case r.asks == nil:
			return c.AuditRefusal(ctx)
		default:
			err = c.askPerson(ctx, r, show)
		}
		if err != nil {
			return err
		}
	}
}

// Admit runs in the transaction in which the journal makes this a new call, and
// can refuse it. That undoes the transaction, so Enter records the refusal.
func (c *Call) Admit(tx *store.Tx) (err error) {
	if c.verdict.free() {
		return nil
	}
	c.verdict.used = nil
	c.verdict.refusal, err = c.take(tx)
	if err == nil && c.verdict.refusal != nil {
		return c.verdict.refusal.err
	}
	return err
}

// AdmitKeys are those of the call's counters and of its approval.
func (c *Call) AdmitKeys() (keys store.Keys) {
	for _, counter := range c.counters() {
		keys = keys.With(quota.Key(counter))
	}
	if c.verdict.same != "" {
		keys = keys.With(approval.Key(c.verdict.same))
	}
	return keys
}

func (c *Call) counters() (all []string) {
	for _, f := range c.verdict.limits {
		for _, share := range c.shares(f) {
			all = append(all, share.Counter)
		}
	}
	return all
}

func (c *Call) prefetchAdmit(tx *store.Tx) {
	for _, counter := range c.counters() {
		quota.Prefetch(tx, counter)
	}
}

// take uses up the call's shares and its approval, or says why it cannot.
func (c *Call) take(tx *store.Tx) (*refusal, error) {
	asks, heldByRunning := slices.Clone(c.verdict.asks), false
	var checked []checkedShare
	for _, f := range c.verdict.limits {
		shares, standing, err := c.checkShares(tx, f)
		switch {
		case err != nil:
			return nil, err
		case standing.Over && f.Blocks():
			return overLimit(f, standing), nil
		case standing.Over && f.Uncounted == "": // or else it asks already
			asks, heldByRunning = append(asks, f.Rule), heldByRunning || standing.Running
		}
		checked = append(checked, shares...)
	}
	if err := c.takeShares(tx, checked); err != nil {
		return nil, err
	}
	if len(asks) == 0 {
		return nil, nil
	}
	a, err := approval.Standing(tx, c.verdict.same)
	if err == nil {
		err = c.checkResumedApproval(tx, a)
	}
	switch {
	case err != nil:
		return nil, err
	case a != nil && a.Status == approval.Approved:
		c.verdict.used = a
		return nil, approval.Use(tx, a.ID, c.ID)
	case a != nil && a.Status == approval.Denied:
		return &refusal{err: Denied(a), rule: asks[0]}, nil
	}
	return &refusal{err: held(asks, a), rule: asks[0], asks: asks, heldByRunning: heldByRunning}, nil
}

func (c *Call) shares(f policy.Finding) (all []quota.Share) {
	for _, name := range f.Counters {
		all = append(all, quota.Share{
			// Hashed, since the name may hold an argument. A sandbox does not use up production's limit.
			Counter: journal.Hash(c.Project, c.Entry.Mode, f.ID, name),
			Amount:  f.Amount, Max: f.Limit.Max, Window: f.Limit.Window,
			Settled: !c.Writes(), // the journal takes a killed read for a failure
		})
	}
	return all
}

type checkedShare struct {
	quota.Share
	standing quota.Standing
}

// checkShares looks at the counters of one rule, and also returns how the fullest stands.
func (c *Call) checkShares(tx *store.Tx, f policy.Finding) (all []checkedShare, fullest quota.Standing, _ error) {
	for _, share := range c.shares(f) {
		standing, err := quota.Check(tx, share)
		if err != nil {
			return nil, fullest, err
		}
		if all = append(all, checkedShare{share, standing}); fullest.Used == nil || standing.Used.Cmp(fullest.Used) > 0 {
			fullest = standing
		}
	}
	return all, fullest, nil
}

// A transaction that prunes counters takes the key of each.
const countersPruned = 90

func (c *Call) takeShares(tx *store.Tx, checked []checkedShare) error {
	for _, share := range checked {
		if err := quota.Take(tx, c.ID, share.Share, share.standing); err != nil {
			return err
		}
	}
	if len(checked) == 0 {
		return nil
	}
	return tx.Tidy("counters", func(tx *store.Tx) error { return quota.Prune(tx, countersPruned) })
}

func overLimit(f policy.Finding, s quota.Standing) *refusal {
	advice := "; that can never fit"
	if s.Wait > 0 {
		advice = "; it will fit in " + fault.Seconds(s.Wait)
	}
	r := blocked(f.Rule, f.Says(), usage(f, s)+advice)
	r.err.RetryAfterMS, r.heldByRunning = s.Wait.Milliseconds(), s.Running
	return r
}

func usage(f policy.Finding, s quota.Standing) string {
	return "the limit is " + f.Limit.String() + ", of which " + quota.Text(s.Used) + " is used, and this call adds " +
		quota.Text(f.Amount)
}

// SettleShares keeps or gives back the call's share of the limits, in the transaction that records its outcome.
func (c *Call) SettleShares(tx *store.Tx, outcome fault.Outcome) error {
	if len(c.verdict.limits) == 0 {
		return nil
	}
	return quota.Settle(tx, c.ID, outcome, c.counters())
}
