package engine

import (
	"context"
	"net/url"
	"time"

	"github.com/errand/errand/internal/auth/clientcert"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request"
)

// Protocol sends a call once. It never retries, and returns either a reply that is a success or a failure.
type Protocol interface {
	Attempt(ctx context.Context, a *Attempt) (*Reply, *AttemptFailure)
}

// Attempt is what a protocol is given. It lasts for all of a call's attempts.
type Attempt struct {
	*Call
	// InDoubt means that the call is a write, and an earlier attempt may have arrived.
	InDoubt bool
	// Leaving must be called before each request leaves, and done once its reply is
	// read. hop counts the requests before it in this attempt. An error means that it may not be sent.
	Leaving func(
		ctx context.Context, method string, to *url.URL, hop int,
	) (done func(r *Reply, sent bool), _ *AttemptFailure)

	// The protocol sets Applied to a reply that shows a write to have taken effect,
	// whatever goes wrong later, and Streamed once part of a reply has gone to Request.Raw.
	Applied  *Reply
	Streamed bool

	// requests counts the call's rows in the audit.
	requests int
}

// Encode returns the request with its credential and its idempotency key.
func (a *Attempt) Encode() (*request.Wire, error) {
	if !a.Keyed() {
		return a.credential.Apply(a.Args, a.Endpoint)
	}
	return a.credential.Apply(a.Args, a.Endpoint, a.key)
}

// Keyed reports whether the request has an idempotency key.
func (a *Attempt) Keyed() bool { return a.key.Value != "" }

// Credential returns the values that authenticate the request.
func (a *Attempt) Credential() []request.Extra { return a.credential.Extras() }

// Certificate returns the client certificate, or nil.
func (a *Attempt) Certificate() *clientcert.Identity { return a.credential.Identity() }

// Spool returns where to put the body of the latest request's reply.
func (a *Attempt) Spool(r *Reply) *Spool { return a.NewSpool(r, a.requests) }

// Arrival says how far a request that did not succeed got.
type Arrival int

// The ways an attempt can fail.
const (
	// Refused: the provider had it, and did not apply it.
	Refused Arrival = iota
	// Unsent: it never left, or the provider turned it away before looking at it.
	Unsent
	// Maybe: it may have been applied.
	Maybe
)

// AttemptFailure is an attempt that did not succeed, and what that means.
type AttemptFailure struct {
	Err *fault.Error
	// Reason is short, for the audit and for events.
	Reason string
	// Reply is nil if none came.
	Reply   *Reply
	Arrival Arrival

	// Transient means that another attempt could go differently, and Final that the provider said not to try.
	Transient, Final bool
	// Throttled and Outage are what the shared limits learn. They learn nothing
	// if it is Unrelated: errand held it back, or another origin answered.
	Throttled, Outage, Unrelated bool
	// Wait is how long to wait, if Asked.
	Asked bool
	Wait  time.Duration
}

// discard removes a reply that the caller will not see.
func (f *AttemptFailure) discard() {
	if f != nil {
		f.Reply.Discard()
	}
}

// Account is the same for credentials that the provider sees as one caller.
func (a *Attempt) Account() string { return a.credential.Account }
