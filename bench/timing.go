package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"time"
)

// A trial does some work once and returns how long it took.
type trial func() (time.Duration, error)

// timing is the times of one trial's runs.
type timing []time.Duration

// interleave runs two trials by turns, so that whatever else the machine does
// falls on both alike. A first tenth more of the rounds only warms up.
func interleave(rounds int, a, b trial) (timing, timing, error) {
	trials, times := [2]trial{a, b}, [2]timing{}
	order := rand.New(rand.NewPCG(1, 1))
	for round := -1 - rounds/10; round < rounds; round++ {
		for _, i := range order.Perm(2) {
			took, err := trials[i]()
			if err != nil {
				return nil, nil, err
			}
			if round >= 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	return times[0], times[1], nil
}

func (t timing) median() time.Duration { return slices.Sorted(slices.Values(t))[len(t)/2] }

// mean shows what a median hides: work that only some runs do.
func (t timing) mean() time.Duration {
	var sum time.Duration
	for _, took := range t {
		sum += took
	}
	return sum / time.Duration(len(t))
}

func (t timing) String() string {
	return fmt.Sprintf("%.1f ms (mean %.1f)", millis(t.median()), millis(t.mean()))
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func timed(work func() error) (time.Duration, error) {
	start := time.Now()
	err := work()
	return time.Since(start), err
}

// timeCommand times a process from start to exit. It must succeed and print want.
func timeCommand(cmd *exec.Cmd, want string) (time.Duration, error) {
	start := time.Now()
	out, err := cmd.CombinedOutput()
	took := time.Since(start)
	if err == nil && !bytes.Contains(out, []byte(want)) {
		err = fmt.Errorf("its output lacks %q", want)
	}
	if err != nil {
		return 0, fmt.Errorf("%v: %w\n%.2000s", cmd, err, out)
	}
	return took, nil
}
