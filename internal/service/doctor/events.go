package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand/internal/events"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/screen"
)

// An event that nobody has tried to send is stuck after this long.
const eventsLate = time.Minute

// events says nothing of a project that asks for none.
func (e *exam) events(ctx context.Context) {
	s, err := service.Open(service.Options{Project: e.project, Home: e.Home, Database: store.URL()})
	if err != nil {
		return // the other checks have met the same fault
	}
	defer s.Close()
	if _, err = s.EventReceiver(ctx); errors.Is(err, service.ErrNoEvents) {
		return
	} else if err != nil {
		e.fault(Warn, fmt.Errorf("no event is sent: %w", err), "see docs/audit.md#events")
	}
	var b events.Backlog
	if e.stored {
		if b, err = s.Outbox().Backlog(ctx); err != nil {
			e.fault(Warn, err, "try again")
		}
	}
	waiting := fmt.Sprintf("%s not been delivered, the oldest since %s",
		screen.Count(b.Waiting, "event has", "events have"), b.Oldest)
	switch {
	case b.GivenUp > 0:
		e.add(Warn, fmt.Sprintf("%s, and errand has given up on %d: %s", waiting, b.GivenUp, b.Error),
			"mend the receiver, then run `errand events send`")
	case b.Error != "":
		e.add(Warn, waiting+": "+b.Error, "mend the receiver. They are tried again, or now by `errand events send`")
	case b.Waiting > 0 && store.Now().Sub(b.Oldest) > eventsLate:
		e.add(Warn, waiting+", and nothing is sending them", "run `errand events send`")
	}
	e.okUnlessFound("the receiver's URL and secret are set, and no event is stuck")
}
