// Package mcpsource imports the tools of MCP servers, and signs in to those that ask for it.
package mcpsource

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine/mcpcall"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/mcp"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// listTimeout allows for a server that is downloaded as it first starts.
const listTimeout = 2 * time.Minute

// Importer imports servers into a service's project.
type Importer struct {
	*service.Service
	// Consent says how to sign in. With no Show there is nobody to do it, and a server that asks is refused.
	Consent  auth.Consent
	ClientID string
	// DryRun stores no secret, and no leave to start a command.
	DryRun bool
}

// source is a server on its way into the project.
type source struct {
	name, mode string
	// settings are the fields of its entry in the manifest that the import sets.
	settings *doc.Object
	// earlier is the entry that it has now, or nil.
	earlier *project.Integration

	// resolve sets these.
	integration *project.Integration
	endpoint    string
}

// Import starts or reaches a server, imports its tools, and stores its secrets. It enables nothing.
func (m Importer) Import(ctx context.Context, given mcp.Given) (done *catalog.Imported, err error) {
	given.Name, err = catalog.CheckName(given.Name)
	if err != nil {
		return nil, err
	}
	if other := m.Existing(given.Name); other != nil && other.MCP == nil {
		return nil, fault.Hinted(fault.New(fault.Validation, "the name %s is taken by an API", given.Name),
			"choose another with --name")
	}
	split, err := m.split(given)
	if err != nil {
		return nil, err
	}
	s := m.sourceOf(given.Name, split)
	if err := m.resolve(s); err != nil {
		return nil, err
	}
	var tools *doc.Object
	if len(split.Secrets) > 0 || split.MCP.Starts() {
		tools, err = m.listWithKeys(ctx, s, split.Secrets)
	} else {
		tools, err = m.listSignedIn(ctx, s)
	}
	if err == nil && split.MCP.Starts() && !m.DryRun {
		err = m.Credentials.AllowStart(ctx, s.integration, s.endpoint)
	}
	if err != nil {
		return nil, err
	}
	return m.Catalog.ImportServer(ctx, s.name, tools, s.settings)
}

func (m Importer) split(given mcp.Given) (*mcp.Settings, error) {
	return mcp.Split(given, func(name string) string {
		value, _ := m.Credentials.Variable(name) // one that cannot be read has no value
		return string(value)
	})
}

// Displaces reports whether importing a file's server would put it in the place of an API, or of a server that came
// from elsewhere and has other settings or keys.
func (m Importer) Displaces(ctx context.Context, given mcp.Given) bool {
	other := m.Existing(given.Name)
	if other == nil || other.MCP == nil || other.MCP.From == given.From {
		return other != nil && other.MCP == nil
	}
	given.From = other.MCP.From
	split, err := m.split(given)
	if err != nil {
		return false // the import reports that, and changes nothing
	}
	s := m.sourceOf(given.Name, split)
	if m.resolve(s) != nil || s.integration.Production != other.Production ||
		split.MCP.Starts() && !slices.Equal(split.MCP.Launch(split.Auth()), other.MCP.Launch(other.Auth)) ||
		!bytes.Equal(doc.Canonical(tree(split.MCP)), doc.Canonical(tree(other.MCP))) {
		return true
	}
	owner, err := m.Credentials.Owner(ctx, s.name, "")
	if err != nil || len(split.Secrets) == 0 {
		return false
	}
	_, connection := auth.Plain(s.need(), split.Secrets)
	stored, _ := m.Credentials.Connected(ctx, owner, s.need()) // the import reports that too
	return stored != nil && !stored.SameKeys(connection)
}

// Again imports the tools that one of the project's servers has now.
func (m Importer) Again(ctx context.Context, i *project.Integration) (*catalog.Imported, error) {
	s, err := m.imported(i)
	if err == nil && strings.HasPrefix(s.endpoint, tool.Stdio) {
		err = m.Credentials.MayStart(ctx, i, s.endpoint)
	}
	if err != nil {
		return nil, err
	}
	tools, err := m.listSignedIn(ctx, s)
	if err != nil {
		return nil, err
	}
	return m.Catalog.ImportServer(ctx, s.name, tools, s.settings)
}

func (m Importer) imported(i *project.Integration) (*source, error) {
	tooling, err := m.Project.Tooling()
	if err != nil {
		return nil, err
	}
	s := &source{name: i.Provider, mode: tooling.Mode, settings: &doc.Object{}, earlier: i}
	return s, m.resolve(s)
}

