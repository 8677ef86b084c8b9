// Package access says who is behind a request to errand-server, and what they
// may do. The errand command does not link it; its side is package session.
package access

import (
	"context"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/store"
)

// Role is what a principal is trusted with. An app and an approver each have an agent's
// rights and some of their own, and an admin has them all.
type Role string

// The roles.
const (
	Agent    Role = "agent"
	App      Role = "app"
	Approver Role = "approver"
	Admin    Role = "admin"
)

// Principal is a service or a person. The zero value may do nothing.
type Principal struct {
	// Name is a token's name, a verified email address, or "user:" and the
	// provider's subject. No token's name can look like a person's.
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Tenant, if set, is the only one that it acts for and sees.
	Tenant string `json:"tenant,omitempty"`
	// Only, if set, has the only tools that it sees and reaches.
	Only tool.Only `json:"only,omitempty"`
	// TokenID is empty for a person. Expires is when the token or the session ends, or 0 for never.
	TokenID string     `json:"-"`
	Expires store.Time `json:"-"`

	person *person
}

// MayCall covers calls and runs, and reading the tools and its tenants' records.
func (p Principal) MayCall() bool { return p.Role == Agent || p.Role == App || p.MayApprove() }

// MayApprove covers approving and denying a held request.
func (p Principal) MayApprove() bool { return p.Role == Approver || p.Role == Admin }

// MaySettle covers saying how a call with an unknown outcome ended.
func (p Principal) MaySettle() bool { return p.MayApprove() }

// MayManage covers what a team's own product does for its customers: connections, links and agents' tokens.
func (p Principal) MayManage() bool { return p.Role == App || p.Role == Admin }

// MayConnect covers storing, listing and removing a tenant's credentials. The team's own, "", are an admin's alone.
func (p Principal) MayConnect(tenant string) bool {
	return p.MayManage() && p.Sees(tenant) && (tenant != "" || p.Role == Admin)
}

// MayAdminister covers what touches every tenant: tokens, limits and pruning.
func (p Principal) MayAdminister() bool { return p.Role == Admin && p.Tenant == "" }

// Confined reports whether its arguments come from a model, and so may set no credential or key.
func (p Principal) Confined() bool { return !p.MayApprove() }

// Sees reports whether a record of this tenant, or of none, is its to see.
func (p Principal) Sees(tenant string) bool {
	return p.MayCall() && (p.Tenant == "" || p.Tenant == tenant)
}

// SeesAll reports whether every tenant and every tool is its to see.
func (p Principal) SeesAll() bool { return p.Sees("") && !p.Only.Limits() }

// Caller returns p as the service knows them.
func (p Principal) Caller() api.Caller {
	return api.Caller{
		Name: p.Name, Tenant: p.Tenant, Only: p.Only, TokenID: p.TokenID, Expires: p.Expires, Confined: p.Confined(),
	}
}

type principalKey struct{}

// With returns a context that carries p.
func With(ctx context.Context, p Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, p)
}

// From returns the principal that Require found, or the zero value.
func From(ctx context.Context) Principal {
	p, _ := ctx.Value(principalKey{}).(Principal)
	return p
}
