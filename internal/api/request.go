package api

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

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

// CheckName checks a text by which a caller names something, such as a key or a tenant.
func CheckName(what, name string) error {
	if len(name) > 255 || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.Validation, "the %s must be one line of at most 255 bytes, with no space at either end", what)
	}
	return nil
}

// IsRunID reports whether an id is a run's, and not a call's or an approval's.
func IsRunID(id string) bool { return strings.HasPrefix(id, "run_") }

// IsApprovalID reports whether an id is an approval's.
func IsApprovalID(id string) bool { return strings.HasPrefix(id, "apr_") }
