// Package quota counts what calls have taken from the policy's limits.
//
// A counter keeps the sum of its shares, so a call costs the same however many
// came before it. A sum and its shares change only under the counter's Key, which
// is what makes a limit exact when processes race.
package quota

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Window is how long a share counts: for a duration, or with Month until the
// calendar month ends, in UTC.
type Window struct {
	Length time.Duration
	Month  bool
}

// start returns the time of the oldest share that still counts.
func (w Window) start(now store.Time) store.Time {
	if w.Month {
		return monthOf(now, 0)
	}
	return now.Add(-w.Length) + 1
}

// end returns when a share stops counting.
func (w Window) end(taken store.Time) store.Time {
	if w.Month {
		return monthOf(taken, 1)
	}
	return taken.Add(w.Length)
}

func monthOf(t store.Time, later time.Month) store.Time {
	year, month, _ := t.Time().Date()
	return store.Time(time.Date(year, month+later, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
}

// Share is what one call would take from one counter.
type Share struct {
	Counter     string
	Amount, Max *big.Rat
	Window      Window
	// Settled keeps the share whatever the journal later says of the call.
	Settled bool
}

// Standing is a counter as a call finds it.
type Standing struct {
	Used *big.Rat
	// Over means that the share does not fit. It will after Wait, or never if that is 0.
	Over bool
	Wait time.Duration
	// Running means that it is over while some call with a share has no outcome yet.
	Running bool

	// expired is set if shares before this time are still stored, although Used leaves them out.
	expired store.Time
}

// Text writes an amount in full, with no exponent.
func Text(amount *big.Rat) string {
	places, _ := amount.FloatPrec()
	return amount.FloatString(places)
}

// Key is that of a counter.
func Key(counter string) store.Keys { return store.Key("counter", counter) }

const (
	// A call reads this many of a counter's oldest shares, and a refusal at most mostShares.
	fewShares  = 8
	mostShares = 256
)

// counter is the sum of a counter's shares, when the last stops counting, and some of the oldest.
type counter struct {
	used   amount
	until  store.Time
	oldest []taken
}

type taken struct {
	amount amount
	at     store.Time
}

func load(tx *store.Tx, id string, oldest int) (*counter, error) {
	c := &counter{}
	if err := tx.Need(Key(id)); err != nil {
		return nil, err
	}
	if _, err := tx.Get([]any{&c.used, &c.until}, `SELECT used, until FROM quotas WHERE id = ?`, id); err != nil {
		return nil, err
	}
	return c, tx.Each(func(r store.Row) error {
		c.oldest = append(c.oldest, taken{})
		last := &c.oldest[len(c.oldest)-1]
		return r.Scan(&last.amount, &last.at)
	}, `SELECT amount, at FROM shares WHERE quota_id = ? ORDER BY at LIMIT `+strconv.Itoa(oldest), id)
}

// Prefetch makes the queries with which Check begins.
func Prefetch(tx *store.Tx, counter string) {
	_, _ = load(tx, counter, fewShares) // Check meets any failure
}

// Check says whether a share fits. If it does, and few have run out since the last, nothing is written.
func Check(tx *store.Tx, s Share) (st Standing, err error) {
	now := store.Now()
	start := s.Window.start(now)
	c, err := load(tx, s.Counter, fewShares)
	if err != nil {
		return st, err
	}
	st.Used = &c.used.Rat
	live := c.oldest
	for ; len(live) > 0 && live[0].at < start; live = live[1:] {
		st.Used, st.expired = st.Used.Sub(st.Used, &live[0].amount.Rat), start
	}
	if moreExpired := len(live) == 0 && len(c.oldest) == fewShares; !moreExpired && s.fits(st.Used) {
		return st, nil
	}
	return s.checkAfterClearing(tx, now)
}

// checkAfterClearing first takes off the counter all that no longer counts.
func (s Share) checkAfterClearing(tx *store.Tx, now store.Time) (st Standing, err error) {
	if err := giveBack(tx, s.Counter, "quota_id = ? AND at < ?", s.Window.start(now)); err != nil {
		return st, err
	}
	if err := Reconcile(tx, s.Counter); err != nil {
		return st, err
	}
	c, err := load(tx, s.Counter, fewShares)
	if err != nil {
		return st, err
	}
	if st.Used = &c.used.Rat; s.fits(st.Used) {
		return st, nil
	}
	st.Over = true
	st.Running, err = tx.Get([]any{new(string)}, `SELECT call_id FROM shares WHERE `+unsettled+`
		AND (SELECT state FROM calls WHERE id = shares.call_id) = 'running' LIMIT 1`, s.Counter)
	if err != nil || !s.fits(new(big.Rat)) {
		return st, err
	}
	if _, enough := s.fitsAt(c); !enough && !s.Window.Month {
		if c, err = load(tx, s.Counter, mostShares); err != nil {
			return st, err
		}
	}
	at, _ := s.fitsAt(c)
	st.Wait = at.Sub(now)
	return st, nil
}

func (s Share) fits(used *big.Rat) bool { return new(big.Rat).Add(used, s.Amount).Cmp(s.Max) <= 0 }

// fitsAt returns when enough of the oldest shares will have run out. If those that were read
// are not enough, it is when all will have.
func (s Share) fitsAt(c *counter) (_ store.Time, enough bool) {
	left := new(big.Rat).Set(&c.used.Rat)
	for i := range c.oldest {
		if s.fits(left.Sub(left, &c.oldest[i].amount.Rat)) {
			return s.Window.end(c.oldest[i].at), true
		}
	}
	return c.until, false
}

// Take counts a share, whether or not it fits. st is what Check has said of it in this transaction.
func Take(tx *store.Tx, callID string, s Share, st Standing) error {
	if s.Amount.Sign() == 0 {
		return nil
	}
	if st.expired != 0 {
		if err := tx.Exec(`DELETE FROM shares WHERE quota_id = ? AND at < ?`, s.Counter, st.expired); err != nil {
			return err
		}
	}
	now := store.Now()
	err := tx.Exec(`INSERT INTO quotas (id, used, until) VALUES (?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET used = excluded.used, until = excluded.until`,
		s.Counter, Text(new(big.Rat).Add(st.Used, s.Amount)), s.Window.end(now))
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO shares (call_id, quota_id, amount, at, settled) VALUES (?, ?, ?, ?, ?)`,
		callID, s.Counter, Text(s.Amount), now, s.Settled)
}

// Settle gives back what a call that failed has taken from these counters. An unknown one keeps
// its shares, unless the journal later says that it failed.
func Settle(tx *store.Tx, callID string, outcome fault.Outcome, counters []string) (err error) {
	if outcome == fault.Succeeded { // no sum changes, so it needs no key
		return tx.Exec(`UPDATE shares SET settled = TRUE WHERE call_id = ?`, callID)
	}
	for i := 0; i < len(counters) && err == nil && outcome == fault.Failed; i++ {
		err = giveBack(tx, counters[i], "quota_id = ? AND call_id = ?", callID)
	}
	return err
}

const (
	// unsettled picks a counter's few such shares, in a form that cannot use the index of all its shares.
	unsettled = `quota_id || '' = ? AND NOT settled`
	failed    = `(SELECT state FROM calls WHERE id = shares.call_id) = 'failed'`
)

// Reconcile gives back the shares of calls that were found to have failed after
// their own process had gone: by a person, or by the journal after a kill.
func Reconcile(tx *store.Tx, counter string) error {
	return giveBack(tx, counter, unsettled+` AND `+failed)
}

// ReconcileAll is Reconcile for every counter.
func ReconcileAll(tx *store.Tx) error {
	return eachCounter(tx, func(id string) error { return Reconcile(tx, id) },
		`SELECT DISTINCT quota_id FROM shares WHERE NOT settled AND `+failed)
}

// Prune removes up to limit counters whose every share has run out.
func Prune(tx *store.Tx, limit int) error {
	return eachCounter(tx, func(id string) error {
		return errors.Join(tx.Exec(`DELETE FROM shares WHERE quota_id = ?`, id),
			tx.Exec(`DELETE FROM quotas WHERE id = ?`, id))
	}, `SELECT id FROM quotas WHERE until <= ? ORDER BY until LIMIT ?`, store.Now(), limit)
}

// eachCounter calls fn for the counters that a query lists, under their keys.
func eachCounter(tx *store.Tx, fn func(id string) error, query string, args ...any) error {
	ids, err := store.All(tx, func(id *string) []any { return []any{id} }, query, args...)
	var keys store.Keys
	for _, id := range ids {
		keys = append(keys, Key(*id)...)
	}
	if err == nil {
		err = tx.Need(keys)
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		err = fn(*ids[i])
	}
	return err
}

// giveBack removes shares, and takes them off their counter, which is the first argument of where.
func giveBack(tx *store.Tx, counter, where string, args ...any) error {
	if err := tx.Need(Key(counter)); err != nil {
		return err
	}
	freed := new(big.Rat)
	err := tx.Each(func(r store.Row) error {
		var share amount
		err := r.Scan(&share)
		freed.Add(freed, &share.Rat)
		return err
	}, `DELETE FROM shares WHERE `+where+` RETURNING amount`, append([]any{counter}, args...)...)
	if err != nil || freed.Sign() == 0 {
		return err
	}
	var used amount
	if _, err := tx.Get([]any{&used}, `SELECT used FROM quotas WHERE id = ?`, counter); err != nil {
		return err
	}
	return tx.Exec(`UPDATE quotas SET used = ? WHERE id = ?`, Text(used.Sub(&used.Rat, freed)), counter)
}

// amount reads a decimal column.
type amount struct{ big.Rat }

func (a *amount) Scan(column any) error { return a.UnmarshalText(fmt.Appendf(nil, "%s", column)) }
