package auth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// Offer is what a user gives to `auth connect`, at any door.
type Offer struct {
	AccessToken  redact.Sealed            `json:"access_token,omitempty"`
	RefreshToken redact.Sealed            `json:"refresh_token,omitempty"`
	ExpiresIn    any                      `json:"expires_in,omitempty"`
	ClientID     string                   `json:"client_id,omitempty"`
	ClientSecret redact.Sealed            `json:"client_secret,omitempty"`
	Also         map[string]redact.Sealed `json:"also,omitempty"`
	BaseURL      string                   `json:"base_url,omitempty"`
	// Key mints or signs, and Certificate is a client certificate. keys.FromJSON reads them.
	Key         keys.Key `json:"-"`
	Certificate keys.Key `json:"-"`
	// Unknown is the error for a member that nothing reads. Only ParseOfferLeniently leaves one.
	Unknown *fault.Error `json:"-"`
}

// ParseOffer reads a bare key or a JSON object, and refuses an unknown member. No error quotes a value.
func ParseOffer(data []byte) (Offer, error) {
	o, err := ParseOfferLeniently(data)
	if o.Unknown != nil {
		return o, o.Unknown
	}
	return o, err
}

// ParseOfferLeniently is ParseOffer for `auth connect`, to which scripts pipe whatever their provider gave them.
func ParseOfferLeniently(data []byte) (o Offer, err error) {
	text, err := doc.Text(data)
	text = bytes.TrimSpace(text)
	o.Key, o.Certificate = keys.FromJSON(text)
	switch malformed := o.checkJSON(text); {
	case err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return o, fault.New(fault.Validation, "the credential is not UTF-8 text")
	case len(text) > MaxSecret:
		return o, fault.New(fault.Validation, "the credential is larger than the limit of %d KiB", MaxSecret>>10)
	case malformed != nil:
		return o, malformed
	case !bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text, []byte("-----BEGIN CERTIFICATE")):
		o.Certificate = certificateIn(string(text))
	case !bytes.HasPrefix(text, []byte("{")) && keys.IsPEM(string(text)):
		o.Key = keys.Key{keys.PrivateKey: redact.Sealed(text)}
	case !bytes.HasPrefix(text, []byte("{")):
		// Windows's `echo "key"` passes the quotes on.
		if n := len(text); n > 1 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
			text = text[1 : n-1]
		}
		o.AccessToken = redact.Sealed(text)
	case json.Unmarshal(oauth.UserToken(text), &o) != nil || o.Empty():
		return o, fault.Hinted(fault.New(fault.Validation, "the credential starts like JSON, but is not an object with access_token, refresh_token or client_secret as a string"),
			`give the bare key, or {"access_token":"…","refresh_token":"…","expires_in":3600,"client_secret":"…"}`)
	}
	if _, ok := oauth.Seconds(o.ExpiresIn); !ok && o.ExpiresIn != nil {
		return o, fault.New(fault.Validation, "expires_in must be a number of seconds")
	}
	if strings.ContainsFunc(string(o.AccessToken+o.RefreshToken+o.ClientSecret), unicode.IsControl) {
		return o, fault.Hinted(fault.New(fault.Validation, "the credential holds a line break or another control character"), "give the key alone, on one line")
	}
	return o, nil
}

// Empty reports whether the offer holds no secret.
func (o *Offer) Empty() bool {
	return !o.HasToken() && o.ClientSecret == "" && len(o.Key)+len(o.Certificate) == 0
}

// HasToken reports whether the offer can be stored as it is, with no flow.
func (o *Offer) HasToken() bool { return o.AccessToken != "" || o.RefreshToken != "" }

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
			return nil, fault.New(fault.Validation, `"also" has a key that is not the first variable of any auth.also of %s`, t.Name)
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
		c.Token, err = x.AuthorizationCode(ctx, c.Client, a.AuthorizationURL, cmp.Or(consent.RedirectURI, a.RedirectURI), consent.Show)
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
