package engine

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/publicnet"
)

// findSite moves a tenant's call to the base_url of their connection. The journal, the limits and every later read
// go by Endpoint, and so follow.
func (c *Call) findSite(ctx context.Context) {
	if c.Request.Tenant == "" || c.Entry.IsRun() {
		return
	}
	c.site, c.noSite = c.Credentials.Site(ctx, c.Entry.Integration, c.Entry.Mode, c.Request.Tenant)
	if c.site.BaseURL != "" {
		c.Endpoint, c.noSite = c.site.Endpoint, c.Entry.Network.Check(c.site.Endpoint)
	}
	if c.noSite != nil {
		c.Endpoint = ""
	}
}

// withinSite returns the context of a request to the provider.
func (c *Call) withinSite(ctx context.Context) context.Context {
	if c.site.PublicOnly {
		return publicnet.Only(ctx)
	}
	return ctx
}

// RedirectContext returns the context of a redirect to another origin. Whoever runs a tenant's site
// chooses that address.
func (c *Call) RedirectContext(ctx context.Context) context.Context {
	if c.site.BaseURL != "" && !c.site.Private {
		return publicnet.Only(ctx)
	}
	return ctx
}

// isWildcardSite reports whether an address is on a site that only a wildcard allows.
func (c *Call) isWildcardSite(address string) bool {
	return c.site.PublicOnly && auth.Origin(address) == auth.Origin(c.site.Endpoint)
}

// noteTimeout is the longest that a call waits to note the state of its connection.
const noteTimeout = 5 * time.Second

// noteConnection records what the call has shown of a stored connection. A failure to do so is not the call's, and
// the next call tries again.
func (s *sender) noteConnection(ctx context.Context, failure *fault.Error) {
	if failure == nil && !s.Entry.Tool.Public {
		_ = s.Credentials.NoteAccepted(ctx, s.need(), s.credential)
	}
	if failure == nil || !s.refused || failure.Category != fault.Auth || failure.Outcome != fault.Failed {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	if s.credential.MayRenew() && s.Policy.On401 != "refresh_and_retry" {
		if s.Request.Tenant == "" { // the hint says what to do
			return
		}
		// A tenant reads no hint. One renewal either mends the next call, or shows that the grant is gone.
		_, err := s.Credentials.Replace(ctx, s.need(), s.tokenExchange(), s.credential)
		if e, ok := errors.AsType[*fault.Error](err); !ok || e.Category != fault.Auth {
			return
		}
	}
	_ = s.Credentials.NoteRefused(ctx, s.need(), s.credential, failure)
}
