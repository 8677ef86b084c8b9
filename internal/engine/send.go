package engine

import (
	"context"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/retry"
)

// sender makes a call's attempts, and records them.
type sender struct {
	Attempt
	// arrived means that the provider may have done the work, even that of a read.
	arrived bool
	// refused means that the provider turned down the credential of the latest attempt.
	refused bool
	// row is the latest request's, and queued the wait for its turn.
	row    *audit.Attempt
	queued time.Duration
}

func newSender(c *Call) *sender {
	s := &sender{Attempt: Attempt{Call: c}}
	s.Leaving = s.leaving
	if c.Record != nil {
		s.InDoubt, s.requests = c.Record.Doubt, c.Record.AuditRows
	}
	return s
}

// send makes attempts until one succeeds or the policy says to stop.
func (s *sender) send(ctx context.Context) (*Reply, *fault.Error) {
	var success *Reply
	var last, answered *AttemptFailure
	mayRefresh := s.Policy.On401 == "refresh_and_retry"
	schedule := s.Policy.Schedule()
	schedule.Retryable = func(error) bool { return true }
	var waitEnds time.Time
	schedule.OnRetry = func(e retry.Event) {
		if s.row != nil {
			s.row.WaitAsked = last.Asked
		}
		s.pause(ctx, e.Delay)
		waitEnds = time.Now().Add(e.Delay)
		s.Notify(api.Event{Type: "retry", Attempt: e.Attempt, MaxRetries: e.MaxRetries, Delay: e.Delay, Reason: last.Reason})
	}
	err := retry.Do(ctx, schedule, func(ctx context.Context) error {
		if last != nil && s.InDoubt && !s.safeToRepeat() { // the key ran out during the wait
			return retry.Permanent(last.Err)
		}
		success, last = s.attempt(ctx)
		if last != nil && mayRefresh && last.Err.Category == fault.Auth {
			mayRefresh = false
			success, last = s.attemptRefreshed(ctx, last)
		}
		if last == nil {
			return nil
		}
		if last.Reply != nil {
			answered.discard()
			answered = last
		}
		if last.Arrival == Maybe {
			s.arrived, s.InDoubt = true, s.Writes()
		}
		switch {
		case !s.mayRetry(last):
			return retry.Permanent(last.Err)
		case last.Asked:
			return retry.After(last.Err, last.Wait)
		}
		return last.Err
	})
	if left := time.Until(waitEnds); left > 0 && s.row != nil { // the call ended during the wait
		s.row.WaitMS = max(s.row.WaitMS-left.Milliseconds(), 0)
	}
	switch {
	case err == nil:
		answered.discard()
		success.Streamed = s.Streamed
		return success, nil
	case s.Applied != nil: // whatever went wrong afterwards, the write took effect
		answered.discard()
		s.Applied.Lost = s.Secrets.String("its reply could not be read: " + last.Err.Message)
		return s.Applied, nil
	case last == nil:
		last = &AttemptFailure{Err: fault.Stopped(ctx), Transient: true}
	case last.Reply == nil && answered != nil:
		last.Reply = answered.Reply
	}
	return nil, s.giveUp(ctx, last, err)
}

// attemptRefreshed answers a refused credential with a new one and one more
// attempt. The refusal shows that nothing was applied, so any method may go again.
func (s *sender) attemptRefreshed(ctx context.Context, refused *AttemptFailure) (*Reply, *AttemptFailure) {
	if s.Applied != nil || refused.Unrelated { // it was not the provider that refused the call
		return nil, refused
	}
	s.pause(ctx, 0)
	fresh, err := s.refreshCredential(ctx, s.InDoubt)
	if err != nil {
		refused.Err, refused.Transient = fault.From(err, fault.Auth), false
	}
	if !fresh {
		return nil, refused
	}
	refused.discard()
	s.Notify(api.Event{Type: "wait", Reason: refused.Reason + "; trying again with a refreshed token"})
	return s.attempt(ctx)
}

// mayRetry reports whether another attempt could help and can do no harm.
func (s *sender) mayRetry(f *AttemptFailure) bool {
	switch {
	case !f.Transient, s.Streamed: // the caller has seen part of a reply
		return false
	case s.safeToRepeat():
		return true
	}
	return s.Policy.RetryUnapplied && f.Arrival == Unsent && !s.mayHaveApplied()
}

func (s *sender) mayHaveApplied() bool { return s.InDoubt || s.Applied != nil }

// safeToRepeat reports whether sending the request twice has the effect of once.
func (s *sender) safeToRepeat() bool {
	if !s.guarded() {
		return true
	}
	// A provider recognises a key only for so long.
	return s.Keyed() && (!s.mayHaveApplied() || store.Now().Sub(s.Record.StartedAt) < s.Policy.Idempotency.TrustedFor())
}
