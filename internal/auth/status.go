package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/store"
)

// Status says where a credential would come from, and never what it is. Its
// JSON is an entry of `auth status --json`.
type Status struct {
	Name        string `json:"name"`
	Integration string `json:"integration,omitempty"`
	Workspace   string `json:"workspace,omitempty"`
	Tenant      string `json:"tenant,omitempty"`
	Type        string `json:"type,omitempty"`
	// Ready means that nothing is known that would stop a call. If not, Problem and Fix say more.
	Ready bool `json:"ready"`
	// Source is the kind that wins, or "none". Detail says it for a person.
	Source string `json:"source"`
	Detail string `json:"detail,omitempty"`
	// Shadows lists the sources that have one too.
	Shadows []string `json:"shadows,omitempty"`

	Mode        string     `json:"mode,omitempty"`
	Origins     []string   `json:"origins,omitempty"`
	BaseURL     string     `json:"base_url,omitempty"`
	State       string     `json:"state,omitempty"`
	ExpiresAt   store.Time `json:"expires_at,omitzero"`
	Refreshable bool       `json:"refreshable,omitempty"`

	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// FromNowhere is the Source of a credential that is missing or not needed.
const FromNowhere = "none"

func (s *Status) fail(err error) *Status {
	if e := fault.From(err, fault.Auth); s.Ready {
		s.Ready, s.Problem, s.Fix = false, e.Message, e.Hint
	}
	return s
}

func (s *Status) describe(o Owner, c *Connection) {
	s.Workspace, s.Mode, s.Origins = o.Workspace, c.Mode, c.Origins
	s.BaseURL, s.State = c.BaseURL, c.state()
	s.ExpiresAt, s.Refreshable = c.Token.ExpiresAt(), c.renewable() && !c.Dead
	expired := !c.tokenless() && !c.Token.Usable()
	refused := c.Failure != nil && c.Failure.Category == fault.Auth
	if c.Dead || expired && (!c.renewable() || refused) {
		s.fail(c.problem(o))
	}
}

// Status looks for a credential as Resolve does, but runs no helper and renews nothing.
func (r *Resolver) Status(ctx context.Context, n Need) *Status {
	status := &Status{Name: n.Name, Tenant: n.Tenant, Ready: true, Source: FromNowhere}
	if n.Auth != nil {
		status.Type = n.Auth.Type
	}
	given := Given(n)
	status.Detail = given.Source
	for i, a := range wanted(n.Auth) {
		if given.hasGiven(a) {
			continue
		}
		s, won := &search{Resolver: r, need: n, auth: a, main: i == 0 && !a.Apart}, false
		for _, find := range s.finders() {
			found, err := find(ctx)
			switch {
			case err != nil && !won:
				return status.fail(err)
			case found == nil || !s.main:
			case won:
				status.Shadows = append(status.Shadows, found.String())
			default:
				if status.Source, status.Detail = found.kind, found.String(); found.connection != nil {
					status.describe(found.owner, found.connection)
				}
			}
			won = won || found != nil
		}
		if !won && (!n.optional() || s.passed != nil) {
			status.fail(s.missing())
		}
	}
	return status
}

// StatusOf is Status for the entry of a manifest that has this key.
func (r *Resolver) StatusOf(ctx context.Context, m *project.Manifest, key, mode, tenant string) *Status {
	status := &Status{Name: key, Integration: key, Tenant: tenant, Ready: true, Source: FromNowhere}
	i, err := m.Integration(key)
	if err != nil {
		return status.fail(err)
	}
	endpoint, err := i.Endpoint(mode)
	site, unusable := r.Site(ctx, i, mode, tenant)
	if unusable != nil {
		status.Name = i.Provider
		return status.fail(unusable)
	} else if site.BaseURL != "" {
		endpoint, err = site.Endpoint, nil
	}
	status = r.Status(ctx, Need{Name: i.Provider, Auth: i.Auth, Tenant: tenant, Mode: mode, Endpoint: endpoint,
		Integration: i.Key, BaseURL: site.BaseURL})
	if status.Integration = i.Key; err != nil && status.Source == FromNowhere && !status.Ready {
		status.Ready = true // with no address, that is the first thing to mend
		status.fail(err)
	}
	if err == nil && i.MCP.Starts() {
		if err := r.MayStart(ctx, i, endpoint); err != nil {
			status.fail(err)
		}
	}
	return status
}

// Stored lists every connection in the store. A damaged one has its file's name.
func (r *Resolver) Stored(ctx context.Context) ([]*Status, error) {
	names, err := r.vault.Names(ctx)
	all := []*Status{}
	for _, name := range names {
		rec, err := r.vault.Get(ctx, name)
		if errors.Is(err, vault.ErrDamaged) {
			all = append(all, (&Status{Name: name, Ready: true, Source: FromStore}).fail(err))
		} else if err != nil {
			return nil, err
		}
		for _, c := range cmp.Or(rec, &record{}).Connections {
			s := &Status{Name: rec.Name, Tenant: rec.Tenant, Ready: true, Source: FromStore}
			s.Detail = (&source{owner: rec.Owner}).String()
			s.describe(rec.Owner, &c)
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b *Status) int {
		return cmp.Or(cmp.Compare(a.Workspace, b.Workspace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Tenant, b.Tenant))
	})
	return all, err
}
