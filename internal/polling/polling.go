// Package polling follows work that a provider has accepted to its end. Each look is a read of its own, and the call
// that began the work is over before the first: nothing here can send a write again, or change its outcome.
package polling

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/follow"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/retry"
)

const (
	firstWait   = 500 * time.Millisecond
	longestWait = 5 * time.Second
	// shortestWait keeps "Retry-After: 0" from making a busy loop.
	shortestWait = 100 * time.Millisecond
)

// job is the work that one call began.
type job struct {
	*engine.Call
	reader follow.Reader
	// accepted is the call's own reply, and latest that of the last look.
	accepted, latest *engine.Reply
	// at is where to look.
	at    *url.URL
	polls int
}

// Accepted reports whether a call's reply may be only the start of its work.
func Accepted(ctx context.Context, c *engine.Call, r *engine.Reply) bool {
	if r.Example {
		return false
	}
	j := &job{Call: c}
	if c.Policy.Poll.URL == "" {
		return r.Status == http.StatusAccepted || r.Status == http.StatusCreated && j.monitorHeader(r) != ""
	}
	address, err := j.text(ctx, "url", c.Policy.Poll.URL, r)
	return address != "" || err != nil || r.Status == http.StatusAccepted // Finish reports what is wrong
}

// Finish looks until the work is over, and answers with the last reply in place of the call's own.
func Finish(ctx context.Context, c *engine.Call, accepted *engine.Reply) (_ api.Answer, last *engine.Reply) {
	j := &job{Call: c, reader: follow.Reader{From: c, Kind: "poll"}, accepted: accepted, latest: accepted}
	limited := ctx
	if deadline := c.Deadline(); !deadline.IsZero() {
		var cancel context.CancelFunc
		cause := &fault.TimeoutCause{Name: "total_timeout_ms", Limit: c.Policy.TotalTimeout.Duration()}
		limited, cancel = context.WithDeadlineCause(ctx, deadline, cause)
		defer cancel()
	}
	if err := j.await(limited); err != nil {
		return api.Answer{Err: j.fail(err)}, j.latest
	}
	j.latest.Location = cmp.Or(j.latest.Location, accepted.Location)
	answer := c.Answer(ctx, j.latest, nil)
	if answer.Result != nil {
		answer.Result.Polls = j.polls
	}
	return answer, j.latest
}

func (j *job) await(ctx context.Context) (err error) {
	j.at, err = url.Parse(j.Target.URL)
	if err != nil {
		return err
	}
	address, err := j.monitor(ctx)
	switch {
	case err != nil:
		return err
	case address == "" && j.Target.Method == http.MethodGet && !j.Writes(): // the reply is being made: ask again
	case address == "":
		j.Warnings = append(j.Warnings, "the work was accepted and may not be done, and the reply does not say where "+
			"to look; poll.url in execution_policy can")
		return nil
	default:
		if err := j.moveTo(address); err != nil {
			return err
		}
	}
	for done := false; !done; {
		if err := j.pause(ctx); err != nil {
			return err
		}
		if err := j.look(ctx); err != nil {
			return err
		}
		if done, err = j.over(ctx); err != nil {
			return err
		}
		if next := j.nextMonitor(); !done && next != "" {
			if err := j.moveTo(next); err != nil {
				return err
			}
		}
	}
	return j.fetchResult(ctx, address)
}

func (j *job) moveTo(address string) error {
	to, err := j.at.Parse(address)
	if err != nil {
		return fault.New(fault.ProviderRejected, "the address that the reply gives cannot be read")
	}
	j.at = to
	if !follow.SameOrigin(j.Call, to) {
		return fault.New(fault.ProviderRejected, "that is another origin, which is never followed")
	}
	return nil
}

// pause waits as the latest reply asks, or else as the settings do.
func (j *job) pause(ctx context.Context) error {
	delay, asked := retry.RetryAfter(j.latest.Header, time.Now())
	if !asked {
		delay = cmp.Or(j.Policy.Poll.Interval.Duration(), min(firstWait<<min(j.polls, 4), longestWait))
	} else {
		delay = max(delay, shortestWait)
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= delay {
		e := fault.New(fault.Timeout, "it is not done yet, and total_timeout_ms leaves no time for a wait of %s",
			fault.Seconds(delay))
		e.Retryable, e.RetryAfterMS = true, delay.Milliseconds()
		return e
	}
	j.Notify(api.Event{Type: "wait", Delay: delay, Reason: "the work is not done yet"})
	wait.For(ctx, delay)
	if ctx.Err() != nil {
		return fault.Stopped(ctx)
	}
	return nil
}

func (j *job) look(ctx context.Context) error {
	read, err := j.reader.LookUp(ctx, j.at)
	if err != nil {
		return err
	}
	reply, failure := read.Exec(ctx)
	j.polls++
	if failure != nil {
		return failure
	}
	if j.latest != j.accepted { // the journal may still need that one
		j.latest.Discard()
	}
	j.latest, j.Secrets = reply, read.Secrets
	return nil
}

// fetchResult reads what the work made, if the last reply only says where that is.
func (j *job) fetchResult(ctx context.Context, monitor string) error {
	address, err := j.result(ctx, monitor)
	if err != nil || address == "" {
		return err
	}
	if to, err := j.at.Parse(address); err != nil || !follow.SameOrigin(j.Call, to) { // as a download often is
		j.latest.Location = address
		return nil //nolint:nilerr // the work is done, and the caller has the address
	}
	if err := j.moveTo(address); err != nil {
		return err
	}
	if err := j.look(ctx); err != nil {
		return err
	}
	j.latest.Location = address
	return nil
}

// fail words the end of a poll. The call's own result stays undelivered, so the same call only polls again.
func (j *job) fail(err error) *fault.Error {
	cause, where := fault.From(err, fault.Internal), ""
	if j.at != nil {
		where = " at " + j.at.Redacted()
	}
	e := fault.New(cause.Category, "the provider accepted the call, but polling%s failed: %w", where, cause)
	e.Outcome, e.CallID, e.Attempts = fault.Succeeded, j.ID, j.Attempts
	e.StatusCode, e.Data = cause.StatusCode, cause.Data
	if e.StatusCode == 0 {
		e.StatusCode, e.Data = j.latest.Status, j.latest.Data()
	}
	e.PolicyID, e.ApprovalID, e.RetryAfterMS = cause.PolicyID, cause.ApprovalID, cause.RetryAfterMS
	e.Hint = "check on the work with a read"
	if j.Record == nil || j.Record.Receipt().ID != "" || j.Request.Key != "" {
		e.Retryable = cause.Retryable
		if j.Writes() {
			e.Hint = "the same call, made within an hour, polls again and does not send the write again"
		}
	}
	if cause.Category == fault.Config || cause.Category == fault.ApprovalRequired {
		e.Hint = fmt.Sprintf("%s; %s", cause.Hint, e.Hint)
	}
	if e.Retryable {
		e = fault.Offer(e, fault.Retry, "")
	}
	return j.Fail(e)
}
