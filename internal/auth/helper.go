package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

const (
	helperTimeout = 30 * time.Second
	// helperLife is how long a process keeps a helper's answer, in memory.
	helperLife = 5 * time.Minute
	// MaxSecret is the longest secret that is taken from a helper or a person.
	MaxSecret = 64 << 10
)

// helpers runs commands, and remembers their answers.
type helpers struct {
	mu   sync.Mutex
	runs map[string]*helperRun
}

// helperRun is one run, whose outcome all who asked meanwhile share.
type helperRun struct {
	done   chan struct{}
	secret redact.Secret
	err    error
	ended  time.Time // zero while it runs
}

func (h *helpers) get(ctx context.Context, dir string, a *tool.Auth, withheld []string) (redact.Secret, error) {
	key := a.Command.String()
	for {
		h.mu.Lock()
		run := h.runs[key]
		if run == nil || !run.ended.IsZero() && (run.err != nil || time.Since(run.ended) > helperLife) {
			run = &helperRun{done: make(chan struct{})}
			if h.runs == nil {
				h.runs = map[string]*helperRun{}
			}
			h.runs[key] = run
			h.mu.Unlock()
			secret, err := runHelper(ctx, dir, a, withheld)
			h.mu.Lock()
			run.secret, run.err, run.ended = secret, err, time.Now()
			h.mu.Unlock()
			close(run.done)
			return secret, err
		}
		h.mu.Unlock()
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-run.done:
		}
		// A run that its own caller gave up says nothing of the helper.
		if _, failed := errors.AsType[*fault.Error](run.err); failed || run.err == nil {
			return run.secret, run.err
		}
	}
}

// forget drops an answer, unless another caller has replaced it already.
func (h *helpers) forget(command tool.Command, secret redact.Secret) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if run := h.runs[command.String()]; run != nil && !run.ended.IsZero() && run.secret == secret {
		delete(h.runs, command.String())
	}
}

// runHelper shows nothing that the helper wrote, on either stream: it may be
// the secret, and the reader may be a model.
func runHelper(caller context.Context, dir string, a *tool.Auth, withheld []string) (redact.Secret, error) {
	limit := cmp.Or(time.Duration(a.CommandTimeoutMS)*time.Millisecond, helperTimeout)
	ctx, cancel := context.WithTimeout(caller, limit)
	defer cancel()
	var out capped
	cmd := exec.CommandContext(ctx, a.Command[0], a.Command[1:]...)
	cmd.Dir, cmd.Stdout = dir, &out
	cmd.Env = tool.ChildEnviron(withheld...)
	cmd.WaitDelay = 200 * time.Millisecond // an agent that it starts may keep the pipe open
	err := cmd.Run()
	text, _ := doc.Text(out.text) // what cannot be decoded is refused below
	secret := strings.TrimSpace(string(text))
	why, fix := "", "run it yourself to see why; errand shows none of its output"
	switch {
	case caller.Err() != nil:
		return "", caller.Err()
	case out.over:
		why = fmt.Sprintf("printed more than the limit of %d KiB", MaxSecret>>10)
	case err != nil && ctx.Err() != nil:
		why = fmt.Sprintf("did not end within %v", limit)
		fix = "sign in to that program first, or raise auth.command_timeout_ms"
	case cmd.Process == nil:
		why, fix = "could not be started: "+err.Error(), "install it, or mend auth.command in manifest.json"
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		why = "failed: " + err.Error()
	case secret == "":
		why = "printed nothing"
	case strings.ContainsFunc(secret, unicode.IsControl):
		why, fix = "printed more than one line, or a control character", "make it print the secret alone"
	default:
		return redact.Secret(secret), nil
	}
	return "", fault.Hinted(fault.New(fault.Subprocess, "the credential helper `%s` %s", a.Command, why), "%s", fix)
}

// capped fails past MaxSecret, which breaks the pipe and so ends the writer.
type capped struct {
	text []byte
	over bool
}

func (c *capped) Write(p []byte) (int, error) {
	if c.over = len(c.text)+len(p) > MaxSecret; c.over {
		return 0, os.ErrClosed
	}
	c.text = append(c.text, p...)
	return len(p), nil
}
