package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// bundleKey is the key of the root that holds the other files, by name.
	bundleKey      = "x-bundled"
	maxBundleBytes = 128 << 20
	// maxFiles ends a server that invents a new file for every reference.
	maxFiles = 20_000
)

// file is one document of a description.
type file struct {
	location string
	tree     any
	pointer  string // where the bundle holds it; "" for the root
	anchors  map[string]any
	err      error
}

// position says what the keys of an object are, which decides whether a "$ref"
// below it is a reference or someone's data.
type position int

const (
	keywords position = iota
	names             // chosen by the author, so a property may be called "default"
)

type visit struct {
	file     *file
	fragment string
	at       position
}

type bundler struct {
	ctx     context.Context
	read    func(context.Context, string) ([]byte, error)
	home    home
	root    *file
	swagger bool
	warnings

	files     map[string]*file
	bundled   *doc.Object
	bytes     int
	queue     []visit
	queued    map[visit]any
	rewritten map[*doc.Object]bool
	err       error
}

// Bundle makes root self-contained, in place: each file that a $ref names is
// read and kept under "x-bundled", and the reference is made local. location is
// root's absolute path or URL. A file that is missing, broken, or outside
// root's folder or origin is a warning, and references to it are left dangling.
// Errors are *fault.Error: a limit was passed, or ctx ended.
func Bundle(
	ctx context.Context, root *doc.Object, location string,
	read func(ctx context.Context, location string) ([]byte, error),
) (warnings []string, err error) {
	b := &bundler{
		ctx: ctx, read: read, home: newHome(location), swagger: root.Has("swagger"),
		bundled: root.Obj(bundleKey),
		queued:  map[visit]any{}, rewritten: map[*doc.Object]bool{},
	}
	if b.bundled == nil {
		b.bundled = &doc.Object{}
	}
	b.root = &file{location: b.home.location, tree: root}
	b.files = map[string]*file{b.root.location: b.root}
	b.walk(b.root, root, keywords)
	for i := 0; i < len(b.queue) && b.err == nil && ctx.Err() == nil; i++ {
		b.walk(b.queue[i].file, b.queued[b.queue[i]], b.queue[i].at)
	}
	if err := ctx.Err(); err != nil {
		return nil, fault.From(err, fault.Timeout)
	}
	if b.err != nil {
		return nil, b.err
	}
	if b.bundled.Len() > 0 {
		root.Set(bundleKey, b.bundled)
	}
	return b.report(), nil
}

func (b *bundler) walk(f *file, v any, at position) {
	switch v := v.(type) {
	case []any:
		for _, e := range v {
			b.walk(f, e, keywords)
		}
	case *doc.Object:
		if ref, ok := v.Get("$ref").(string); ok {
			b.reference(f, v, ref, at)
		}
		for key, child := range v.All() {
			if at == names {
				b.walk(f, child, keywords)
			} else if next, ok := b.below(key, child); ok {
				if next == names || key == "components" || key == "info" {
					child = b.include(f, v, key, next)
				}
				b.walk(f, child, next)
			}
		}
	}
}

// below gives the position under a keyword, or false where no reference that
// matters can stand.
func (b *bundler) below(key string, child any) (position, bool) {
	switch key {
	case "example", "default", "enum", "const", "value", "dataValue", "links", "callbacks", "webhooks":
		return 0, false
	case "examples": // Example objects in OpenAPI 3; otherwise data
		return names, !b.swagger && object(child) != nil
	case "paths", "definitions", "$defs", "schemas", "properties", "patternProperties", "dependentSchemas",
		"parameters", "responses", "requestBodies", "headers", "content", "encoding", "pathItems", "mediaTypes",
		"securitySchemes", "securityDefinitions", "additionalOperations":
		return names, true
	}
	return keywords, !strings.HasPrefix(key, "x-")
}

