package simcall

import (
	"context"
	"net/http"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

// NoCredentials are the engine.Credentials of calls that reach no provider. No secret is read, no helper run and no
// token made.
type NoCredentials struct{ *auth.Resolver }

// Resolve returns a stand-in.
func (NoCredentials) Resolve(_ context.Context, n auth.Need, _ *oauth.Exchange) (*auth.Credential, error) {
	return auth.StandIn(n), nil
}

// Status says that none is needed.
func (NoCredentials) Status(context.Context, auth.Need) *auth.Status {
	return &auth.Status{Ready: true, Source: auth.FromNowhere, Detail: "none, since the call is simulated"}
}

// Site lets a tenant that has no connection use the manifest's endpoint.
func (c NoCredentials) Site(ctx context.Context, i *project.Integration, mode, tenant string) (project.Site, error) {
	site, err := c.Resolver.Site(ctx, i, mode, tenant)
	if err != nil && fault.From(err, fault.Internal).Category == fault.Auth {
		return project.Site{}, nil
	}
	return site, err
}

// NoNetwork is the transport of all that would go with a real call, such as a webhook.
type NoNetwork struct{}

// RoundTrip refuses the request.
func (NoNetwork) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		req.Body.Close()
	}
	return nil, fault.Hinted(fault.New(fault.Config, "nothing is sent while calls are simulated"),
		"unset ERRAND_DEMO and ERRAND_REPLAY")
}
