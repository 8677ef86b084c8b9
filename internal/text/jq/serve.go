package jq

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/errand/errand/internal/self"
)

// A child is taken over while this package is initialised, and never reaches
// main. No later moment would work for a program that only imports the library.
// In any other process this does nothing.
var _ = serveIfChild()

const stackLimit = 32 << 20

func serveIfChild() bool {
	if len(os.Args) == 2 && os.Args[1] == childFlag && os.Getenv(childVariable) != "" {
		os.Exit(serve())
	}
	return false
}

// serve is the whole life of a child, and returns its exit code.
func serve() int {
	self.BecomeChild()
	debug.SetMaxStack(stackLimit)
	outputs, err := runJob(bufio.NewReader(os.Stdin))
	out, code := bufio.NewWriterSize(os.Stdout, 64<<10), exitOutputs
	fmt.Fprint(out, answerMark) // Flush reports a failure
	for _, output := range outputs {
		fmt.Fprintf(out, "%s\n", []byte(output))
	}
	if err != nil {
		fmt.Fprint(out, err.Error())
		if code = exitFailed; errors.Is(err, ErrNoAnswer) {
			code = exitNoAnswer
		}
	}
	if out.Flush() != nil {
		return 1
	}
	return code
}

func runJob(stdin *bufio.Reader) ([]json.RawMessage, error) {
	j, inputs, err := readJob(stdin)
	if err != nil {
		return nil, noAnswer("its input could not be read: %w", err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		os.Exit(1) // the parent is gone, and with it the time limit
	}()
	f, err := Compile(string(j.Text), j.Variables...)
	if err != nil {
		return nil, err
	}
	f.limits = j.Limits
	decoded, err := decode(inputs)
	if err != nil {
		return nil, err
	}
	limitMemory(j.Limits.Memory)
	return f.evaluate(context.Background(), decoded)
}

func readJob(stdin *bufio.Reader) (j job, inputs []json.RawMessage, err error) {
	line, err := stdin.ReadBytes('\n')
	if err != nil {
		return j, nil, err
	}
	if err := json.Unmarshal(line, &j); err != nil {
		return j, nil, err
	}
	for _, size := range j.Sizes {
		input := make([]byte, size)
		if _, err := io.ReadFull(stdin, input); err != nil {
			return j, nil, err
		}
		inputs = append(inputs, input)
	}
	return j, inputs, nil
}

// limitMemory ends the process once its heap has grown by limit.
func limitMemory(limit int) {
	most := heap() + int64(limit)
	debug.SetMemoryLimit(most) // so that garbage is collected before it can count
	// The watch below can be held up while one large block is filled. The margin is for the runtime's own needs.
	capGrowth(limit + limit/4 + 128<<20)
	go func() {
		for range time.Tick(2 * time.Millisecond) {
			if heap() > most {
				os.Exit(exitMemory)
			}
		}
	}()
}

func heap() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
