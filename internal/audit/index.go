package audit

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/errand/errand/internal/store"
)

const (
	// Rows read in one step. A page waits for several steps while the index fills, so they are short.
	indexStep = 1000
	// Further behind than this, it starts again from the newest row.
	farBehind = 100_000
	// Each refresh reads again this many of the newest open rows, and as many of the others, by turns.
	recheckStep = 250
	// Pruning is noticed so long as fewer rows than this outlast it for being unsettled.
	oldestChecked = 2000
	// On PostgreSQL a row can be committed after others with higher numbers. It is looked for among this many.
	newestChecked = 10_000
)

// Index keeps 32 bytes of every row in memory, so that filters and charts are
// quick on a full audit. An index or a rollup in the store would make every
// call pay for that. It is safe for concurrent use.
type Index struct {
	db *store.DB

	mu sync.Mutex
	contents
}

// contents grows from where reading began: newer upwards, and older downwards.
type contents struct {
	newer, older []mark
	whole        bool // older has reached the first row
	top          rowKey
	sources      []source
	sourceIDs    map[source]uint32
	open         []int64 // ascending: the rows whose state can still change
	turn         int
}

type rowKey struct {
	seq    int64
	callID string
}

// source is the texts of a row that filters read. Many rows share each.
type source struct{ project, tenant, integration, tool, policy, category string }

// mark is what is kept of a row.
type mark struct {
	seq    int64
	at     store.Time
	source uint32
	ms     uint32
	status uint16
	state  state
	// asked is set on the rows of a caller's own call, and unsent on one that is no request.
	asked, unsent bool
	// A redirect after a retry is retried, but not itself a retry.
	retry, retried, timed bool
}

// NewIndex returns an index that has read nothing yet.
func NewIndex(db *store.DB) *Index { return &Index{db: db} }

// Fill reads the whole audit, newest first. Until it has, answers say that they are partial.
func (x *Index) Fill(ctx context.Context) error {
	for first := true; ctx.Err() == nil; first = false {
		whole, err := x.read(ctx, first, func(*store.Tx) error { return nil })
		if whole || err != nil {
			return err
		}
	}
	return ctx.Err()
}

// read takes in one more step of rows and then runs fn, all on one snapshot.
func (x *Index) read(ctx context.Context, recheck bool, fn func(*store.Tx) error) (whole bool, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	err = x.db.Read(ctx, func(tx *store.Tx) (err error) {
		if whole, err = x.advance(tx); err == nil && recheck {
			err = cmp.Or(x.dropPruned(tx), x.addLate(tx), x.recheck(tx))
		}
		if err != nil {
			x.contents = contents{} // it may be half changed
			return err
		}
		return fn(tx)
	})
	return whole, err
}

func (x *Index) advance(tx *store.Tx) (whole bool, err error) {
	var top rowKey
	var known string
	if _, err := tx.Get([]any{&top.seq, &top.callID}, `SELECT seq, call_id FROM attempts ORDER BY seq DESC LIMIT 1`); err != nil {
		return false, err
	}
	if _, err := tx.Get([]any{&known}, `SELECT call_id FROM attempts WHERE seq = ?`, x.top.seq); err != nil {
		return false, err
	}
	// Once the newest row is pruned its number is used again.
	if x.sourceIDs == nil || known != x.top.callID || top.seq-x.top.seq > farBehind {
		x.contents = contents{top: top, sourceIDs: map[source]uint32{}}
	}
	if x.top != top {
		n, err := x.load(tx, &x.newer, `seq > ? ORDER BY seq`, x.top.seq)
		if err != nil || n == 0 {
			return false, err
		}
		x.top.seq = x.newer[len(x.newer)-1].seq
		if _, err := tx.Get([]any{&x.top.callID}, `SELECT call_id FROM attempts WHERE seq = ?`, x.top.seq); err != nil {
			return false, err
		}
	}
	if !x.whole {
		below := x.top.seq + 1
		if len(x.older) > 0 {
			below = x.older[len(x.older)-1].seq
		} else if len(x.newer) > 0 {
			below = x.newer[0].seq
		}
		n, err := x.load(tx, &x.older, `seq < ? ORDER BY seq DESC`, below)
		if x.whole = n < indexStep; err != nil {
			return false, err
		}
	}
	return x.whole && x.top == top, nil
}

func (x *Index) load(tx *store.Tx, into *[]mark, where string, seq int64) (n int, err error) {
	err = x.scan(tx, where+" LIMIT ?", []any{seq, indexStep}, func(m mark) {
		*into, n = append(*into, m), n+1
		if m.state.open() {
			x.open = append(x.open, m.seq)
		}
	})
	slices.Sort(x.open)
	return n, err
}

