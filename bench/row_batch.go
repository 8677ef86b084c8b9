package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const (
	batchConcurrency = 5 // errand's default
	batchSize        = 20_000
)

func writeBatch(w io.Writer, lines int) error {
	out := bufio.NewWriter(w)
	for i := range lines {
		fmt.Fprintf(out, `{"tool":"github.repos.get","args":{"params":{"owner":"octo","repo":"r%d"}}}`+"\n", i)
	}
	return out.Flush()
}

func batchThroughput(ctx context.Context, b *bench) ([]line, error) {
	p, err := b.github(ctx, b.provider)
	if err != nil {
		return nil, err
	}
	var lines bytes.Buffer
	file, answers := filepath.Join(p.Dir, "calls.jsonl"), filepath.Join(p.Dir, "answers.jsonl")
	if err := errors.Join(writeBatch(&lines, batchSize), os.WriteFile(file, lines.Bytes(), 0o600)); err != nil {
		return nil, err
	}
	ours, theirs, err := interleave(max(b.runs/10, 3), func() (time.Duration, error) {
		out, err := os.Create(answers)
		if err != nil {
			return 0, err
		}
		defer out.Close()
		cmd, start := p.Command(ctx, "exec", "--batch", file), time.Now()
		cmd.Stdout, cmd.Stderr = out, os.Stderr
		err = cmd.Run()
		took := time.Since(start)
		if text, _ := os.ReadFile(answers); err == nil && bytes.Count(text, []byte(proof)) != batchSize {
			err = errors.New("the batch left some lines unanswered")
		}
		return took, err
	}, func() (time.Duration, error) {
		return timeCommand(b.peer(ctx, "bare", b.provider+"/repos/octo/hello", strconv.Itoa(batchSize)), "")
	})
	if err != nil {
		return nil, err
	}
	rate := func(t timing) float64 { return batchSize / t.median().Seconds() }
	share := rate(ours) / rate(theirs)
	return []line{{
		"A batch of reads, audit on", fmt.Sprintf("%.0f a second", rate(ours)),
		fmt.Sprintf("a bare net/http client: %.0f a second", rate(theirs)),
		fmt.Sprintf("%.2f×", share), "≥ 1/4", share >= 1.0/4,
	}}, nil
}

func batchMemory(ctx context.Context, b *bench) ([]line, error) {
	var peaks [2]float64
	for i, lines := range []int{100_000, 1_000_000} {
		p, err := b.github(ctx, b.provider)
		if err == nil {
			peaks[i], err = batchPeak(p.Command(ctx, "exec", "--batch", "-"), lines)
		}
		if err != nil {
			return nil, err
		}
	}
	r := peaks[1] / peaks[0]
	return []line{{
		"A batch of 1,000,000 lines, peak memory", fmt.Sprintf("%.0f MB", peaks[1]),
		fmt.Sprintf("100,000 lines: %.0f MB", peaks[0]),
		fmt.Sprintf("%.2f×", r), "≤ 1.5×", r <= 1.5,
	}}, nil
}

// batchPeak reads the process's peak while its input is still open.
func batchPeak(cmd *exec.Cmd, lines int) (mb float64, err error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return 0, err
	}
	go func() { _ = writeBatch(in, lines) }() // a failure shows as missing answers
	answered := 0
	for s := bufio.NewScanner(out); answered < lines && s.Scan() && bytes.Contains(s.Bytes(), []byte(proof)); {
		answered++
	}
	mb, err = statusMB(cmd.Process.Pid, "VmHWM")
	if answered < lines {
		err = errors.Join(fmt.Errorf("%d of %d lines succeeded", answered, lines), out.Close())
	}
	return mb, errors.Join(err, in.Close(), cmd.Wait())
}
