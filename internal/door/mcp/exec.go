package mcp

import (
	"context"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/api"
)

// Clients give up on a request that stays silent, many after a minute.
const heartbeat = 15 * time.Second

// run makes a model's call, for as long as its request and the door last.
func (s *Server) run(asked context.Context, req *sdk.CallToolRequest, r api.Request) api.Answer {
	ctx, pause, cancel := s.callContext(asked, r.Tool)
	defer cancel()
	s.outbox.settle(ctx, r.Tool)
	report := r.OnEvent
	r.OnEvent = func(e api.Event) {
		pause()
		report(e)
	}
	caller := s.session.Caller
	caller.Present = asked
	return s.service.Exec(ctx, caller, r)
}

// reportProgress tells a client that asked to know how its request is going. Until stop, a silence is filled with idle.
func reportProgress(ctx context.Context, req *sdk.CallToolRequest, idle string) (report func(string), stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func(string) {}, func() {}
	}
	messages, step := make(chan string), 0.0
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for beats := time.Tick(heartbeat); ; {
			message, open := idle, true
			select {
			case message, open = <-messages:
			case <-beats:
			}
			if !open {
				return
			}
			step++
			// A client that has gone must not end the call from here.
			_ = req.Session.NotifyProgress(ctx,
				&sdk.ProgressNotificationParams{ProgressToken: token, Progress: step, Message: message})
		}
	})
	report = func(message string) {
		select {
		case messages <- message:
		case <-ctx.Done():
		}
	}
	return report, func() { close(messages); reporter.Wait() }
}
