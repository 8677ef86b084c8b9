package main

import (
	"context"
	"fmt"
	"testing"
	"time"

	peer "github.com/sethvargo/go-retry"

	"github.com/errand/errand/retry"
)

//go:noinline
func succeed(context.Context) error { return nil }

func retryDo(_ context.Context, b *bench) ([]line, error) {
	const calls = 200_000 // in one timed run
	// Both schedules are made once, outside the timing.
	ctx, config, backoff := context.Background(), retry.Default(), peer.WithMaxRetries(3, peer.NewExponential(time.Second))
	do := func() error { return retry.Do(ctx, config, succeed) }
	peerDo := func() error { return peer.Do(ctx, backoff, succeed) }
	repeat := func(fn func() error) trial {
		return func() (time.Duration, error) {
			start := time.Now()
			for range calls {
				if err := fn(); err != nil {
					return 0, err
				}
			}
			return time.Since(start), nil
		}
	}
	ours, theirs, err := interleave(b.runs, repeat(do), repeat(peerDo))
	if err != nil {
		return nil, err
	}
	ns, peerNS := float64(ours.median())/calls, float64(theirs.median())/calls
	allocs := testing.AllocsPerRun(1000, func() { _ = do() })
	peerAllocs := testing.AllocsPerRun(1000, func() { _ = peerDo() })
	return []line{{
		"`retry.Do`, first try succeeds",
		fmt.Sprintf("%.1f ns, %g allocations", ns, allocs),
		fmt.Sprintf("sethvargo/go-retry: %.1f ns, %g allocations", peerNS, peerAllocs),
		fmt.Sprintf("%.2f×", ns/peerNS), "≤ 1×, 0 allocations", ns <= peerNS && allocs == 0,
	}}, nil
}
