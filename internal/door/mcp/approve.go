package mcp

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/model"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

const (
	// A longer request is left for `approvals show`, since nobody may approve one that has been cut.
	maxShown = 8000
	formName = "approval"
	// The box starts empty, so that a client which accepts every form approves nothing.
	formSchema = `{"type":"object","required":["approve"],"properties":{
		"approve":{"type":"boolean","title":"Send this request","default":false},
		"note":{"type":"string","title":"Note","description":"For the record, and for the agent if you refuse."}}}`
)

// answerWithPerson is answer that puts a held call to the person at the client, if the owner allows that.
// An answer comes only in the protocol's own fields, never in a tool's arguments, which are all that a model writes.
//
// An earlier revision's client is asked while its request waits. The current one has no requests
// from a server: question is returned in the reply's place, and the client calls again with the answer.
func (s *Server) answerWithPerson(
	asked context.Context, req *sdk.CallToolRequest, h handler,
) (reply model.Reply, question *sdk.CallToolResult) {
	if !s.opts.ApproveInClient || !showsForms(req) {
		return s.answer(asked, req, h), nil
	}
	reply = s.answer(asked, req, func(ctx context.Context, call model.Call) model.Reply {
		exec := call.Exec
		call.Exec = func(r api.Request) (answer api.Answer) {
			answer, question = s.execWithPerson(ctx, req, r, exec)
			return answer
		}
		return h(ctx, call)
	})
	return reply, question
}

func showsForms(req *sdk.CallToolRequest) bool {
	can := req.ClientCapabilities()
	return can != nil && can.Elicitation != nil && (can.Elicitation.Form != nil || can.Elicitation.URL == nil)
}

func (s *Server) execWithPerson(
	ctx context.Context, req *sdk.CallToolRequest, r api.Request, exec func(api.Request) api.Answer,
) (api.Answer, *sdk.CallToolResult) {
	shown, _, _ := strings.Cut(req.Params.RequestState, ".")
	if hmac.Equal([]byte(req.Params.RequestState), []byte(s.stateOf(shown))) {
		filled, _ := req.Params.InputResponses[formName].(*sdk.ElicitResult)
		s.decide(ctx, shown, filled)
	}
	for args := r.Args; ; {
		if args != nil {
			r.Args = doc.Clone(args).(*doc.Object)
		}
		answer := exec(r)
		e := answer.Err
		// A list would begin again at its first page, whose approval has been used.
		if e == nil || e.Category != fault.ApprovalRequired || e.Outcome != fault.Failed || r.Paginate ||
			e.ApprovalID == shown {
			return answer, nil
		}
		shown = e.ApprovalID
		form := s.formOf(ctx, shown)
		if form == nil {
			return answer, nil
		}
		if req.ProtocolVersion() >= firstSessionless {
			return answer, &sdk.CallToolResult{
				InputRequests: sdk.InputRequestMap{formName: form}, RequestState: s.stateOf(shown),
			}
		}
		// A client that cannot ask leaves the request pending, as the answer says.
		if filled, err := req.Session.Elicit(ctx, form); err != nil || !s.decide(ctx, shown, filled) {
			return answer, nil
		}
	}
}

// stateOf signs an approval's id, so that an answer counts only for a request that this door has shown.
func (s *Server) stateOf(id string) string {
	mac := hmac.New(sha256.New, []byte(s.formKey))
	mac.Write([]byte(id))
	return fmt.Sprintf("%s.%x", id, mac.Sum(nil))
}

// decide records the person's answer, and reports whether they gave one.
func (s *Server) decide(ctx context.Context, id string, filled *sdk.ElicitResult) bool {
	if filled == nil || filled.Action != "accept" && filled.Action != "decline" {
		return false
	}
	answer, op := service.Answer{ID: id}, service.Deny() // which also takes back another person's yes
	answer.Note, _ = filled.Content["note"].(string)
	if filled.Action == "accept" && filled.Content["approve"] == true {
		answer.IfStatus, op = approval.Pending, service.Approve()
	}
	person := api.Caller{Name: s.session.Caller.Who() + " (at the MCP client)", Tenant: s.session.Caller.Tenant}
	_, _ = op.Ask(ctx, s.service, person, answer) // if it comes too late, the call finds how the request stands
	return true
}

// formOf returns nil unless the whole request can be shown.
func (s *Server) formOf(ctx context.Context, id string) *sdk.ElicitParams {
	a, err := service.ShowApproval().Ask(ctx, s.service, s.session.Caller, service.ID{ID: id})
	var request bytes.Buffer
	if err != nil || a.Status != approval.Pending || a.KeptNote != "" || len(a.Request) > maxShown ||
		json.Indent(&request, a.Request, "", "  ") != nil {
		return nil
	}
	what := a.Tool
	if a.Tenant != "" {
		what += " for " + a.Tenant
	}
	// No line of JSON can close the fence, so a client that renders Markdown hides none of it.
	message := fmt.Sprintf("The agent wants to call %s, which needs your approval: %s\n\n"+
		"This is what errand will send, with secrets masked:\n\n```json\n%s\n```",
		screen.Line(what), screen.Line(a.Message), visible(request.String()))
	return &sdk.ElicitParams{Message: message, RequestedSchema: json.RawMessage(formSchema)}
}

// visible escapes the characters of JSON that draw nothing, or that reorder their neighbours.
func visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsPrint(r) &&
			!unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
