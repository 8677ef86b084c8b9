package httpcall

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// A reply is bounded most tightly where its size costs the provider least and the caller did not ask for a download.
const (
	maxErrorBody    = 8 << 20
	maxUnpackedBody = 512 << 20
	maxUnsizedBody  = 4 << 30
	maxBody         = 64 << 30
)

// receive reads a whole reply. On an error the reply has its status and no body.
func (a *attempt) receive(ctx context.Context, resp *http.Response) (*engine.Reply, error) {
	r, req := a.NewReply(resp.StatusCode, resp.Header), a.Request
	r.URL = a.wire.URL
	body, stream := a.Spool(r), a.newPassThrough(ctx, r)
	var to io.Writer = body
	if req.Raw != nil && req.JQ == "" && req.Output == "" && successful(r) && r.Stream() {
		to = io.MultiWriter(body, stream)
	}
	masked, limit := a.Secrets.Writer(to), a.replyLimit(resp)
	whole, err := limit.copy(masked, resp)
	a.bodyProblem = ""
	if err == nil && !whole {
		a.bodyProblem, err = "a body over "+limit.String(), limit.exceeded()
	}
	if err == nil {
		err = cmp.Or(masked.Close(), stream.Close())
	}
	err = body.Finish(err)
	asBytes := successful(r) && (req.Output != "" || req.Raw != nil)
	if (!asBytes || req.JQ != "") && r.Decode() {
		r.Body = a.Secrets.Bytes(r.Body) // in its own charset a secret had other bytes
	}
	if successful(r) && !asBytes && r.TooDeep() {
		a.Warnings = append(a.Warnings, fmt.Sprintf(
			"the reply is nested deeper than the limit of %d levels, so it is read as text", doc.MaxReplyDepth))
	}
	return r, err
}

// replyLimit is the most bytes that are read of one reply.
type replyLimit struct {
	bytes int64
	of    string // the kind of reply that it is for
	hint  string
}

func (a *attempt) replyLimit(resp *http.Response) replyLimit {
	const useOutput = "to download it, add --output FILE"
	limit := replyLimit{maxBody, "any reply", "ask for it in parts, as with a Range header"}
	switch {
	case resp.StatusCode/100 != 2:
		return replyLimit{bytes: maxErrorBody, of: "an error"}
	case a.Request.Output != "" || a.Request.Raw != nil:
	case resp.Uncompressed:
		limit = replyLimit{maxUnpackedBody, "a compressed reply", useOutput}
	case resp.ContentLength < 0:
		limit = replyLimit{maxUnsizedBody, "a reply with no Content-Length", useOutput}
	}
	limit.bytes = max(limit.bytes, a.Policy.MaxResponseBytes)
	return limit
}

// copy reads resp's body into w, and reports whether all of it was within the limit.
func (l replyLimit) copy(w io.Writer, resp *http.Response) (whole bool, err error) {
	if resp.ContentLength > l.bytes && resp.Request.Method != http.MethodHead &&
		resp.StatusCode != http.StatusNotModified { // these two give the length of a body that they do not have
		return false, nil
	}
	piece := int64(16 << 10)
	if resp.ContentLength > 0 {
		piece = min(piece, resp.ContentLength)
	}
	n, err := io.CopyBuffer(w, io.LimitReader(resp.Body, l.bytes+1), make([]byte, piece))
	return n <= l.bytes, err
}

func (l replyLimit) String() string {
	if l.bytes%(1<<30) == 0 {
		return fmt.Sprintf("the limit of %d GiB for %s", l.bytes>>30, l.of)
	}
	return fmt.Sprintf("the limit of %d MiB for %s", l.bytes>>20, l.of)
}

func (l replyLimit) exceeded() error {
	return fault.Hinted(fault.New(fault.ProviderRejected, "the reply is longer than %s", l), "%s", l.hint)
}
