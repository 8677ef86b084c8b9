package rig

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Team is a project that errand-server can serve.
type Team struct {
	*Project
	binary string
}

// BuildServer compiles errand-server, and returns what makes a Team of a project.
func (r *Rig) BuildServer(ctx context.Context) (func(*Project) Team, error) {
	binary := filepath.Join(r.Dir, "errand-server")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", binary, "./cmd/errand-server")
	build.Dir, build.Env = r.root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building errand-server: %w\n%s", err, out)
	}
	return func(p *Project) Team { return Team{p, binary} }, nil
}

// ServerCommand returns errand-server with these arguments, ready to start.
func (t Team) ServerCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := t.Command(ctx, args...)
	cmd.Path, cmd.Args[0] = t.binary, t.binary
	return cmd
}

// Token makes a service token.
func (t Team) Token(ctx context.Context, name, role string) (string, error) {
	out, err := t.ServerCommand(ctx, "token", "create", name, "--role", role, "--json").CombinedOutput()
	var made struct{ Token string }
	if err != nil || json.Unmarshal(out, &made) != nil || made.Token == "" {
		return "", fmt.Errorf("making a token: %s", out)
	}
	return made.Token, nil
}

// Replica is a running errand-server.
type Replica struct {
	*os.Process
	URL string

	cmd    *exec.Cmd
	logged chan struct{}
}

// Serve starts a replica on a free loopback port, and returns once it listens.
// It is killed when ctx ends. The rest of its log goes to log.
func (t Team) Serve(ctx context.Context, log io.Writer, flags ...string) (*Replica, error) {
	args := slices.Concat([]string{"--listen", "127.0.0.1:0"}, flags)
	r := &Replica{cmd: t.ServerCommand(ctx, args...), logged: make(chan struct{})}
	stderr, err := r.cmd.StderrPipe()
	if err == nil {
		err = r.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	lines := bufio.NewReader(stderr)
	first, _ := lines.ReadBytes('\n') // what is missing from it is reported below
	go func() {
		defer close(r.logged)
		_, _ = io.Copy(log, lines)
	}()
	var said struct{ URL string }
	if r.Process = r.cmd.Process; json.Unmarshal(first, &said) != nil || said.URL == "" {
		return nil, fmt.Errorf("errand-server exited with %d: %s", r.Stop(os.Kill), first)
	}
	r.URL = said.URL
	return r, nil
}

// Stop sends a signal, and returns the exit code. It may be called again.
func (r *Replica) Stop(signal os.Signal) int {
	_ = r.Signal(signal) // it may have ended already
	<-r.logged
	_ = r.cmd.Wait() // the exit code says how it ended
	return r.cmd.ProcessState.ExitCode()
}
