package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
)

// Connector stores one credential, from whichever door it comes.
type Connector struct {
	Target *auth.Target
	// Consent names the flow, if the user has. Its Show is nil where no one can be sent to a browser.
	Consent auth.Consent
	// Ask gets a secret from a person. It is nil where there is none.
	Ask func(question string) (redact.Sealed, error)

	service  *Service
	owner    auth.Owner
	vaultKey string
	offer    auth.Offer
}

// Connected says what has been stored.
type Connected struct {
	auth.Owner
	State string `json:"state"`
	// VaultKey is where the store's key is. Only this machine's user is told.
	VaultKey  string     `json:"vault_key,omitempty"`
	Mode      string     `json:"mode"`
	Origins   []string   `json:"origins"`
	BaseURL   string     `json:"base_url,omitempty"`
	Flow      string     `json:"flow,omitempty"`
	ExpiresAt store.Time `json:"expires_at,omitzero"`
	Warnings  []string   `json:"warnings"`
}

// Connector makes sure that a credential can be stored under a name, before anyone is asked for it.
func (s *Service) Connector(ctx context.Context, name, tenant string) (c *Connector, err error) {
	c = &Connector{service: s}
	if c.Target, err = s.target(ctx, name); err != nil {
		return nil, err
	}
	if c.owner, err = s.Credentials.Owner(ctx, c.Target.Name, tenant); err != nil {
		return nil, err
	}
	c.vaultKey, err = s.Credentials.Prepare(ctx)
	return c, err
}

func (s *Service) target(ctx context.Context, name string) (*auth.Target, error) {
	if s.Project == nil {
		return nil, fault.New(fault.Config, "this needs a project")
	}
	return auth.FindTarget(ctx, s.Project, s.Catalog, name)
}

// exchangeFor is TokenExchange for a target, which may be on a tenant's site.
func (s *Service) exchangeFor(t *auth.Target, tenant string) (*oauth.Exchange, error) {
	x, err := s.TokenExchange(t.Integration, tenant)
	if err == nil && t.Site.PublicOnly {
		x.PublicOnly, x.Dialer = t.OnSite, s.engine.Dialer
	}
	return x, err
}

// Connect completes an offer from variables and from the person, runs any flow, and stores the connection.
func (c *Connector) Connect(ctx context.Context, offer auth.Offer) (out Connected, err error) {
	if len(c.Target.Parts()) == 0 {
		return out, fault.Hinted(fault.New(fault.Config, "the MCP server %s is given no key", c.Target.Name),
			"import it again with `errand get --mcp`, and give the key with --env or --header")
	}
	if offer.Unknown != nil && c.owner.Tenant != "" && c.Target.TakesSite() { // it may be meant as the site
		return out, offer.Unknown
	}
	c.offer = offer
	if c.Target, err = c.Target.At(c.owner.Tenant, offer.BaseURL); err != nil {
		return out, err
	}
	x, err := c.service.exchangeFor(c.Target, c.owner.Tenant)
	if err == nil {
		err = c.gather()
	}
	if err != nil {
		return out, err
	}
	connection, err := c.Target.Obtain(ctx, x, c.offer, c.Consent)
	if err != nil {
		return out, cmp.Or(ctx.Err(), adviseFlow(err))
	}
	// A grant that has been given is kept, even if the user has just interrupted.
	if err := c.service.Credentials.Connect(context.WithoutCancel(ctx), c.owner, connection); err != nil {
		return out, err
	}
	out = c.Report(ctx, connection)
	if offer.Unknown != nil {
		out.Warnings = append(out.Warnings, "not all of it was stored: "+offer.Unknown.Message)
	}
	return out, nil
}

// gather settles the flow, and fills in what the offer lacks.
func (c *Connector) gather() (err error) {
	main, offer, flow := c.Target.Parts()[0], &c.offer, &c.Consent.Flow
	if !main.Keyed() && offer.Key.Kind() == "" && (offer.HasToken() || offer.ClientSecret != "") {
		offer.Key = nil // a username or a token_uri beside those is no key
	}
	onlyCertificate := len(offer.Certificate) > 0 && *flow == "" && offer.ClientSecret == "" && !offer.HasToken()
	switch {
	case main.Keyed() && (c.Ask != nil || *flow != "" && offer.Empty()):
		return c.askParts()
	case main.Keyed(), len(offer.Key) > 0, onlyCertificate:
		return nil
	}
	if *flow != "" && offer.HasToken() {
		if offer.RefreshToken != "" || offer.ClientSecret != "" {
			return fault.New(fault.Validation,
				"--flow gets tokens, and standard input has some already; give one or the other")
		}
		offer.ClientSecret, offer.AccessToken = offer.AccessToken, ""
	}
	if offer.AccessToken != "" && offer.RefreshToken == "" {
		return nil
	}
	if err := c.chooseFlow(); err != nil {
		return err
	}
	switch {
	case *flow != "" || offer.HasToken():
		err = c.gatherClient()
	case c.Ask != nil:
		offer.AccessToken, err = c.askKey()
	default:
		return NoCredential()
	}
	if err != nil || c.Ask == nil {
		return err
	}
	offer.Also = map[string]redact.Sealed{}
	for _, part := range c.Target.Parts()[1:] {
		if offer.Also[part.Env[0]], err = c.Ask(part.Env[0] + " (Enter leaves it to the environment)"); err != nil {
			return err
		}
	}
	return nil
}

