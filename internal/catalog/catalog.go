// Package catalog knows a project's tools: it imports descriptions, enables
// tools, and finds one quickly through an index that is only a cache.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

// Catalog is a project's tools. It is safe for concurrent use, and each call
// sees the files as they are then.
type Catalog struct {
	*state
	// only is the limit of a catalog that Within has returned.
	only tool.Only
}

// state is what has been read of a project, for every limit.
type state struct {
	// FieldsRead, if set, returns what tells which of a tool's fields the project's rules read.
	FieldsRead func() (func(*tool.Tool) []project.RuleField, error)

	// StandInEndpoint, if set, is the endpoint of the tools that have none which can be used.
	StandInEndpoint string

	project *project.Project
	home    string

	mu          sync.Mutex
	toolingFile digest
	tooling     *tooling
	manifest    *project.Manifest
	bundles     map[string]*bundle // by provider.library@version
	found       map[string]*found  // by id, under this tooling and manifest
	arazzo      arazzoFiles
	closed      bool
}

// found is an entry, with what it was made from.
type found struct {
	entry *Entry
	pin   *project.Pin
	index *index
}

// Open returns a project's catalog, with its cache under home. It reads nothing yet.
func Open(p *project.Project, home string) *Catalog {
	return &Catalog{state: &state{
		project: p, home: home, toolingFile: digest{path: p.Path(project.ToolingFile)},
		bundles: map[string]*bundle{}, found: map[string]*found{},
	}}
}

// Close releases the open indexes. No tool can be looked up afterwards.
func (c *Catalog) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.tooling != nil {
		c.tooling.index.close()
	}
	for _, b := range c.bundles {
		b.index.close()
	}
}

// Lookup returns a tool that may be run: one that is enabled, and still at the
// method and path it was enabled for. Otherwise the error is fault.NotFound.
// It returns the same pointer until a file that the entry came from changes.
func (c *Catalog) Lookup(ctx context.Context, id string) (*Entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f, err := c.find(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case f.entry.Enabled:
		return f.entry, nil
	case f.pin == nil:
		return nil, fault.Hinted(fault.New(fault.NotFound, "%s is imported but not enabled", id),
			"run `errand add %s`", id)
	case len(f.pin.Lost) > 0:
		return nil, Unguarded{id, f.pin.Lost}.Err()
	case !unchanged(*f.pin, f.entry.Tool.Digest):
		return nil, fault.Hinted(
			fault.New(fault.NotFound, "the definition of %s has changed since it was enabled", id),
			"check it with `errand info %s`, then run `errand add %[1]s`", id)
	}
	move := moveOf(*f.pin, f.entry.Tool)
	return nil, fault.Hinted(fault.New(fault.NotFound, "%s has moved: it was enabled as %s, and is now %s", id,
		move.From, move.To),
		"check it with `errand info %s`, then run `errand add %[1]s`", id)
}

// Info returns a tool whether or not it is enabled.
func (c *Catalog) Info(ctx context.Context, id string) (*Entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f, err := c.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return f.entry, nil
}

// Demo returns the reply that a tool's description suggests, enabled or not.
func (c *Catalog) Demo(ctx context.Context, id string) (tool.Demo, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var demo tool.Demo
	f, err := c.find(ctx, id)
	if err == nil {
		_, err = c.bundles[f.entry.Integration.Ref()].decode(ctx, demoRow+id, &demo)
	}
	return demo, err
}

func (c *Catalog) findAny(ctx context.Context, id string) (*found, error) {
	if c.closed {
		return nil, fault.New(fault.Config, "the project has been closed")
	}
	for {
		if err := c.refresh(ctx); err != nil {
			return nil, fault.From(err, fault.Internal)
		}
		f, err := c.search(ctx, id)
		if err == nil {
			return f, nil
		}
		// An import may have replaced the bundle since the manifest was read.
		if now, _ := c.project.Manifest(); now == c.manifest || ctx.Err() != nil {
			return nil, fault.From(err, fault.Internal)
		}
	}
}

// Check returns the fault in tooling.json or the manifest that every call would meet, if there is one.
func (c *Catalog) Check(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refresh(ctx)
}

// refresh forgets whatever came from an older tooling.json or manifest.
func (c *Catalog) refresh(ctx context.Context) error {
	if t, err := c.refreshTooling(ctx); t == nil {
		return err
	}
	return c.refreshManifest()
}

func (c *Catalog) refreshTooling(ctx context.Context) (*tooling, error) {
	old := c.tooling
	t, err := c.currentTooling(ctx)
	if c.tooling != old {
		clear(c.found)
	}
	return t, err
}

func (c *Catalog) refreshManifest() error {
	m, err := c.project.Manifest()
	if err != nil || m == c.manifest {
		return err
	}
	c.manifest = m
	clear(c.found)
	for _, b := range c.bundles {
		b.index.close()
	}
	clear(c.bundles)
	return nil
}

