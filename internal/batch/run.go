package batch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

// run is a batch under way. One goroutine reads the lines, one starts their
// calls, each call in flight has one, and one hands on the answers.
type run struct {
	Batch
	backend Backend
	caller  api.Caller
	audit   store.Buffer
	// stop ends every call, and drain only keeps further ones from starting.
	stop, drain context.CancelCauseFunc

	// The goroutine that starts the calls owns these.
	paces map[string]pace
	// inFlight counts the calls that have not ended, and wave those started since the last pause.
	inFlight, wave int
	ended          chan struct{}
	// idle takes a call for a goroutine that has ended its last, and whose stack has grown to a call's size.
	idle chan func()
	// answers has every started line, in order.
	answers chan chan *Line

	// The goroutine that hands on the answers owns these.
	result     Result
	firstError *Line
	broken     error // Deliver's
}

// pace is how many calls may be in flight when one starts, and the pause between waves of them.
type pace struct {
	limit int
	delay time.Duration
}

// all runs the batch, and returns why it stopped early, if it did.
func (r *run) all(caller context.Context) error {
	calls, stop := context.WithCancelCause(caller)
	defer stop(nil)
	starting, drain := context.WithCancelCause(calls)
	r.stop, r.drain = stop, drain
	r.ended, r.idle = make(chan struct{}, maxConcurrency), make(chan func())
	r.answers = make(chan chan *Line, cmp.Or(r.Concurrency, maxConcurrency)+lookAhead)
	var delivery sync.WaitGroup
	delivery.Go(func() { r.deliverAll(caller) })
	err := r.startAll(starting, calls)
	close(r.idle)
	close(r.answers)
	delivery.Wait()
	if cause, ours := errors.AsType[*fault.Error](context.Cause(starting)); ours {
		return cause
	}
	if starting.Err() != nil && (err != nil || r.firstError != nil || r.broken != nil) {
		return fault.Stopped(starting)
	}
	return err
}

func (r *run) startAll(starting, calls context.Context) error {
	type read struct {
		Text
		err error
	}
	lines := make(chan read, 16)
	go func() { // a read cannot be interrupted, so it may be left behind
		defer close(lines)
		for text, err := range Lines(r.Lines) {
			select {
			case lines <- read{text, err}:
			case <-starting.Done():
				return
			}
		}
	}()
	for {
		select {
		case <-starting.Done():
			return starting.Err()
		case next, more := <-lines:
			if !more || next.err != nil {
				return cmp.Or(next.err, starting.Err())
			}
			if err := r.start(starting, calls, next.Text); err != nil {
				return err
			}
		}
	}
}

// start begins a line's call once there is room for it.
func (r *run) start(starting, calls context.Context, text Text) error {
	asked, bad := text.Call()
	l, answer := &Line{Number: text.Number, BatchID: r.result.ID, Tool: asked.Tool}, make(chan *Line, 1)
	if bad == nil {
		r.awaitRoom(starting, r.paceOf(starting, asked.Tool))
	}
	if starting.Err() != nil {
		return starting.Err()
	}
	select {
	case r.answers <- answer:
	case <-starting.Done():
		return starting.Err()
	}
	if bad != nil {
		l.Answer = api.Failure(bad)
		answer <- l
		return nil
	}
	r.inFlight++
	r.launch(func() {
		r.answer(calls, l, r.request(text.Number, asked))
		if l.StopBatch != nil {
			r.stop(l.StopBatch)
		}
		answer <- l
		r.ended <- struct{}{}
	})
	return nil
}

func (r *run) launch(call func()) {
	select {
	case r.idle <- call:
	default:
		go func() {
			for ; call != nil; call = <-r.idle {
				call()
			}
		}()
	}
}

func (r *run) awaitRoom(ctx context.Context, p pace) {
	limit, endsWave := p.limit, p.delay > 0 && r.wave >= p.limit
	if endsWave {
		limit, r.wave = 1, 0
	}
	for r.inFlight >= limit && ctx.Err() == nil {
		select {
		case <-r.ended:
			r.inFlight--
		case <-ctx.Done():
		}
	}
	if endsWave {
		wait.For(ctx, p.delay)
	}
	if p.delay > 0 {
		r.wave++
	}
}

func (r *run) paceOf(ctx context.Context, tool string) pace {
	if p, known := r.paces[tool]; known {
		return p
	}
	most, delay, err := r.backend.Pace(ctx, tool)
	switch {
	case err == nil:
		if r.DryRun { // the pause is for the provider's sake
			delay = 0
		}
		r.paces[tool] = pace{cmp.Or(r.Concurrency, min(most, maxConcurrency), maxConcurrency), delay}
		return r.paces[tool]
	case fault.From(err, fault.Internal).Category == fault.NotFound: // the line's own call says so, and sends nothing
		return pace{limit: maxConcurrency}
	}
	return pace{limit: cmp.Or(r.Concurrency, 1)}
}

func (r *run) deliverAll(ctx context.Context) {
	var receipts sync.WaitGroup
	defer receipts.Wait()
	for answer := range r.answers {
		l := <-answer
		r.count(l)
		if r.broken == nil && r.Deliver != nil {
			r.broken = r.Deliver(l)
			if r.broken != nil {
				r.drain(fault.New(fault.Internal, "the answer to line %d could not be delivered: %w", l.Number, r.broken))
				time.AfterFunc(drainFor, func() { r.stop(nil) })
			}
		}
		if r.broken == nil && l.Receipt.Pending() {
			receipts.Go(func() { l.Receipt.Ack(ctx) })
		}
	}
}

func (r *run) count(l *Line) {
	switch {
	case l.Err == nil || l.Err.Outcome == fault.Succeeded:
		r.result.Succeeded++
	case l.Err.Outcome == fault.Unknown:
		r.result.Unknown++
	default:
		r.result.Failed++
	}
	if l.Err != nil && r.firstError == nil {
		r.firstError = l
	}
}
