package service

import (
	"context"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth"
)

// revokeTimeout bounds the wait for a provider, once the connection is gone from the store.
const revokeTimeout = 15 * time.Second

// Disconnected says what has been removed.
type Disconnected struct {
	auth.Owner
	Removed bool `json:"removed"`
	// Revoked means that the provider has ended the grant too. If it could have and did not, Warnings says why.
	Revoked    bool `json:"revoked,omitempty"`
	Disallowed bool `json:"disallowed,omitempty"`
	// Remaining is the source that calls use from now on.
	Remaining string   `json:"remaining,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Disconnect is `auth disconnect`. Only a tenant's grant is revoked, since the team's own key may serve elsewhere.
func Disconnect() Op[ConnectionName, Disconnected] {
	return newOp("DELETE "+connectionRoute, func(ctx context.Context, v view, q ConnectionName) (Disconnected, error) {
		tenant, err := v.tenantFor(q.Tenant)
		if err != nil {
			return Disconnected{}, err
		}
		return v.disconnect(ctx, q.Name, tenant)
	})
}

func (v view) disconnect(ctx context.Context, name, tenant string) (out Disconnected, err error) {
	// A credential can outlive its integration, and must be removable then too.
	var keys []string
	var unknown error
	if v.Project != nil {
		if m, err := v.Project.Manifest(); err == nil {
			if keys, unknown = auth.Pick(m, name); unknown == nil {
				name = keys[0]
			}
		}
	}
	name, _, _ = strings.Cut(name, ".")
	if out.Owner, err = v.Credentials.Owner(ctx, name, tenant); err != nil {
		return out, err
	}
	var gone []auth.Connection
	if out.Removed, gone, err = v.Credentials.Disconnect(ctx, out.Owner); err == nil && tenant == "" {
		out.Disallowed, err = v.Credentials.Disallow(ctx, name)
	}
	switch {
	case err != nil:
		return out, err
	case unknown != nil && !out.Removed && !out.Disallowed:
		return out, unknown
	case keys == nil:
	case tenant != "":
		v.revoke(ctx, keys[0], gone, &out)
	default:
		if left, err := v.statuses(ctx, keys[0], tenant); err == nil {
			out.Remaining = left[0].Detail
		}
	}
	return out, nil
}

// revoke goes on if the caller leaves, since no one will have the tokens afterwards.
func (v view) revoke(ctx context.Context, key string, gone []auth.Connection, out *Disconnected) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	for _, c := range gone {
		name := key
		if len(c.Integrations) > 0 {
			name = c.Integrations[0]
		}
		t, err := v.target(ctx, name)
		if err != nil || !t.CanRevoke(&c) {
			continue
		}
		if err := v.revokeAt(ctx, t, out.Tenant, &c); err != nil {
			out.Warnings = append(out.Warnings, "the provider has not revoked it: "+err.Error())
		} else {
			out.Revoked = true
		}
	}
	out.Revoked = out.Revoked && out.Warnings == nil
}

func (v view) revokeAt(ctx context.Context, t *auth.Target, tenant string, c *auth.Connection) error {
	t, err := t.At(tenant, c.BaseURL)
	if err != nil {
		return err
	}
	x, err := v.exchangeFor(t, tenant)
	if err != nil {
		return err
	}
	return t.Revoke(ctx, x, c)
}
