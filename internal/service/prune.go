package service

import (
	"context"
	"errors"
	"math"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/policy/quota"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/retention"
)

// Pruned counts the records that were removed.
type Pruned struct {
	retention.Removed
	Decisions int64 `json:"decisions"`
	Approvals int64 `json:"approvals"`
}

// Prune removes the old records of every project.
func (s *Service) Prune(ctx context.Context, limits retention.Limits) (p Pruned, err error) {
	// Counters go first, since pruning the journal would hide that a call had failed.
	err = s.DB.Write(ctx, store.Key("retention"), func(tx *store.Tx) (err error) {
		p.Decisions, err = audit.PruneDecisions(tx, limits.Age, math.MaxInt32)
		if err != nil {
			return err
		}
		p.Approvals, err = approval.Prune(tx, limits.Age)
		return errors.Join(err, quota.ReconcileAll(tx), quota.Prune(tx, math.MaxInt32))
	})
	if err == nil {
		p.Removed, err = retention.Prune(ctx, s.DB, s.State, limits)
	}
	return p, err
}
