// Package simcall is the engine.Protocol of a test: it answers from examples or a tape, records a tape, and makes
// requests fail. The real protocols still judge each reply, and the engine does not know the difference.
package simcall

import (
	"context"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/engine/mcpcall"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/simulation"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tape"
)

// Protocol stands before the real protocols.
type Protocol struct {
	Settings simulation.Settings
	Counts   simulation.Counts
	// Tape is the one that is recorded or replayed, or nil.
	Tape *tape.File
	// Real returns a tool's own protocol. Over HTTP, around is given the transport of each request, and may be nil.
	Real    func(t *tool.Tool, around Around) engine.Protocol
	Servers *mcpcall.Pool
}

// send is one way to make an attempt.
type send func(context.Context, *engine.Attempt) (*engine.Reply, *engine.AttemptFailure)

// CheckMode refuses faults for real calls in production.
func (p *Protocol) CheckMode(mode string) error {
	if len(p.Settings.Faults) == 0 || p.Settings.Offline() || mode == project.Sandbox {
		return nil
	}
	e := fault.New(fault.Config, "%s is set, and the project is in production mode", simulation.FaultsVariable)
	return fault.Hinted(e, "add %s=1 or %s=<file>, or use a project in sandbox mode", simulation.DemoVariable,
		simulation.ReplayVariable)
}

// Attempt implements engine.Protocol.
func (p *Protocol) Attempt(ctx context.Context, a *engine.Attempt) (*engine.Reply, *engine.AttemptFailure) {
	provider, met, err := p.choose(ctx, a)
	if err != nil {
		return nil, unsent(err)
	}
	provider = p.countingEffects(provider)
	switch met.Kind {
	case "":
		return provider(ctx, a)
	case simulation.LoseReply:
		return loseReply(ctx, a, provider)
	case simulation.Timeout:
		return noReply(ctx, a, fault.Timeout, "no reply came in time, as "+simulation.FaultsVariable+" asks")
	case simulation.Reset:
		return noReply(ctx, a, fault.Network, "the connection was reset, as "+simulation.FaultsVariable+" asks")
	}
	return p.play(ctx, a, []tape.Message{refusal(met.Status)})
}

// choose counts a request, and returns what stands for its provider and the fault that it meets, if any.
// A request that the tape lacks is an error before any fault, so that it leaves no write in doubt.
func (p *Protocol) choose(ctx context.Context, a *engine.Attempt) (provider send, met simulation.Fault, err error) {
	if err := p.CheckMode(a.Entry.Mode); err != nil {
		return nil, met, err
	}
	id := a.Entry.Tool.ID
	var found *replies
	if p.Settings.Replay != "" {
		if found, err = p.find(ctx, a); err != nil {
			return nil, met, err
		}
	}
	var miss error
	err = p.Counts.Update(ctx, func(counter *simulation.Counter) {
		if found != nil {
			if miss = found.next(counter, a); miss != nil {
				counter.Add(simulation.Missed, id)
				return
			}
		}
		counter.Add(simulation.Requests, id)
		if faults := p.Settings.Faults; len(faults) > 0 {
			met = faults.At(id, counter.Add("under "+faults.String(), id))
		}
		if met.Kind != "" {
			counter.Add(simulation.Faulted, id)
		}
		if found != nil {
			found.use(counter, a, met)
		}
	})
	switch {
	case err != nil:
		return nil, met, err
	case miss != nil:
		return nil, met, miss
	case found != nil:
		return p.replay(found.chosen), met, nil
	case p.Settings.Demo:
		return example, met, nil
	case p.Settings.Record != "" && !isAskedAgain(a, met):
		provider, err = p.recorder(ctx, a)
		return provider, met, err
	}
	return p.Real(a.Entry.Tool, nil).Attempt, met, nil
}

// isAskedAgain reports whether a reply is to be lost, of a request that gets the same reply when it is sent again.
// Such a reply is neither recorded nor used up, so one tape serves with the fault and without it.
func isAskedAgain(a *engine.Attempt, met simulation.Fault) bool {
	return met.Kind == simulation.LoseReply && (a.Policy.Effect != tool.EffectWrite || a.Keyed())
}

// countingEffects counts the writes that a provider applies. One is taken to honour any key that errand sends it.
func (p *Protocol) countingEffects(provider send) send {
	return func(ctx context.Context, a *engine.Attempt) (*engine.Reply, *engine.AttemptFailure) {
		r, f := provider(ctx, a)
		unanswered := f != nil && f.Reply == nil && f.Arrival == engine.Maybe
		if !a.Writes() || f != nil && a.Applied == nil && !unanswered {
			return r, f
		}
		id, once := a.Entry.Tool.ID, ""
		if a.Keyed() {
			once = a.Record.ProviderKey
		} else if a.Policy.Effect == tool.EffectIdempotent {
			once = a.ID
		}
		a.Warn(p.Counts.Update(store.Lingering(ctx), func(counter *simulation.Counter) {
			if once == "" || counter.Add("key", strings.Join([]string{id, a.Request.Tenant, once}, "\n")) == 1 {
				counter.Add(simulation.Applied, id)
			}
		}))
		return r, f
	}
}

// unsent is an attempt that errand itself held back.
func unsent(err error) *engine.AttemptFailure {
	e := fault.From(err, fault.Config)
	return &engine.AttemptFailure{Err: e, Reason: e.Message, Arrival: engine.Unsent, Unrelated: true}
}

func refusal(status int) tape.Message {
	return tape.Message{Status: status, Header: map[string][]string{"Content-Type": {"application/json"}},
		Body: fmt.Appendf(nil, `{"message":"%s asks for the status %d"}`, simulation.FaultsVariable, status)}
}
