package oauth

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/publicnet"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/retry"
)

const (
	maxReply = 1 << 20
	// An interrupt can wait for a request, and other processes for its lock, so
	// none takes longer than this, whatever http_timeout_ms allows.
	longestRequest = 30 * time.Second
)

// NoToken starts the message of a request that failed.
const NoToken = "no token was obtained: "

// Exchange is the means of talking to an authorization server.
type Exchange struct {
	Transport http.RoundTripper
	// Policy gives the timeouts and the auxiliary budget.
	Policy *execution.Policy
	// DB gets an audit row for each request, with Project, Tenant, Integration and ParentID from Row.
	DB  *store.DB
	Row audit.Attempt
	// PublicOnly, if set, says which addresses are a stranger's, and so must not lead to a private network.
	PublicOnly func(address string) bool
	// Dialer is that of Transport, if it is errand's own.
	Dialer *publicnet.Dialer
	// OnRetry, if set, is told of each wait.
	OnRetry func(retry.Event)
}

// use says whether a request may be sent again after it may have arrived.
type use bool

const (
	repeatable use = false
	singleUse  use = true
)

// post is one request, with its retries.
type post struct {
	client *Client
	url    string
	form   url.Values
	use    use
	// wants is the field that makes a reply a success, or empty if none is needed.
	wants string
	// secrets are those that a reply could quote, beyond the client's and the form's.
	secrets []redact.Secret
	// own, if set, is sent in place of the form.
	own *Request
}

// post returns a reply, or an error with a *Failure in its chain.
func (x *Exchange) post(ctx context.Context, p post) (*reply, error) {
	address, err := url.Parse(p.url)
	if err != nil {
		return nil, fault.New(fault.Config, "the address of the authorization server is not a URL")
	}
	secrets := redact.Set{}.With(append(p.client.Secrets(), p.secrets...)...)
	for _, name := range []string{"refresh_token", "code", "code_verifier", "device_code"} {
		secrets = secrets.With(redact.Secret(p.form.Get(name)))
	}
	row := x.Row
	row.CallID, row.Tool, row.Kind = store.NewID("call"), row.Integration+":oauth", "token"
	row.Method, row.Host, row.Path = http.MethodPost, address.Host, address.EscapedPath()
	if p.own != nil {
		row.Method = p.own.Method
	}

	var r *reply
	var last *Failure
	schedule := x.Policy.Auxiliary()
	schedule.OnRetry, schedule.Retryable = x.OnRetry, func(error) bool { return true }
	err = retry.Do(ctx, schedule, func(ctx context.Context) error {
		row.N++
		row.Attempt, row.Timestamp = row.N, store.Now()
		row.Sent, row.Finished, row.Status, row.Error = true, false, 0, ""
		x.save(ctx, &row)
		var failed error
		r, row.Sent, failed = x.send(ctx, p)
		row.Finished, row.Status, row.DurationMS = true, r.status, time.Since(r.asked).Milliseconds()
		if last = judge(r, p.wants, row.Sent, failed); last == nil {
			return nil
		}
		last.text = clip(secrets.String(address.Host + " " + last.text))
		row.Error = last.text
		x.save(ctx, &row)
		switch {
		case !last.transient, last.Doubt && p.use == singleUse:
			return retry.Permanent(last)
		case last.hasWait:
			return retry.After(last, last.wait)
		}
		return last
	})
	switch {
	case err == nil:
		row.Outcome = fault.Succeeded
	case last == nil:
		return nil, err
	case last.Doubt && p.use == singleUse:
		row.Outcome, row.Category = fault.Unknown, last.category
	default:
		row.Outcome, row.Category = fault.Failed, last.category
	}
	x.save(ctx, &row)
	if err == nil {
		return r, nil
	}
	e := fault.New(last.category, NoToken+"%w", last)
	e.Hint, e.Retryable, e.RetryAfterMS = last.hint, last.transient, last.wait.Milliseconds()
	return nil, e
}

// save ignores a failure: it must not cost a token, and a call reports the store's faults itself.
func (x *Exchange) save(ctx context.Context, row *audit.Attempt) {
	ctx, cancel := context.WithTimeout(ctx, store.OptionalWait(ctx))
	defer cancel()
	_ = x.DB.Append(store.Lingering(ctx), func(tx *store.Tx) error { return audit.Save(tx, row) })
}

// send makes one request and follows no redirect. The reply is never nil.
func (x *Exchange) send(caller context.Context, p post) (r *reply, sent bool, err error) {
	r = &reply{asked: time.Now()}
	ctx, cancel := x.limit(caller, p.use)
	defer cancel()
	if x.PublicOnly != nil && x.PublicOnly(p.url) {
		ctx = publicnet.Only(ctx)
	}
	req, err := p.request(ctx)
	if err == nil {
		err = x.Dialer.Check(ctx, req.URL)
	}
	if err != nil {
		return r, false, err
	}
	resp, sent, err := retry.SendOnce(x.Transport, req)
	if err == nil {
		defer resp.Body.Close()
		var body []byte
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxReply))
		if r.read(resp, body); p.own != nil {
			p.own.translate(ctx, r, body)
		}
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return r, sent, err
}

// limit applies the timeouts. The caller's end stops a single-use request only until it has a connection.
func (x *Exchange) limit(caller context.Context, kind use) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	var connected atomic.Bool
	expire := func(after time.Duration) {
		cancel(fmt.Errorf("%w after %v", context.DeadlineExceeded, after))
	}
	whole := min(cmp.Or(x.Policy.HTTPTimeout.Duration(), longestRequest), longestRequest)
	connect := cmp.Or(x.Policy.ConnectTimeout.Duration(), whole)
	late := time.AfterFunc(whole, func() { expire(whole) })
	unconnected := time.AfterFunc(time.Hour, func() { expire(connect) })
	detach := context.AfterFunc(caller, func() {
		if kind == repeatable || !connected.Load() {
			cancel(caller.Err())
		}
	})
	trace := &httptrace.ClientTrace{
		GetConn: func(string) { unconnected.Reset(connect) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true); unconnected.Stop() },
	}
	return httptrace.WithClientTrace(ctx, trace), func() {
		detach()
		late.Stop()
		unconnected.Stop()
		cancel(nil)
	}
}

func (p post) request(ctx context.Context) (*http.Request, error) {
	if p.own != nil {
		return p.own.request(ctx)
	}
	form, c := url.Values{}, p.client
	for name, value := range c.Params {
		form.Set(name, value)
	}
	for name, values := range p.form {
		form[name] = values
	}
	basic := c.Secret != "" && !c.InBody
	if !basic && c.ID != "" {
		form.Set("client_id", c.ID)
	}
	if !basic && c.Secret != "" {
		form.Set("client_secret", string(c.Secret))
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"},
		"User-Agent": {"errand"}}
	if basic {
		req.Header.Set("Authorization", "Basic "+c.basic())
	}
	return req, nil
}
