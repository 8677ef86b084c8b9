package auth

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/redact"
)

// DefaultFlow returns the flow that a's addresses suggest, or "".
func DefaultFlow(a *tool.Auth) string {
	switch {
	case a.TokenURL == "":
		return ""
	case a.AuthorizationURL != "":
		return FlowCode
	case a.DeviceURL != "":
		return FlowDevice
	}
	return FlowClient
}

// Consent is how a flow is run.
type Consent struct {
	Flow        string
	Scopes      []string // nil for the target's
	RedirectURI string
	Show        func(oauth.Prompt)
	// Answer is set if the browser has come back from AskConsent's page already.
	Answer *oauth.Answer
}

func (t *Target) client(o Offer, consent Consent) *oauth.Client {
	a := t.Parts()[0]
	c := &oauth.Client{TokenURL: a.TokenURL, ID: o.ClientID, Secret: o.ClientSecret, InBody: a.ClientAuth == "body",
		Scopes: t.Scopes, Params: a.TokenParams}
	if consent.Scopes != nil {
		c.Scopes = consent.Scopes
	}
	return c
}

// AskConsent begins the code flow, for a redirect that another process may take.
func (t *Target) AskConsent(o Offer, consent Consent) (oauth.Asked, error) {
	if err := t.CheckFlow(FlowCode); err != nil {
		return oauth.Asked{}, err
	}
	if o.ClientID == "" {
		return oauth.Asked{}, fault.New(fault.Validation, "no OAuth client is registered for that site")
	}
	return t.client(o, consent).Ask(t.Parts()[0].AuthorizationURL, consent.RedirectURI)
}

// Obtain makes the target's connection: from the offer's tokens if consent names no flow, and otherwise by running it.
func (t *Target) Obtain(ctx context.Context, x *oauth.Exchange, o Offer, consent Consent) (c *Connection, err error) {
	a := t.Parts()[0]
	c = &Connection{Mode: t.Mode, Origins: t.Origins, Also: o.Also, Flow: consent.Flow}
	c.BaseURL, c.Integrations = t.Site.BaseURL, t.keys()
	for name := range o.Also {
		isPart := func(part tool.Auth) bool { return part.Env[0] == name }
		if !slices.ContainsFunc(a.Also, isPart) && !slices.Contains(t.further, name) {
			return nil, fault.New(fault.Validation,
				`"also" has a key that is not the first variable of any auth.also of %s`, t.Name)
		}
	}
	if x, err = t.certify(c, x, o); err != nil {
		return nil, err
	}
	onlyCertificate := len(o.Certificate) > 0 && o.AccessToken+o.ClientSecret == ""
	if len(o.Key) > 0 || a.Keyed() && !onlyCertificate {
		return c, t.takeKey(ctx, c, x, o)
	}
	if consent.Flow != "" || o.RefreshToken != "" {
		if err := t.CheckFlow(consent.Flow); err != nil {
			return nil, err
		}
		c.Client = t.client(o, consent)
	}
	if consent.Answer != nil {
		c.Token, err = x.Redeem(ctx, c.Client, consent.RedirectURI, *consent.Answer)
		return c, err
	}
	switch consent.Flow {
	case FlowCode:
		c.Token, err = x.AuthorizationCode(ctx, c.Client, a.AuthorizationURL,
			cmp.Or(consent.RedirectURI, a.RedirectURI), consent.Show)
	case FlowDevice:
		c.Token, err = x.Device(ctx, c.Client, a.DeviceURL, consent.Show)
	case FlowClient:
		c.Token, err = x.ClientCredentials(ctx, c.Client)
	default:
		c.Token = oauth.Token{Access: o.AccessToken, Refresh: o.RefreshToken}
		if left, ok := oauth.Seconds(o.ExpiresIn); ok { // its whole life is not known, so it gets the whole margin
			c.Token.Expires, c.Token.Due = time.Now().Add(left), time.Now().Add(left-oauth.Margin)
		}
	}
	return c, err
}

// CheckFlow checks the addresses that a flow needs; "" is a refresh alone.
func (t *Target) CheckFlow(flow string) error {
	a := t.Parts()[0]
	err := t.checkAddress("token_url", a.TokenURL)
	switch flow {
	case FlowCode:
		return cmp.Or(err, t.checkAddress("authorization_url", a.AuthorizationURL))
	case FlowDevice:
		return cmp.Or(err, t.checkAddress("device_url", a.DeviceURL))
	}
	return err
}

// checkAddress checks a setting that names where a secret is sent.
func (t *Target) checkAddress(setting, address string) error {
	u, err := url.Parse(address)
	var problem string
	switch {
	case address == "":
		problem = "is not set"
	case err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" ||
		strings.ContainsAny(address, "{}"):
		problem = "is not a URL of the form https://host/path"
	case u.Scheme == "http" && !project.Loopback(u.Host) && !t.Integration.AllowHTTP:
		problem = "is plain HTTP to another machine"
	default:
		return nil
	}
	return fault.Hinted(fault.New(fault.Config, "auth.%s of %s %s", setting, t.Integration.Key, problem),
		"set it in manifest.json, from the provider's OAuth documentation")
}

// AddClient completes an offer for a flow, or for a refresh, with the team's own OAuth client.
func (r *Resolver) AddClient(t *Target, tenant, flow string, o *Offer) error {
	main, prefix := t.Parts()[0], Prefix(t.Name)
	if tenant != "" && flow == FlowClient { // there the client is the account, so a tenant brings its own
		o.ClientID = cmp.Or(o.ClientID, main.ClientID)
		return nil
	}
	onSite := t.OnSite(main.TokenURL)
	if onSite && t.Site.Anyone { // the secret would go to whoever runs that server
		return nil
	}
	id, err := r.Variable(prefix + "_CLIENT_ID")
	shared := cmp.Or(string(id), main.ClientID)
	if o.ClientID == "" && err != nil {
		return err
	}
	if o.ClientID = cmp.Or(o.ClientID, shared); o.ClientSecret != "" || onSite && o.ClientID != shared {
		return nil
	}
	secret, err := r.Variable(prefix + "_CLIENT_SECRET")
	o.ClientSecret = redact.Sealed(secret)
	return err
}

// UnattendedFlow returns the flow that an offer needs where no one can be sent to a browser, or "" for none.
func (t *Target) UnattendedFlow(o Offer) string {
	if o.ClientSecret != "" && !o.HasToken() && len(o.Key) == 0 && !t.Parts()[0].Keyed() {
		return FlowClient
	}
	return ""
}
