package model

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/api"
)

func TestAnMCPServersImagesReachTheModel(t *testing.T) {
	const parts = `[7,{"type":"image","data":"!"},{"type":"image","mimeType":"image/png","data":"cGl4ZWxz"}]`
	s := &Session{Images: true}
	for _, data := range []string{parts, `{"content":` + parts + `}`} {
		result := &api.Result{Data: []byte(data), Request: api.Target{Method: "MCP"}}
		reply := s.success(t.Context(), result)
		if len(reply.Images) != 1 || string(reply.Images[0].Data) != "pixels" ||
			!strings.Contains(string(reply.Text), `"!"},{"type":"image","mimeType":"image/png","attached"`) {
			t.Errorf("%s gives %+v", data, reply)
		}
		result.Request.Method = "GET"
		if reply := s.success(t.Context(), result); len(reply.Images) != 0 {
			t.Errorf("an API's reply gives %+v", reply)
		}
	}
}
