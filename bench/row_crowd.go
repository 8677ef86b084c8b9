package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/store"
)

// newStore returns the URL of an empty database, or "" for SQLite.
type newStore func() (string, error)

// onEachTeamStore runs measure on SQLite, and then on PostgreSQL.
func (b *bench) onEachTeamStore(
	ctx context.Context, provider http.HandlerFunc, measure func(*team, string, newStore) ([]line, error),
) ([]line, error) {
	server := httptest.NewServer(provider)
	defer server.Close()
	t, err := b.newTeam(ctx, server.URL)
	if err != nil {
		return nil, err
	}
	defer t.stop()
	lines, err := measure(t, "SQLite", func() (string, error) { return "", nil })
	if err != nil {
		return lines, err
	}
	more, err := measure(t, "PostgreSQL", func() (string, error) { return t.database(ctx, 0) })
	return append(lines, more...), err
}

func answerAtOnce(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, proof) }

// besideWaiters times one tenant's writes, by turns alone and while 100 callers of another wait for one slow call.
func besideWaiters(ctx context.Context, b *bench) ([]line, error) {
	const waiters, rounds = 100, 4
	var slowCalls atomic.Int64
	answer := make(chan struct{})
	provider := func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); strings.Contains(r.URL.Path, "slow") {
			slowCalls.Add(1)
			select {
			case <-answer:
			case <-r.Context().Done():
			}
		}
		answerAtOnce(w, r)
	}
	teamOf, err := b.BuildServer(ctx)
	if err != nil {
		return nil, err
	}
	return b.onEachTeamStore(ctx, provider, func(t *team, name string, database newStore) ([]line, error) {
		url, err := database()
		if err != nil {
			return nil, err
		}
		p, err := t.project(ctx, b.Rig, url, "none")
		if err != nil {
			return nil, err
		}
		to, err := t.serve(ctx, teamOf(p))
		if err != nil {
			return nil, err
		}
		measure := func(into *timing) error {
			for range max(b.runs/rounds, 5) {
				took, err := timed(to.write)
				if *into = append(*into, took); err != nil {
					return err
				}
			}
			return nil
		}
		var quiet, crowded timing
		err = measure(new(timing)) // a warm-up
		for round := 0; round < rounds && err == nil; round++ {
			if err := measure(&quiet); err != nil {
				return nil, err
			}
			var waiting sync.WaitGroup
			before, failures := slowCalls.Load(), make([]error, 1+waiters)
			for i := range failures {
				waiting.Go(func() {
					_, failures[i] = to.send(http.MethodPost, "/v1/exec", fmt.Sprintf(`{"tool":"github.issues.create",
						"tenant":"busy","args":{"params":{"owner":"octo","repo":"slow"},"body":{"title":"%d"}}}`, round), proof)
				})
			}
			time.Sleep(time.Second) // for all of them to arrive
			if err = measure(&crowded); slowCalls.Load() != before+1 {
				return nil, fmt.Errorf("%d of the waiters' calls were sent", slowCalls.Load()-before)
			}
			answer <- struct{}{}
			waiting.Wait()
			err = errors.Join(append(failures, err)...)
		}
		if err != nil {
			return nil, err
		}
		return []line{ratio("A write beside another tenant's 100 waiters, on "+name, crowded, "when quiet", quiet, 1.5)}, nil
	})
}

// manyShares times a call that a limit lets through, and one that it refuses, in this process.
func manyShares(ctx context.Context, b *bench) ([]line, error) {
	return b.onEachTeamStore(ctx, answerAtOnce, func(t *team, name string, database newStore) ([]line, error) {
		var lines []line
		for _, c := range []struct {
			work string
			room int
		}{{"A call", 1_000_000}, {"A refusal", 0}} {
			var trials []trial
			for _, shares := range []int{100_000, 100} {
				url, err := database()
				if err != nil {
					return lines, err
				}
				call, err := t.underLimit(ctx, b, url, shares, c.room)
				if trials = append(trials, call); err != nil {
					return lines, err
				}
			}
			many, few, err := interleave(b.runs, trials[0], trials[1])
			if err != nil {
				return lines, err
			}
			lines = append(lines, ratio(c.work+" under a limit with 100,000 live shares, on "+name, many, "with 100", few, 1.5))
		}
		return lines, nil
	})
}

// underLimit returns a call whose counter has this many shares, and room for so many more.
func (t *team) underLimit(ctx context.Context, b *bench, database string, shares, room int) (trial, error) {
	p, err := t.project(ctx, b.Rig, database, "none")
	if err != nil {
		return nil, err
	}
	rules := fmt.Sprintf(`{"id": "cap", "target": ["github.*"], "limit": {"max": %d, "per": "24h"},
		"action": {"type": "QUOTA_EXCEEDED"}}`, shares+room)
	if err := setRules(p, rules); err != nil {
		return nil, err
	}
	rt, err := errand.Open(errand.Options{Project: p.Dir, Home: p.Home, Database: database})
	if err != nil {
		return nil, err
	}
	t.stops = append(t.stops, func() { _ = rt.Close() })
	if _, err := rt.Exec(ctx, newIssue("first")); err != nil {
		return nil, err
	}
	n := 0
	return func() (time.Duration, error) {
		return timed(func() error {
			n++
			_, err := rt.Exec(ctx, newIssue(n))
			if e, ok := errors.AsType[*errand.Error](err); ok && room == 0 && e.RetryAfterMS > 0 {
				return nil
			} else if err == nil && room == 0 {
				return errors.New("a call got past a limit that is full")
			}
			return err
		})
	}, copyShare(ctx, store.At(p.Home, database), shares)
}

// copyShare makes a store's one share into many, a millisecond apart, and closes the store.
func copyShare(ctx context.Context, db *store.DB, shares int) error {
	defer db.Close()
	return db.Write(ctx, nil, func(tx *store.Tx) error {
		return errors.Join(tx.Exec(`UPDATE quotas SET used = ?`, fmt.Sprint(shares)),
			tx.Exec(`WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
			INSERT INTO shares (call_id, quota_id, amount, at, settled)
			SELECT call_id || n, quota_id, amount, at - n, TRUE FROM shares, copies`, shares-1))
	})
}
