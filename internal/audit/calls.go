package audit

import (
	"math"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Call sums up the rows of one call. Its JSON is a line of `audit calls --json`.
type Call struct {
	ID          string `json:"call_id"`
	ParentID    string `json:"parent_id"`
	Project     string `json:"project"`
	Tenant      string `json:"tenant"`
	Integration string `json:"integration"`
	Tool        string `json:"tool"`
	RequestedBy string `json:"requested_by"`
	RunID       string `json:"run_id"`
	PolicyID    string `json:"policy_id"`
	ApprovalID  string `json:"approval_id"`
	// Kind, Method, Host and Path are the first request's; Status and Error the last one's.
	Kind   string `json:"kind"`
	Method string `json:"method"`
	Host   string `json:"host"`
	Path   string `json:"path"`
	Status int    `json:"status"`
	Error  string `json:"error"`
	// Outcome can also be "running", or "interrupted" for a read whose process went away.
	Outcome  string `json:"outcome"`
	Category string `json:"category"`
	// Sent is false if no request of it left.
	Sent       bool       `json:"sent"`
	Attempts   int        `json:"attempts"`
	StartedAt  store.Time `json:"started_at"`
	LastAt     store.Time `json:"last_at"`
	DurationMS int64      `json:"duration_ms"`

	seq, waitMS, lastMS int64
}

// findCalls sums up the calls whose last rows where picks, as a.
func findCalls(tx *store.Tx, where string, args ...any) ([]*Call, error) {
	calls, err := store.All(tx, func(c *Call) []any {
		return []any{&c.ID, &c.ParentID, &c.Project, &c.Tenant, &c.Integration, &c.Tool, &c.Kind, &c.Method, &c.Host, &c.Path,
			&c.Status, &c.Error, &c.Category, &c.Attempts, &c.StartedAt, &c.LastAt, &c.seq, &c.waitMS, &c.lastMS,
			&c.RequestedBy, &c.RunID, &c.PolicyID, &c.ApprovalID, &c.Sent, &c.Outcome}
	}, `SELECT a.call_id, a.parent_id, a.project, a.tenant, a.integration, a.tool, f.kind, f.method, f.host, f.path,
			a.status, a.error, a.category, a.attempt, f.started_at - f.queued_ms, a.started_at, a.seq, a.wait_ms, a.duration_ms,
			f.requested_by, a.run_id, a.policy_id, a.approval_id,
			EXISTS (SELECT 1 FROM attempts s WHERE s.call_id = a.call_id AND s.sent), `+outcomeOfRow+`
		FROM attempts a JOIN attempts f ON f.call_id = a.call_id
			AND f.n = (SELECT min(n) FROM attempts WHERE call_id = a.call_id)
		WHERE `+where, args...)
	for _, c := range calls {
		end := c.LastAt + store.Time(c.lastMS)
		c.DurationMS = int64(end - c.StartedAt)
		if c.Outcome == string(fault.Failed) || c.Outcome == string(fault.Unknown) && c.Category != "" {
			c.DurationMS += c.waitMS // it ended in that wait, or after it
		}
		c.Outcome = stateNames()[stateOf(c.Outcome, end+store.Time(c.waitMS), store.Now())]
	}
	return slices.DeleteFunc(calls, func(c *Call) bool { return c.Outcome == "" }), err
}

// GetCall returns one call, or nil.
func GetCall(tx *store.Tx, id string) (*Call, error) {
	calls, err := findCalls(tx, `a.call_id = ? ORDER BY a.n DESC LIMIT 1`, id)
	if len(calls) == 0 {
		return nil, err
	}
	return calls[0], err
}

// Supporting returns the calls that c made for its own ends, such as later pages.
// No index leads to them, so only the rows that closely follow it are looked at.
func Supporting(tx *store.Tx, c *Call, limit int) ([]*Call, error) {
	return findCalls(tx, `a.seq > ? AND a.seq <= ? AND a.parent_id = ? ORDER BY a.seq LIMIT ?`,
		c.seq, c.seq+5000, c.ID, limit)
}

// CallFilter picks callers' own calls, sent or not, by their last rows. An empty field matches all.
type CallFilter struct {
	Scope
	Integration, Tool, Outcome, Category, PolicyID string
	// Status is that of the last reply.
	Status int
	// Since is the earliest time, and Until the first that is too late.
	Since, Until store.Time
	// Text is part of a tool's id or of a tenant, in any case. Only an Index reads it.
	Text    string
	Retried bool
	// Before is the Next of the page before.
	Before int64
	// Only is a limit on the tools.
	Only tool.Only
}

// state returns the one that the filter asks for, or notLast for any.
func (f *CallFilter) state() (state, error) {
	names := stateNames()
	want := slices.Index(names[:], f.Outcome)
	if want < 0 {
		return 0, fault.New(fault.Validation, "outcome must be one of %s, not %q", strings.Join(names[1:], ", "), f.Outcome)
	}
	return state(want), nil
}

// Calls returns up to limit calls, newest first. It reads the store, and suits a process
// that asks once. One that asks often, or needs totals, keeps an [Index].
func Calls(tx *store.Tx, f CallFilter, limit int) ([]*Call, error) {
	want, err := f.state()
	if err != nil {
		return nil, err
	}
	where, args := "a.started_at >= ?", []any{f.Since}
	project := "a.project"
	if f.Tenant != "" || f.PolicyID != "" {
		project += " || ''" // their indexes are the better ones
	}
	for _, c := range [][2]string{
		{project, f.Project}, {"a.tenant", f.Tenant}, {"a.policy_id", f.PolicyID}, {"a.integration", f.Integration},
		{"a.tool", f.Tool}, {"a.category", f.Category},
	} {
		if c[1] != "" {
			where, args = where+equals(c[0]), append(args, c[1])
		}
	}
	for _, c := range []struct {
		test  string
		value int64
	}{{"a.status =", int64(f.Status)}, {"a.started_at <", int64(f.Until)}, {"a.seq <", f.Before}} {
		if c.value != 0 {
			where, args = where+" AND "+c.test+" ?", append(args, c.value)
		}
	}
	within, globs := f.Only.Where("a.tool")
	where, args = where+within, append(args, globs...)
	if f.Retried {
		where += " AND a.attempt > 1"
	}
	rows := limit
	switch want {
	case notLast:
		where += " AND " + outcomeOfRow + " <> ''"
	case running, interrupted: // only the clock tells a read's apart, and there are few
		where, rows = where+" AND "+outcomeOfRow+" IN ('running', 'unended')", math.MaxInt
	default:
		where, args = where+" AND "+outcomeOfRow+" = ?", append(args, f.Outcome)
	}
	calls, err := findCalls(tx, where+" AND "+askedFor+" ORDER BY a.seq DESC LIMIT ?", append(args, rows)...)
	calls = slices.DeleteFunc(calls, func(c *Call) bool { return want != notLast && c.Outcome != f.Outcome })
	return calls[:min(len(calls), limit)], err
}
