package remote

import (
	"context"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/model"
	"github.com/errand/errand/internal/service"
)

// The routes of a toolset, for a client that has no package model of its own.
const (
	DefinitionsRoute = "GET /v1/toolset/definitions"
	ToolCallRoute    = "POST /v1/toolset/call"
)

// Definitions returns all that a model is to be listed, errand's own tools included.
func Definitions(ctx context.Context, b service.Backend, caller api.Caller, set toolset.Set) (describe.Toolset, error) {
	tools, err := (&model.Session{Backend: b, Caller: caller, Set: set}).Tools(ctx)
	return describe.Toolset{Tools: tools}, err
}

// ToolCall is a model's call, with the application's choices.
type ToolCall struct {
	Name string `json:"name"`
	// Arguments is the text that the model wrote, so that a fault in it is the model's to hear of.
	Arguments string       `json:"arguments"`
	Mode      toolset.Mode `json:"mode"`
	Only      []string     `json:"only"`
	MaxChars  int          `json:"max_chars"`
	Tenant    string       `json:"tenant"`
	Key       string       `json:"key"`
	Wait      bool         `json:"wait"`
	RequestID string       `json:"request_id"`
	// Resent means that an earlier try may have arrived, and used any permission to repeat a write.
	Resent bool `json:"resent"`
}

// Answer runs the call for a confined caller, whose folder of files is named or "". exec makes any call of the API.
func (t ToolCall) Answer(
	ctx context.Context, b service.Backend, caller api.Caller, files string,
	onEvent func(api.Event), exec func(api.Request) api.Answer,
) model.Reply {
	s := &model.Session{Backend: b, Caller: caller, Set: toolset.New(t.Mode, t.Only, files), MaxChars: t.MaxChars}
	args, err := api.ParseArguments([]byte(strings.TrimSpace(t.Arguments)))
	if err == nil {
		err = s.Check()
	}
	if err != nil {
		return model.Reply{Answer: api.Failure(err)}
	}
	return s.Call(ctx, model.Call{
		Name: t.Name, Args: args, Key: t.Key, Wait: t.Wait, OnEvent: onEvent,
		Exec: func(r api.Request) api.Answer {
			r.RequestID, r.NewID, r.Again = t.RequestID, !t.Resent, r.Again && !t.Resent
			return exec(r)
		},
	})
}
