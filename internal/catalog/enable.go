package catalog

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// Enabled is what Enable did, as sorted ids.
type Enabled struct {
	Added   []string `json:"added"`
	Already []string `json:"already_enabled"`
	Skipped []string `json:"skipped"` // writes, under readOnly
	// ConfirmNeeds has, for a write, the read to enable so that its preset can settle a lost reply.
	ConfirmNeeds map[string]string `json:"confirm_needs,omitempty"`
	// Lost are the fields for whose loss the added tools had stopped.
	Lost []project.RuleField `json:"-"`
}

// Enable enables the tools that match, each pinned to its present method and
// path. If any pattern enables nothing, the error is fault.NotFound and nothing
// changes.
func (c *Catalog) Enable(ctx context.Context, patterns []string, readOnly bool) (*Enabled, error) {
	done := &Enabled{Added: []string{}, Already: []string{}, Skipped: []string{}}
	var posts []string // a preset confirms nothing else
	err := c.project.Edit(ctx, func(e *project.Edit) error {
		file, err := e.Tooling()
		if err != nil {
			return err
		}
		l, err := c.List(ctx)
		if err != nil {
			return err
		}
		l.Tools = choices(l.Tools, patterns)
		wanted := func(Brief) bool { return true }
		if readOnly {
			reads, err := c.readsAmong(ctx, l.Tools, patterns)
			if err != nil {
				return err
			}
			wanted = func(b Brief) bool { return reads[b.ID] }
		}
		for _, pattern := range patterns {
			if err := l.offers(pattern, wanted); err != nil {
				return err
			}
		}
		for _, b := range l.Tools {
			switch {
			case !matchAny(patterns, b.ID):
				continue
			case !wanted(b):
				done.Skipped = append(done.Skipped, b.ID)
				continue
			case b.Enabled:
				done.Already = append(done.Already, b.ID)
			default:
				done.Added = append(done.Added, b.ID)
			}
			if b.Method == http.MethodPost {
				posts = append(posts, b.ID)
			}
			entry := file.Ensure("tools").Ensure(b.ID)
			entry.Set("integration", b.Integration)
			entry.Set("method", b.Method)
			entry.Set("path", b.Path)
			if pin, err := c.project.ParsePin(b.ID, entry); err == nil {
				done.Lost = append(done.Lost, pin.Lost...)
			}
			entry.Delete("lost")
			entry.Delete("digest")
			if b.Digest != "" {
				entry.Set("digest", b.Digest)
			}
			if key, version := project.SplitRef(b.Integration); b.Method != WorkflowMethod && b.Method != ScriptMethod {
				file.Ensure("integrations").Ensure(key).Set("version", version)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	done.ConfirmNeeds = c.confirmNeeds(ctx, posts)
	return done, nil
}

// choices leaves one tool for each id: of those that two libraries share, the
// enabled one, or else the first. It adds the aliases that patterns name outright.
func choices(tools []Brief, patterns []string) (one []Brief) {
	for _, b := range tools {
		if b.Alias != "" && slices.Contains(patterns, b.Alias) {
			b.ID, b.Enabled = b.Alias, false
			tools = append(tools, b)
		}
	}
	sortByID(tools)
	for _, b := range tools {
		if last := len(one) - 1; last < 0 || one[last].ID != b.ID {
			one = append(one, b)
		} else if b.Enabled {
			one[last] = b
		}
	}
	return one
}

// offers returns the reason why a pattern would enable nothing, if it would.
func (l *Listing) offers(pattern string, wanted func(Brief) bool) error {
	writes := false
	for _, b := range l.Tools {
		if tool.Match(pattern, b.ID) {
			if wanted(b) {
				return nil
			}
			writes = true
		}
	}
	if writes {
		return fault.Hinted(fault.New(fault.NotFound, "%q matches only tools that write", pattern),
			"leave out --read-only to enable them")
	}
	for _, i := range l.Integrations {
		if i.Err != nil && owns(i.Key, pattern) {
			return i.Err
		}
	}
	if slices.ContainsFunc(l.Tools, func(b Brief) bool { return strings.HasPrefix(b.ID, pattern+".") }) {
		return fault.Hinted(fault.New(fault.NotFound, "%q is a group of tools, not one", pattern),
			"run `errand add '%s.*'` to enable them all", pattern)
	}
	return fault.Hinted(fault.New(fault.NotFound, "no imported tool matches %q%s", pattern,
		didYouMean(pattern, l.Tools)),
		"see `errand list methods`, and quote a pattern so that the shell leaves its * alone")
}

// Disable removes the matching tools from tooling.json, and returns their ids.
// It needs no description, so it works on a broken integration. If any pattern
// matches no enabled tool, the error is fault.NotFound and nothing changes.
func (c *Catalog) Disable(ctx context.Context, patterns []string) ([]string, error) {
	var removed []string
	err := c.project.Edit(ctx, func(e *project.Edit) error {
		file, err := e.Tooling()
		if err != nil {
			return err
		}
		tools := file.Obj("tools")
		for _, pattern := range patterns {
			if !slices.ContainsFunc(tools.Keys(), func(id string) bool { return tool.Match(pattern, id) }) {
				message := fmt.Sprintf("no enabled tool matches %q%s", pattern, fault.DidYouMean(pattern, tools.Keys()))
				return fault.Hinted(fault.New(fault.NotFound, "%s", message), "see `errand list tooling`")
			}
		}
		kept := &doc.Object{}
		for id, entry := range tools.All() {
			if matchAny(patterns, id) {
				removed = append(removed, id)
			} else {
				kept.Set(id, entry)
			}
		}
		file.Set("tools", kept)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(removed)
	return removed, nil
}

func matchAny(patterns []string, id string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return tool.Match(pattern, id) })
}
