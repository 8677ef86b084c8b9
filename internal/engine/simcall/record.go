package simcall

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/engine/mcpcall"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/tape"
)

// addTimeout is the longest wait for other recorders.
const addTimeout = time.Minute

// recorder returns what makes a real attempt, and adds it to the tape. A failure to add it is only a warning, since
// the request has been made by then.
func (p *Protocol) recorder(ctx context.Context, a *engine.Attempt) (send, error) {
	x, scrubber, err := describe(ctx, a)
	if err != nil {
		return nil, err
	}
	began := writeBegan(ctx, a)
	if x.Request = tape.WithoutClock(x.Request, time.Now(), began); !began.IsZero() {
		x.WriteBegan = began.UTC().Format(time.RFC3339)
	}
	exact := a.Request.Output != "" || a.Request.Raw != nil
	return func(ctx context.Context, heard *engine.Attempt) (*engine.Reply, *engine.AttemptFailure) {
		l := &listener{scrubber: scrubber, exact: exact && a.Entry.Tool.Method != tool.MethodMCP}
		r, f := p.listen(ctx, heard, l)
		if !l.complete(x, f) {
			return r, f
		}
		if x.NoReply == tape.TooLarge {
			a.Warnings = append(a.Warnings, fmt.Sprintf("the reply is not on the tape, since it is over the limit of %d MiB",
				tape.MaxBody>>20))
		}
		adding, cancel := context.WithTimeout(context.WithoutCancel(ctx), addTimeout)
		defer cancel()
		if err := p.Tape.Add(adding, x); err != nil {
			a.Warnings = append(a.Warnings, "this call is not on the tape: "+err.Error())
		}
		return r, f
	}, nil
}

func (p *Protocol) listen(ctx context.Context, a *engine.Attempt, l *listener) (*engine.Reply, *engine.AttemptFailure) {
	if a.Entry.Tool.Method != tool.MethodMCP {
		return p.Real(a.Entry.Tool, l.around).Attempt(ctx, a)
	}
	return p.Servers.Observed(ctx, a, func(answer mcpcall.Answer) {
		l.heard = append(l.heard, &heard{Message: tape.Message(answer), whole: true})
	})
}

// listener has the replies of one attempt.
type listener struct {
	scrubber *tape.Scrubber
	exact    bool
	heard    []*heard
}

// heard is a reply, with as much of its body as has been read and fits on a tape.
type heard struct {
	tape.Message
	io.ReadCloser
	whole, tooLarge bool
}

func (h *heard) Read(p []byte) (int, error) {
	n, err := h.ReadCloser.Read(p)
	if len(h.Body) <= tape.MaxBody {
		h.Body = append(h.Body, p[:n]...)
	}
	h.whole = err == io.EOF
	return n, err
}

func (l *listener) around(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		l.scrubber.NoteHeaders(req.Header)
		h := &heard{}
		l.heard = append(l.heard, h)
		resp, err := next.RoundTrip(req)
		if err == nil {
			h.Status, h.Header, h.ReadCloser, resp.Body = resp.StatusCode, resp.Header, resp.Body, h
			h.tooLarge = resp.ContentLength > tape.MaxBody && req.Method != http.MethodHead
		}
		return resp, err
	})
}

// complete gives an exchange its replies, and reports whether there was an exchange at all.
func (l *listener) complete(x *tape.Exchange, f *engine.AttemptFailure) bool {
	last := &heard{}
	if len(l.heard) > 0 {
		last = l.heard[len(l.heard)-1]
	}
	switch {
	case last.tooLarge || len(last.Body) > tape.MaxBody:
		x.NoReply = tape.TooLarge
	case last.whole || last.Status >= http.StatusBadRequest: // a refusal is clear enough without its body
		for _, h := range l.heard[:len(l.heard)-1] {
			x.Redirects = append(x.Redirects, l.scrubber.Keep(tape.Message{Status: h.Status, Header: h.Header}, false))
		}
		x.Reply = l.scrubber.Keep(last.Message, l.exact)
	case f == nil || f.Arrival != engine.Maybe:
		return false
	case f.Err.Category == fault.Timeout:
		x.NoReply = tape.Timeout
	default:
		x.NoReply = tape.Lost
	}
	return true
}
