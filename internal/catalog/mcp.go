package catalog

import (
	"context"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/mcp"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

const mcpFile = "mcp-tools.json"

func mcpFormat() format {
	return format{
		file: mcpFile, claims: mcp.Is,
		gather: selfContained,
		compile: func(_ context.Context, root *doc.Object, _ source, _ progressFunc) (*tool.API, error) {
			return mcp.Compile(root)
		},
	}
}

// keepsServer refuses to put an API in an MCP server's place, whose endpoint and keys are of no use to it.
func (m *importing) keepsServer(old *project.Integration) error {
	if old == nil || old.MCP == nil || m.format.file == mcpFile {
		return nil
	}
	return fault.Hinted(fault.New(fault.Validation, "the name %s is taken by an MCP server", m.Name),
		"choose another with --name")
}

// ImportServer is Import for the tools that an MCP server has listed. The fields of settings replace those of its
// entry in the manifest.
func (c *Catalog) ImportServer(ctx context.Context, name string, tools, settings *doc.Object) (*Imported, error) {
	api, err := mcp.Compile(tools)
	if err != nil {
		return nil, err
	}
	m := &importing{opts: ImportOptions{Name: name}, format: mcpFormat(), root: tools, api: api}
	m.Name, m.src.From = name, "an MCP server"
	err = c.project.Edit(ctx, func(e *project.Edit) error {
		if err := c.install(ctx, e, m); err != nil {
			return err
		}
		manifest, err := e.Object(project.ManifestFile)
		if err != nil {
			return err
		}
		key := m.Integration.Key
		for field, value := range settings.All() {
			manifest.Obj(key).Set(field, value)
		}
		m.Preset = ""
		m.Integration, err = project.ParseIntegration(c.project.Path(project.ManifestFile), key, manifest.Get(key))
		return err
	})
	return &m.Imported, err
}

// ServerTools returns an integration's tools, enabled or not.
func (c *Catalog) ServerTools(ctx context.Context, i *project.Integration) (entries []*Entry, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	briefs, err := c.briefs(ctx, i)
	for _, b := range briefs {
		e, err := c.listed(ctx, b)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, err
}
