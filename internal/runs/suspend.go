package runs

import (
	"bytes"
	"iter"
	"sync"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/store"
)

// A run's interpreter is kept this long for its next turn, and this many are kept.
const (
	suspendedFor  = time.Minute
	mostSuspended = 256
)

// pass is an interpreter that a worker suspends between turns, so that a step need not read the replies before it.
// It only saves work: without one, the interpreter begins again and the stored steps answer it.
type pass struct {
	resume  func() (_ struct{}, suspended bool)
	stop    func()
	outcome *interp.Outcome
	halted  *fault.Error
	// last is the number of the latest reply that it has had, and reply is that one as it was stored.
	last  int
	reply []byte
}

// play is interpret, up to the end of this turn.
func (w *worker) play(err error) (*interp.Outcome, *fault.Error) {
	if err != nil {
		w.dropPass()
		return w.interpret(err)
	}
	if w.pass == nil {
		p := &pass{}
		p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
			w.nextTurn = func() bool { return yield(struct{}{}) }
			p.outcome, p.halted = w.interpret(nil)
		})
		w.pass = p
	}
	p := w.pass
	if _, suspended := p.resume(); suspended {
		return nil, fault.From(errTurnOver, fault.Internal)
	}
	w.pass = nil
	return p.outcome, p.halted
}

func (w *worker) dropPass() {
	if w.pass != nil {
		w.pass.stop()
	}
	w.pass, w.asked = nil, arazzo.Call{}
}

// notePlace ends a turn. Only a run's last reply is ever changed, so that one stands for all that the pass has had.
func (w *worker) notePlace(tx *store.Tx) error {
	if w.pass == nil {
		return nil
	}
	if err := w.loadFrom(tx, max(len(w.before), 1)); err != nil {
		return err
	}
	w.pass.last, w.pass.reply = len(w.before), w.replies[len(w.before)]
	return nil
}

// catchUp begins a turn, by reading what other replicas have stored since this one's last.
func (w *worker) catchUp(tx *store.Tx) error {
	if p := w.pass; p != nil && p.reply != nil {
		if err := w.loadFrom(tx, p.last); err != nil || bytes.Equal(p.reply, w.replies[p.last]) {
			return err
		}
	}
	w.dropPass()
	return w.load(tx)
}

// suspended holds workers between their turns, by run.
type suspended struct {
	mu      sync.Mutex
	workers map[string]suspendedWorker
}

type suspendedWorker struct {
	*worker
	expiry *time.Timer
}

// take returns the run's worker, or a new one.
func (s *suspended) take(id string) *worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.workers[id]
	if !ok {
		return &worker{}
	}
	found.expiry.Stop()
	delete(s.workers, id)
	return found.worker
}

// keep holds a worker whose next turn is due after wait, if there is room.
func (s *suspended) keep(id string, w *worker, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.workers[id]; taken || wait >= suspendedFor || len(s.workers) >= mostSuspended {
		w.dropPass()
		return
	}
	if s.workers == nil {
		s.workers = map[string]suspendedWorker{}
	}
	s.workers[id] = suspendedWorker{w, time.AfterFunc(suspendedFor, func() { s.take(id).dropPass() })}
}

// Close ends the interpreters that wait for a turn. Call it once Advance has returned.
func (r *Runner) Close() {
	r.suspended.mu.Lock()
	defer r.suspended.mu.Unlock()
	for _, w := range r.suspended.workers {
		w.expiry.Stop()
		w.dropPass()
	}
	clear(r.suspended.workers)
}
