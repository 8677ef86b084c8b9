// Package approval keeps the requests that wait for a person, and the answers.
//
//	pending ─┬─> approved ─┬─> used
//	         │             └─> denied, expired
//	         └─> denied, expired
package approval

import (
	"encoding/json"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/store"
)

// Status says where an approval stands.
type Status string

// The statuses.
const (
	Pending  Status = "pending"
	Approved Status = "approved"
	Denied   Status = "denied"
	Used     Status = "used"
	Expired  Status = "expired"
)

// A denial answers the same request for at most this long: an agent that asks
// again learns of it, and a person who changes their mind is not stuck.
const denialStands = time.Hour

// Approval is one exact request, put to a person. Its JSON is what `approvals` prints.
type Approval struct {
	ID      string `json:"id"`
	Status  Status `json:"status"`
	Project string `json:"project"`
	Tenant  string `json:"tenant,omitempty"`
	Tool    string `json:"tool"`
	// PolicyID is the first rule that asked, and Message what all of them say.
	PolicyID string `json:"policy_id"`
	Message  string `json:"message"`
	// Request is {"method","url","headers","body"} as --dry-run prints it, with credentials and passwords masked.
	// As it is stored it has only its method and path, and package kept the rest. KeptNote says why that cannot be read.
	Request  json.RawMessage `json:"request"`
	KeptNote string          `json:"kept_note,omitempty"`

	RequestedBy string     `json:"requested_by,omitempty"`
	RequestedAt store.Time `json:"requested_at"`
	ExpiresAt   store.Time `json:"expires_at"`
	DecidedBy   string     `json:"decided_by,omitempty"`
	DecidedAt   store.Time `json:"decided_at,omitzero"`
	Note        string     `json:"note,omitempty"`
	// CallID is the call that used it.
	CallID string `json:"call_id,omitempty"`
	// RunID is the run that it holds up, or that it let begin.
	RunID string `json:"run_id,omitempty"`
	// Webhook is "sent", or says why the webhook was not told.
	Webhook string `json:"webhook,omitempty"`

	lifetimeMS int64
	// same is a hash of all that makes it this exact request.
	same string
}

// Key is that of every approval of one request. It is the journal's key for the same request.
func Key(same string) store.Keys { return store.Key("same", same) }

const columns = `same, id, status, project, tenant, tool, policy_id, message, requested_at, expires_at, lifetime_ms,
	decided_by, decided_at, note, call_id, webhook, requested_by, run_id, request`

func (a *Approval) fields() []any {
	return []any{&a.same, &a.ID, &a.Status, &a.Project, &a.Tenant, &a.Tool, &a.PolicyID, &a.Message,
		&a.RequestedAt, &a.ExpiresAt, &a.lifetimeMS,
		&a.DecidedBy, &a.DecidedAt, &a.Note, &a.CallID, &a.Webhook, &a.RequestedBy, &a.RunID, (*[]byte)(&a.Request)}
}

func statusAt(now store.Time, stored Status, expires store.Time) Status {
	if expires <= now && (stored == Pending || stored == Approved) {
		return Expired
	}
	return stored
}

func find(tx *store.Tx, now store.Time, where string, args ...any) ([]*Approval, error) {
	all, err := store.All(tx, (*Approval).fields, `SELECT `+columns+` FROM approvals WHERE `+where, args...)
	for _, a := range all {
		a.Status = statusAt(now, a.Status, a.ExpiresAt)
	}
	return all, err
}

// Filter picks approvals. An empty field matches all.
type Filter struct {
	Project, Tenant string
	Status          Status
	// Only is a limit on the tools.
	Only tool.Only
}

// List returns up to limit approvals, newest first.
func List(tx *store.Tx, f Filter, limit int) ([]*Approval, error) {
	now := store.Now()
	where, args := "TRUE", []any{}
	switch f.Status {
	case "":
	case Pending, Approved:
		where, args = "status = ? AND expires_at > ?", []any{f.Status, now}
	case Expired:
		where, args = "status IN (?, ?) AND expires_at <= ?", []any{Pending, Approved, now}
	default:
		where, args = "status = ?", []any{f.Status}
	}
	if f.Project != "" {
		where, args = where+" AND project = ?", append(args, f.Project)
	}
	if f.Tenant != "" {
		where, args = where+" AND tenant = ?", append(args, f.Tenant)
	}
	within, globs := f.Only.Where("tool")
	where, args = where+within, append(args, globs...)
	return find(tx, now, where+" ORDER BY id DESC LIMIT ?", append(args, limit)...)
}

