package engine

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/request/alike"
	"github.com/errand/errand/internal/text/doc"
)

// identityFields returns the fields that make two calls of the tool the same, if it has such.
func (c *Call) identityFields() ([]string, error) {
	if !c.guarded() {
		return nil, nil
	}
	switch err := c.checkIdentity(); {
	case err == nil:
	case c.Policy.PresetsIdentity(): // another edition of the description, where the rest may say too little
		return nil, nil
	default:
		e := fault.New(fault.Config, "the identity of %s cannot be used: %w", c.Entry.Tool.ID, err)
		return nil, fault.Hinted(e, "mend it in manifest.json. End a field with ? if the description leaves it out")
	}
	// The body may have its content in fields that the preset does not know.
	if c.Policy.PresetsIdentity() && !slices.ContainsFunc(c.Policy.Identity, c.Args.HasBodyField) {
		return nil, nil
	}
	return c.Policy.Identity, nil
}

// identityCheck says whether a tool has every field that its identity names.
type identityCheck struct {
	once sync.Once
	err  error
}

func (c *Call) checkIdentity() error {
	check := c.identityCheck
	check.once.Do(func() {
		for i := 0; i < len(c.Policy.Identity) && check.err == nil; i++ {
			check.err = c.Args.CheckField(c.Policy.Identity[i])
		}
	})
	return check.err
}

// describeLikeness lets later calls know a write by its looks, and says whether this one is checked.
func (c *Call) describeLikeness(claim *journal.Claim) {
	// A preset's identity knows some rewordings for certain. It is no reason to let the others through.
	if !claim.Guarded || len(c.Policy.Identity) > 0 && !c.Policy.PresetsIdentity() {
		return
	}
	scope := journal.Hash(claim.Project, claim.Tenant, claim.BaseURL, claim.Tool)
	claim.Likeness = alike.Of(c.Args, scope, append(c.masks(), c.key)...)
	if mode := c.Policy.LookAlike; mode != execution.LookAlikeOff && (mode != "" || c.Caller.Model) {
		claim.LookBack = c.Policy.LookAlikeFor.Duration()
	}
}

// passesLookAlikes reports whether the call says that it is another write, where a person must agree.
func (c *Call) passesLookAlikes() bool {
	return c.Policy.LookAlike == execution.LookAlikeApprove && c.guarded() &&
		(len(c.Request.DistinctFrom) > 0 || c.Request.Again)
}

func (c *Call) lookAlikeFinding() policy.Finding {
	message := "it asks to be sent, whatever earlier writes it looks like"
	if ids := c.Request.DistinctFrom; !c.Request.Again {
		message = "it says that it is another write than " + strings.Join(ids, ", ") + ", which it may repeat"
	}
	return policy.Finding{Matches: true, Rule: &policy.Rule{
		ID: "look_alike", Action: policy.RequiresApproval, Message: message,
	}}
}

// lookAlikeApproval is what an approval is good for besides the request: the very ids that the person was shown.
func (c *Call) lookAlikeApproval() string {
	switch {
	case !c.passesLookAlikes():
		return ""
	case c.Request.Again:
		return " past all"
	}
	return " past " + strings.Join(slices.Sorted(slices.Values(c.Request.DistinctFrom)), " ")
}

// WatchCaller tells the journal if the caller leaves before stop is called.
func (c *Call) WatchCaller(book journal.Book, id string) (stop func() bool) {
	if c.Caller.Present == nil {
		return func() bool { return false }
	}
	return context.AfterFunc(c.Caller.Present, func() {
		_ = journal.Abandon(context.Background(), c.DB, book, id) // at worst it has look-alikes only once it ends
	})
}

// takeEarlierWording makes this call the earlier one that it means, if that is kept.
// A provider knows a key only with the request that it first came with.
func (c *Call) takeEarlierWording(ctx context.Context, earlier *journal.Call) (bool, error) {
	kept := c.Earlier(ctx, earlier.ID).Call
	if kept == nil {
		return false, nil
	}
	c.Request.Args, c.Request.NoValidate = kept.Args, kept.NoValidate
	if err := c.Prepare(); err != nil {
		return false, err
	}
	return true, c.Guard(ctx)
}

// compareWithEarlier gives a refusal the requests of the look-alikes, as far as they are kept.
func (c *Call) compareWithEarlier(ctx context.Context, r *journal.Refusal) {
	var now []byte
	if p, err := c.Preview(ctx); err == nil {
		now, _ = doc.Encode(p) // plain data always marshals
	}
	for _, earlier := range r.Alike {
		kept := c.Earlier(ctx, earlier.ID)
		if kept.Request == nil { // nor will the others be, and a locked keyring is slow to say so
			return
		}
		if earlier == r.Earlier {
			r.Request = kept.Request
		}
		r.Differences = append(r.Differences, "")
		if was, is := queryAndBody(kept.Request), queryAndBody(now); !kept.Cut && was != nil && is != nil {
			r.Differences[len(r.Differences)-1] = alike.Differences(was, is)
		}
	}
}

// queryAndBody returns those parts of a request as it is shown, or nil.
func queryAndBody(request json.RawMessage) *doc.Object {
	shown, err := doc.ParseObject("request", request)
	if err != nil {
		return nil
	}
	params := &doc.Object{}
	_, query, _ := strings.Cut(shown.Str("url"), "?")
	for pair := range strings.SplitSeq(query, "&") {
		if text, err := url.QueryUnescape(pair); err == nil && text != "" {
			name, value, _ := strings.Cut(text, "=")
			params.Set(name, strings.TrimPrefix(params.Str(name)+","+value, ","))
		}
	}
	return doc.Of("params", params, "body", shown.Get("body"))
}
