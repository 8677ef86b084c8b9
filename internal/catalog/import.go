package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// bundleLevels keeps a bundle's diffs readable without doubling its size.
const bundleLevels = 4

// ImportOptions say what to import. Only Source, or Curl, is needed.
type ImportOptions struct {
	Source string // a file's path or a URL
	// GraphQL means that Source is an endpoint, which Fetch asks for its schema.
	GraphQL bool
	// Curl is a command that becomes the tool Name.Tool.
	Curl, Tool string
	// Overlays are files or URLs, which the project keeps and applies to each later import too.
	Overlays []string
	// Name starts the tools' ids. It defaults to DefaultName, and then to one
	// made from the title. Only Name can replace another API.
	Name, DefaultName   string
	BaseURL, SandboxURL string
	Vars                map[string]string // server variables
	// Preset is the one that the description was asked for by. The manifest records
	// it if neither the name nor the host would choose it.
	Preset string
	// Fetch downloads a URL. Without it only files can be imported.
	Fetch func(ctx context.Context, url string) ([]byte, error)
	// Progress is called after each operation is compiled.
	Progress func(done, total int)
}

// Imported is the result of an import.
type Imported struct {
	Name, Title string
	Integration *project.Integration
	Mode        string
	Source      string // without secrets
	Preset      string
	Tools       int
	Replaced    bool // the integration was there before
	// Added are the tools that the user has added to a description, and Overlays the files that changed it.
	Added, Overlays []string
	// Moved and Vanished are enabled tools that no longer run.
	Moved    []Move
	Vanished []string
	// Unguarded do not either.
	Unguarded []Unguarded
	Warnings  []string
	// Workflows are the tools of an Arazzo description, and Sources the APIs that came with it.
	Workflows []string
	Sources   []*Imported
}

// Move is a change in a tool's "METHOD path".
type Move struct {
	ID   string `json:"id"`
	From string `json:"from"`
	To   string `json:"to"`
}

// importing is an import under way.
type importing struct {
	Imported
	opts   ImportOptions
	format format
	root   *doc.Object
	src    source
	api    *tool.API
	// newVars means that --var asks for another server than last time.
	newVars bool
	// reopened means that root is the saved description, which only gains tools.
	reopened bool
	overlays []overlayFile
}

// earlier is what an import replaces. Whatever could not be read is zero.
type earlier struct {
	integration *project.Integration
	about
	src source
	ids map[string]string // by route
	all []string          // every id
}

// Import adds a description to the project, or replaces the one of that name,
// creating the project if need be. It enables nothing. If it fails, no file of
// the project has changed.
func (c *Catalog) Import(ctx context.Context, opts ImportOptions) (*Imported, error) {
	m := &importing{opts: opts}
	if err := opts.Check(); err != nil {
		return nil, err
	}
	m.Name = snake(cmp.Or(opts.Name, opts.DefaultName))
	if opts.Curl != "" {
		return c.importCurl(ctx, m)
	}
	from, err := c.originOf(opts)
	if err != nil {
		return nil, err
	}
	if err := c.readNew(ctx, m, from); err != nil {
		if o, ok := errors.AsType[operationsError](err); ok {
			return c.importOperations(ctx, m, o)
		}
		if a, ok := errors.AsType[arazzoError](err); ok {
			return c.importWorkflows(ctx, opts, a.arazzoFile)
		}
		return nil, err
	}
	if err := c.project.Edit(ctx, func(e *project.Edit) error { return c.install(ctx, e, m) }); err != nil {
		return nil, err
	}
	return &m.Imported, nil
}

// Check finds a bad name or URL, before anything is downloaded.
func (o ImportOptions) Check() (err error) {
	for _, flag := range [][2]string{{"--base-url", o.BaseURL}, {"--sandbox-url", o.SandboxURL}} {
		if _, err := project.ParseEndpoint(flag[1]); flag[1] != "" && err != nil {
			return fault.New(fault.Validation, "%s %w", flag[0], err)
		}
	}
	if name := cmp.Or(o.Name, o.DefaultName); name != "" {
		_, err = CheckName(name)
	}
	return err
}

