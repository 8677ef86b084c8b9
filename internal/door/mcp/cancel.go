package mcp

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/errand/errand/internal/wait"
)

// grace is how long a write that is on the wire outlives its client's stream.
const grace = 2 * time.Second

// sessionless marks the context of a request that is cancelled by closing its stream.
type sessionless struct{}

// callContext returns the context of a call, which ends with the request.
//
// Without a session, a broken stream looks like a cancellation. Ending a write
// there and then would make it unknown, and the client's resend a matter for a
// person, so the attempt under way gets a moment to finish. The call must
// report each pause, since no further attempt may begin.
func (s *Server) callContext(asked context.Context, id string) (ctx context.Context, pause, cancel func()) {
	if asked.Value(sessionless{}) == nil || !s.writes(asked, id) {
		ctx, cancel = s.whileOpen(asked)
		return ctx, func() {}, cancel
	}
	var sending atomic.Bool
	ctx, cancel = s.whileOpen(httptrace.WithClientTrace(context.WithoutCancel(asked), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { sending.Store(true) },
	}))
	context.AfterFunc(asked, func() {
		if sending.Load() {
			wait.For(ctx, grace)
		}
		cancel()
	})
	return ctx, func() {
		if sending.Store(false); asked.Err() != nil {
			cancel()
		}
	}, cancel
}

func (d *Door) writes(ctx context.Context, id string) bool {
	if id == "" { // it resumes something, most likely a write
		return true
	}
	entry, err := d.service.Catalog.Lookup(ctx, id)
	if err != nil {
		return false
	}
	policy, err := entry.Policy()
	return err == nil && !policy.OnlyReads()
}
