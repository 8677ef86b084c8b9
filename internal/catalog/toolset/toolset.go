// Package toolset gives tools the names and schemas that models' APIs accept, for MCP and for the SDKs.
package toolset

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Mode is how the tools are listed.
type Mode string

const (
	// Bare lists the enabled tools alone, for a program that chooses the options itself.
	Bare Mode = ""
	// Direct lists each enabled tool with its options, beside errand's own tools.
	Direct Mode = "direct"
	// Search lists only errand's own tools, which find and call the rest.
	Search Mode = "search"
)

// Check refuses an unknown mode.
func (m Mode) Check() error {
	if m == Bare || m == Direct || m == Search {
		return nil
	}
	return fault.New(fault.Validation, "the mode must be search or direct, not %q%s", m,
		fault.DidYouMean(string(m), []string{string(Search), string(Direct)}))
}

// Set is the tools that a model is offered.
type Set struct {
	Mode Mode `json:"mode,omitempty"`
	// Only holds ids or globs. If it is empty, every enabled tool is offered.
	Only []string `json:"only,omitempty"`
	// Files is the absolute path of the model's folder, if it has one. It is only named here, and never opened.
	Files string `json:"files,omitempty"`
}

// New returns a set for a model that may have a working folder of its own.
func New(mode Mode, only []string, files string) Set {
	if abs, err := filepath.Abs(files); err == nil && files != "" {
		files = abs
	}
	return Set{mode, only, files}
}

// Offers reports whether a tool is among those chosen, enabled or not.
func (s Set) Offers(id string) bool { return tool.Only(s.Only).Has(id) }

// NotOffered is the error for a tool that is not.
func NotOffered(id string) error {
	return fault.Offer(fault.New(fault.NotFound, "no tool %q is offered", Clip(id, 100)), fault.FindTool, "")
}

// Tools returns the API's tools that are listed by themselves, in the order of their ids.
func (s Set) Tools(ctx context.Context, c *catalog.Catalog) ([]*Tool, error) {
	if err := s.Mode.Check(); err != nil {
		return nil, err
	}
	names, ids, err := s.offered(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, pattern := range s.Only {
		if !slices.ContainsFunc(ids, func(id string) bool { return tool.Match(pattern, id) }) {
			return nil, fault.Hinted(fault.New(fault.NotFound, "no enabled tool matches %q", pattern),
				"see `errand list`")
		}
	}
	if s.Mode == Search {
		return []*Tool{}, nil
	}
	tools := make([]*Tool, len(ids))
	for i, id := range ids {
		entry, err := c.Lookup(ctx, id)
		if err != nil {
			return nil, err
		}
		tools[i] = s.Describe(names[i], entry)
		if s.Mode != Bare {
			continue
		}
		inputs := tools[i].InputSchema.Obj("properties")
		distinct := inputs.Obj(OptionsName).Obj("properties").Obj("distinct_from") // only the model can know it
		inputs.Delete(OptionsName)
		if distinct != nil {
			inputs.Set(OptionsName, doc.Of("type", "object", "properties", doc.Of("distinct_from", distinct)))
		}
	}
	return tools, nil
}

// Resolve returns the id behind a tool's name, and the arguments under the API's own names.
func (s Set) Resolve(
	ctx context.Context, c *catalog.Catalog, name string, args *doc.Object,
) (string, *doc.Object, error) {
	names, ids, err := s.offered(ctx, c)
	if err != nil {
		return "", nil, err
	}
	i := slices.Index(names, name)
	if i < 0 {
		return "", nil, fault.New(fault.NotFound, "no tool named %q is offered%s", name, fault.DidYouMean(name, names))
	}
	entry, err := c.Lookup(ctx, ids[i])
	if err == nil {
		args, err = s.Describe(name, entry).Restore(args)
	}
	return ids[i], args, err
}

func (s Set) offered(ctx context.Context, c *catalog.Catalog) (names, ids []string, _ error) {
	list, err := c.List(ctx)
	if err != nil {
		return nil, nil, err
	}
	for i, name := range Names(list.Tools) {
		b := list.Tools[i]
		if b.Enabled && s.Offers(b.ID) {
			names, ids = append(names, name), append(ids, b.ID)
		}
	}
	for _, i := range list.Integrations {
		if i.Err != nil && len(ids) == 0 { // "no such tool" would hide the cause
			return nil, nil, i.Err
		}
	}
	return names, ids, nil
}
