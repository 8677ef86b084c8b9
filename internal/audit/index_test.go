package audit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

type indexed struct {
	*audit.Index
	db *store.DB
	t  *testing.T
}

func newIndexed(t *testing.T) indexed {
	db := store.New(t.TempDir())
	t.Cleanup(func() { db.Close() })
	return indexed{audit.NewIndex(db), db, t}
}

func (x indexed) write(fn func(*store.Tx) error) {
	x.t.Helper()
	if err := x.db.Write(x.t.Context(), nil, fn); err != nil {
		x.t.Fatal(err)
	}
}

func (x indexed) exec(query string, args ...any) {
	x.t.Helper()
	x.write(func(tx *store.Tx) error { return tx.Exec(query, args...) })
}

func (x indexed) save(rows ...audit.Attempt) {
	x.t.Helper()
	x.write(func(tx *store.Tx) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = audit.Save(tx, &rows[i])
		}
		return err
	})
}

func (x indexed) page(f audit.CallFilter, limit int) *audit.CallPage {
	x.t.Helper()
	page, err := x.Calls(x.t.Context(), f, limit)
	if err != nil {
		x.t.Fatal(err)
	}
	return page
}

// all follows the pages to the end.
func (x indexed) all(f audit.CallFilter) (calls []string) {
	x.t.Helper()
	for {
		page := x.page(f, 7)
		for _, c := range page.Calls {
			calls = append(calls, c.ID+" "+c.Outcome)
		}
		if f.Before = page.Next; page.Next == 0 {
			if page.Total != len(calls) || page.Partial {
				x.t.Fatalf("%+v: %d calls, but the last page is %+v", f, len(calls), page)
			}
			return calls
		}
	}
}

// expected works the same list out from the rows alone.
func (x indexed) expected(f audit.CallFilter) (calls []string) {
	x.write(func(tx *store.Tx) error {
		rows, err := audit.List(tx, audit.Filter{Project: f.Project}, 1<<30)
		seen := map[string]bool{}
		for _, a := range rows {
			outcome := string(a.Outcome)
			if outcome == "" {
				outcome = "running"
			}
			if !seen[a.CallID] && (f.Outcome == "" || f.Outcome == outcome) && (f.Tenant == "" || f.Tenant == a.Tenant) && (!f.Retried || a.Attempt > 1) {
				calls = append(calls, a.CallID+" "+outcome)
			}
			seen[a.CallID] = true
		}
		return err
	})
	return calls
}

func TestIndexAgreesWithTheRowsThroughEveryChange(t *testing.T) {
	x, random, now := newIndexed(t), rand.New(rand.NewPCG(6, 6)), store.Now()
	outcomes := []fault.Outcome{"", "", fault.Succeeded, fault.Failed, fault.Unknown}
	var open []audit.Attempt
	for step := range 250 {
		var a audit.Attempt
		switch choice := random.IntN(40); {
		case choice == 0: // everything is pruned, and row numbers start again
			x.exec(`DELETE FROM attempts`)
			open = nil
			continue
		case choice < 3: // the oldest are pruned, but not the unsettled
			x.exec(`DELETE FROM attempts WHERE call_id IN (SELECT call_id FROM attempts WHERE outcome IN ('succeeded', 'failed') ORDER BY seq LIMIT 3)`)
			continue
		case choice < 22 && len(open) > 0: // a call ends or is settled, with or without another attempt
			i := random.IntN(len(open))
			a = open[i]
			open = slices.Delete(open, i, i+1)
			if random.IntN(2) == 0 {
				a.N, a.Attempt = a.N+1, a.N+1
			}
		default:
			a = audit.Attempt{CallID: fmt.Sprint("call_", step), N: 1, Attempt: 1, Timestamp: now, Project: fmt.Sprint("p", step%2), Tenant: fmt.Sprint("t", step%3)}
		}
		if a.Outcome = outcomes[random.IntN(len(outcomes))]; a.Outcome == "" || a.Outcome == fault.Unknown {
			open = append(open, a)
		}
		x.save(a)
		f := []audit.CallFilter{{}, {Outcome: "unknown"}, {Outcome: "running"}, {Outcome: "succeeded", Retried: true}, {Scope: audit.Scope{Project: "p1", Tenant: "t2"}}}[random.IntN(5)]
		if got, want := x.all(f), x.expected(f); !slices.Equal(got, want) {
			t.Fatalf("step %d, %+v:\n got %q\nwant %q", step, f, got, want)
		}
	}
}

func TestIndexSaysWhenItHasNotReadEverything(t *testing.T) {
	x, rows := newIndexed(t), make([]audit.Attempt, 1700)
	for i := range rows {
		rows[i] = audit.Attempt{CallID: fmt.Sprint("call_", i), N: 1, Outcome: fault.Failed}
		if i < 600 { // more than are checked at once
			rows[i].Outcome = fault.Unknown
		}
	}
	x.save(rows...)
	if page := x.page(audit.CallFilter{}, 1); !page.Partial || page.Calls[0].ID != "call_1699" {
		t.Fatalf("got %+v", page)
	}
	if err := x.Fill(t.Context()); err != nil {
		t.Fatal(err)
	}
	if page := x.page(audit.CallFilter{}, 0); page.Partial || page.Total != len(rows) {
		t.Fatalf("got %+v", page)
	}
	x.exec(`UPDATE attempts SET outcome = 'succeeded' WHERE outcome = 'unknown'`)
	for range 3 {
		if page := x.page(audit.CallFilter{Outcome: "unknown"}, 50); len(page.Calls) > 0 {
			t.Fatalf("a settled call is listed as unknown: %+v", page.Calls[0])
		}
	}
	if page := x.page(audit.CallFilter{Outcome: "succeeded"}, 0); page.Total != 600 {
		t.Errorf("%d have succeeded", page.Total)
	}
}

