package console

import (
	"context"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
)

// Sending is the prefix of the routes that may call a provider, and so may take as long as a call does.
const Sending = "/api/send/"

func (r request) readAnswer() (answer service.Answer, err error) {
	if !r.actor.MayApprove {
		return answer, fault.New(fault.PolicyDenied, "%s may not answer approvals", r.actor.Name)
	}
	err = r.decode(&answer)
	answer.ID, answer.Note = r.PathValue("id"), strings.TrimSpace(answer.Note)
	return answer, err
}

// readSettling reads the body of an act on a call or a run.
func (r request) readSettling(into any) error {
	if !r.actor.MaySettle {
		return fault.New(fault.PolicyDenied, "%s may not settle calls, or resume or cancel runs", r.actor.Name)
	}
	return r.decode(into)
}

func (c *Console) approve(r request) (any, error) { return c.decide(r, service.Approve()) }

func (c *Console) deny(r request) (any, error) { return c.decide(r, service.Deny()) }

func (c *Console) decide(r request, op service.Op[service.Answer, *approval.Approval]) (any, error) {
	answer, err := r.readAnswer()
	if err != nil {
		return nil, err
	}
	a, err := ask(c, r, "approval", op, answer)
	if err != nil {
		return nil, err
	}
	a.Request = nil
	return a, nil
}

func (c *Console) resolve(r request) (any, error) {
	var body struct {
		Outcome    string `json:"outcome"`
		Data       string `json:"data"` // JSON, as it was typed
		IfAttempts int    `json:"if_attempts"`
	}
	if err := r.readSettling(&body); err != nil {
		return nil, err
	}
	resolution := service.Resolution{ID: r.PathValue("id"), Outcome: fault.Outcome(body.Outcome)}
	resolution.IfAttempts = body.IfAttempts
	if strings.TrimSpace(body.Data) != "" {
		data, err := doc.ParseJSON("the result", []byte(body.Data))
		if err != nil {
			return nil, fault.From(err, fault.Validation)
		}
		resolution.Data = data
	}
	return ask(c, r, "write", service.ResolveCall(), resolution)
}

func (c *Console) cancel(r request) (any, error) {
	var seen service.Cancellation
	if err := r.readSettling(&seen); err != nil {
		return nil, err
	}
	seen.ID = r.PathValue("id")
	return ask(c, r, "run", service.CancelRun(), seen)
}

func (c *Console) check(r request) (any, error) {
	if err := r.readSettling(&struct{}{}); err != nil {
		return nil, err
	}
	checked, err := ask(c, r, "write", service.CheckCall(), service.ID{ID: r.PathValue("id")})
	candidates := []string{}
	for _, candidate := range checked.Candidates {
		candidates = append(candidates, indented(candidate))
	}
	checked.Data = nil
	return struct {
		service.Checked
		Candidates []string `json:"candidates"`
	}{checked, candidates}, err
}

func (c *Console) approveAndSend(r request) (any, error) {
	answer, err := r.readAnswer()
	if err != nil {
		return nil, err
	}
	return r.report(c.service.ApproveAndSend(r.Context(), r.caller, answer))
}

func (c *Console) resume(r request) (any, error) {
	var body struct {
		IfState runstore.State    `json:"if_state"`
		IfSteps int               `json:"if_steps"`
		Outputs map[string]string `json:"outputs"` // as they were typed
	}
	if err := r.readSettling(&body); err != nil {
		return nil, err
	}
	what := service.Resumption{Outputs: &doc.Object{}}
	what.ID, what.IfState, what.IfSteps = r.PathValue("id"), body.IfState, body.IfSteps
	for name, text := range body.Outputs {
		value, err := doc.ParseJSON(name, []byte(text))
		if err != nil { // a word needs no quotes
			value = strings.TrimSpace(text)
		}
		what.Outputs.Set(name, value)
	}
	return r.report(c.service.ResumeAsTenant(r.Context(), r.caller, what))
}

// sent is how a call that a person set going has ended. Its result waits for its own caller.
type sent struct {
	Outcome  fault.Outcome  `json:"outcome"`
	CallID   string         `json:"call_id,omitempty"`
	RunID    string         `json:"run_id,omitempty"`
	Error    string         `json:"error,omitempty"`
	Category fault.Category `json:"category,omitempty"`
}

// report is an error only if the person's answer was refused, and not if the call that followed went wrong.
func (r request) report(answer api.Answer) (any, error) {
	e := answer.Err
	switch {
	case e == nil:
		return sent{Outcome: answer.Result.Outcome, CallID: answer.Result.CallID, RunID: answer.Result.RunID}, nil
	case e.Outcome != "":
		return sent{e.Outcome, e.CallID, e.RunID, e.Message, e.Category}, nil
	case e.Category == fault.NotFound:
		return nil, r.missing("record")
	}
	return nil, e
}

// outlasting lets a call go on when its page is closed, since a write that is cut off is unknown. Close ends it.
func (c *Console) outlasting(serve func(request) (any, error)) func(request) (any, error) {
	return func(r request) (any, error) {
		c.sending.RLock()
		defer c.sending.RUnlock()
		if c.life.Err() != nil {
			return nil, fault.New(fault.Cancelled, "the console is stopping, and nothing was sent")
		}
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		defer context.AfterFunc(c.life, cancel)()
		r.Request = r.WithContext(ctx)
		return serve(r)
	}
}

// Close ends the calls that people have set going, and returns once their outcomes are recorded.
func (c *Console) Close() {
	c.end()
	c.sending.Lock()
	defer c.sending.Unlock()
}
