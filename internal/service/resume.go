package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/store"
)

// resumer goes on with a call, an approval or a run, for whoever asks by its id.
type resumer struct {
	*Service
	caller api.Caller
	// asked has their tenant, and says how they wait and where the result goes.
	asked api.Request
}

func (s *Service) resume(ctx context.Context, caller api.Caller, req api.Request) api.Answer {
	r, id := resumer{s, caller, req}, req.Resume
	switch {
	case api.IsRunID(id):
		return r.run(ctx, id)
	case api.IsApprovalID(id):
		return r.approval(ctx, id)
	}
	return r.call(ctx, id)
}

func (r resumer) mayHave(project, tenant string) bool {
	return project == r.Name && tenant == r.asked.Tenant
}

func (r resumer) run(ctx context.Context, id string) api.Answer {
	r.asked.RunID, r.asked.Resume = id, ""
	return r.Runs.Resume(ctx, r.caller, r.asked)
}

// checkOptions refuses what would make a kept request another one.
func (r resumer) checkOptions() error {
	if a := r.asked; a.Args.Len() > 0 || a.Again || a.Key != "" || len(a.DistinctFrom) > 0 || a.Paginate {
		e := fault.New(fault.Validation, "resume goes on from the kept request as it is, so it takes no arguments, key, "+
			"again, distinct_from or paginate")
		return fault.Hinted(e, "leave them out")
	}
	return nil
}

func (r resumer) call(ctx context.Context, id string) api.Answer {
	record, err := r.ended(ctx, id)
	if err != nil {
		return api.Failure(err)
	}
	var answer api.Answer
	switch err := r.checkOptions(); {
	case record.RunID != "":
		return r.run(ctx, record.RunID)
	case err != nil:
		answer = api.Failure(err)
	case record.Outcome == fault.Failed:
		answer = api.Failure(journal.NothingToResume(record))
	case record.Outcome == fault.Succeeded:
		answer = r.replay(ctx, record)
	default:
		answer = r.resend(ctx, record)
	}
	// A refusal that came before the journal was asked says nothing of the call.
	if e := answer.Err; e != nil && e.CallID == "" {
		e.CallID, e.Outcome = record.ID, record.Outcome
	}
	return answer
}

// ended returns a call's record once it is not running.
func (r resumer) ended(ctx context.Context, id string) (record *journal.Call, err error) {
	onWait := func(string) {
		if r.asked.OnEvent != nil {
			r.asked.OnEvent(api.Event{Type: "wait", Reason: id + " is still running"})
		}
	}
	err = journal.Await(ctx, r.DB, store.Key("call", id), onWait, func(tx *store.Tx) (running string, err error) {
		found, err := journal.Calls{}.Find(tx, `id = ?`, id)
		switch {
		case err != nil:
			return "", err
		case len(found) == 0 || !r.mayHave(found[0].Project, found[0].Tenant) ||
			!r.Catalog.Within(r.caller.Only).Reaches(ctx, found[0].Tool):
			e := fault.New(fault.NotFound, "there is no write, approval or run %q to resume", id)
			return "", fault.Hinted(e, "it must be of this project and tenant. A read, or a call that sent nothing, "+
				"can simply be made again")
		case found[0].Outcome == journal.Running:
			return id, nil
		}
		record = found[0]
		return "", nil
	})
	if running, ok := errors.AsType[*journal.StillRunning](err); ok {
		return nil, running.Explain()
	}
	return record, err
}

// receives reports whether the result counts as delivered once this caller has it, as it does
// for the model that made the call. Anybody else only looks on, and a batch's line gets its own.
func (r resumer) receives(byModel bool, requestedBy, batch string) bool {
	return byModel && batch == "" && r.caller.IsModelNamed(requestedBy)
}

// replay gives a call's stored result, for which it needs no kept request.
func (r resumer) replay(ctx context.Context, record *journal.Call) api.Answer {
	var call *kept.Call
	if record.Pending {
		call = r.engine.Earlier(ctx, record.ID).Call
	}
	if call != nil && call.GoingOn(r.asked).Poll { // what is stored is only the start of its work
		return r.resend(ctx, record)
	}
	req := r.asked
	req.Tool = record.Tool
	c, err := r.engine.LookUp(ctx, r.caller, req, anyTool{})
	if err == nil {
		err = c.CheckOptions()
	}
	if err != nil {
		return api.Failure(err)
	}
	_, result, err := journal.New(r.DB).Get(ctx, record.ID)
	receives := record.Pending && r.receives(record.Model, record.RequestedBy, record.Batch)
	if err == nil && receives {
		err = r.DB.Write(ctx, record.Keys(), func(tx *store.Tx) error {
			return journal.Hand(tx, journal.Calls{}, record.ID, journal.Owner)
		})
	}
	if err != nil {
		return api.Failure(err)
	}
	record.Pending = receives // so that there is a receipt only then
	c.ID, c.Target = record.ID, api.Target{Method: record.Method, URL: record.URL}
	c.Record, c.Direct = &journal.Entry{Call: record, Replay: result}, true
	return c.Answer(ctx, &engine.Reply{Reply: *result}, nil)
}

// anyTool is the engine.Parent of a call that is only looked at, whose tool need not be enabled.
type anyTool struct{ engine.NoParent }

func (anyTool) Find(ctx context.Context, c *catalog.Catalog, id string) (*catalog.Entry, error) {
	return c.Info(ctx, id)
}

