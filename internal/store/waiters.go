package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	firstProbe = 5 * time.Millisecond
	// Probes find the holders that died. They come this often, or less often where releases are announced.
	probeEvery         = 100 * time.Millisecond
	probeWhenAnnounced = 500 * time.Millisecond
)

// waiters are those in this process who wait for a lock to be given up. One probe serves them all.
type waiters struct {
	mu      sync.Mutex
	waits   map[string]*release
	probing bool
	// changed tells the prober that there is a new name, or none.
	changed chan struct{}
}

type release struct {
	done    chan struct{}
	waiters int
}

// AwaitRelease returns once the lock of a name may be free, or ctx has ended. It holds no key and no connection.
func (db *DB) AwaitRelease(ctx context.Context, name string) {
	w := &db.waiters
	w.mu.Lock()
	if !w.probing {
		w.probing, w.waits, w.changed = true, map[string]*release{}, make(chan struct{}, 1)
		go db.probe(w.changed)
	}
	r := w.waits[name]
	if r == nil {
		r = &release{done: make(chan struct{})}
		w.waits[name] = r
		w.poke()
	}
	r.waiters++
	w.mu.Unlock()
	select {
	case <-r.done:
	case <-ctx.Done():
		w.mu.Lock()
		defer w.mu.Unlock()
		if r.waiters--; r.waiters == 0 && w.waits[name] == r {
			w.end(name)
		}
	}
}

func (w *waiters) poke() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *waiters) end(name string) {
	if r := w.waits[name]; r != nil {
		close(r.done)
		if delete(w.waits, name); len(w.waits) == 0 {
			w.poke()
		}
	}
}

func (w *waiters) wake(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.end(name)
}

// names returns those that are waited for. With none, the prober is to end.
func (w *waiters) names() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.probing = len(w.waits) > 0
	return slices.Collect(maps.Keys(w.waits))
}

func (db *DB) probe(changed <-chan struct{}) {
	w, pause := &db.waiters, firstProbe
	for {
		select {
		case <-changed:
			pause = firstProbe
		case <-time.After(pause):
		}
		names := w.names()
		if len(names) == 0 {
			return
		}
		longest := probeEvery
		if db.engine.listen(w.wake) {
			longest = probeWhenAnnounced
		}
		pause = min(2*pause, longest)
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		held, err := db.engine.stillHeld(ctx, names)
		cancel()
		for _, name := range names {
			if err != nil || !slices.Contains(held, name) { // they meet any failure themselves
				w.wake(name)
			}
		}
	}
}
