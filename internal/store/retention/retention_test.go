package retention_test

import (
	"errors"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/retention"
	"github.com/errand/errand/internal/testing/rig"
)

// prune returns how many audit rows and calls are left.
func prune(t *testing.T, r *rig.Rig, l retention.Limits) (rows, calls int) {
	t.Helper()
	_, pruned := retention.Prune(t.Context(), r.DB, r.Home, l)
	left, err := r.Journal.List(t.Context(), journal.Filter{}, 100)
	if err = errors.Join(pruned, err); err != nil {
		t.Fatal(err)
	}
	return len(r.Audit()), len(left)
}

func undelivered(r *rig.Rig, req errand.Request) {
	req.Deliver = func(*errand.Result) error { return os.ErrClosed }
	_ = r.Fails(req, "internal", errand.Succeeded)
}

func TestPruneKeepsWhatGuardsAWrite(t *testing.T) {
	order := func(item string) errand.Request { return rig.Call("orders.create", `{"item":"`+item+`"}`) }
	left := func(t *testing.T, r *rig.Rig, want string) {
		t.Helper()
		rows, calls := prune(t, r, retention.Limits{})
		rig.Equal(t, want, rows, calls)
	}
	rig.Run(t, "an unsettled call and a live key", `{}`, func(t *testing.T, r *rig.Rig) {
		named := order("named")
		named.Key = "k"
		r.Shop.Script(fakeapi.Step{Drop: true})
		lost := r.Fails(order("lost"), "network", errand.Unknown).CallID
		undelivered(r, order("undelivered"))
		r.Succeeds(named)
		r.Succeeds(order("plain"))
		r.Succeeds(rig.Call("orders.list", `{}`))

		time.Sleep(30 * time.Minute)
		left(t, r, "2 3")
		rig.Says(t, string(r.Succeeds(named).Data), `"id":3`)
		time.Sleep(1000 * 24 * time.Hour)
		left(t, r, "2 2")
		_ = r.Fails(order("lost"), "outcome_unknown", errand.Unknown)
		rig.Says(t, string(r.Fails(order("undelivered"), "outcome_unknown", errand.Succeeded).Data), `"id":2`)
		r.Resolve(lost, errand.Failed, "")
		left(t, r, "0 0")
		rig.Equal(t, "4", len(r.Shop.Effects()))
	})
	rig.Run(t, "a dedupe window", `{"idempotency":{"dedupe_window_ms":3600000}}`, func(t *testing.T, r *rig.Rig) {
		r.Succeeds(order("tea"))
		time.Sleep(59 * time.Minute)
		left(t, r, "0 1")
		rig.Equal(t, "true", r.Succeeds(order("tea")).Replayed)
	})
	rig.Run(t, "a call in flight", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(fakeapi.Step{Delay: 10 * time.Second})
		time.AfterFunc(5*time.Second, func() { left(t, r, "1 1") })
		rig.Equal(t, "succeeded", r.Recorded(r.Succeeds(order("tea")).CallID).Outcome)
	})
	rig.Run(t, "the file of an undelivered result", `{"max_response_bytes":1}`, func(t *testing.T, r *rig.Rig) {
		read := r.Succeeds(rig.Call("orders.list", `{}`)).SavedTo
		undelivered(r, order("tea"))
		// Files are dated by the real clock, which this one has to pass.
		time.Sleep(100 * 365 * 24 * time.Hour)
		removed, err := retention.Prune(t.Context(), r.DB, r.Home, retention.Limits{})
		_, gone := os.Stat(read)
		files, _ := os.ReadDir(r.Home + "/" + retention.Downloads)
		rig.Equal(t, "1 <nil> true 1", removed.Downloads, err, os.IsNotExist(gone), len(files))
	})
}

func TestPruneBoundsAgeAndRows(t *testing.T) {
	rig.Run(t, "over several rounds", `{}`, func(t *testing.T, r *rig.Rig) {
		start := store.Now()
		err := r.DB.Write(t.Context(), nil, func(tx *store.Tx) (err error) {
			for i := 0; i < 5000 && err == nil; i++ {
				err = audit.Save(tx, &audit.Attempt{CallID: strconv.Itoa(i), Timestamp: start.Add(time.Duration(i) * time.Second)})
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(5000 * time.Second)
		for _, c := range []struct {
			retention.Limits
			want string
		}{{retention.Limits{Age: 2 * time.Hour, Rows: 500}, "500 4500"}, {retention.Limits{Age: 100 * time.Second, Rows: 500}, "99 4901"}} {
			rows, _ := prune(t, r, c.Limits)
			rig.Equal(t, c.want, rows, r.Audit()[0].CallID)
		}
	})
}

func TestLimitsFromEnv(t *testing.T) {
	t.Setenv("ERRAND_AUDIT_ROWS", "")
	for days, want := range map[string]string{"": "{2160h0m0s 1000000} false", " 7 ": "{168h0m0s 1000000} false", "-1": "{0s 0} true", "7d": "{0s 0} true"} {
		t.Setenv("ERRAND_AUDIT_DAYS", days)
		limits, err := retention.FromEnv()
		rig.Equal(t, want, limits, err != nil)
	}
}
