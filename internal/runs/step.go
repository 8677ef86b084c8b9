package runs

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

// step is one call of a run, and that call's engine.Parent.
type step struct {
	engine.NoParent
	arazzo.Call
	runner *Runner
	run    *storedRun
	row    runstore.Step
	kind   stepKind
	// lock, if set, must still be held for the step to begin.
	lock *store.Lock
	// own is its call, from begin on. unusable is why that cannot be made.
	own      *engine.Call
	unusable error
	// audit has a read's row, until it is stored with the reply.
	audit heldRows
	// sealed is the reply that stands, once a success is stored.
	sealed []byte
	// committed means that the step was to be stored with its call's outcome.
	committed bool
	// doubt means that an earlier call for it has no known outcome.
	doubt bool
}

// stepKind is what differs between a workflow's step, for which it is the step itself, and a script's.
type stepKind interface {
	engine.Parent
	// complete adds to the step's caller and request.
	complete(*api.Caller, *api.Request)
	exec(context.Context, *engine.Call) (*engine.Reply, *fault.Error)
	// reply returns what the run is told of a success.
	reply(context.Context, *engine.Call, *engine.Reply) (interp.Reply, error)
	// waits reports whether the run is to wait for a failure to be mended, instead of acting on it.
	waits(*fault.Error) bool
}

func (r *Runner) newStep(run *storedRun, asked arazzo.Call) *step {
	s := &step{Call: asked, runner: r, run: run}
	s.kind, s.row = s, runstore.Step{RunID: run.ID, N: asked.N, Step: asked.Step, Tool: asked.Tool, Method: asked.Method}
	return s
}

func (*step) complete(*api.Caller, *api.Request) {}

func (*step) exec(ctx context.Context, c *engine.Call) (*engine.Reply, *fault.Error) {
	return c.Exec(ctx)
}

func (*step) waits(e *fault.Error) bool { return needsPerson(e) }

// stepPart is the label under which a step's reply is sealed.
func stepPart(n int) string { return "step " + strconv.Itoa(n) }

// runStep makes one call of a stored run take effect once, and stores its reply.
// It may be called again for the same call, from any process, at the same time or
// after any crash: it then gives the stored reply, or goes on where the journal says.
//
// An error means that the step has no reply yet, and says what it needs. Of options
// it reads Wait, OnEvent, and Again, which applies only to a step that is in doubt.
func (r *Runner) runStep(
	ctx context.Context, caller api.Caller, run *storedRun, asked arazzo.Call, options api.Request,
) (reply interp.Reply, err error) {
	s := r.newStep(run, asked)
	sealed, err := s.begin(ctx, caller, options)
	if sealed == nil && err == nil {
		sealed, err = s.finish(ctx)
	}
	if sealed == nil {
		return reply, err
	}
	return reply, r.unseal(store.Lingering(ctx), run.ID, stepPart(s.N), sealed, &reply)
}

// begin looks up the step's call and stores the step as under way, or returns the encrypted reply that it has.
func (s *step) begin(ctx context.Context, caller api.Caller, options api.Request) (sealed []byte, err error) {
	s.own, s.unusable = s.lookUp(ctx, caller, options)
	run, row := s.run, s.row
	if row.Method == "" && s.own.Entry != nil { // a script names only the tool
		row.Method = s.own.Entry.Tool.Method
	}
	err = s.runner.DB.Write(ctx, run.Keys(), func(tx *store.Tx) (err error) {
		if s.row = row; s.lock != nil {
			if err := s.lock.Assume(tx); err != nil {
				return err
			}
		}
		if sealed, err = s.row.Load(tx); err != nil || sealed != nil {
			return err
		}
		if err := runstore.CheckCancelled(tx, run.ID); err != nil {
			return err
		}
		s.own.Request.Again = options.Again && s.row.InDoubt()
		return s.row.Begin(tx)
	})
	if err != nil {
		return nil, err
	}
	if s.row.Step != s.Step || s.row.Tool != s.Tool {
		return nil, fault.New(fault.Internal, "call %d of %s is stored as the step %s, and is now %s", s.N, run.ID,
			s.row.Step, s.Step)
	}
	return sealed, nil
}

// finish makes the call of a step that has begun. It returns its encrypted reply, or else what it needs.
func (s *step) finish(ctx context.Context) (sealed []byte, err error) {
	if failure := s.make(ctx, s.own); failure != nil {
		return s.settle(store.Lingering(ctx), s.own, failure, ctx.Err() != nil)
	}
	return s.sealed, nil
}

// lookUp begins the step's call, which is not nil even with an error.
func (s *step) lookUp(ctx context.Context, caller api.Caller, req api.Request) (*engine.Call, error) {
	args, bad := api.ParseArguments(s.Args)
	req.Tool, req.Args, req.Tenant, req.NoValidate = s.Tool, args, s.run.Tenant, s.run.NoValidate
	req.DistinctFrom = s.run.DistinctFrom
	caller.Name = cmp.Or(s.run.RequestedBy, caller.Name)
	if !caller.Only.Limits() { // a worker has no token
		caller.Only = s.run.TokenOnly
	}
	s.kind.complete(&caller, &req)
	c, err := s.runner.LookUp(ctx, caller, req, s.kind)
	c.RunID, c.Scripted = s.run.ID, s.run.program == nil
	return c, cmp.Or(err, bad)
}

