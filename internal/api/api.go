// Package api holds what passes between a door and a backend: who calls, what
// they ask for, and what they get. The public package has these types again, with their manual.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

// Caller is whoever a door acts for. The zero value is the project's owner.
type Caller struct {
	// Name is recorded with what they ask for, answer and settle. The default is the system's user.
	Name string
	// Tenant, if set, is the only one whose records they see.
	Tenant string
	// Only, if set, has the only tools that they see and reach.
	Only tool.Only
	// TokenID is their service token, and Expires when their access ends. Either may be zero.
	TokenID string
	Expires store.Time
	// AllProjects shows them every project's records.
	AllProjects bool
	// MaxRows is the longest list that they may ask for, or 0 for any.
	MaxRows int

	// Confined means that their arguments can set no credential or idempotency key, and that Again needs approval.
	Confined bool
	// Model means that they resend a call under a new id, so only time can tell that it is the same.
	// With no Tenant, they are shown no tenant's call, run or approval.
	Model bool
	// Files are those that their calls may use. Nil is any.
	Files Files
	// Observer may be nil.
	Observer Observer
	// Present, if set, ends when they have gone. It is for a door whose calls go on without them.
	Present context.Context
}

// Who returns the name under which the caller is recorded.
func (c Caller) Who() string {
	if c.Name != "" {
		return c.Name
	}
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "user " + strconv.Itoa(os.Getuid())
}

// IsModelNamed reports whether they are a model of this name. That is all by which a model
// that resumes a call or a run can be told to be the one that made it.
func (c Caller) IsModelNamed(name string) bool { return c.Model && c.Who() == name }

// TenantFor returns the tenant of a request that names asked, or none.
func (c Caller) TenantFor(asked string) (string, error) {
	if c.Tenant != "" && asked != "" && asked != c.Tenant {
		e := fault.New(fault.PolicyDenied, "%s may not act for the tenant %q", c.Name, asked)
		return "", fault.Hinted(e, "leave the tenant out, or use that tenant's token")
	}
	return cmp.Or(asked, c.Tenant), nil
}

// Observer is told of each call and each request as it begins. What it returns is called as that ends.
type Observer interface {
	Call(ctx context.Context, tool string) (context.Context, func(callID string, failure *fault.Error))
	Attempt(ctx context.Context, row *audit.Attempt, write bool) func()
}

// Observe begins a call for the caller's observer, if there is one.
func (c Caller) Observe(ctx context.Context, tool string) (context.Context, func(string, *fault.Error)) {
	if c.Observer == nil {
		return ctx, func(string, *fault.Error) {}
	}
	return c.Observer.Call(ctx, tool)
}

// Request is one call. Its JSON is what a client sends to a server.
type Request struct {
	Tool string `json:"tool,omitempty"`
	// Code stands in place of Tool, to run a script. Args are its input.
	Code string `json:"code,omitempty"`
	// Only, if set, has ids or globs of the only tools that Code may call.
	Only tool.Only `json:"only,omitempty"`
	// Resume stands in place of Tool, to go on with the call, the approval or the run that has this id.
	Resume string `json:"resume,omitempty"`
	// RunID stands in place of Tool, to resume a run.
	RunID        string      `json:"run_id,omitempty"`
	Args         *doc.Object `json:"args,omitempty"`
	RequestID    string      `json:"request_id,omitempty"`
	Key          string      `json:"key,omitempty"`
	WorkflowID   string      `json:"workflow_id,omitempty"`
	Tenant       string      `json:"tenant,omitempty"`
	JQ           string      `json:"jq,omitempty"`
	NoValidate   bool        `json:"no_validate,omitempty"`
	Again        bool        `json:"again,omitempty"`
	DistinctFrom []string    `json:"distinct_from,omitempty"`
	Wait         bool        `json:"wait,omitempty"`
	Paginate     bool        `json:"paginate,omitempty"`
	MaxPages     int         `json:"max_pages,omitempty"`
	Poll         bool        `json:"poll,omitempty"`
	Include      bool        `json:"include,omitempty"`
	// BatchID and Line are set on a line of a batch.
	BatchID string `json:"batch_id,omitempty"`
	Line    int    `json:"line,omitempty"`

	// NewID means that no earlier call has had RequestID, so a server's refusal is all that became of it.
	NewID bool `json:"-"`

	Output  string      `json:"-"`
	Raw     io.Writer   `json:"-"`
	OnEvent func(Event) `json:"-"`
	// Audit, if set, takes the row of a read that succeeds. Its owner must flush it.
	Audit Appender `json:"-"`
}