// gather reads a description and every file that it refers to.
func (c *Catalog) gather(ctx context.Context, m *importing, from *origin) error {
	data, err := from.read(ctx, from.location)
	if err != nil {
		return fault.From(err, fault.Config)
	}
	if m.root, err = readGraphQL(from, data); err == nil && m.root == nil {
		m.root, err = parseDescription(from.name, data)
	}
	if err != nil {
		return err
	}
	if err := notAnAPI(from, m.root, data); err != nil {
		return err
	}
	m.src = source{From: from.recorded, Vars: m.opts.Vars}
	if formatOf(m.root).file == graphQLFile {
		m.noteEndpoint(from)
	}
	if err := c.applyOverlays(ctx, m, from); err != nil {
		return err
	}
	m.format = formatOf(m.root)
	if m.format.file == "" {
		return unknownObject(from.name, m.root)
	}
	warnings, err := m.format.gather(ctx, m.root, from.location, from.read)
	if err != nil {
		return inFile(from.name, err)
	}
	m.Warnings = append(m.Warnings, warnings...)
	return nil
}

// readNew does the slow work, before the project is locked.
func (c *Catalog) readNew(ctx context.Context, m *importing, from *origin) error {
	err := c.gather(ctx, m, from)
	if err != nil {
		return err
	}
	m.src.Mended = provider.Mender(m.root)
	if m.api, err = m.format.tools(ctx, m.root, m.src, m.opts.Progress); err != nil {
		return inFile(from.name, err)
	}
	if m.Name == "" {
		m.Name, err = deriveName(cmp.Or(m.api.Name, m.api.Title), filepath.ToSlash(from.location))
	}
	return err
}

// inFile names the file in an importer's error.
func inFile(name string, err error) error {
	e := *fault.From(err, fault.Config)
	if e.Category != fault.Cancelled {
		e.Message = name + ": " + e.Message
	}
	return &e
}

// install names the files in the order that keeps a killed import harmless: the
// new bundle is unused until the manifest names it, and the old one goes last.
func (c *Catalog) install(ctx context.Context, e *project.Edit, m *importing) error {
	key, version := m.Name+"."+m.Name, folderVersion(m.api.Version)
	old := c.earlier(ctx, key)
	if m.opts.Name == "" && old.Title != "" && old.src.From != m.src.From && !sameTitle(old.Title, m.api.Title) {
		return fault.Hinted(fault.New(fault.Validation, "the name %s is taken by %q", m.Name, old.Title),
			"choose another with --name, or give --name %s to replace it", m.Name)
	}
	if err := m.keepsServer(old.integration); err != nil {
		return err
	}
	m.keepVars(ctx, old.src.Vars)
	if err := m.keepAdded(ctx, old); err != nil {
		return err
	}
	m.newVars = len(m.opts.Vars) > 0 && !maps.Equal(m.src.Vars, old.src.Vars)
	m.src.IDs = assignIDs(m.Name, m.api.Tools, old.ids)
	m.Title, m.Source, m.Tools = m.api.Title, m.src.From, len(m.api.Tools)
	m.Warnings = append(m.Warnings, m.api.Warnings...)

	if err := c.stopUnguarded(ctx, e, key, m.api.Tools, &m.Imported); err != nil {
		return err
	}
	if err := cmp.Or(c.keepEdited(e, m, old), m.putOverlays(e)); err != nil {
		return err
	}
	if err := m.putBundle(e, path.Join("integrations", m.Name, m.Name, version)); err != nil {
		return err
	}
	manifest, err := e.Object(project.ManifestFile)
	if err != nil {
		return err
	}
	m.Replaced = manifest.Has(key)
	if err := m.updateEntry(key, manifest.Ensure(key), version, old); err != nil {
		return err
	}
	m.Integration, err = project.ParseIntegration(c.project.Path(project.ManifestFile), key, manifest.Get(key))
	if err != nil {
		return err
	}
	tooling, err := e.Tooling()
	if err != nil {
		return err
	}
	m.updateTooling(c.project, tooling)
	e.After(func() { c.finishImport(ctx, m, old.integration) })
	return nil
}

