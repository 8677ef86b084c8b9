package service

import (
	"context"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

// Queue is the first of the things of one kind that wait, and the count of all.
type Queue[T any] struct {
	First []T `json:"first"`
	Count int `json:"count"`
}

// Inbox is all that waits for a person. Nothing is in it twice: a run is listed only once its approval has been
// answered, or its unknown step settled.
type Inbox struct {
	Approvals Queue[*approval.Waiting] `json:"approvals"`
	Unknowns  Queue[*journal.Call]     `json:"unknowns"`
	Runs      Queue[*runstore.Run]     `json:"runs"`
	// Connections are the broken ones.
	Connections Queue[auth.Summary] `json:"connections"`
	// Approved are requests that nobody has sent yet. Their callers may still come.
	Approved Queue[*approval.Waiting] `json:"approved"`
}

// Count is of the things that stay as they are until a person acts.
func (i *Inbox) Count() int {
	return i.Approvals.Count + i.Unknowns.Count + i.Runs.Count + i.Connections.Count
}

// Inbox returns up to limit of each kind that the caller may see.
func (s *Service) Inbox(ctx context.Context, caller api.Caller, limit int) (_ *Inbox, err error) {
	in, scope := &Inbox{}, s.Scope(caller)
	if err := journal.New(s.DB).Reap(ctx); err != nil {
		return nil, err
	}
	if in.Runs.First, in.Runs.Count, err = runstore.Stopped(ctx, s.DB, scope, limit); err != nil {
		return nil, err
	}
	broken, err := ListConnections().Ask(ctx, s, caller, ConnectionsQuery{State: auth.Broken})
	if err != nil && !fault.Is(err, fault.Config) { // a slip in a file hides nothing else
		return nil, err
	}
	in.Connections.Count = len(broken.Connections)
	in.Connections.First = append([]auth.Summary{}, broken.Connections[:min(in.Connections.Count, limit)]...)
	return in, s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if in.Approvals.First, in.Approvals.Count, err = approval.Queue(tx, scope, approval.Pending, limit); err != nil {
			return err
		}
		if in.Approved.First, in.Approved.Count, err = approval.Queue(tx, scope, approval.Approved, limit); err != nil {
			return err
		}
		in.Unknowns.First, in.Unknowns.Count, err = journal.Unknown(tx, scope, limit)
		return err
	})
}
