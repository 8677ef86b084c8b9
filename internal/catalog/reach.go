package catalog

import (
	"context"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/project"
)

// Reach returns every base URL that an integration's tools would call in a
// mode: the manifest's endpoint, then the servers of single operations. further
// has the variables of the credentials that single operations take beside the main one.
// There may be no endpoint, if tenants bring their own.
func (c *Catalog) Reach(
	ctx context.Context, i *project.Integration, mode string,
) (endpoints, further []string, err error) {
	own, unusable := i.Endpoint(mode)
	if unusable == nil {
		endpoints = append(endpoints, own)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	briefs, err := c.briefs(ctx, i)
	if err != nil && i.Swytchcode() && ctx.Err() == nil {
		return endpoints, nil, unusable // its manifest lists libraries that have no bundle beside those that do
	} else if err != nil {
		return nil, nil, err
	}
	b := c.bundles[i.Ref()]
	var api about
	if _, err := b.decode(ctx, apiRow, &api); err != nil {
		return nil, nil, err
	}
	for _, brief := range briefs {
		var t tool.Tool
		if _, err := b.decode(ctx, toolRow+brief.ID, &t); err != nil {
			return nil, nil, err
		}
		e := Entry{Tool: &t, Integration: i, Mode: mode, Server: api.Server, Auth: api.Auth}
		if placed := e.Placement(); t.Auth != nil && placed != nil {
			for n, part := range partsOf(placed) {
				if n > 0 || placed.Apart {
					further = append(further, part.Env...)
				}
			}
		}
		if endpoint, err := e.Endpoint(); err == nil && !slices.Contains(endpoints, endpoint) {
			endpoints = append(endpoints, endpoint)
		}
	}
	if len(endpoints) == 0 && len(i.TenantEndpoints) == 0 {
		return nil, nil, unusable
	}
	return endpoints, further, nil
}
