package errand

import (
	"context"
	"io"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/batch"
	"github.com/errand/errand/internal/service"
)

// Batch is many calls, made side by side and answered in order.
type Batch struct {
	// Lines holds one JSON object to a line: {"tool":…,"args":…}, with an
	// optional "key". It is read as the batch goes, so it may be of any length.
	Lines io.Reader
	// Tool, if set, makes Lines a CSV table of up to 32 MiB whose columns are that tool's
	// inputs. A fault in any row's arguments is an error before the first row is sent.
	Tool string
	// DryRun gives each line a Preview in place of a Result. Nothing is sent or recorded, and there is no id.
	DryRun bool
	// Concurrency is the most calls in flight. The default is each tool's max_concurrent.
	Concurrency int
	// Resume is the id of an earlier batch with the same lines in the same
	// places. A write that it finished gives its stored result and is not sent.
	// Lines that can seek are first read once, to refuse a write that has moved.
	Resume string
	// Each holds the settings of every call: Tenant, NoValidate, Again,
	// DistinctFrom, Wait, WorkflowID, JQ, Include, Poll, Paginate and MaxPages;
	// and for a table, the Args that its rows share. Its other fields are not read.
	Each Request

	// OnStart is told the batch's id before anything is sent.
	OnStart func(id string)
	// OnEvent is told of each retry and wait, from many goroutines at once.
	OnEvent func(line int, tool string, e Event)
	// Deliver is given each line's answer, in order and one at a time. Until it
	// returns nil a write's result counts as not received. An error ends the batch.
	Deliver func(*Line) error
}

// Line is the answer to one line of a batch: a Result or an Err. Its JSON is
// theirs, with "line", "batch_id" and "tool" added.
type Line struct {
	// Number counts from 1, blank lines included.
	Number  int
	BatchID string
	Tool    string
	Result  *Result
	Err     *Error
	// Preview stands in place of Result in a dry run.
	Preview *Preview
}

// MarshalJSON writes the line as the command prints it.
func (l Line) MarshalJSON() ([]byte, error) {
	if l.Preview != nil && l.Result == nil && l.Err == nil {
		return batch.LineJSON(l.Number, l.BatchID, l.Tool, l.Preview)
	}
	if l.Err != nil || l.Result == nil {
		return batch.LineJSON(l.Number, l.BatchID, l.Tool, l.Err)
	}
	return batch.LineJSON(l.Number, l.BatchID, l.Tool, l.Result)
}

// BatchResult counts a batch's lines.
type BatchResult struct {
	ID                         string
	Succeeded, Failed, Unknown int
}

// ExecBatch makes every call of a batch. A line that fails does not stop the
// rest; the error then has the first such line's category, and the BatchID to
// resume. The result is nil only if the batch did not start.
func (rt *Runtime) ExecBatch(ctx context.Context, b Batch) (*BatchResult, error) {
	if b.Tool == "" {
		b.Each.Args = nil
	}
	settings, err := b.Each.internal()
	if err != nil {
		return nil, err
	}
	lines := batch.Batch{Lines: b.Lines, Tool: b.Tool, DryRun: b.DryRun, Concurrency: b.Concurrency, Resume: b.Resume,
		Each: settings, OnStart: b.OnStart}
	if b.OnEvent != nil {
		lines.OnEvent = func(line int, tool string, e api.Event) { b.OnEvent(line, tool, Event(e)) }
	}
	if b.Deliver != nil {
		lines.Deliver = func(l *batch.Line) error {
			return b.Deliver(&Line{l.Number, l.BatchID, l.Tool, publicResult(l.Result), publicFault(l.Err),
				publicPreview(l.Preview)})
		}
	}
	result, err := service.ExecBatch(ctx, rt.backend, rt.caller, lines)
	return (*BatchResult)(result), publicError(err)
}
