package cli

import (
	"context"
	"io"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Programs often leave a child's standard input open with nothing to say.
// Waiting for ever would hang them, and going on could call without the arguments.
const stdinTimeout = 10 * time.Second

// readStdin reads to the end, or fails after a silence of timeout; 0 waits for ever.
func (a *app) readStdin(ctx context.Context, timeout time.Duration) ([]byte, error) {
	type outcome struct {
		text []byte
		err  error
	}
	done, heard := make(chan outcome, 1), make(chan struct{}, 1)
	go func() { // a read cannot be interrupted, so it is left behind
		text, err := doc.ReadAll("standard input", signalling{a.stdin, heard}, api.MaxArguments)
		done <- outcome{text, err}
	}()
	for {
		var silence <-chan time.Time
		if timeout > 0 {
			silence = time.After(timeout)
		}
		select {
		case o := <-done:
			return o.text, o.err
		case <-heard:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-silence:
			e := fault.New(fault.Validation, "standard input is open but stayed silent for %d s, "+
				"so the arguments are not known; nothing was sent", timeout/time.Second)
			return nil, fault.Hinted(e,
				"close standard input, pass --args '{}' for a call with no arguments, or pass --args - to wait for them")
		}
	}
}

type signalling struct {
	io.Reader
	heard chan struct{}
}

func (s signalling) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	select {
	case s.heard <- struct{}{}:
	default:
	}
	return n, err
}
