package errand

import (
	"context"
	"time"

	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/service"
)

// Approval is one exact request that a rule has put to a person.
type Approval struct {
	ID string `json:"id"`
	// Status is "pending", "approved", "denied", "used" or "expired".
	Status string `json:"status"`
	Tool   string `json:"tool"`
	Tenant string `json:"tenant,omitempty"`
	// PolicyID is the first rule that asked, and Message what all of them say.
	PolicyID    string    `json:"policy_id"`
	Message     string    `json:"message"`
	Request     *Preview  `json:"request"`
	RequestedAt time.Time `json:"requested_at"`
	ExpiresAt   time.Time `json:"expires_at"`
	DecidedBy   string    `json:"decided_by,omitempty"`
	Note        string    `json:"note,omitempty"`
	RequestedBy string    `json:"requested_by,omitempty"`
	// KeptNote says why Request has only its method and URL.
	KeptNote string `json:"kept_note,omitempty"`
}

// Approvals lists the requests that wait for a person's answer, newest first.
func (rt *Runtime) Approvals(ctx context.Context) ([]Approval, error) {
	list, err := ask[struct{ Approvals []Approval }](ctx, rt, service.ListApprovals(), service.ApprovalQuery{})
	return list.Approvals, err
}

// Approve lets an approval's request run once, when its caller makes it again or is waiting.
// [Runtime.Resume] with its id and tenant makes the call for a caller who has gone.
// It is recorded under the name of the system's user, or of the server's token.
func (rt *Runtime) Approve(ctx context.Context, id, note string) (*Approval, error) {
	return ask[*Approval](ctx, rt, service.Approve(), service.Answer{ID: id, Note: note})
}

// Deny refuses a request, or takes back an approval that has not been used. The caller is told the note.
func (rt *Runtime) Deny(ctx context.Context, id, note string) (*Approval, error) {
	return ask[*Approval](ctx, rt, service.Deny(), service.Answer{ID: id, Note: note})
}

// DenyAsSeen is [Runtime.Deny] for an approval as it was shown. It is refused if its status has changed since, so it
// never takes back a colleague's approval unawares.
func (rt *Runtime) DenyAsSeen(ctx context.Context, seen Approval, note string) (*Approval, error) {
	answer := service.Answer{ID: seen.ID, Note: note, IfStatus: approval.Status(seen.Status)}
	return ask[*Approval](ctx, rt, service.Deny(), answer)
}
