package httpcall

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/retry"
)

// A reset time is in whole seconds, and so is the Date that it is read against.
const resetMargin = time.Second

// askedWait returns how long the provider wants to be left alone, if it says.
func (a *attempt) askedWait(ctx context.Context, r *engine.Reply, places []execution.Wait) (time.Duration, bool) {
	now := time.Now()
	for _, p := range places {
		text := r.Header.Get(p.Header)
		if p.Body != "" {
			text, _ = a.ask(ctx, p.Body, r) // with no answer, the next place is tried
		}
		if wait, ok := waitIn(p.Unit, strings.TrimSpace(text), r.Header, now); ok {
			return wait, true
		}
	}
	if wait, ok := retry.RetryAfter(r.Header, now); ok {
		return wait, true
	}
	if wait, ok := quotaReset(r.Header); ok && r.Status == http.StatusTooManyRequests {
		return wait, true
	}
	for _, p := range places {
		if p.MS > 0 {
			return p.MS.Duration(), true
		}
	}
	return 0, false
}

func waitIn(unit, text string, header http.Header, now time.Time) (time.Duration, bool) {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date // so that neither side's clock matters
	}
	if unit == "date" {
		at, err := time.Parse(time.RFC3339, text)
		return min(at.Sub(now), 1<<62) + resetMargin, err == nil && !at.Before(now)
	}
	n, err := strconv.ParseFloat(text, 64)
	switch unit {
	case "ms":
		n /= 1000
	case "epoch":
		if n -= float64(now.Unix()); n >= 0 {
			n += resetMargin.Seconds()
		}
	}
	return time.Duration(math.Round(min(n, 1<<32)*1e3)) * time.Millisecond, err == nil && n >= 0
}

// quotaReset reads the IETF draft's header, `RateLimit: "name";r=0;t=30`: the
// longest time until a quota with nothing left is renewed.
func quotaReset(header http.Header) (wait time.Duration, found bool) {
	for quota := range strings.SplitSeq(strings.Join(header.Values("RateLimit"), ","), ",") {
		fields := strings.Split(strings.ReplaceAll(quota, " ", ""), ";")
		for _, field := range fields {
			text, isTime := strings.CutPrefix(field, "t=")
			if t, ok := waitIn("seconds", text, nil, time.Time{}); isTime && ok && slices.Contains(fields, "r=0") {
				wait, found = max(wait, t), true
			}
		}
	}
	return wait, found
}
