package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/store"
)

// state is how a call stands. Its last row carries it, and the others are notLast.
type state uint8

const (
	notLast state = iota
	succeeded
	failed
	unknown
	running
	interrupted
)

func stateNames() [6]string {
	return [...]string{"", "succeeded", "failed", "unknown", "running", "interrupted"}
}

func (s state) open() bool { return s >= unknown }

// outcomeOfRow is a state's name for the row a, or 'unended' for a read with no
// outcome. Only the journal knows what became of a write whose process was killed.
const outcomeOfRow = `CASE WHEN a.outcome IN ('succeeded', 'failed') THEN a.outcome
	WHEN EXISTS (SELECT 1 FROM attempts b WHERE b.call_id = a.call_id AND b.n > a.n) THEN ''
	ELSE coalesce((SELECT state FROM calls WHERE id = a.call_id), nullif(a.outcome, ''), 'unended') END`

// Nothing records that a read was killed. This is the longest attempt of any profile.
const longestSilence = 10 * time.Minute

// stateOf reads outcomeOfRow. due is when the next attempt was to start.
func stateOf(outcome string, due, now store.Time) state {
	names := stateNames()
	if i := slices.Index(names[:], outcome); i >= 0 {
		return state(i)
	}
	if now.Sub(due) > longestSilence {
		return interrupted
	}
	return running
}

// Scope is the rows that someone may see. An empty field matches all.
type Scope struct{ Project, Tenant string }

// Has reports whether a record of this project and tenant is within s.
func (s Scope) Has(project, tenant string) bool {
	return (s.Project == "" || s.Project == project) && (s.Tenant == "" || s.Tenant == tenant)
}

// CallPage is some of the calls that a filter picks.
type CallPage struct {
	Calls []*Call `json:"calls"`
	// Total counts those on every page, and Next is 0 on the last.
	Total int   `json:"total"`
	Next  int64 `json:"next"`
	// Partial means that some rows have not been read yet.
	Partial bool `json:"partial"`
}

// Calls returns up to limit calls, by their latest requests, newest first.
func (x *Index) Calls(ctx context.Context, f CallFilter, limit int) (*CallPage, error) {
	want, err := f.state()
	if err != nil {
		return nil, err
	}
	page := &CallPage{Calls: []*Call{}}
	pick := func(s source) bool { return f.Has(s.project, s.tenant) && f.picksSource(s) }
	whole, err := x.read(ctx, true, func(tx *store.Tx) error {
		var seqs []int64
		for m := range x.marks(pick) {
			if m.state == notLast || want != notLast && m.state != want || !f.picksMark(m) {
				continue
			}
			switch page.Total++; {
			case f.Before > 0 && m.seq >= f.Before:
			case len(seqs) < limit:
				seqs = append(seqs, m.seq)
			case limit > 0:
				page.Next = seqs[limit-1]
			}
		}
		for _, seq := range seqs {
			calls, err := findCalls(tx, `a.seq = ?`, seq)
			if err != nil {
				return err
			}
			if len(calls) > 0 && (want == 0 || calls[0].Outcome == f.Outcome) { // its mark may be waiting for its turn
				page.Calls = append(page.Calls, calls[0])
			}
		}
		return nil
	})
	// A read is stored when it ends, so the order of rows is not quite that of time.
	slices.SortStableFunc(page.Calls, func(a, b *Call) int { return cmp.Compare(b.LastAt, a.LastAt) })
	page.Partial = !whole
	return page, err
}

// Choices are values that the calls within a scope have, in order.
type Choices struct {
	Integrations []string `json:"integrations"`
	Tools        []string `json:"tools"`
	Tenants      []string `json:"tenants"`
	Rules        []string `json:"rules"`
}

// Choices returns up to limit of each kind, from the rows that have been read.
func (x *Index) Choices(within Scope, limit int) Choices {
	x.mu.Lock()
	defer x.mu.Unlock()
	values := func(of func(*source) string) []string {
		found := map[string]bool{}
		for i := 0; i < len(x.sources) && len(found) < limit; i++ {
			if s := &x.sources[i]; of(s) != "" && within.Has(s.project, s.tenant) {
				found[of(s)] = true
			}
		}
		return append([]string{}, slices.Sorted(maps.Keys(found))...)
	}
	return Choices{
		Integrations: values(func(s *source) string { return s.integration }),
		Tools:        values(func(s *source) string { return s.tool }),
		Tenants:      values(func(s *source) string { return s.tenant }),
		Rules:        values(func(s *source) string { return s.policy }),
	}
}

func (f *CallFilter) picksSource(s source) bool {
	is := func(want, have string) bool { return want == "" || want == have }
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(f.Text)) }
	return is(f.Integration, s.integration) && is(f.Tool, s.tool) && is(f.PolicyID, s.policy) &&
		is(f.Category, s.category) && (f.Text == "" || has(s.tool) || has(s.tenant))
}

func (f *CallFilter) picksMark(m *mark) bool {
	return m.asked && (!f.Retried || m.retried) && (f.Status == 0 || f.Status == int(m.status)) &&
		m.at >= f.Since && (f.Until == 0 || m.at < f.Until)
}
