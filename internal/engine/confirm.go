package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/jq"
)

// confirmFilters compiles the two filters of the tool's `confirm` setting.
func (c *Call) confirmFilters() (args, found *jq.Filter, err error) {
	variables := []string{"$args", "$started_at", "$started_at_unix"}
	setting, field := c.Policy.Confirm, "args"
	if args, err = jq.Compile(cmp.Or(setting.Args, "{}"), variables...); err == nil {
		field = "found"
		found, err = jq.Compile(setting.Found, variables...)
	}
	if err != nil {
		return nil, nil, fault.New(fault.Config, "confirm.%s of %s is not a valid jq filter: %w", field, c.Request.Tool, err)
	}
	return args, found, nil
}

// checkConfirm finds a mistake in the setting now, rather than when a reply is lost.
func (c *Call) checkConfirm() error {
	if c.Policy.Confirm == nil || c.Policy.Confirm.Presets() || !c.Writes() {
		return nil
	}
	if _, _, err := c.confirmFilters(); err != nil {
		return err
	}
	// The read's own index is nearly always the one that this call has just opened.
	if _, err := c.lookUpRead(context.Background(), "", nil); err != nil {
		e := fault.New(fault.Config, "confirm.tool of %s cannot be used: %w", c.Request.Tool, err)
		e.Hint = cmp.Or(fault.From(err, fault.Config).Hint, "name an enabled read in manifest.json")
		return e
	}
	return nil
}

// HasConfirm reports whether the tool's `confirm` applies. A preset's does only while its read is enabled.
func (c *Call) HasConfirm(ctx context.Context) bool {
	if !c.Policy.Confirm.Presets() {
		return c.Policy.Confirm != nil
	}
	_, err := c.lookUpRead(ctx, "", nil)
	return err == nil
}

// noteResult lets the journal know a write's result, so that no confirm takes it for another call's.
func (c *Call) noteResult(r *Reply) {
	if r == nil || c.Record == nil || c.Policy.Confirm == nil || c.Policy.Confirm.ID == "" {
		return
	}
	if id := c.idOf(r.Data()); id != "" {
		c.Record.Produced(id)
	}
}

// idOf returns the member of a result that confirm.id names, or "".
func (c *Call) idOf(result json.RawMessage) string {
	var members map[string]json.RawMessage
	if json.Unmarshal(result, &members) != nil || string(members[c.Policy.Confirm.ID]) == "null" {
		return ""
	}
	return string(members[c.Policy.Confirm.ID])
}

const confirmKind = "confirm"

// confirming is the Parent of a read that looks for the effect of the call with this id.
type confirming struct {
	NoParent
	id string
}

func (p confirming) Supports() Support { return Support{CallID: p.id, Kind: confirmKind} }

// Confirms returns the id of the write whose effect this call looks for, or "".
func (c *Call) Confirms() string {
	if s := c.parent.Supports(); s.Kind == confirmKind {
		return s.CallID
	}
	return ""
}

// lookUpRead begins the read that confirms a call. It retries on that call's auxiliary budget.
func (c *Call) lookUpRead(ctx context.Context, id string, args *doc.Object) (*Call, error) {
	tool, err := c.Catalog.ConfirmTool(ctx, c.Entry, c.Policy.Confirm.Tool)
	if err != nil {
		return nil, err
	}
	req := api.Request{Tool: tool, Args: args, Tenant: c.Request.Tenant, OnEvent: c.Request.OnEvent}
	read, err := c.LookUp(ctx, c.Caller, req, confirming{id: id})
	if err != nil {
		return nil, err
	}
	if read.Writes() {
		return nil, fmt.Errorf("%s is not a read", req.Tool)
	}
	if read.Entry.Integration.Key == c.Entry.Integration.Key && read.site != c.site {
		return nil, fmt.Errorf("%s would read at another address than the write went to", req.Tool)
	}
	read.Policy = new(*read.Policy)
	read.Policy.MaxRetries = c.Policy.AuxiliaryMaxRetries
	return read, nil
}

// confirmOwn tries to settle this call if it ended unknown. If that fails, it returns the failure with what it saw.
func (c *Call) confirmOwn(ctx context.Context, failure *fault.Error) (*Reply, error) {
	if failure.Outcome != fault.Unknown || ctx.Err() != nil || !c.HasConfirm(ctx) {
		return nil, failure
	}
	settled, match, err := c.confirm(ctx, c.Record.Call)
	if err != nil {
		failure.Message += "; " + err.Error()
		return nil, failure
	}
	c.Record.Call = settled
	return JSONReply(0, match), nil
}

// confirmEarlier tries to settle the unknown call that stands in this one's
// way, as after a kill. Under another account the read would see other things.
func (c *Call) confirmEarlier(ctx context.Context, r *journal.Refusal) bool {
	settleable := []journal.Why{journal.Keyless, journal.KeyExpired, journal.Reworded, journal.LookAlike}
	if r.Earlier.Outcome != fault.Unknown || r.Earlier.Account != c.credential.Account ||
		!slices.Contains(settleable, r.Why) || !c.HasConfirm(ctx) {
		return false
	}
	earlier := *c
	if !c.sends(r.Earlier) { // it is that call's wording which the provider has
		kept := c.Earlier(ctx, r.Earlier.ID).Call
		if kept == nil || earlier.bind(kept.Args, true) != nil {
			return false
		}
	}
	_, _, err := earlier.confirm(ctx, r.Earlier)
	if err != nil {
		r.Earlier.Error += "; " + err.Error()
	}
	return err == nil
}

