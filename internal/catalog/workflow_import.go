package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/text/doc"
)

// maxSources ends a chain of documents that a server makes up as it goes.
const maxSources = 100

// arazzoFile is a description that holds workflows.
type arazzoFile struct {
	*arazzo.Document
	data []byte
	from *origin
}

// arazzoError is the error of reading one as an API.
type arazzoError struct{ *arazzoFile }

func (a arazzoError) Error() string { return a.from.name + " describes workflows, not an API" }

// notAnAPI returns an arazzoError for a description that is one.
func notAnAPI(from *origin, root *doc.Object, data []byte) error {
	switch {
	case !arazzo.Is(root):
		return nil
	case len(data) > maxArazzo:
		return fault.New(fault.Config, "%s is larger than the limit of %d MiB for an Arazzo description", from.name,
			maxArazzo>>20)
	}
	return arazzoError{&arazzoFile{Document: &arazzo.Document{Root: root}, data: data, from: from}}
}

// incoming is what an import of workflows will write, once all of it is found sound.
type incoming struct {
	opts      ImportOptions
	documents []*arazzoFile
	apis      []*incomingAPI
	existing  []*project.Integration
}

type incomingAPI struct {
	*importing
	tools []*tool.Tool // with the ids that they will have
}

func (in *incoming) document(name string) *arazzoFile {
	if i := slices.IndexFunc(in.documents, func(a *arazzoFile) bool { return a.Name == name }); i >= 0 {
		return in.documents[i]
	}
	return nil
}

func (in *incoming) api(name string) *incomingAPI {
	if i := slices.IndexFunc(in.apis, func(a *incomingAPI) bool { return a.Name == name }); i >= 0 {
		return in.apis[i]
	}
	return nil
}

// get reads a source. It returns nil for an API.
func (in *incoming) get(
	ctx context.Context, c *Catalog, from *arazzo.Document, s arazzo.Source,
) (*arazzo.Document, error) {
	name, err := CheckName(s.Name)
	if err != nil {
		return nil, err
	}
	if len(in.documents)+len(in.apis) > maxSources {
		return nil, fault.New(fault.Config, "there are more sources than the limit of %d", maxSources)
	}
	parent := in.document(from.Name)
	m := &importing{opts: in.opts}
	m.Name, m.opts.Name, m.opts.Preset, m.opts.Overlays = name, name, "", nil
	m.opts.Source = resolve(resolve(parent.from.location, from.Root.Str("$self")), s.URL)
	if isURL(parent.from.location) {
		m.opts.Fetch = parent.from.read
	}
	origin, err := c.originOf(m.opts)
	if err == nil {
		err = c.readNew(ctx, m, origin)
	}
	if a, ok := errors.AsType[arazzoError](err); ok && s.Type != "openapi" && in.document(name) == nil {
		a.Name, in.documents = name, append(in.documents, a.arazzoFile)
		return a.Document, nil
	} else if err != nil {
		return nil, err
	} else if s.Type == "arazzo" {
		return nil, errors.New("it describes an API, not workflows")
	}
	api := &incomingAPI{importing: m}
	for _, t := range m.api.Tools {
		api.tools = append(api.tools, new(*t))
	}
	assignIDs(name, api.tools, nil)
	in.apis = append(in.apis, api)
	return nil, nil
}

// resolve finds a reference from a file or a URL. What came from the web can name no file.
func resolve(base, reference string) string {
	if u, err := url.Parse(base); err == nil && strings.Contains(base, "://") {
		to, err := u.Parse(reference)
		if err == nil && isURL(to.String()) {
			return to.String()
		} else if err == nil {
			u = to
		}
		return u.Scheme + "://" // which the import refuses, by its scheme or for having no host
	}
	if unescaped, err := url.PathUnescape(reference); err == nil && !strings.Contains(reference, "://") {
		reference = unescaped
	}
	if reference == "" || strings.Contains(reference, "://") || filepath.IsAbs(reference) {
		return cmp.Or(reference, base)
	}
	return filepath.Join(filepath.Dir(base), filepath.FromSlash(reference))
}

