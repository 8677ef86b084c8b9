package engine

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/engine/throttle"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// attempt is one attempt, within the limits that all processes share.
func (s *sender) attempt(ctx context.Context) (*Reply, *AttemptFailure) {
	turn, f := s.awaitTurn(ctx)
	if f != nil {
		return nil, f
	}
	if s.credential.Expired() && (s.Attempts > 0 || s.queued > 0) { // it ran out during a wait, and would be refused
		if _, err := s.refreshCredential(ctx, s.InDoubt); err != nil {
			return nil, &AttemptFailure{Err: fault.From(err, fault.Auth), Unrelated: true}
		}
	}
	if s.InDoubt && !s.safeToRepeat() {
		return nil, &AttemptFailure{Err: fault.New(fault.Timeout, "the idempotency key passed ttl_ms during the wait"),
			Unrelated: true}
	}
	r, f := s.Protocol(s.Entry).Attempt(s.withinSite(ctx), &s.Attempt)
	s.refused = f != nil && f.Reply != nil && !f.Unrelated && f.Err.Category == fault.Auth
	if f != nil && s.row != nil && s.row.Error == "" {
		s.row.Error = s.Secrets.String(f.Reason)
	}
	if turn != nil {
		s.Warn(s.report(ctx, turn, f))
	}
	return r, f
}

// awaitTurn returns a nil turn if the store cannot be used: a read then goes
// ahead, and the journal stops a write.
func (s *sender) awaitTurn(ctx context.Context) (*throttle.Turn, *AttemptFailure) {
	asking, started, waited := s.limited(), time.Now(), false
	asking.OnWait = func(wait time.Duration, why string) {
		waited = true
		s.Notify(api.Event{Type: "wait", Delay: wait, Reason: why})
	}
	if !s.needsStore() {
		asking.StoreTimeout = s.optionalWait(ctx)
	}
	turn, err := throttle.Wait(ctx, s.DB, asking)
	if waited {
		s.queued = time.Since(started)
	}
	refusal, refused := errors.AsType[*throttle.Refusal](err)
	switch {
	case refused:
		return nil, s.heldBack(ctx, refusal)
	case err != nil && ctx.Err() != nil:
		return nil, &AttemptFailure{Err: fault.Stopped(ctx), Reason: "waiting for a turn", Transient: true, Unrelated: true}
	}
	s.Warn(err)
	return turn, nil
}

func (s *sender) limited() *throttle.Call {
	p, scope := s.Policy, ""
	if p.LimitScope == "tool" {
		scope = s.Entry.Tool.ID
	}
	return &throttle.Call{
		Subject: throttle.Subject{Integration: s.Entry.Integration.Provider, Endpoint: s.Endpoint,
			Account: s.credential.Account, Tenant: s.Request.Tenant},
		ID: s.ID, Project: s.Project, Scope: scope, Requests: p.RateLimit.Requests, Per: p.RateLimit.Per.Duration(),
		Failures: p.Breaker.Failures, Cooldown: p.Breaker.Cooldown.Duration(),
		Served: func(tx *store.Tx, since store.Time) (int, error) {
			target, err := url.Parse(s.Target.URL)
			if err != nil {
				return 0, nil //nolint:nilerr // a mask stands in its host, which no row can be matched with
			}
			return audit.Served(tx, target.Host, s.Request.Tenant, scope, since)
		},
	}
}

func (s *sender) heldBack(ctx context.Context, r *throttle.Refusal) *AttemptFailure {
	lead := "not sent"
	if s.Attempts > 0 {
		lead = "not sent again"
	}
	e := fault.New(fault.CircuitOpen, "%s: the breaker for %s is open, since %s", lead, s.Entry.Integration.Provider,
		r.Why)
	if !r.Open {
		deadline, _ := ctx.Deadline()
		e = fault.New(fault.RateLimit, "%s: %s, so its turn would come in %s; this call has %s left", lead, r.Why,
			fault.Seconds(r.Wait), fault.Seconds(time.Until(deadline)))
	}
	e.Retryable = true
	e = fault.Hinted(e, "run the call again in %s. `errand limits` shows the state, and `errand limits reset` clears it",
		fault.Seconds(r.Wait))
	return &AttemptFailure{Err: e, Unrelated: true, Asked: true, Wait: r.Wait}
}

// report tells every other caller what this attempt showed of the provider.
func (s *sender) report(ctx context.Context, turn *throttle.Turn, f *AttemptFailure) error {
	ctx, cancel := s.recording(ctx)
	defer cancel()
	if f == nil {
		return turn.Answered(ctx, s.DB)
	}
	switch {
	case f.Unrelated:
		return nil
	case f.Throttled && f.Asked:
		return turn.Throttled(ctx, s.DB, f.Wait)
	case f.Throttled:
		return turn.Throttled(ctx, s.DB, s.Policy.Schedule().Delay(s.Attempts-1))
	case f.Outage:
		return turn.Faulted(ctx, s.DB)
	case f.Reply != nil:
		return turn.Answered(ctx, s.DB)
	}
	return nil
}
