package engine

import (
	"cmp"
	"context"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/retry"
)

// Credentials is what calls ask of an [auth.Resolver].
type Credentials interface {
	Resolve(context.Context, auth.Need, *oauth.Exchange) (*auth.Credential, error)
	Replace(context.Context, auth.Need, *oauth.Exchange, *auth.Credential) (*auth.Credential, error)
	Distrust(*auth.Credential)
	Status(context.Context, auth.Need) *auth.Status
	Site(ctx context.Context, i *project.Integration, mode, tenant string) (project.Site, error)
	NoteAccepted(context.Context, auth.Need, *auth.Credential) error
	NoteRefused(context.Context, auth.Need, *auth.Credential, *fault.Error) error
	MayStart(ctx context.Context, i *project.Integration, endpoint string) error
	Seal(ctx context.Context, name string, plain []byte) ([]byte, error)
	Open(ctx context.Context, name string, sealed []byte) ([]byte, error)
}

func (c *Call) need() auth.Need {
	return auth.Need{
		Name: c.Entry.Integration.Provider, Auth: c.Entry.Placement(), Optional: c.Entry.Tool.Public, Given: c.Args.Given,
		Tenant: c.Request.Tenant, Mode: c.Entry.Mode, Endpoint: c.Endpoint,
		Integration: c.Entry.Integration.Key, BaseURL: c.site.BaseURL, Entry: c.Entry.Integration,
	}
}

// given returns the credential in the call's arguments.
func (c *Call) given() *auth.Credential { return auth.Given(c.need()) }

// tokenExchange makes token requests on this call's behalf and its auxiliary budget.
func (c *Call) tokenExchange() *oauth.Exchange {
	return &oauth.Exchange{
		Transport: c.Transport, Dialer: c.Dialer, Policy: c.Policy, DB: c.DB, PublicOnly: c.isWildcardSite,
		Row: audit.Attempt{ParentID: c.ID, Project: c.Project, Tenant: c.Request.Tenant,
			Integration: c.Entry.Integration.Provider},
		OnRetry: func(e retry.Event) {
			c.Notify(api.Event{Type: "wait", Delay: e.Delay, Reason: "renewing the token: " + e.Err.Error()})
		},
	}
}

func (c *Call) authenticate(ctx context.Context) error {
	credential, err := c.Credentials.Resolve(ctx, c.need(), c.tokenExchange())
	if err != nil {
		return credentialFailure(ctx, err)
	}
	c.useCredential(credential)
	return c.checkMaskable()
}

func (c *Call) useCredential(credential *auth.Credential) {
	c.credential, c.Secrets = credential, c.Secrets.With(credential.Secrets()...)
	c.Target.URL = c.Secrets.String(c.Target.URL)
}

func credentialFailure(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	e := fault.Stopped(ctx)
	e.Message += " while getting the credential"
	e.Retryable = e.Category == fault.Timeout
	return e
}

// checkMaskable refuses to ask for a reply that net/http would leave compressed,
// since a secret that is echoed in one cannot be found.
func (c *Call) checkMaskable() error {
	encoding, _ := c.Args.Given(tool.InHeader, "Accept-Encoding")
	if len(c.credential.Secrets()) == 0 || encoding == "" || strings.EqualFold(encoding, "identity") {
		return nil
	}
	return fault.Hinted(fault.New(fault.Validation,
		"Accept-Encoding cannot be set on a call with a credential, which could not be masked in a compressed reply"),
		"leave it out: errand asks for gzip and unpacks it")
}

// refreshCredential replaces a credential that the provider refused, and
// reports whether there is a new one to try.
func (c *Call) refreshCredential(ctx context.Context, inDoubt bool) (bool, error) {
	credential, err := c.Credentials.Replace(ctx, c.need(), c.tokenExchange(), c.credential)
	if err != nil {
		return false, credentialFailure(ctx, err)
	}
	// An idempotency key protects a resend only under the account that first sent it.
	if credential == nil || inDoubt && credential.Account != c.credential.Account {
		return false, nil
	}
	c.useCredential(credential)
	return true, nil
}

// describeCredential says where the credential would come from, with no connection and no helper run.
func (c *Call) describeCredential(ctx context.Context) string {
	status := c.Credentials.Status(ctx, c.need())
	if !status.Ready {
		return "missing: " + status.Problem + "; " + status.Fix
	}
	return cmp.Or(status.Detail, "none")
}

// adviseAuth is asked when a call ends on a refused credential.
func (c *Call) adviseAuth() string {
	c.Credentials.Distrust(c.credential)
	if advice := c.credential.Advice(c.Policy.On401 == "refresh_and_retry"); advice != "" {
		return advice
	}
	name := c.Entry.Integration.Provider
	return `no credential was sent: set "auth" in manifest.json, such as {"type": "bearer"}, and set ` +
		auth.Variables(name, c.Entry.Placement())[0]
}
