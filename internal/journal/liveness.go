package journal

import (
	"errors"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

func mayBeDead(tx *store.Tx) string {
	return `(state = 'running' AND ` + tx.MayBeFree("calls.id") + `)`
}

// reap ends a call whose process died. A running call holds the store's lock of its id.
func reap(tx *store.Tx, c *Call) error {
	if !c.mayBeDead {
		return nil
	}
	if err := tx.Need(c.Keys()); err != nil {
		return err
	}
	if dead, err := tx.Free(c.ID); !dead {
		return err
	}
	if !c.Doubt {
		c.Error = "its process ended before anything could take effect"
		return errors.Join(c.end(tx, fault.Failed, nil), auditUnsent(tx, c))
	}
	c.Error = "its process ended before an answer was recorded"
	return c.end(tx, fault.Unknown, nil)
}

// auditUnsent gives a call that was killed before its first request the row by which it is counted.
func auditUnsent(tx *store.Tx, c *Call) error {
	if c.AuditRows > 0 {
		return nil
	}
	return audit.Save(tx, &audit.Attempt{
		CallID: c.ID, Kind: audit.Unsent, Project: c.Project, Tenant: c.Tenant, Integration: c.integration, Tool: c.Tool,
		RequestedBy: c.RequestedBy, RunID: c.RunID, Method: c.Method, Timestamp: c.StartedAt, Finished: true,
		Outcome: fault.Failed, Category: fault.Cancelled, Error: c.Error,
	})
}

func reapAll(tx *store.Tx) error {
	suspects, err := find(tx, `live = TRUE AND `+mayBeDead(tx))
	var keys store.Keys
	for _, c := range suspects {
		keys = append(keys, c.Keys()...)
	}
	if err == nil {
		err = tx.Need(keys)
	}
	for i := 0; i < len(suspects) && err == nil; i++ {
		err = reap(tx, suspects[i])
	}
	return err
}