// sends reports whether this call is a record's very request.
func (c *Call) sends(record *journal.Call) bool {
	claim, err := c.identity()
	return err == nil && record.IsWordForWord(claim.Identity())
}

// confirm looks for the effect of an unknown call, and settles the call if it is there.
func (c *Call) confirm(ctx context.Context, unknown *journal.Call) (*journal.Call, json.RawMessage, error) {
	match, err := c.lookForEffect(ctx, unknown)
	if err != nil {
		return nil, nil, fmt.Errorf("confirm could not tell: %w", err)
	}
	if match == nil {
		return nil, nil, fmt.Errorf("confirm did not find it with %s, but it may still land", c.Policy.Confirm.Tool)
	}
	calls := journal.New(c.DB)
	settled, err := calls.Resolve(store.Lingering(ctx), unknown.ID, fault.Succeeded, match, journal.ByConfirm)
	if err != nil { // another caller may have been quicker
		if now, _, _ := calls.Get(ctx, unknown.ID); now != nil && now.Outcome == fault.Succeeded {
			return now, match, nil
		}
	}
	return settled, match, err
}

func (c *Call) lookForEffect(ctx context.Context, unknown *journal.Call) (json.RawMessage, error) {
	argsFilter, foundFilter, err := c.confirmFilters()
	if err != nil {
		return nil, err
	}
	// Whole seconds, which is what most providers record and what jq's fromdate reads.
	started := unknown.StartedAt.Time()
	own := doc.Marshal(c.Args.Args())
	variables := []json.RawMessage{own, doc.Marshal(started.Format(time.RFC3339)),
		[]byte(strconv.FormatInt(started.Unix(), 10))}
	args, err := argsFilter.Run(ctx, own, variables...)
	if err != nil {
		return nil, fmt.Errorf("confirm.args failed: %w", err)
	}
	readArgs, err := api.ParseArguments(jq.One(args))
	if err != nil {
		return nil, err
	}
	read, err := c.lookUpRead(ctx, unknown.ID, readArgs)
	if err != nil {
		return nil, err
	}
	reply, failure := read.Exec(ctx)
	if failure != nil {
		return nil, failure
	}
	defer reply.Discard()
	if reply.Example { // it is the same whether or not the write was applied
		return nil, fmt.Errorf("the reply of %s is only an example", read.Request.Tool)
	}
	if reply.File != "" || reply.Binary() { // it has no data, which a filter could take for an answer
		return nil, fmt.Errorf("the reply of %s is binary or longer than max_response_bytes", read.Request.Tool)
	}
	data := reply.Data()
	if data == nil {
		data = json.RawMessage("null")
	}
	outputs, err := foundFilter.Run(ctx, data, variables...)
	if err != nil {
		return nil, fmt.Errorf("confirm.found failed: %w", err)
	}
	return c.pickMatch(ctx, unknown, slices.DeleteFunc(outputs, func(o json.RawMessage) bool {
		return slices.Contains([]string{"null", "false", "[]"}, string(o))
	}))
}

// pickMatch returns the first match, or under confirm.id the only one that no other call has. It is nil for none.
func (c *Call) pickMatch(
	ctx context.Context, unknown *journal.Call, matches []json.RawMessage,
) (json.RawMessage, error) {
	if len(matches) == 0 {
		return nil, nil
	}
	if c.Policy.Confirm.ID == "" {
		return matches[0], nil
	}
	ids := make([]string, len(matches))
	for i, match := range matches {
		if ids[i] = c.idOf(match); ids[i] == "" {
			return nil, fmt.Errorf("a match has no member %q, which confirm.id names", c.Policy.Confirm.ID)
		}
	}
	i, err := journal.New(c.DB).Match(ctx, unknown, ids)
	if i < 0 || err != nil {
		return nil, err
	}
	return matches[i], nil
}

// Confirm runs the tool's confirm for an unknown call, which c has been made from. match is its result if it is found.
func (c *Call) Confirm(ctx context.Context, unknown *journal.Call) (match json.RawMessage, err error) {
	if err := c.authenticate(ctx); err != nil {
		return nil, err
	}
	if c.credential.Account != unknown.Account {
		return nil, errors.New("it was made with another credential, under which a read may see other things")
	}
	if url, _, _ := strings.Cut(c.Target.URL, "?"); len(c.Entry.Integration.TenantEndpoints) > 0 && url != unknown.URL {
		return nil, errors.New("it was sent to another address than the tenant's calls go to now")
	}
	_, match, err = c.confirm(ctx, unknown)
	return match, err
}

// LookUpCheck begins a read that looks for the effect of the call with this id.
func (c *Call) LookUpCheck(ctx context.Context, id string, req api.Request) (*Call, error) {
	return c.LookUp(ctx, c.Caller, req, confirming{id: id})
}
