package remote

import (
	"context"
	"errors"
	"sync"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
)

// ErrLeft is why a call ends when one side is leaving.
var ErrLeft = errors.New("the client or this process is leaving")

// Left reports whether a call failed only for that reason. It then gets no verdict, so that its client sends it again.
func Left(ctx context.Context, e *fault.Error) bool {
	return e != nil && e.Category == fault.Cancelled && errors.Is(context.Cause(ctx), ErrLeft)
}

// Departure ends a call that nobody should wait for here.
// A write on the wire is left to finish, or it would be unknown for nothing.
type Departure struct {
	Cancel context.CancelCauseFunc

	mu sync.Mutex
	// sending means that a write is on the wire, and waiting that the call is in a pause of unknown length.
	sending, waiting bool
	gone, draining   bool
	// writes counts those on the wire, since a script's other calls begin and pause beside them.
	writes int
}

func (d *Departure) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	if d.writes == 0 && (d.gone && !d.sending || d.draining && d.waiting) {
		d.Cancel(ErrLeft)
	}
}

// Gone says that the client has left.
func (d *Departure) Gone() { d.update(func() { d.gone = true }) }

// Draining says that this process is about to stop.
func (d *Departure) Draining() { d.update(func() { d.draining = true }) }

// Pause is told of each of the call's events.
func (d *Departure) Pause(e api.Event) {
	d.update(func() { d.sending, d.waiting = false, e.Type == "wait" && e.Delay == 0 })
}

// Attempt is told of each request as it begins. What it returns is called as that ends.
func (d *Departure) Attempt(write bool) (ended func()) {
	if !write {
		d.update(func() { d.sending, d.waiting = false, false })
		return func() {}
	}
	d.update(func() { d.sending, d.waiting, d.writes = true, false, d.writes+1 })
	return func() {
		d.update(func() { d.sending, d.writes = true, d.writes-1 }) // its outcome is yet to be recorded
	}
}
