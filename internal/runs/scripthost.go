package runs

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/runs/script"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

// scriptTurn is how long a worker stays at a script. The next turn replays it, so one call a turn would be too few.
const scriptTurn = 5 * time.Second

// scriptHost is the driver as a script sees it. Unlike a workflow's, a script's calls overlap, and what it does next
// depends on which ends first. So each step is stored with the events that led to it, and a pass replays those.
type scriptHost struct {
	*driver
	// replay are the stored events that the script has yet to be told of, and told the events since its latest call.
	replay, told runstore.Events
	// calls are those that the script has started, by N-1.
	calls []script.Call
	// unfinished were stored with no reply, fresh are not stored yet, and ended have a reply that is not told yet.
	unfinished, fresh []*scriptStep
	ended             []*stepEnd

	ends     chan *stepEnd
	underWay int
	// halts are the steps that wait for something. With one, the script is told nothing more.
	halts []*stepEnd
	// turnEnds is set once a worker has begun on what is not stored.
	turnEnds time.Time
}

// stepEnd is a step with its encrypted reply, or else with what it waits for.
type stepEnd struct {
	n       int
	at      store.Time
	sealed  []byte
	err     error
	inDoubt bool
	// panicked goes on in the caller's goroutine, as it would from a workflow's step. There a server survives it.
	panicked any
}

// interpretScript returns once no call is under way.
func (d *driver) interpretScript() (*interp.Outcome, error) {
	h := &scriptHost{driver: d, replay: runstore.History(d.before), ends: make(chan *stepEnd, script.MaxAtOnce)}
	if notify := d.options.OnEvent; notify != nil {
		var one sync.Mutex
		d.options.OnEvent = func(e api.Event) {
			one.Lock()
			defer one.Unlock()
			notify(e)
		}
	}
	outcome, err := script.Run(d.ctx, d.run.script(), h)
	h.drain()
	// A write in doubt comes first, whatever else has stopped the script.
	halt := h.firstHalt()
	if err != nil && (halt == nil || !halt.inDoubt || errors.Is(err, halt.err)) {
		return nil, err
	} else if err != nil {
		return nil, d.run.script().Explain(h.haltedBy(halt), fault.From(err, fault.Internal).Log)
	} else if halt != nil && halt.inDoubt {
		return nil, d.run.script().Explain(h.haltedBy(halt), outcome.Log)
	}
	return outcome, nil
}

func (s *storedRun) script() script.Program {
	return script.Program{Code: s.code, Input: doc.Marshal(s.inputs), Seed: s.ID, Start: s.StartedAt.Time()}
}

// Start implements script.Host. The call is made when the script next waits.
func (h *scriptHost) Start(call script.Call) error {
	s := h.newScriptStep(h.run, call)
	call.Args = nil
	h.calls = append(h.calls, call)
	if call.N > len(h.before) {
		if len(h.replay) > 0 {
			return h.diverged(call.N)
		}
		s.row.After, h.told, h.fresh = h.told, nil, append(h.fresh, s)
		return nil
	}
	switch stored := h.before[call.N-1]; {
	case stored.Digest != s.row.Digest:
		return h.diverged(call.N)
	case h.replies[call.N] == nil:
		h.unfinished = append(h.unfinished, s)
	default:
		h.ended = append(h.ended, &stepEnd{n: call.N, at: stored.FinishedAt, sealed: h.replies[call.N]})
		delete(h.replies, call.N)
	}
	return nil
}

func (h *scriptHost) diverged(n int) error {
	return fault.New(fault.Internal, "the script has taken another course than before, at its call %d, so %s cannot "+
		"go on; the version of errand that began it can", n, h.run.ID)
}

// Next implements script.Host.
func (h *scriptHost) Next(timer time.Time) (script.Event, error) {
	if len(h.replay) > 0 {
		e := h.replay[0]
		h.replay = h.replay[1:]
		return h.event(e)
	}
	if len(h.calls) < len(h.before) {
		return script.Event{}, h.diverged(len(h.calls) + 1)
	}
	h.finishStored()
	for {
		if err := h.goOn(timer); err != nil {
			return script.Event{}, err
		}
		if len(h.ended) > 0 {
			first := slices.MinFunc(h.ended, func(a, b *stepEnd) int { return cmp.Compare(a.at, b.at) })
			return h.tell(runstore.Event{N: first.n, At: int64(first.at)})
		}
		if !timer.IsZero() && !time.Now().Before(timer) {
			return h.tell(runstore.Event{At: timer.UnixMilli()})
		}
		if err := h.await(timer); err != nil {
			return script.Event{}, err
		}
	}
}

// finishStored goes on with the steps that an earlier pass left, before all else. So no timer that has come due
// meanwhile takes the script past a write that is still unknown.
func (h *scriptHost) finishStored() {
	if len(h.unfinished) == 0 {
		return
	}
	again := h.options.Again
	for _, s := range h.unfinished {
		// The caller was told of one write in doubt, and has asked for no other to be sent again.
		inDoubt := h.before[s.N-1].InDoubt()
		h.launch(s, again && inDoubt, false)
		again = again && !inDoubt
	}
	h.unfinished = nil
	h.drain()
	h.options.Again = h.options.Again && len(h.halts) > 0
}

