package errand

import (
	"context"
	"time"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/link"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/redact"
)

// Connection is a stored credential, without its secret.
type Connection struct {
	// Tenant is empty for the project's own.
	Tenant string `json:"tenant,omitempty"`
	// Name is the integration's.
	Name string `json:"name"`
	// State is "ready", or "broken" once only connecting again can help. Problem then says why.
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
	// BaseURL is the tenant's own site, if they have one.
	BaseURL string `json:"base_url,omitempty"`
	// Warnings say, of a new connection, what may keep calls from using it.
	Warnings []string `json:"warnings,omitempty"`
}

// Connections lists a tenant's connections, or for "" everyone's.
func (rt *Runtime) Connections(ctx context.Context, tenant string) ([]Connection, error) {
	list, err := ask[struct{ Connections []Connection }](ctx, rt, service.ListConnections().For(tenant),
		service.ConnectionsQuery{Tenant: tenant})
	return list.Connections, err
}

// Connect stores a tenant's credential for an integration, or for "" the project's own. credential is what
// `errand auth connect --stdin` reads: a bare key, or JSON such as {"access_token":"…","base_url":"…"}.
func (rt *Runtime) Connect(ctx context.Context, tenant, name string, credential []byte) (*Connection, error) {
	q := service.NewConnection{ConnectionName: service.ConnectionName{Tenant: tenant, Name: name}}
	offer, err := auth.ParseOffer(credential)
	if err == nil {
		q.Credential, err = offer.Object()
	}
	if err != nil {
		return nil, publicError(err)
	}
	return ask[*Connection](ctx, rt, service.Connect().For(tenant), q)
}

// Disconnection says what [Runtime.Disconnect] did.
type Disconnection struct {
	Removed bool `json:"removed"`
	// Revoked means that the provider has ended the grant too. If it could have and did not, Warnings says why.
	Revoked  bool     `json:"revoked,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Disconnect removes a connection. A tenant's is revoked too, where the manifest has auth.revocation_url.
func (rt *Runtime) Disconnect(ctx context.Context, tenant, name string) (*Disconnection, error) {
	return ask[*Disconnection](ctx, rt, service.Disconnect().For(tenant),
		service.ConnectionName{Tenant: tenant, Name: name})
}

// LinkRequest asks for a page where a tenant connects their own account.
type LinkRequest struct {
	// Tenant is the end user, and Name the integration.
	Tenant, Name string
	// ReturnTo is the app's page, which must be on the project's list. The browser brings it the parameter "link",
	// for [Runtime.ConfirmLink], or else "error".
	ReturnTo string
	// BaseURL is the tenant's site, if the app knows it. Otherwise the page asks.
	BaseURL string
	// ClientID and ClientSecret are for a site that has its own OAuth client.
	ClientID, ClientSecret string
	// Scopes replace the manifest's.
	Scopes []string
}

// Link is the address of a page where a tenant connects their account. It works once.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// CreateLink makes a link, whose page an errand-server shows.
func (rt *Runtime) CreateLink(ctx context.Context, r LinkRequest) (*Link, error) {
	return ask[*Link](ctx, rt, service.CreateLink().For(r.Tenant), link.Request{
		Tenant: r.Tenant, Name: r.Name, ReturnTo: r.ReturnTo, BaseURL: r.BaseURL,
		ClientID: r.ClientID, ClientSecret: redact.Sealed(r.ClientSecret), Scopes: r.Scopes,
	})
}

// ConfirmLink completes a link. id is the parameter "link" that a browser brought to ReturnTo, and tenant is who is
// signed in there: take it from the app's session, never from the address. If the link was made for another tenant,
// nothing is stored.
func (rt *Runtime) ConfirmLink(ctx context.Context, id, tenant string) (*Connection, error) {
	return ask[*Connection](ctx, rt, service.ConfirmLink(), service.Confirmation{ID: id, Tenant: tenant})
}
