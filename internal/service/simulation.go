package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/engine/simcall"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/simulation"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tape"
)

// standInEndpoint is that of a simulated call whose integration has none.
const standInEndpoint = "https://provider.invalid"

// openStores gives simulated calls a store of their own, on this machine whatever the real one is. Nothing that
// decides on a real call can then see their records, nor they its.
func (s *Service) openStores(database string) {
	s.Accounts, s.scratch = store.At(s.Home, database), store.NewScratch(simulation.Folder(s.Home))
	s.DB, s.State = s.Accounts, s.Home
	if s.Simulation.Offline() {
		s.DB, s.State = s.scratch, simulation.Folder(s.Home)
	}
}

// simulate puts a test's protocol before the real ones.
func (s *Service) simulate(real func(*tool.Tool, simcall.Around) engine.Protocol) {
	s.simulator = &simcall.Protocol{Settings: s.Simulation, Counts: s.counts(), Real: real, Servers: s.Servers}
	if path := cmp.Or(s.Simulation.Record, s.Simulation.Replay); path != "" {
		s.simulator.Tape = &tape.File{Path: path}
	}
	s.engine.Protocol = func(*catalog.Entry) engine.Protocol { return s.simulator }
	if s.Simulation.Offline() {
		s.engine.Credentials, s.engine.Transport = simcall.NoCredentials{Resolver: s.Credentials}, simcall.NoNetwork{}
		s.Catalog.StandInEndpoint = standInEndpoint
	}
}

func markSimulated(answer *api.Answer) {
	if answer.Result != nil {
		answer.Result.Simulated = true
	}
	if answer.Err != nil {
		e := *answer.Err // another call may have the same one
		e.Simulated, answer.Err = true, &e
	}
}

func (s *Service) counts() simulation.Counts {
	return simulation.Counts{DB: s.scratch, Project: s.Project.Root}
}

// CheckSimulation returns why no call can be made under the variables of a test, or nil.
func (s *Service) CheckSimulation(ctx context.Context) (err error) {
	if s.simulator == nil {
		return nil
	}
	if s.Simulation.Record != "" {
		err = s.simulator.Tape.CheckWritable()
	} else if s.Simulation.Replay != "" {
		_, _, err = s.simulator.Tape.Load()
	}
	if err != nil || len(s.Simulation.Faults) == 0 || s.faultsFit.Load() {
		return err
	}
	listing, err := s.Catalog.List(ctx)
	if err != nil {
		return err
	}
	var ids []string
	for _, b := range listing.Tools {
		if !slices.Contains([]string{catalog.WorkflowMethod, catalog.ScriptMethod}, b.Method) {
			ids = append(ids, b.ID)
		}
	}
	err = cmp.Or(s.simulator.CheckMode(listing.Mode), s.Simulation.Faults.Check(ids))
	s.faultsFit.Store(err == nil)
	return err
}

// Simulated is what a test's provider has seen since the last reset.
type Simulated struct {
	// Variables are those of the four that the process has.
	Variables []string                    `json:"variables"`
	Tools     map[string]simulation.Tally `json:"tools"`
}

// ShowSimulation returns the counts of the caller's tools. They are of every tenant, so a tenant is shown none.
func ShowSimulation() Op[struct{}, Simulated] {
	return newOp("GET /v1/simulation", func(ctx context.Context, v view, _ struct{}) (Simulated, error) {
		out := Simulated{Variables: v.Simulation.Names(), Tools: map[string]simulation.Tally{}}
		if v.caller.Tenant != "" || !v.scratch.Exists() {
			return out, nil
		}
		all, err := v.counts().Tallies(ctx)
		for id, tally := range all {
			if v.Catalog.Reaches(ctx, id) {
				out.Tools[id] = tally
			}
		}
		return out, err
	})
}

// ResetSimulation forgets every simulated record and count under the home. It never touches a real one.
func ResetSimulation() Op[struct{}, struct{}] {
	return newOp("POST /v1/simulation/reset", func(ctx context.Context, v view, _ struct{}) (struct{}, error) {
		if !v.scratch.Exists() {
			return struct{}{}, nil
		}
		return struct{}{}, v.scratch.Empty(ctx)
	})
}

// errNoSimulatedEvents stands for ErrNoEvents, since no receiver is to hear of a call that was never made.
func errNoSimulatedEvents() error {
	e := fault.Because(fault.New(fault.Config, "no events are sent while calls are simulated"), ErrNoEvents)
	return fault.Hinted(e, "unset %s and %s", simulation.DemoVariable, simulation.ReplayVariable)
}
