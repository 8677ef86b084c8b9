package httpcall

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/retry"
)

// judge returns nil for a reply that is a success.
func (a *attempt) judge(ctx context.Context, r *engine.Reply) *engine.AttemptFailure {
	signal := a.meaning(ctx, r)
	if signal.Means == "" && (successful(r) || r.Status == http.StatusNotModified && !a.Writes()) {
		return nil
	}
	f := &engine.AttemptFailure{Reply: r, Reason: a.statusText(r)}
	f.Wait, f.Asked = a.askedWait(ctx, r, signal.Wait)
	usual := a.meaningOfStatus(r.Status)
	if signal.Means != "" && (signal.Means != usual || successful(r)) {
		f.Reason += ", which here means " + signal.Means
	}
	retried := func(as int) bool { return slices.Contains(a.Policy.RetryOn, as) }
	category := fault.ProviderRejected
	switch cmp.Or(signal.Means, usual) {
	case execution.Throttled:
		category, f.Throttled, f.Arrival = fault.RateLimit, true, engine.Unsent
		f.Transient = retried(http.StatusTooManyRequests)
	case execution.Overloaded:
		category, f.Outage, f.Arrival = fault.ProviderUnavailable, true, engine.Unsent
		f.Transient = retried(http.StatusServiceUnavailable)
	case execution.Unavailable:
		category, f.Outage, f.Arrival = fault.ProviderUnavailable, true, engine.Maybe
		f.Transient = retried(r.Status) || r.Status < 500 && retried(http.StatusServiceUnavailable)
	case execution.Busy:
		f.Arrival, f.Transient = engine.Maybe, !slices.Contains(a.Policy.NonRetryable, r.Status)
	case execution.Unauthorized:
		category, f.Transient = fault.Auth, retried(r.Status)
	case execution.Refused:
	default:
		f.Transient = retried(r.Status)
		if r.Status < 400 { // it is no answer about the write at all
			f.Arrival = engine.Maybe
		} else if r.Status == http.StatusRequestTimeout {
			category = fault.Timeout
		}
	}
	if signal.Retry != nil {
		f.Transient, f.Final = *signal.Retry, !*signal.Retry
	}
	f.Err = fault.New(category, "the provider answered %s", f.Reason)
	return f
}

// meaningOfStatus is what a failure means where no signal says.
func (a *attempt) meaningOfStatus(status int) string {
	switch {
	case status >= 500:
		return execution.Unavailable
	case status == http.StatusTooManyRequests:
		return execution.Throttled
	case status == http.StatusUnauthorized:
		return execution.Unauthorized
	case status == http.StatusConflict && a.InDoubt && a.Keyed():
		// To a resend this means that the first request is still being worked on.
		return execution.Busy
	}
	return ""
}

// judgeFault judges an attempt that got no whole reply.
func judgeFault(ctx context.Context, host string, err error, sent bool) *engine.AttemptFailure {
	f := &engine.AttemptFailure{Arrival: engine.Unsent}
	if sent {
		f.Arrival = engine.Maybe
	}
	ours, isOurs := errors.AsType[*fault.Error](err)
	handshake := engine.CertificateFailure(host, err, sent)
	switch {
	case isOurs: // a file changed, or the disk is full
		f.Err = ours
	case ctx.Err() != nil:
		f.Err, f.Transient = fault.Stopped(ctx), true
	case handshake != nil:
		return handshake
	case sent:
		f.Err, f.Transient = fault.New(fault.Network, "the connection to %s was lost: %w", host, err),
			retry.IsRetryable(err)
	default:
		f.Err, f.Transient = fault.New(fault.Network, "%s could not be reached: %w", host, err), retry.IsRetryable(err)
	}
	// The caller's own deadline or interrupt says nothing of the provider.
	timeout, timedOut := errors.AsType[*fault.TimeoutCause](context.Cause(ctx))
	f.Outage = f.Transient && (ctx.Err() == nil || timedOut && timeout.Name != "total_timeout_ms")
	f.Reason = f.Err.Message
	return f
}
