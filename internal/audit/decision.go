package audit

import (
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/store"
)

// The statuses of a Decision.
const (
	Blocked     = "blocked"
	PolicyError = "error"
	Held        = "approval_required"
	Approved    = "approved"
	Denied      = "denied"
)

// An agent that loops on a blocked call must not fill the store.
const maxDecisions = 100_000

// Decision is a call that the policy stopped, or a person's answer to one. It
// holds none of the call's arguments. Its JSON is a line of `audit policy --json`.
type Decision struct {
	ID  string `json:"id"`
	Seq int64  `json:"-"` // orders all rows

	Project  string `json:"project"`
	Tenant   string `json:"tenant,omitempty"`
	Tool     string `json:"tool"`
	PolicyID string `json:"policy_id"` // empty when the file itself is at fault
	Status   string `json:"status"`
	// Action is the rule's, such as QUOTA_EXCEEDED.
	Action     string `json:"action,omitempty"`
	Message    string `json:"message,omitempty"`
	ApprovalID string `json:"approval_id,omitempty"`
	DecidedBy  string `json:"decided_by,omitempty"`

	Timestamp store.Time `json:"timestamp"`
	// RequestedAt is Timestamp in epoch seconds.
	RequestedAt int64 `json:"requested_at"`
}

const decisionColumns = `id, project, tenant, tool, policy_id, status, action, message, approval_id, decided_by, at`

func (d *Decision) fields() []any {
	return []any{&d.Seq, &d.ID, &d.Project, &d.Tenant, &d.Tool, &d.PolicyID, &d.Status, &d.Action, &d.Message, &d.ApprovalID, &d.DecidedBy, &d.Timestamp}
}

// SaveDecision stores d, and gives it its id and time.
func SaveDecision(tx *store.Tx, d *Decision) error {
	d.ID, d.Timestamp = store.NewID("pol"), store.Now()
	return tx.Exec(`INSERT INTO decisions (`+decisionColumns+`) VALUES (?,?,?,?,?,?,?,?,?,?,?)`, d.fields()[1:]...)
}

// DecisionFilter picks decisions. An empty field matches all.
type DecisionFilter struct {
	Project, Tenant, Tool, PolicyID, Status string
	Since                                   store.Time
	// Before is the Seq of the last row of the page before.
	Before int64
	// Only is a limit on the tools.
	Only tool.Only
}

// Decisions returns up to limit decisions, newest first.
func Decisions(tx *store.Tx, f DecisionFilter, limit int) ([]*Decision, error) {
	where, args := "at >= ?", []any{f.Since}
	for _, c := range [][2]string{{"project", f.Project}, {"tenant", f.Tenant}, {"tool", f.Tool}, {"policy_id", f.PolicyID}, {"status", f.Status}} {
		if c[1] != "" {
			where, args = where+" AND "+c[0]+" = ?", append(args, c[1])
		}
	}
	within, globs := f.Only.Where("tool")
	where, args = where+within, append(args, globs...)
	if f.Before > 0 {
		where, args = where+" AND seq < ?", append(args, f.Before)
	}
	rows, err := store.All(tx, (*Decision).fields, `SELECT seq, `+decisionColumns+` FROM decisions WHERE `+where+` ORDER BY seq DESC LIMIT ?`, append(args, limit)...)
	for _, d := range rows {
		d.RequestedAt = d.Timestamp.Time().Unix()
	}
	return rows, err
}

// PruneDecisions looks at the oldest decisions, up to limit, and removes those
// that are older than age or too many.
func PruneDecisions(tx *store.Tx, age time.Duration, limit int) (int64, error) {
	return tx.Count(`DELETE FROM decisions WHERE seq IN (SELECT seq FROM decisions ORDER BY seq LIMIT ?)
		AND (at <= ? OR seq <= (SELECT max(seq) FROM decisions) - ?)`, limit, store.Now().Add(-age), maxDecisions)
}