// Get returns one approval, or a fault.NotFound error. A writing transaction has it to itself.
func Get(tx *store.Tx, id string) (*Approval, error) {
	all, err := find(tx, store.Now(), "id = ?", id)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, NotFound(id)
	}
	return all[0], tx.Need(Key(all[0].same))
}

// NotFound is the error for an approval that is not there, or not the caller's.
func NotFound(id string) *fault.Error {
	return fault.Hinted(fault.New(fault.NotFound, "there is no approval %q", id),
		"`errand approvals list` shows those that are pending")
}

// Approve lets a pending request run once, and records who said so. It then has
// its whole lifetime again to be made. tx must be a writing one. An approval
// that is not pending is a fault.Validation error.
func Approve(tx *store.Tx, id, by, note string) (*Approval, error) {
	return decide(tx, id, Approved, by, note)
}

// Deny is Approve's opposite. It also takes back an approval that has not been used.
func Deny(tx *store.Tx, id, by, note string) (*Approval, error) {
	return decide(tx, id, Denied, by, note)
}

func decide(tx *store.Tx, id string, answer Status, by, note string) (*Approval, error) {
	a, err := Get(tx, id)
	switch {
	case err != nil:
		return nil, err
	case a.Status != Pending && a.Status != Approved, a.Status == answer:
		return nil, a.refuseAnswer()
	}
	lifetime, status := time.Duration(a.lifetimeMS)*time.Millisecond, audit.Approved
	if answer == Denied {
		lifetime, status = min(lifetime, denialStands), audit.Denied
	}
	a.Status, a.DecidedBy, a.DecidedAt, a.Note = answer, by, store.Now(), note
	a.ExpiresAt = a.DecidedAt.Add(lifetime)
	err = tx.Exec(`UPDATE approvals SET status = ?, decided_by = ?, decided_at = ?, note = ?, expires_at = ? WHERE id = ?`,
		a.Status, by, a.DecidedAt, note, a.ExpiresAt, id)
	if err == nil && answer == Denied {
		err = kept.Erase(tx, kept.CallOf(id))
	}
	if err == nil {
		err = a.announceDecision(tx, answer)
	}
	if err != nil {
		return nil, err
	}
	return a, a.audit(tx, status, note)
}

// Expect refuses an answer that was given on another status than a has now. "" stands for any.
func (a *Approval) Expect(seen Status) error {
	switch {
	case seen != "" && seen != Pending && seen != Approved:
		return fault.New(fault.Validation, "an answer is given on the status pending or approved, not %q", seen)
	case seen != "" && seen != a.Status:
		return a.refuseAnswer()
	}
	return nil
}

// refuseAnswer says how a stands, to whoever has answered too late.
func (a *Approval) refuseAnswer() error {
	switch a.Status {
	case Pending:
		return fault.New(fault.Validation, "%s is still pending", a.ID)
	case Expired:
		e := fault.New(fault.Validation, "%s expired at %s", a.ID, a.ExpiresAt)
		return fault.Hinted(e, "make the call again to ask anew")
	case Used:
		return fault.New(fault.Validation, "%s was already approved by %s and has been used, by %s",
			a.ID, a.DecidedBy, a.CallID)
	}
	return fault.New(fault.Validation, "%s was already %s by %s at %s", a.ID, a.Status, a.DecidedBy, a.DecidedAt)
}

func (a *Approval) audit(tx *store.Tx, status, message string) error {
	return audit.SaveDecision(tx, &audit.Decision{
		Project: a.Project, Tenant: a.Tenant, Tool: a.Tool, PolicyID: a.PolicyID, Status: status,
		Message: message, ApprovalID: a.ID, DecidedBy: a.DecidedBy,
	})
}
