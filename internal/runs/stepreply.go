package runs

import (
	"context"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

// Commit stores a write's step with its outcome, so that no kill can part it from its reply's headers.
func (s *step) Commit(ctx context.Context, c *engine.Call, r *engine.Reply) func(*store.Tx) error {
	keep, err := s.keep(ctx, c, r)
	if err != nil { // store tries again, and reports it
		return nil
	}
	s.committed = true
	return keep
}

// store stores a success that Commit has not.
func (s *step) store(ctx context.Context, c *engine.Call, r *engine.Reply) *fault.Error {
	ctx = store.Lingering(ctx)
	keep, err := s.keep(ctx, c, r)
	if err == nil {
		all := append(heldRows{keep}, s.audit...)
		err = c.DB.Write(ctx, s.run.Keys(), all.save)
	}
	if err == nil {
		return nil
	} else if len(s.audit) > 0 {
		c.Warn(c.DB.Append(ctx, s.audit.save))
	}
	e := fault.New(fault.Internal, "the call succeeded, but could not be stored in its run: %w", err)
	e.Outcome, e.Hint = fault.Succeeded, fault.From(err, fault.Internal).Hint
	return c.Fail(e)
}

// heldRows are changes that wait for a transaction.
type heldRows []func(*store.Tx) error

// Append implements api.Appender.
func (h *heldRows) Append(_ *store.DB, row func(*store.Tx) error) { *h = append(*h, row) }

func (h *heldRows) save(tx *store.Tx) error {
	for _, row := range *h {
		if err := row(tx); err != nil {
			return err
		}
	}
	return nil
}

// keep returns what stores a success as the step's reply. To the journal, that is its delivery.
func (s *step) keep(ctx context.Context, c *engine.Call, r *engine.Reply) (func(*store.Tx) error, error) {
	row := s.row
	row.State, row.CallID, row.Attempts, row.Status = runstore.Succeeded, c.ID, c.Attempts, r.Status
	kept, err := s.kind.reply(ctx, c, r)
	if err != nil {
		return nil, err
	}
	if c.Record != nil {
		row.Write, row.Attempts, row.SettledBy, kept.Applied = true, c.Record.Attempts, c.Record.SettledBy, c.Record.Guarded
	}
	sealed, err := s.runner.seal(ctx, s.run.ID, stepPart(s.N), kept)
	return func(tx *store.Tx) (err error) {
		if err := tx.Need(s.run.Keys()); err != nil {
			return err
		}
		if s.sealed, err = row.End(tx, sealed); err != nil || c.Record == nil {
			return err
		}
		return c.Record.Receipt().AckIn(tx)
	}, err
}

func (s *step) reply(_ context.Context, c *engine.Call, r *engine.Reply) (interp.Reply, error) {
	kept := interp.Reply{Status: r.Status, URL: c.Target.URL, Headers: s.headers(c, r.Header), Body: r.Data()}
	kept.Warnings, kept.Simulated = c.RequestWarnings(), r.Example
	switch {
	case r.Lost != "":
		kept.Partial = r.Lost
	case r.Status == 0:
		kept.Partial = "it was settled without the provider's reply"
	case r.File != "":
		kept.Partial = "its reply is longer than max_response_bytes, and is in " + r.File
	case r.Header == nil && len(s.Headers) > 0:
		kept.Partial = "it is an earlier call's result, whose headers were not kept"
	case r.Binary():
		var saved api.Result
		if err := c.Save(r, &saved, ""); err != nil {
			return kept, err
		}
		kept.Body = doc.Marshal(doc.Of("saved_to", saved.SavedTo, "content_type", saved.ContentType))
	}
	return kept, nil
}
