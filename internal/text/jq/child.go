package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/errand/errand/internal/self"
)

// A child is this executable, started with childFlag and childVariable. It reads
// a job and the job's inputs. It writes answerMark and then its outputs, one a
// line, or a message; its exit code says which.
const (
	childFlag     = "--errand-jq-child"
	childVariable = "ERRAND_JQ_CHILD"
	// answerMark sets the answer apart from whatever a program prints as it is initialised.
	answerMark = "\x00errand-jq\x00"
)

// These differ from the codes with which Go's runtime and most programs exit.
const (
	exitOutputs = 70 + iota
	exitFailed
	exitNoAnswer
	exitMemory
)

type job struct {
	Text      []byte // not a string, which JSON would change if it is not UTF-8
	Variables []string
	Limits    limits
	Sizes     []int // of the inputs that follow
}

// children bounds the memory of all filters together.
var children = make(chan struct{}, max(4, runtime.GOMAXPROCS(0)))

func (f *Filter) runInChild(ctx context.Context, inputs []json.RawMessage) ([]json.RawMessage, error) {
	select {
	case children <- struct{}{}:
		defer func() { <-children }()
	case <-ctx.Done():
		return nil, stopped(ctx)
	}
	ctx, cancel := f.limitTime(ctx) // only now, so that other callers' filters cannot use up this one's time
	defer cancel()
	var stdout bytes.Buffer
	var stderr firstBytes
	cmd, stdin, err := startChild(ctx, &stdout, &stderr)
	if err == nil {
		f.writeJob(stdin, inputs)
		err = cmd.Wait()
	}
	if ctx.Err() != nil {
		return nil, stopped(ctx)
	}
	if cmd == nil {
		return nil, noAnswer("its process could not be started: %w", err)
	}
	_, answer, answered := bytes.Cut(stdout.Bytes(), []byte(answerMark))
	switch code := cmd.ProcessState.ExitCode(); {
	case answered && code == exitOutputs:
		var outputs []json.RawMessage
		for line := range bytes.Lines(answer) {
			outputs = append(outputs, slices.Clip(line[:len(line)-1]))
		}
		return outputs, nil
	case answered && code == exitFailed:
		return nil, errors.New(string(answer))
	case answered && code == exitNoAnswer:
		return nil, noAnswer("%s", answer)
	case code == exitMemory, bytes.Contains(stderr, []byte("out of memory")),
		bytes.Contains(stderr, []byte("cannot allocate memory")),
		bytes.HasPrefix(stderr, []byte("SIGSEGV")): // how Go's collector ends when the kernel refuses it memory
		return nil, noAnswer("it passed the limit of %g GiB of memory", float64(f.limits.Memory)/(1<<30))
	case bytes.Contains(stderr, []byte("stack overflow")):
		return nil, errTooDeep
	}
	return nil, noAnswer("its process ended early (%s)", cmd.ProcessState)
}

// startChild leaves stdin open until Wait, so that the child can tell when its parent is gone.
func startChild(ctx context.Context, stdout, stderr io.Writer) (*exec.Cmd, io.Writer, error) {
	path, err := self.Executable()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(ctx, path, childFlag)
	// The second thread is for watching the first's memory.
	cmd.Env = []string{childVariable + "=1", "GOMAXPROCS=2", "GOTRACEBACK=none"}
	if zone, set := os.LookupEnv("TZ"); set { // for localtime
		cmd.Env = append(cmd.Env, "TZ="+zone)
	}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, 5*time.Second
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, err
	}
	return cmd, stdin, nil
}

// writeJob ignores errors: a child that stops reading has ended, and Wait says why.
func (f *Filter) writeJob(to io.Writer, inputs []json.RawMessage) {
	j := job{Text: []byte(f.text), Variables: f.variables, Limits: f.limits}
	for _, input := range inputs {
		j.Sizes = append(j.Sizes, len(input))
	}
	_ = json.NewEncoder(to).Encode(j)
	for _, input := range inputs {
		_, _ = to.Write(input)
	}
}

// firstBytes keeps the start of a crash report, which names the cause.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 4096-len(*b))]...)
	return len(p), nil
}
