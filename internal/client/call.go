package client

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

const (
	silenceLimit = 4 * Heartbeat
	// After an interrupt, the server has this long to say how the call ended.
	interruptGrace = 3 * time.Second
)

// exchange is one call, over as many connections as it takes.
type exchange struct {
	*Client
	caller api.Caller
	route  string
	call   Call
	// fresh means that no earlier call has had its request id.
	fresh bool
	files []string
	body  download

	// receipt is the id by which the answer is to be acknowledged, if the server awaits that.
	receipt   string
	stopBatch *fault.Error
}

func (c *Client) newExchange(route string, caller api.Caller, req api.Request) *exchange {
	x := &exchange{Client: c, caller: caller, route: route, body: download{home: c.home}}
	x.call, x.fresh = Call{Request: req, Confined: caller.Confined}, req.RequestID == "" || req.NewID
	if req.RequestID == "" {
		x.call.RequestID = rand.Text()
	}
	if req.Output != "" {
		x.call.Reply = asFile
	} else if req.Raw != nil {
		x.call.Reply, x.body.raw = AsRaw, req.Raw
	}
	return x
}

// run makes the call, and returns the result's JSON.
//
// A connection that breaks is made again, to any replica, with the same request
// id, by which the journal repeats no write. Ending ctx asks the server to end
// the call, and still waits for its outcome.
func (x *exchange) run(ctx context.Context) (json.RawMessage, error) {
	doubt, until := false, time.Time{}
	for n := 0; ; n++ {
		began := time.Now()
		last, s := x.try(ctx)
		if s == nil {
			x.receipt = last.Acknowledge
		}
		switch {
		case s != nil:
		case last.Result != nil:
			return last.Result, nil
		case x.addFiles(last.MissingFiles):
			x.fresh = x.fresh && last.Error.RunID == "" // a run may have written before it needed the file
			continue
		default:
			x.stopBatch = last.StopBatch
			if !doubt || coversEarlierTries(last.Error) {
				return nil, last.Error
			}
			s = &tryFailure{Error: last.Error, final: !last.Error.Retryable}
		}
		switch lost := s.doubt && x.route == Exec; {
		case lost && (!doubt || time.Since(began) > Heartbeat): // a call that waits for days may lose many connections
			doubt, until, n = true, time.Now().Add(longRetries), 0
			x.call.Again = false // permission to repeat a write is for once, and may have been used
		case until.IsZero():
			until = time.Now().Add(briefRetries)
		}
		if s.final || !x.body.rewind() || !pause(ctx, n, until) {
			return nil, x.giveUp(ctx, s.Error, doubt)
		}
	}
}

// coversEarlierTries reports whether an error is also true of an earlier try under
// the same request id: it is, if this try got as far as the journal.
func coversEarlierTries(e *fault.Error) bool {
	return e.Outcome != fault.Failed || e.CallID != "" || e.RunID != "" || e.ApprovalID != "" || e.Earlier != nil
}

func (x *exchange) giveUp(ctx context.Context, e *fault.Error, doubt bool) error {
	if ctx.Err() != nil {
		e = fault.From(context.Canceled, fault.Cancelled)
	}
	if ctx.Err() == nil && e.Category != fault.Validation { // every other line would fare the same
		x.stopBatch = new(*e)
	}
	if e.Outcome == "" || x.fresh && !doubt { // or else the server may know what became of this request id
		e.Outcome = fault.Failed
	}
	if doubt && e.Outcome != fault.Succeeded {
		e.Outcome, e.Retryable = fault.Unknown, false
		e.Message += "; the server may have made the call"
		e.Hint = "`errand calls list` tells how a write ended. Running the same call again, with no --again, does not " +
			"repeat it: it gets the result, or is refused"
		e.Actions = []fault.Action{{Do: fault.Retry}}
	}
	return e
}

// try sends the call once, and returns its last frame.
func (x *exchange) try(caller context.Context) (*Frame, *tryFailure) {
	if caller.Err() != nil {
		return nil, final(caller.Err())
	}
	ctx, abort := context.WithCancelCause(context.WithoutCancel(caller))
	defer abort(nil)
	silence := time.AfterFunc(silenceLimit, func() { abort(errors.New("it fell silent")) })
	defer silence.Stop()
	var connected atomic.Bool
	defer context.AfterFunc(caller, func() {
		if connected.Load() {
			x.interrupt(ctx)
		}
		abort(context.Canceled)
	})()
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})

	text, err := doc.Encode(x.call)
	if err != nil {
		return nil, final(err)
	}
	header, body := http.Header{"Accept": {Stream}, "Content-Type": {"application/json"},
		Receipts: {"1"}}, io.Reader(bytes.NewReader(text))
	var upload *upload
	if len(x.files) > 0 {
		upload = x.upload(caller, text, func() { silence.Reset(silenceLimit) })
		defer upload.Close()
		header["Content-Type"], body = []string{upload.contentType}, upload
	}
	resp, s := x.send(traced, http.MethodPost, strings.TrimPrefix(x.route, "POST "), header, body)
	if s != nil {
		return nil, upload.explain(s)
	}
	defer resp.Body.Close()
	return x.read(ctx, resp.Body, silence)
}

func (x *exchange) read(ctx context.Context, stream io.Reader, silence *time.Timer) (*Frame, *tryFailure) {
	for frames := bufio.NewReader(idleTimeoutReader{stream, silence}); ; {
		f, err := readFrame(frames)
		if err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return nil, x.broken(err, true)
		}
		switch {
		case f.Result != nil || f.Error != nil:
			_, _ = io.Copy(io.Discard, idleTimeoutReader{stream, silence}) // so that the connection can be used again
			return &f, nil
		case f.Event != nil && x.call.OnEvent != nil:
			e := f.Event
			delay := time.Duration(e.DelayMS) * time.Millisecond
			x.call.OnEvent(api.Event{Type: e.Type, Attempt: e.Attempt, MaxRetries: e.MaxRetries, Delay: delay, Reason: e.Reason})
		case f.Body != nil:
			if _, err := x.body.Write(f.Body); err != nil { // only a success has its body sent
				e := fault.New(fault.Internal, "the call succeeded, but its reply could not be passed on: %w", err)
				e.Outcome = fault.Succeeded
				return &Frame{Error: e}, nil
			}
		}
	}
}

func readFrame(frames *bufio.Reader) (f Frame, err error) {
	line, err := frames.ReadBytes('\n')
	if err != nil {
		return f, err
	}
	result, err := doc.UnmarshalAround(line, "result", &f)
	f.Result = result
	return f, err
}

// idleTimeoutReader times only the wait for the server, and not what the caller does with a frame.
type idleTimeoutReader struct {
	io.Reader
	silence *time.Timer
}

func (l idleTimeoutReader) Read(p []byte) (int, error) {
	l.silence.Reset(silenceLimit)
	defer l.silence.Stop()
	return l.Reader.Read(p)
}

// interrupt asks for the call to end, and returns when its try has, or it is too late.
func (x *exchange) interrupt(try context.Context) {
	ctx, cancel := context.WithTimeout(try, interruptGrace)
	defer cancel()
	if x.ask(ctx, Interrupt, Interruption{x.call.RequestID}, &struct{}{}, true, interruptGrace) == nil {
		<-ctx.Done()
	}
}
