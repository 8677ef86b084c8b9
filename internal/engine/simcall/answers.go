package simcall

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/engine/mcpcall"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/simulation"
	"github.com/errand/errand/internal/tape"
)

// Around returns the transport to use in place of a request's own.
type Around = func(http.RoundTripper) http.RoundTripper

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// play has the tool's own protocol judge these replies: any redirects, and then the last.
func (p *Protocol) play(
	ctx context.Context, a *engine.Attempt, messages []tape.Message,
) (*engine.Reply, *engine.AttemptFailure) {
	if a.Entry.Tool.Method == tool.MethodMCP {
		return p.Servers.Given(ctx, a, mcpcall.Answer(messages[len(messages)-1]))
	}
	transport := roundTripper(func(req *http.Request) (*http.Response, error) {
		if req.Body != nil {
			req.Body.Close()
		}
		m := messages[0]
		if len(messages) > 1 {
			messages = messages[1:]
		}
		return &http.Response{StatusCode: m.Status, Header: m.Header, Request: req,
			ContentLength: int64(len(m.Body)), Body: io.NopCloser(bytes.NewReader(m.Body))}, nil
	})
	return p.Real(a.Entry.Tool, func(http.RoundTripper) http.RoundTripper { return transport }).Attempt(ctx, a)
}

// leave records a request that goes nowhere.
func leave(ctx context.Context, a *engine.Attempt) (*url.URL, func(*engine.Reply, bool), *engine.AttemptFailure) {
	wire, err := a.Encode()
	if err != nil {
		return nil, nil, unsent(err)
	}
	done, held := a.Leaving(ctx, wire.Method, wire.URL, 0)
	return wire.URL, done, held
}

// example answers as --demo does. No signal judges the reply, since an example may fill in the fields of an error.
func example(ctx context.Context, a *engine.Attempt) (*engine.Reply, *engine.AttemptFailure) {
	demo, err := a.Engine.Catalog.Demo(ctx, a.Entry.Tool.ID)
	if err != nil && fault.From(err, fault.Internal).Category != fault.NotFound { // a poll may have no tool
		return nil, unsent(err)
	}
	to, done, held := leave(ctx, a)
	if held != nil {
		return nil, held
	}
	r := a.NewReply(cmp.Or(demo.Status, http.StatusOK), http.Header{"Content-Type": {"application/json"}})
	r.URL, r.Body, r.Example = to, demo.Data, true
	done(r, true)
	return r, nil
}

// noReply is a request that left and got no answer. Its caller cannot tell whether it arrived.
func noReply(
	ctx context.Context, a *engine.Attempt, category fault.Category, why string,
) (*engine.Reply, *engine.AttemptFailure) {
	_, done, held := leave(ctx, a)
	if held != nil {
		return nil, held
	}
	done(nil, true)
	return nil, unanswered(category, why)
}

func unanswered(category fault.Category, why string) *engine.AttemptFailure {
	return &engine.AttemptFailure{Err: fault.New(category, "%s", why), Reason: why, Arrival: engine.Maybe,
		Transient: true, Outage: true}
}

// loseReply lets the provider have the request, in an attempt of which the call learns only that it left.
func loseReply(ctx context.Context, a *engine.Attempt, provider send) (*engine.Reply, *engine.AttemptFailure) {
	unseen, call, left := *a, *a.Call, false
	call.Request.Raw, unseen.Call = nil, &call
	unseen.Leaving = func(
		ctx context.Context, method string, to *url.URL, hop int,
	) (func(*engine.Reply, bool), *engine.AttemptFailure) {
		if hop > 0 { // it is the redirect that was lost
			return nil, &engine.AttemptFailure{Err: fault.New(fault.Network, "not followed"), Arrival: engine.Maybe}
		}
		done, held := a.Leaving(ctx, method, to, hop)
		return func(_ *engine.Reply, sent bool) {
			left = sent
			done(nil, sent)
		}, held
	}
	r, f := provider(ctx, &unseen)
	if !left {
		return nil, f
	}
	if r.Discard(); f != nil {
		f.Reply.Discard()
	}
	return nil, unanswered(fault.Network, "the reply was lost, as "+simulation.FaultsVariable+" asks")
}
