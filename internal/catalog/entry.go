package catalog

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/text/doc"
)

// Entry is a tool with the project's settings for it. It must not be changed.
type Entry struct {
	Tool        *tool.Tool
	Integration *project.Integration
	Mode        string
	Defaults    *doc.Object // "defaults" in tooling.json, not yet checked
	Server      string      // the description's default server
	Auth        *tool.Auth  // the description's default placement
	Enabled     bool
	Network     project.Network
	// Preset names the provider's preset, if one applies. PresetLayers are the
	// execution_policy fields that it sets for this tool.
	Preset       string
	PresetLayers []*doc.Object
	// Workflow is set if the tool is one. It then has no endpoint or credential of its own.
	Workflow *arazzo.Program
	// Script is the tool's text, if it is a script. It has neither, too.
	Script string

	preset        *provider.Preset
	stepsOnlyRead bool
	standIn       string
}

// IsRun reports whether a call of the tool is a run of other calls.
func (e *Entry) IsRun() bool { return e.Workflow != nil || e.Script != "" }

// Endpoint returns the base URL for this tool. An operation's own server is used
// only while the manifest points where the description does, so pointing it at a
// sandbox or a proxy moves every operation.
func (e *Entry) Endpoint() (string, error) {
	endpoint, err := e.endpoint()
	if err == nil {
		err = e.Network.Check(endpoint)
	} else if e.standIn != "" {
		return e.standIn, nil
	}
	if err != nil {
		return "", err
	}
	return endpoint, nil
}

func (e *Entry) endpoint() (string, error) {
	i := e.Integration
	written := i.Written(e.Mode)
	noSandbox := e.Mode == project.Sandbox && strings.TrimSpace(written) == ""
	if e.Tool.Server == "" || i.PinEndpoint || noSandbox || !sameURL(written, e.Server) {
		return i.Endpoint(e.Mode)
	}
	return i.Check(e.Mode, "server for "+e.Tool.ID, e.Tool.Server)
}

// UserAgent returns what requests say of their sender, unless the arguments or the policy say otherwise.
func (e *Entry) UserAgent() string {
	if e.preset != nil && e.preset.UserAgent != "" {
		return e.preset.UserAgent
	}
	return "errand"
}

func sameURL(a, b string) bool {
	return strings.TrimRight(strings.TrimSpace(a), "/") == strings.TrimRight(strings.TrimSpace(b), "/")
}

// Inner returns the ids of the other workflows that a workflow can run, in order.
func (e *Entry) Inner() (ids []string) {
	if e.Workflow == nil {
		return nil
	}
	for key, w := range e.Workflow.Workflows {
		if key != e.Workflow.Entry {
			ids = append(ids, workflowID(w))
		}
	}
	slices.Sort(ids)
	return ids
}
