package console

import (
	"context"
	"sync"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
)

// traits are what a listing does not say of a tool. Each costs a read of the tool itself.
type traits struct {
	effect tool.Effect
	// inner are the workflows that it can run.
	inner []string
}

// traitCache keeps them until the project's files change.
type traitCache struct {
	mu       sync.Mutex
	revision catalog.Revision
	byID     map[string]traits
}

// reader returns what gives each tool's traits, as the files are now.
func (t *traitCache) reader(ctx context.Context, c *catalog.Catalog) func(id string) traits {
	revision, _ := c.Revision() // the listing has reported its error
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil || t.revision != revision {
		t.revision, t.byID = revision, map[string]traits{}
	}
	byID := t.byID
	return func(id string) traits {
		t.mu.Lock()
		defer t.mu.Unlock()
		if _, known := byID[id]; !known {
			entry, err := c.Info(ctx, id)
			if err != nil {
				return traits{effect: tool.EffectWrite}
			}
			byID[id] = traits{entry.Effect(), entry.Inner()}
		}
		return byID[id]
	}
}

// readTraits reads those of every enabled tool, ahead of a page that filters by them.
func (c *Console) readTraits(ctx context.Context) {
	if c.service.Project == nil {
		return
	}
	listing, err := c.service.Catalog.List(ctx)
	if err != nil { // the page meets it too
		return
	}
	traitsOf := c.traits.reader(ctx, c.service.Catalog)
	for _, b := range listing.Tools {
		if b.Enabled && ctx.Err() == nil {
			traitsOf(b.ID)
		}
	}
}