func TestASilentReadCountsAsInterrupted(t *testing.T) {
	x, longAgo := newIndexed(t), store.Now().Add(-time.Hour)
	x.save(audit.Attempt{CallID: "call_killed", N: 1, Timestamp: longAgo, WaitMS: 500},
		audit.Attempt{CallID: "call_patient", N: 1, Timestamp: longAgo, WaitMS: 2 * time.Hour.Milliseconds()})
	if got := fmt.Sprint(x.all(audit.CallFilter{})); got != "[call_patient running call_killed interrupted]" {
		t.Error(got)
	}
}

func TestTrendsCountAndMeasure(t *testing.T) {
	x, now := newIndexed(t), store.Now()
	rows := []audit.Attempt{
		{CallID: "call_old", N: 1, Attempt: 1, Integration: "a", Timestamp: now.Add(-100 * time.Hour), Outcome: fault.Failed},
		{CallID: "call_theirs", N: 1, Attempt: 1, Integration: "theirs", Project: "q", Timestamp: now, Outcome: fault.Failed},
		{CallID: "call_r", N: 1, Attempt: 1, Integration: "a", Timestamp: now.Add(-5 * time.Hour), DurationMS: 5000}, // never sent
		{CallID: "call_r", N: 2, Attempt: 2, Integration: "a", Timestamp: now.Add(-5 * time.Hour), Sent: true, Finished: true, DurationMS: 7},
		{CallID: "call_r", N: 3, Attempt: 2, Integration: "a", Timestamp: now.Add(-5 * time.Hour), Sent: true, Finished: true, DurationMS: 31, Kind: "redirect", Outcome: fault.Unknown},
	}
	for i := range 1000 {
		rows = append(rows, audit.Attempt{CallID: fmt.Sprint("call_", i), N: 1, Attempt: 1, Integration: "b", Timestamp: now, Sent: true, Finished: true,
			DurationMS: int64(i+1) * 10, Outcome: fault.Succeeded})
	}
	for i := range rows {
		if rows[i].Project == "" {
			rows[i].Project = "p"
		}
	}
	x.save(rows...)
	if err := x.Fill(t.Context()); err != nil {
		t.Fatal(err)
	}
	trends, partial, err := x.Trends(t.Context(), audit.Scope{Project: "p"}, time.Hour, 24)
	if err != nil || partial || len(trends) != 2 {
		t.Fatalf("got %v, %v and %v", trends, partial, err)
	}
	i := slices.IndexFunc(trends["a"].Periods, func(p audit.Period) bool { return p.Requests > 0 })
	for _, p := range []audit.Period{trends["a"].Total, trends["a"].Periods[i]} {
		if got := fmt.Sprint(p.Succeeded, p.Failed, p.Unknown, p.Requests, p.Retries, p.Timed, p.P50MS, p.P95MS); got != "0 0 1 3 1 2 7 31" {
			t.Error(got)
		}
	}
	if start := trends["a"].Periods[i].Start.Time(); !start.Equal(now.Time().Add(-5 * time.Hour).Truncate(time.Hour)) {
		t.Errorf("its period starts at %v", start)
	}
	if p := trends["b"].Total; p.Succeeded != 1000 || p.P50MS < 4840 || p.P50MS > 5160 || p.P95MS < 9196 || p.P95MS > 9804 {
		t.Errorf("%d succeeded, with percentiles %d and %d", p.Succeeded, p.P50MS, p.P95MS)
	}
}

func TestIndexFindsARowThatIsCommittedAfterLaterOnes(t *testing.T) {
	x := newIndexed(t)
	add := func(seq int, outcome fault.Outcome) {
		id := fmt.Sprint("call_", seq)
		x.save(audit.Attempt{CallID: id, N: 1, Outcome: outcome})
		x.exec(`UPDATE attempts SET seq = ? WHERE call_id = ?`, seq, id)
	}
	for _, seq := range []int{10, 30, 20, 60, 50, 40, 5} {
		add(seq, fault.Unknown)
		if seq > 10 {
			x.all(audit.CallFilter{})
		}
	}
	x.all(audit.CallFilter{})
	x.exec(`UPDATE attempts SET outcome = 'failed' WHERE seq IN (5, 20, 40)`)
	if got, want := x.all(audit.CallFilter{}), x.expected(audit.CallFilter{}); !slices.Equal(got, want) || len(got) != 7 {
		t.Errorf("got %q, want %q", got, want)
	}
	if page := x.page(audit.CallFilter{Outcome: "failed"}, 0); page.Total != 3 {
		t.Errorf("%d have failed", page.Total)
	}
}
