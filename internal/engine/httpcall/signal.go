package httpcall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/jq"
	"github.com/errand/errand/internal/wait"
)

// signalGrace is how long a signal's filter may outlast its attempt. A reply
// that arrived just in time should still be judged.
const signalGrace = 500 * time.Millisecond

// meaning is what the policy's signals make of a reply: each field comes from
// the first matching signal that sets it.
func (a *attempt) meaning(ctx context.Context, r *engine.Reply) (m execution.Signal) {
	if a.leftOrigin { // another origin does not speak for the provider
		return m
	}
	for _, s := range a.Policy.Signals {
		matches, err := a.matches(ctx, s, r)
		if err != nil && successful(r) && m.Means == "" && s.Means != "" {
			// Only the body could tell this from a failure, so it is neither.
			a.bodyProblem = "a body that could not be judged (" + err.Error() + ")"
			return execution.Signal{Means: execution.Unavailable, Retry: new(false)}
		}
		if !matches {
			continue
		}
		if m.Means == "" {
			m.Means = meaningOfSignal(s, r)
		}
		if m.Retry == nil {
			m.Retry = s.Retry
		}
		if m.Wait == nil {
			m.Wait = s.Wait
		}
	}
	return m
}

// meaningOfSignal is s.Means, but for a stream that failed part of the way: that had begun its work.
func meaningOfSignal(s execution.Signal, r *engine.Reply) string {
	if s.Event != "" && s.Means != "" {
		if _, n := lastEvent(r, r.Body); n > 1 {
			return execution.Unavailable
		}
	}
	return s.Means
}

func (a *attempt) matches(ctx context.Context, s execution.Signal, r *engine.Reply) (bool, error) {
	if !slices.Contains(s.Status, r.Status) && (len(s.Status) > 0 || r.Status < 400) {
		return false, nil
	}
	for name, want := range s.Headers {
		if got := strings.TrimSpace(r.Header.Get(name)); got == "" || want != "*" && !strings.EqualFold(got, want) {
			return false, nil
		}
	}
	if s.Event != "" {
		event, n := lastEvent(r, r.Body)
		if n == 0 {
			return false, nil
		}
		if answer, err := a.askOf(ctx, s.Event, event, r); answer != "true" {
			return false, err
		}
	}
	if s.Body == "" {
		return true, nil
	}
	answer, err := a.ask(ctx, s.Body, r)
	return answer == "true", err
}

// bodyDecides reports whether a reply with this status may still be a failure.
func (a *attempt) bodyDecides(status int) bool {
	return slices.ContainsFunc(a.Policy.Signals, func(s execution.Signal) bool {
		return s.Body != "" && s.Means != "" && slices.Contains(s.Status, status)
	})
}

// ask returns a signal filter's first output, unquoted. A reply of another
// shape than the filter expects, such as a proxy's HTML, gives "". It is an
// error only when a limit kept the filter from answering.
func (a *attempt) ask(ctx context.Context, filter string, r *engine.Reply) (string, error) {
	if r.TooDeep() {
		return "", fmt.Errorf("it is nested deeper than the limit of %d levels", doc.MaxReplyDepth)
	}
	return a.askOf(ctx, filter, r.Data(), r)
}

func (a *attempt) askOf(attempt context.Context, filter string, data []byte, r *engine.Reply) (string, error) {
	ctx, cancel := wait.Outlive(attempt, signalGrace)
	defer cancel()
	outputs, err := a.RunFilter(ctx, filter, data, r)
	switch {
	case errors.Is(err, jq.ErrNoAnswer):
		return "", fmt.Errorf("a signal's filter failed: %w", err)
	case len(outputs) == 0:
		return "", nil
	}
	return strings.Trim(string(outputs[0]), `"`), nil
}