// Appender stores rows later, as a [store.Buffer] does.
type Appender interface {
	Append(*store.DB, func(*store.Tx) error)
}

// MaxArguments is the limit on the text of a call's arguments.
const MaxArguments = 16 << 20

// ParseArguments reads a call's arguments. No text, or null, is none.
func ParseArguments(text []byte) (*doc.Object, error) {
	if len(text) > MaxArguments {
		return nil, fault.New(fault.Validation, "the arguments are larger than the limit of %d MiB", MaxArguments>>20)
	}
	if len(text) == 0 || string(text) == "null" {
		return &doc.Object{}, nil
	}
	args, err := doc.ParseObject("the arguments", text)
	if err != nil {
		return nil, fault.From(err, fault.Validation)
	}
	return args, nil
}

// Event is a pause in a call. A run that is handed over stores it as JSON, under these names.
type Event struct {
	Type                string
	Attempt, MaxRetries int
	Delay               time.Duration
	Reason              string
}

// String words the event for a person.
func (e Event) String() string {
	delay := float64(e.Delay.Round(time.Millisecond).Milliseconds()) / 1000
	switch {
	case e.Type == "retry":
		return fmt.Sprintf("Retry attempt %d/%d after %gs (%s)", e.Attempt, e.MaxRetries, delay, e.Reason)
	case e.Delay > 0:
		return fmt.Sprintf("Waiting %gs (%s)", delay, e.Reason)
	}
	return fmt.Sprintf("Waiting (%s)", e.Reason)
}

// Preview is a request as it would be sent, with its secrets masked.
type Preview struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    json.RawMessage   `json:"body"`
	Steps   []PlannedStep     `json:"steps,omitempty"`
	// Warnings are those that the call's result would have about its arguments.
	Warnings []string `json:"warnings,omitempty"`
	// Data is what a script returns, if its dry run gets that far, and Log what it logs.
	Data json.RawMessage `json:"data,omitempty"`
	Log  []string        `json:"log,omitempty"`
}

// PlannedStep is a step of a workflow, as far as it can be known before a run.
type PlannedStep struct {
	arazzo.Planned
	Request *Preview     `json:"request,omitempty"`
	Error   *fault.Error `json:"error,omitempty"`
}

// Explanation says how a call would be made.
type Explanation struct {
	Tool       string            `json:"tool"`
	Method     string            `json:"method"`
	URL        string            `json:"url"`
	Mode       string            `json:"mode"`
	Effect     string            `json:"effect"`
	Credential string            `json:"credential"`
	Rules      []RuleVerdict     `json:"rules"`
	Retried    bool              `json:"retried"`
	Why        string            `json:"why"`
	ScheduleMS []int64           `json:"schedule_ms"`
	Preset     string            `json:"preset,omitempty"`
	PresetSets []json.RawMessage `json:"preset_sets,omitempty"`
	Policy     json.RawMessage   `json:"execution_policy"`
	Steps      []PlannedStep     `json:"steps,omitempty"`
}

// RuleVerdict is one policy rule's bearing on a call.
type RuleVerdict struct {
	ID       string `json:"id"`
	Decision string `json:"decision"`
	Action   string `json:"action"`
	Reason   string `json:"reason"`
}

// CheckName checks a text by which a caller names something, such as a key or a tenant.
func CheckName(what, name string) error {
	if len(name) > 255 || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.Validation, "the %s must be one line of at most 255 bytes, with no space at either end", what)
	}
	return nil
}
