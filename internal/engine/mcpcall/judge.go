package mcpcall

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/httptext"
	"github.com/errand/errand/retry"
)

var errForgotten = errors.New("no longer knows the session")

// judge says what an error of the SDK means, and retires a session that is of no more use.
func (s *session) judge(ctx context.Context, err error, o outcome) *engine.AttemptFailure {
	var f *engine.AttemptFailure
	answer, _ := errors.AsType[*jsonrpc.Error](err)
	ours, isOurs := errors.AsType[*fault.Error](err)
	switch {
	case o.status != 0:
		f = s.judgeStatus(o)
	case isOurs:
		f = &engine.AttemptFailure{Err: ours, Arrival: engine.Unsent}
	case isAnswer(err):
		f = s.judgeAnswer(answer)
	default:
		f = s.judgeFault(ctx, err, o)
	}
	f.Reason = f.Err.Message
	return f
}

// isAnswer reports whether an error is one that the server sent. The SDK gives its own faults the same type: it
// calls a reply that it cannot read an invalid request, although the tool has run.
func isAnswer(err error) bool {
	e, ok := errors.AsType[*jsonrpc.Error](err)
	own := []string{"connection is closing", "rejected by transport", "parse error", "invalid request"}
	return ok && !slices.Contains(own, e.Message)
}

func (s *session) judgeAnswer(e *jsonrpc.Error) *engine.AttemptFailure {
	body, _ := json.Marshal(e) // it was read from JSON
	f := &engine.AttemptFailure{Reply: engine.JSONReply(http.StatusOK, body), Arrival: engine.Maybe,
		Err: fault.New(fault.ProviderRejected, "%s answered with the error %d", s.name(), e.Code)}
	switch e.Code {
	case jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams,
		sdk.CodeHeaderMismatch, sdk.CodeMissingRequiredClientCapabilities, sdk.CodeUnsupportedProtocolVersion:
		if !faultsResult(e.Message) {
			f.Arrival = engine.Refused
		}
	}
	return f
}

// faultsResult reports whether a message is about what a tool returned. The TypeScript SDK says that with the
// code for bad arguments, after the tool has run.
func faultsResult(message string) bool {
	return slices.ContainsFunc([]string{"output validation", "output schema", "structured content", "/call result"},
		func(words string) bool { return strings.Contains(strings.ToLower(message), words) })
}

func (s *session) judgeStatus(o outcome) *engine.AttemptFailure {
	r := &engine.Reply{Header: o.header}
	r.Status, r.ContentType, r.Body = o.status, o.header.Get("Content-Type"), o.body
	f, category := &engine.AttemptFailure{Reply: r}, fault.ProviderRejected
	f.Wait, f.Asked = retry.RetryAfter(o.header, time.Now())
	switch status := o.status; {
	case o.forgotten:
		s.pool.retire(s)
		f.Err, f.Arrival, f.Transient = fault.New(fault.Network, "%s %w", s.name(), errForgotten), engine.Unsent, true
		return f
	case status == http.StatusUnauthorized:
		category = fault.Auth
	case status == http.StatusTooManyRequests:
		category, f.Throttled, f.Arrival = fault.RateLimit, true, engine.Unsent
	case status >= http.StatusInternalServerError:
		category, f.Outage, f.Arrival = fault.ProviderUnavailable, true, engine.Maybe
	case status < http.StatusBadRequest: // it is no answer about the call at all
		f.Arrival = engine.Maybe
	case status == http.StatusBadRequest: // many servers say this of a session that they have lost
		s.pool.retire(s)
	}
	// In later revisions an error of the tool's own can come with a status too.
	var message struct{ Error *jsonrpc.Error }
	if json.Unmarshal(o.body, &message) == nil && message.Error != nil && category == fault.ProviderRejected &&
		(message.Error.Code == jsonrpc.CodeInternalError || faultsResult(message.Error.Message)) {
		f.Arrival = engine.Maybe
	}
	f.Err = fault.New(category, "%s answered %s", s.name(), httptext.Status(o.status))
	return f
}

