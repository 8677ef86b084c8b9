package journal

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// isLive begins a search of an index that starts with live. Shown a plain TRUE, which few records have,
// PostgreSQL takes any such index to be as good as another, and may read every open record through the wrong one.
const isLive = `live = (SELECT TRUE)`

// Book is a table of records that [Decide] judges: the calls, or the runs.
type Book interface {
	Table() Table
	// Find returns the records that a condition picks, after ending those whose process has died.
	// Any other may be changing, unless the transaction has its keys.
	Find(tx *store.Tx, where string, args ...any) ([]*Call, error)
	// Named returns the record that a name leads to, in a list of at most one.
	Named(tx *store.Tx, name string, now store.Time) ([]*Call, error)
	// Bind makes a name lead to a record until a time, and reports whether that changed anything.
	Bind(tx *store.Tx, name string, r *Call, until store.Time) (bool, error)
	// Failure returns the provider's refusal that the record last met, or nil if none is kept.
	Failure(tx *store.Tx, r *Call) (*fault.Error, error)
}

// Table names what differs between the books' tables. Each has the columns id,
// project, tenant, same, meaning, likeness, state, intent, batch, live, passed,
// again, taker, abandoned, started_at and seq.
type Table struct {
	Name string
	// Finished is the column that holds when a record last ended.
	Finished string
	// Writes is a query for the ids of the calls that the record with a given id made.
	Writes string
}

// NextSeq is an SQL expression for the next place in the order of the table's records. Those that are
// begun at once can share a place, but one that is begun after another has committed always comes later.
func (t Table) NextSeq() string { return `(SELECT coalesce(max(seq), 0) + 1 FROM ` + t.Name + `)` }

// Calls is the book of single writes.
type Calls struct{}

// Table implements Book.
func (Calls) Table() Table {
	return Table{Name: "calls", Finished: "finished_at", Writes: `SELECT id FROM calls WHERE id = ?`}
}

// Find implements Book.
func (Calls) Find(tx *store.Tx, where string, args ...any) ([]*Call, error) {
	calls, err := find(tx, where, args...)
	for _, c := range calls {
		err = errors.Join(err, reap(tx, c))
	}
	return calls, err
}

// Named implements Book.
func (b Calls) Named(tx *store.Tx, name string, now store.Time) ([]*Call, error) {
	return b.Find(tx, `id = (SELECT call_id FROM call_names WHERE name = ? AND expires_at > ?)`, name, now)
}

// Bind implements Book. A name that already leads there keeps its expiry.
func (Calls) Bind(tx *store.Tx, name string, r *Call, until store.Time) (bool, error) {
	const bind = `INSERT INTO call_names (name, call_id, expires_at) VALUES (?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET call_id = excluded.call_id, expires_at = excluded.expires_at
		WHERE call_names.call_id <> excluded.call_id OR call_names.expires_at <= ?`
	if r.unborn { // no name leads there yet, so there is no count to wait for
		return true, tx.Exec(bind, name, r.ID, until, store.Now())
	}
	changed, err := tx.Count(bind, name, r.ID, until, store.Now())
	return changed > 0, err
}

// Failure implements Book.
func (Calls) Failure(tx *store.Tx, r *Call) (*fault.Error, error) {
	if r.Outcome != fault.Failed {
		return nil, nil
	}
	kept, err := r.result(tx)
	if err != nil || kept.Lost != "" {
		return nil, err
	}
	failure := &fault.Error{}
	return failure, json.Unmarshal(kept.Body, failure)
}

// sameCalls returns the records of one call that a further condition picks.
func sameCalls(tx *store.Tx, book Book, i Identity, where, order string, args ...any) ([]*Call, error) {
	var selects []string
	var values []any
	for _, by := range [][2]string{
		{`same = ?`, i.Same}, {`wire = ?`, i.Wire}, {`meaning = ? AND meaning <> ''`, i.Meaning},
	} {
		if by[1] != "" {
			selects = append(selects, `SELECT id FROM `+book.Table().Name+` WHERE `+by[0]+` AND `+where)
			values = append(append(values, by[1]), args...)
		}
	}
	// Joined by OR, the parts would lose their indexes, and every open write would be read.
	return book.Find(tx, `id IN (`+strings.Join(selects, " UNION ")+`) ORDER BY `+order, values...)
}
