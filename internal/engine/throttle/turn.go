package throttle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

// Call is a caller that wants to send a request.
type Call struct {
	Subject
	ID, Project string
	// Scope is the tool, where the provider limits each on its own; else "".
	Scope string
	// Requests in Per is the stated limit; 0 is none.
	Requests int
	Per      time.Duration
	// Failures in a row open the breaker for Cooldown; 0 is no breaker.
	Failures int
	Cooldown time.Duration
	// Served counts the requests in this scope that the provider took since a time.
	Served func(tx *store.Tx, since store.Time) (int, error)
	// OnWait is told of each wait, with its length if that is known.
	OnWait func(wait time.Duration, why string)
	// StoreTimeout limits each of Wait's waits for a busy store. 0 leaves that to the context.
	StoreTimeout time.Duration
}

// Turn is permission to send one request. Report what came of it.
type Turn struct {
	call  *Call
	round time.Time // the pace's Since when the turn was given
	// first is the first request after a pause, and probe the one that a breaker let through.
	first, probe bool
	// troubled means that a success has something to clear.
	troubled bool
}

// Refusal is the error of a call whose turn would come too late, or that the breaker stops.
type Refusal struct {
	Open bool // the breaker is
	Wait time.Duration
	Why  string
}

func (r *Refusal) Error() string { return r.Why }

// refuse wraps r, so that the store does not take it for a failure of its own.
func refuse(r *Refusal) error { return fault.New(fault.RateLimit, "%w", r) }

// offer is the answer to one look at the state.
type offer struct {
	turn    *Turn     // nil if the caller must ask again at `at`
	at      time.Time // on the store's clock
	local   time.Time // at, on this machine's
	why     string
	probing bool
}

// Wait returns when the call may send, or at once with a *Refusal.
func Wait(ctx context.Context, db *store.DB, c *Call) (*Turn, error) {
	told := ""
	for {
		o, err := c.ask(ctx, db)
		if err != nil {
			return nil, err
		}
		wait := time.Until(o.local)
		if wait <= 0 && o.turn != nil {
			return o.turn, nil
		}
		if news := fmt.Sprint(o.why, o.at); news != told && o.probing {
			told = news
			c.OnWait(0, o.why)
		} else if news != told {
			told = news
			c.OnWait(wait, o.why)
		}
		if holds, err := c.sleep(ctx, db, o); holds || err != nil {
			return o.turn, err
		}
	}
}

// sleep waits for an offer, and reports whether it is a turn that still holds.
// It looks up now and then, since a probe, a throttle or a reset changes the plan.
func (c *Call) sleep(ctx context.Context, db *store.DB, o offer) (bool, error) {
	nap := time.Second
	if o.probing {
		nap = 50 * time.Millisecond
	}
	for {
		if !wait.For(ctx, min(time.Until(o.local), nap)) {
			return false, ctx.Err()
		}
		if o.turn == nil {
			return false, nil
		}
		s, now, err := c.look(ctx, db)
		if err != nil {
			return false, err
		}
		p := s.Paces[c.Scope]
		switch {
		case !p.since().Equal(o.turn.round), p != nil && now.Before(p.Until) && !o.turn.first,
			c.Failures > 0 && s.Breaker.tripped() && !o.turn.probe, c.Requests > 0 && s.Windows[c.window()] == nil:
			return false, nil
		case !time.Now().Before(o.local):
			return true, nil
		}
	}
}

func (c *Call) look(ctx context.Context, db *store.DB) (s *state, now time.Time, err error) {
	ctx, cancel := c.limitStore(ctx)
	defer cancel()
	err = db.Look(ctx, func(tx *store.Tx) error {
		s, now, err = load(tx, c.Subject)
		return err
	})
	return s, now, err
}

func (c *Call) limitStore(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.StoreTimeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, c.StoreTimeout)
}

func (c *Call) window() string { return fmt.Sprint(c.Scope, " ", c.Requests, " ", c.Per) }

