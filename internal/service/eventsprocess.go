package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/wait"
)

// This file is for a command, which ends too soon to send its own events and leaves a process to do so.

const (
	// A command that has answered waits no longer than this to learn whether events are due.
	eventsLook = 100 * time.Millisecond
	// The process that it leaves to send them lives no longer than this.
	eventsLinger = 10 * time.Minute
)

// NeedsEventSender reports whether events are due and no process is running SendEventsForAWhile.
func (s *Service) NeedsEventSender() bool {
	ctx, cancel := context.WithTimeout(context.Background(), eventsLook)
	defer cancel()
	if s.BeginEvents(ctx) == nil { // a store that is too busy to tell is left to the sender
		if due, err := s.Outbox().DueWithin(ctx, eventsLinger); !due && err == nil {
			return false
		}
	}
	lock, err := s.senderLock(context.Background())
	if err != nil {
		return false
	}
	free, _ := lock.TryLock()
	return lock.Close() == nil && free
}

// senderLock is held by the one process that sends a project's events to a receiver.
func (s *Service) senderLock(ctx context.Context) (*flock.Flock, error) {
	to, err := s.EventReceiver(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := home.Dir(s.Home, "cache")
	name := fmt.Sprintf("events-%.8x.lock", sha256.Sum256([]byte(s.Name+to.Fingerprint())))
	return flock.New(filepath.Join(dir, name)), err
}

// SendEventsForAWhile sends what is due and stays for the retries, unless another process is doing so.
func (s *Service) SendEventsForAWhile(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, eventsLinger)
	defer cancel()
	lock, err := s.senderLock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	for until, pause := time.Now().Add(eventsLinger-time.Minute), time.Duration(0); time.Now().Before(until); {
		if alone, err := lock.TryLock(); !alone || !wait.For(ctx, pause) {
			return err
		}
		pause = time.Second
		if err = s.BeginEvents(ctx); err == nil {
			_, err = s.SendEvents(ctx)
		}
		// The lock is let go before each look, which so finds the events of every command that saw it held.
		if err := cmp.Or(err, lock.Unlock()); err != nil {
			return err
		}
		if due, err := s.Outbox().DueWithin(ctx, eventsLinger); !due {
			return err
		}
	}
	_, err = s.SendEvents(ctx) // what the last look found
	return err
}