func (x *Index) scan(tx *store.Tx, where string, args []any, each func(mark)) error {
	var m mark
	var s source
	var ms, waitMS int64
	var attempt int
	var kind, outcome string
	now, fields := store.Now(), []any{&m.seq, &m.at, &s.project, &s.tenant, &s.integration, &s.tool, &s.policy,
		&s.category, &m.status, &ms, &waitMS, &attempt, &kind, &m.timed, &m.asked, &outcome}
	return tx.Each(func(row store.Row) error {
		if err := row.Scan(fields...); err != nil {
			return err
		}
		id, ok := x.sourceIDs[s]
		if !ok {
			id = uint32(len(x.sources))
			x.sourceIDs[s], x.sources = id, append(x.sources, s)
		}
		m.source, m.ms, m.state = id, uint32(min(max(ms, 0), math.MaxInt32)), stateOf(outcome, m.at+store.Time(ms+waitMS), now)
		m.retried, m.retry = attempt > 1, attempt > 1 && kind != "redirect"
		m.unsent = kind == Unsent
		each(m)
		return nil
	}, `SELECT seq, started_at, project, tenant, integration, tool, policy_id, category, status, duration_ms, wait_ms,
		attempt, kind, sent AND finished, `+askedFor+`, `+outcomeOfRow+` FROM attempts a WHERE `+where, args...)
}

// dropPruned relies on pruning taking the oldest rows first.
func (x *Index) dropPruned(tx *store.Tx) error {
	var oldest []int64
	err := tx.Each(func(row store.Row) error {
		oldest = append(oldest, 0)
		return row.Scan(&oldest[len(oldest)-1])
	}, `SELECT seq FROM attempts ORDER BY seq LIMIT ?`, oldestChecked)
	if err != nil || len(oldest) == 0 {
		return err
	}
	last := oldest[len(oldest)-1]
	pruned := func(seq int64) bool {
		if seq > last {
			return false
		}
		_, kept := slices.BinarySearch(oldest, seq)
		return !kept
	}
	known := sort.Search(len(x.newer), func(i int) bool { return x.newer[i].seq > last }) +
		len(x.older) - sort.Search(len(x.older), func(i int) bool { return x.older[i].seq <= last })
	if x.whole && last <= x.top.seq && known == len(oldest) || known == 0 {
		return nil
	}
	x.open = slices.DeleteFunc(x.open, pruned)
	x.older = slices.DeleteFunc(x.older, func(m mark) bool { return pruned(m.seq) })
	x.newer = slices.DeleteFunc(x.newer, func(m mark) bool { return pruned(m.seq) })
	return nil
}

// addLate reads the rows that were not there yet when their neighbours were read.
func (x *Index) addLate(tx *store.Tx) error {
	above := x.top.seq - newestChecked
	if !x.whole && len(x.older) > 0 {
		above = max(above, x.older[len(x.older)-1].seq)
	}
	known := len(x.newer) - sort.Search(len(x.newer), func(i int) bool { return x.newer[i].seq > above }) +
		sort.Search(len(x.older), func(i int) bool { return x.older[i].seq <= above })
	const within = ` FROM attempts WHERE seq > ? AND seq <= ?`
	var stored int
	if _, err := tx.Get([]any{&stored}, `SELECT count(*)`+within, above, x.top.seq); err != nil || stored == known {
		return err
	}
	seqs, err := store.All(tx, func(seq *int64) []any { return []any{seq} }, `SELECT seq`+within, above, x.top.seq)
	for i := 0; i < len(seqs) && err == nil; i++ {
		if marks, at, found := x.place(*seqs[i]); !found {
			err = x.scan(tx, `seq = ?`, []any{*seqs[i]}, func(m mark) {
				*marks = slices.Insert(*marks, at, m)
				if m.state.open() {
					x.open = append(x.open, m.seq)
				}
			})
		}
	}
	slices.Sort(x.open)
	return err
}

// recheck follows calls that were running or unknown when they were last read.
func (x *Index) recheck(tx *store.Tx) error {
	others := max(len(x.open)-recheckStep, 0)
	if x.turn >= others {
		x.turn = 0
	}
	due := slices.Concat(x.open[x.turn:min(x.turn+recheckStep, others)], x.open[others:])
	x.turn += recheckStep
	for _, seq := range due {
		err := x.scan(tx, `seq = ?`, []any{seq}, func(m mark) {
			marks, at, _ := x.place(seq)
			(*marks)[at] = m
			if i, found := slices.BinarySearch(x.open, seq); found && !m.state.open() {
				x.open = slices.Delete(x.open, i, i+1)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// place returns where the mark of a row is, or belongs.
func (x *Index) place(seq int64) (marks *[]mark, at int, found bool) {
	if len(x.older) == 0 || seq > x.older[0].seq {
		at, found = slices.BinarySearchFunc(x.newer, seq, func(m mark, seq int64) int { return cmp.Compare(m.seq, seq) })
		return &x.newer, at, found
	}
	at, found = slices.BinarySearchFunc(x.older, seq, func(m mark, seq int64) int { return cmp.Compare(seq, m.seq) })
	return &x.older, at, found
}

// marks yields the rows of the sources that pick accepts, newest first.
func (x *Index) marks(pick func(source) bool) iter.Seq[*mark] {
	picked := make([]bool, len(x.sources))
	for i, s := range x.sources {
		picked[i] = pick(s)
	}
	return func(yield func(*mark) bool) {
		for i := len(x.newer) - 1; i >= 0; i-- {
			if m := &x.newer[i]; picked[m.source] && !yield(m) {
				return
			}
		}
		for i := range x.older {
			if m := &x.older[i]; picked[m.source] && !yield(m) {
				return
			}
		}
	}
}
