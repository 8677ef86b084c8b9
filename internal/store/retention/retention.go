// Package retention bounds what the store and the downloads folder keep.
package retention

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/events"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/longresult"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

// Downloads is the folder, under the home, of replies that were saved to files.
const Downloads = "downloads"

const downloadAge = 7 * 24 * time.Hour

// Each transaction removes at most this many rows, so that other processes get their turn.
const step = 2000

// Runs go a few at a time, since each has keys.
const runsAtOnce = 40

// Limits says what is kept.
type Limits struct {
	Age  time.Duration
	Rows int64
}

// FromEnv returns 90 days and a million rows, or what ERRAND_AUDIT_DAYS and ERRAND_AUDIT_ROWS say.
func FromEnv() (Limits, error) {
	days, rows := int64(90), int64(1_000_000)
	for name, into := range map[string]*int64{"ERRAND_AUDIT_DAYS": &days, "ERRAND_AUDIT_ROWS": &rows} {
		if text := strings.TrimSpace(os.Getenv(name)); text != "" {
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil || n < 0 {
				return Limits{}, fault.New(fault.Config, "%s must be a whole number, not %q", name, text)
			}
			*into = n
		}
	}
	return Limits{Age: time.Duration(min(days, 36500)) * 24 * time.Hour, Rows: rows}, nil
}

// Removed counts what Prune removed.
type Removed struct {
	Attempts  int64 `json:"attempts"`
	Calls     int64 `json:"calls"`
	Downloads int64 `json:"downloads"`
	Runs      int64 `json:"runs,omitempty"`
}

// Prune removes what is past the limits. The rows of an unsettled call stay.
func Prune(ctx context.Context, db *store.DB, home string, l Limits) (Removed, error) {
	var total Removed
	for ctx.Err() == nil {
		r, err := Step(ctx, db, home, l)
		total = Removed{total.Attempts + r.Attempts, total.Calls + r.Calls, total.Downloads + r.Downloads, total.Runs + r.Runs}
		if err != nil || r.Attempts < step && r.Calls < step && r.Runs < step {
			return total, err
		}
	}
	return total, ctx.Err()
}

// Step is one short round of Prune, for a call to set off. It stops no other writer.
func Step(ctx context.Context, db *store.DB, home string, l Limits) (r Removed, err error) {
	before, key := store.Now().Add(-l.Age)+1, store.Key("retention")
	for more := true; more && r.Runs < step; {
		var runs int64
		err = db.Write(ctx, key, func(tx *store.Tx) (err error) {
			runs, err = runstore.Prune(tx, before, runsAtOnce)
			return err
		})
		if err != nil {
			return r, err
		}
		r.Runs, more = r.Runs+runs, runs == runsAtOnce
	}
	err = db.Write(ctx, key, func(tx *store.Tx) (err error) {
		if r.Calls, err = journal.New(db).Prune(tx, before, step); err != nil {
			return err
		}
		if err := events.Prune(tx, step); err != nil {
			return err
		}
		if err := kept.Expire(tx); err != nil {
			return err
		}
		if r.Attempts, err = pruneAttempts(tx, before, l.Rows); err != nil {
			return err
		}
		r.Downloads, err = sweep(tx, filepath.Join(home, Downloads), min(l.Age, downloadAge))
		return err
	})
	if err != nil {
		return r, err
	}
	return r, longresult.Prune(ctx, db)
}

func pruneAttempts(tx *store.Tx, before store.Time, keep int64) (int64, error) {
	const past = `(started_at < ? OR seq <= (SELECT max(seq) FROM attempts) - ?)`
	// Rows are in the order of time, so only the oldest need a look, and none if the very first may stay.
	due, err := tx.Get([]any{new(int64)}, `SELECT seq FROM (SELECT seq, started_at FROM attempts ORDER BY seq LIMIT 100) oldest
		WHERE `+past+` LIMIT 1`, before, keep)
	if !due || err != nil {
		return 0, err
	}
	// Each row's call is looked up. Given NOT EXISTS, PostgreSQL would search all calls for the few that are open.
	const old = `FROM attempts WHERE seq IN (SELECT seq FROM attempts a
		WHERE (SELECT live OR state = 'unknown' FROM calls WHERE id = a.call_id) IS NOT TRUE ORDER BY seq LIMIT ?)
		AND ` + past
	if err := tx.Exec(`DELETE FROM kept WHERE id IN (SELECT call_id `+old+`)`, step, before, keep); err != nil {
		return 0, err
	}
	return tx.Count(`DELETE `+old, step, before, keep)
}

// sweep removes old downloads, but none that a stored result refers to.
func sweep(tx *store.Tx, dir string, age time.Duration) (removed int64, err error) {
	files, _ := os.ReadDir(dir) // there is none before the first download
	for _, f := range files {
		if info, err := f.Info(); err != nil || time.Since(info.ModTime()) < age {
			continue
		}
		id, _, _ := strings.Cut(f.Name(), ".")
		needed, err := tx.Get([]any{&id}, `SELECT id FROM calls WHERE id = ? AND (live OR result IS NOT NULL)`, id)
		if err != nil {
			return removed, err
		}
		if !needed && os.Remove(filepath.Join(dir, f.Name())) == nil {
			removed++
		}
	}
	return removed, nil
}
