package server

import (
	"context"
	"time"

	"github.com/errand/errand/internal/runs"
	"github.com/errand/errand/internal/runs/temporal"
)

func (s *Server) openTemporal() (err error) {
	if s.service.Simulation.Offline() { // its worker would be handed real runs
		return nil
	}
	s.temporal, err = temporal.Open(temporal.Options{
		Environ: s.opts.Environ, DB: s.service.DB, Project: s.service.Name, MaxSteps: s.opts.MaxCalls, Log: s.opts.Log,
		Turn: func(ctx context.Context, id string) (runs.Progress, error) {
			return s.service.Runs.Advance(ctx, id, s.watch)
		},
	})
	if s.temporal != nil {
		s.service.Runs.Wake = s.temporal.Wake
	}
	return err
}

// startWorker returns what begins the worker's drain, which returns what waits for its steps until the grace is over.
func (s *Server) startWorker() (drain func(grace time.Duration) (await func())) {
	if s.temporal == nil {
		return func(time.Duration) func() { return func() {} }
	}
	open, stop := context.WithCancel(s.life)
	working, stopped := context.WithCancel(context.Background())
	s.background.Go(func() {
		defer stopped()
		s.temporal.Work(open, s.life)
	})
	return func(grace time.Duration) func() {
		late := time.After(grace)
		// This may be the only replica, so the runs of its own callers get half the grace to end.
		s.background.Go(func() {
			defer stop()
			s.calls.await(grace / 2)
		})
		return func() {
			select {
			case <-working.Done():
			case <-late:
			}
		}
	}
}
