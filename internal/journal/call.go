// Package journal keeps a write from happening twice. Each write is recorded
// before it is sent, and each new one is checked against those records.
// docs/journal.md draws the states.
package journal

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/longresult"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/payload"
)

// The states of a record that are no outcome.
const (
	Running fault.Outcome = "running"
	// Stopped is a run that can go on, and has no step in doubt.
	Stopped fault.Outcome = "stopped"
)

// ByConfirm is the SettledBy of a call that its tool's confirm has found.
const ByConfirm = "confirm"

// Journal is the record of writes in one store.
type Journal struct{ db *store.DB }

// New returns the journal of a store.
func New(db *store.DB) *Journal { return &Journal{db: db} }

// Call is the record of one write, or of the call that a run is for. Its JSON is what `calls show` prints.
type Call struct {
	ID      string        `json:"call_id"`
	Outcome fault.Outcome `json:"outcome"`
	Project string        `json:"project"`
	Tenant  string        `json:"tenant,omitempty"`
	Tool    string        `json:"tool"`
	Method  string        `json:"method"`
	URL     string        `json:"url"` // without its query
	Digest  string        `json:"digest"`
	// Key is the caller's own, and ProviderKey the one that was sent.
	Key         string `json:"key,omitempty"`
	ProviderKey string `json:"idempotency_key,omitempty"`
	Batch       string `json:"batch_id,omitempty"`
	Attempts    int    `json:"attempts"`
	Error       string `json:"error,omitempty"`
	SettledBy   string `json:"settled_by,omitempty"` // "user" or "confirm"
	// SettledByName is the person who settled it, and RequestedBy whoever made it.
	SettledByName string     `json:"settled_by_name,omitempty"`
	RequestedBy   string     `json:"requested_by,omitempty"`
	RunID         string     `json:"run_id,omitempty"`
	StartedAt     store.Time `json:"started_at"`
	FinishedAt    store.Time `json:"finished_at,omitzero"`
	// Pending means that the record still bears on the next same call: it is
	// running, it is unknown and held, or its result was never delivered.
	Pending bool `json:"pending"`

	// DistinctFrom are the earlier calls that its caller said it is not.
	DistinctFrom IDs `json:"distinct_from,omitempty"`

	Identity `json:"-"`
	Account  string `json:"-"`
	// Seq is its place in the order in which records were begun or gone on with.
	Seq int64 `json:"-"`
	// Model means that a model made it.
	Model bool `json:"-"`
	// Guarded means that the same call is checked against it.
	Guarded bool `json:"-"`
	// Passed means that it bears on its owner alone.
	Passed bool `json:"-"`
	// Again means that it was sent, or gone on with, at its caller's wish for a second write.
	Again bool `json:"-"`
	// Step is set on a step of a run, and Run on a run's own record.
	Step bool `json:"-"`
	Run  bool `json:"-"`
	// KeepsSteps is set on a run that Again goes on with, since a new one would repeat its steps.
	KeepsSteps bool `json:"-"`

	// AuditRows counts the call's rows in the audit.
	AuditRows int `json:"-"`
	// Doubt means that an attempt may have arrived.
	Doubt bool `json:"-"`

	// waits means that its result waits for its owner even if it is not Guarded.
	waits                  bool
	keyPlace, integration  string
	keepUntil, resultUntil store.Time
	// likeness is empty once it can have no look-alikes.
	likeness, resultID string
	// lockedFrom is its outcome when this process took its lock, if it has.
	lockedFrom fault.Outcome
	// mayBeDead means that it was running, when it was read, with no sign of a live process.
	mayBeDead bool
	// unborn marks the record that a claim is about to start.
	unborn bool
}

// IDs is a list that is stored as one text.
type IDs []string

// Value implements driver.Valuer.
func (ids IDs) Value() (driver.Value, error) { return strings.Join(ids, " "), nil }

// Scan implements sql.Scanner.
func (ids *IDs) Scan(column any) error {
	*ids = strings.Fields(fmt.Sprintf("%s", column))
	return nil
}

const columns = `meaning, likeness, result_id,
	id, state, project, tenant, tool, method, url, digest, intent, provider_key, batch, attempts, error,
	settled_by, started_at, finished_at, live, audit_rows, doubt, same, wire, account, key_place, guarded, passed, again, step,
	settled_by_name, requested_by, model, run_id, waits,
	distinct_from, integration, keep_until, result_until, seq`

