package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/store"
)

// Summary is a stored connection with no secret.
type Summary struct {
	// Tenant is empty for the team's own.
	Tenant  string `json:"tenant,omitempty"`
	Name    string `json:"name"`
	State   string `json:"state"`
	Mode    string `json:"mode"`
	BaseURL string `json:"base_url,omitempty"`
	// ExpiresAt is set only if nothing will renew the token.
	ConnectedAt store.Time `json:"connected_at,omitzero"`
	ExpiresAt   store.Time `json:"expires_at,omitzero"`
	// Problem says why it is broken.
	Problem string `json:"problem,omitempty"`
}

// Summary describes c, which is o's.
func (c *Connection) Summary(o Owner) Summary {
	s := Summary{Tenant: o.Tenant, Name: o.Name, State: c.state(), Mode: c.Mode, BaseURL: c.BaseURL,
		ConnectedAt: store.Time(cmp.Or(c.Connected, c.Obtained).UnixMilli())}
	if !c.renewable() {
		s.ExpiresAt = c.Token.ExpiresAt()
	}
	if c.brokenBy() == "credential_refused" {
		s.Problem = "the provider has refused the credential"
	} else if s.State == Broken {
		s.Problem = c.problem(o).Message
	}
	return s
}

// ConnectionsOf lists what a tenant has stored under these names, in the workspace that is in use.
func (r *Resolver) ConnectionsOf(ctx context.Context, tenant string, names []string) ([]Summary, error) {
	var all []Summary
	for _, name := range names {
		o, err := r.Owner(ctx, name, tenant)
		if err != nil {
			return nil, err
		}
		rec, err := r.vault.Get(ctx, o.record())
		if errors.Is(err, vault.ErrDamaged) {
			all = append(all, Summary{Tenant: tenant, Name: name, State: Broken,
				Problem: "it " + vault.ErrDamaged.Error()})
		} else if err != nil {
			return nil, err
		}
		all = append(all, rec.summaries(o.Workspace)...)
	}
	return sorted(all), nil
}

// Connections lists every tenant's, and the team's own, in the workspace that is in use. It opens every record.
func (r *Resolver) Connections(ctx context.Context) (all []Summary, err error) {
	o, err := r.Owner(ctx, "", "")
	if err == nil {
		err = r.vault.Each(ctx, func(rec *record) { all = append(all, rec.summaries(o.Workspace)...) })
	}
	return sorted(all), err
}

// FoundBroken is Connections for only the records in which a call has found one broken.
func (r *Resolver) FoundBroken(ctx context.Context) (all []Summary, err error) {
	var names []*string
	err = r.db.Read(ctx, func(tx *store.Tx) (err error) {
		names, err = store.All(tx, func(name *string) []any { return []any{name} },
			`SELECT DISTINCT record FROM broken_connections`)
		return err
	})
	if err != nil || len(names) == 0 {
		return nil, err
	}
	o, err := r.Owner(ctx, "", "")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		rec, err := r.vault.Get(ctx, *name)
		if err != nil && !errors.Is(err, vault.ErrDamaged) {
			return nil, err
		}
		all = append(all, rec.summaries(o.Workspace)...)
	}
	return sorted(all), nil
}

func (rec *record) summaries(workspace string) (all []Summary) {
	if rec == nil || rec.Workspace != workspace {
		return nil
	}
	for _, c := range rec.Connections {
		all = append(all, c.Summary(rec.Owner))
	}
	return all
}

func sorted(all []Summary) []Summary {
	slices.SortStableFunc(all, func(a, b Summary) int {
		return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Name, b.Name))
	})
	return all
}
