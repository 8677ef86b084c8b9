// Package pipe is the child process of the SDKs. It serves errand-server's routes to its parent alone,
// over standard input and output, one message to a line:
//
//	→ 7 POST /v1/exec {"tool":…}     a route's pattern, and all its fields, those of the path too
//	→ 7 cancel
//	← 7 {"result":…}                 the frames of the server's stream
//
// The child first writes "0 {}". Until then it has read nothing.
package pipe

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/remote"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// A model's arguments are a string within the line, where escapes may double them.
	maxLine = 2*api.MaxArguments + 1<<20
	// Once the child is to end, a write on the wire has as long as a server's drain gives it.
	grace = 25 * time.Second
)

// Open returns the backend for one request. Unless it needs a project, that may have none.
type Open func(needsProject bool) (service.Backend, error)

type door struct {
	open   Open
	routes map[string]handler
	// present ends when the parent has gone, or the child is told to stop.
	present context.Context

	writing sync.Mutex
	out     *bufio.Writer

	mu       sync.Mutex
	running  map[string]*request
	handlers sync.WaitGroup
}

// Serve answers until in or ctx ends, and then lets the writes on the wire finish. Any other request gets no answer,
// and a parent that is still there sends it to the next child. If the backend is a server, forwards is set:
// that does the finishing, when it finds its client gone.
func Serve(ctx context.Context, open Open, forwards bool, in io.Reader, out io.Writer) {
	d := &door{open: open, routes: routes(), out: bufio.NewWriterSize(out, 64<<10), running: map[string]*request{}}
	present, leave := context.WithCancel(ctx)
	defer leave()
	d.present = present
	d.write("0", func(w io.Writer) error { return encode(w, client.Frame{}) })
	go func() { // a read cannot be interrupted, so it is left behind
		d.read(bufio.NewReaderSize(in, 64<<10))
		leave()
	}()
	<-present.Done()
	if forwards {
		return
	}
	d.each((*remote.Departure).Gone)
	defer time.AfterFunc(grace, func() { d.each(func(call *remote.Departure) { call.Cancel(remote.ErrLeft) }) }).Stop()
	d.handlers.Wait()
}

func (d *door) each(tell func(*remote.Departure)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range d.running {
		tell(&r.departure)
	}
}

// read drops a line that has no end, since its parent died while writing it.
func (d *door) read(in *bufio.Reader) {
	for {
		var line []byte
		for more := true; more; {
			part, err := in.ReadSlice('\n')
			if more = errors.Is(err, bufio.ErrBufferFull); err != nil && !more {
				return
			}
			if len(line) <= maxLine {
				line = append(line, part...)
			}
		}
		d.take(line)
	}
}

func (d *door) take(line []byte) {
	head, _, _ := bytes.Cut(line[:min(len(line), 200)], []byte(` {`))
	id, route, _ := bytes.Cut(bytes.TrimSpace(head), []byte(" "))
	d.mu.Lock()
	defer d.mu.Unlock()
	if string(route) == "cancel" {
		if r := d.running[string(id)]; r != nil {
			r.departure.Cancel(nil)
		}
		return
	} else if d.present.Err() != nil {
		return
	}
	r := &request{door: d, id: string(id), route: string(route), body: line[len(head):], tooLong: len(line) > maxLine}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(d.present))
	r.departure.Cancel, d.running[r.id] = cancel, r
	d.handlers.Go(func() {
		defer cancel(nil)
		if err := r.serve(ctx); err != nil {
			r.end(ctx, api.Answer{Err: fault.From(err, fault.Internal)}, nil)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.running, r.id)
	})
}

// write reports no failure: a parent that has gone is noticed by the end of its input.
func (d *door) write(id string, frame func(io.Writer) error) {
	d.writing.Lock()
	defer d.writing.Unlock()
	_, _ = d.out.WriteString(id + " ")
	if frame(d.out) != nil { // so that the next frame still begins a line
		_ = d.out.WriteByte('\n')
	}
	_ = d.out.Flush()
}

func encode(w io.Writer, f client.Frame) error {
	text, err := doc.Encode(f)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// request is one line of the parent's, and the api.Observer of its call.
type request struct {
	door      *door
	id, route string
	body      []byte
	tooLong   bool
	departure remote.Departure
}

func (r *request) serve(ctx context.Context) error {
	handle := r.door.routes[r.route]
	switch {
	case handle == nil:
		e := fault.New(fault.Config, "this errand has no route %q", r.route)
		return fault.Hinted(e, "install an errand that is as new as the SDK")
	case r.tooLong:
		return fault.New(fault.Validation, "the arguments are larger than the limit of %d MiB", api.MaxArguments>>20)
	}
	return handle(ctx, r)
}

// begin reads the request's fields into a struct, and opens its backend.
func (r *request) begin(into any, needsProject bool) (service.Backend, error) {
	fields, err := doc.ParseObject("the request", r.body)
	if r.body = nil; err == nil {
		err = doc.Decode(fields, into, "the request")
	}
	if err != nil {
		return nil, fault.From(err, fault.Validation)
	}
	return r.door.open(needsProject)
}

// end writes the last frame. text, if not nil, stands for the answer's result or error.
func (r *request) end(ctx context.Context, a api.Answer, text []byte) {
	if remote.Left(ctx, a.Err) {
		return
	}
	r.door.write(r.id, func(w io.Writer) error {
		switch {
		case text != nil:
			return remote.WriteText(w, text, a.Err != nil, a.Receipt.ID)
		case a.Err != nil:
			return encode(w, client.Frame{Error: a.Err, Acknowledge: a.Receipt.ID})
		}
		return remote.WriteResult(w, a.Result, a.Receipt.ID)
	})
}

// answer ends a request that has no receipt.
func (r *request) answer(ctx context.Context, result any, err error) error {
	if err != nil {
		return err
	}
	text, err := doc.Encode(result)
	if err == nil {
		r.end(ctx, api.Answer{}, text)
	}
	return err
}

func (r *request) pause(e api.Event) {
	r.departure.Pause(e)
	r.door.write(r.id, func(w io.Writer) error { return encode(w, client.Frame{Event: client.EventOf(e)}) })
}

// Call implements api.Observer.
func (*request) Call(ctx context.Context, _ string) (context.Context, func(string, *fault.Error)) {
	return ctx, func(string, *fault.Error) {}
}

// Attempt implements api.Observer.
func (r *request) Attempt(_ context.Context, _ *audit.Attempt, write bool) func() {
	return r.departure.Attempt(write)
}
