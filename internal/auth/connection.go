package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/mint"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
)

// The OAuth flows, as `auth connect --flow` names them.
const (
	FlowCode   = "code"
	FlowDevice = "device"
	FlowClient = "client-credentials"
)

// record is what the vault keeps for an owner: a connection for each place that the name has led to.
type record struct {
	Owner
	Connections []Connection `json:"connections"`
	// Minted is set alone, in a record that has no owner.
	Minted *minted `json:"minted,omitempty"`
}

// Connection is a stored credential, and where it may go.
type Connection struct {
	// Mode counts too, since many sandboxes share their origin with production.
	Mode    string   `json:"mode"`
	Origins []string `json:"origins"`
	// BaseURL is a tenant's own site, to which the calls of Integrations then go.
	BaseURL      string   `json:"base_url,omitempty"`
	Integrations []string `json:"integrations,omitempty"`
	// Token holds a plain key as an access token that never expires.
	Token oauth.Token `json:"token"`
	// Also holds the further parts, each under its first variable.
	Also map[string]redact.Sealed `json:"also,omitempty"`
	// Client is nil for a plain key. Flow is empty for tokens that were pasted.
	Client *oauth.Client `json:"client,omitempty"`
	Flow   string        `json:"flow,omitempty"`
	// Key signs requests or, with Grant, mints Token. Certificate is shown in each TLS handshake.
	Key         keys.Key    `json:"key,omitempty"`
	Grant       *mint.Grant `json:"grant,omitempty"`
	Certificate keys.Key    `json:"certificate,omitempty"`

	// Account outlives refreshes. A plain key has none, and is known by its fingerprint.
	Account  string    `json:"account,omitempty"`
	Obtained time.Time `json:"obtained"`
	// Connected outlives refreshes too. Refused is when a call last ended on this very token.
	Connected time.Time `json:"connected,omitzero"`
	Refused   time.Time `json:"refused,omitzero"`
	// Doubt means that the refresh token went out and no answer was stored.
	Doubt bool `json:"doubt,omitempty"`
	// Failure is the last renewal's, at Failed. Dead means that no other can succeed.
	Failure *fault.Error `json:"failure,omitempty"`
	Failed  time.Time    `json:"failed,omitzero"`
	Dead    bool         `json:"dead,omitempty"`
}

func (c *Connection) secret(a *tool.Auth, main bool) redact.Secret {
	if main {
		return redact.Secret(c.Token.Access)
	}
	return redact.Secret(c.Also[a.Env[0]])
}

// secrets returns what the provider knows, and so could echo, although a call does not send it.
func (c *Connection) secrets() []redact.Secret {
	if c.Client == nil {
		return c.Key.Secrets()
	}
	return append(c.Client.Secrets(), redact.Secret(c.Token.Refresh))
}

func (c *Connection) renewable() bool {
	return c.repeatable() || c.Client != nil && c.Token.Refresh != ""
}

// tokenless reports whether c only signs, or has only a certificate.
func (c *Connection) tokenless() bool {
	return c.Token.Access == "" && !c.renewable() && len(c.Key)+len(c.Certificate) > 0
}

// repeatable reports whether c gets a token without spending anything.
func (c *Connection) repeatable() bool { return c.Grant != nil || c.Flow == FlowClient }

// newToken gets a token for a connection that is repeatable.
func (c *Connection) newToken(ctx context.Context, x *oauth.Exchange) (oauth.Token, error) {
	if c.Grant != nil {
		return c.Grant.Mint(ctx, x, c.Key)
	}
	return x.ClientCredentials(ctx, c.Client)
}

// same reports whether other holds the token of the very same exchange.
func (c *Connection) same(other *Connection) bool {
	return other != nil && c.Obtained.Equal(other.Obtained) && c.Token.Access == other.Token.Access
}

func (c *Connection) reconnect(o Owner) string {
	if c.Flow == "" {
		return o.command("connect")
	}
	return o.command("connect") + " --flow " + c.Flow
}

