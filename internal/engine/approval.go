package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/store"
)

// askPerson puts the call to a person, unless that has been done, and returns the
// error that says so. It returns nil if they have answered meanwhile.
func (c *Call) askPerson(ctx context.Context, r *refusal, show func(context.Context) (*api.Preview, error)) error {
	preview, err := show(ctx)
	if err != nil {
		return err
	}
	shown, err := json.Marshal(preview)
	if err != nil {
		return err
	}
	var a *approval.Approval
	fresh := &approval.Approval{
		ID: store.NewID("apr"), Project: c.Project, Tenant: c.Request.Tenant, Tool: c.Entry.Tool.ID, PolicyID: r.rule.ID,
		Message: reasons(r.asks), Request: shown, RequestedBy: c.Caller.Who(), RunID: c.RunID,
	}
	request, call := c.keptForApproval(ctx, fresh, preview)
	err = c.DB.Write(ctx, approval.KeysToAsk(fresh, c.verdict.same), func(tx *store.Tx) (err error) {
		if a, err = approval.Standing(tx, c.verdict.same); a != nil || err != nil {
			return err
		}
		if a, err = fresh, tx.Tidy("policy", prunePolicy); err != nil {
			return err
		}
		if err := approval.Ask(tx, a, c.verdict.same, c.verdict.settings.Lifetime); err != nil {
			return err
		}
		return errors.Join(request.Save(tx), call.Save(tx))
	})
	if e, ok := errors.AsType[*fault.Error](err); ok && e.Category == fault.PolicyError {
		e.PolicyID, c.verdict.refusal = r.rule.ID, &refusal{err: e, rule: r.rule}
		return c.AuditRefusal(ctx)
	}
	if err != nil || a.Status != approval.Pending {
		return err
	}
	if a == fresh {
		c.announce(ctx, a)
	}
	return held(r.asks, a)
}

// keptForApproval seals what a person is shown, which it takes out of a, and the call to make for them.
// With no key a keeps its request, as it must: nobody can approve what they cannot see.
func (c *Call) keptForApproval(ctx context.Context, a *approval.Approval, p *api.Preview) (request, call *kept.Row) {
	request = c.Kept.Seal(ctx, a.ID, kept.Record{Request: a.Request}, kept.WithRecord)
	if request.Empty() {
		return nil, nil
	}
	a.Request = outline(p.Method, p.URL)
	if resumable := c.resumable(); resumable != nil {
		// It may wait a lifetime for its answer, and another to be made.
		until := store.Now().Add(c.verdict.settings.Lifetime).Add(c.verdict.settings.Lifetime)
		call = c.Kept.Seal(ctx, kept.CallOf(a.ID), kept.Record{Call: resumable}, until)
	}
	return request, call
}

// announce tells the webhook, if there is one. Nothing that goes wrong here changes the call's result.
func (c *Call) announce(ctx context.Context, a *approval.Approval) {
	settings := c.verdict.settings
	if settings.WebhookEnv == "" {
		return
	}
	hook := approval.Webhook{Env: settings.WebhookEnv, Console: settings.Console, Transport: c.Transport,
		Retries: c.Policy.Auxiliary()}
	a.Webhook = "sent"
	if err := hook.Send(ctx, a); err != nil {
		a.Webhook = "failed: " + err.Error()
		c.Notify(api.Event{Type: "wait", Reason: "the approval's webhook " + a.Webhook})
	}
	_ = c.DB.Write(store.Lingering(ctx), approval.Key(c.verdict.same), func(tx *store.Tx) error {
		return approval.SetWebhook(tx, a.ID, a.Webhook)
	})
}

func reasons(rules []*policy.Rule) string {
	said := make([]string, len(rules))
	for i, rule := range rules {
		said[i] = rule.Says()
	}
	return strings.Join(said, "; ")
}

// held is the error of a call that waits for a person. a is nil if nobody has been asked.
func held(asks []*policy.Rule, a *approval.Approval) *fault.Error {
	e := fault.New(fault.ApprovalRequired, "policy %q requires approval: %s", asks[0].ID, reasons(asks))
	e.PolicyID, e.Hint = asks[0].ID, "nobody has been asked: make the real call to ask for approval"
	if a != nil {
		e.ApprovalID, e.Actions = a.ID, []fault.Action{{Do: fault.Approve, ID: a.ID}}
		e.Hint = fmt.Sprintf("ask a person to run `errand approvals approve %s`, then make exactly the same call again; "+
			"--wait waits for the answer", a.ID)
		if a.Webhook != "" && a.Webhook != "sent" {
			e.Hint += ". The webhook " + a.Webhook
		}
	}
	return e
}

// Denied is the error of a request that a person has refused.
func Denied(a *approval.Approval) *fault.Error {
	e := fault.New(fault.PolicyDenied, "blocked by policy %q: %s denied this request", a.PolicyID, a.DecidedBy)
	if a.Note != "" {
		e.Message += ": " + a.Note
	}
	e.PolicyID, e.ApprovalID, e.Hint = a.PolicyID, a.ID, "do not try to get round it; ask them what they want instead"
	return e
}

// UntilApproved runs try, and again each time that a person lets the call go on. The project may have changed by then.
func (c *Call) UntilApproved(ctx context.Context, try func() error) *fault.Error {
	for err := try(); err != nil; err = try() {
		if err = c.AwaitApproval(ctx, err); err == nil {
			err = c.lookUp(ctx)
		}
		if err != nil {
			return c.Fail(err)
		}
	}
	return nil
}

// AwaitApproval waits for a person's decision if err asks for one and the
// request says to wait. It returns nil if the call should now be made again.
func (c *Call) AwaitApproval(ctx context.Context, err error) error {
	asked, ok := errors.AsType[*fault.Error](err)
	if !c.Request.Wait || !ok || asked.Category != fault.ApprovalRequired || asked.ApprovalID == "" {
		return err
	}
	c.Notify(api.Event{Type: "wait", Reason: fmt.Sprintf("%s; a person can run `errand approvals approve %s`",
		asked.Message, asked.ApprovalID)})
	a, err := approval.Wait(ctx, c.DB, asked.ApprovalID)
	e := *asked
	switch {
	case errors.Is(err, context.DeadlineExceeded): // it is still pending, as asked says
		return asked
	case errors.Is(err, context.Canceled):
		e.Category, e.Message = fault.Cancelled, "interrupted while waiting for approval; nothing was sent"
	case err != nil:
		return err
	case a.Status == approval.Denied:
		return Denied(a)
	case a.Status == approval.Expired:
		e.Message, e.Hint = e.Message+"; the request expired before it could run", "make the call again to ask anew"
		e.Actions = []fault.Action{{Do: fault.Retry}}
	default:
		return nil
	}
	return &e
}
