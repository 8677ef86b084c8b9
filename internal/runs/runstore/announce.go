package runstore

import (
	"context"

	"github.com/errand/errand/internal/events"
	"github.com/errand/errand/internal/store"
)

// announce adds an event if the run has stopped at an end. One that failed may be resumed, and end again.
func (r *Run) announce(tx *store.Tx) error {
	if r.State != Succeeded && r.State != Failed && r.State != Cancelled {
		return nil
	}
	return events.Add(tx, events.Event{Type: events.RunFinished, Project: r.Project, Tenant: r.Tenant, Data: events.Data{
		"run_id": r.ID, "tool": r.Tool, "state": string(r.State),
		"requested_by": r.RequestedBy, "cancelled_by": r.CancelledBy,
	}})
}

// ReapCancelled ends the runs that were cancelled while their process lived, if that has died since.
func ReapCancelled(ctx context.Context, db *store.DB) error {
	return reapIfAny(ctx, db, `cancelled_by <> ''`)
}
