package script

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/self"
)

// A child is this executable, started with childFlag and an empty environment. The two take turns, in lines of
// JSON: the parent writes an opening or an event, and the child writes messages until one ends its turn.
const (
	childFlag = "--errand-script-child"
	// messageMark sets a message apart from a crash report, and from what a program prints as it is initialised.
	messageMark = "\x1e"
	// grace is how long a child that is out of time has to say where it stands.
	grace = 500 * time.Millisecond
)

// The texts of what ends a script at a limit.
const (
	outOfTime   = "InternalError: interrupted"
	outOfMemory = "InternalError: out of memory"
	outOfStack  = "InternalError: stack overflow"
)

// notAwaited is runtime.js's text for a script that ended before its first call began.
const notAwaited = "it ended without awaiting any call, so none was made"

type opening struct {
	Code   string          `json:"code"`
	Input  json.RawMessage `json:"input"`
	Seed   string          `json:"seed"`
	At     int64           `json:"at"`
	AtOnce int             `json:"atOnce"`
}

type event struct {
	N       int             `json:"n"`
	At      int64           `json:"at"`
	Data    json.RawMessage `json:"data"`
	Failure *fault.Error    `json:"failure"`
	Unsent  bool            `json:"unsent"`
}

// message has one of its fields.
type message struct {
	Log  *string  `json:"log,omitempty"`
	Call *Call    `json:"call,omitempty"`
	End  *turnEnd `json:"end,omitempty"`
}

// turnEnd says that the script has thrown, needs an unsent call, has returned a value, or else waits.
type turnEnd struct {
	Threw *thrown         `json:"threw,omitempty"`
	Needs int             `json:"needs,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	// Early means that it returned while calls were under way.
	Early bool `json:"early,omitempty"`
	// Timer is when its next timer is due.
	Timer int64 `json:"timer,omitempty"`

	calls []Call
}

type thrown struct {
	Text string `json:"text"`
	Line int    `json:"line"`
	// N is set if it is the error of that call.
	N int `json:"n"`
}

// children bounds the memory of all scripts together.
var children = make(chan struct{}, 64)

// process is a child. It is read only during its turn and by no goroutine of its own, so fake time passes beside it.
type process struct {
	ctx    context.Context // of the one script that it serves
	cmd    *exec.Cmd
	stdin  io.Writer
	stdout *bufio.Scanner
	// left is the time that it may still compute.
	left time.Duration
}

func startProcess(ctx context.Context, computing time.Duration) (*process, error) {
	select {
	case children <- struct{}{}:
	case <-ctx.Done():
		return nil, fault.Stopped(ctx)
	}
	p := &process{ctx: ctx, left: computing}
	if err := p.start(); err != nil {
		<-children
		return nil, fault.New(fault.Internal, "the script's process could not be started: %w", err)
	}
	return p, nil
}

func (p *process) start() error {
	path, err := self.Executable()
	if err != nil {
		return err
	}
	p.cmd = exec.Command(path, childFlag)
	p.cmd.Env = []string{}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	p.cmd.Stderr, p.stdout = p.cmd.Stdout, bufio.NewScanner(stdout)
	p.stdout.Buffer(nil, 2*maxMemory) // it cannot make a longer line
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	return p.cmd.Start()
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // it may have ended

func (p *process) close() {
	p.kill()
	_ = p.cmd.Wait() // it was killed
	<-children
}

// turn lets the script go on until it waits or ends. The child stops itself at the limit where it can, and is killed
// where it cannot, as in one of QuickJS's own long loops.
func (p *process) turn(input any, log func(string)) (*turnEnd, error) {
	text, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	began, limit := time.Now(), time.AfterFunc(p.left+grace, p.kill)
	defer limit.Stop()
	defer context.AfterFunc(p.ctx, p.kill)()
	_, _ = fmt.Fprintf(p.stdin, "%d %s\n", max(p.left, 1), text) // a child that does not read has ended
	end, other := p.read(log)
	p.left -= time.Since(began)
	switch {
	case p.ctx.Err() != nil:
		return nil, fault.Stopped(p.ctx)
	case end != nil && (end.Threw != nil || p.left > 0):
		return end, nil
	case p.left <= 0:
		return &turnEnd{Threw: &thrown{Text: outOfTime}}, nil
	case errors.Is(p.stdout.Err(), bufio.ErrTooLong), bytes.Contains(other, []byte("out of memory")):
		return &turnEnd{Threw: &thrown{Text: outOfMemory}}, nil
	case bytes.Contains(other, []byte("stack overflow")):
		return &turnEnd{Threw: &thrown{Text: outOfStack}}, nil
	}
	return nil, fault.New(fault.Subprocess, "the script's process ended early")
}

// read returns nil if the child has ended, and then the start of what else it wrote.
func (p *process) read(log func(string)) (_ *turnEnd, other []byte) {
	var calls []Call
	for p.stdout.Scan() {
		before, text, marked := bytes.Cut(p.stdout.Bytes(), []byte(messageMark))
		var m message
		switch {
		case !marked:
			other = append(other, before[:min(len(before), 4096-len(other))]...)
		case json.Unmarshal(text, &m) != nil, m.Call != nil && len(calls) == MaxAtOnce:
			return &turnEnd{Threw: &thrown{Text: "it gave a value that cannot be read, as one nested too deeply"}}, nil
		case m.Log != nil:
			log(*m.Log)
		case m.Call != nil:
			calls = append(calls, *m.Call)
		case m.End != nil:
			m.End.calls = calls
			return m.End, nil
		}
	}
	return nil, other
}
