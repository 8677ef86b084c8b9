package journal

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// A provider whose clock is this far ahead can make an earlier call's effect look new.
const clockSkew = 5 * time.Minute

// Produced notes the provider's id for what the call made. It is stored with the outcome, as a hash.
func (c *Call) Produced(id string) { c.resultID = c.hashOfResult(id) }

func (c *Call) hashOfResult(id string) string { return Hash(c.Project, c.Tenant, c.Account, c.URL, id) }

// Match takes the ids of the things that look like an unknown call's effect. It returns the index of the
// only one that is no other call's result, and makes that this call's. It is -1 if there is none.
func (j *Journal) Match(ctx context.Context, unknown *Call, ids []string) (index int, err error) {
	err = j.db.Write(ctx, unknown.Keys().And("results", unknown.hashOfResult("")), func(tx *store.Tx) error {
		index = -1
		for i, id := range ids {
			taken, err := tx.Get([]any{new(string)}, `SELECT id FROM calls WHERE result_id = ? AND result_id <> '' AND id <> ?`,
				unknown.hashOfResult(id), unknown.ID)
			switch {
			case err != nil:
				return err
			case !taken && index >= 0 && ids[index] != id:
				return errors.New("it found more than one match")
			case !taken:
				index = i
			}
		}
		if index < 0 {
			return nil
		}
		if err := checkRivals(tx, unknown); err != nil {
			return err
		}
		return tx.Exec(`UPDATE calls SET result_id = ? WHERE id = ? AND state = ?`,
			unknown.hashOfResult(ids[index]), unknown.ID, fault.Unknown)
	})
	return index, err
}

// checkRivals fails if a match could be the effect of a same call whose result is not known.
func checkRivals(tx *store.Tx, unknown *Call) error {
	const recent = `live IN (TRUE, FALSE) AND (state = ? OR finished_at > ?)`
	rivals, err := sameCalls(tx, Calls{}, unknown.Identity, recent, "id", Running, unknown.StartedAt.Add(-clockSkew))
	if i := slices.IndexFunc(rivals, func(r *Call) bool {
		return r.ID != unknown.ID && (r.Outcome == Running || r.Outcome == fault.Succeeded && r.resultID == "")
	}); i >= 0 {
		return errors.New("what it found may be the result of the same call " + rivals[i].ID)
	}
	return err
}
