package simcall

import (
	"context"
	"fmt"
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/simulation"
	"github.com/errand/errand/internal/tape"
)

// describe returns an attempt as a tape has it, and what takes the secrets out of its reply.
func describe(ctx context.Context, a *engine.Attempt) (*tape.Exchange, *tape.Scrubber, error) {
	wire, secrets, err := a.Masked(ctx, tape.Any)
	if err != nil {
		return nil, nil, err
	}
	req, err := wire.Request(ctx)
	if err != nil {
		return nil, nil, err
	}
	for name := range req.Header {
		if req.Header.Get(name) == tape.Any {
			req.Header.Del(name)
		}
	}
	scrubber := &tape.Scrubber{Secrets: secrets, Origin: originOf(a)}
	if a.Entry.Tool.Method == tool.MethodMCP { // where its server is says nothing of the call
		req.URL.Path, req.URL.RawPath, req.URL.RawQuery = "", "", ""
	}
	x := &tape.Exchange{Tool: a.Entry.Tool.ID, Tenant: a.Request.Tenant}
	x.Request, err = scrubber.Describe(req)
	return x, scrubber, err
}

func originOf(a *engine.Attempt) string {
	wire, err := a.Encode()
	if err != nil || a.Entry.Tool.Method == tool.MethodMCP {
		return ""
	}
	return wire.URL.Scheme + "://" + wire.URL.Host
}

// writeBegan returns when the write began that an attempt is to confirm, or zero.
func writeBegan(ctx context.Context, a *engine.Attempt) time.Time {
	if id := a.Confirms(); id != "" {
		if write, _, _ := journal.New(a.DB).Get(ctx, id); write != nil { // without it the tape's times stay as they are
			return write.StartedAt.Time()
		}
	}
	return time.Time{}
}

// replies are those that a tape has for one request.
type replies struct {
	file   string
	tape   *tape.Tape
	asked  *tape.Exchange
	places []int
	// name is that of their counts, which begin again when the tape changes.
	name   string
	chosen *tape.Exchange
}

// The counts of a request's replies.
const (
	used = "replies used"
	lost = "replies lost"
)

func (p *Protocol) find(ctx context.Context, a *engine.Attempt) (*replies, error) {
	t, version, err := p.Tape.Load()
	if err != nil {
		return nil, err
	}
	asked, _, err := describe(ctx, a)
	if err != nil {
		return nil, err
	}
	places := t.Find(asked)
	return &replies{file: p.Tape.Path, tape: t, asked: asked, places: places,
		name: journal.Hash(p.Tape.Path, version, fmt.Sprint(places))}, nil
}

// next chooses the first reply that is not used up, or says why the request is a miss. The last one serves again for
// all but a new write, and for that too if it was lost: the test then counts a second effect.
func (r *replies) next(counter *simulation.Counter, a *engine.Attempt) error {
	miss := func(hint, format string, args ...any) error {
		return fault.Hinted(fault.New(fault.Config, "the tape %s has no reply for %s: %s", r.file, r.asked,
			fmt.Sprintf(format, args...)), "%s", hint)
	}
	if len(r.places) == 0 {
		return miss("record the call with "+simulation.RecordVariable+`, or put "`+tape.Any+
			`" on the tape for a value that changes`, "%s", r.tape.Nearest(r.asked))
	}
	n, last := counter.Get(used, r.name), len(r.places)-1
	if n > last+counter.Get(lost, r.name) && a.Policy.Effect == tool.EffectWrite && !a.InDoubt {
		return miss("to play the tape from its start, run `errand simulation reset`",
			"this write has been made as often as it was recorded, last at exchanges[%d]", r.places[last])
	}
	place := r.places[min(n, last)]
	if r.chosen = r.tape.Exchanges[place]; r.chosen.NoReply == tape.TooLarge {
		return miss("record a smaller reply", "that of exchanges[%d] was over the limit of %d MiB", place, tape.MaxBody>>20)
	}
	return nil
}

// use moves on to the next reply, if the provider gets the request.
func (r *replies) use(counter *simulation.Counter, a *engine.Attempt, met simulation.Fault) {
	switch {
	case met.Kind == "":
		counter.Add(used, r.name)
	case met.Kind == simulation.LoseReply && !isAskedAgain(a, met):
		counter.Add(used, r.name)
		counter.Add(lost, r.name)
	}
}

func (p *Protocol) replay(x *tape.Exchange) send {
	return func(ctx context.Context, a *engine.Attempt) (*engine.Reply, *engine.AttemptFailure) {
		switch x.NoReply {
		case tape.Lost:
			return noReply(ctx, a, fault.Network, "the reply was lost, as on the tape")
		case tape.Timeout:
			return noReply(ctx, a, fault.Timeout, "no reply came in time, as on the tape")
		}
		return p.play(ctx, a, x.Messages(originOf(a), writeBegan(ctx, a)))
	}
}
