package mcpcall

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxMessage bounds one message from a server, which is held in memory.
	maxMessage = 64 << 20
	// A child floods if it prints this much that is no message, or in all, with no request in between.
	maxNoise  = 1 << 20
	maxOutput = 4 * maxMessage
	// keptStderr is how much of the end of a child's standard error is kept, to explain its death.
	keptStderr = 2 << 10
	// exitWait is how long a child has to end, first once its input is closed, and then once it is told to.
	exitWait = time.Second
)

// child is a server's process. It is read and written as a stream of messages.
type child struct {
	group         *group
	stdin, stdout *os.File
	lines         *bufio.Scanner
	unread        []byte
	// written counts all that it was sent. noise and output count what it printed since the last of that.
	written, noise, output atomic.Int64

	// exited is closed once the process and all that it started are gone. status is then set.
	exited chan struct{}
	status string

	mu     sync.Mutex
	stderr []byte
	flood  error
}

func startChild(cmd *exec.Cmd) (*child, error) {
	c := &child{exited: make(chan struct{})}
	// The pipes are not cmd's own, since Wait would close those before the last reply is read.
	input, stdin, inErr := os.Pipe()
	stdout, output, outErr := os.Pipe()
	defer input.Close()
	defer output.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = input, output, stderrOf{c}, 100*time.Millisecond
	err := errors.Join(inErr, outErr)
	if err == nil {
		c.group, err = startGroup(cmd)
	}
	if err != nil {
		stdin.Close()
		stdout.Close()
		return nil, err
	}
	c.stdin, c.stdout, c.lines = stdin, stdout, bufio.NewScanner(stdout)
	c.lines.Buffer(nil, maxMessage)
	go func() {
		_ = cmd.Wait() // its state says how it ended
		c.group.end()
		c.status = cmd.ProcessState.String()
		close(c.exited)
	}()
	return c, nil
}

// Read gives the lines that are messages. Many servers also print a banner or a log there.
func (c *child) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		if !c.lines.Scan() {
			if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
				return 0, c.flooded("a line longer than the limit of %d MiB", maxMessage>>20)
			}
			return 0, io.EOF
		}
		size, line := int64(len(c.lines.Bytes())+1), bytes.Trim(c.lines.Bytes(), "\ufeff \t\r")
		switch {
		case c.output.Add(size) > maxOutput:
			return 0, c.flooded("more than the limit of %d MiB for one request", maxOutput>>20)
		case bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)):
			c.unread = append(line, '\n')
		case c.noise.Add(size) > maxNoise:
			return 0, c.flooded("more than the limit of %d MiB that is not MCP", maxNoise>>20)
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *child) flooded(what string, limit int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flood = fmt.Errorf("printed "+what+", and was stopped", limit)
	c.group.kill()
	return c.flood
}

func (c *child) Write(p []byte) (int, error) {
	c.noise.Store(0)
	c.output.Store(0)
	n, err := c.stdin.Write(p)
	c.written.Add(int64(n))
	return n, err
}

// Close asks the child to end, as the protocol has it. stop sees that it does.
func (c *child) Close() error {
	_ = c.stdin.Close() // it may be closed already
	return nil
}

// stop returns once the child and all that it started are gone.
func (c *child) stop() {
	c.Close()
	for _, harder := range []func(){c.group.terminate, c.group.kill} {
		if !c.exits() {
			harder()
		}
	}
	<-c.exited
	c.stdout.Close()
}

// exits waits a moment for the child to end, and reports whether it has.
func (c *child) exits() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(exitWait):
		return false
	}
}

// describeEnd completes a sentence about a child whose connection broke with err.
func (c *child) describeEnd(err error) string {
	exited := c.exits()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.flood != nil {
		return c.flood.Error()
	}
	text := "gave no usable answer (" + err.Error() + ")"
	if exited {
		text = "ended with " + c.status
	}
	if said := strings.Join(strings.Fields(strings.ToValidUTF8(string(c.stderr), "")), " "); said != "" {
		text += ", and last said: " + said
	}
	return text
}

type stderrOf struct{ *child }

// Write keeps whole lines, since the part of a secret that a cut left could not be masked.
func (c stderrOf) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stderr = append(c.stderr, p...)
	if len(c.stderr) > keptStderr {
		_, rest, _ := bytes.Cut(c.stderr[len(c.stderr)-keptStderr:], []byte("\n"))
		c.stderr = bytes.Clone(rest)
	}
	return len(p), nil
}
