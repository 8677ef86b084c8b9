package engine

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/errand/errand/internal/text/payload"
)

// Reply is what a provider answered, with credentials masked in its body.
type Reply struct {
	payload.Reply
	// Header is nil for a stored reply.
	Header http.Header
	// URL is where the first request went. It may hold a credential.
	URL *url.URL
	// Streamed means that the body has already gone to Request.Raw.
	Streamed bool
	// SeeOther means that a 303 led to it.
	SeeOther bool
	// Example means that it was made from the description, so it leads nowhere and need meet no criterion.
	Example bool

	// data is what Data gave for the body dataOf.
	data, dataOf []byte
}

// Data is worked out once, since that reads all of a long body and may copy it.
func (r *Reply) Data() json.RawMessage {
	if len(r.Body) == 0 || len(r.Body) != len(r.dataOf) || &r.Body[0] != &r.dataOf[0] {
		r.data, r.dataOf = r.Reply.Data(), r.Body
	}
	return r.data
}

// JSONReply returns a reply that errand has made itself.
func JSONReply(status int, body []byte) *Reply {
	return &Reply{Reply: payload.Reply{Status: status, ContentType: "application/json", Body: body}}
}

// Discard removes the file that holds the body, if there is one.
func (r *Reply) Discard() {
	if r != nil && r.File != "" {
		_ = os.Remove(r.File) // pruning gets what is left
		r.File = ""
	}
}

func (r *Reply) open() (io.ReadCloser, error) {
	if r.File != "" {
		return os.Open(r.File)
	}
	return io.NopCloser(bytes.NewReader(r.Body)), nil
}
