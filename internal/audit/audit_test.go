package audit_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// withRows runs a test on three calls: a retried read that was redirected, a lost write, and another project's read.
func withRows(t *testing.T, test func(*store.Tx)) {
	db := store.New(t.TempDir())
	defer db.Close()
	err := db.Write(t.Context(), nil, func(tx *store.Tx) error {
		for i, a := range []*audit.Attempt{
			{CallID: "call_a", N: 1, Attempt: 1, Project: "p", Tool: "list", Status: 503, DurationMS: 10},
			{CallID: "call_b", N: 1, Attempt: 1, Project: "p", Tool: "create", DurationMS: 100, Outcome: fault.Unknown},
			{CallID: "call_a", N: 2, Attempt: 2, Project: "p", Tool: "list", Status: 302, DurationMS: 20},
			{CallID: "call_a", N: 3, Attempt: 2, Project: "p", Tool: "list", Status: 200, DurationMS: 30, Kind: "redirect", Outcome: fault.Succeeded},
			{CallID: "call_c", N: 1, Attempt: 1, Project: "q", Tool: "list", Status: 404, Outcome: fault.Failed},
		} {
			a.Timestamp = store.Time(1000 * (i + 1))
			if err := audit.Save(tx, a); err != nil {
				return err
			}
		}
		test(tx)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestListIsNewestFirst(t *testing.T) {
	withRows(t, func(tx *store.Tx) {
		for filter, want := range map[*audit.Filter]string{
			{}:                               "nw_c_1 nw_a_3 nw_a_2 nw_b_1",
			{Project: "p", Tool: "list"}:     "nw_a_3 nw_a_2 nw_a_1",
			{Project: "p", CallID: "call_c"}: "nw_c_1",
			{Since: 4000}:                    "nw_c_1 nw_a_3",
			{Tool: "' OR 1=1 --"}:            "",
		} {
			rows, err := audit.List(tx, *filter, 4)
			var ids []string
			for _, a := range rows {
				ids = append(ids, a.ID)
			}
			if got := strings.Join(ids, " "); got != want || err != nil {
				t.Errorf("%+v: got %s and %v, want %s", filter, got, err, want)
			}
		}
	})
}

func TestSavingAgainFinishesARow(t *testing.T) {
	withRows(t, func(tx *store.Tx) {
		if err := audit.Save(tx, &audit.Attempt{CallID: "call_b", N: 1, Sent: true, Finished: true, Status: 201, DurationMS: 7}); err != nil {
			t.Fatal(err)
		}
		row, err := audit.Get(tx, "nw_b_1")
		text, _ := json.Marshal(row)
		const want = `{"id":"nw_b_1","call_id":"call_b","project":"p","integration":"","tool":"create","attempt":1,"method":"","host":"","path":"",` +
			`"timestamp":"1970-01-01T00:00:02.000Z","sent":true,"finished":true,"status":201,"duration_ms":7}`
		if string(text) != want || err != nil {
			t.Errorf("got %s and %v", text, err)
		}
		for _, id := range []string{"nw_b_2", "nw_b", "call_b", ""} {
			if _, err := audit.Get(tx, id); err == nil || fault.From(err, "").Category != fault.NotFound {
				t.Errorf("%q: got %v", id, err)
			}
		}
	})
}

func TestStatsCountCallsOnceAndNoRedirectAsARetry(t *testing.T) {
	withRows(t, func(tx *store.Tx) {
		check := func(f audit.Filter, want string) {
			t.Helper()
			s, err := audit.Summarise(tx, f)
			got := fmt.Sprint(s.Calls, s.Succeeded, s.Failed, s.Unknown, s.Attempts, s.Retries, s.MeanMS, s.MaxMS)
			for _, c := range s.Tools {
				got += " " + c.Tool
			}
			if got != want || err != nil {
				t.Errorf("%+v: got %s and %v, want %s", f, got, err, want)
			}
		}
		check(audit.Filter{}, "3 1 1 1 5 1 32 100 list create")
		check(audit.Filter{Project: "none"}, "0 0 0 0 0 0 0 0")
		// A call that began before the period still ended in it.
		check(audit.Filter{Since: 3000}, "2 1 1 0 3 1 16 30 list")
		if err := audit.Reopen(tx, "call_b"); err != nil {
			t.Fatal(err)
		}
		check(audit.Filter{Tool: "create"}, "1 0 0 0 1 0 100 100 create")
	})
}

func TestStatsCountSupportingRowsAsRequestsOnly(t *testing.T) {
	withRows(t, func(tx *store.Tx) {
		for _, a := range []*audit.Attempt{
			{CallID: "call_t", N: 1, Kind: "token", Outcome: fault.Succeeded},
			{CallID: "call_u", N: 1, Kind: "probe", Outcome: fault.Failed},
			{CallID: "call_v", N: 1, Kind: "confirm", ParentID: "call_b"},
			{CallID: "call_v", N: 2, Kind: "redirect", ParentID: "call_b", Outcome: fault.Succeeded},
			{CallID: "call_w", N: 1, Kind: "page", ParentID: "call_a"},
			{CallID: "call_w", N: 2, Kind: "redirect", ParentID: "call_a", Outcome: fault.Failed},
		} {
			a.Project, a.Attempt = "r", 1
			if err := audit.Save(tx, a); err != nil {
				t.Fatal(err)
			}
		}
		s, err := audit.Summarise(tx, audit.Filter{Project: "r"})
		if got := fmt.Sprint(s.Calls, s.Succeeded, s.Failed, s.Attempts); got != "1 0 1 6" || err != nil {
			t.Errorf("got %s and %v", got, err)
		}
	})
}
