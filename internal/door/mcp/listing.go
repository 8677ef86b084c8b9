package mcp

import (
	"context"
	"reflect"
	"sync"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/toolset"
)

// listing keeps what was made of each entry, for every server of a project.
type listing struct {
	mu   sync.Mutex
	made map[string]made // by name
}

type made struct {
	from *catalog.Entry
	tool *toolset.Tool
}

// enabledTools returns the tools by name. One that looks as it did is the same pointer.
func (d *Door) enabledTools(ctx context.Context) (map[string]*toolset.Tool, error) {
	d.listing.mu.Lock()
	defer d.listing.mu.Unlock()
	list, err := d.service.Catalog.List(ctx)
	if err != nil {
		return nil, err
	}
	names, tools, now := toolset.Names(list.Tools), map[string]*toolset.Tool{}, map[string]made{}
	for i, brief := range list.Tools {
		if !brief.Enabled {
			continue
		}
		entry, err := d.service.Catalog.Lookup(ctx, brief.ID)
		if err != nil {
			return nil, err
		}
		m := d.listing.made[names[i]]
		if m.from != entry {
			if fresh := d.tools.Describe(names[i], entry); !reflect.DeepEqual(fresh, m.tool) {
				m.tool = fresh
			}
		}
		tools[names[i]], now[names[i]] = m.tool, made{entry, m.tool}
	}
	d.listing.made = now
	return tools, nil
}