func (c *Catalog) search(ctx context.Context, id string) (*found, error) {
	if f := c.found[id]; f != nil {
		if b, err := c.bundleOf(f.entry.Integration); err == nil && b.index == f.index {
			return f, nil
		}
	}
	pin, err := c.pin(ctx, c.tooling, id)
	if err != nil {
		return nil, err
	}
	if pin != nil && pin.Method == WorkflowMethod {
		return c.pinnedWorkflow(ctx, id, pin)
	}
	if pin != nil && pin.Method == ScriptMethod || IsScript(id) {
		if f, err := c.savedScript(id, pin); f != nil || err != nil {
			return f, err
		}
	}
	if pin != nil && pin.Integration != "" {
		f, err := c.load(ctx, pin.Integration, id, pin)
		if f == nil && err == nil {
			err = fault.Hinted(fault.New(fault.NotFound, "%s is enabled, but the description of %s has no such tool%s",
				id, pin.Integration, c.nearest(ctx, id)), "run `errand remove %s`, and see `errand list methods`", id)
		}
		return f, err
	}
	var unbundled error
	searched := false
	for _, own := range []bool{true, false} { // an id nearly always starts with its provider
		for _, key := range c.manifest.Keys() {
			if owns(key, id) != own {
				continue
			}
			switch f, err := c.load(ctx, key, id, pin); {
			case own && errors.Is(err, errNoBundle): // another library of the provider may have it
				unbundled = cmp.Or(unbundled, err)
			case f != nil || err != nil && (own || errors.Is(err, errRefused) || ctx.Err() != nil):
				return f, err
			case own:
				searched = true
			}
		}
	}
	if unbundled != nil && !searched {
		return nil, unbundled
	}
	if f, err := c.workflow(ctx, id, pin); f != nil || err != nil {
		return f, err
	}
	e := fault.New(fault.NotFound, "no tool %q is imported%s", id, c.nearest(ctx, id))
	if len(c.manifest.Keys()) == 0 {
		return nil, fault.Hinted(e, "import an API with `errand get <provider, file or URL>`")
	}
	return nil, fault.Offer(fault.Hinted(e, "see `errand list methods`"), fault.FindTool, "")
}

// owns reports whether an id or a pattern starts with the provider of a manifest key.
func owns(key, id string) bool {
	provider, _, _ := strings.Cut(key, ".")
	prefix, _, _ := strings.Cut(id, ".")
	return strings.EqualFold(provider, prefix)
}

// load is read, and remembers what it finds.
func (c *Catalog) load(ctx context.Context, ref, id string, pin *project.Pin) (*found, error) {
	f, err := c.read(ctx, ref, id, pin)
	if f != nil {
		c.found[id] = f
	}
	return f, err
}

// read returns nil if the integration has no such tool.
func (c *Catalog) read(ctx context.Context, ref, id string, pin *project.Pin) (*found, error) {
	i, err := c.manifest.Integration(ref)
	if err != nil {
		return nil, err
	}
	i = c.atPinnedVersion(i, ref)
	b, err := c.bundleOf(i)
	if err != nil {
		return nil, err
	}
	var t tool.Tool
	if ok, err := b.decode(ctx, toolRow+id, &t); err != nil {
		return nil, err
	} else if !ok {
		return nil, b.refusal(ctx, id)
	}
	if b.foreign {
		if err := c.amend(&t, id, pin); err != nil {
			return nil, err
		}
		// A bundle shows where a credential may go, and its users often send theirs elsewhere.
		t.Public = i.Auth == nil
	}
	var api about
	if _, err := b.decode(ctx, apiRow, &api); err != nil {
		return nil, err
	}
	preset, err := presetOf(i.Key, i.Raw, api.Server)
	if err != nil {
		return nil, err
	}
	preset.Trim(&t)
	if err := b.applyShapes(ctx, i, &t); err != nil {
		return nil, err
	}
	t.Integration = i.Ref()
	f := &found{pin: pin, index: b.index, entry: &Entry{
		Tool: &t, Integration: i, Mode: c.tooling.mode, Defaults: c.tooling.defaults, Network: c.tooling.network,
		Server: api.Server, Auth: api.Auth, standIn: c.StandInEndpoint,
		Enabled:      pin != nil && enables(*pin, i.Key, t.Method, t.Path, t.Digest),
		PresetLayers: preset.Layers(&t),
	}}
	if preset != nil {
		f.entry.Preset, f.entry.preset = preset.Name, preset
	}
	return f, nil
}

// enables reports whether a pin lets a tool run.
func enables(pin project.Pin, key, method, path, digest string) bool {
	return allows(pin, key, method, path) && unchanged(pin, digest) && len(pin.Lost) == 0
}

// allows reports whether a pin enables the tool at this place. The version is
// no part of that: a tool follows its integration for as long as it stays put.
func allows(pin project.Pin, key, method, path string) bool {
	pinned, _ := project.SplitRef(pin.Integration)
	return cmp.Or(pinned, key) == key && strings.EqualFold(cmp.Or(pin.Method, method), method) &&
		cmp.Or(pin.Path, path) == path
}

// unchanged reports whether a tool still has the definition that it was pinned to, if it was.
func unchanged(pin project.Pin, digest string) bool { return cmp.Or(pin.Digest, digest) == digest }

func route(method, path string) string { return method + " " + path }

func (c *Catalog) nearest(ctx context.Context, id string) string {
	return didYouMean(id, c.imported(ctx).Tools)
}
