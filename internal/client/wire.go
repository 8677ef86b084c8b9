// Package client is the client of errand-server, and the messages that the two exchange.
// internal/door/server/openapi.yaml describes them for everyone else.
package client

import (
	"encoding/json"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
)

// The routes of calls, as ServeMux patterns. Each service.Op has its own.
const (
	Exec      = "POST /v1/exec"
	DryRun    = "POST /v1/exec/dry-run"
	Explain   = "POST /v1/exec/explain"
	Demo      = "POST /v1/exec/demo"
	Place     = "POST /v1/exec/place"
	Interrupt = "POST /v1/exec/interrupt"
)

const (
	// Stream is the media type of a reply that comes as frames, one to a line.
	Stream = "application/x-ndjson"
	// Mark is a header on every reply of the server's own, which tells its refusal from a proxy's.
	Mark = "Errand-Server"
	// Receipts is a header by which a client promises to acknowledge whatever a last frame asks it to.
	Receipts = "Errand-Receipts"
	// Simulation is a header with a test's variables, as a query. A server that lacks one refuses the request.
	Simulation = "Errand-Simulation"
	// Simulated is a header of the replies of a server whose calls and records are not real.
	Simulated = "Errand-Simulated"
	// Heartbeat is the longest that a stream stays silent.
	Heartbeat = 3 * time.Second
)

// Call is the body of Exec and its rehearsals.
type Call struct {
	api.Request
	Confined bool `json:"confined,omitempty"`
	// Reply asks for the body as bytes, in place of data: asFile or AsRaw.
	Reply string `json:"reply,omitempty"`
	// Unreadable says why a file that the arguments name was not uploaded.
	Unreadable map[string]string `json:"unreadable,omitempty"`
}

// Check refuses fields that do not go together.
func (c Call) Check() error {
	switch {
	case c.Code != "" && c.Tool+c.RunID+c.Resume != "":
		return fault.New(fault.Validation, "a request with code names no tool, and nothing to resume")
	case (c.Tool == "" && c.Code == "") == (c.RunID+c.Resume == ""), c.RunID != "" && c.Resume != "":
		return fault.New(fault.Validation, "the request names no tool, or both a tool and a run or something else to resume")
	case c.Reply != "" && c.Reply != asFile && c.Reply != AsRaw:
		return fault.New(fault.Validation, "reply must be file or raw, not %q", c.Reply)
	case len(c.BatchID) > 64 || c.Line < 0 || (c.BatchID == "") != (c.Line == 0):
		return fault.New(fault.Validation, "a line of a batch needs both its batch_id and its line, which counts from 1")
	}
	return nil
}

// The values of Call.Reply. Only AsRaw passes a stream on as it arrives.
const (
	asFile = "file"
	AsRaw  = "raw"
)

// Frame is one line of a stream. An empty one is a heartbeat, and one with a Result or an Error is the last.
type Frame struct {
	Event  *Event          `json:"event,omitempty"`
	Body   []byte          `json:"body,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *fault.Error    `json:"error,omitempty"`
	// Acknowledge is the id to acknowledge once the result or the error has reached the caller.
	Acknowledge string `json:"acknowledge,omitempty"`
	// MissingFiles are named by the arguments and were not uploaded.
	MissingFiles []string `json:"missing_files,omitempty"`
	// StopBatch says why no further line of the call's batch may be sent.
	StopBatch *fault.Error `json:"stop_batch,omitempty"`
}

// Event is a pause in a call.
type Event struct {
	Type       string `json:"type"`
	Attempt    int    `json:"attempt,omitempty"`
	MaxRetries int    `json:"max_retries,omitempty"`
	DelayMS    int64  `json:"delay_ms"`
	Reason     string `json:"reason"`
}

// EventOf returns an event as it is sent.
func EventOf(e api.Event) *Event {
	return &Event{Type: e.Type, Attempt: e.Attempt, MaxRetries: e.MaxRetries, DelayMS: e.Delay.Milliseconds(),
		Reason: e.Reason}
}

// Interruption is the body of Interrupt.
type Interruption struct {
	RequestID string `json:"request_id"`
}