// judgeFault judges a request that got no answer.
func (s *session) judgeFault(ctx context.Context, err error, o outcome) *engine.AttemptFailure {
	f := &engine.AttemptFailure{Arrival: engine.Unsent, Transient: true, Outage: true}
	if o.sent {
		f.Arrival = engine.Maybe
	}
	handshake := engine.CertificateFailure(s.name(), o.err, o.sent)
	switch timeout, timedOut := errors.AsType[*fault.TimeoutCause](context.Cause(ctx)); {
	case ctx.Err() != nil:
		// The caller's own deadline or interrupt says nothing of the server.
		f.Err, f.Outage = fault.Stopped(ctx), timedOut && timeout.Name != "total_timeout_ms"
		if !timedOut {
			return f
		}
	case s.child != nil:
		f.Err = fault.Hinted(fault.New(fault.Subprocess, "%s %s", s.name(), s.child.describeEnd(err)),
			"the next call starts it again")
	case handshake != nil:
		return handshake
	case o.err != nil && !o.sent:
		f.Err = fault.New(fault.Network, "%s could not be reached: %w", s.name(), o.err)
	case o.err != nil:
		f.Err = fault.New(fault.Network, "the connection to %s was lost: %w", s.name(), o.err)
	default:
		f.Err = fault.New(fault.Network, "%s gave no usable answer: %w", s.name(), err)
	}
	if o.err == nil || s.child != nil { // a session outlives a connection, but not a server that hangs
		s.pool.retire(s)
	}
	return f
}

// judgeResult returns nil for a result that is a success.
func (a *attempt) judgeResult(result *sdk.CallToolResult, r *engine.Reply) *engine.AttemptFailure {
	f := &engine.AttemptFailure{Reply: r, Arrival: engine.Maybe}
	switch {
	case result.NeedsInput():
		f.Reason = "the tool asked for more input, which errand does not give"
	case result.IsError:
		f.Reason = "the tool reported an error"
		if a.Policy.OnToolError == execution.Refused || neverRan(result) {
			f.Arrival = engine.Refused
		}
	default:
		return nil
	}
	f.Err = fault.New(fault.ProviderRejected, "%s", f.Reason)
	return f
}

// neverRan reports whether an error is one that a server's SDK gives in place of running the tool.
func neverRan(result *sdk.CallToolResult) bool {
	if len(result.Content) != 1 {
		return false
	}
	content, _ := result.Content[0].(*sdk.TextContent)
	if content == nil || faultsResult(content.Text) {
		return false
	}
	return slices.ContainsFunc([]string{
		"MCP error -32602: ", "MCP error -32601: ", // TypeScript
		"Input validation error: ", "Unknown tool: ", // Python
		`validating "arguments": `, // Go
	}, func(start string) bool { return strings.HasPrefix(content.Text, start) })
}

func (a *attempt) retried(status int) bool { return slices.Contains(a.Policy.RetryOn, status) }

func (a *attempt) signIn() string {
	return auth.ConnectCommandFor(a.Entry.Integration.Provider, a.Request.Tenant)
}

// scopesWanted returns the scopes that a refusal asks for, with commas between them. They go into a command that a
// person pastes, so any that a shell would act on is left out.
func scopesWanted(r *engine.Reply) string {
	challenges, _ := oauthex.ParseWWWAuthenticate(r.Header.Values("WWW-Authenticate")) // a broken one asks for none
	for _, c := range challenges {
		if c.Params["error"] == "insufficient_scope" {
			return strings.Join(slices.DeleteFunc(strings.Fields(c.Params["scope"]), func(scope string) bool {
				return strings.ContainsFunc(scope, func(r rune) bool {
					return r < '-' || r > 'z' || strings.ContainsRune(";<>?[\\]^`", r)
				})
			}), ",")
		}
	}
	return ""
}
