package approval

import (
	"github.com/errand/errand/internal/events"
	"github.com/errand/errand/internal/store"
)

func (a *Approval) event(kind events.Type, status Status) events.Event {
	return events.Event{Type: kind, Project: a.Project, Tenant: a.Tenant, Data: events.Data{
		"approval_id": a.ID, "status": string(status), "tool": a.Tool, "policy_id": a.PolicyID,
		"requested_by": a.RequestedBy, "decided_by": a.DecidedBy, "run_id": a.RunID,
	}}
}

// announceRequest also has the expiry announced, since no transaction marks that.
func (a *Approval) announceRequest(tx *store.Tx) error {
	if err := events.Add(tx, a.event(events.ApprovalRequested, Pending)); err != nil {
		return err
	}
	return events.Schedule(tx, a.ID, a.ExpiresAt, a.event(events.ApprovalDecided, Expired))
}

func (a *Approval) announceDecision(tx *store.Tx, status Status) error {
	if err := events.Unschedule(tx, a.ID); err != nil {
		return err
	}
	return events.Add(tx, a.event(events.ApprovalDecided, status))
}

// announceWithdrawal is for the requests of a run that are about to expire with it, unanswered.
func announceWithdrawal(tx *store.Tx, runID string) error {
	now := store.Now()
	waiting, err := find(tx, now, "expires_at > ? AND run_id = ? AND status = ?", now, runID, Pending)
	for i := 0; i < len(waiting) && err == nil; i++ {
		err = waiting[i].announceDecision(tx, Expired)
	}
	return err
}