// include handles `paths: {$ref: paths.yaml}` and the like. The specification
// has no such form, but split descriptions use it. Pointers lead through these
// sections, so the content is copied into place. It returns what is left to walk.
func (b *bundler) include(f *file, parent *doc.Object, key string, at position) any {
	section := parent.Obj(key)
	ref := section.Str("$ref")
	// Only the top sections are copied, so that a loop cannot grow.
	root := object(b.root.tree)
	if ref == "" || parent != root && parent != root.Obj("components") || b.rewritten[section] {
		return parent.Get(key)
	}
	from, fragment := b.open(f, ref)
	content := object(pointAt(from.tree, fragment))
	if from == b.root || content == nil {
		return section
	}
	content = object(doc.Clone(content))
	parent.Set(key, content)
	b.walk(from, content, at)
	own := without(section, "$ref")
	b.walk(f, own, at)
	for k, v := range own.All() {
		content.Set(k, v)
	}
	return nil
}

// reference makes one $ref local, and queues its target.
func (b *bundler) reference(f *file, holder *doc.Object, ref string, at position) {
	// The walk of the root reaches all of it but its extensions.
	if f == b.root && strings.HasPrefix(ref, "#") &&
		(!strings.Contains(ref, "/x-") || strings.HasPrefix(ref, "#/"+bundleKey)) {
		return
	}
	if b.rewritten[holder] {
		return
	}
	b.rewritten[holder] = true
	to, fragment := b.open(f, ref)
	if to.err != nil {
		return
	}
	target := pointAt(to.tree, fragment)
	if fragment == "/" && target == nil { // "pet.yaml#/" means the whole file
		fragment, target = "", to.tree
	}
	if fragment != "" && !strings.HasPrefix(fragment, "/") { // an $anchor, which is found by name
		if to.anchors == nil {
			to.anchors = map[string]any{}
			collectAnchors(to.tree, to.anchors)
		}
		target = to.anchors[fragment]
		holder.Set("$ref", "#"+fragment)
	} else {
		holder.Set("$ref", "#"+to.pointer+fragment)
	}
	if next := (visit{to, fragment, at}); target != nil && b.queued[next] == nil {
		b.queued[next], b.queue = target, append(b.queue, next)
	}
}

// open returns the file that ref names, reading it the first time.
func (b *bundler) open(from *file, ref string) (f *file, fragment string) {
	name, fragment, _ := strings.Cut(ref, "#")
	if name == "" {
		return from, fragment
	}
	location, err := b.home.locate(from.location, name)
	if f = b.files[location]; err != nil {
		f = &file{err: err}
	} else if f == nil {
		f = &file{location: location}
		b.files[location] = f
		f.err = b.load(f)
	}
	if f.err != nil {
		b.warn("$ref %q is not followed: %v", name, f.err)
	}
	return f, fragment
}

func (b *bundler) load(f *file) error {
	if len(b.files) > maxFiles {
		b.err = fault.New(fault.Config, "the description refers to more than the limit of 20,000 files")
	}
	if err := errors.Join(b.err, b.ctx.Err()); err != nil {
		return err
	}
	if err := b.home.check(f.location); err != nil {
		return err
	}
	data, err := b.read(b.ctx, f.location)
	if err != nil {
		return err
	}
	name := b.home.name(f.location)
	if b.bytes += len(data); b.bytes > maxBundleBytes {
		b.err = fault.New(fault.Config, "%s: the description's files are together larger than the limit of %d MiB",
			name, maxBundleBytes>>20)
		return b.err
	}
	if f.tree, err = doc.Parse(name, data); err != nil {
		return err
	}
	if object(f.tree) == nil {
		if _, list := f.tree.([]any); !list {
			return fmt.Errorf("%s holds %s, not an object", name, doc.Describe(f.tree))
		}
	}
	key := name
	for n := len(b.files); b.bundled.Has(key); n++ {
		key = fmt.Sprintf("%d/%s", n, name)
	}
	b.bundled.Set(key, f.tree)
	f.pointer = "/" + bundleKey + "/" + url.PathEscape(strings.NewReplacer("~", "~0", "/", "~1").Replace(key))
	return nil
}
