package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"go.opentelemetry.io/otel/propagation"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

var errLeft = errors.New("the client or this replica is leaving")

// served is one client's call, and the api.Observer of it.
type served struct {
	*answer
	*watch
	caller  api.Caller
	request api.Request
	files   scratch
	// receipts means that the client acknowledges whatever it is asked to.
	receipts bool
	// last is the frame that the call ends with.
	last   client.Frame
	cancel context.CancelCauseFunc

	mu sync.Mutex
	// sending means that a write is on the wire, and waiting that the call is in a pause of unknown length.
	sending, waiting bool
	gone, draining   bool
	// writes counts those on the wire, since a script's other calls begin and pause beside them.
	writes int
}

// update ends a call that nobody should wait for here: the client sends it
// again. A write on the wire is left to finish, or it would be unknown for nothing.
func (c *served) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	if c.writes == 0 && (c.gone && !c.sending || c.draining && c.waiting) {
		c.cancel(errLeft)
	}
}

func (s *Server) serveCall(run func(context.Context, *served) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c, p := &served{watch: s.watch, files: scratch{home: s.service.Home}}, access.From(r.Context())
		defer c.files.remove()
		asked, err := c.files.readCall(r, s.opts.MaxUpload)
		if err == nil {
			err = c.prepare(asked, p)
		}
		if err != nil {
			e := fault.From(err, fault.Internal)
			s.setOutcome(r.Context(), e, p, asked)
			fail(w, e)
			return
		}
		if p.Tenant == "" { // or else guard has counted it
			leave, err := s.calls.countFor(p.Name, c.request.Tenant)
			if err != nil {
				e := fault.From(err, fault.Internal)
				s.setOutcome(r.Context(), e, p, asked)
				turnAway(w, e)
				return
			}
			defer leave()
		}
		ctx := s.watch.parents.Extract(context.WithoutCancel(r.Context()), propagation.HeaderCarrier(r.Header))
		ctx, c.caller.Present = store.For(ctx, p.Name, c.request.Tenant), r.Context()
		ctx, c.cancel = context.WithCancelCause(ctx)
		defer c.cancel(nil)
		defer context.AfterFunc(r.Context(), func() { c.update(func() { c.gone = true }) })()
		defer context.AfterFunc(s.open, func() { c.update(func() { c.draining = true }) })()
		defer context.AfterFunc(s.life, func() { c.cancel(errLeft) })()
		defer s.interrupts.expect(c, interruptID(p, asked.RequestID))()
		c.answer = newAnswer(w, r)
		defer c.close()
		if asked.Reply == client.AsRaw && c.frames {
			c.request.Raw = c.answer
		} else if asked.Reply != "" {
			err = c.outputToScratch()
		}
		c.receipts = c.frames && r.Header.Get(client.Receipts) != ""
		if err == nil {
			err = run(ctx, c)
		}
		if err == nil {
			return
		}
		c.last.Error, c.last.MissingFiles = fault.From(err, fault.Internal), c.files.missing
		if c.frames && c.last.Error.Category == fault.Cancelled && errors.Is(context.Cause(ctx), errLeft) {
			panic(http.ErrAbortHandler) // no verdict, so the client goes on with another replica
		}
		c.fail(c.last)
	}
}

func (c *served) prepare(asked client.Call, p access.Principal) error {
	tenant, err := p.Caller().TenantFor(asked.Tenant)
	switch {
	case err != nil:
		return err
	case asked.Code != "" && asked.Tool+asked.RunID+asked.Resume != "":
		return fault.New(fault.Validation, "a request with code names no tool, and nothing to resume")
	case (asked.Tool == "" && asked.Code == "") == (asked.RunID+asked.Resume == ""), asked.RunID != "" && asked.Resume != "":
		return fault.New(fault.Validation, "the request names no tool, or both a tool and a run or something else to resume")
	case asked.Reply != "" && asked.Reply != client.AsFile && asked.Reply != client.AsRaw:
		return fault.New(fault.Validation, "reply must be file or raw, not %q", asked.Reply)
	case len(asked.BatchID) > 64 || asked.Line < 0 || (asked.BatchID == "") != (asked.Line == 0):
		return fault.New(fault.Validation, "a line of a batch needs both its batch_id and its line, which counts from 1")
	}
	c.request, c.caller = asked.Request, p.Caller()
	c.request.Tenant, c.request.OnEvent = tenant, c.pause
	c.caller.Confined, c.caller.Model = p.Confined() || asked.Confined, asked.Confined
	c.caller.Files, c.caller.Observer = &c.files, c
	return nil
}