// NoCredential is the error for an offer with nothing in it.
func NoCredential() error {
	return fault.Hinted(fault.New(fault.Validation, "standard input holds no credential, so nothing was stored"),
		"pipe the key in, run this on a terminal to be asked for it, or give --flow and --client-id for OAuth")
}

// chooseFlow starts the flow that the manifest suggests, if there is a client and no token.
func (c *Connector) chooseFlow() error {
	if c.Consent.Show == nil {
		c.Consent.Flow = c.Target.UnattendedFlow(c.offer)
	}
	if c.Consent.Flow != "" || c.offer.HasToken() {
		return nil
	}
	main, withClient := c.Target.Parts()[0], c.offer
	withClient.ClientSecret = "not looked for"
	if err := c.service.Credentials.AddClient(c.Target, c.owner.Tenant, "", &withClient); err != nil {
		return err
	}
	if c.offer.ClientSecret != "" || withClient.ClientID != "" && main.TokenURL != "" {
		c.Consent.Flow, c.offer.ClientID = cmp.Or(auth.DefaultFlow(main), auth.FlowClient), withClient.ClientID
	}
	return nil
}

func (c *Connector) gatherClient() error {
	t, flow := c.Target, c.Consent.Flow
	if err := t.CheckFlow(flow); err != nil {
		return err
	}
	err := c.service.Credentials.AddClient(t, c.owner.Tenant, flow, &c.offer)
	if err == nil && flow != "" && c.offer.ClientID == "" {
		return fault.Hinted(fault.New(fault.Config, "OAuth needs the id of a client that you have registered with %s",
			t.Name), "give --client-id, or set auth.client_id in manifest.json")
	}
	if err == nil && c.offer.ClientSecret == "" && c.Ask != nil {
		c.offer.ClientSecret, err = c.Ask("Client secret, for " + auth.Origin(t.Parts()[0].TokenURL) +
			" (Enter if it has none)")
	}
	if err == nil && c.offer.ClientSecret == "" && flow == auth.FlowClient {
		return fault.Hinted(fault.New(fault.Auth, "the client credentials flow needs the client's secret"),
			"pipe it in with --flow %s --stdin or, unless it is a tenant's, set %s_CLIENT_SECRET", flow,
			auth.Prefix(t.Name))
	}
	return err
}

func (c *Connector) askKey() (redact.Sealed, error) {
	main, what := c.Target.Parts()[0], "Key"
	if main.Type == tool.AuthBasic {
		what = "user:password"
	}
	question := fmt.Sprintf("%s for %s, to be sent to %s", what, c.Target.Name, strings.Join(c.Target.Origins, ", "))
	if main.TokenURL != "" {
		question += " (to sign in with OAuth instead, give your client's id with --client-id)"
	}
	key, err := c.Ask(question)
	if err == nil && key == "" {
		err = fault.New(fault.Validation, "nothing was entered, so nothing was stored")
	}
	return key, err
}

// askParts asks for each part of a key. A private key has too many lines for a prompt.
func (c *Connector) askParts() (err error) {
	parts := c.Target.KeyParts()
	isFile := func(p keys.Part) bool { return p.Name == keys.PrivateKey }
	if c.Consent.Flow != "" || slices.ContainsFunc(parts, isFile) {
		return fault.Hinted(fault.New(fault.Validation, "%s takes its key as JSON, and has no flow", c.Target.Name),
			"run `%s --stdin < key.json`", auth.ConnectCommandFor(c.Target.Name, c.owner.Tenant))
	}
	c.offer.Key = keys.Key{}
	for _, part := range parts {
		if c.offer.Key[part.Name], err = c.Ask(part.Name + " for " + c.Target.Name); err != nil {
			return err
		}
	}
	return nil
}

func adviseFlow(err error) error {
	e := fault.From(err, fault.Auth)
	wrongClient := []string{"invalid_client", "incorrect_client_credentials", "invalid_request"}
	if failure, ok := errors.AsType[*oauth.Failure](err); ok && slices.Contains(wrongClient, failure.Code) {
		e.Hint = `check the client's id and secret. If the provider wants them as form fields, set "client_auth": ` +
			`"body" under "auth"`
	}
	e.Hint = cmp.Or(e.Hint, "nothing was stored; run the command again")
	return e
}

// Report describes a connection that has been stored, and what may keep calls from using it.
func (c *Connector) Report(ctx context.Context, connection *auth.Connection) Connected {
	out := connected(c.owner, connection)
	out.VaultKey = c.vaultKey
	switch status := c.service.Credentials.Status(ctx, c.Target.Need(c.owner.Tenant)); {
	case !status.Ready:
		out.Warnings = append(out.Warnings, status.Problem+"; "+status.Fix)
	case status.Source != auth.FromStore:
		out.Warnings = append(out.Warnings, status.Detail+" wins over the stored credential for as long as it is set")
	case status.ExpiresAt != 0 && !status.Refreshable:
		out.Warnings = append(out.Warnings, fmt.Sprintf("there is no refresh token, so calls will fail from %s; "+
			"many providers give one for the scope offline_access", status.ExpiresAt))
	}
	return out
}

func connected(o auth.Owner, c *auth.Connection) Connected {
	return Connected{Owner: o, State: c.Summary(o).State, Mode: c.Mode, Origins: c.Origins, BaseURL: c.BaseURL,
		Flow: c.Flow, ExpiresAt: c.Token.ExpiresAt(), Warnings: []string{}}
}