func (m Importer) sourceOf(name string, split *mcp.Settings) *source {
	s := &source{name: name, mode: project.Production, earlier: m.Existing(name)}
	was, endpoint := cmp.Or(s.earlier, &project.Integration{}), split.URL
	switch {
	case split.MCP.Starts() && strings.HasPrefix(was.Production, tool.Stdio):
		endpoint = was.Production // the journal knows its writes by this
	case split.MCP.Starts(): // another project's server of that name has other keys, and another breaker
		endpoint = fmt.Sprintf("%s%s-%.3x", tool.Stdio, name, sha256.Sum256([]byte(m.Project.Root)))
	}
	// A preset is for a provider's own API, whose name a server often has.
	s.settings = doc.Of("production_endpoint", endpoint, "preset", false, "mcp", tree(split.MCP))
	if len(split.Parts) > 0 || split.MCP.Starts() || was.Production != endpoint {
		s.settings.Set("auth", tree(split.Auth()))
	}
	return s
}

func tree(v any) any {
	converted, _ := doc.From(v) // strings alone, which cannot fail
	return converted
}

// resolve works out the entry that a source will have, and checks its endpoint.
func (m Importer) resolve(s *source) (err error) {
	entry := doc.Of("version", "0")
	if s.earlier != nil {
		entry = doc.Clone(s.earlier.Raw).(*doc.Object)
	}
	for field, value := range s.settings.All() {
		entry.Set(field, value)
	}
	s.integration, err = project.ParseIntegration(m.Project.Path(project.ManifestFile), s.name+"."+s.name, entry)
	if err != nil {
		return err
	}
	s.endpoint, err = s.integration.Endpoint(s.mode)
	if err != nil || !m.Project.Exists() {
		return err
	}
	tooling, err := m.Project.Tooling()
	if err != nil {
		return err
	}
	return tooling.Network.Check(s.endpoint)
}

func (s *source) need() auth.Need {
	return auth.Need{Name: s.name, Auth: s.integration.Auth, Mode: s.mode, Endpoint: s.endpoint}
}

func (s *source) server(c *auth.Credential) mcpcall.Server {
	return mcpcall.Server{Integration: s.integration, Endpoint: s.endpoint, Credential: c.Extras(),
		Certificate: c.Identity()}
}

// list also returns the header of a 401.
func (m Importer) list(ctx context.Context, s *source, c *auth.Credential) (*doc.Object, http.Header, error) {
	ctx, cancel := fault.WithTimeout(ctx, "the wait for its tools", listTimeout)
	defer cancel()
	tools, f := m.Servers.List(ctx, s.server(c))
	if f == nil {
		return tools, nil, nil
	}
	e := fault.New(f.Err.Category, "%s", redact.Set{}.With(c.Secrets()...).String(f.Err.Message))
	switch {
	case e.Category == fault.Auth:
		return nil, f.Reply.Header, fault.Hinted(e, "check its key")
	case e.Category == fault.Subprocess:
		e.Hint = "check its command and variables. It gets only those that you give it, and basics such as PATH"
	case f.Reply != nil && (f.Reply.Status == http.StatusNotFound || f.Reply.Status == http.StatusMethodNotAllowed):
		e.Hint = "give its Streamable HTTP address, which often ends in /mcp. The older SSE transport is not taken"
	}
	return nil, nil, e
}

// listWithKeys lists with the secrets that came with the server, and stores them once they have worked.
func (m Importer) listWithKeys(ctx context.Context, s *source, secrets []redact.Secret) (*doc.Object, error) {
	credential, connection := auth.Plain(s.need(), secrets)
	for _, secret := range secrets {
		if strings.ContainsAny(string(secret), "\r\n") {
			e := fault.New(fault.Validation, "one of its secrets has several lines, which cannot be stored")
			return nil, fault.Hinted(e, "put that in a file, and give the server the file's path")
		}
	}
	tools, _, err := m.list(ctx, s, credential)
	if err != nil || len(secrets) == 0 {
		return tools, err
	}
	owner, err := m.Credentials.Owner(ctx, s.name, "")
	if err != nil {
		return nil, err
	}
	stored, err := m.Credentials.Connected(ctx, owner, s.need())
	if err != nil {
		return nil, err
	}
	if stored != nil && s.earlier == nil && !s.integration.MCP.Starts() && !stored.SameKeys(connection) {
		e := fault.New(fault.Config, "another key is stored for %s at %s, which another project may use",
			s.name, auth.Origin(s.endpoint))
		return nil, fault.Hinted(e, "give this project keys of its own with `errand auth workspace use <name>`, "+
			"or remove that one with `errand auth disconnect %s`", s.name)
	}
	if m.DryRun {
		return tools, nil
	}
	return tools, m.Credentials.Connect(ctx, owner, connection)
}
