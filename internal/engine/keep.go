package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// A refusal is as true without the earlier request, so it does not wait long for a locked keyring.
const keptWait = 3 * time.Second

// Earlier returns what is kept of another call. That is empty if nothing is, or if it cannot be read.
// Call it outside any transaction.
func (e *Engine) Earlier(ctx context.Context, callID string) kept.Record {
	ctx, cancel := context.WithTimeout(ctx, keptWait)
	defer cancel()
	if r, _ := e.Kept.Open(ctx, callID); r != nil {
		return *r
	}
	return kept.Record{}
}

// addSharedReply completes the refusal that a call shares with the same one, whose reply is stored only encrypted.
func (c *Call) addSharedReply(ctx context.Context, failure *fault.Error) {
	r, ok := errors.AsType[*journal.Refusal](failure)
	if !ok || r.Why != journal.Rejected || failure.Data != nil {
		return
	}
	if reply := c.Earlier(ctx, r.Earlier.ID).Reply; reply != nil {
		failure.Data = reply.Data
	}
}

// keeps returns the tool's keep_requests, or the default if there is no such tool.
func (c *Call) keeps() string {
	if c.Policy == nil {
		return execution.KeepProblems
	}
	return c.Policy.KeepRequests
}

// keptBeforeSending returns a write's request for the store, or nil.
func (c *Call) keptBeforeSending(ctx context.Context) *kept.Row {
	if !c.Writes() || c.keeps() == execution.KeepNone {
		return nil
	}
	r := c.keptRequest(ctx)
	r.Call = c.resumable()
	return c.seal(ctx, r, kept.UntilDelivered)
}

// keptAtEnd returns what to store of a call that has ended with a reply or a failure, or nil.
func (c *Call) keptAtEnd(ctx context.Context, reply *Reply, failure *fault.Error) *kept.Row {
	if c.keeps() == execution.KeepNone || failure == nil && c.keeps() != execution.KeepAll {
		return nil
	}
	r, secrets := c.keptRequest(ctx), c.Secrets
	if c.Args != nil && !c.tooLargeToKeep() { // the reply and the error may quote the request
		secrets = c.secretsAndPasswords(ctx)
	}
	if failure == nil {
		r.Reply = keptReply(reply.Status, reply.Data(), secrets)
		return c.seal(ctx, r, kept.WithRecord)
	}
	r.Error = secrets.String(kept.Clip(failure.Message))
	if failure.StatusCode != 0 && c.Attempts > 0 {
		r.Reply = keptReply(failure.StatusCode, failure.Data, secrets)
	}
	if failure.Outcome == fault.Unknown && c.Record != nil {
		r.Call = c.resumable()
		return c.seal(ctx, r, kept.UntilDelivered)
	}
	return c.seal(ctx, r, store.Now().Add(kept.FailureLasts))
}

func (c *Call) seal(ctx context.Context, r kept.Record, expires store.Time) *kept.Row {
	if c.keeps() == execution.KeepAll {
		expires = kept.WithRecord
	}
	return c.Kept.Seal(ctx, c.ID, r, expires)
}

func keptReply(status int, data []byte, secrets redact.Set) *kept.Reply {
	r := &kept.Reply{StatusCode: status}
	if len(data) > 0 {
		r.Data, r.Cut = kept.Shorten(validJSON(secrets.Bytes(data)))
	}
	return r
}

// keptRequest has no request if the arguments are too far from the tool's to make one.
func (c *Call) keptRequest(ctx context.Context) (r kept.Record) {
	if c.Policy == nil || c.Endpoint == "" || c.Entry.IsRun() {
		return r
	}
	if c.tooLargeToKeep() {
		return kept.Record{Request: outline(c.Target.Method, c.Target.URL), Cut: true}
	}
	if c.Args == nil && c.bind(c.Request.Args, true) != nil { // the schema refused them
		return r
	}
	p, err := c.Preview(ctx)
	if err != nil {
		return r
	}
	c.hideCookies(p)
	p.Body, r.Cut = kept.Shorten(p.Body)
	r.Request, _ = doc.Encode(p) // plain data always marshals
	return r
}

// outline is a request with no more than the journal has of it.
func outline(method, url string) []byte {
	url, _, _ = strings.Cut(url, "?")
	return doc.Marshal(doc.Of("method", method, "url", url, "headers", &doc.Object{}, "body", nil))
}

func (c *Call) tooLargeToKeep() bool { return roomLeft(c.Request.Args, kept.MaxArguments) < 0 }

// roomLeft takes about the length of a value's JSON from room, and stops once that is negative.
func roomLeft(v any, room int) int {
	switch v := v.(type) {
	case string:
		room -= len(v)
	case []any:
		for i := 0; i < len(v) && room >= 0; i++ {
			room = roomLeft(v[i], room)
		}
	case *doc.Object:
		for name, member := range v.All() {
			if room = roomLeft(member, room-len(name)); room < 0 {
				break
			}
		}
	}
	return room - 4
}

// resumable returns the call as its caller made it, or nil if that cannot be kept.
func (c *Call) resumable() *kept.Call {
	_, cookies := c.Args.Given(tool.InHeader, "Cookie")
	switch {
	case !c.Direct && c.RunID == "", c.keeps() == execution.KeepNone, c.tooLargeToKeep():
		return nil
	case cookies || len(c.given().Masked()) > 0: // no credential is kept, and with another it would be another call
		return nil
	}
	call := &kept.Call{Request: c.Request, Confined: c.Caller.Confined, Model: c.Caller.Model, TokenOnly: c.Caller.Only}
	call.Request = call.GoingOn(api.Request{})
	if c.Caller.Files != nil {
		call.Files = c.Caller.Files.Folder()
	}
	return call
}
