package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/link"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
)

// connectOnServer sends what is piped in. A person is sent to a link's page, which knows what to ask.
func (c *connecting) connectOnServer(ctx context.Context, name string) (done service.Connected, err error) {
	flow := c.consent.Flow
	switch {
	case flow == auth.FlowDevice || c.consent.RedirectURI != "":
		return done, fault.Hinted(fault.New(fault.Validation, "a server has no device flow, and its own redirect address"),
			"use --flow code, whose link works in a browser anywhere")
	case flow == auth.FlowCode && c.fromStdin:
		return done, fault.Hinted(fault.New(fault.Validation, "through a server, standard input takes the link's code"),
			"leave out --stdin, and set the client's secret for the server")
	case flow == auth.FlowCode || flow == "" && c.asks():
		return c.connectByLink(ctx, name)
	case c.consent.Scopes != nil:
		return done, fault.New(fault.Validation, "through a server, --scope goes only with --flow code")
	}
	offer, err := c.readOffer(ctx)
	if err == nil && flow == auth.FlowClient {
		offer.ClientSecret, offer.AccessToken = cmp.Or(offer.ClientSecret, offer.AccessToken), ""
		if offer.ClientSecret == "" && c.asks() {
			offer.ClientSecret, err = c.askSecret(ctx, "Client secret")
		}
	}
	if err != nil {
		return done, err
	} else if offer.Empty() {
		return done, service.NoCredential()
	}
	q := service.NewConnection{ConnectionName: service.ConnectionName{Tenant: c.tenant, Name: name}}
	if q.Credential, err = offer.Object(); err != nil {
		return done, err
	}
	return service.Connect().For(c.tenant).Ask(ctx, c.server, api.Caller{}, q)
}

func (c *connecting) connectByLink(ctx context.Context, name string) (done service.Connected, err error) {
	made, err := service.CreateLink().For(c.tenant).Ask(ctx, c.server, api.Caller{}, link.Request{
		Tenant: c.tenant, Name: name, ShowCode: true, BaseURL: c.baseURL, ClientID: c.clientID, Scopes: c.consent.Scopes,
	})
	if err != nil {
		return done, err
	}
	c.consent.Show(oauth.Prompt{URL: made.URL})
	if !c.json {
		fmt.Fprint(c.stderr, "Then paste the code that the last page shows: ")
	}
	typed := make(chan string, 1)
	go func() { // a read cannot be interrupted, so it is left behind
		lines := bufio.NewScanner(c.stdin)
		lines.Scan()
		typed <- strings.TrimSpace(lines.Text())
	}()
	select {
	case <-ctx.Done():
		return done, ctx.Err()
	case code := <-typed:
		if code == "" {
			return done, fault.New(fault.Validation, "no code was entered, so nothing was stored")
		}
		return service.ConfirmLink().Ask(ctx, c.server, api.Caller{}, service.Confirmation{ID: code, Tenant: c.tenant})
	}
}
