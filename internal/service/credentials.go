package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/errand/errand/internal/auth"
)

// CredentialsQuery picks what `auth status` shows.
type CredentialsQuery struct {
	Name   string `json:"name,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	// All lists what is stored, in place of what the project's calls would use.
	All bool `json:"all,omitempty"`
}

// Credentials says where each credential comes from.
type Credentials struct {
	Credentials []*auth.Status `json:"credentials"`
	Workspace   string         `json:"workspace"`
}

// ListCredentials is `auth status`.
func ListCredentials() Op[CredentialsQuery, Credentials] {
	return newOp("GET /v1/credentials", func(ctx context.Context, v view, q CredentialsQuery) (Credentials, error) {
		tenant, err := v.tenantFor(q.Tenant)
		if err != nil {
			return Credentials{}, err
		}
		owner, err := v.Credentials.Owner(ctx, q.Name, tenant)
		if err != nil {
			return Credentials{}, err
		}
		out := Credentials{Workspace: owner.Workspace}
		if !q.All && v.Project != nil {
			out.Credentials, err = v.statuses(ctx, q.Name, tenant)
			return out, err
		}
		stored, err := v.Credentials.Stored(ctx)
		out.Credentials = slices.DeleteFunc(stored, func(s *auth.Status) bool {
			return cmp.Or(q.Name, s.Name) != s.Name || cmp.Or(tenant, s.Tenant) != s.Tenant ||
				cmp.Or(v.Credentials.Workspace, s.Workspace) != s.Workspace
		})
		return out, err
	})
}

// statuses covers the integrations that name picks, or all if it is empty.
func (s *Service) statuses(ctx context.Context, name, tenant string) ([]*auth.Status, error) {
	tooling, err := s.Project.Tooling()
	if err != nil {
		return nil, err
	}
	m, err := s.Project.Manifest()
	if err != nil {
		return nil, err
	}
	keys, list := m.Keys(), []*auth.Status{}
	if name != "" {
		if keys, err = auth.Pick(m, name); err != nil {
			return nil, err
		}
	}
	for _, key := range keys {
		list = append(list, s.Credentials.StatusOf(ctx, m, key, tooling.Mode, tenant))
	}
	return list, ctx.Err()
}
