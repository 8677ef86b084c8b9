package service

import (
	"context"
	"slices"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

const (
	underTenant     = "/tenants/{tenant}"
	connectionRoute = "/v1" + underTenant + "/connections/{name}"
)

// For returns a question about connections under the route for a tenant, or for "" under the route that names none.
func (op Op[In, Out]) For(tenant string) Op[In, Out] {
	if tenant == "" {
		op.Route = strings.Replace(op.Route, underTenant, "", 1)
	}
	return op
}

// ConnectionName names a tenant's connection, or with no Tenant the team's own.
type ConnectionName struct {
	Tenant string `json:"tenant,omitempty"`
	Name   string `json:"name"`
}

// NewConnection is a credential to store. In JSON its members stand beside tenant and name.
type NewConnection struct {
	ConnectionName
	// Credential is as `auth connect --stdin` takes it.
	Credential *doc.Object `json:"-"`
}

// MarshalJSON implements json.Marshaler. The text holds the secrets.
func (n NewConnection) MarshalJSON() ([]byte, error) {
	members := doc.Clone(n.Credential).(*doc.Object)
	members.Set("tenant", n.Tenant)
	members.Set("name", n.Name)
	return doc.Marshal(members), nil
}

// DecodeValue implements doc.Decoder.
func (n *NewConnection) DecodeValue(v any, _ string) error {
	n.Credential, _ = v.(*doc.Object)
	n.Tenant, n.Name = n.Credential.Str("tenant"), n.Credential.Str("name")
	n.Credential.Delete("tenant")
	n.Credential.Delete("name")
	return nil
}

// Connect is `auth connect --stdin`, with no browser: a client's id and secret alone run client credentials.
func Connect() Op[NewConnection, Connected] {
	return newOp("PUT "+connectionRoute, func(ctx context.Context, v view, q NewConnection) (out Connected, err error) {
		tenant, err := v.tenantFor(q.Tenant)
		if err != nil {
			return out, err
		}
		offer, err := auth.ParseOffer(doc.Marshal(q.Credential))
		if err != nil {
			return out, err
		}
		c, err := v.Connector(ctx, q.Name, tenant)
		if err != nil {
			return out, err
		}
		out, err = c.Connect(ctx, offer)
		out.VaultKey = ""
		return out, err
	})
}

// ConnectionsQuery picks connections. With no Tenant they are all that the caller may see.
type ConnectionsQuery struct {
	Tenant string `json:"tenant,omitempty"`
	// State is auth.Ready, auth.Broken, or empty for both.
	State string `json:"state,omitempty"`
}

// Connections is a list of them, by tenant and then by name.
type Connections struct {
	Connections []auth.Summary `json:"connections"`
}

// ListConnections answers for the project's integrations and mode. One tenant's, and the broken ones, cost the same
// however many tenants there are.
func ListConnections() Op[ConnectionsQuery, Connections] {
	return newOp("GET /v1"+underTenant+"/connections", listConnections)
}

func listConnections(ctx context.Context, v view, q ConnectionsQuery) (out Connections, err error) {
	out.Connections = []auth.Summary{}
	if q.State != "" && q.State != auth.Ready && q.State != auth.Broken {
		return out, fault.New(fault.Validation, "state must be %s or %s, not %.40q", auth.Ready, auth.Broken, q.State)
	}
	tenant, err := v.tenantFor(q.Tenant)
	if err != nil {
		return out, err
	}
	names, err := v.providers()
	var all []auth.Summary
	switch {
	case err != nil:
	case tenant != "" && v.Project != nil:
		all, err = v.Credentials.ConnectionsOf(ctx, tenant, names)
	case q.State == auth.Broken:
		all, err = v.Credentials.FoundBroken(ctx)
	default:
		all, err = v.Credentials.Connections(ctx)
	}
	if err != nil || len(all) == 0 {
		return out, err
	}
	if v.Project != nil { // a home's store also holds other projects' credentials
		tooling, err := v.Project.Tooling()
		if err != nil {
			return out, err
		}
		all = slices.DeleteFunc(all, func(c auth.Summary) bool {
			return !slices.Contains(names, c.Name) || c.Mode != "" && c.Mode != tooling.Mode
		})
	}
	out.Connections = slices.DeleteFunc(all, func(c auth.Summary) bool {
		return tenant != "" && c.Tenant != tenant || q.State != "" && c.State != q.State
	})
	return out, nil
}

// tenantFor returns the tenant whose connections a question is about, or "" for the team's own.
func (v view) tenantFor(asked string) (string, error) {
	if err := api.CheckName("tenant", asked); err != nil {
		return "", err
	}
	return v.caller.TenantFor(asked)
}

// providers lists the names under which the project's credentials are stored.
func (v view) providers() (names []string, err error) {
	if v.Project == nil {
		return nil, nil
	}
	m, err := v.Project.Manifest()
	if err != nil {
		return nil, err
	}
	for _, key := range m.Keys() {
		if name, _, _ := strings.Cut(key, "."); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}
