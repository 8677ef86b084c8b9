package mcpcall

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Answer is what a server said to a call. Under the status 200 its Body is an object with a result or an error.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

type answerBody struct {
	Result *sdk.CallToolResult `json:"result,omitempty"`
	Error  *jsonrpc.Error      `json:"error,omitempty"`
}

// answerOf returns the answer to a call, if it had one.
func answerOf(result *sdk.CallToolResult, err error, o outcome) (_ Answer, ok bool) {
	body := answerBody{Result: result}
	switch {
	case err != nil && o.status != 0:
		return Answer{o.status, o.header, o.body}, !o.forgotten
	case err != nil && !isAnswer(err):
		return Answer{}, false
	case err != nil:
		body.Result = nil
		body.Error, _ = errors.AsType[*jsonrpc.Error](err)
	}
	text, _ := doc.Encode(body) // it was read from JSON
	return Answer{http.StatusOK, http.Header{"Content-Type": {"application/json"}}, text}, true
}

// Given is Attempt for a call whose answer is known. It starts and reaches no server.
func (p *Pool) Given(ctx context.Context, call *engine.Attempt, given Answer) (*engine.Reply, *engine.AttemptFailure) {
	a, f := p.newAttempt(call)
	if f != nil {
		return nil, f
	}
	var body answerBody
	if given.Status == http.StatusOK && (json.Unmarshal(given.Body, &body) != nil || body == answerBody{}) {
		return nil, notSent(fault.New(fault.Config, "the recorded reply of %s has no MCP result or error",
			a.Entry.Tool.ID))
	}
	done, held := a.Leaving(ctx, tool.MethodMCP, a.target, 0)
	if held != nil {
		return nil, held
	}
	var r *engine.Reply
	nobody := &session{pool: p, server: a.server, lease: lease{retired: true}}
	switch {
	case body.Result != nil:
		r = a.reply(body.Result)
		f = a.judgeResult(body.Result, r)
	case body.Error != nil:
		f = nobody.judgeAnswer(body.Error)
	default:
		f = nobody.judgeStatus(outcome{sent: true, status: given.Status, header: given.Header, body: given.Body})
	}
	if f == nil {
		done(r, true)
		return r, nil
	}
	f.Reason = f.Err.Message
	done(f.Reply, true)
	a.complete(f)
	return nil, f
}
