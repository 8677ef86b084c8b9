package server

import (
	"context"
	"net/http"
	"os"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/remote"
	"github.com/errand/errand/internal/door/server/access"
)

func (s *Server) definitions(ctx context.Context, set toolset.Set) (describe.Toolset, error) {
	return remote.Definitions(ctx, s.service, access.From(ctx).Caller(), set)
}

// serveToolCall answers a model, which has no files here.
func (s *Server) serveToolCall(w http.ResponseWriter, r *http.Request) {
	var asked remote.ToolCall
	read := func(*served, *http.Request) (client.Call, error) {
		err := decodeRequest(r, &asked)
		return client.Call{Request: api.Request{RequestID: asked.RequestID, Tenant: asked.Tenant}, Confined: true}, err
	}
	s.serve(w, r, read, func(ctx context.Context, c *served) error {
		c.caller.Tenant, c.caller.Files = c.request.Tenant, api.Folder("")
		var body *os.File
		reply := asked.Answer(ctx, s.service, c.caller, "", c.pause, func(req api.Request) (answer api.Answer) {
			c.request.Key = req.Key
			answer, body = c.takeBody(s.service.Exec(ctx, c.caller, req))
			return answer
		})
		if c.worded = reply.Text; reply.Answer.Result == nil && reply.Answer.Err == nil { // no call was made
			return c.succeed(reply.Text, nil, "")
		}
		return c.deliver(ctx, reply.Answer, reply.Text, body)
	})
}
