package errand

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/model"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
)

// ToolsetOptions configure a [Toolset]. The model cannot change them.
type ToolsetOptions struct {
	// Mode is "search" for a few tools that find and call the rest, or "direct" for each enabled tool with its
	// options, as over MCP. With none, the model gets the enabled tools alone, and none of their options.
	Mode string
	// Only holds ids or globs of the tools to offer. A call of any other is refused. The default is every enabled tool.
	Only []string
	// Tenant is the end user on whose behalf every call is made.
	Tenant string
	// Files is the one folder whose files the model may use. By default it has none.
	Files string
	// MaxChars is the length past which a result reaches the model as a preview. The default is 30,000.
	MaxChars int
}

// Toolset holds the tool definitions to give a model, and runs the model's calls. It is safe for concurrent use.
type Toolset struct {
	// Definitions have names and schemas that models' APIs accept.
	Definitions []ToolDefinition
	session     model.Session
}

// ToolDefinition is a tool as a model sees it.
type ToolDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

// ToolCall is a model's call of a tool in a [Toolset].
type ToolCall struct {
	Name string
	// Args is the JSON object that the model gave.
	Args json.RawMessage
	// Key, Wait and OnEvent are as in a [Request]. Key replaces one that the model gives.
	Key     string
	Wait    bool
	OnEvent func(Event)
}

// ToolReply is what to send back to the model.
type ToolReply struct {
	// Content is one JSON object: the result, or the error with advice for the model.
	Content string
	IsError bool
}

// Toolset gives the enabled tools to a model. Its calls are confined, whether or not the runtime is.
func (rt *Runtime) Toolset(ctx context.Context, opts ToolsetOptions) (*Toolset, error) {
	caller, err := service.CallerFor(rt.backend, true, opts.Files)
	if err != nil {
		return nil, publicError(err)
	}
	caller.Tenant = opts.Tenant
	t := &Toolset{session: model.Session{
		Backend: rt.backend, Caller: caller, Set: toolset.New(toolset.Mode(opts.Mode), opts.Only, opts.Files),
		MaxChars: cmp.Or(opts.MaxChars, model.DefaultMaxChars),
	}}
	if err := t.session.Check(); err != nil {
		return nil, publicError(err)
	}
	tools, err := t.session.Tools(ctx)
	if err != nil {
		return nil, publicError(err)
	}
	for _, d := range tools {
		t.Definitions = append(t.Definitions, ToolDefinition{d.Name, d.Description, doc.Marshal(d.InputSchema)})
	}
	return t, nil
}

// Dispatch runs a model's call. A failure is a reply too; only a cancellation is an error.
func (t *Toolset) Dispatch(ctx context.Context, call ToolCall) (ToolReply, error) {
	c := model.Call{Name: call.Name, Key: call.Key, Wait: call.Wait}
	if call.OnEvent != nil {
		c.OnEvent = func(e api.Event) { call.OnEvent(Event(e)) }
	}
	var reply model.Reply
	var err error
	if c.Args, err = api.ParseArguments(call.Args); err != nil {
		reply = t.session.Failure(ctx, api.Ended(err))
	} else {
		reply = t.session.Call(ctx, c)
	}
	failure := reply.Answer.Err
	if failure != nil && failure.Category == fault.Cancelled {
		return ToolReply{}, publicError(failure)
	}
	reply.Answer.Receipt.Ack(ctx)
	return ToolReply{Content: string(reply.Text), IsError: failure != nil}, nil
}
