package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A client that has stopped reading holds up the next same tool for no longer than this.
const settleLimit = time.Second

var errNotWritten = errors.New("the client had cancelled or gone")

// outbox learns whether a write's result left for the client. The SDK does not
// tell a handler, so the result carries a random mark, and each transport passes
// what it writes through here.
type outbox struct {
	mu       sync.Mutex
	receipts []*receipt
}

// receipt follows one result from its handler to the journal.
type receipt struct {
	mark []byte
	tool string
	// request ends when the client cancels, or else after the SDK's attempt to reply.
	request  context.Context
	writing  bool
	written  chan error
	recorded chan struct{}
}

// expect marks a result. The receipt must be awaited, and then forgotten.
func (o *outbox) expect(request context.Context, tool string, result *sdk.CallToolResult) *receipt {
	mark := rand.Text()
	result.Meta = sdk.Meta{"errand/receipt": mark}
	r := &receipt{mark: []byte(mark), tool: tool, request: request, written: make(chan error, 1),
		recorded: make(chan struct{})}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.receipts = append(o.receipts, r)
	return r
}

// write calls send, which writes p out, and tells the receipts in p how that went.
func (o *outbox) write(p []byte, send func() error) error {
	var carried []*receipt
	o.mu.Lock()
	for _, r := range o.receipts {
		// The SDK answers a cancelled request too, but the client throws that away.
		if !r.writing && r.request.Err() == nil && bytes.Contains(p, r.mark) {
			r.writing, carried = true, append(carried, r)
		}
	}
	o.mu.Unlock()
	err := send()
	for _, r := range carried {
		r.written <- err
	}
	return err
}

// await returns nil once the result has been written to a client that still wanted it.
func (o *outbox) await(ctx context.Context, r *receipt) error {
	for ended := r.request.Done(); ; ended = nil {
		select {
		case err := <-r.written:
			return err
		case <-ended:
		case <-ctx.Done():
			// A client that reads its result and leaves at once has still had it.
			if o.writing(r) {
				select {
				case err := <-r.written:
					return err
				case <-time.After(settleLimit):
				}
			}
			return errNotWritten
		}
		if !o.writing(r) {
			return errNotWritten
		}
	}
}

func (o *outbox) writing(r *receipt) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return r.writing
}

// forget is called once the journal knows what await said.
func (o *outbox) forget(r *receipt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.receipts = slices.DeleteFunc(o.receipts, func(other *receipt) bool { return other == r })
	close(r.recorded)
}

// settle waits for the journal to hear of the tool's results that a client may
// already have. Otherwise a prompt next call could be taken for a resend.
func (o *outbox) settle(ctx context.Context, tool string) {
	o.mu.Lock()
	earlier := slices.DeleteFunc(slices.Clone(o.receipts), func(r *receipt) bool {
		return r.tool != tool && r.tool != "" || !r.writing // a resume names no tool
	})
	o.mu.Unlock()
	late := time.After(settleLimit)
	for _, r := range earlier {
		select {
		case <-r.recorded:
		case <-late:
			return
		case <-ctx.Done():
			return
		}
	}
}
