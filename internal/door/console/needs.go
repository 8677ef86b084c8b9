package console

import (
	"encoding/json"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/service"
)

// "Needs you" shows this many of each kind; more come as those are answered.
const queueSize = 10

func (c *Console) needsYou(r request) (any, error) {
	return c.service.Inbox(r.Context(), r.caller, queueSize)
}

// status is what every page shows round its own part.
func (c *Console) status(r request) (any, error) {
	inbox, err := c.service.Inbox(r.Context(), r.caller, 0)
	if err != nil {
		return nil, err
	}
	return struct {
		Actor     Actor  `json:"actor"`
		Project   string `json:"project"`
		NeedsYou  int    `json:"needs_you"`
		Simulated bool   `json:"simulated"`
	}{r.actor, r.scope.Project, inbox.Count(), c.service.Simulation.Offline()}, nil
}

// shownRequest has its body as text.
type shownRequest struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

// showRequest returns nil for a request that is not kept.
func showRequest(preview json.RawMessage) *shownRequest {
	var p api.Preview
	if json.Unmarshal(preview, &p) != nil {
		return nil
	}
	return &shownRequest{p.Method, p.URL, p.Headers, indented(p.Body)}
}

type shownApproval struct {
	*approval.Approval
	Request  *shownRequest  `json:"request"`
	Like     []service.Like `json:"like"`
	Sendable bool           `json:"sendable"`
}

func (c *Console) showApproval(r request) (any, error) {
	a, err := ask(c, r, "approval", service.ShowApproval(), service.ID{ID: r.PathValue("id")})
	if err != nil {
		return nil, err
	}
	shown := shownApproval{Approval: a, Sendable: c.service.CanSend(a.Project)}
	if r.FormValue("request") != "no" { // a page that polls has it already
		shown.Request = showRequest(a.Request)
	}
	shown.Like, err = c.service.LikeApproval(r.Context(), a)
	return shown, err
}