// goOn begins the calls that are not stored yet, or returns why the script is to stop here.
func (h *scriptHost) goOn(timer time.Time) error {
	for len(h.ends) > 0 {
		h.collect(<-h.ends)
	}
	over := !h.turnEnds.IsZero() && time.Now().After(h.turnEnds)
	for ; len(h.fresh) > 0 && len(h.halts) == 0 && !over && h.ctx.Err() == nil; h.fresh = h.fresh[1:] {
		alone := len(h.fresh) == 1 && h.underWay == 0 && len(h.ended) == 0 && timer.IsZero()
		h.launch(h.fresh[0], false, alone)
	}
	if len(h.halts) == 0 && !over && h.ctx.Err() == nil {
		return nil
	}
	h.drain()
	switch {
	case len(h.halts) > 0:
		return h.haltedBy(h.firstHalt())
	case over:
		return errTurnOver
	}
	return fault.Stopped(h.ctx)
}

// launch stores the step here, so that steps are stored in order, and makes its call in the background.
// It makes it here if it is alone, which means that the script has nothing else to wait for.
func (h *scriptHost) launch(s *scriptStep, again, alone bool) {
	if h.beginTurn(); h.progress != nil {
		h.progress.Step = s.N
	}
	// A driver that was taken for dead may have had its replies in another order than its successor. Their nth calls
	// would then differ, and between them make one write twice.
	s.lock = h.lock
	h.underWay++
	finish := func(sealed []byte, err error) *stepEnd {
		return &stepEnd{n: s.N, at: store.Now(), sealed: sealed, err: err, inDoubt: s.row.InDoubt()}
	}
	options := api.Request{Again: again, Wait: h.options.Wait, OnEvent: h.options.OnEvent}
	if sealed, err := s.begin(h.ctx, h.caller, options); sealed != nil || err != nil {
		h.collect(finish(sealed, err))
		return
	} else if alone {
		h.collect(finish(s.finish(h.ctx)))
		return
	}
	go func() {
		defer func() {
			if p := recover(); p != nil {
				h.ends <- &stepEnd{panicked: p}
			}
		}()
		h.ends <- finish(s.finish(h.ctx))
	}()
}

func (h *scriptHost) beginTurn() {
	if h.progress != nil && h.turnEnds.IsZero() {
		h.turnEnds = time.Now().Add(scriptTurn)
	}
}

func (h *scriptHost) collect(end *stepEnd) {
	switch h.underWay--; {
	case end.panicked != nil:
		h.drain()
		panic(end.panicked)
	case end.sealed != nil:
		h.ended = append(h.ended, end)
	default:
		h.halts = append(h.halts, end)
	}
}

func (h *scriptHost) drain() {
	for h.underWay > 0 {
		h.collect(<-h.ends)
	}
}

// await returns when a call ends, or the timer is due.
func (h *scriptHost) await(timer time.Time) error {
	if h.underWay == 0 {
		return h.sleep(timer)
	}
	var due <-chan time.Time
	if !timer.IsZero() {
		due = time.After(time.Until(timer))
	}
	select {
	case end := <-h.ends:
		h.collect(end)
	case <-due:
	}
	return nil
}

func (h *scriptHost) sleep(until time.Time) error {
	left := time.Until(until)
	if h.options.OnEvent != nil && left > time.Second {
		h.options.OnEvent(api.Event{Type: "wait", Delay: left, Reason: "the script has set a timer"})
	}
	if h.beginTurn(); h.progress != nil && until.After(h.turnEnds) {
		h.progress.Wait = left
		return errTurnOver
	}
	return h.rest(left)
}

// firstHalt returns the first step in doubt, or else the first that waits, or nil.
func (h *scriptHost) firstHalt() *stepEnd {
	if len(h.halts) == 0 {
		return nil
	}
	slices.SortFunc(h.halts, func(a, b *stepEnd) int { return cmp.Compare(a.n, b.n) })
	return h.halts[max(slices.IndexFunc(h.halts, func(end *stepEnd) bool { return end.inDoubt }), 0)]
}

// haltedBy returns a step's error, with any approvals that the steps beside it wait for.
func (h *scriptHost) haltedBy(first *stepEnd) *fault.Error {
	e := fault.Because(script.At(h.calls[first.n-1], *fault.From(first.err, fault.Internal)), first.err)
	for _, other := range h.halts {
		if o := fault.From(other.err, fault.Internal); other != first && o.Category == fault.ApprovalRequired {
			e.Message += "; " + h.calls[other.n-1].Step() + " waits for the approval " + o.ApprovalID
		}
	}
	return e
}

func (h *scriptHost) tell(e runstore.Event) (script.Event, error) {
	h.told = append(h.told, e)
	return h.event(e)
}

// event returns a timer, or takes a step's reply out of ended.
func (h *scriptHost) event(e runstore.Event) (script.Event, error) {
	event := script.Event{N: e.N, At: time.UnixMilli(e.At)}
	if e.N == 0 {
		return event, nil
	}
	i := slices.IndexFunc(h.ended, func(end *stepEnd) bool { return end.n == e.N })
	if i < 0 {
		return event, h.diverged(e.N)
	}
	var reply interp.Reply
	err := h.unseal(h.ctx, h.run.ID, stepPart(e.N), h.ended[i].sealed, &reply)
	h.ended = slices.Delete(h.ended, i, i+1)
	return withReply(event, reply), err
}

// withReply completes the event of a call's end.
func withReply(e script.Event, r interp.Reply) script.Event {
	switch e.Failure, e.Warnings = r.Failure, r.Warnings; {
	case r.Failure != nil:
		e.Failure.Data = r.Body
	case r.Outputs != nil:
		e.Data = r.Outputs
	default:
		e.Data = r.Body
	}
	return e
}
