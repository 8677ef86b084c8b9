// Package audit records every request that errand makes, and every call that made none.
package audit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Unsent is the Kind of the one row of a call that made no request. Lists and counts of requests leave it out.
const Unsent = "unsent"

// Attempt is one request. Its JSON is a line of `audit network --json`.
type Attempt struct {
	ID       string `json:"id"`
	Seq      int64  `json:"-"` // orders all rows
	N        int    `json:"-"` // orders a call's rows, from 1
	CallID   string `json:"call_id"`
	ParentID string `json:"parent_id,omitempty"`

	Project     string `json:"project"`
	Tenant      string `json:"tenant,omitempty"`
	Integration string `json:"integration"`
	Tool        string `json:"tool"`
	// Kind is empty for a call's own request, or says what else it is: redirect, confirm.
	Kind    string `json:"kind,omitempty"`
	Attempt int    `json:"attempt"`

	Method    string     `json:"method"`
	Host      string     `json:"host"`
	Path      string     `json:"path"`
	Timestamp store.Time `json:"timestamp"`
	// Sent is false if the request never left. Finished is false while it is in
	// flight, and for ever if the process was killed.
	Sent       bool   `json:"sent"`
	Finished   bool   `json:"finished"`
	Status     int    `json:"status"`
	DurationMS int64  `json:"duration_ms"`
	Error      string `json:"error,omitempty"`
	QueuedMS   int64  `json:"queued_ms,omitempty"`
	WaitMS     int64  `json:"wait_ms,omitempty"`
	// WaitAsked means that the provider set the wait, as with Retry-After.
	WaitAsked bool `json:"wait_asked,omitempty"`

	// Outcome and Category are the call's, on its last row.
	Outcome  fault.Outcome  `json:"outcome,omitempty"`
	Category fault.Category `json:"category,omitempty"`

	RequestBody  string `json:"request_body,omitempty"`
	ResponseBody string `json:"response_body,omitempty"`

	RequestedBy string `json:"requested_by,omitempty"`
	RunID       string `json:"run_id,omitempty"`
	// PolicyID is the rule that stopped the call, or had a person approve it.
	PolicyID   string `json:"policy_id,omitempty"`
	ApprovalID string `json:"approval_id,omitempty"`
}

const columns = `call_id, n, parent_id, project, tenant, integration, tool, kind, attempt, method, host, path, started_at,
	sent, finished, status, duration_ms, error, queued_ms, wait_ms, outcome, category, request_body, response_body,
	requested_by, run_id, policy_id, approval_id, wait_asked`

func (a *Attempt) fields() []any {
	return []any{&a.Seq, &a.CallID, &a.N, &a.ParentID, &a.Project, &a.Tenant, &a.Integration, &a.Tool, &a.Kind, &a.Attempt,
		&a.Method, &a.Host, &a.Path, &a.Timestamp, &a.Sent, &a.Finished, &a.Status, &a.DurationMS, &a.Error, &a.QueuedMS,
		&a.WaitMS, &a.Outcome, &a.Category, &a.RequestBody, &a.ResponseBody, &a.RequestedBy, &a.RunID, &a.PolicyID,
		&a.ApprovalID, &a.WaitAsked}
}

// Save stores a row, or what has become of one that is stored.
func Save(tx *store.Tx, a *Attempt) error {
	return tx.Exec(`INSERT INTO attempts (`+columns+`) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)
		ON CONFLICT (call_id, n) DO UPDATE SET sent = excluded.sent, finished = excluded.finished, status = excluded.status,
		duration_ms = excluded.duration_ms, error = excluded.error, wait_ms = excluded.wait_ms, outcome = excluded.outcome,
		category = excluded.category, response_body = excluded.response_body, wait_asked = excluded.wait_asked`,
		a.CallID, a.N, a.ParentID, a.Project, a.Tenant, a.Integration, a.Tool, a.Kind, a.Attempt, a.Method, a.Host, a.Path,
		int64(a.Timestamp), a.Sent, a.Finished, a.Status, a.DurationMS, a.Error, a.QueuedMS, a.WaitMS, string(a.Outcome),
		string(a.Category), a.RequestBody, a.ResponseBody, a.RequestedBy, a.RunID, a.PolicyID, a.ApprovalID, a.WaitAsked)
}

// Filter picks rows. An empty field matches all.
type Filter struct {
	Project, Tenant, CallID, Tool string
	Since                         store.Time
	// Only is a limit on the tools.
	Only tool.Only
}

func (f Filter) where() (string, []any) {
	where, args := "started_at >= ?", []any{f.Since}
	if f.CallID != "" {
		f.Project = "" // an id is unique, and its index the better one
	}
	for _, c := range [][2]string{{"project", f.Project}, {"tenant", f.Tenant}, {"call_id", f.CallID}, {"tool", f.Tool}} {
		if c[1] != "" {
			where, args = where+equals(c[0]), append(args, c[1])
		}
	}
	within, globs := f.Only.Where("tool")
	where, args = where+within, append(args, globs...)
	return where, args
}

// equals is a further condition on a column, in the form that lets the column's partial index be used.
func equals(column string) string {
	if strings.HasSuffix(column, "tenant") || strings.HasSuffix(column, "policy_id") {
		return " AND " + column + " <> '' AND " + column + " = ?"
	}
	return " AND " + column + " = ?"
}

// List returns up to limit rows, newest first.
func List(tx *store.Tx, f Filter, limit int) ([]*Attempt, error) {
	where, args := f.where()
	return query(tx, where+" ORDER BY seq DESC LIMIT ?", append(args, limit)...)
}

// Get returns the row with an id such as nw_…_1.
func Get(tx *store.Tx, id string) (*Attempt, error) {
	call, number, _ := strings.Cut(strings.TrimPrefix(id, "nw_"), "_")
	n, _ := strconv.Atoi(number)
	rows, err := query(tx, "call_id = ? AND n = ?", "call_"+call, n)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fault.Hinted(fault.New(fault.NotFound, "the audit has no row %q", id), "`errand audit network` lists the rows")
	}
	return rows[0], nil
}

func query(tx *store.Tx, where string, args ...any) ([]*Attempt, error) {
	rows, err := store.All(tx, (*Attempt).fields,
		"SELECT seq, "+columns+" FROM attempts WHERE kind <> 'unsent' AND "+where, args...)
	for _, a := range rows {
		// Made from the key, so that it needs no index of its own.
		a.ID = fmt.Sprintf("nw_%s_%d", strings.TrimPrefix(a.CallID, "call_"), a.N)
	}
	return rows, err
}

// Reopen takes back the outcome of a call that has been sent again, so that it is counted once.
func Reopen(tx *store.Tx, callID string) error {
	return tx.Exec(`UPDATE attempts SET outcome = '', category = '' WHERE call_id = ?`, callID)
}

// Only the newest rows are read, so that the count is as quick in a large store.
const servedRows = 20_000

// Served counts the recent requests that a host took, for one tool or for all if tool is "".
func Served(tx *store.Tx, host, tenant, tool string, since store.Time) (n int, err error) {
	_, err = tx.Get([]any{&n}, `SELECT count(*) FROM attempts WHERE seq > (SELECT max(seq) FROM attempts) - ?
		AND started_at >= ? AND host = ? AND tenant = ? AND (tool = ? OR ? = '') AND status > 0 AND error = ''`,
		servedRows, since, host, tenant, tool, tool)
	return n, err
}
