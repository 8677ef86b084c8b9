package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/retention"
	"github.com/errand/errand/internal/text/payload"
)

const (
	// Audited bodies are cut here, so that one reply cannot fill the store.
	maxAuditedBody = 64 << 10
	// One call in this many also prunes, which bounds the store with no daemon.
	pruneEvery = 500
)

// leaving begins the audit row of a request. A write's is on disk, with its kept
// request and the journal in doubt, before the request may leave.
func (s *sender) leaving(
	ctx context.Context, method string, to *url.URL, hop int,
) (func(*Reply, bool), *AttemptFailure) {
	if err := s.Dialer.Check(ctx, to); err != nil {
		return nil, &AttemptFailure{Err: fault.From(err, fault.PolicyDenied), Unrelated: true}
	}
	row := s.newRow()
	row.N, row.Attempt, row.Sent = s.requests+1, s.Attempts+1, true
	row.Method, row.Host, row.Path = method, s.Secrets.String(to.Host), s.Secrets.String(to.EscapedPath())
	if hop > 0 {
		row.Kind, row.Attempt = "redirect", s.Attempts
		s.pause(ctx, 0)
	} else {
		row.Path, row.RequestBody = s.auditedPath(to), s.auditedRequest(ctx)
	}
	attempts := row.Attempt
	row.Timestamp, row.QueuedMS, s.queued = store.Now(), s.queued.Milliseconds(), 0
	if err := s.recordInDoubt(ctx, row); err != nil {
		return nil, &AttemptFailure{Err: s.ExplainNotClaimed(err), Unrelated: true}
	}
	s.row, s.requests, s.Attempts = row, row.N, attempts
	observed, started := func() {}, time.Now()
	if s.Caller.Observer != nil {
		observed = s.Caller.Observer.Attempt(ctx, row, s.Writes())
	}
	return func(r *Reply, sent bool) {
		defer observed()
		row.Sent, row.Finished, row.DurationMS = sent, true, time.Since(started).Milliseconds()
		if r == nil {
			return
		}
		row.Status, s.Header = r.Status, r.Header
		if s.Policy.AuditBodies && !r.Binary() {
			row.ResponseBody = cut(r.Body)
		}
	}, nil
}

func (s *sender) recordInDoubt(ctx context.Context, row *audit.Attempt) error {
	entry := s.Record
	if entry == nil {
		return nil
	}
	var request *kept.Row
	if row.N == 1 {
		request = s.keptBeforeSending(ctx)
	}
	before := *entry.Call
	row.Attempt += entry.Attempts - s.Attempts // a resumed call's numbers go on
	entry.Attempts, entry.AuditRows, entry.Doubt = row.Attempt, row.N, s.Writes()
	err := s.DB.Grouped().Durable(ctx, entry.Keys(), func(tx *store.Tx) error {
		tx.Repeatable()
		if err := entry.Progress(tx); err != nil {
			return err
		}
		if err := request.Save(tx); err != nil {
			return err
		}
		return audit.Save(tx, row)
	})
	if err != nil {
		*entry.Call = before
	}
	return err
}

func (s *sender) auditedRequest(ctx context.Context) string {
	if !s.Policy.AuditBodies {
		return ""
	}
	shown, err := s.show(ctx, s.credential.Masked())
	if err != nil || string(shown.Body) == "null" {
		return ""
	}
	return cut(shown.Body)
}

func cut(body []byte) string {
	return strings.ToValidUTF8(string(body[:min(len(body), maxAuditedBody)]), "")
}

// pause stores the latest row before a wait, during which the process may be killed.
func (s *sender) pause(ctx context.Context, wait time.Duration) {
	if s.row == nil {
		return
	}
	s.row.WaitMS += wait.Milliseconds()
	s.storeRow(ctx, func(tx *store.Tx) error {
		if s.Record == nil {
			return nil
		}
		s.Record.Doubt = s.mayHaveApplied()
		return s.Record.Progress(tx)
	})
}

