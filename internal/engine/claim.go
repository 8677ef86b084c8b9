package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/store"
)

// modelWindow is how long a model's same write is taken for a resend.
const modelWindow = time.Minute

// claim enters a write in the journal. Afterwards Record holds an earlier call's result or the right to send.
func (c *Call) claim(ctx context.Context) error {
	if !c.journalled(ctx) {
		c.key.Value = c.newKey(c.ID)
		if c.verdict.free() {
			return nil
		}
		return c.DB.Write(ctx, c.AdmitKeys(), func(tx *store.Tx) error {
			tx.Prefetch(func() { c.prefetchAdmit(tx) })
			return c.Admit(tx)
		})
	}
	err := c.begin(ctx)
	if r, ok := errors.AsType[*journal.Refusal](err); ok && r.Why == journal.Reworded {
		if kept, failed := c.takeEarlierWording(ctx, r.Earlier); failed != nil {
			return failed
		} else if kept {
			c.inOtherWords = true
			err = c.begin(ctx)
		}
	}
	if r, ok := errors.AsType[*journal.Refusal](err); ok && c.confirmEarlier(ctx, r) {
		err = c.begin(ctx)
	}
	if r, ok := errors.AsType[*journal.Refusal](err); ok && r.Why == journal.LookAlike {
		c.compareWithEarlier(ctx, r)
	}
	if err != nil {
		return c.ExplainNotClaimed(err)
	}
	c.ID, c.key.Value = c.Record.ID, c.Record.ProviderKey
	if c.Record.Replay != nil && c.Record.Meaning != "" && !c.sends(c.Record.Call) {
		c.inOtherWords = true
	}
	return nil
}

func (c *Call) begin(ctx context.Context) error {
	claim, err := c.identity()
	if err == nil && claim.FormerDigest != "" { // before names and keys are derived from the digest
		err = c.DB.Look(ctx, claim.AdoptFormer)
	}
	if err != nil {
		return err
	}
	c.describeWrite(claim)
	c.AddOwner(claim)
	c.Record, err = journal.New(c.DB).Begin(ctx, claim)
	return err
}

// ArgumentsIdentity returns a claim that knows the call by its arguments, less credentials and keys.
func (c *Call) ArgumentsIdentity() (claim *journal.Claim, err error) {
	claim = &journal.Claim{Project: c.Project, Tenant: c.Request.Tenant, BaseURL: c.Endpoint, Tool: c.Entry.Tool.ID}
	added := append(c.given().Masked(), c.key)
	fields, err := c.identityFields()
	if err == nil && len(fields) > 0 {
		claim.Meaning, err = c.Args.DigestFields(fields, added...)
	}
	if err == nil {
		claim.Digest, err = c.Args.Digest(added...)
	}
	return claim, err
}

// Identify prepares a call, and returns what makes it the same as another, or nil for a read.
func (*Engine) Identify(c *Call) (*journal.Claim, error) {
	if err := c.Prepare(); err != nil || !c.Writes() {
		return nil, err
	}
	return c.identity()
}

// identity returns a claim that also knows a prepared call by the request that it sends.
func (c *Call) identity() (*journal.Claim, error) {
	claim, err := c.ArgumentsIdentity()
	if err == nil {
		added := slices.Concat(c.given().Masked(), auth.Places(c.Entry.Placement()), []request.Extra{c.key})
		claim.Wire, err = c.Args.WireDigest(c.Endpoint, added...)
	}
	if err == nil {
		claim.FormerDigest, err = c.Args.FormerDigest(append(c.given().Masked(), c.key)...)
	}
	return claim, err
}