func (c *Call) fields() []any {
	return []any{&c.Meaning, &c.likeness, &c.resultID,
		&c.ID, &c.Outcome, &c.Project, &c.Tenant, &c.Tool, &c.Method, &c.URL, &c.Digest, &c.Key, &c.ProviderKey,
		&c.Batch, &c.Attempts, &c.Error, &c.SettledBy, &c.StartedAt, &c.FinishedAt, &c.Pending, &c.AuditRows, &c.Doubt,
		&c.Same, &c.Wire, &c.Account, &c.keyPlace, &c.Guarded, &c.Passed, &c.Again, &c.Step,
		&c.SettledByName, &c.RequestedBy, &c.Model, &c.RunID, &c.waits, &c.DistinctFrom, &c.integration,
		&c.keepUntil, &c.resultUntil, &c.Seq}
}

func (c *Call) insert(tx *store.Tx) error {
	values := c.fields()
	values = values[:len(values)-1] // the store gives seq
	next := Calls{}.Table().NextSeq()
	return tx.Exec(`INSERT INTO calls (`+columns+`, first_seq) VALUES (`+strings.Repeat("?,", len(values))+next+`,`+next+`)`, values...)
}

// update stores how the call stands, and any new result. Whose it is, only a decision changes.
func (c *Call) update(tx *store.Tx, result *payload.Reply) error {
	var stored any
	if result != nil {
		text, err := json.Marshal(result)
		if err != nil {
			return err
		}
		stored = string(text)
	}
	return tx.Exec(`UPDATE calls SET state = ?, live = ?, doubt = ?, error = ?, settled_by = ?, finished_at = ?, attempts = ?,
		audit_rows = ?, keep_until = ?, result_until = ?, result_id = ?, likeness = CASE WHEN ? THEN likeness ELSE '' END,
		result = coalesce(?, result) WHERE id = ?`,
		c.Outcome, c.Pending, c.Doubt, c.Error, c.SettledBy, c.FinishedAt, c.Attempts, c.AuditRows, c.keepUntil,
		c.resultUntil, c.resultID, c.Pending, stored, c.ID)
}

// end gives the call its outcome.
func (c *Call) end(tx *store.Tx, outcome fault.Outcome, result *payload.Reply) error {
	return c.endAt(tx, store.Now(), outcome, result)
}

func (c *Call) endAt(tx *store.Tx, now store.Time, outcome fault.Outcome, result *payload.Reply) error {
	wasUnknown := c.Outcome == fault.Unknown
	if c.lockedFrom != "" { // an entry may end twice, if its first transaction was lost
		wasUnknown = c.lockedFrom == fault.Unknown
	}
	c.Outcome, c.FinishedAt = outcome, now
	c.Pending = c.Guarded && outcome != fault.Failed || c.waits && outcome == fault.Succeeded
	err := c.update(tx, result)
	if err == nil {
		err = c.announce(tx, wasUnknown)
	}
	switch {
	case err == nil && outcome == fault.Failed:
		err = kept.Failed(tx, c.ID)
	case err == nil && !c.Pending:
		err = kept.EraseIfDelivered(tx, c.ID)
	}
	return err
}

// result returns what was kept of the reply.
func (c *Call) result(tx *store.Tx) (*payload.Reply, error) {
	var text sql.NullString
	if _, err := tx.Get([]any{&text}, `SELECT result FROM calls WHERE id = ?`, c.ID); err != nil {
		return nil, err
	}
	if !text.Valid || !c.Pending && c.resultUntil < store.Now() {
		return &payload.Reply{Lost: "its reply is no longer kept"}, nil
	}
	r := &payload.Reply{}
	err := json.Unmarshal([]byte(text.String), r)
	if err != nil || r.Parts == nil || r.File != "" {
		return r, err
	}
	r.Lost = "" // it was for a replica of an earlier release
	if r.Body, err = longresult.ReadReply(tx, r.Parts); r.Body == nil {
		r.Lost = "its reply is no longer kept"
	}
	return r, err
}

func find(tx *store.Tx, where string, args ...any) ([]*Call, error) {
	return store.All(tx, func(c *Call) []any { return append(c.fields(), &c.mayBeDead) },
		`SELECT `+columns+`, `+mayBeDead(tx)+` FROM calls WHERE `+where, args...)
}

// get returns a record that nobody else can change until the transaction ends.
func get(tx *store.Tx, id string) (*Call, error) {
	calls, err := find(tx, `id = ?`, id)
	if err != nil {
		return nil, err
	}
	if len(calls) == 0 {
		return nil, NotFound(id)
	}
	return calls[0], tx.Need(calls[0].Keys())
}

// NotFound is the error for a call that is not there, or not the caller's.
func NotFound(id string) *fault.Error {
	e := fault.New(fault.NotFound, "the journal has no call %q", id)
	switch kind, _, _ := strings.Cut(id, "_"); kind {
	case "run":
		return fault.Hinted(e, "that is the id of a run; `errand runs show` gives the call of each of its steps")
	case "apr":
		return fault.Hinted(e, "that is the id of an approval; `errand approvals show` gives its call, once that is made")
	}
	return fault.Hinted(e, "`errand audit calls` lists them")
}
