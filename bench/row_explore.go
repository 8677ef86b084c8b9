package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"
)

// The explorer needs fake time, which only a test binary has.
func buildExplorer(ctx context.Context, dir string, flags ...string) (string, error) {
	program := filepath.Join(dir, "explore.test")
	args := append([]string{"test", "-c", "-vet=off", "-o", program}, flags...)
	build := exec.CommandContext(ctx, "go", append(args, "./internal/testing/explore")...)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("the explorer does not build: %w\n%s", err, out)
	}
	return program, nil
}

// explore gives each kind of provider half of the sequences, and a process of its own.
func explore(ctx context.Context, b *bench) ([]line, error) {
	dir, err := os.MkdirTemp("", "explore")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program, err := buildExplorer(ctx, dir)
	if err != nil {
		return nil, err
	}
	providers := []string{"keyless", "keys"}
	lines, errs := make([]line, len(providers)), make([]error, len(providers))
	var running sync.WaitGroup
	for i, provider := range providers {
		running.Go(func() { lines[i], errs[i] = exploreProvider(ctx, b, program, provider) })
	}
	running.Wait()
	return lines, errors.Join(errs...)
}

func exploreProvider(ctx context.Context, b *bench, program, provider string) (line, error) {
	cmd := exec.CommandContext(ctx, program, "-test.run=^TestWide$", "-test.v", "-provider="+provider,
		fmt.Sprint("-sequences=", (b.sequences+1)/2), fmt.Sprint("-seed=", b.seed))
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1", "GOGC=400") // one sequence runs at a time
	out, err := cmd.CombinedOutput()
	l := line{
		work: "Sequences of calls and faults, provider " + provider, beside: "the provider's state",
		result: "no fault", target: "no duplicate, no false answer", met: err == nil,
	}
	summary := regexp.MustCompile(`(exhausted .*)\n.*played (\d+) sequences of (\d+) steps`)
	if counts := summary.FindStringSubmatch(string(out)); counts != nil {
		n, _ := strconv.Atoi(counts[2]) // it is all digits
		took := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		l.ours = fmt.Sprintf("%d distinct sequences of %s steps in %s of CPU, %.0f a second; %s",
			n, counts[3], took.Round(time.Second), float64(n)/took.Seconds(), counts[1])
	}
	if err != nil {
		l.result = "stopped at a fault"
		return l, fmt.Errorf("%w\n%s", err, out)
	}
	return l, nil
}
