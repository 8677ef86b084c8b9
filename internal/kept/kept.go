// Package kept keeps requests, and the replies to those that went wrong, encrypted in the store.
// No decision rests on them: with their key lost, a call can only not be shown or resumed.
package kept

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// MaxShown is the most that is kept of a request's body, of a reply and of an error.
	MaxShown = 64 << 10
	// MaxArguments is the size of the largest arguments that a write can be resumed from.
	MaxArguments = 1 << 20
	// FailureLasts is how long a failed call's request and reply are kept.
	FailureLasts = 7 * 24 * time.Hour
)

// The expiries that are no time.
const (
	// UntilDelivered lasts until the write has succeeded and its caller has the result.
	UntilDelivered store.Time = 0
	// WithRecord lasts until the call or the approval is pruned.
	WithRecord store.Time = math.MaxInt64
)

// Record is what is kept of a call or an approval. Its JSON is stored.
type Record struct {
	// Request is as --dry-run prints it, with credentials and passwords masked.
	Request json.RawMessage `json:"request,omitempty"`
	Reply   *Reply          `json:"reply,omitempty"`
	Error   string          `json:"error,omitempty"`
	// Cut means that the request's body is only the start of it, or is left out.
	Cut bool `json:"cut,omitempty"`
	// Call is nil if the call cannot be made again from this. It is never shown.
	Call *Call `json:"call,omitempty"`
}

// Reply is the provider's last reply.
type Reply struct {
	StatusCode int             `json:"status_code"`
	Data       json.RawMessage `json:"data,omitempty"`
	// Cut means that Data is the start of its text.
	Cut bool `json:"truncated,omitempty"`
}

// Call is what it takes to make a call again as its caller made it. It holds passwords, but no credential.
type Call struct {
	api.Request
	Confined bool `json:"confined,omitempty"`
	Model    bool `json:"model,omitempty"`
	// Files is the folder that its caller was confined to, if any.
	Files string `json:"files,omitempty"`
	// TokenOnly is its caller's limit on tools, if any.
	TokenOnly tool.Only `json:"token_only,omitempty"`
}

// Shorten returns JSON as it is, or if it is longer than MaxShown the start of its text.
func Shorten(data json.RawMessage) (_ json.RawMessage, cut bool) {
	if len(data) <= MaxShown {
		return data, false
	}
	return doc.Marshal(Clip(string(data))), true
}

// Clip returns at most MaxShown bytes of a text.
func Clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), MaxShown)], "") }

// Keeper seals and opens the records of one store. It is safe for concurrent use.
type Keeper struct {
	db  *store.DB
	box *vault.Box
}

// New returns a store's keeper. It reads nothing yet.
func New(db *store.DB, home string) *Keeper {
	_, keys := vault.For(db, home)
	return &Keeper{db, vault.NewBox(keys)}
}

// Seal returns the row of a record. With no key to be had the row is Empty, and Open will say why.
func (k *Keeper) Seal(ctx context.Context, id string, r Record, expires store.Time) *Row {
	row := &Row{id: id, expires: expires}
	text, err := doc.Encode(r)
	if err == nil {
		text, err = k.box.Seal(ctx, id, text)
	}
	if err == nil {
		row.sealed = text
	}
	return row
}

// Open returns a call's or an approval's record, or nil if none is kept. It may ask the keyring, so call it
// outside any transaction. Its error says why one that is kept cannot be read.
func (k *Keeper) Open(ctx context.Context, id string) (*Record, error) {
	var sealed []byte
	var found bool
	err := k.db.Read(ctx, func(tx *store.Tx) (err error) {
		found, err = tx.Get([]any{&sealed}, `SELECT sealed FROM kept WHERE id = ? AND (expires_at = 0 OR expires_at > ?)`,
			id, store.Now())
		return err
	})
	if !found || err != nil {
		return nil, err
	}
	text, err := k.box.Open(ctx, id, sealed)
	if err != nil {
		return nil, err
	}
	r := &Record{}
	if err := json.Unmarshal(text, r); err != nil {
		return nil, err
	}
	return r, nil
}

// CallOf returns the id under which an approval's Call is kept. That goes once it is of no use, and
// what was shown stays.
func CallOf(approvalID string) string { return approvalID + " call" }

// GoingOn returns the kept request, with how it is waited for and where its result goes as in now.
func (c *Call) GoingOn(now api.Request) api.Request {
	req := c.Request
	req.RequestID, req.Wait, req.OnEvent = now.RequestID, now.Wait, now.OnEvent
	req.Poll = req.Poll || now.Poll
	req.JQ, req.Output, req.Raw, req.Include = now.JQ, now.Output, now.Raw, now.Include
	return req
}
