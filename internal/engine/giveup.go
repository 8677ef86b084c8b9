package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/retry"
)

const mayHaveTakenEffect = "; the write may have taken effect"

// giveUp words the end of a call whose last attempt was f. stop is the retry loop's error.
func (s *sender) giveUp(ctx context.Context, f *AttemptFailure, stop error) *fault.Error {
	e := *f.Err
	e.CallID, e.RunID = "", "" // a caller's transport may have returned another call's error
	if wait, ok := errors.AsType[*retry.WaitError](stop); ok && wait.Asked {
		e.Message = fmt.Sprintf("the provider asks for a wait of %s; this call has %s left", fault.Seconds(wait.Wait),
			fault.Seconds(wait.Left))
	} else if ok {
		e.Message += fmt.Sprintf("; the next try would be after %s, and total_timeout_ms leaves %s", fault.Seconds(wait.Wait),
			fault.Seconds(wait.Left))
	} else if ctx.Err() != nil && e.Category != fault.Cancelled &&
		(e.Category != fault.Timeout || errors.Is(ctx.Err(), context.Canceled)) && s.mayRetry(f) {
		e = *fault.Stopped(ctx) // it ended a wait
		e.Message += " after " + f.Reason
	} else if s.Attempts > 1 {
		e.Message += fmt.Sprintf(" (%d attempts)", s.Attempts)
	}
	if r := f.Reply; r != nil {
		e.StatusCode, e.Data = r.Status, r.Data()
		if r.File != "" {
			e.Message += "; its reply is in " + r.File
		}
	}
	if f.Asked {
		e.RetryAfterMS = f.Wait.Milliseconds()
	}
	e.Outcome = fault.Failed
	if s.InDoubt {
		e.Outcome = fault.Unknown
		e.Message += mayHaveTakenEffect
	}
	mayHelp := f.Transient || e.Retryable || e.Category == fault.RateLimit || e.Category == fault.ProviderUnavailable
	e.Retryable = mayHelp && !f.Final && (!s.InDoubt || s.safeToRepeat())
	if s.InDoubt || e.Hint == "" {
		e.Hint, e.Actions = s.advise(&e, f), nil
	}
	switch {
	case e.Retryable || s.InDoubt && !s.guarded():
		return fault.Offer(&e, fault.Retry, "")
	case s.InDoubt:
		return journal.OfferWaysOut(&e, s.ID)
	case e.Category == fault.ProviderRejected && e.StatusCode != http.StatusForbidden:
		return fault.Offer(&e, fault.ShowTool, s.Request.Tool)
	}
	return &e
}

func (s *sender) advise(e *fault.Error, f *AttemptFailure) string {
	switch {
	case s.InDoubt && !s.guarded():
		return "a " + s.Target.Method + " is safe to send twice: run the call again, or check with a read"
	case s.InDoubt && e.Retryable:
		return "run the same call again: it is sent with the same idempotency key, so the provider applies it once"
	case s.InDoubt:
		return "do not simply repeat it: " + journal.WaysOut(s.ID)
	case e.Category == fault.Auth:
		return s.adviseAuth()
	case e.Retryable && f.Asked:
		return "run the call again in " + fault.Seconds(f.Wait)
	case e.Retryable && f.Arrival == Unsent && !s.safeToRepeat():
		return `nothing was applied, so it is safe to run again. "retry_unapplied": true in execution_policy retries such ` +
			`a write by itself`
	case e.Retryable:
		return "it is safe to run the call again later"
	case e.StatusCode == http.StatusForbidden:
		return "check that the credential is allowed to do this; data holds the provider's reason"
	case e.StatusCode >= 400 || e.StatusCode/100 == 2:
		return "data holds the provider's reason; `errand info " + s.Request.Tool + "` shows the arguments"
	}
	return "check the endpoint in manifest.json"
}