// record stores how the call ended: with a reply, or with a failure.
func (s *sender) record(ctx context.Context, r *Reply, failure *fault.Error) {
	outcome, category := fault.Succeeded, fault.Category("")
	var commit func(*store.Tx) error
	var result *payload.Reply
	if failure != nil {
		outcome, category = failure.Outcome, failure.Category
	} else if s.Record != nil {
		result, commit = s.forRecord(ctx, r), s.parent.Commit(store.Lingering(ctx), s.Call, r)
	}
	var request *kept.Row
	if s.row != nil { // or else RecordUnsent keeps it
		s.row.Outcome, s.row.Category = outcome, category
		request = s.keptAtEnd(store.Lingering(ctx), r, failure)
	}
	s.storeRow(ctx, func(tx *store.Tx) (err error) {
		// A read has no effect, but one that may have arrived may have been counted or billed.
		if outcome != fault.Failed || !s.arrived {
			err = s.SettleShares(tx, outcome)
		}
		if err == nil && s.Record != nil {
			err = s.endRecord(tx, result, failure)
		}
		if err == nil && commit != nil {
			err = commit(tx)
		}
		if err == nil {
			err = request.Save(tx)
		}
		return err
	})
	s.pruneSometimes(ctx)
}

func (s *sender) endRecord(tx *store.Tx, result *payload.Reply, failure *fault.Error) error {
	s.Record.Doubt = s.InDoubt
	if s.row != nil && s.Record.Attempts > s.Attempts {
		if err := audit.Reopen(tx, s.ID); err != nil {
			return err
		}
	}
	if failure == nil {
		return s.Record.End(tx, fault.Succeeded, result, "")
	}
	failure = s.Fail(failure)
	return s.Record.Fail(tx, failure, strings.TrimSuffix(failure.Message, mayHaveTakenEffect))
}

// pruneSometimes reports no failure, since another call will try again.
func (c *Call) pruneSometimes(ctx context.Context) {
	if rand.N(pruneEvery) != 0 || len(c.Warnings) > 0 {
		return
	}
	if limits, err := retention.FromEnv(); err == nil {
		c.DB.Chore(ctx, "retention", func(ctx context.Context) { _, _ = retention.Step(ctx, c.DB, c.Home, limits) })
	}
}

// storeRow stores the latest row, after first. The request has been made by now,
// so a failure is only a warning: the journal then stays in doubt, which is safe.
func (s *sender) storeRow(ctx context.Context, first func(*store.Tx) error) {
	db := s.DB.Grouped()
	write := func(ctx context.Context, fn func(*store.Tx) error) error { return db.Write(ctx, s.keys(), fn) }
	if !s.needsStore() { // only the audit changes
		write = db.Append
	}
	change := func(tx *store.Tx) error {
		tx.Repeatable()
		if err := first(tx); err != nil || s.row == nil {
			return err
		}
		return audit.Save(tx, s.row)
	}
	if buffer := s.Request.Audit; buffer != nil && !s.needsStore() && s.row != nil && s.row.Outcome == fault.Succeeded {
		buffer.Append(s.DB, change)
		return
	}
	ctx, cancel := s.recording(ctx)
	defer cancel()
	err := write(ctx, change)
	if e, ok := errors.AsType[*fault.Error](err); ok && e.Retryable && e.Category == fault.Internal {
		err = write(ctx, change) // a crash of the database took the transaction
	}
	s.Warn(err)
}

// keys are those under which the call's own rows change. A counter's is added only if a share is given back.
func (s *sender) keys() store.Keys {
	if s.Record == nil {
		return store.Key("call", s.ID)
	}
	return s.Record.Keys()
}

// needsStore reports whether a later call's fate rests on this one's record. If
// not, the call is a read that goes on, with a warning, when the store is busy.
func (s *sender) needsStore() bool { return s.Record != nil || !s.verdict.free() }

// recording returns the context in which to store what an attempt did.
func (s *sender) recording(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.needsStore() {
		return store.Lingering(ctx), func() {}
	}
	ctx, cancel := context.WithTimeout(ctx, s.optionalWait(ctx))
	return store.Lingering(ctx), cancel
}

func (s *sender) optionalWait(ctx context.Context) time.Duration {
	if len(s.Warnings) > 0 { // the store has failed this call once already
		return time.Millisecond
	}
	return store.OptionalWait(ctx)
}