func (rec *record) find(n Need) *Connection {
	origin := Origin(n.Endpoint)
	for i := range rec.Connections {
		c := &rec.Connections[i]
		if c.Mode == n.Mode && slices.Contains(c.Origins, origin) && c.BaseURL == n.BaseURL &&
			(c.BaseURL == "" || slices.Contains(c.Integrations, n.Integration)) {
			return c
		}
	}
	return nil
}

func (rec *record) elsewhere(n Need) *fault.Error {
	var places []string
	for _, c := range rec.Connections {
		places = append(places, fmt.Sprintf("%s (%s)", strings.Join(c.Origins, ", "), c.Mode))
	}
	e := fault.New(fault.Auth, "the stored credential for %s was connected for %s, so it is not sent to %s (%s)",
		rec.Name, strings.Join(places, " and "), Origin(n.Endpoint), n.Mode)
	return rec.offerConnect(fault.Hinted(e, "if that address is right, run `%s`", rec.command("connect")))
}

// Origin returns an endpoint's scheme, host and port in a form that can be compared.
func Origin(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	port := cmp.Or(map[string]string{"http": ":80", "https": ":443"}[u.Scheme], ":")
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), port)
}

// read returns an owner's record, or nil.
func (r *Resolver) read(ctx context.Context, o Owner) (*record, error) {
	rec, err := r.vault.Get(ctx, o.record())
	if errors.Is(err, vault.ErrDamaged) {
		e := fault.New(fault.Auth, "the stored credential for %s %w", o.Name, vault.ErrDamaged)
		return nil, o.offerConnect(fault.Hinted(e, "run `%s`", o.command("connect")))
	}
	return rec, err
}

// Prepare makes sure that a credential can be stored, before the user is asked
// for one, and says where the store's key is.
func (r *Resolver) Prepare(ctx context.Context) (string, error) { return r.vault.Unlock(ctx, true) }

// KeyPlace gets the store's key and says where it is, or "" if nothing was ever stored.
func (r *Resolver) KeyPlace(ctx context.Context) (string, error) { return r.vault.Unlock(ctx, false) }

// Connect stores c in place of the owner's credential for its mode and origins.
func (r *Resolver) Connect(ctx context.Context, o Owner, c *Connection) error {
	c.Obtained, c.Connected = time.Now(), time.Now()
	switch {
	case c.Flow == FlowClient: // the same client is the same caller, however often it is connected
		c.Account = "conn_" + vault.Name(c.Client.TokenURL, c.Client.ID, fmt.Sprint(c.Client.Params))[:12]
	case c.Grant != nil:
		c.Account = c.Grant.Account(c.Key)
	case c.renewable():
		c.Account = "conn_" + strings.ToLower(rand.Text()[:16])
	}
	unlock, err := r.vault.Lock(ctx, o.record())
	if err != nil {
		return err
	}
	defer unlock()
	old, err := r.read(ctx, o)
	if err != nil && !errors.Is(err, vault.ErrDamaged) {
		return err
	}
	rec := &record{Owner: o, Connections: []Connection{*c}}
	var gone []Connection
	for _, earlier := range cmp.Or(old, &record{}).Connections {
		if rest, left := earlier.replacedBy(c); left {
			rec.Connections = append(rec.Connections, rest)
		} else {
			gone = append(gone, earlier)
		}
	}
	if err := r.vault.Put(ctx, o.record(), rec); err != nil {
		return err
	}
	r.forgetBroken(ctx, o, gone)
	return nil
}

// Disconnect removes all that is stored for an owner, reports whether there was anything, and returns what of it
// could be read. It waits for a refresh, which would otherwise put it back.
func (r *Resolver) Disconnect(ctx context.Context, o Owner) (removed bool, gone []Connection, err error) {
	unlock, err := r.vault.Lock(ctx, o.record())
	if err != nil {
		return false, nil, err
	}
	defer unlock()
	if rec, _ := r.read(ctx, o); rec != nil { // removing it needs no key
		gone = rec.Connections
	}
	if removed, err = r.vault.Remove(ctx, o.record()); err != nil {
		return false, nil, err
	}
	r.forgetBroken(ctx, o, gone)
	return removed, gone, nil
}