// importWorkflows copies an Arazzo file into the project, with the sources that the project lacks.
func (c *Catalog) importWorkflows(ctx context.Context, opts ImportOptions, a *arazzoFile) (*Imported, error) {
	if len(opts.Overlays) > 0 {
		return nil, fault.New(fault.Validation, "--overlay is for an API, and %s holds workflows", a.from.name)
	}
	done := &Imported{Title: a.Root.Obj("info").Str("title"), Source: a.from.recorded}
	file := strings.TrimSuffix(strings.SplitN(path.Base(filepath.ToSlash(a.from.location)), ".", 2)[0], "-arazzo")
	var err error
	if a.Name, err = CheckName(cmp.Or(opts.Name, file)); err != nil || a.Name == workflowLibrary && opts.Name == "" {
		if a.Name, err = deriveName(done.Title, ""); err != nil {
			return nil, err
		}
	}
	done.Name = a.Name
	in := &incoming{opts: opts, documents: []*arazzoFile{a}}
	entries, files, err := c.checkIncoming(ctx, in, done)
	if ctx.Err() != nil {
		return nil, fault.From(ctx.Err(), fault.Cancelled)
	} else if err != nil {
		return nil, err
	}
	err = c.project.Edit(ctx, func(e *project.Edit) error {
		var tools []*tool.Tool
		for _, entry := range entries {
			tools = append(tools, entry.Tool)
		}
		if err := c.stopUnguarded(ctx, e, entries[0].Integration.Key, tools, done); err != nil {
			return err
		}
		for _, api := range in.apis {
			if err := c.install(ctx, e, api.importing); err != nil {
				return err
			}
			done.Sources = append(done.Sources, &api.Imported)
		}
		// Last, and the sources first, so that a killed import leaves no file that lacks one.
		for i, d := range slices.Backward(in.documents) {
			if err := c.putWorkflows(e, files[i], d.data, done); err != nil {
				return err
			}
		}
		tooling, err := e.Tooling()
		if err == nil {
			c.compareEnabled(tooling, entries, done)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return done, nil
}

// putWorkflows keeps the file that it replaces, if that differs: it may have been edited, and no digest says.
func (c *Catalog) putWorkflows(e *project.Edit, file string, data []byte, done *Imported) error {
	if old, err := os.ReadFile(c.project.Path(file)); err == nil && !bytes.Equal(old, data) {
		kept := file + ".before"
		done.Warnings = append(done.Warnings,
			"the project's copy differed, and is replaced; it is kept as "+c.project.Path(kept))
		if err := e.Put(kept, old); err != nil {
			return err
		}
	}
	return e.Put(file, data)
}

// checkIncoming finds every fault, before anything is written. It returns where each document goes.
func (c *Catalog) checkIncoming(
	ctx context.Context, in *incoming, done *Imported,
) (entries []*Entry, files []string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refreshManifest(); err != nil {
		return nil, nil, err
	}
	c.refreshArazzo()
	first, l := in.documents[0], &library{ctx: ctx, c: c, incoming: in}
	if done.Replaced = c.arazzo.files[first.Name] != nil; done.Replaced && in.opts.Name == "" {
		if old, err := l.stored(first.Name); err == nil && !sameTitle(old.Root.Obj("info").Str("title"), done.Title) {
			return nil, nil, fault.Hinted(fault.New(fault.Validation, "the name %s is taken by %q", first.Name,
				old.Root.Obj("info").Str("title")),
				"choose another with --name, or give --name %s to replace it", first.Name)
		}
	}
	if entries, done.Warnings, err = compileWorkflows(first.from.name, first.Document, l); err != nil {
		return nil, nil, err
	}
	for _, d := range in.documents {
		file := d.Name + ".arazzo.yaml"
		if old := c.arazzo.files[d.Name]; old != nil {
			file = filepath.Base(old.path)
		}
		files = append(files, path.Join(workflowFolder, file))
	}
	return entries, files, in.checkEndpoints()
}

// checkEndpoints refuses a flag that would be ignored, since calls would then go where they were not meant to.
func (in *incoming) checkEndpoints() error {
	o := in.opts
	if o.BaseURL == "" && o.SandboxURL == "" || len(in.apis) == 1 && len(in.existing) == 0 {
		return nil
	}
	if len(in.apis) == 0 && !slices.ContainsFunc(in.existing, func(i *project.Integration) bool {
		return !sameURL(cmp.Or(o.BaseURL, i.Production), i.Production) ||
			!sameURL(cmp.Or(o.SandboxURL, i.Sandbox), i.Sandbox)
	}) {
		return nil
	}
	return fault.Hinted(fault.New(fault.Validation,
		"--base-url and --sandbox-url apply to workflows only if they have one source, and it is not imported yet"),
		"import each source first, under its name in sourceDescriptions, or set its endpoint in %s",
		project.ManifestFile)
}

// compareEnabled notes the enabled workflows that this import stops.
func (c *Catalog) compareEnabled(tooling *doc.Object, entries []*Entry, done *Imported) {
	done.Mode = cmp.Or(tooling.Str("mode"), project.Production)
	done.Tools, done.Integration = len(entries), entries[0].Integration
	for _, e := range entries {
		done.Workflows = append(done.Workflows, e.Tool.ID)
	}
	for id, v := range tooling.Obj("tools").All() {
		pin, err := c.project.ParsePin(id, v)
		if err != nil || pin.Method != WorkflowMethod || !owns(done.Integration.Key, id) {
			continue
		}
		if i := slices.Index(done.Workflows, id); i < 0 {
			done.Vanished = append(done.Vanished, id)
		} else if t := entries[i].Tool; !allows(pin, done.Integration.Key, t.Method, t.Path) {
			done.Moved = append(done.Moved, moveOf(pin, t))
		}
	}
}
