package mcp

import (
	"context"
	"maps"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/model"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/wait"
)

const watchEvery = time.Second

// offered is the enabled tools that one server has given to the SDK.
type offered struct {
	mu     sync.Mutex
	tools  map[string]*toolset.Tool // by name
	stamps [2]project.Stamp         // of the files that they came from
}

// offerEnabledTools lists each enabled tool, and keeps the list in step with the project's files.
func (s *Server) offerEnabledTools(life context.Context) {
	_ = s.refresh(s.life, true) // a fault in the files is reported when a client lists the tools
	s.protocol.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			switch method {
			case "tools/list":
				if err := s.refresh(ctx, true); err != nil {
					return nil, err
				}
			case "tools/call":
				_ = s.refresh(ctx, false) // the call meets the same fault, and tells the model
			}
			return next(ctx, method, req)
		}
	})
	go func() {
		for wait.For(life, watchEvery) {
			_ = s.refresh(s.life, false) // a file that is half edited leaves the list as it was
		}
	}()
}

// refresh updates the list, and the SDK tells clients of any change. Unless it
// is thorough, it looks no further than tooling.json and the manifest.
func (s *Server) refresh(ctx context.Context, thorough bool) error {
	leave, err := s.enter()
	if err != nil {
		return err
	}
	defer leave()
	o := &s.offered
	o.mu.Lock()
	defer o.mu.Unlock()
	var stamps [2]project.Stamp
	for i, file := range []string{project.ToolingFile, project.ManifestFile} {
		stamps[i], err = project.StampOf(s.service.Project.Path(file))
		thorough = thorough || err != nil || !o.stamps[i].Covers(stamps[i])
	}
	if !thorough {
		return nil
	}
	tools, err := s.enabledTools(ctx)
	if err != nil {
		return err
	}
	within := s.service.Catalog.Within(s.session.Caller.Only)
	maps.DeleteFunc(tools, func(_ string, d *toolset.Tool) bool { return !within.Reaches(ctx, d.ID) })
	for name := range o.tools {
		if tools[name] == nil {
			s.protocol.RemoveTools(name)
		}
	}
	for name, d := range tools {
		if o.tools[name] != d {
			s.add(d, func(ctx context.Context, c model.Call) model.Reply { return s.session.CallTool(ctx, d, c) })
		}
	}
	o.tools, o.stamps = tools, stamps
	return nil
}
