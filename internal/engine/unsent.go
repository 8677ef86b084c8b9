package engine

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/screen"
)

// A tool or a tenant that is refused may be of any length.
const maxAuditedName = 255

// RecordUnsent gives a call that has failed a record in the audit, unless a request has given it one.
// The call fails as it would have, whatever becomes of the record.
func (c *Call) RecordUnsent(ctx context.Context, failure *fault.Error) {
	switch {
	case c.Attempts > 0 || c.Record != nil && c.Record.AuditRows > 0, c.parent.Supports().Kind == confirmKind:
		return
	case c.Caller.Files != nil && c.Caller.Files.Awaited(): // its client comes again, with the files
		return
	}
	// Whatever an earlier call did, this one had no effect.
	own := *failure
	own.Outcome = fault.Failed
	ctx, cancel := context.WithTimeout(ctx, store.OptionalWait(ctx))
	defer cancel()
	row, request := c.unsentRow(&own), c.keptAtEnd(store.Lingering(ctx), nil, &own)
	err := c.DB.Write(store.Lingering(ctx), store.Key("call", c.ID), func(tx *store.Tx) error {
		tx.Repeatable()
		if err := audit.Save(tx, row); err != nil {
			return err
		}
		return request.Save(tx)
	})
	if err == nil {
		c.pruneSometimes(ctx)
	}
}

func (c *Call) unsentRow(failure *fault.Error) *audit.Attempt {
	row := c.newRow()
	row.Kind, row.Timestamp, row.Finished = audit.Unsent, store.Now(), true
	row.Outcome, row.Category, row.Error = failure.Outcome, failure.Category, reasonInTheClear(failure)
	row.PolicyID, row.ApprovalID = cmp.Or(failure.PolicyID, row.PolicyID), cmp.Or(failure.ApprovalID, row.ApprovalID)
	if failure.Earlier != nil {
		row.ParentID = failure.Earlier.CallID
	} else if failure.CallID != "" && failure.CallID != c.ID {
		row.ParentID = failure.CallID
	}
	if to, err := url.Parse(c.Target.URL); err == nil && to.Host != "" {
		row.Host, row.Path = to.Host, c.auditedPath(to)
	}
	return row
}

// newRow returns what all of the call's rows in the audit have in common.
func (c *Call) newRow() *audit.Attempt {
	supports := c.parent.Supports()
	row := &audit.Attempt{
		CallID: c.ID, ParentID: supports.CallID, Kind: supports.Kind, Project: c.Project, RunID: c.RunID,
		Tenant: screen.Clip(c.Request.Tenant, maxAuditedName), Tool: screen.Clip(c.Request.Tool, maxAuditedName),
		RequestedBy: c.Caller.Who(),
	}
	if c.Entry != nil {
		row.Tool, row.Method = c.Entry.Tool.ID, c.Entry.Tool.Method
	}
	if c.Entry != nil && c.Entry.Integration != nil {
		row.Integration = c.Entry.Integration.Provider
	}
	if a := c.verdict.used; a != nil {
		row.PolicyID, row.ApprovalID = a.PolicyID, a.ID
	}
	return row
}

// auditedPath comes from the target, which has a mask for a credential in the path.
func (c *Call) auditedPath(to *url.URL) string {
	path, _, _ := strings.Cut(strings.TrimPrefix(c.Target.URL, to.Scheme+"://"+to.Host), "?")
	return path
}

// reasonInTheClear leaves out a message that may quote the arguments. The kept error has it.
func reasonInTheClear(failure *fault.Error) string {
	switch failure.Category {
	case fault.Auth, fault.Config, fault.NotFound, fault.CircuitOpen, fault.RateLimit, fault.Timeout, fault.Cancelled,
		fault.PolicyDenied, fault.ApprovalRequired:
		return screen.Clip(failure.Message, 500)
	case fault.Validation:
		return "its arguments or options were refused"
	case fault.OutcomeUnknown, fault.PossibleDuplicate:
		return "an earlier call stands in its way"
	}
	return "not sent: " + string(failure.Category)
}
