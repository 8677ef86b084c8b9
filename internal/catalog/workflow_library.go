package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/text/doc"
)

// maxArazzo is small, since a workflow's file is read by each process that runs it.
const maxArazzo = 4 << 20

// library finds a document's sources: each is the integration or the Arazzo
// file of its name. It is used with the catalog's lock held.
type library struct {
	ctx context.Context // of the one call that it serves
	c   *Catalog
	// incoming is set during an import, which gets the sources that the project lacks.
	incoming *incoming
}

func (l *library) integrations(name string) (all []*project.Integration, err error) {
	for _, key := range l.c.manifest.Keys() {
		i, bad := l.c.manifest.Integration(key)
		if bad == nil && snake(i.Provider) == name {
			all = append(all, i)
		} else if owns(key, name) {
			err = bad
		}
	}
	return all, err
}

func (l *library) stored(name string) (*arazzo.Document, error) {
	file := l.c.arazzo.files[name].path
	data, err := doc.ReadFile(file, maxArazzo)
	if err != nil {
		return nil, unreadable(err)
	}
	root, err := parseDescription(file, data)
	return &arazzo.Document{Name: name, Root: root}, err
}

// Open implements arazzo.Library.
func (l *library) Open(from *arazzo.Document, s arazzo.Source) (*arazzo.Document, error) {
	name := snake(s.Name)
	known, broken := l.integrations(name)
	mayBeAPI, mayBeArazzo := s.Type != "arazzo", s.Type == "arazzo" || s.Type == "" && name != from.Name
	in := l.incoming
	if mayBeAPI && (known != nil || broken != nil || in != nil && in.api(name) != nil) {
		if in != nil && known != nil {
			in.existing = append(in.existing, known...)
		}
		return nil, broken
	}
	switch {
	case mayBeArazzo && in != nil && in.document(name) != nil:
		return in.document(name).Document, nil
	case mayBeArazzo && l.c.arazzo.files[name] != nil:
		return l.stored(name)
	case in == nil || in.document(from.Name) == nil:
		return nil, fmt.Errorf("nothing is imported under the name %s; run `errand get <its description> --name %[1]s`",
			name)
	}
	d, err := l.incoming.get(l.ctx, l.c, from, s)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be imported: %w. To supply it, run `errand get <its description> --name %s`",
			s.URL, fault.From(err, fault.Config), name)
	}
	return d, nil
}

// Tools implements arazzo.Library.
func (l *library) Tools(s arazzo.Source, want arazzo.Locator) ([]*tool.Tool, error) {
	name := snake(s.Name)
	if l.incoming != nil && l.incoming.api(name) != nil {
		return l.incoming.api(name).tools, nil
	}
	known, err := l.integrations(name)
	var all []*tool.Tool
	for _, i := range known {
		tools, bad := l.toolsOf(i, want)
		all, err = append(all, tools...), cmp.Or(err, bad)
	}
	return all, err
}

// toolsOf reads one row if the operation is where its name suggests, and otherwise all.
func (l *library) toolsOf(i *project.Integration, want arazzo.Locator) ([]*tool.Tool, error) {
	b, err := l.c.bundleOf(i)
	if err != nil {
		return nil, err
	}
	read := func(id string) *tool.Tool {
		t := &tool.Tool{}
		_, bad := b.decode(l.ctx, toolRow+id, t)
		err = cmp.Or(err, bad)
		return t
	}
	if t := read(snake(i.Provider) + "." + importer.Snake(want.ID)); want.Matches(t) {
		return []*tool.Tool{t}, nil
	}
	briefs, bad := l.c.briefs(l.ctx, i)
	atRoute := func(b Brief) bool { return b.Method == want.Method && b.Path == want.Path }
	if at := slices.IndexFunc(briefs, atRoute); at >= 0 {
		briefs = briefs[at : at+1]
	}
	var all []*tool.Tool
	for _, brief := range briefs {
		all = append(all, read(brief.ID))
	}
	return all, cmp.Or(err, bad)
}

// has reports whether an integration of this name has a tool with this id.
func (l *library) has(name, id string) bool {
	if l.incoming != nil && l.incoming.api(name) != nil {
		return slices.ContainsFunc(l.incoming.api(name).tools, func(t *tool.Tool) bool { return t.ID == id })
	}
	known, _ := l.integrations(name)
	return slices.ContainsFunc(known, func(i *project.Integration) bool {
		b, err := l.c.bundleOf(i)
		if err != nil {
			return false
		}
		row, _ := b.index.get(l.ctx, toolRow+id)
		return row != nil
	})
}
