// Package script interprets JavaScript, in a child process that holds no credential.
//
// [Run] is deterministic, and reaches the world only through a [Host]. Given the same events in the same order it
// makes the same calls, so a run is resumed by running it again from the start.
package script

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/screen"
)

// The limits of one script.
const (
	maxMemory    = 64 << 20
	maxComputing = 30 * time.Second
	maxCalls     = 1000
	// MaxAtOnce is how many calls can be under way. Further ones wait inside the script.
	MaxAtOnce = 10
	maxTimers = 10_000
	maxSleep  = time.Hour
	// maxValue bounds the JSON of a call's arguments, and of the result.
	maxValue = 16 << 20
)

// Program is a script with all that decides what it does, but for its Host.
type Program struct {
	// Code is the body of an async function.
	Code  string
	Input json.RawMessage
	// Seed starts Math.random, and Start the clock.
	Seed  string
	Start time.Time

	// computing is for tests. Zero is maxComputing.
	computing time.Duration
}

// Host is the world, as a script sees it. An error from it stops the script where it is, and no catch sees that.
type Host interface {
	// Start takes a call to make.
	Start(Call) error
	// Next waits for the end of a call that has been started, or else until timer, if that is not zero.
	Next(timer time.Time) (Event, error)
}

// Call is one call of a script.
type Call struct {
	// N counts the calls from 1.
	N        int             `json:"n"`
	Line     int             `json:"line"`
	Tool     string          `json:"tool"`
	Args     json.RawMessage `json:"args"`
	JQ       string          `json:"jq"`
	Paginate bool            `json:"paginate"`
}

// Step names the call for a person, as in "shop.orders.create#3 (line 7)".
func (c Call) Step() string {
	if c.Line == 0 {
		return fmt.Sprintf("%s#%d", c.Tool, c.N)
	}
	return fmt.Sprintf("%s#%d (line %d)", c.Tool, c.N, c.Line)
}

// Event is the end of a call, or of the wait for a timer.
type Event struct {
	// N is the call's, or 0 for a timer.
	N int
	// At sets the script's clock, which stands still between events and never goes back.
	At      time.Time
	Data    json.RawMessage
	Failure *fault.Error
	// Unsent means that a dry run did not make the call. The script goes on until it uses the result.
	Unsent   bool
	Warnings []string
}

// Run interprets a script. An error means that it was stopped before its end, and has the log so far.
// Calls may still be under way when it returns.
func Run(ctx context.Context, p Program, host Host) (*interp.Outcome, error) {
	r := &run{Program: p, host: host, clock: p.Start.Truncate(time.Millisecond), failures: map[int]*fault.Error{}}
	r.computing = cmp.Or(p.computing, maxComputing)
	err := r.play(ctx)
	if r.outcome.Log = r.log.lines(); err != nil {
		return nil, p.Explain(err, r.outcome.Log)
	}
	if e := r.outcome.Failure; e != nil {
		r.outcome.Failure = p.Explain(e, r.outcome.Log)
	}
	return &r.outcome, nil
}

// run is one pass through a script.
type run struct {
	Program
	host    Host
	outcome interp.Outcome
	log     log
	// calls are those that were started, without their arguments, and failures their errors by N.
	calls    []Call
	failures map[int]*fault.Error
	underWay int
	clock    time.Time
	timers   int
	slept    time.Duration
}

func (r *run) play(ctx context.Context) error {
	child, err := startProcess(ctx, r.computing)
	if err != nil {
		return err
	}
	defer child.close()
	var input any = opening{r.Code, r.Input, r.Seed, r.clock.UnixMilli(), MaxAtOnce}
	for input != nil && err == nil {
		var end *turnEnd
		if end, err = child.turn(input, r.log.add); err == nil {
			input, err = r.follow(end)
		}
	}
	return err
}

