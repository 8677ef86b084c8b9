package journal

import (
	"context"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/payload"
)

// Filter picks calls. An empty field matches all.
type Filter struct {
	Project, Tenant, Tool string
	Outcome               fault.Outcome
	// Pending picks only the calls that still bear on later ones.
	Pending bool
	// Only is a limit on the tools.
	Only tool.Only
}

// List returns up to limit calls, newest first.
func (j *Journal) List(ctx context.Context, f Filter, limit int) (calls []*Call, err error) {
	where, args := "TRUE", []any{}
	if f.Pending {
		where = "live = TRUE"
	}
	for _, c := range [][2]string{{"project", f.Project}, {"tenant", f.Tenant}, {"tool", f.Tool}, {"state", string(f.Outcome)}} {
		if c[1] != "" {
			where, args = where+" AND "+c[0]+" = ?", append(args, c[1])
		}
	}
	within, globs := f.Only.Where("tool")
	where, args = where+within, append(args, globs...)
	if err := j.Reap(ctx); err != nil {
		return nil, err
	}
	err = j.db.Read(ctx, func(tx *store.Tx) error {
		calls, err = find(tx, where+" ORDER BY id DESC LIMIT ?", append(args, limit)...)
		return err
	})
	return calls, err
}

// Get returns a call and, if it succeeded, what is kept of its reply.
func (j *Journal) Get(ctx context.Context, id string) (c *Call, r *payload.Reply, err error) {
	err = j.db.Write(ctx, store.Key("call", id), func(tx *store.Tx) error {
		if c, err = get(tx, id); err != nil {
			return err
		}
		if err := reap(tx, c); err != nil || c.Outcome != fault.Succeeded {
			return err
		}
		r, err = c.result(tx)
		return err
	})
	return c, r, err
}

// Resolve settles an unknown call; by says what did. A success waits, with data, for the next same call.
func (j *Journal) Resolve(ctx context.Context, id string, outcome fault.Outcome, data []byte, by string) (*Call, error) {
	return j.ResolveAs(ctx, id, outcome, data, by, "", 0)
}

// ResolveAs is Resolve that records a person's name. attempts, unless it is 0, is how many they knew of: what
// they found at the provider says nothing of a later one.
func (j *Journal) ResolveAs(
	ctx context.Context, id string, outcome fault.Outcome, data []byte, by, name string, attempts int,
) (c *Call, err error) {
	err = j.db.Durable(ctx, store.Key("call", id), func(tx *store.Tx) error {
		if c, err = get(tx, id); err != nil {
			return err
		}
		if err := reap(tx, c); err != nil {
			return err
		}
		switch c.Outcome {
		case fault.Unknown:
			if attempts != 0 && attempts != c.Attempts {
				e := fault.New(fault.Validation, "%s has had %d attempts by now, not %d", id, c.Attempts, attempts)
				return fault.Hinted(e, "check with the provider again, since the latest may have taken effect")
			}
		case Running:
			return fault.Hinted(fault.New(fault.Validation, "%s is still running", id), "wait for it to end")
		default:
			return c.alreadySettled()
		}
		var result *payload.Reply
		if outcome == fault.Succeeded {
			result, c.Error = &payload.Reply{ContentType: "application/json", Body: data}, ""
			c.resultUntil = max(c.resultUntil, store.Now().Add(leastKeep))
		}
		// Once --again has passed it, no caller is waiting for this one's result.
		c.SettledBy, c.SettledByName, c.Guarded = by, name, c.Guarded && c.Pending
		if err := tx.Exec(`UPDATE calls SET settled_by_name = ? WHERE id = ?`, name, id); err != nil {
			return err
		}
		if err := c.end(tx, outcome, result); err != nil {
			return err
		}
		return tx.Exec(`UPDATE attempts SET outcome = ? WHERE call_id = ? AND n = ?`, outcome, id, c.AuditRows)
	})
	return c, err
}

func (c *Call) alreadySettled() error {
	by := ""
	if c.SettledByName != "" {
		by = ", as " + c.SettledByName + " has said"
	}
	return fault.New(fault.Validation, "%s has already %s%s; only an unknown call can be resolved", c.ID, c.Outcome, by)
}

// maxExpired bounds one transaction. It is more than a replica adds between two.
const maxExpired = 10_000

func expireResults(tx *store.Tx) error {
	return tx.Exec(`UPDATE calls SET result = NULL WHERE id IN (SELECT id FROM calls
		WHERE result IS NOT NULL AND NOT live AND result_until < ? LIMIT ?`+tx.SkipLocked()+`)`, store.Now(), maxExpired)
}

// Prune removes up to limit calls that began before a time. A call stays while
// it is unsettled or undelivered, or while a key or a window can still lead to it.
func (j *Journal) Prune(tx *store.Tx, before store.Time, limit int) (int64, error) {
	now := store.Now()
	if err := reapAll(tx); err != nil {
		return 0, err
	}
	if err := expireResults(tx); err != nil {
		return 0, err
	}
	if err := tx.Exec(`DELETE FROM call_names WHERE name IN
		(SELECT name FROM call_names WHERE expires_at <= ? LIMIT ?`+tx.SkipLocked()+`)`, now, maxExpired); err != nil {
		return 0, err
	}
	if err := tx.Exec(`DELETE FROM batch_records WHERE expires_at <= ?`, now); err != nil {
		return 0, err
	}
	if err := tx.SweepLocks(); err != nil {
		return 0, err
	}
	// NOT live could be searched for in an index, which has nearly every call under it.
	return tx.Count(`DELETE FROM calls WHERE id IN (SELECT id FROM calls WHERE id < ? AND live IS NOT TRUE AND state <> ?
		AND keep_until < ? AND result IS NULL ORDER BY id LIMIT ?`+tx.SkipLocked()+`)`,
		store.FirstID("call", before), fault.Unknown, now, limit)
}
