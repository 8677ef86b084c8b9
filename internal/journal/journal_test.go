package journal_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/payload"
)

// The table of same calls is tested through the pipeline, in the root package.
// These are the parts that a caller cannot reach on purpose.

type fixture struct {
	*journal.Journal
	t    *testing.T
	db   *store.DB
	home string
}

func with(t *testing.T, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		db := store.New(home)
		defer db.Close()
		test(fixture{journal.New(db), t, db, home})
	})
}

func claim(digest string) *journal.Claim {
	return &journal.Claim{ID: store.NewID("call"), Project: "p", Tool: "create", Digest: digest, Guarded: true, TTL: time.Hour}
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) begin(c *journal.Claim, doubt bool) *journal.Entry {
	f.t.Helper()
	e, err := f.Begin(f.t.Context(), c)
	f.check(err)
	f.t.Cleanup(e.Release)
	if e.Doubt = doubt; e.Replay == nil {
		f.check(f.db.Write(f.t.Context(), nil, e.Progress))
	}
	return e
}

func (f fixture) succeed(e *journal.Entry) {
	f.t.Helper()
	f.check(f.db.Write(f.t.Context(), nil, func(tx *store.Tx) error {
		return e.End(tx, fault.Succeeded, &payload.Reply{Status: 201, Body: []byte("\x00\xffreceipt")}, "")
	}))
}

func TestAKilledCallerHoldsNobodyUp(t *testing.T) {
	for doubt, want := range map[bool]fault.Outcome{true: fault.Unknown, false: fault.Failed} {
		with(t, func(f fixture) {
			killed, second, waits := f.begin(claim("a"), doubt), claim("a"), 0
			second.OnWait = func(string) { waits++ }
			time.AfterFunc(time.Minute, killed.Release)
			start := time.Now()
			e, err := f.Begin(f.t.Context(), second)
			if took := time.Since(start); took < time.Minute || took > time.Minute+2*time.Second || waits != 1 {
				f.t.Errorf("waited %v, and was told %d times", took, waits)
			}
			if _, refused := errors.AsType[*journal.Refusal](err); refused != doubt {
				f.t.Fatalf("with doubt %v: got %v", doubt, err)
			} else if !refused {
				e.Release()
			}
			if c, _, err := f.Get(f.t.Context(), killed.ID); err != nil || c.Outcome != want {
				f.t.Errorf("got %+v and %v, want %s", c, err, want)
			}
		})
	}
}

func TestOnlyAnUnknownCanBeResolved(t *testing.T) {
	with(t, func(f fixture) {
		running, done, lost := f.begin(claim("a"), true), f.begin(claim("b"), true), f.begin(claim("c"), true)
		f.succeed(done)
		lost.Release()
		unknown, err := f.List(f.t.Context(), journal.Filter{Outcome: fault.Unknown}, 9)
		if err != nil || len(unknown) != 1 || unknown[0].ID != lost.ID {
			f.t.Fatalf("got %v and %v", unknown, err)
		}
		_, err = f.Resolve(f.t.Context(), lost.ID, fault.Failed, nil, "user")
		f.check(err)
		for id, says := range map[string]string{running.ID: "still running", done.ID: "already succeeded", lost.ID: "already failed", "call_x": "no call"} {
			if _, err := f.Resolve(f.t.Context(), id, fault.Succeeded, nil, "user"); err == nil || !strings.Contains(err.Error(), says) {
				f.t.Errorf("got %v, want %q", err, says)
			}
		}
	})
}

func TestAResultIsKeptUntilDeliveredAndItsNameExpires(t *testing.T) {
	with(t, func(f fixture) {
		named := claim("named")
		named.Names = []journal.Name{{Kind: "key", Value: "k"}}
		entries := []*journal.Entry{f.begin(claim("plain"), true), f.begin(named, true), f.begin(claim("undelivered"), true)}
		for i, e := range entries {
			if f.succeed(e); i < 2 {
				f.check(e.Receipt().Ack(f.t.Context(), f.db))
			}
		}
		for _, c := range []struct {
			after time.Duration
			kept  int
		}{{0, 3}, {2 * time.Minute, 2}, {time.Hour, 1}, {1000 * time.Hour, 1}} {
			time.Sleep(c.after)
			f.begin(claim(c.after.String()), false) // any write clears what has expired
			var stored int
			f.check(f.db.Read(f.t.Context(), func(tx *store.Tx) error {
				_, err := tx.Get([]any{&stored}, `SELECT count(result) FROM calls`)
				return err
			}))
			for i, e := range entries {
				_, r, err := f.Get(f.t.Context(), e.ID)
				f.check(err)
				if kept := string(r.Body) == "\x00\xffreceipt"; kept != (i >= 3-c.kept) || stored != c.kept {
					f.t.Errorf("after %v more: %s is kept: %v, of %d", c.after, e.Digest, kept, stored)
				}
			}
		}
	})
}

func TestLinesOfOneBatchAreSeparateCalls(t *testing.T) {
	with(t, func(f fixture) {
		line := func(n string) *journal.Claim {
			c := claim("a")
			c.Batch, c.Names = "batch", []journal.Name{{Kind: "line", Value: n}}
			return c
		}
		first, second := f.begin(line("1"), true), f.begin(line("2"), true)
		f.succeed(second)
		if again := f.begin(line("2"), false); first.ID == second.ID || again.ID != second.ID || again.Replay == nil {
			f.t.Errorf("got %s, %s and %+v", first.ID, second.ID, again)
		}
	})
}

func TestARefusedAdmissionLeavesNothing(t *testing.T) {
	with(t, func(f fixture) {
		c := claim("a")
		c.Admit = func(*store.Tx) error { return fault.New(fault.PolicyDenied, "over the quota") }
		_, refusal := f.Begin(f.t.Context(), c)
		calls, err := f.List(f.t.Context(), journal.Filter{}, 9)
		locks, _ := os.ReadDir(filepath.Join(f.home, "running"))
		if fault.From(refusal, "").Category != fault.PolicyDenied || len(calls)+len(locks) > 0 || err != nil {
			f.t.Errorf("got %v, %v, %v and %v", refusal, calls, locks, err)
		}
	})
}

func TestHashKeepsItsPartsApart(t *testing.T) {
	if journal.Hash("ab", "c") == journal.Hash("a", "bc") || journal.Hash("1:a") == journal.Hash("", "a") {
		t.Error("different parts have one hash")
	}
}

func TestHashIsWhatEarlierReleasesStored(t *testing.T) {
	// The start of the SHA-256 of "1:a0:12:grüße 1234".
	if got := journal.Hash("a", "", "grüße 1234"); got != "56fda7dbf106890f010f88cb78134ba225d64071" {
		t.Error(got)
	}
}
