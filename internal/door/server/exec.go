package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"go.opentelemetry.io/otel/propagation"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/remote"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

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
	last client.Frame
	// worded, if set, is the call's error as a model is told it.
	worded    json.RawMessage
	departure remote.Departure
}

func (s *Server) serveCall(run func(context.Context, *served) error) http.HandlerFunc {
	read := func(c *served, r *http.Request) (client.Call, error) {
		asked, err := c.files.readCall(r, s.opts.MaxUpload)
		if err == nil {
			err = asked.Check()
		}
		return asked, err
	}
	return func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, read, run) }
}

func (s *Server) serve(
	w http.ResponseWriter, r *http.Request,
	read func(*served, *http.Request) (client.Call, error), run func(context.Context, *served) error,
) {
	c, p := &served{watch: s.watch, files: scratch{home: s.service.Home}}, access.From(r.Context())
	defer c.files.remove()
	asked, err := read(c, r)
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
	ctx, c.departure.Cancel = context.WithCancelCause(ctx)
	defer c.departure.Cancel(nil)
	defer context.AfterFunc(r.Context(), c.departure.Gone)()
	defer context.AfterFunc(s.open, c.departure.Draining)()
	defer context.AfterFunc(s.life, func() { c.departure.Cancel(remote.ErrLeft) })()
	defer s.interrupts.expect(c, interruptID(p, asked.RequestID))()
	if r.Header.Get(client.Receipts) != "" { // an earlier release names no receipt, and its clients must guess
		w.Header().Set(client.Receipts, "1")
	}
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
	if c.frames && remote.Left(ctx, c.last.Error) {
		panic(http.ErrAbortHandler) // no verdict, so the client goes on with another replica
	}
	c.fail(c.last, c.worded)
}

func (c *served) prepare(asked client.Call, p access.Principal) error {
	tenant, err := p.Caller().TenantFor(asked.Tenant)
	if err != nil {
		return err
	}
	c.request, c.caller = asked.Request, p.Caller()
	c.request.Tenant, c.request.OnEvent = tenant, c.pause
	c.caller.Confined, c.caller.Model = p.Confined() || asked.Confined, asked.Confined
	c.caller.Files, c.caller.Observer = &c.files, c
	return nil
}

// Attempt implements api.Observer.
func (c *served) Attempt(ctx context.Context, row *audit.Attempt, write bool) func() {
	arrived, watched := c.departure.Attempt(write), c.watch.Attempt(ctx, row, write)
	return func() {
		watched()
		arrived()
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
	c.departure.Pause(e)
	// A client that has gone is noticed by its context.
	_ = c.send(client.Frame{Event: client.EventOf(e)})
}

// takeBody opens a result's body if that is in a file here, and leaves the result only the file's name.
func (c *served) takeBody(answer api.Answer) (api.Answer, *os.File) {
	result := answer.Result
	if answer.Err != nil || result.SavedTo == "" {
		return answer, nil
	}
	f, err := os.Open(result.SavedTo)
	if err != nil {
		return answer.Undelivered(errors.New("its reply is not on this replica's disk")), nil
	}
	isRead := tool.DefaultEffect(result.Request.Method) == tool.EffectRead
	if !answer.Receipt.Pending() && isRead && c.request.Key == "" { // no replay can ask for it
		c.files.made = append(c.files.made, result.SavedTo)
	}
	result.SavedTo = filepath.Base(result.SavedTo)
	return answer, f
}

// deliver sends shown for the answer's result, with its file if it has one, or returns the call's error.
// A write to a socket does not prove delivery, so the journal waits for the client's word if it will give one.
func (c *served) deliver(ctx context.Context, answer api.Answer, shown any, file *os.File) error {
	receipt := answer.Receipt
	if answer.Err != nil {
		c.last.StopBatch = answer.StopBatch
		if c.receipts {
			c.last.Acknowledge = receipt.ID
		} else { // if the client loses the refusal, its request id gets the same one
			receipt.Ack(ctx)
		}
		return answer.Err
	}
	var body io.Reader
	if file != nil {
		defer file.Close()
		body = file
	}
	// A client that takes no receipts acknowledges by the method alone.
	if c.receipts || tool.DefaultEffect(answer.Result.Request.Method) == tool.EffectWrite {
		_ = c.succeed(shown, body, receipt.ID) // a client that gets no result sends the call again
	} else if c.succeed(shown, body, "") == nil {
		receipt.Ack(ctx)
	}
	return nil
}

// answering is the route of a method of the service that makes a call.
func answering(method func(context.Context, api.Caller, api.Request) api.Answer) func(context.Context, *served) error {
	return func(ctx context.Context, c *served) error {
		answer, body := c.takeBody(method(ctx, c.caller, c.request))
		return c.deliver(ctx, answer, answer.Result, body)
	}
}

// rehearsing is the route of one that sends nothing.
func rehearsing[T any](
	method func(context.Context, api.Caller, api.Request) (T, error),
) func(context.Context, *served) error {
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
