package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/project"
)

func (e *exam) projectFiles(ctx context.Context) {
	const fix = "mend that file, or restore it from version control"
	p, err := project.Find(e.Project)
	if err != nil {
		e.fault(Fail, err, "name the project's folder with --project")
		return
	}
	e.project, e.resolver, e.catalog = p, auth.New(e.db, e.Home, p.Root), catalog.Open(p, e.Home)
	tooling, unread := p.Tooling()
	if unread != nil {
		e.fault(Fail, unread, fix)
	}
	if e.manifest, err = p.Manifest(); err == nil && unread == nil {
		e.listing, err = e.catalog.List(ctx)
	}
	if err != nil {
		e.fault(Fail, err, fix)
	}
	if e.listing == nil {
		return
	}
	e.allowed = tooling.Network
	for id, v := range tooling.Tools.All() {
		pin, _ := p.ParsePin(id, v) // the tools check reports a bad one
		key, _ := project.SplitRef(pin.Integration)
		e.inUse[key] = true
	}
	for _, t := range e.listing.Tools {
		if key, _ := project.SplitRef(t.Integration); t.Enabled {
			e.inUse[key] = true
		}
	}
	e.ok("%s, in %s mode", p.Root, e.listing.Mode)
}

func (e *exam) bundles(context.Context) {
	for _, i := range e.listing.Integrations {
		if i.Err != nil {
			e.fault(e.severity(i.Key), i.Err, "mend that entry, or import it again with `errand get`")
		} else if i.Integration != nil {
			e.shapes(i.Integration)
		}
	}
	if len(e.listing.Integrations) == 0 {
		e.add(Warn, "nothing is imported", "run `errand get <provider, file or URL>`")
	}
	e.okUnlessFound("every description loads (integrations: %d, tools: %d)", len(e.listing.Integrations),
		len(e.listing.Tools))
}

func (e *exam) shapes(i *project.Integration) {
	for _, s := range i.Shapes {
		covered := func(t catalog.Brief) bool { return t.Integration == i.Ref() && s.Covers(t.ID, t.Alias) }
		if !slices.ContainsFunc(e.listing.Tools, covered) {
			e.add(Warn, fmt.Sprintf("the shape %q matches no tool of %s, so it changes nothing", s.Pattern, i.Key),
				"compare it with `errand list methods`")
		}
	}
}

// tools takes each enabled tool as far as a call does before it reads its arguments.
func (e *exam) tools(ctx context.Context) {
	ids := slices.Clone(e.listing.Stale)
	for _, t := range e.listing.Tools {
		if t.Enabled {
			ids = append(ids, t.ID)
		}
	}
	for _, id := range ids {
		entry, err := e.catalog.Lookup(ctx, id)
		if err != nil {
			e.fault(Fail, err, "mend its integration's entry in manifest.json")
			continue
		}
		if _, err := entry.Policy(); err != nil {
			e.fault(Fail, err, "mend that setting")
		}
	}
	if len(ids) == 0 {
		e.add(Warn, "no tool is enabled", "run `errand add <id or glob>`")
	}
	e.okUnlessFound("every enabled tool is found, and its execution policy is valid (%d)", len(ids))
}

func (e *exam) policies(context.Context) {
	set, err := policy.Open(e.project).Load()
	if err != nil {
		e.fault(Fail, err, "mend that file")
		return
	}
	for _, rule := range set.Rules {
		covered := func(t catalog.Brief) bool { return rule.Covers(t.ID) || t.Alias != "" && rule.Covers(t.Alias) }
		if e.listing != nil && !slices.ContainsFunc(e.listing.Tools, covered) {
			e.add(Warn, fmt.Sprintf("the rule %q targets no imported tool, so it guards nothing", rule.ID),
				"compare its target with `errand list methods`")
		}
	}
	e.okUnlessFound("the rules load (%d)", len(set.Rules))
}

// eachEndpoint visits the integrations whose entry can be read, with the endpoint or why there is none.
func (e *exam) eachEndpoint(fn func(key string, i *project.Integration, endpoint string, err error)) {
	for _, listed := range e.listing.Integrations {
		if i := listed.Integration; i != nil {
			endpoint, err := i.Endpoint(e.listing.Mode)
			if err == nil {
				err = e.allowed.Check(endpoint)
			}
			fn(listed.Key, i, endpoint, err)
		}
	}
}

func (e *exam) endpoints(context.Context) {
	e.eachEndpoint(func(key string, i *project.Integration, endpoint string, err error) {
		if _, unusable := i.Endpoint(e.listing.Mode); unusable != nil && len(i.TenantEndpoints) > 0 {
			e.ok("%s: each tenant's own site", i.Key)
		} else if err != nil {
			e.fault(e.severity(key), err, "set it in manifest.json")
		} else {
			e.ok("%s: %s", i.Key, endpoint)
		}
	})
}

func (e *exam) credentials(ctx context.Context) {
	e.eachEndpoint(func(key string, i *project.Integration, _ string, err error) {
		if err != nil {
			return
		}
		switch s := e.resolver.StatusOf(ctx, e.manifest, key, e.listing.Mode, ""); {
		case !s.Ready && s.Source == auth.FromNowhere && e.hasTenants(ctx, i.Provider):
			e.add(Warn, s.Problem+", so only its tenants can call", s.Fix)
		case !s.Ready:
			e.add(e.severity(key), s.Problem, cmp.Or(s.Fix, "see `errand auth status`"))
		case s.Source == auth.FromNowhere && i.Auth == nil && i.Swytchcode() && e.inUse[i.Key]:
			// In its projects, no auth does not mean public.
			e.add(Warn,
				fmt.Sprintf("there is no credential for %s, and a connection made with Swytchcode does not carry over", i.Provider),
				fmt.Sprintf("unless each call brings its own, set %s_API_KEY, or run `%s`", auth.Prefix(i.Provider),
					auth.ConnectCommand(i.Provider)))
		case s.ExpiresAt != 0 && !s.Refreshable:
			e.add(Warn, fmt.Sprintf("the token for %s expires at %s, and there is no refresh token", i.Provider, s.ExpiresAt),
				"run `errand auth connect "+i.Provider+"` before then")
		default:
			e.ok("%s: %s", i.Key, cmp.Or(s.Detail, "none is sent"))
		}
	})
}

func (e *exam) hasTenants(ctx context.Context, name string) bool {
	stored, _ := e.resolver.Stored(ctx) // the vault check reports a failure
	return slices.ContainsFunc(stored, func(s *auth.Status) bool { return s.Name == name && s.Tenant != "" })
}
