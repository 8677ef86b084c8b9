// Package engine makes one call: look up, prepare, guard, claim, send, record and answer.
// Nothing else reaches a provider. [Call.Do] reads from top to bottom.
package engine

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/publicnet"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/jq"
	"github.com/errand/errand/internal/text/redact"
)

// Engine makes the calls of one project. It is safe for concurrent use.
type Engine struct {
	Home string
	// Project is the project as the store's records name it.
	Project     string
	DB          *store.DB
	Catalog     *catalog.Catalog
	Credentials Credentials
	Kept        *kept.Keeper
	Rules       func() *policy.Source
	// Protocol returns how a tool is called.
	Protocol func(*catalog.Entry) Protocol
	// Transport carries the requests that support a call: for a token, or to a webhook.
	Transport http.RoundTripper
	// Dialer is that of the transports, if they are errand's own.
	Dialer *publicnet.Dialer

	tools   sync.Map // id → resolved
	filters sync.Map // text → *jq.Filter
}

// Call is one request on its way through the engine. Each step fills in more of it.
type Call struct {
	*Engine
	ID      string
	Caller  api.Caller
	Request api.Request
	parent  Parent
	// Catalog is the engine's, as the caller sees it.
	Catalog *catalog.Catalog
	Origin

	// LookUp sets these.
	Entry *catalog.Entry
	resolved
	// site is where the tenant's own connection leads. noSite is why such a call has no Endpoint.
	site   project.Site
	noSite error

	// Prepare sets these.
	Args   *request.Call
	Target api.Target
	filter *jq.Filter
	// key is the idempotency key. Its Value is empty if there is none.
	key request.Extra

	// Do sets these.
	verdict    verdict
	credential *auth.Credential
	// Record is nil if the call is not journalled.
	Record   *journal.Entry
	Attempts int
	// inOtherWords means that Record is an earlier call with the same identity and another request.
	inOtherWords bool
	// Header is that of the latest reply.
	Header http.Header
	// deadline is when total_timeout_ms ends, if it does.
	deadline time.Time

	// Secrets are masked in all that leaves the call.
	Secrets  redact.Set
	Warnings []string
}

// resolved is what is worked out once for a tool, and is good for as long as the catalog returns that entry.
type resolved struct {
	Policy *execution.Policy
	// Endpoint is what written comes to, or empty if that is refused. The environment can change written.
	Endpoint string
	written  string
	entry    *catalog.Entry
	schemas  *schema.Memo
	// identityCheck is made with the first call's arguments, and rests on the tool alone.
	identityCheck *identityCheck
}

// LookUp begins a call by finding its tool and the tool's settings. With an error the call is good only for Fail.
func (e *Engine) LookUp(ctx context.Context, caller api.Caller, req api.Request, parent Parent) (*Call, error) {
	c := &Call{Engine: e, ID: store.NewID("call"), Caller: caller, Request: req, parent: parent}
	c.Catalog = e.Catalog.Within(caller.Only)
	e.Rules() // they are read meanwhile
	return c, c.lookUp(ctx)
}

func (c *Call) lookUp(ctx context.Context) (err error) {
	c.Entry, err = c.parent.Find(ctx, c.Catalog, c.Request.Tool)
	if err != nil {
		return err
	}
	known, _ := c.tools.Load(c.Request.Tool)
	c.resolved, _ = known.(resolved)
	if written := c.Entry.Integration.Written(c.Entry.Mode); c.entry != c.Entry || c.written != written {
		c.resolved = resolved{entry: c.Entry, schemas: new(schema.Memo), written: written, identityCheck: &identityCheck{}}
		c.Endpoint, _ = c.Entry.Endpoint() // Prepare says why not
		c.Policy, err = c.Entry.Policy()
		if err != nil {
			return err
		}
		c.tools.Store(c.Request.Tool, c.resolved)
	}
	c.findSite(ctx)
	return nil
}

// Exec is Prepare and Do, for as long as the call waits for approval and gets it.
func (c *Call) Exec(ctx context.Context) (reply *Reply, failure *fault.Error) {
	failure = c.UntilApproved(ctx, func() (err error) {
		if err = c.Prepare(); err == nil {
			reply, err = c.Do(ctx)
		}
		return err
	})
	if failure != nil {
		c.addSharedReply(ctx, failure)
		c.RecordUnsent(ctx, failure)
	}
	return reply, failure
}

// Do makes a prepared call. The reply is a success, perhaps an earlier call's.
func (c *Call) Do(caller context.Context) (*Reply, error) {
	ctx, cancel := fault.WithTimeout(caller, totalTimeout, c.Policy.TotalTimeout.Duration())
	defer cancel()
	c.deadline, _ = ctx.Deadline()
	if err := c.Guard(ctx); err != nil {
		return nil, err
	}
	if err := c.authenticate(ctx); err != nil {
		return nil, err
	}
	if err := c.Enter(ctx, c.claim, c.shownForApproval); err != nil {
		return nil, err
	}
	if c.Record != nil {
		defer c.Record.Release()
		if c.Record.Replay != nil {
			return c.replay(ctx), nil
		}
		defer c.WatchCaller(journal.Calls{}, c.ID)()
	}
	s := newSender(c)
	reply, failure := s.send(ctx)
	c.noteResult(reply)
	s.record(ctx, reply, failure)
	s.noteConnection(ctx, failure)
	if failure == nil {
		return reply, nil
	}
	return c.confirmOwn(caller, failure)
}

const totalTimeout = "total_timeout_ms"

// Writes reports whether the call changes something, and so is journalled.
func (c *Call) Writes() bool { return c.Policy.Effect != tool.EffectRead }

// guarded reports whether sending the call twice could have twice the effect.
func (c *Call) guarded() bool { return c.Policy.Effect == tool.EffectWrite }

// Fail completes an error for the caller.
func (c *Call) Fail(err error) *fault.Error {
	e := api.Ended(err)
	if e.CallID == "" && (c.Attempts > 0 || c.Record != nil) {
		e.CallID, e.Attempts = c.ID, c.Attempts
	}
	e.Message, e.Hint = c.Secrets.String(e.Message), c.Secrets.String(e.Hint)
	return e
}

// Notify tells the caller of a pause.
func (c *Call) Notify(e api.Event) {
	if c.Request.OnEvent != nil {
		e.Reason = c.Secrets.String(e.Reason)
		c.Request.OnEvent(e)
	}
}

// Warn notes a failure to record something. The first says enough.
func (c *Call) Warn(err error) {
	if err != nil && len(c.Warnings) == 0 {
		c.Warnings = append(c.Warnings, "this call is not fully recorded: "+err.Error())
	}
}
