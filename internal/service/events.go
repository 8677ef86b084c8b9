package service

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/errand/errand/internal/events"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

const (
	eventsPoll = 500 * time.Millisecond
	// reapEvery is how soon a call that was killed is found unknown, if nobody else meets it.
	reapEvery = 10 * time.Second
	// lastEvents is how long a service that is closing gives to the events that are due.
	lastEvents = time.Second
)

// ErrNoEvents is in the chain of the error for a project whose tooling.json has no "events".
var ErrNoEvents = errors.New(`tooling.json has no "events"`)

// Outbox returns the project's events.
func (s *Service) Outbox() events.Outbox { return events.Outbox{DB: s.DB, Project: s.Name} }

func (s *Service) eventSettings(ctx context.Context) (*project.Events, error) {
	if s.Simulation.Offline() {
		return nil, errNoSimulatedEvents()
	}
	written, err := s.Catalog.Events(ctx)
	if err == nil && written == nil {
		err = fault.New(fault.Config, "%w", ErrNoEvents)
	}
	if err != nil {
		return nil, err
	}
	return project.ParseEvents(written)
}

// EventReceiver returns where the project's events go, or why they can go nowhere.
func (s *Service) EventReceiver(ctx context.Context) (*events.Receiver, error) {
	settings, err := s.eventSettings(ctx)
	if err != nil {
		return nil, err
	}
	address, noURL := s.eventVariable(settings.URLEnv)
	secret, noSecret := s.eventVariable(settings.SecretEnv)
	if err := cmp.Or(noURL, noSecret); err != nil {
		return nil, err
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !project.Loopback(u.Hostname())) {
		e := fault.New(fault.Config, "%s does not hold an https URL", settings.URLEnv)
		return nil, fault.Hinted(e, "plain http is taken only on loopback")
	}
	return events.NewReceiver(u, secret)
}

func (s *Service) eventVariable(name string) (string, error) {
	value, err := s.Credentials.Variable(name)
	if err == nil && value == "" {
		e := fault.New(fault.Config, "%s, which events in tooling.json names, is not set or is errand's own", name)
		err = fault.Hinted(e, "set it in the environment or in the project's .env; the events wait until then")
	}
	return string(value), err
}

// ownVariables names the project's variables that hold secrets of errand's own.
func (s *Service) ownVariables() (names []string) {
	if rules, err := s.Rules().Load(); err == nil { // or else the guard stops every call
		names = append(names, rules.Approvals.WebhookEnv)
	}
	if settings, err := s.eventSettings(context.Background()); err == nil {
		names = append(names, settings.URLEnv, settings.SecretEnv)
	}
	return names
}

// BeginEvents readies the outbox of a project that has "events", and adds those that only a look finds.
// For any other it returns ErrNoEvents, and leaves the store alone.
func (s *Service) BeginEvents(ctx context.Context) error {
	if _, err := s.eventSettings(ctx); err != nil {
		return err
	}
	file, err := os.Stat(s.Project.Path(project.ToolingFile))
	if err != nil {
		return err
	}
	since := store.Time(file.ModTime().UnixMilli())
	if since > store.Now() { // another machine's clock dated it
		since = 0
	}
	if err := s.Outbox().Begin(ctx, since); err != nil {
		return err
	}
	return cmp.Or(journal.New(s.DB).Reap(ctx), runstore.ReapCancelled(ctx, s.DB))
}

// SendEvents posts the events that are due. BeginEvents comes first.
func (s *Service) SendEvents(ctx context.Context) (events.Report, error) {
	to, err := s.EventReceiver(ctx)
	if err != nil {
		return events.Report{}, err
	}
	return s.Outbox().Send(ctx, to, s.engine.Transport)
}

// eventSender is the goroutine that sends events. It runs only while the project has "events".
type eventSender struct {
	mu sync.Mutex
	// open is nil until FollowEvents, and ends with StopEvents.
	open    context.Context
	stop    context.CancelFunc
	trouble func(error)
	running bool
	done    sync.WaitGroup
}

// FollowEvents has events sent in the background until StopEvents or Close. It is for a process that lives long.
// trouble, if not nil, is told when they begin to fail, or fail in a new way.
func (s *Service) FollowEvents(trouble func(error)) {
	if s.Project == nil || s.Simulation.Offline() {
		return
	}
	s.sender.mu.Lock()
	s.sender.open, s.sender.stop = context.WithCancel(context.Background())
	s.sender.trouble = trouble
	s.sender.mu.Unlock()
	s.wakeEvents()
}

// wakeEvents starts the sender if it is wanted. Each call and question does this, since "events" may be new.
func (s *Service) wakeEvents() {
	e := &s.sender
	e.mu.Lock()
	open, idle := e.open, e.open != nil && !e.running
	e.mu.Unlock()
	if !idle {
		return
	}
	if written, _ := s.Catalog.Events(open); written == nil { // a call reports a fault in the file
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.running && open.Err() == nil {
		e.running = true
		e.done.Go(func() {
			s.keepSending(open, e.trouble)
			e.mu.Lock()
			defer e.mu.Unlock()
			e.running = false
		})
	}
}

func (s *Service) keepSending(open context.Context, trouble func(error)) {
	ctx, cancel := wait.Outlive(open, lastEvents)
	defer cancel()
	var begun time.Time
	for told := ""; ctx.Err() == nil; wait.For(open, eventsPoll) {
		last := open.Err() != nil
		var r events.Report
		var err error
		if time.Since(begun) >= reapEvery {
			if err = s.BeginEvents(ctx); err == nil {
				begun = time.Now()
			}
		}
		if err == nil {
			r, err = s.SendEvents(ctx)
		}
		if err == nil && r.Failed > 0 {
			err = errors.New("the receiver did not take an event: " + r.Error)
		}
		switch {
		case last || errors.Is(err, ErrNoEvents):
			return
		case err != nil && err.Error() != told && trouble != nil:
			told = err.Error()
			trouble(err)
		case err == nil && r.Sent > 0:
			told = ""
		}
	}
}

// StopEvents ends what FollowEvents began, within about a second.
func (s *Service) StopEvents() {
	s.sender.mu.Lock()
	if s.sender.stop != nil {
		s.sender.stop()
	}
	s.sender.mu.Unlock()
	s.sender.done.Wait()
}
