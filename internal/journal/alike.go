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
	indexed = isLive + ` AND likeness <> ''`
)

// candidate is an open record whose print does not plainly differ from the claim's.
type candidate struct {
	id        string
	startedAt store.Time
	// inFlight means that it is running in a live process, for a caller who is still there.
	inFlight, abandoned bool
}

func (c *candidate) fields() []any { return []any{&c.id, &c.startedAt, &c.abandoned, &c.inFlight} }

func (d *decision) looksBack() bool {
	return d.claim.LookBack != 0 && d.claim.Likeness != "" && !d.claim.Again
}

// startUnlessAlike makes the claim a new call, unless it may be an open write in other words.
func (d *decision) startUnlessAlike() error {
	if !d.looksBack() {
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
// It takes no keys, or all writes to one path would queue. A write that becomes open meanwhile was still
// running when this claim came, and its caller cannot have been told, so the claim is no retry of it.
func (d *decision) lookAlikes() (found []*Call, err error) {
	for from := d.claim.Likeness.Place(); len(found) < maxAlike; {
		next, err := d.printAfter(from)
		if next == "" || err != nil {
			return found, err
		}
		if found, err = d.addLookAlikes(found, next); err != nil {
			return nil, err
		}
		from = alike.After(next.Shape())
	}
	return found, nil
}

// printAfter returns the next print that is open at the claim's path, or "".
func (d *decision) printAfter(from string) (alike.Print, error) {
	var next string
	_, err := d.tx.Get([]any{&next}, `SELECT likeness FROM `+d.book.Table().Name+` WHERE `+indexed+`
		AND likeness > ? AND likeness < ? ORDER BY likeness LIMIT 1`, from, alike.After(d.claim.Likeness.Place()))
	return alike.Print(next), err
}

// prefetchLookAlikes makes the queries that follow if a write of the claim's own shape is open, as in any busy fleet.
func (d *decision) prefetchLookAlikes() {
	if d.looksBack() {
		_, _ = d.addLookAlikes(nil, d.claim.Likeness) // the real search meets any failure
		_, _ = d.printAfter(alike.After(d.claim.Likeness.Shape()))
	}
}

// addLookAlikes adds those whose prints have the shape of example.
func (d *decision) addLookAlikes(found []*Call, example alike.Print) ([]*Call, error) {
	pattern, prefix := d.claim.Likeness.Pattern(example)
	table, where := d.book.Table().Name, indexed+` AND likeness >= ? AND likeness < ?`
	inFlight := `(state = 'running' AND NOT abandoned AND NOT ` + d.tx.MayBeFree(table+".id") + `)`
	oldest, judged := d.now.Add(-d.claim.LookBack), map[string]bool{}
	for limit := 2 * maxAlike; ; limit *= 4 {
		rows, err := store.All(d.tx, (*candidate).fields, `SELECT id, started_at, abandoned, `+inFlight+` FROM `+table+`
			WHERE `+where+` AND likeness LIKE ? ORDER BY likeness DESC, started_at DESC LIMIT ?`,
			prefix, alike.After(prefix), pattern, limit)
		if err == nil && slices.ContainsFunc(rows, func(c *candidate) bool { return c.startedAt <= oldest }) {
			// Their time is up, and no later claim need read them.
			err = d.tx.Exec(`UPDATE `+table+` SET likeness = '' WHERE id IN
				(SELECT id FROM `+table+` WHERE `+where+` AND started_at <= ?`+d.tx.SkipLocked()+`)`,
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
	if c.inFlight || slices.Contains(claim.DistinctFrom, c.id) {
		return found, nil
	}
	records, err := d.book.Find(d.tx, `id = ?`, c.id)
	if err != nil || len(records) == 0 {
		return found, err
	}
	switch r := records[0]; {
	case !r.Pending: // it has been delivered since it was listed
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
	return db.Write(ctx, store.Key("abandon", id), func(tx *store.Tx) error {
		return tx.Exec(`UPDATE `+book.Table().Name+` SET abandoned = TRUE WHERE id = ?`, id)
	})
}
