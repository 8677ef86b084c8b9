// Package link lets a tenant connect their own account from a browser.
//
// A link has three secrets, one after the other. The first is in its address, which the app hands out. The second is
// OAuth's state. The third is made once there is a credential, and only the browser that gave the credential learns
// it; the app confirms with it, and says who that browser belongs to. So whoever forwards a link can never finish it.
// Everything in between is in the store, so any replica can take any step.
package link

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
)

// Where a server has the page, and takes a provider's answer.
const (
	PagePath     = "/connect/"
	CallbackPath = "/connect/callback"
)

const (
	// life is how long a customer has to give a credential, and confirmLife how long the app then has.
	life        = 30 * time.Minute
	confirmLife = 10 * time.Minute
	// maxRequest bounds all that an app can have kept with a link.
	maxRequest = 16 << 10
)

// Links are those of one project. It is safe for concurrent use.
type Links struct {
	DB          *store.DB
	Project     *project.Project
	Credentials *auth.Resolver
	// Target looks an integration up, and Exchange gives what asks its provider for tokens.
	Target   func(ctx context.Context, name string) (*auth.Target, error)
	Exchange func(t *auth.Target, tenant string) (*oauth.Exchange, error)
}

// Request asks for a link.
type Request struct {
	// Tenant is empty for the team's own connection.
	Tenant   string `json:"tenant,omitempty"`
	Name     string `json:"name"`
	ReturnTo string `json:"return_to,omitempty"`
	// ShowCode stands in place of ReturnTo: the last page shows the id, for a person to copy to a terminal.
	ShowCode bool `json:"show_code,omitempty"`
	// BaseURL is the tenant's site, if the app knows it. Otherwise the page asks.
	BaseURL string `json:"base_url,omitempty"`
	// ClientID and ClientSecret are for a site that has its own OAuth client.
	ClientID     string        `json:"client_id,omitempty"`
	ClientSecret redact.Sealed `json:"client_secret,omitempty"`
	Scopes       []string      `json:"scopes,omitempty"`
	// Server is the address at which the link was asked for, if that was of a server.
	Server string `json:"-"`
}

// Link is where to send the customer.
type Link struct {
	URL       string     `json:"url"`
	ExpiresAt store.Time `json:"expires_at"`
}

// Create checks all that can be known now, so that the app hears of a fault and not its customer.
func (l *Links) Create(ctx context.Context, req Request) (Link, error) {
	settings, err := l.Project.Links()
	if err != nil {
		return Link{}, err
	}
	p := &progress{Request: req, Server: cmp.Or(settings.URL, req.Server)}
	if err := p.check(settings); err != nil {
		return Link{}, err
	}
	t, err := l.target(ctx, p)
	if err != nil {
		return Link{}, err
	}
	if p.OAuth, err = l.usesOAuth(t, p); err != nil {
		return Link{}, err
	}
	secret := newSecret()
	expires, err := l.insert(ctx, secret, p)
	return Link{p.Server + PagePath + secret, expires}, err
}

func (p *progress) check(settings *project.Links) error {
	switch {
	case len(p.ReturnTo)+len(p.ClientID)+len(p.ClientSecret)+len(strings.Join(p.Scopes, " ")) > maxRequest:
		return fault.New(fault.Validation, "the link's settings are larger than the limit of %d KiB", maxRequest>>10)
	case p.ShowCode == (p.ReturnTo != ""):
		return fault.Hinted(fault.New(fault.Validation, "a link needs either return_to or show_code"),
			"give as return_to the page of your app that confirms it")
	case p.ReturnTo != "" && !settings.Allows(p.ReturnTo):
		return fault.Hinted(fault.New(fault.Validation,
			"return_to is not on the list of pages that a link may return to"),
			`add it, without its query, to "links": {"return_to": […]} in tooling.json`)
	case p.ClientID == "" && p.ClientSecret != "":
		return fault.New(fault.Validation, "client_secret needs its client_id")
	case p.Server == "":
		return fault.Hinted(fault.New(fault.Config, "a link needs an errand-server to show its page"),
			`ask the server for it, or set "links": {"url": …} in tooling.json to one that has the same store`)
	}
	return nil
}

// asksForSite reports whether the customer says where their site is.
func (p *progress) asksForSite(t *auth.Target) bool {
	return p.Tenant != "" && p.BaseURL == "" && t.TakesSite()
}

// target returns what a link connects: on its site, unless the customer is to be asked for that.
func (l *Links) target(ctx context.Context, p *progress) (*auth.Target, error) {
	t, err := l.Target(ctx, p.Name)
	switch {
	case err != nil:
		return nil, err
	case len(t.Parts()) == 0 || auth.SignsIn(t.Integration):
		return nil, fault.Hinted(fault.New(fault.Validation, "no link can be made for the MCP server %s, since "+
			"the manifest does not say how it signs in", t.Name), `give its "auth" a key's place, or OAuth's addresses`)
	case p.asksForSite(t):
		return t, nil
	}
	return t.At(p.Tenant, p.BaseURL)
}

// usesOAuth reports whether the customer consents at the provider, and does not type a key.
func (l *Links) usesOAuth(t *auth.Target, p *progress) (bool, error) {
	a := t.Parts()[0]
	if a.AuthorizationURL == "" && p.ClientID == "" {
		return false, nil
	}
	offer := p.offer()
	if err := l.Credentials.AddClient(t, p.Tenant, auth.FlowCode, &offer); err != nil {
		return false, err
	}
	switch {
	case offer.ClientID == "" && a.Type != tool.AuthOAuth2:
		return false, nil
	case offer.ClientID == "":
		return false, fault.Hinted(fault.New(fault.Config, "OAuth needs the id of a client that is registered with %s",
			t.Name), "give client_id with the link, or set %s_CLIENT_ID for the server", auth.Prefix(t.Name))
	case p.asksForSite(t): // the addresses may count from the site
		return true, nil
	}
	return true, t.CheckFlow(auth.FlowCode)
}

func (p *progress) offer() auth.Offer {
	return auth.Offer{ClientID: p.ClientID, ClientSecret: p.ClientSecret}
}

// Confirm stores a link's credential if tenant is the one that it was made for. Either way the link is spent.
func (l *Links) Confirm(ctx context.Context, id, tenant string) (owner auth.Owner, _ *auth.Connection, err error) {
	p, err := l.find(ctx, byConfirmation, id)
	if err != nil {
		return owner, nil, err
	}
	if tenant == "" && p.Tenant != "" {
		return owner, nil, fault.New(fault.Validation, "tenant is needed, to say who came back")
	}
	owner, err = l.Credentials.Owner(ctx, p.Provider, tenant)
	if err == nil {
		err = l.remove(ctx, p)
	}
	if err != nil {
		return owner, nil, err
	}
	if tenant != p.Tenant {
		return owner, nil, fault.Hinted(fault.New(fault.PolicyDenied, "the link was made for someone else, "+
			"so nothing was stored"), "it may have been forwarded; make a new one for this tenant")
	}
	// The link is spent, so the credential is kept even if the caller has just gone.
	return owner, p.Connection, l.Credentials.Connect(context.WithoutCancel(ctx), owner, p.Connection)
}
