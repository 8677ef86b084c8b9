package mcpcall

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/publicnet"
	"github.com/errand/errand/retry"
)

const maxErrorBody = 1 << 20

// web carries a session's requests. The SDK's errors do not say whether a request arrived, so that is noted here.
type web struct {
	transport http.RoundTripper
	dialer    *publicnet.Dialer
	// header is the latest caller's, whose token is the newest.
	header atomic.Pointer[http.Header]
}

// postResult is what became of the POST that one use of the SDK made. It travels in that use's context.
type postResult struct {
	// opening marks the handshake, which takes several requests, and whose refusals the SDK must read.
	opening bool
	// call marks a tools/call. Of any other use, the latest request counts.
	call   bool
	posted atomic.Bool

	mu sync.Mutex
	outcome
}

type outcome struct {
	sent bool
	// err is the transport's, if no whole reply came.
	err error
	// status is that of a reply that is no success, which then has a header and a body.
	status int
	header http.Header
	body   []byte
	// forgotten means that the server no longer knows the session.
	forgotten bool
}

type postResultKey struct{}

func (t *postResult) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, postResultKey{}, t)
}

// note keeps a 401. The SDK goes on with an older greeting, whose refusal would hide that the server wants a token.
func (t *postResult) note(o outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.status != http.StatusUnauthorized {
		t.outcome = o
	}
}

func (t *postResult) result() outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.outcome
}

var (
	errRefused  = errors.New("the server refused the request")
	errRepeated = errors.New("a call is never sent twice")
)

// RoundTrip makes an error of each refusal and broken reply. Given the reply, the SDK would end the whole session,
// with every other call that is under way in it.
func (w *web) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if req.Method == http.MethodDelete { // a farewell must not keep a command from ending
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, exitWait)
		defer cancel()
	}
	req = req.Clone(ctx)
	req.Header.Set("User-Agent", "errand")
	maps.Copy(req.Header, *w.header.Load())
	t, _ := ctx.Value(postResultKey{}).(*postResult)
	if t == nil || req.Method != http.MethodPost {
		return w.send(req, &outcome{})
	}
	followsCall := t.call && t.posted.Swap(true) // as the word that it is cancelled does
	if followsCall && isCall(req) {
		return nil, errRepeated
	}
	var o outcome
	resp, err := w.send(req, &o)
	if !followsCall {
		t.note(o)
	}
	if err == nil && o.status != 0 && !t.opening {
		return nil, errRefused
	}
	return resp, err
}

// isCall reports whether a request is a tools/call, in a revision where the SDK may send one again.
func isCall(req *http.Request) bool { return req.Header.Get("Mcp-Method") == "tools/call" }

// send makes one request, and reads all of its reply unless that is a stream.
func (w *web) send(req *http.Request, o *outcome) (*http.Response, error) {
	if o.err = w.dialer.Check(req.Context(), req.URL); o.err != nil {
		return nil, o.err
	}
	resp, sent, err := retry.SendOnce(w.transport, req)
	if next := redirected(req, resp); next != nil {
		resp.Body.Close()
		resp, sent, err = retry.SendOnce(w.transport, next)
	}
	o.sent, o.err = sent, err
	if err != nil {
		return nil, err
	}
	success := resp.StatusCode/100 == 2
	if success && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return resp, nil
	}
	defer resp.Body.Close()
	var body []byte
	if success {
		body, o.err = io.ReadAll(io.LimitReader(resp.Body, maxMessage+1))
		if len(body) > maxMessage {
			o.err = fmt.Errorf("the reply is longer than the limit of %d MiB", maxMessage>>20)
		}
	} else {
		body, _ = io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // a refusal is clear enough without it
		o.status, o.header, o.body = resp.StatusCode, resp.Header, body
		o.forgotten = resp.StatusCode == http.StatusNotFound && req.Header.Get("Mcp-Session-Id") != ""
	}
	if o.err != nil {
		return nil, o.err
	}
	read := *resp
	read.Body = io.NopCloser(bytes.NewReader(body))
	return &read, nil
}

// redirected returns the request for a redirect that is safe to follow, as from /mcp to /mcp/, or nil.
func redirected(req *http.Request, resp *http.Response) *http.Request {
	if resp == nil ||
		resp.StatusCode != http.StatusTemporaryRedirect && resp.StatusCode != http.StatusPermanentRedirect {
		return nil
	}
	to, err := resp.Location()
	if err != nil || auth.Origin(to.String()) != auth.Origin(req.URL.String()) {
		return nil
	}
	next := req.Clone(req.Context())
	next.URL = to
	if req.GetBody != nil {
		next.Body, _ = req.GetBody() // it is in memory
	}
	return next
}
