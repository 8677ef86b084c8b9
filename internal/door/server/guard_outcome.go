package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/remote"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
)

// A refusal has to be cheap, so it spends no more than this on finding its outcome.
const (
	maxRefusedBody = 1 << 20
	refusalTimeout = 2 * time.Second
)

// withOutcome completes the error of a request that is refused before its handler. Nothing was sent
// this time, but a request id may have been sent before. p is the zero value if the caller is not known.
func (s *Server) withOutcome(
	rt route, w http.ResponseWriter, r *http.Request, p access.Principal, err error,
) *fault.Error {
	e := *fault.From(err, fault.Internal)
	if rt.lane != s.calls {
		return &e
	}
	e.Outcome = fault.Failed
	if rt.pattern != client.Exec && rt.pattern != remote.ToolCallRoute {
		return &e
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(refusalTimeout)) // a test's recorder has none
	if asked, whole := peekCall(r); whole {
		s.setOutcome(r.Context(), &e, p, asked)
	} else {
		e.Outcome = fault.Unknown
	}
	if e.Outcome != fault.Failed {
		e.Message += "; nothing was sent this time, and the outcome is that of any earlier try with this request_id"
		e.Hint += "; keep the same request_id, which repeats no write"
	}
	return &e
}

// peekCall reads the names of a call from the start of its body. whole is false if they may lie further on.
func peekCall(r *http.Request) (asked client.Call, whole bool) {
	var body io.Reader = r.Body
	if p, ok := body.(deadlineBody); ok { // which would give each read a deadline of its own
		body = p.ReadCloser
	}
	text, err := io.ReadAll(io.LimitReader(body, maxRefusedBody))
	whole = err == nil && len(text) < maxRefusedBody
	var call io.Reader = bytes.NewReader(text)
	if media, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media == "multipart/form-data" {
		form := multipart.NewReader(call, params["boundary"])
		for found := false; !found; {
			part, err := form.NextPart()
			if err != nil {
				return asked, whole
			}
			call, found = part, part.FormName() == "call"
		}
	}
	// A whole body that cannot be read has never made a call.
	err = json.NewDecoder(call).Decode(&asked)
	return asked, whole || err == nil
}

// setOutcome gives e, the error of a call that did not begin, the outcome of the earlier try with its request id.
func (s *Server) setOutcome(ctx context.Context, e *fault.Error, p access.Principal, asked client.Call) {
	e.Outcome = fault.Failed
	tenant, denied := p.Caller().TenantFor(asked.Tenant)
	switch {
	case asked.RequestID == "":
		return
	case p.Name == "": // a stranger is told nothing of the records
		e.Outcome = fault.Unknown
		return
	case denied != nil:
		return
	}
	ctx, cancel := context.WithTimeout(ctx, refusalTimeout)
	defer cancel()
	s.service.SetOutcome(ctx, e, tenant, asked.RequestID)
}
