package console

import (
	"math"
	"slices"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
)

const (
	// A call's page shows at most this many of its requests, the latest.
	maxRequests = 200
	// A filter offers this many values. Any other can be typed.
	maxChoices = 500
)

func (c *Console) listCalls(r request) (any, error) {
	f, err := r.callFilter()
	if err == nil {
		err = journal.New(c.service.DB).Reap(r.Context())
	}
	if err != nil {
		return nil, err
	}
	return c.index.Calls(r.Context(), f, pageSize)
}

func (c *Console) choices(r request) (any, error) { return c.index.Choices(r.scope, maxChoices), nil }

func (r request) callFilter() (f audit.CallFilter, err error) {
	f = audit.CallFilter{
		Integration: r.FormValue("integration"), Tool: r.text("tool"), Outcome: r.FormValue("outcome"),
		PolicyID: r.FormValue("rule"), Text: r.text("q"), Retried: r.FormValue("retried") != "",
	}
	var status int64
	for name, into := range map[string]*int64{
		"before": &f.Before, "status": &status, "from": (*int64)(&f.Since), "until": (*int64)(&f.Until),
	} {
		if *into, err = r.number(name); err != nil {
			return f, err
		}
	}
	f.Status = int(min(status, math.MaxInt32))
	if name := r.FormValue("range"); name != "" {
		length, n, err := periodsOf(name)
		if err != nil {
			return f, err
		}
		f.Since = max(f.Since, store.Now()-store.Time(length.Milliseconds()*int64(n)))
	}
	f.Scope, err = r.narrowed()
	return f, err
}

// narrowed returns the scope of the tenant that the query names, if it names one.
func (r request) narrowed() (s audit.Scope, err error) {
	s = r.scope
	s.Tenant, err = r.caller.TenantFor(r.text("tenant"))
	return s, err
}

type callDetail struct {
	// Call is nil for a write that has made no request yet, and Write for a call that the journal does not have.
	Call  *audit.Call   `json:"call"`
	Write *journal.Call `json:"write"`
	// Error is what the call ended with.
	Error    string        `json:"error"`
	Request  *shownRequest `json:"request"`
	Reply    *shownReply   `json:"reply"`
	KeptNote string        `json:"kept_note"`
	// Sendable means that this console can make the calls of its project.
	Sendable   bool             `json:"sendable"`
	Like       []service.Like   `json:"like"`
	Requests   []*audit.Attempt `json:"requests"` // oldest first
	Supporting []*audit.Call    `json:"supporting"`
}

type shownReply struct {
	Status int    `json:"status"`
	Body   string `json:"body"`
	Cut    bool   `json:"cut"`
}

func (c *Console) showCall(r request) (any, error) {
	call, err := ask(c, r, "call", service.ShowCall(), service.ID{ID: r.PathValue("id")})
	if err != nil {
		return nil, err
	}
	d := callDetail{
		Error: call.Error, Reply: replyOf(call), KeptNote: call.KeptNote, Sendable: c.service.CanSend(call.Project),
		Requests: call.Requests[:min(len(call.Requests), maxRequests)], Supporting: []*audit.Call{},
	}
	slices.Reverse(d.Requests)
	for _, a := range d.Requests {
		a.RequestBody, a.ResponseBody = indented([]byte(a.RequestBody)), indented([]byte(a.ResponseBody))
	}
	if call.Request == nil && call.ApprovalID != "" { // what the approver saw outlasts the call's own copy
		if a, err := ask(c, r, "", service.ShowApproval(), service.ID{ID: call.ApprovalID}); err == nil {
			call.Request, d.KeptNote = a.Request, a.KeptNote
		}
	}
	d.Request = showRequest(call.Request)
	if call.Outcome == fault.Unknown {
		if d.Like, err = c.service.LikeCall(r.Context(), call); err != nil {
			return nil, err
		}
	}
	err = c.service.DB.Read(r.Context(), func(tx *store.Tx) (err error) {
		if d.Write, err = journal.Peek(tx, call.ID); err != nil {
			return err
		}
		if d.Call, err = audit.GetCall(tx, call.ID); err == nil && d.Call != nil && r.FormValue("card") == "" {
			d.Supporting, err = audit.Supporting(tx, d.Call, pageSize)
		}
		return err
	})
	return d, err
}

func replyOf(call service.Call) *shownReply {
	switch {
	case call.Outcome == fault.Succeeded && call.Data != nil:
		data, cut := kept.Shorten(call.Data)
		return &shownReply{call.StatusCode, indented(data), cut}
	case call.Reply != nil:
		return &shownReply{call.Reply.StatusCode, indented(call.Reply.Data), call.Reply.Cut}
	}
	return nil
}
