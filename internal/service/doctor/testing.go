package doctor

import (
	"context"
	"strings"

	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/simulation"
)

// testing says nothing unless one of a test's variables is set.
func (e *exam) testing(ctx context.Context) {
	settings, err := simulation.FromEnv()
	if e.simulated = settings.Offline(); err == nil && settings.Active() {
		e.add(Warn, settings.Notice(), "outside a test, unset "+strings.Join(settings.Names(), " and "))
		var s *service.Service
		if s, err = service.Open(service.Options{Project: e.project, Home: e.Home}); err == nil {
			defer s.Close()
			err = s.CheckSimulation(ctx)
		}
	}
	if err != nil {
		e.fault(Fail, err, "see docs/testing.md")
	}
}
