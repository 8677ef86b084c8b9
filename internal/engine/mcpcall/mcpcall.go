// Package mcpcall makes one attempt of a call to an MCP server, in a session that it keeps.
// MCP has no idempotency, so whatever may have reached a tool is never sent again from here.
package mcpcall

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// progressGap is the least time between two reports of progress to the caller.
const progressGap = 250 * time.Millisecond

// attempt is one call of a tool.
type attempt struct {
	*engine.Attempt
	pool   *Pool
	server Server
	target *url.URL
	args   json.RawMessage
	// silence ends the attempt after http_timeout_ms with no word of progress. It is nil if there is no limit.
	silence  *time.Timer
	reported time.Time
	// observe may be nil.
	observe func(Answer)
}

func (p *Pool) newAttempt(call *engine.Attempt) (*attempt, *engine.AttemptFailure) {
	wire, err := call.Encode()
	if err != nil {
		return nil, &engine.AttemptFailure{Err: fault.From(err, fault.Internal)}
	}
	return &attempt{Attempt: call, pool: p, target: wire.URL, args: doc.Marshal(wire.Preview()), server: Server{
		Integration: call.Entry.Integration, Endpoint: call.Endpoint,
		Credential: call.Credential(), Account: call.Account(), Certificate: call.Certificate(),
	}}, nil
}

// Attempt implements engine.Protocol.
func (p *Pool) Attempt(ctx context.Context, call *engine.Attempt) (*engine.Reply, *engine.AttemptFailure) {
	return p.Observed(ctx, call, nil)
}

// Observed is Attempt that also gives the server's answer, if there is one, to observe.
func (p *Pool) Observed(
	ctx context.Context, call *engine.Attempt, observe func(Answer),
) (*engine.Reply, *engine.AttemptFailure) {
	a, f := p.newAttempt(call)
	if f != nil {
		return nil, f
	}
	a.observe = observe
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit := call.Policy.HTTPTimeout.Duration(); limit > 0 {
		a.silence = time.AfterFunc(limit, func() { cancel(&fault.TimeoutCause{Name: "http_timeout_ms", Limit: limit}) })
		defer a.silence.Stop()
	}
	r, f := a.try(ctx)
	if f != nil && errors.Is(f.Err, errForgotten) { // no tool saw it, and a new session is how the protocol goes on
		f.Reply.Discard()
		r, f = a.try(ctx)
	}
	if f != nil {
		a.complete(f)
	}
	return r, f
}

// try is one request, in a session that it may have to open.
func (a *attempt) try(ctx context.Context) (*engine.Reply, *engine.AttemptFailure) {
	s, f := a.session(ctx)
	if s != nil {
		defer a.pool.release(s)
	}
	if f != nil && f.Unrelated {
		return nil, f
	}
	done, held := a.Leaving(ctx, tool.MethodMCP, a.target, 0)
	if held != nil {
		return nil, held
	}
	if f != nil { // the audit has a row for a server that could not be reached
		done(f.Reply, false)
		f.Arrival = engine.Unsent
		return nil, f
	}
	result, o, err := s.call(ctx, &sdk.CallToolParams{Name: a.Entry.Tool.OperationID, Arguments: a.args}, a.progress)
	if a.observe != nil {
		if answer, ok := answerOf(result, err, o); ok {
			a.observe(answer)
		}
	}
	if err != nil {
		f = s.judge(ctx, err, o)
		done(f.Reply, o.sent)
		return nil, f
	}
	r := a.reply(result)
	done(r, true)
	if f := a.judgeResult(result, r); f != nil {
		return nil, f
	}
	return r, nil
}

// session returns an open session whose server still has the tool as it was imported. Any that is returned must be
// released.
func (a *attempt) session(ctx context.Context) (*session, *engine.AttemptFailure) {
	for {
		s, err := a.pool.take(a.server, a.Request.Tenant)
		if err != nil {
			return nil, notSent(err)
		}
		select {
		case s.busy <- struct{}{}:
		case <-ctx.Done():
			return s, notSent(fault.Stopped(ctx))
		}
		if s.broken.Load() { // it failed the caller ahead
			<-s.busy
			a.pool.release(s)
			continue
		}
		f := a.ready(ctx, s)
		<-s.busy
		return s, f
	}
}

func (a *attempt) ready(ctx context.Context, s *session) *engine.AttemptFailure {
	i, t := a.Entry.Integration, a.Entry.Tool
	err := s.useCredential(a.server)
	if err == nil && s.client == nil && a.server.starts() {
		err = a.Credentials.MayStart(ctx, i, a.Endpoint)
	}
	if err != nil {
		return notSent(err)
	}
	if s.client == nil {
		if f := s.open(ctx); f != nil {
			a.pool.retire(s)
			return f
		}
	}
	// A difference is looked at afresh, since the tool may have been imported again.
	if s.changed.Load() || time.Since(s.listed) > listLife || s.digests[t.OperationID] != t.Digest {
		if _, f := s.list(ctx); f != nil {
			return f
		}
	}
	what := "has changed"
	switch s.digests[t.OperationID] {
	case t.Digest:
		return nil
	case "":
		what = "is gone"
	}
	e := fault.New(fault.NotFound, "%s was not called: its definition at %s %s since it was imported",
		t.ID, s.name(), what)
	return notSent(fault.Hinted(e,
		"run `errand get %s`, check it with `errand info %s`, then run `errand add %[2]s`", i.Provider, t.ID))
}

// notSent is a call that errand itself did not send.
func notSent(err error) *engine.AttemptFailure {
	e := fault.From(err, fault.Config)
	return &engine.AttemptFailure{Err: e, Reason: e.Message, Arrival: engine.Unsent, Unrelated: true}
}

func (a *attempt) progress(p *sdk.ProgressNotificationParams) {
	if a.silence != nil {
		a.silence.Reset(a.Policy.HTTPTimeout.Duration())
	}
	if time.Since(a.reported) < progressGap {
		return
	}
	a.reported = time.Now()
	text := fmt.Sprintf("the tool is at %v", p.Progress)
	if p.Total > 0 {
		text += fmt.Sprintf(" of %v", p.Total)
	}
	if p.Message != "" {
		text += fmt.Sprintf(": %.200q", a.Secrets.String(p.Message))
	}
	a.Notify(api.Event{Type: "wait", Reason: text})
}

// complete applies the call's settings and secrets to a failure.
func (a *attempt) complete(f *engine.AttemptFailure) {
	r := f.Reply
	if r == nil {
		return
	}
	r.Body = a.Secrets.Bytes(r.Body)
	if r.Status != http.StatusOK && !errors.Is(f.Err, errForgotten) {
		f.Transient = a.retried(r.Status)
	}
	if placed := a.Entry.Placement(); f.Err.Hint == "" && f.Err.Category == fault.Auth && placed != nil &&
		placed.Type == tool.AuthNone {
		f.Err.Hint = "sign in with `" + a.signIn() + "`"
	}
	if scopes := scopesWanted(r); scopes != "" {
		f.Err.Hint = "sign in again with more access: `" + a.signIn() + " --scope " + scopes + "`"
	}
}
