// Package httpcall makes one attempt of a call over HTTP. It follows redirects, and never retries.
package httpcall

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptrace"
	"slices"
	"time"

	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/httptext"
	"github.com/errand/errand/retry"
)

// Protocol sends requests through a transport.
type Protocol struct {
	Transport http.RoundTripper
	// Around, if set, returns what to use in place of each request's transport, which may be its credential's.
	Around func(http.RoundTripper) http.RoundTripper
}

// attempt is one request and those that its redirects lead to.
type attempt struct {
	*engine.Attempt
	protocol Protocol
	wire     *request.Wire
	// leftOrigin means that it was redirected to another origin.
	leftOrigin bool
	// bodyProblem says which limit the latest body met, if any.
	bodyProblem string
}

// Attempt implements engine.Protocol.
func (p Protocol) Attempt(ctx context.Context, call *engine.Attempt) (*engine.Reply, *engine.AttemptFailure) {
	wire, err := call.Encode()
	if err != nil {
		return nil, &engine.AttemptFailure{Err: fault.From(err, fault.Internal)}
	}
	if wire.Header.Get("User-Agent") == "" {
		wire.Header.Set("User-Agent", call.Entry.UserAgent())
	}
	a := &attempt{Attempt: call, protocol: p, wire: wire}
	ctx, cancel := a.limit(ctx)
	defer cancel()
	req, err := wire.Request(ctx)
	if err != nil {
		return nil, &engine.AttemptFailure{Err: fault.From(err, fault.Validation)}
	}
	seeOther := "" // where a 303 said that the result is
	for hop := 0; ; hop++ {
		r, f := a.exchange(req, hop)
		if f == nil && r.Status == http.StatusSeeOther {
			seeOther = r.Location
		}
		if f == nil && slices.Contains([]int{301, 302, 303, 307, 308}, r.Status) {
			if req, f = a.follow(req, r, hop); f == nil {
				continue
			}
		}
		if f == nil {
			f = a.judge(ctx, r)
		}
		if f == nil {
			r.SeeOther, r.Location = seeOther != "", cmp.Or(r.Location, seeOther)
			return r, nil
		}
		// After a 303 only the read of the result failed, and the write must not be repeated.
		f.Transient, f.Unrelated = f.Transient && (hop == 0 || a.Applied == nil), f.Unrelated || a.leftOrigin
		return nil, f
	}
}

// limit applies http_timeout_ms, and connect_timeout_ms to each wait for a connection.
func (a *attempt) limit(call context.Context) (context.Context, func()) {
	ctx, end := fault.WithTimeout(call, "http_timeout_ms", a.Policy.HTTPTimeout.Duration())
	ctx, cancel := context.WithCancelCause(ctx)
	limit := a.Policy.ConnectTimeout.Duration()
	connect := time.AfterFunc(time.Hour, func() {
		cancel(&fault.TimeoutCause{Name: "connect_timeout_ms", Limit: limit})
	})
	connect.Stop()
	if limit > 0 { // started by the trace, so that a transport that has no connections is not cut short
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn: func(string) { connect.Reset(limit) },
			GotConn: func(httptrace.GotConnInfo) { connect.Stop() },
		})
	}
	return ctx, func() { connect.Stop(); cancel(nil); end() }
}

// exchange is one request and its whole reply.
func (a *attempt) exchange(req *http.Request, hop int) (*engine.Reply, *engine.AttemptFailure) {
	ctx := req.Context()
	if ctx.Err() != nil {
		return nil, &engine.AttemptFailure{Err: fault.Stopped(ctx), Transient: true}
	}
	transport, err := a.authenticate(req)
	if err != nil {
		return nil, &engine.AttemptFailure{Err: fault.From(err, fault.Validation)}
	}
	if a.protocol.Around != nil {
		transport = a.protocol.Around(transport)
	}
	done, held := a.Leaving(ctx, req.Method, req.URL, hop)
	if held != nil {
		return nil, held
	}
	resp, sent, err := retry.SendOnce(transport, req)
	var r *engine.Reply
	if err == nil {
		r, err = a.receive(ctx, resp)
		resp.Body.Close()
	}
	done(r, sent)
	if r != nil && a.Writes() && a.Applied == nil && a.showsEffect(r, err == nil) {
		a.Applied = a.NewReply(r.Status, r.Header)
	}
	if err != nil && (r == nil || successful(r)) { // a refusal is clear enough without its body
		return nil, judgeFault(ctx, a.Secrets.String(req.URL.Host), err, sent)
	}
	return r, nil
}

// authenticate signs a request, if the credential does, and returns the transport that shows its client certificate.
// Another origin gets neither.
func (a *attempt) authenticate(req *http.Request) (http.RoundTripper, error) {
	if a.leftOrigin {
		return a.protocol.Transport, nil
	}
	transport := a.protocol.Transport
	if a.wire.Transport != nil {
		transport = a.wire.Transport
	}
	if a.wire.Sign == nil {
		return transport, nil
	}
	return transport, a.wire.Sign(req)
}

// showsEffect reports whether a reply that is not the call's result shows that the write took effect.
func (a *attempt) showsEffect(r *engine.Reply, whole bool) bool {
	return r.Status == http.StatusSeeOther || successful(r) && !whole && !a.bodyDecides(r.Status)
}

func successful(r *engine.Reply) bool { return r.Status/100 == 2 }

func (a *attempt) statusText(r *engine.Reply) string {
	text := httptext.Status(r.Status)
	if a.bodyProblem != "" {
		text += ", with " + a.bodyProblem
	}
	return text
}