// sameTitle allows for a title that holds its version.
func sameTitle(a, b string) bool {
	dropVersion := func(r rune) rune {
		if strings.ContainsRune("0123456789.", r) {
			return -1
		}
		return r
	}
	return strings.EqualFold(strings.Map(dropVersion, a), strings.Map(dropVersion, b))
}

func (c *Catalog) earlier(ctx context.Context, key string) earlier {
	c.mu.Lock()
	defer c.mu.Unlock()
	var old earlier
	// An import must be able to mend a broken bundle, so errors here only mean less history.
	if c.refreshManifest() != nil {
		return old
	}
	if old.integration, _ = c.manifest.Integration(key); old.integration == nil {
		return old
	}
	old.src, _ = readSource(c.project.Path(path.Join(old.integration.Folder(), sourceFile)))
	old.ids = map[string]string{}
	maps.Copy(old.ids, old.src.IDs)
	briefs, _ := c.briefs(ctx, old.integration)
	for _, b := range briefs {
		old.ids[route(b.Method, b.Path)], old.all = b.ID, append(old.all, b.ID)
	}
	if b, err := c.bundleOf(old.integration); err == nil {
		_, _ = b.decode(ctx, apiRow, &old.about)
	}
	return old
}

// keepVars carries over the variables that were set before and are not now.
func (m *importing) keepVars(ctx context.Context, before map[string]string) {
	src := m.src
	src.Vars = map[string]string{}
	maps.Copy(src.Vars, before)
	maps.Copy(src.Vars, m.src.Vars)
	if len(src.Vars) == len(m.src.Vars) {
		return
	}
	if api, err := m.format.tools(ctx, m.root, src, nil); err == nil {
		m.api, m.src = api, src
	} else {
		m.warn("the earlier --var settings no longer fit, and were dropped: %v", err)
	}
}

func (m *importing) warn(format string, args ...any) {
	m.Warnings = append(m.Warnings, fmt.Sprintf(format, args...))
}

func (m *importing) putBundle(e *project.Edit, folder string) error {
	if m.reopened {
		return putSource(e, folder, m.src)
	}
	data := doc.Indent(m.root, bundleLevels)
	m.root = nil // the largest thing held, and not needed again
	if len(data) > MaxDescription {
		return fault.New(fault.Config, "the description, as one JSON file, is larger than the limit of %d MiB",
			MaxDescription>>20)
	}
	m.src.SHA256 = sumOf(data)
	if err := putSource(e, folder, m.src); err != nil {
		return err
	}
	return e.Put(path.Join(folder, m.format.file), data)
}

// finishImport indexes the new bundle and removes the one it replaced. The import has
// succeeded whatever happens here.
func (c *Catalog) finishImport(ctx context.Context, m *importing, old *project.Integration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range formats() { // an earlier description of another kind would be read instead
		if f.file != m.format.file && !f.foreign {
			_ = os.Remove(c.project.Path(path.Join(m.Integration.Folder(), f.file)))
		}
	}
	if b, err := c.bundleOf(m.Integration); err == nil {
		b.index.prime(ctx, rowsOf(m.api))
	}
	if old == nil || old.Version == m.Integration.Version {
		return
	}
	dir := c.project.Path(old.Folder())
	was, err := os.Stat(dir)
	if now, _ := os.Stat(c.project.Path(m.Integration.Folder())); err != nil || os.SameFile(was, now) {
		return // on a file system that ignores case, V1 is v1
	}
	if b, err := c.bundleOf(old); err == nil {
		b.index.close()
		_ = os.Remove(b.index.path())
	}
	// Only what an import writes: the user may keep notes there.
	for _, f := range formats() {
		if !f.foreign {
			_ = os.Remove(filepath.Join(dir, f.file))
		}
	}
	_ = os.Remove(filepath.Join(dir, sourceFile))
	_ = os.Remove(dir)
}
