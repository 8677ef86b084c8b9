// Package discover finds tools by what a user wants to do, offline.
// docs/tools.md gives the ranking and how it is measured.
package discover

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
)

const (
	// DefaultTop is the number of matches for a Query that names none.
	DefaultTop = 5
	maxIntent  = 2000 // bytes
)

// Query is one search.
type Query struct {
	Intent      string
	Top         int // 0 is DefaultTop
	EnabledOnly bool
	// Only holds ids or globs, of which a match must have one. It may be empty.
	Only []string
	// Within, if set, is a further test of a match's id.
	Within func(id string) bool
}

func (q Query) allows(m Match) bool {
	return (m.Enabled || !q.EnabledOnly) && (q.Within == nil || q.Within(m.ID)) && tool.Only(q.Only).Has(m.ID)
}

// Match is a tool that may serve an intent.
type Match struct {
	ID          string `json:"canonical_id"`
	Integration string `json:"integration"`
	Method      string `json:"http_method"`
	Endpoint    string `json:"endpoint"` // the path template
	// Summary is the description's first sentence where the tool has no summary.
	Summary string `json:"summary"`
	Enabled bool   `json:"enabled"`
	// Needs are reads that supply the ids which it takes.
	Needs []string `json:"needs,omitempty"`
}

// Searcher searches a catalog. It is safe for concurrent use, and each search
// sees the project's files as they are then.
type Searcher struct {
	catalog *catalog.Catalog

	mu       sync.Mutex
	revision catalog.Revision
	index    *index
}

// New reads nothing: the first search builds the index, which is held in memory only.
func New(c *catalog.Catalog) *Searcher { return &Searcher{catalog: c} }

// Search returns the best matches first, and an empty list if no word fits any tool.
func (s *Searcher) Search(ctx context.Context, q Query) ([]Match, error) {
	switch {
	case strings.TrimSpace(q.Intent) == "":
		return nil, fault.Hinted(fault.New(fault.Validation, "the intent is empty"),
			`say what you want to do, such as "create an issue"`)
	case len(q.Intent) > maxIntent:
		return nil, fault.New(fault.Validation, "the intent is longer than the limit of %d bytes", maxIntent)
	case q.Top < 0:
		return nil, fault.New(fault.Validation, "top must be at least 1")
	}
	x, err := s.current(ctx)
	if err != nil {
		return nil, fault.From(err, fault.Internal)
	}
	q.Top = cmp.Or(q.Top, DefaultTop)
	matches := x.search(q, func(id string) *inputs { return s.inputs(ctx, x, id) })
	if err := ctx.Err(); err != nil {
		return nil, fault.From(err, fault.Cancelled)
	}
	return matches, nil
}

// inputs reads a tool's inputs once. A tool that cannot be read is ranked without them.
func (s *Searcher) inputs(ctx context.Context, x *index, id string) *inputs {
	if in, ok := x.inputs.Load(id); ok {
		return in.(*inputs)
	}
	e, err := s.catalog.Info(ctx, id)
	if err != nil {
		return &inputs{}
	}
	reads, _ := e.OnlyReads() // a tool whose settings are at fault counts as a write
	in := inputsOf(e.Tool, reads)
	x.inputs.Store(id, in)
	return in
}

func (s *Searcher) current(ctx context.Context) (*index, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Taken before the listing, so that an edit between the two is seen next time.
	revision, err := s.catalog.Revision()
	if err != nil || s.index != nil && revision == s.revision {
		return s.index, err
	}
	l, err := s.catalog.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, i := range l.Integrations {
		if i.Err != nil && len(l.Tools) == 0 { // "no match" would hide the cause
			return nil, i.Err
		}
	}
	s.revision, s.index = revision, newIndex(l.Tools)
	return s.index, nil
}
