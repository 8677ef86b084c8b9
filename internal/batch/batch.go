package batch

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
)

const (
	maxConcurrency = 1000
	// So many lines may be done and waiting for an earlier one, which bounds the memory.
	lookAhead = 128
	// When answers cannot be delivered, the calls in flight get this long, since a write that is cut short is unknown.
	drainFor = 10 * time.Second
)

// Backend makes a batch's calls, here or on a server.
type Backend interface {
	Start(ctx context.Context, tenant, resume string) (Started, error)
	// Pace returns a tool's max_concurrent and batch_delay_ms.
	Pace(ctx context.Context, tool string) (int, time.Duration, error)
	// Tool returns an enabled tool.
	Tool(ctx context.Context, id string) (*tool.Tool, error)
	// Place identifies a line's write. That is empty for a read, and for a line that will fail unsent.
	Place(ctx context.Context, caller api.Caller, req api.Request) (*journal.Write, error)
	Exec(ctx context.Context, caller api.Caller, req api.Request) api.Answer
	DryRun(ctx context.Context, caller api.Caller, req api.Request) (*api.Preview, error)
}

// Batch is many calls, made side by side and answered in order. The public type of this name describes its fields.
type Batch struct {
	Lines       io.Reader
	Tool        string
	DryRun      bool
	Concurrency int
	Resume      string
	Each        api.Request
	OnStart     func(id string)
	OnEvent     func(line int, tool string, e api.Event)
	Deliver     func(*Line) error
}

// Result counts a batch's lines.
type Result struct {
	ID                         string
	Succeeded, Failed, Unknown int
}

// Run makes every call of a batch. The result is nil only if it did not start.
func Run(ctx context.Context, backend Backend, caller api.Caller, b Batch) (*Result, error) {
	switch {
	case b.Concurrency < 0 || b.Concurrency > maxConcurrency:
		return nil, fault.New(fault.Validation, "the concurrency must be between 1 and %d, not %d", maxConcurrency,
			b.Concurrency)
	case b.Lines == nil:
		return nil, fault.New(fault.Validation, "the batch has no Lines to read")
	case b.DryRun && b.Resume != "":
		return nil, fault.New(fault.Validation, "a dry run cannot resume a batch: it would show finished lines as new")
	}
	var started Started
	var err error
	if b.Tool != "" {
		b, err = b.fromTable(ctx, backend, caller)
	}
	if err == nil && !b.DryRun {
		started, err = backend.Start(ctx, b.Each.Tenant, b.Resume)
	}
	r := &run{Batch: b, backend: backend, caller: caller, result: Result{ID: started.ID}, paces: map[string]pace{}}
	if err == nil {
		err = r.checkPlaces(ctx, started.Writes)
	}
	if err != nil {
		return nil, fault.From(err, fault.Internal)
	}
	if b.OnStart != nil && !b.DryRun {
		b.OnStart(started.ID)
	}
	stopped := r.all(ctx)
	if err := r.audit.Flush(); err != nil && stopped == nil {
		stopped = fault.New(fault.Internal, "some of its reads are not in the audit: %w", err)
	}
	if b.DryRun {
		return &r.result, r.dryRunVerdict(stopped)
	}
	return &r.result, r.verdict(stopped)
}

// request returns a line's call.
func (r *run) request(number int, asked Call) api.Request {
	each := r.Each
	req := api.Request{
		Tool: asked.Tool, Args: asked.Args, BatchID: r.result.ID, Line: number, Tenant: each.Tenant,
		NoValidate: each.NoValidate, Again: each.Again, DistinctFrom: each.DistinctFrom, Wait: each.Wait,
		WorkflowID: each.WorkflowID, JQ: each.JQ, Paginate: each.Paginate, MaxPages: each.MaxPages, Audit: &r.audit,
		Poll: each.Poll, Include: each.Include,
	}
	if r.DryRun { // it has no id
		req.Line = 0
	}
	if asked.Key != nil {
		req.Key = *asked.Key
	}
	if r.OnEvent != nil {
		req.OnEvent = func(e api.Event) { r.OnEvent(number, asked.Tool, e) }
	}
	return req
}

// answer makes a line's call, or previews it.
func (r *run) answer(ctx context.Context, l *Line, req api.Request) {
	if !r.DryRun {
		l.Answer = r.backend.Exec(ctx, r.caller, req)
		l.advise()
		return
	}
	var err error
	if l.Preview, err = r.backend.DryRun(ctx, r.caller, req); err != nil {
		l.Answer = api.Failure(err)
	}
}

func (r *run) dryRunVerdict(stopped error) error {
	if stopped != nil || r.firstError == nil {
		return stopped
	}
	first, n := r.firstError, r.result
	return fault.New(first.Err.Category, "%d of %d lines would not be sent; the first is line %d: %s", n.Failed,
		n.Succeeded+n.Failed, first.Number, first.Err.Message)
}

// verdict words the end of a batch. stopped is why it did not reach its last line.
func (r *run) verdict(stopped error) error {
	var e fault.Error
	n := r.result
	counts := fmt.Sprintf("%d succeeded, %d failed, %d unknown", n.Succeeded, n.Failed, n.Unknown)
	resume := "run the same batch with --resume " + n.ID
	if r.Each.Again {
		resume += " and without --again"
	}
	resume += ": it repeats no finished write"
	switch {
	case stopped != nil:
		e = *fault.From(stopped, fault.Internal)
		if n.Succeeded+n.Failed+n.Unknown == 0 && e.Hint != "" {
			return &e
		}
		e.Message = fmt.Sprintf("the batch stopped early: %s (%s)", e.Message, counts)
		e.Hint = strings.TrimPrefix(e.Hint+". To go on, "+resume, ". To go on, ")
	case r.firstError != nil:
		e = *fault.New(r.firstError.Err.Category, "not every line succeeded (%s); the first error is on line %d: %s",
			counts, r.firstError.Number, r.firstError.Err.Message)
		e.Hint = "mend what the lines' errors name, keeping each line in its place, and " + resume
	default:
		return nil
	}
	e.BatchID, e.Simulated = n.ID, r.firstError != nil && r.firstError.Err.Simulated
	return fault.Offer(&e, fault.ResumeBatch, n.ID)
}