// resend leaves it to the journal whether the call is sent under its key, confirmed, replayed or refused.
func (r resumer) resend(ctx context.Context, record *journal.Call) api.Answer {
	call, why := r.keptCall(ctx, record.ID)
	if call == nil {
		return api.Failure(journal.CannotResume(record, why))
	}
	req := call.GoingOn(r.asked)
	req.Again, req.Key = false, keyOf(call, record)
	origin := engine.Origin{Resumes: record.ID, Onlooker: !r.receives(record.Model, record.RequestedBy, record.Batch)}
	return r.exec(ctx, asRequester(r.caller, call, record.RequestedBy), req, origin)
}

// keyOf returns the key of a record's owner, unless the arguments hold it. The record may have been given one since.
func keyOf(call *kept.Call, record *journal.Call) string {
	if call.Key == "" && record.Key == record.ProviderKey {
		return ""
	}
	return record.Key
}

// keptCall returns the call to make again, or why there is none.
func (s *Service) keptCall(ctx context.Context, id string) (call *kept.Call, why string) {
	record, err := s.Kept.Open(ctx, id)
	switch {
	case err != nil:
		return nil, unreadable(err)
	case record == nil || record.Call == nil:
		return nil, `its arguments are not kept, as under keep_requests "none", for a page of a list, or if they ` +
			"hold a credential or pass 1 MiB"
	}
	return record.Call, ""
}

func (r resumer) approval(ctx context.Context, id string) api.Answer {
	a, err := r.findApproval(ctx, id)
	if err != nil {
		return api.Failure(err)
	}
	if a.Status == approval.Used || a.RunID != "" {
		return r.afterApproval(ctx, a)
	}
	if err := cmp.Or(r.checkOptions(), deniedOrExpired(a)); err != nil {
		return api.Failure(err)
	}
	var answer api.Answer
	call, why := r.keptCall(ctx, kept.CallOf(id))
	if call == nil {
		e := fault.New(fault.Validation, "%s is %s, and nothing was sent: %s", id, a.Status, why)
		answer = api.Failure(fault.Hinted(e, "once it is approved, its caller makes exactly the same call again"))
	} else {
		origin := engine.Origin{Approval: a, Onlooker: !r.receives(call.Model, a.RequestedBy, call.BatchID)}
		requester := asRequester(r.caller, call, a.RequestedBy)
		if call.TokenOnly.Limits() && requester.Only.Covers(call.TokenOnly) { // an approval widens no token
			requester.Only = call.TokenOnly
		}
		answer = r.exec(ctx, requester, call.GoingOn(r.asked), origin)
	}
	if call == nil || answer.Err != nil && errors.Is(answer.Err, engine.ErrApprovalGone) { // another may have been quicker
		if now, err := r.findApproval(ctx, id); err == nil && now.Status == approval.Used {
			return r.afterApproval(ctx, now)
		}
	}
	return answer
}

func (r resumer) findApproval(ctx context.Context, id string) (a *approval.Approval, err error) {
	err = r.DB.Read(ctx, func(tx *store.Tx) error {
		a, err = approval.Get(tx, id)
		return err
	})
	visible := func() bool { return r.mayHave(a.Project, a.Tenant) && r.reachesApproval(ctx, r.caller, a) }
	return a, hidden(err, visible, approval.NotFound(id))
}

// deniedOrExpired returns the error of an approval that can no longer let its call run.
func deniedOrExpired(a *approval.Approval) error {
	switch a.Status {
	case approval.Denied:
		return engine.Denied(a)
	case approval.Expired:
		e := fault.New(fault.Validation, "%s expired at %s, and nothing was sent", a.ID, a.ExpiresAt)
		return fault.Hinted(e, "make the call again to ask anew")
	}
	return nil
}

// afterApproval goes on with the run that an approval belongs to, or with the call that has used it.
func (r resumer) afterApproval(ctx context.Context, a *approval.Approval) api.Answer {
	if a.RunID != "" {
		// Only a model's Again is carried on: it sends nothing without an approval of its own.
		if call, _ := r.keptCall(ctx, kept.CallOf(a.ID)); call != nil && call.Again && call.Confined {
			r.caller.Confined, r.asked.Again = true, true
		}
		return r.run(ctx, a.RunID)
	}
	answer := r.call(ctx, a.CallID)
	if e := answer.Err; e != nil && e.Category == fault.NotFound && e.CallID == "" {
		e.Message, e.Outcome = a.ID+" has been used, by "+a.CallID+", whose result is not kept", fault.Unknown
		e = fault.Hinted(e, "`errand calls show %s` tells how it ended", a.CallID)
		answer.Err = fault.Offer(e, fault.ShowCall, a.CallID)
	}
	return answer
}

// asRequester returns the caller with the name, the trust and the files of whoever made a kept call.
func asRequester(caller api.Caller, call *kept.Call, name string) api.Caller {
	caller.Name, caller.Confined, caller.Model = name, call.Confined, call.Model
	if call.Files != "" {
		caller.Files = requesterFiles{api.Folder(call.Files), caller.Files}
	}
	return caller
}

// requesterFiles sends the requester's files, and saves a reply where whoever resumes the call may.
type requesterFiles struct {
	api.Files
	output api.Files
}

func (f requesterFiles) Output(path string) (string, error) {
	if f.output == nil {
		return path, nil
	}
	return f.output.Output(path)
}
