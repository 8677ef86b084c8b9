package runs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/paging"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/runs/script"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

// scriptStep is the stepKind of a script's call. No owner has written it, so it may do only what its caller may.
type scriptStep struct {
	*step
	call  script.Call
	files api.Files
	// list is the answer of a call that has followed its pages.
	list *api.Answer
	// repeats is the write of another text of the script that it was refused for.
	repeats *journal.Call
}

func (r *Runner) newScriptStep(run *storedRun, call script.Call) *scriptStep {
	asked := arazzo.Call{N: call.N, Step: call.Step(), Operation: arazzo.Operation{Tool: call.Tool}, Args: call.Args}
	s := &scriptStep{step: r.newStep(run, asked), call: call}
	s.kind, s.row.Digest = s, journal.Hash(run.ID, call.Tool, string(call.Args), call.JQ, fmt.Sprint(call.Paginate))
	return s
}

func (s *scriptStep) complete(caller *api.Caller, req *api.Request) {
	caller.Model, caller.Only, s.files = s.run.Model, s.run.TokenOnly, caller.Files
	req.JQ, req.Paginate = s.call.JQ, s.call.Paginate
}

// Find returns an enabled tool.
func (s *scriptStep) Find(ctx context.Context, c *catalog.Catalog, id string) (*catalog.Entry, error) {
	if !s.run.Only.Has(id) {
		return nil, toolset.NotOffered(id)
	}
	e, err := c.Lookup(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case e.IsRun():
		refused := fault.New(fault.Validation, "%s is a workflow or a script, which a script cannot call", id)
		return nil, fault.Hinted(refused, "call it by itself")
	}
	return e, s.checkMode(e)
}

// Vet refuses credentials and keys from a confined caller's script, whoever has resumed it.
func (s *scriptStep) Vet(confined bool, credentials, keys []request.Extra) error {
	return engine.NoParent{}.Vet(confined || s.run.Confined, credentials, keys)
}

// Name also holds the call against the writes of a script that this one is a rewriting of.
func (s *scriptStep) Name(claim *journal.Claim) {
	s.step.Name(claim)
	admit := claim.Admit
	claim.Admit = func(tx *store.Tx) (err error) {
		if claim.Guarded {
			s.repeats, err = s.run.Repeated(tx, catalog.GivenScript, s.run.scriptProgram(), claim)
		}
		if err != nil {
			return err
		} else if s.repeats != nil {
			return repeatOf(s.repeats)
		}
		return admit(tx)
	}
}

func repeatOf(earlier *journal.Call) *fault.Error {
	e := fault.New(fault.PossibleDuplicate, "not sent: another text of this script, in %s, made the same call as %s",
		earlier.RunID, earlier.ID)
	if e.Outcome = fault.Failed; earlier.Outcome != fault.Succeeded {
		e.Outcome = fault.Unknown
	}
	e.Earlier = &fault.Earlier{CallID: earlier.ID, Outcome: earlier.Outcome, StartedAt: earlier.StartedAt.Time(),
		Request: doc.Marshal(doc.Of("method", earlier.Method, "url", earlier.URL))}
	if earlier.Outcome == journal.Running {
		e.Earlier.Outcome = fault.Unknown
	}
	e.Hint = "if you meant that call, leave it out, or catch this error and use its earlier.data. " +
		"If this is another write, add --distinct-from " + earlier.ID
	return fault.Offer(e, fault.DistinctFrom, earlier.ID)
}

func (s *scriptStep) exec(ctx context.Context, c *engine.Call) (*engine.Reply, *fault.Error) {
	if !s.call.Paginate {
		reply, failure := c.Exec(ctx)
		if failure != nil && s.repeats != nil && failure.Earlier != nil {
			failure.Earlier.Data = s.runner.dataOf(ctx, s.repeats)
		}
		return reply, failure
	}
	s.list = new(paging.Exec(ctx, c))
	if e := s.list.Err; e != nil && e.Outcome != fault.Succeeded {
		return nil, e
	} else if e != nil {
		return engine.JSONReply(e.StatusCode, nil), nil //nolint:nilerr // the call succeeded; the script gets the error
	}
	return engine.JSONReply(s.list.Result.StatusCode, nil), nil
}

// dataOf returns the result of another script's write, or nil. A refusal is as true without it.
func (r *Runner) dataOf(ctx context.Context, write *journal.Call) json.RawMessage {
	var reply interp.Reply
	var n int
	var sealed []byte
	err := r.DB.Read(ctx, func(tx *store.Tx) (err error) {
		n, sealed, err = runstore.ReplyOf(tx, write)
		return err
	})
	if err == nil && sealed != nil && r.unseal(ctx, write.RunID, stepPart(n), sealed, &reply) == nil {
		return reply.Body
	}
	if _, result, _ := journal.New(r.DB).Get(ctx, write.ID); result != nil { // it was settled while its run stood still
		return result.Data()
	}
	return nil
}

// reply has the call's data after any filter, which need not give the same twice. A filtered
// write has that as its Outputs, and keeps its whole Body for a rewritten script that repeats it.
func (s *scriptStep) reply(ctx context.Context, c *engine.Call, r *engine.Reply) (kept interp.Reply, err error) {
	answer := s.list
	if answer == nil {
		// A result that comes from the journal has a call that was never prepared, and perhaps no longer can be.
		if c.Args == nil && (c.Policy == nil || c.Prepare() != nil) {
			return interp.Reply{Status: r.Status, Body: r.Data()}, s.needsNoFilter()
		}
		answer = new(paging.Answer(ctx, c, r))
	}
	kept.Status = r.Status
	if c.Writes() {
		kept.Body = r.Data()
	}
	if e := answer.Err; e != nil {
		if e.Category != fault.Validation && r.Lost == "" || ctx.Err() != nil { // the fault is not the script's
			return kept, e
		}
		kept.Failure = fault.Hinted(e, "mend the script")
		return kept, nil
	}
	result := answer.Result
	if result.SavedTo != "" {
		// A script that took this for the list that it asked for would find nothing to do, and succeed.
		if r.File != "" && strings.Contains(result.ContentType, "json") && !c.Writes() {
			e := fault.New(fault.Validation, "its reply is longer than max_response_bytes, so it is in %s, "+
				"which a script cannot read", result.SavedTo)
			kept.Failure = c.Fail(fault.Hinted(e, "ask for less, or for smaller pages"))
			return kept, nil
		}
		result.Data = doc.Marshal(doc.Of("saved_to", result.SavedTo, "content_type", result.ContentType))
		result.Warnings = append(result.Warnings, "its reply is in a file, so it gave only {saved_to, content_type}")
	}
	if kept.Warnings = result.Warnings; result.More {
		kept.Warnings = append(kept.Warnings, "its list goes on; {paginate: true} gives all of it")
	}
	if kept.Body == nil || bytes.Equal(kept.Body, result.Data) || result.SavedTo != "" {
		kept.Body = result.Data
	} else {
		kept.Outputs = result.Data
	}
	return kept, nil
}

func (s *scriptStep) needsNoFilter() error {
	if s.call.JQ == "" {
		return nil
	}
	return errors.New("its result cannot be filtered until its tool can be called again")
}

// waits lets a script catch what it can mend: a wrong id, and a write that it has made before.
func (s *scriptStep) waits(e *fault.Error) bool {
	if s.files != nil && s.files.Awaited() { // its client comes again, with the file
		return true
	}
	return needsPerson(e) && e.Category != fault.NotFound && e.Category != fault.PossibleDuplicate
}