// make makes the step's call, and stores a success.
func (s *step) make(ctx context.Context, c *engine.Call) (failure *fault.Error) {
	if s.row.Tries > 0 { // its own earlier call may have been settled since, or have ended with no step stored
		earlier, result, err := journal.New(c.DB).Get(ctx, s.row.CallID)
		if err != nil && fault.From(err, fault.Internal).Category != fault.NotFound {
			return fault.From(err, fault.Internal)
		}
		s.doubt = earlier != nil && earlier.Outcome != fault.Failed
		if result != nil {
			c.ID, c.Attempts, c.Target.URL = earlier.ID, earlier.Attempts, earlier.URL
			c.Record = &journal.Entry{Call: earlier}
			return s.store(ctx, c, &engine.Reply{Reply: *result})
		}
	}
	ctx, ended := c.Caller.Observe(ctx, s.Tool)
	defer func() { ended(c.ID, failure) }()
	if s.unusable != nil {
		failure = c.Fail(s.unusable)
		c.RecordUnsent(ctx, failure)
		return failure
	}
	if !c.Writes() && !c.Request.Paginate && c.Request.JQ == "" { // its reply is stored at once
		c.Request.Audit = &s.audit
	}
	limited, cancel := fault.WithTimeout(ctx, "the step's timeout", time.Duration(s.TimeoutMS)*time.Millisecond)
	defer cancel()
	reply, failure := s.kind.exec(limited, c)
	if failure != nil {
		c.Refuse(failure).Receipt.Ack(ctx) // the run is told of a stale result now
		return failure
	} else if s.committed && len(c.Warnings) == 0 {
		return nil
	}
	return s.store(ctx, c, reply)
}

// settle stores a failure, or what the step waits for, and returns the reply that stands.
func (s *step) settle(
	ctx context.Context, c *engine.Call, failure *fault.Error, interrupted bool,
) (sealed []byte, err error) {
	// A refusal that came before the journal was asked says nothing of the earlier call.
	if s.doubt && c.Record == nil && failure.Outcome == fault.Failed {
		failure.Outcome = fault.Unknown
	}
	var reply []byte
	if failure.Outcome == fault.Failed && !interrupted && !s.kind.waits(failure) {
		if reply, err = s.runner.seal(ctx, s.run.ID, stepPart(s.N), s.failed(c, *failure)); err != nil {
			return nil, err
		}
	}
	s.note(c, failure, reply != nil)
	err = c.DB.Write(ctx, s.run.Keys(), func(tx *store.Tx) (err error) {
		if err = s.row.Save(tx, reply); err == nil {
			sealed, err = s.row.Load(tx)
		}
		return err
	})
	if err != nil { // a reply that is not stored must not be acted on
		return nil, failure
	}
	return sealed, failure
}

// note puts a failure in the step's row. final means that the run is to act on it.
func (s *step) note(c *engine.Call, e *fault.Error, final bool) {
	row := &s.row
	row.Error, row.ApprovalID, row.Status, row.Attempts, row.CallID = e.Message, e.ApprovalID, e.StatusCode, e.Attempts, ""
	if c.Record != nil || c.Attempts > 0 {
		row.CallID = c.ID
	}
	unstoredWrite := e.Outcome == fault.Succeeded && (c.Record != nil || c.Writes())
	switch {
	case final:
		row.State = runstore.Failed
	case e.Outcome == fault.Unknown || unstoredWrite:
		row.State = runstore.Unknown
	default:
		row.State = runstore.Paused
	}
}

// needsPerson reports whether a failure is of errand's setting and not of the
// call, so that the run should wait for it to be mended instead of acting on it.
func needsPerson(e *fault.Error) bool {
	return e.Category == fault.Auth && e.StatusCode == 0 || slices.Contains([]fault.Category{
		fault.ApprovalRequired, fault.Cancelled, fault.Config, fault.NotFound, fault.PolicyError, fault.Internal,
		fault.PossibleDuplicate,
	}, e.Category)
}

func (s *step) failed(c *engine.Call, e fault.Error) interp.Reply {
	body := e.Data
	e.Data = nil
	return interp.Reply{Status: e.StatusCode, URL: c.Target.URL, Headers: s.headers(c, c.Header), Body: body, Failure: &e}
}

// headers returns those that the definition reads.
func (s *step) headers(c *engine.Call, all http.Header) map[string]string {
	kept := map[string]string{}
	for _, name := range s.Headers {
		if values := all.Values(name); len(values) > 0 {
			kept[name] = c.Secrets.String(strings.Join(values, ", "))
		}
	}
	return kept
}
