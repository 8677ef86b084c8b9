package errand

import (
	"bytes"
	"encoding/json"
	"io"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Request is one call. Only Tool, or Code, is needed.
type Request struct {
	// Tool is an enabled tool's id, such as "github.issues.create".
	Tool string
	// Code stands in place of Tool, and is a script: the body of an async JavaScript function
	// that calls enabled tools. Args is then its input, and what it returns is the result's Data.
	Code string
	// Args is the object {"params":{…},"body":…,"headers":{…}}: JSON in a
	// json.RawMessage or a []byte, or any value that marshals to it.
	Args any
	// NoValidate gets past a wrong schema, never past policy.
	NoValidate bool

	// Key names an intent. For idempotency.ttl_ms, calls with this key take
	// effect once and the rest get the stored result.
	Key string
	// RequestID is a remote client's own id for this request. The same id, sent
	// again after a broken connection, gets the first one's result and repeats no write.
	RequestID string
	// Again sends a write as a new call although the same one has an unknown outcome.
	Again bool
	// DistinctFrom names earlier calls, as a "possible_duplicate" does, and says that this is another write.
	DistinctFrom []string
	// WorkflowID gives the same call under the same id the same idempotency key.
	WorkflowID string
	// Tenant is the end user on whose behalf the call is made.
	Tenant string
	// Wait makes a call that needs approval wait for the decision, for as long as its context lasts.
	Wait bool

	// Paginate follows a list to its end, and makes Data one array of every page's items.
	Paginate bool
	// MaxPages replaces pagination.max_pages, past which a list is an error.
	MaxPages int
	// Poll follows work that the provider has accepted, as by a 202, to its end. The call is never sent again.
	Poll bool

	// Include adds the reply's headers to the result.
	Include bool
	// JQ is a jq filter whose output becomes the result's Data. Several outputs make an array.
	// It has the reply's headers as $headers.
	JQ string
	// Output is a file to write the reply's body to, in place of Data.
	Output string
	// Raw receives the reply's body, in place of Data. A stream of events or
	// JSON lines passes through as it arrives.
	Raw io.Writer

	// OnEvent is told of each retry and wait, from the calling goroutine. A script's calls tell it from
	// their own, one at a time.
	OnEvent func(Event)
	// Deliver hands the result on, and is called before Exec returns. Until it
	// returns nil a write's result counts as not received, so the same call
	// gets that result instead of being sent again. If Deliver is nil, returning
	// from Exec is the delivery.
	Deliver func(*Result) error
	// DeliverRefusal is Deliver for the one error that counts as a result: the
	// refusal that hands over an earlier call's old result, after which the same
	// call is a new write. Exec returns that error as well.
	DeliverRefusal func(*Error) error
}

// Event is a pause in a call.
type Event struct {
	// Type is "retry" before a retry, or "wait" for any other pause.
	Type string
	// Attempt is 1 for the first retry, of at most MaxRetries.
	Attempt, MaxRetries int
	// Delay is the pause, or 0 if its length is not known.
	Delay time.Duration
	// Reason is for a person, such as "503 Service Unavailable".
	Reason string
}

func (r Request) internal() (api.Request, error) {
	args, err := argumentsOf(r.Args)
	if err != nil {
		return api.Request{}, publicFault(api.Ended(fault.From(err, fault.Validation)))
	}
	asked := api.Request{
		Tool: r.Tool, Code: r.Code, Args: args, NoValidate: r.NoValidate, Key: r.Key, RequestID: r.RequestID,
		Again: r.Again, DistinctFrom: r.DistinctFrom, WorkflowID: r.WorkflowID, Tenant: r.Tenant, Wait: r.Wait,
		Paginate: r.Paginate, MaxPages: r.MaxPages, Poll: r.Poll, Include: r.Include,
		JQ: r.JQ, Output: r.Output, Raw: r.Raw,
	}
	if r.OnEvent != nil {
		asked.OnEvent = func(e api.Event) { r.OnEvent(Event(e)) }
	}
	return asked, nil
}

func argumentsOf(v any) (*doc.Object, error) {
	switch v := v.(type) {
	case json.RawMessage:
		return api.ParseArguments(v)
	case []byte:
		return api.ParseArguments(v)
	}
	text, err := doc.Encode(v)
	if err != nil {
		return nil, err
	}
	return api.ParseArguments(bytes.TrimSpace(text))
}
