package mcp

import (
	"context"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/model"
	"github.com/errand/errand/internal/text/doc"
)

// A handler answers a tool's call. A failure goes to the model, and not to the protocol.
type handler func(context.Context, model.Call) model.Reply

func (s *Server) add(t *toolset.Tool, h handler) {
	s.protocol.AddTool(&sdk.Tool{
		Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: json.RawMessage(doc.Marshal(t.InputSchema)),
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint: t.ReadOnly, IdempotentHint: t.Idempotent, DestructiveHint: new(t.Destructive),
			OpenWorldHint: new(!t.Local),
		},
	}, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return s.handle(ctx, req, h), nil
	})
}

// handle answers a request. A write's result counts as delivered once it has been written to the client.
func (s *Server) handle(ctx context.Context, req *sdk.CallToolRequest, h handler) *sdk.CallToolResult {
	leave, err := s.enter()
	if err != nil {
		return toResult(s.session.Failure(ctx, api.Ended(err)))
	}
	reply, question := s.answerWithPerson(ctx, req, h)
	if question != nil {
		leave()
		return question
	}
	result := toResult(reply)
	if !reply.Answer.Receipt.Pending() {
		leave()
		return result
	}
	sent := s.outbox.expect(ctx, reply.Tool, result)
	go func() { // the SDK writes the result only after this handler returns
		defer leave()
		defer s.outbox.forget(sent)
		if s.outbox.await(s.life, sent) == nil {
			reply.Answer.Receipt.Ack(s.life)
		}
	}()
	return result
}

func (s *Server) answer(asked context.Context, req *sdk.CallToolRequest, h handler) model.Reply {
	ctx, cancel := s.whileOpen(asked)
	defer cancel()
	args, err := api.ParseArguments(req.Params.Arguments)
	if err != nil {
		return s.session.Failure(ctx, err)
	}
	report, stop := reportProgress(asked, req, "still working")
	defer stop()
	return h(ctx, model.Call{
		Name: req.Params.Name, Args: args,
		OnEvent: func(e api.Event) { report(e.String()) },
		Exec:    func(r api.Request) api.Answer { return s.run(asked, req, r) },
	})
}

// toResult has no structuredContent, which would double the size, and in
// which a JavaScript client would round long numbers.
func toResult(reply model.Reply) *sdk.CallToolResult {
	content := []sdk.Content{&sdk.TextContent{Text: string(reply.Text)}}
	for _, image := range reply.Images {
		content = append(content, &sdk.ImageContent{MIMEType: image.Type, Data: image.Data})
	}
	return &sdk.CallToolResult{Content: content, IsError: reply.Answer.Err != nil}
}

// whileOpen returns a context that Close ends too.
func (d *Door) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(d.life, cancel)
	return ctx, func() { stop(); cancel() }
}
