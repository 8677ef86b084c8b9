package console

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

// A call's page shows at most this many of its requests, the latest.
const maxRequests = 200

// calls is the index's answer, once the calls of killed processes have been ended.
func (c *Console) calls(r request, f audit.CallFilter, limit int) (*audit.CallPage, error) {
	if err := journal.New(c.service.DB).Reap(r.Context()); err != nil {
		return nil, err
	}
	f.Scope = r.scope
	return c.index.Calls(r.Context(), f, limit)
}

func (c *Console) listCalls(r request) (any, error) {
	before, err := r.number("before")
	if err != nil {
		return nil, err
	}
	page, err := c.calls(r, audit.CallFilter{
		Integration: r.FormValue("integration"), Outcome: r.FormValue("outcome"), Text: strings.TrimSpace(r.FormValue("q")),
		Retried: r.FormValue("retried") != "", Before: before,
	}, pageSize)
	return struct {
		*audit.CallPage
		audit.Choices
	}{page, c.index.Choices(r.scope, 500)}, err
}

type callDetail struct {
	Call *audit.Call `json:"call"`
	// Write is the journal's record, which a read does not have.
	Write      *journal.Call    `json:"write"`
	Requests   []*audit.Attempt `json:"requests"` // oldest first
	Supporting []*audit.Call    `json:"supporting"`
}

func (c *Console) showCall(r request) (any, error) {
	if err := journal.New(c.service.DB).Reap(r.Context()); err != nil {
		return nil, err
	}
	var d callDetail
	err := c.service.DB.Read(r.Context(), func(tx *store.Tx) (err error) {
		if d.Call, err = audit.GetCall(tx, r.PathValue("id")); err != nil {
			return err
		}
		if d.Call == nil || !r.scope.Has(d.Call.Project, d.Call.Tenant) {
			return r.missing("call")
		}
		if d.Write, err = journal.Peek(tx, d.Call.ID); err != nil {
			return err
		}
		if d.Supporting, err = audit.Supporting(tx, d.Call, pageSize); err != nil {
			return err
		}
		d.Requests, err = audit.List(tx, audit.Filter{CallID: d.Call.ID}, maxRequests)
		return err
	})
	slices.Reverse(d.Requests)
	for _, a := range d.Requests {
		a.RequestBody, a.ResponseBody = indented([]byte(a.RequestBody)), indented([]byte(a.ResponseBody))
	}
	return d, err
}

func (c *Console) resolve(r request) (any, error) {
	if !r.actor.MaySettle {
		return nil, fault.New(fault.PolicyDenied, "%s may not settle calls", r.actor.Name)
	}
	var body struct {
		Outcome string `json:"outcome"`
		Data    string `json:"data"` // JSON, as it was typed
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	resolution := service.Resolution{ID: r.PathValue("id"), Outcome: fault.Outcome(body.Outcome)}
	if strings.TrimSpace(body.Data) != "" {
		data, err := doc.ParseJSON("the result", []byte(body.Data))
		if err != nil {
			return nil, fault.From(err, fault.Validation)
		}
		resolution.Data = data
	}
	return ask(c, r, "write", service.ResolveCall(), resolution)
}
