package journal

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request/alike"
	"github.com/errand/errand/internal/store"
)

const (
	// maxAlike is how many look-alikes one refusal names.
	maxAlike = 10
	// A result this new is most likely on its way to a caller who makes calls in parallel.
	deliveryTakes = 2 * time.Second
	// indexed picks the rows in a table's index of prints.
	indexed = `live = TRUE AND likeness <> ''`
)

// candidate is an open record whose print does not plainly differ from the claim's.
type candidate struct {
	id        string
	startedAt store.Time
	abandoned bool
}

func (c *candidate) fields() []any { return []any{&c.id, &c.startedAt, &c.abandoned} }

// startUnlessAlike makes the claim a new call, unless it may be an open write in other words.
func (d *decision) startUnlessAlike() error {
	if d.claim.LookBack == 0 || d.claim.Likeness == "" || d.claim.Again {
		return d.start()
	}
	found, err := d.lookAlikes()
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return d.start()
	}
	slices.SortFunc(found, func(a, b *Call) int { return cmp.Or(cmp.Compare(b.Seq, a.Seq), cmp.Compare(b.ID, a.ID)) })
	if i := slices.IndexFunc(found, d.beingDelivered); i >= 0 {
		d.Move, d.Record = Wait, found[i]
		return nil
	}
	d.refuse(Refusal{Why: LookAlike, Earlier: found[0], Alike: found})
	return nil
}

func (d *decision) beingDelivered(r *Call) bool {
	age := d.now.Sub(r.FinishedAt)
	return r.Outcome == fault.Succeeded && r.SettledBy == "" && age.Abs() < deliveryTakes
}

// lookAlikes takes two searches of the index for each shape of print that is open at the claim's path.
func (d *decision) lookAlikes() (found []*Call, err error) {
	place := d.claim.Likeness.Place()
	for from := place; len(found) < maxAlike; {
		var next string
		some, err := d.tx.Get([]any{&next}, `SELECT likeness FROM `+d.book.Table().Name+` WHERE `+indexed+`
			AND likeness > ? AND likeness < ? ORDER BY likeness LIMIT 1`, from, alike.After(place))
		if !some || err != nil {
			return found, err
		}
		if found, err = d.addLookAlikes(found, alike.Print(next)); err != nil {
			return nil, err
		}
		from = alike.After(alike.Print(next).Shape())
	}
	return found, nil
}

// addLookAlikes adds those whose prints have the shape of example.
func (d *decision) addLookAlikes(found []*Call, example alike.Print) ([]*Call, error) {
	pattern, prefix := d.claim.Likeness.Pattern(example)
	table, where := d.book.Table().Name, indexed+` AND likeness >= ? AND likeness < ?`
	oldest, judged := d.now.Add(-d.claim.LookBack), map[string]bool{}
	for limit := 2 * maxAlike; ; limit *= 4 {
		rows, err := store.All(d.tx, (*candidate).fields, `SELECT id, started_at, abandoned FROM `+table+` WHERE `+where+`
			AND likeness LIKE ? ORDER BY likeness DESC, started_at DESC LIMIT ?`, prefix, alike.After(prefix), pattern, limit)
		if err == nil && slices.ContainsFunc(rows, func(c *candidate) bool { return c.startedAt <= oldest }) {
			// Their time is up, and no later claim need read them.
			err = d.tx.Exec(`UPDATE `+table+` SET likeness = '' WHERE `+where+` AND started_at <= ?`,
				prefix, alike.After(prefix), oldest)
		}
		for _, c := range rows {
			if err == nil && len(found) < maxAlike && c.startedAt > oldest && !judged[c.id] {
				judged[c.id] = true
				found, err = d.addIfOpen(found, c)
			}
		}
		if err != nil || len(rows) < limit || len(found) == maxAlike {
			return found, err
		}
	}
}

func (d *decision) addIfOpen(found []*Call, c *candidate) ([]*Call, error) {
	claim := d.claim
	if slices.Contains(claim.DistinctFrom, c.id) {
		return found, nil
	}
	records, err := d.book.Find(d.tx, `id = ?`, c.id)
	if err != nil {
		return nil, err
	}
	switch r := records[0]; {
	case r.Outcome == fault.Failed, r.Outcome == Running && !c.abandoned, r.Passed && !claim.owns(r):
	case r.Run && !r.Guarded && r.Outcome != Running && r.Outcome != fault.Unknown: // it has written nothing
	case r.Batch != "" && r.Batch == claim.Batch:
	case r.RunID != "" && (r.RunID == claim.RunID || slices.Contains(claim.DistinctFrom, r.RunID)):
	default:
		if taken, err := d.takenBySibling(r); taken || err != nil {
			return found, err
		}
		return append(found, r), nil
	}
	return found, nil
}

// Abandon records that a record's caller has gone. It has look-alikes from then on, even while it runs.
func Abandon(ctx context.Context, db *store.DB, book Book, id string) error {
	return db.Write(ctx, nil, func(tx *store.Tx) error {
		return tx.Exec(`UPDATE `+book.Table().Name+` SET abandoned = TRUE WHERE id = ?`, id)
	})
}