// Attempt implements api.Observer.
func (c *served) Attempt(ctx context.Context, row *audit.Attempt, write bool) func() {
	if !write {
		c.update(func() { c.sending, c.waiting = false, false })
		return c.watch.Attempt(ctx, row, write)
	}
	c.update(func() { c.sending, c.waiting, c.writes = true, false, c.writes+1 })
	ended := c.watch.Attempt(ctx, row, write)
	return func() {
		ended()
		c.update(func() { c.sending, c.writes = true, c.writes-1 }) // its outcome is yet to be recorded
	}
}

func (c *served) outputToScratch() error {
	f, err := c.files.create()
	if err != nil {
		e := fault.New(fault.Internal, "nothing was sent, since the reply could not be stored: %w", err)
		e.Outcome = fault.Failed
		return e
	}
	c.request.Output = f.Name()
	return f.Close()
}

func (c *served) pause(e api.Event) {
	c.update(func() { c.sending, c.waiting = false, e.Type == "wait" && e.Delay == 0 })
	// A client that has gone is noticed by its context.
	_ = c.send(client.Frame{Event: client.EventOf(e)})
}

// deliver sends a result, with its body if that is in a file here, or returns the call's error.
// A write to a socket does not prove delivery, so the journal waits for the client's word if it will give one.
func (c *served) deliver(ctx context.Context, answer api.Answer) error {
	result, receipt := answer.Result, answer.Receipt
	if answer.Err != nil {
		c.last.StopBatch = answer.StopBatch
		if c.receipts {
			c.last.Acknowledge = receipt.ID
		} else { // if the client loses the refusal, its request id gets the same one
			receipt.Ack(ctx)
		}
		return answer.Err
	}
	usual := tool.DefaultEffect(result.Request.Method)
	var body io.Reader
	if path := result.SavedTo; path != "" {
		f, err := os.Open(path)
		if err != nil {
			return answer.Undelivered(errors.New("its reply is not on this replica's disk")).Err
		}
		defer f.Close()
		if !receipt.Pending() && usual == tool.EffectRead && c.request.Key == "" { // no replay can ask for it
			c.files.made = append(c.files.made, path)
		}
		body, result.SavedTo = f, filepath.Base(path)
	}
	if c.receipts || usual == tool.EffectWrite { // a client that takes no receipts acknowledges by the method alone
		_ = c.succeed(result, body, receipt.ID) // a client that gets no result sends the call again
	} else if c.succeed(result, body, "") == nil {
		receipt.Ack(ctx)
	}
	return nil
}

// answering is the route of a method of the service that makes a call.
func answering(method func(context.Context, api.Caller, api.Request) api.Answer) func(context.Context, *served) error {
	return func(ctx context.Context, c *served) error { return c.deliver(ctx, method(ctx, c.caller, c.request)) }
}

// rehearsing is the route of one that sends nothing.
func rehearsing[T any](method func(context.Context, api.Caller, api.Request) (T, error)) func(context.Context, *served) error {
	return func(ctx context.Context, c *served) error {
		result, err := method(ctx, c.caller, c.request)
		if err != nil {
			return err
		}
		return c.succeed(result, nil, "")
	}
}

// place has the client upload a line's files, without which its write cannot be identified.
func (s *Server) place(ctx context.Context, c *served) error {
	write, err := s.service.Place(ctx, c.caller, c.request)
	switch {
	case err != nil:
		return err
	case len(c.files.missing) > 0:
		return fault.New(fault.Validation, "a file that the arguments name was not uploaded")
	}
	return c.succeed(write, nil, "")
}
