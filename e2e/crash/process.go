package crash

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"strings"

	"github.com/errand/errand/e2e/rig"
)

// A command is one run of errand, with the lines that it is given.
type command struct {
	args []string
	// input is all of standard input.
	input string
	// turns take its place in a conversation: each is written once the one before has been answered.
	turns []string
}

type process struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	stdin          io.WriteCloser
	turns          []string
}

func (c command) start(ctx context.Context, project *rig.Project) (p *process, err error) {
	p = &process{cmd: project.Command(ctx, c.args...), turns: c.turns}
	p.cmd.Stdout, p.cmd.Stderr = p, &p.stderr
	if c.turns == nil {
		p.cmd.Stdin = strings.NewReader(c.input)
		return p, p.cmd.Start()
	}
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	p.takeTurn()
	return p, p.cmd.Start()
}

// Write takes the process's standard output.
func (p *process) Write(text []byte) (int, error) {
	if p.stdin != nil && bytes.Contains(text, []byte("\n")) {
		p.takeTurn()
	}
	return p.stdout.Write(text)
}

// takeTurn ignores errors, since the process may have been killed.
func (p *process) takeTurn() {
	if len(p.turns) == 0 {
		_ = p.stdin.Close()
		return
	}
	_, _ = io.WriteString(p.stdin, p.turns[0]+"\n")
	p.turns = p.turns[1:]
}

func (p *process) kill() { _ = p.cmd.Process.Kill() }

func (p *process) wait() rig.Run {
	_ = p.cmd.Wait() // the exit code says how it ended
	return rig.Run{Args: p.cmd.Args[1:], Exit: p.cmd.ProcessState.ExitCode(),
		Stdout: p.stdout.Bytes(), Stderr: p.stderr.Bytes()}
}