// follow acts on the end of a turn. It returns what begins the next, or nil if the script is over.
func (r *run) follow(end *turnEnd) (any, error) {
	switch {
	case end.Threw != nil:
		r.outcome.Failure = r.explain(end.Threw)
		return nil, nil
	case end.Needs > 0 && end.Needs <= len(r.calls):
		r.outcome.Needs = r.calls[end.Needs-1].Step()
		return nil, nil
	case end.Value != nil:
		r.finish(end)
		return nil, nil
	}
	for _, call := range end.calls {
		if r.outcome.Failure = r.check(call); r.outcome.Failure != nil {
			return nil, nil //nolint:nilerr // the failure is the outcome, and no error of the engine
		}
		if err := r.host.Start(call); err != nil {
			return nil, err
		}
		call.Args, r.underWay = nil, r.underWay+1
		r.calls = append(r.calls, call)
	}
	return r.await(end.Timer)
}

// check trusts nothing that the child says, since a script can change the functions that its runtime uses.
func (r *run) check(c Call) *fault.Error {
	switch {
	case len(r.calls) == maxCalls:
		return pastLimit(c.Line, "1,000 calls", "do the work in several scripts, or in a batch")
	case len(c.Args) > maxValue:
		return pastLimit(c.Line, "16 MiB for a call's arguments", "send less in one call")
	case c.Tool == "" || len(c.Tool) > 255 || c.Tool != screen.Line(c.Tool):
		return faultAt(c.Line, "%q is not the id of a tool", screen.Clip(c.Tool, 80))
	case c.N != len(r.calls)+1 || r.underWay == MaxAtOnce:
		return faultAt(c.Line, "it has broken the built-in functions that call depends on")
	}
	return nil
}

// await returns the next event. due is when the script's next timer is, or 0.
func (r *run) await(due int64) (any, error) {
	var timer time.Time
	if due != 0 {
		timer = time.UnixMilli(due)
	}
	if timer.Sub(r.clock) > maxSleep-r.slept {
		if timer = (time.Time{}); r.underWay == 0 {
			r.outcome.Failure = pastLimit(0, "an hour of waiting for timers", "end it, and run it again later")
			return nil, nil
		}
	}
	if timer.IsZero() && r.underWay == 0 {
		r.outcome.Failure = faultAt(0, "it awaits a promise that nothing will settle")
		return nil, nil
	}
	e, err := r.host.Next(timer)
	if err != nil {
		return nil, err
	}
	passed := max(e.At.Truncate(time.Millisecond).Sub(r.clock), 0)
	r.clock = r.clock.Add(passed)
	if e.N == 0 {
		r.timers, r.slept = r.timers+1, r.slept+passed
	} else {
		r.note(e)
	}
	if r.timers > maxTimers {
		r.outcome.Failure = pastLimit(0, "10,000 timers", "look for a wait that never ends")
	}
	if r.outcome.Failure != nil {
		return nil, nil //nolint:nilerr // the failure is the outcome, and no error of the engine
	}
	return event{N: e.N, At: r.clock.UnixMilli(), Data: e.Data, Failure: e.Failure, Unsent: e.Unsent}, nil
}

// note takes the end of a call.
func (r *run) note(e Event) {
	call := r.calls[e.N-1]
	r.underWay--
	for _, warning := range e.Warnings {
		r.warn(call.Step() + ": " + warning)
	}
	if e.Failure == nil {
		return
	}
	r.failures[e.N] = At(call, *e.Failure)
	r.outcome.FailedSteps = append(r.outcome.FailedSteps, call.Step())
	if e.Failure.Outcome == fault.Succeeded { // a catch that tried again would make the call twice
		r.outcome.Failure = r.failures[e.N]
	}
}

// warn keeps only the first few, since a loop has the same one for each of its calls.
func (r *run) warn(text string) {
	if len(r.outcome.Warnings) < 10 {
		r.outcome.Warnings = append(r.outcome.Warnings, text)
	}
}

func (r *run) finish(end *turnEnd) {
	if r.outcome.Outputs = end.Value; len(end.Value) > maxValue {
		r.outcome.Failure = pastLimit(0, "16 MiB for its result", "return less")
	}
	if end.Early {
		r.warn("the script returned before all its calls had ended, so it may have missed an error. " +
			"They were made all the same, and another run would repeat them")
	}
	if end.Timer != 0 {
		r.warn("the script returned before a timer was due, so that timer's function did not run")
	}
	if len(r.calls) == 0 && string(end.Value) == "null" && strings.Contains(r.Code, "call(") {
		r.warn("the script made no call and returned nothing. Its text is the body of a function, " +
			"so a function that it defines runs only if it is called")
	}
}
