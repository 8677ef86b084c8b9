package journal

import (
	"github.com/errand/errand/internal/events"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// announce adds an event if the call's outcome has just become unknown, or known again.
func (c *Call) announce(tx *store.Tx, wasUnknown bool) error {
	if wasUnknown == (c.Outcome == fault.Unknown) {
		return nil
	}
	e := events.Event{Type: events.CallUnknown, Project: c.Project, Tenant: c.Tenant, Data: events.Data{
		"call_id": c.ID, "tool": c.Tool, "outcome": string(c.Outcome), "requested_by": c.RequestedBy, "run_id": c.RunID,
	}}
	if wasUnknown {
		e.Type, e.Data["settled_by"], e.Data["settled_by_name"] = events.CallSettled, c.SettledBy, c.SettledByName
		if c.SettledBy == "" { // it answered a resend, or a caller that had been taken for dead
			e.Data["settled_by"] = "provider"
		}
	}
	return events.Add(tx, e)
}