func (c *Call) ask(ctx context.Context, db *store.DB) (o offer, err error) {
	if c.Requests == 0 { // the usual case, which must not cost a write
		s, _, err := c.look(ctx, db)
		if err != nil {
			return o, err
		}
		if s.Paces[c.Scope] == nil && !s.Breaker.tripped() {
			return offer{turn: &Turn{call: c, troubled: s.Breaker.Faults > 0}}, nil
		}
	}
	limited, cancel := c.limitStore(ctx)
	defer cancel()
	var listed bool
	err = c.change(limited, db, func(tx *store.Tx, s *state, now time.Time) (changed bool, err error) {
		listed = slices.Contains(s.Projects, c.Project)
		if o, err = c.plan(tx, s, now); err != nil {
			return false, err
		}
		o.local = time.Now().Add(o.at.Sub(tx.Clock()))
		if deadline, ok := ctx.Deadline(); ok && o.at.After(now) && !o.local.Before(deadline) && !o.probing {
			return false, refuse(&Refusal{Wait: o.at.Sub(now), Why: o.why})
		}
		return o.turn != nil || !listed, nil
	})
	if _, refused := errors.AsType[*Refusal](err); refused && !listed { // the refusal has undone its transaction
		_ = c.change(limited, db, func(*store.Tx, *state, time.Time) (bool, error) { return true, nil })
	}
	return o, err
}

// plan finds the call's turn, and books it in s.
func (c *Call) plan(tx *store.Tx, s *state, now time.Time) (offer, error) {
	b, p := &s.Breaker, s.Paces[c.Scope]
	turn := &Turn{call: c, round: p.since(), probe: c.Failures > 0 && b.tripped(), troubled: b.Faults > 0}
	switch {
	case turn.probe && now.Before(b.OpenUntil):
		return offer{}, refuse(&Refusal{Open: true, Wait: b.OpenUntil.Sub(now), Why: fmt.Sprintf("its last %d requests failed", b.Faults)})
	case p != nil && now.Before(p.Until) && p.Probing:
		return offer{at: p.Until, why: "another call is finding out whether the provider still throttles", probing: true}, nil
	case p != nil && now.Before(p.Until):
		return offer{at: p.Until, why: "the provider asked every caller to pause"}, nil
	}
	o := offer{turn: turn, at: now}
	if p != nil {
		if turn.first = p.Next.IsZero() || p.Cut; !p.Learned {
			served, err := c.Served(tx, store.Time(p.Since.Add(-p.span()).UnixMilli()))
			if err != nil {
				return o, err
			}
			p.learn(served)
		}
		o.at, o.why = later(now, p.Next), "calls are paced after a throttle"
	}
	if c.Requests > 0 {
		w := s.Windows[c.window()]
		if w == nil {
			w = set(&s.Windows, c.window(), &window{Scope: c.Scope, Requests: c.Requests, Per: c.Per})
		}
		if at := w.earliest(o.at); at.After(o.at) {
			o.at, o.why = at, fmt.Sprintf("rate_limit allows %d in %s", c.Requests, c.Per)
		}
		w.take(o.at)
	}
	if p != nil {
		if p.take(o.at); p.Cut {
			p.Until, p.Probing, turn.troubled = o.at.Add(probeLease), true, true
		}
	}
	if turn.probe { // the rest stay out, even if this process dies
		b.OpenUntil = o.at.Add(c.Cooldown)
	}
	return o, nil
}

// change runs fn on the state, and stores it if fn says that it changed.
func (c *Call) change(ctx context.Context, db *store.DB, fn func(*store.Tx, *state, time.Time) (bool, error)) error {
	return db.Write(ctx, store.Key("throttle", c.id()), func(tx *store.Tx) error {
		s, now, err := load(tx, c.Subject)
		if err != nil {
			return err
		}
		if changed, err := fn(tx, s, now); err != nil || !changed {
			return err
		}
		if !slices.Contains(s.Projects, c.Project) {
			s.Projects = append(s.Projects, c.Project)
		}
		return s.save(tx, now)
	})
}
