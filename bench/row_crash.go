package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/errand/errand/e2e/crash"
)

// crashes shares the kills among the doors, which run side by side, each with a store of its own.
func crashes(ctx context.Context, b *bench) ([]line, error) {
	const target = "no duplicate, no lost record, a sound store"
	doors := crash.Doors()
	lines, faults := make([]line, len(doors)), make([]error, len(doors))
	var running sync.WaitGroup
	for i, door := range doors {
		running.Go(func() {
			report, err := crash.Run(ctx, b.Rig, door, (b.kills+len(doors)-1)/len(doors), b.seed)
			result := "no fault"
			if faults[i] = err; err != nil {
				result = "stopped at a fault"
				fmt.Fprintln(os.Stderr, "bench:", err) // now, since the others may take an hour
			}
			lines[i] = line{"SIGKILL at random moments, " + door.Name, report.String(), "the provider's own count",
				result, target, err == nil}
		})
	}
	running.Wait()
	return lines, errors.Join(faults...)
}
