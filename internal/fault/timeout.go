package fault

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// TimeoutCause is why a context ended that ran into one of the named timeouts.
type TimeoutCause struct {
	Name  string
	Limit time.Duration
}

func (e *TimeoutCause) Error() string {
	return fmt.Sprintf("%s (%s) expired", e.Name, Seconds(e.Limit))
}

// Is makes it a context.DeadlineExceeded.
func (e *TimeoutCause) Is(target error) bool { return target == context.DeadlineExceeded }

// WithTimeout applies the named timeout, of which 0 is none.
func WithTimeout(ctx context.Context, name string, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, limit, &TimeoutCause{name, limit})
}

// Stopped says why ctx ended.
func Stopped(ctx context.Context) *Error {
	if cause, ok := errors.AsType[*TimeoutCause](context.Cause(ctx)); ok {
		return New(Timeout, "timed out: %w", cause)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return New(Timeout, "timed out: the caller's deadline passed (%w)", ctx.Err())
	}
	return From(context.Canceled, Cancelled)
}

// Seconds writes a duration as "0.25 s" or "3600 s". Nobody can read more than that in seconds, so it adds the hours.
func Seconds(d time.Duration) string {
	if d >= 2*time.Hour {
		return fmt.Sprintf("%d s (about %.0f hours)", d/time.Second, d.Hours())
	}
	if d >= 10*time.Second {
		return fmt.Sprintf("%d s", d/time.Second)
	}
	return fmt.Sprintf("%v s", d.Round(time.Millisecond).Seconds())
}