func (c *Call) describeWrite(claim *journal.Claim) {
	claim.ID, claim.Method, claim.Account, claim.Guarded = c.ID, c.Target.Method, c.credential.Account, c.guarded()
	claim.URL, _, _ = strings.Cut(c.Target.URL, "?")
	claim.Key, claim.ProviderKey, claim.Admit = c.ownKey(), c.newKey(claim.Digest), c.Admit
	if c.Writes() {
		claim.Integration = c.Entry.Integration.Provider
	}
	if claim.ProviderKey != "" {
		claim.KeyPlace = c.key.In + " " + strings.ToLower(c.key.Name)
	}
	switch w := c.Request.WorkflowID; {
	case w == "" || !claim.Guarded:
	case claim.ProviderKey == "": // a provider with no keys cannot recognise a repeated step, so the journal does
		claim.Names = []journal.Name{
			{Kind: journal.StepName, Value: journal.Hash(w, claim.BaseURL, claim.Tool, claim.Digest)},
			{Kind: journal.StepName, Value: journal.Hash(w, claim.Wire)},
		}
	case claim.Key == "" && c.Request.Key == "" && !c.Request.Again:
		// The key is derived from the arguments, which may be spelt another way this time.
		claim.Names = []journal.Name{{Kind: journal.DerivedKeyName, Value: journal.Hash(w, claim.Wire)}}
	}
}

// AddOwner completes a claim with whose call it is, and what they ask for. Each name goes before those that are there.
func (c *Call) AddOwner(claim *journal.Claim) {
	req, settings := c.Request, c.Policy.Idempotency
	claim.Origin = c.claimOrigin()
	claim.AdmitKeys, claim.PrefetchAdmit = c.AdmitKeys(), c.prefetchAdmit
	c.describeLikeness(claim)
	claim.Key, claim.Again, claim.DistinctFrom = cmp.Or(req.Key, claim.Key), req.Again, req.DistinctFrom
	claim.TTL, claim.KeyTrusted, claim.OnWait = settings.TTL.Duration(), settings.TrustedFor(), c.NotifyWaiting
	if settings.Hold != nil {
		claim.Hold = new(settings.Hold.Duration())
	}
	if settings.DedupeWindow != nil {
		claim.Dedupe = settings.DedupeWindow.Duration()
	} else if c.Caller.Model {
		claim.Dedupe, claim.Guessed = modelWindow, true
	}
	claim.ByPreset = journal.ByPreset{Identity: c.Policy.PresetsIdentity(), Confirm: c.Policy.Confirm.Presets()}
	// No key that is derived from the arguments would outlast a rewording.
	if req.WorkflowID != "" && claim.Meaning != "" && !claim.ByPreset.Identity {
		meant := journal.Hash(req.WorkflowID, claim.Identity().Meaning)
		claim.Names = append(claim.Names, journal.Name{Kind: journal.StepName, Value: meant})
	}
	if req.Key != "" {
		claim.Names = slices.Insert(claim.Names, 0, journal.Name{Kind: journal.KeyName, Value: req.Key})
	}
	c.parent.Name(claim)
	if req.RequestID != "" { // first, since a request that comes again has had its Again
		claim.Names = slices.Insert(claim.Names, 0, journal.Name{Kind: journal.RequestName, Value: req.RequestID})
	}
}

// NotifyWaiting tells the caller that the same call is running, with this id.
func (c *Call) NotifyWaiting(id string) {
	c.Notify(api.Event{Type: "wait", Reason: "the same call is running as " + id})
}

// ExplainNotClaimed explains why the journal did not let a call be made. The error wraps any *journal.Refusal.
func (c *Call) ExplainNotClaimed(err error) *fault.Error {
	if running, ok := errors.AsType[*journal.StillRunning](err); ok {
		return running.Explain()
	}
	r, ok := errors.AsType[*journal.Refusal](err)
	if !ok {
		e := *fault.From(err, fault.Internal)
		if e.Category == fault.Internal {
			e.Message = "nothing was sent: " + e.Message
		}
		return &e
	}
	if r.Why == journal.NameTaken && !c.Catalog.Reaches(context.Background(), r.Earlier.Tool) {
		r.Earlier.Tool = "another tool"
	}
	return fault.Because(r.Explain(c.Target.Method, c.Target.URL), r)
}
