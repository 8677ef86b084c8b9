package auth

import (
	"context"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

// Site returns where a tenant's calls of an integration go, which is the zero Site for the manifest's endpoint.
// The list is checked again each time, so taking an address off it stops the calls.
func (r *Resolver) Site(ctx context.Context, i *project.Integration, mode, tenant string) (project.Site, error) {
	if tenant == "" || len(i.TenantEndpoints) == 0 {
		return project.Site{}, nil
	}
	owner, err := r.Owner(ctx, i.Provider, tenant)
	if err != nil {
		return project.Site{}, err
	}
	rec, err := r.read(ctx, owner)
	if err != nil {
		return project.Site{}, err
	}
	if c := rec.withSite(mode, i.Key); c != nil {
		site, err := i.Site(mode, c.BaseURL)
		if err != nil {
			return site, owner.offerConnect(fault.Hinted(fault.New(fault.Auth, "not sent: %w", err),
				"put it back in tenant_endpoints, or run `%s`", owner.command("connect")))
		}
		return site, nil
	}
	if _, err := i.Endpoint(mode); err != nil { // there is no address but the one that a connection brings
		return project.Site{}, owner.lacks("credential")
	}
	return project.Site{}, nil
}

func (rec *record) withSite(mode, integration string) *Connection {
	for n := 0; rec != nil && n < len(rec.Connections); n++ {
		if c := &rec.Connections[n]; c.Mode == mode && c.BaseURL != "" && slices.Contains(c.Integrations, integration) {
			return c
		}
	}
	return nil
}

// TakesSite reports whether a tenant may bring a base_url.
func (t *Target) TakesSite() bool {
	return slices.ContainsFunc(t.integrations, func(i *project.Integration) bool { return len(i.TenantEndpoints) > 0 })
}

// needsSite reports whether the manifest has no usable endpoint, so that a tenant must bring one.
func (t *Target) needsSite() bool { return len(t.Origins) == 0 }

// At returns the target on a tenant's own site, or for no baseURL t itself, if that has an address.
func (t *Target) At(tenant, baseURL string) (*Target, error) {
	switch {
	case baseURL == "" && !t.needsSite():
		return t, nil
	case baseURL == "" && tenant == "":
		return nil, t.noEndpoint
	case baseURL == "":
		return nil, fault.Hinted(fault.New(fault.Validation, "%s has no address but each tenant's own", t.Name),
			"give base_url, or --base-url")
	case tenant == "":
		return nil, fault.Hinted(fault.New(fault.Validation, "only a tenant's connection has its own base_url"),
			"name the tenant, or set the endpoint in manifest.json")
	}
	at, refusal := *t, error(nil)
	at.integrations = nil
	for _, i := range t.integrations {
		site, err := i.Site(t.Mode, baseURL)
		if err == nil {
			err = t.network.Check(site.Endpoint)
		}
		if err != nil {
			if refusal == nil || len(i.TenantEndpoints) > 0 {
				refusal = err
			}
			continue
		}
		if at.integrations = append(at.integrations, i); len(at.integrations) == 1 {
			at.Integration, at.Site, at.Endpoint, at.Origins = i, site, site.Endpoint, []string{Origin(site.Endpoint)}
		}
	}
	if at.integrations == nil {
		return nil, refusal
	}
	return &at, nil
}

// onSite moves the OAuth endpoints that are on the API's host to the tenant's.
func (t *Target) onSite(a *tool.Auth) *tool.Auth {
	for _, address := range []*string{&a.TokenURL, &a.AuthorizationURL, &a.DeviceURL, &a.RevocationURL} {
		*address = t.Integration.OnSite(t.Site, t.Mode, *address)
	}
	return a
}

// OnSite reports whether an address is on the tenant's own site.
func (t *Target) OnSite(address string) bool {
	return t.Site.BaseURL != "" && Origin(address) == Origin(t.Site.Endpoint)
}

// Need returns what a call to the target wants.
func (t *Target) Need(tenant string) Need {
	return Need{
		Name: t.Name, Auth: t.Integration.Auth, Tenant: tenant, Mode: t.Mode, Endpoint: t.Origins[0],
		Integration: t.Integration.Key, BaseURL: t.Site.BaseURL,
	}
}

func (t *Target) keys() (keys []string) {
	for _, i := range t.integrations {
		keys = append(keys, i.Key)
	}
	return keys
}

// replacedBy returns what is left of a connection once another is stored under the same owner.
func (c Connection) replacedBy(other *Connection) (rest Connection, left bool) {
	switch {
	case c.Mode != other.Mode:
		return c, true
	case c.BaseURL == "" && other.BaseURL == "":
		c.Origins = without(c.Origins, other.Origins)
		return c, len(c.Origins) > 0
	}
	// A tenant has one site for each integration, so moving leaves no credential at the old one.
	c.Integrations = without(c.Integrations, other.Integrations)
	return c, len(c.Integrations) > 0
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return slices.Contains(others, s) })
}
