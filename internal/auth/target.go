package auth

import (
	"cmp"
	"context"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

// Target is what a credential is connected for: the entries of a manifest that a name picks.
type Target struct {
	Name, Mode string
	// Integration is the first of them. All have the same Auth.
	Integration *project.Integration
	// Site is the zero value, unless At has moved the target to a tenant's own.
	Site project.Site
	// Origins is empty only while the target needsSite.
	Origins []string
	// Endpoint is the first base URL, from which a relative OAuth endpoint counts.
	Endpoint string
	// Scopes are the manifest's, or else the narrowest that cover the enabled tools.
	Scopes []string

	// further are the variables of the credentials beside the main one that any tool takes.
	further []string
	// noEndpoint says why the target needsSite.
	noEndpoint   error
	integrations []*project.Integration
	network      project.Network
}

// Pick returns the manifest's keys for a name, which is a provider or provider.library.
func Pick(m *project.Manifest, name string) (keys []string, err error) {
	var providers []string
	for _, ref := range m.Keys() {
		key, _ := project.SplitRef(ref)
		provider, _, _ := strings.Cut(key, ".")
		if providers = append(providers, provider); strings.EqualFold(name, provider) || name == key || name == ref {
			keys = append(keys, ref)
		}
	}
	if keys == nil {
		return nil, fault.Hinted(fault.New(fault.NotFound, "this project has no integration %q%s", name,
			fault.DidYouMean(name, providers)),
			"see `errand list integrations`, or import it with `errand get`")
	}
	return keys, nil
}

// FindTarget looks a name up in a project.
func FindTarget(ctx context.Context, p *project.Project, c *catalog.Catalog, name string) (*Target, error) {
	tooling, err := p.Tooling()
	if err != nil {
		return nil, err
	}
	m, err := p.Manifest()
	if err != nil {
		return nil, err
	}
	keys, err := Pick(m, name)
	if err != nil {
		return nil, err
	}
	t := &Target{Mode: tooling.Mode, network: tooling.Network}
	for _, key := range keys {
		i, err := m.Integration(key)
		if err != nil {
			return nil, err
		}
		if t.Integration == nil {
			t.Name, t.Integration = i.Provider, i
		} else if !reflect.DeepEqual(i.Auth, t.Integration.Auth) {
			return nil, fault.Hinted(fault.New(fault.Validation, `the integrations of %s differ in "auth"`, name),
				"name one of %s", strings.Join(keys, ", "))
		}
		endpoints, further, err := c.Reach(ctx, i, t.Mode)
		if err != nil {
			return nil, err
		}
		if len(endpoints) == 0 {
			_, t.noEndpoint = i.Endpoint(t.Mode)
		}
		t.integrations, t.further = append(t.integrations, i), append(t.further, further...)
		for _, endpoint := range endpoints {
			t.Endpoint = cmp.Or(t.Endpoint, endpoint)
			if origin := Origin(endpoint); !slices.Contains(t.Origins, origin) {
				t.Origins = append(t.Origins, origin)
			}
		}
	}
	if len(t.Parts()) == 0 && t.Integration.MCP != nil { // it may have a command to allow, or a sign-in to come
		return t, nil
	}
	if len(t.Parts()) == 0 {
		return nil, fault.Hinted(fault.New(fault.Config, `%s is sent no credential: its auth type is "none"`, name),
			`set "auth" for %s in %s, such as {"type": "bearer"}`, t.Integration.Key, p.Path(project.ManifestFile))
	}
	t.Scopes = t.Parts()[0].Scopes
	if len(t.Scopes) == 0 {
		t.Scopes, err = c.Scopes(ctx, t.Integration)
	}
	return t, err
}

// Parts lists the secrets that a call needs, the main one first, with the OAuth endpoints of the target's mode.
func (t *Target) Parts() []*tool.Auth {
	parts := placements(t.Integration.Auth)
	if a := t.Integration.Auth; parts == nil && a.TLS != nil { // it takes only a client certificate
		parts = []*tool.Auth{a}
	}
	if len(parts) > 0 {
		parts[0] = t.onSite(t.inMode(*parts[0]).At(t.Endpoint))
	}
	return parts
}

// inMode keeps a sandbox's secret from the live API: an OAuth endpoint on that host is taken to be on the sandbox's.
func (t *Target) inMode(a tool.Auth) tool.Auth {
	if t.Mode != project.Sandbox {
		return a
	}
	live, own := Origin(t.Integration.Production), cmp.Or(a.Sandbox, &tool.Endpoints{})
	move := func(address string) string {
		if u, err := url.Parse(address); err == nil && u.Host != "" && Origin(address) == live {
			return u.RequestURI()
		}
		return address
	}
	a.TokenURL = cmp.Or(own.TokenURL, move(a.TokenURL))
	a.AuthorizationURL = cmp.Or(own.AuthorizationURL, move(a.AuthorizationURL))
	a.DeviceURL = cmp.Or(own.DeviceURL, move(a.DeviceURL))
	a.RevocationURL = move(a.RevocationURL)
	return a
}

// Commands lists the helpers that the manifest names, after the command of an MCP server.
func (t *Target) Commands() (commands []tool.Command) {
	if i := t.Integration; i.MCP.Starts() {
		commands = append(commands, i.MCP.Launch(i.Auth))
	}
	for _, a := range t.Parts() {
		if len(a.Command) > 0 {
			commands = append(commands, a.Command)
		}
	}
	return commands
}
