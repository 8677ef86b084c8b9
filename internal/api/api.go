// Package api holds what passes between a door and a backend: who calls, what
// they ask for, and what they get. The public package has these types again, with their manual.
package api

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"strconv"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Caller is whoever a door acts for. The zero value is the project's owner.
type Caller struct {
	// Name is recorded with what they ask for, answer and settle. The default is the system's user.
	Name string
	// Tenant, if set, is the only one whose records they see.
	Tenant string
	// Only, if set, has the only tools that they see and reach.
	Only tool.Only
	// TokenID is their service token, and Expires when their access ends. Either may be zero.
	TokenID string
	Expires store.Time
	// AllProjects shows them every project's records.
	AllProjects bool
	// MaxRows is the longest list that they may ask for, or 0 for any.
	MaxRows int

	// Confined means that their arguments can set no credential or idempotency key, and that Again needs approval.
	Confined bool
	// Model means that they resend a call under a new id, so only time can tell that it is the same.
	// With no Tenant, they are shown no tenant's call, run or approval.
	Model bool
	// Files are those that their calls may use. Nil is any.
	Files Files
	// Observer may be nil.
	Observer Observer
	// Present, if set, ends when they have gone. It is for a door whose calls go on without them.
	Present context.Context
}

// Who returns the name under which the caller is recorded.
func (c Caller) Who() string {
	if c.Name != "" {
		return c.Name
	}
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "user " + strconv.Itoa(os.Getuid())
}

// IsModelNamed reports whether they are a model of this name. That is all by which a model
// that resumes a call or a run can be told to be the one that made it.
func (c Caller) IsModelNamed(name string) bool { return c.Model && c.Who() == name }

// TenantFor returns the tenant of a request that names asked, or none.
func (c Caller) TenantFor(asked string) (string, error) {
	if c.Tenant != "" && asked != "" && asked != c.Tenant {
		e := fault.New(fault.PolicyDenied, "%s may not act for the tenant %q", c.Name, asked)
		return "", fault.Hinted(e, "leave the tenant out, or use that tenant's token")
	}
	return cmp.Or(asked, c.Tenant), nil
}

// Observer is told of each call and each request as it begins. What it returns is called as that ends.
type Observer interface {
	Call(ctx context.Context, tool string) (context.Context, func(callID string, failure *fault.Error))
	Attempt(ctx context.Context, row *audit.Attempt, write bool) func()
}

// Observe begins a call for the caller's observer, if there is one.
func (c Caller) Observe(ctx context.Context, tool string) (context.Context, func(string, *fault.Error)) {
	if c.Observer == nil {
		return ctx, func(string, *fault.Error) {}
	}
	return c.Observer.Call(ctx, tool)
}
