package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/internal/text/screen"
)

// connecting is one run of `auth connect`.
type connecting struct {
	*app
	ownerFlags
	consent              auth.Consent
	clientID             string
	fromStdin, noBrowser bool

	resolver *auth.Resolver
	target   *auth.Target
	offer    auth.Offer
}

func (a *app) connectCommand() *cobra.Command {
	c := &connecting{app: a}
	cmd := &cobra.Command{
		Use:   "connect <name>",
		Short: "Store a key, or sign in with OAuth",
		Long: `Store a key, or sign in with OAuth. On a terminal it asks without echo, or runs the flow if there is a client id.
Standard input may be a bare key, or JSON with access_token, refresh_token, expires_in, client_id and client_secret.
The client's id and secret also come from <NAME>_CLIENT_ID and <NAME>_CLIENT_SECRET.`,
		Example: `  errand auth connect stripe
  gh auth token | errand auth connect github --stdin
  errand auth connect github --flow device --client-id Iv1.8a61f9b3 --scope repo
  errand auth connect slack --tenant acme --stdin < tokens.json`,
		Args: oneName,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	c.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&c.fromStdin, "stdin", false, "read the credential from standard input; with --flow, a bare one is the client's secret")
	flags.StringVar(&c.consent.Flow, "flow", "", "the OAuth `flow`: code, device or client-credentials")
	flags.StringVar(&c.clientID, "client-id", "", "the OAuth client's `id` (default: auth.client_id)")
	flags.StringSliceVar(&c.consent.Scopes, "scope", nil, "a `scope` to ask for (default: auth.scopes)")
	flags.StringVar(&c.consent.RedirectURI, "redirect-uri", "", "the loopback `URL` that the client has registered (default: /callback on a free port of 127.0.0.1)")
	flags.BoolVar(&c.noBrowser, "no-browser", false, "print the address to visit, and do not open it")
	return cmd
}

func (c *connecting) run(cmd *cobra.Command, name string) error {
	ctx, flows := cmd.Context(), []string{auth.FlowCode, auth.FlowDevice, auth.FlowClient}
	if flow := c.consent.Flow; flow != "" && !slices.Contains(flows, flow) {
		return fault.New(fault.Validation, "--flow must be one of %s, not %q%s", strings.Join(flows, ", "), flow, fault.DidYouMean(flow, flows))
	}
	r, p, err := c.credentials(c.workspace, false)
	if err != nil {
		return err
	}
	c.resolver = r
	c.target, err = auth.FindTarget(ctx, p, c.local.Catalog, name)
	if err != nil {
		return err
	}
	c.target, err = c.target.At(c.tenant, "")
	if err != nil {
		return err
	}
	owner, err := r.Owner(ctx, c.target.Name, c.tenant)
	if err != nil {
		return err
	}
	x, err := c.local.TokenExchange(c.target.Integration, c.tenant)
	if err != nil {
		return err
	}
	key, err := r.Prepare(ctx)
	if err != nil {
		return err
	}
	if auth.SignsIn(c.target.Integration) && !c.fromStdin {
		return c.signInToServer(ctx, owner, key)
	} else if len(c.target.Parts()) == 0 {
		return fault.Hinted(fault.New(fault.Config, "the MCP server %s is given no key", c.target.Name),
			"import it again with `errand get --mcp`, and give the key with --env or --header")
	}
	if err := c.gather(ctx); err != nil {
		return err
	}
	c.consent.Show = func(prompt oauth.Prompt) { c.showPrompt(prompt, !c.noBrowser) }
	connection, err := c.target.Obtain(ctx, x, c.offer, c.consent)
	if err != nil {
		return cmp.Or(ctx.Err(), c.adviseFlow(err))
	}
	// A grant that has been given is kept, even if the user has just interrupted.
	if err := r.Connect(context.WithoutCancel(ctx), owner, connection); err != nil {
		return err
	}
	return c.report(ctx, owner, connection, key)
}

// gather settles the flow, and fills the offer from standard input, variables and the user.
func (c *connecting) gather(ctx context.Context) (err error) {
	main, piped := c.target.Parts()[0], c.fromStdin || !isTerminal(c.stdin) && c.consent.Flow == ""
	if piped {
		if err := c.readOffer(ctx); err != nil {
			return err
		}
	}
	if main.Keyed() && !piped {
		return c.askParts(ctx)
	}
	onlyCertificate := len(c.offer.Certificate) > 0 && c.consent.Flow+string(c.offer.ClientSecret) == "" && !c.offer.HasToken()
	if main.Keyed() || len(c.offer.Key) > 0 || onlyCertificate {
		return nil
	}
	if c.consent.Flow != "" && c.offer.HasToken() {
		if c.offer.RefreshToken != "" || c.offer.ClientSecret != "" {
			return fault.New(fault.Validation, "--flow gets tokens, and standard input has some already; give one or the other")
		}
		c.offer.ClientSecret, c.offer.AccessToken = c.offer.AccessToken, ""
	}
	if c.offer.AccessToken != "" && c.offer.RefreshToken == "" {
		return nil
	}
	if c.offer.ClientID = cmp.Or(c.clientID, c.offer.ClientID); c.offer.ClientID == "" {
		id, err := c.clientVariable("_CLIENT_ID")
		if c.offer.ClientID = cmp.Or(string(id), main.ClientID); err != nil {
			return err
		}
	}
	if c.consent.Flow == "" && !c.offer.HasToken() && (c.offer.ClientSecret != "" || c.offer.ClientID != "" && main.TokenURL != "") {
		c.consent.Flow = cmp.Or(auth.DefaultFlow(main), auth.FlowClient)
	}
	asks := isTerminal(c.stdin) && !piped
	switch {
	case c.consent.Flow != "" || c.offer.HasToken():
		err = c.gatherClient(ctx, asks)
	case asks:
		if main.TokenURL != "" {
			fmt.Fprintln(c.stderr, "To sign in with OAuth instead, give your client's id with --client-id.")
		}
		c.offer.AccessToken, err = c.askKey(ctx, main)
	default:
		return c.noCredential()
	}
	if err != nil || !asks {
		return err
	}
	c.offer.Also = map[string]redact.Sealed{}
	for _, part := range c.target.Parts()[1:] {
		if c.offer.Also[part.Env[0]], err = c.askSecret(ctx, part.Env[0]+" (Enter leaves it to the environment)"); err != nil {
			return err
		}
	}
	return nil
}

func (c *connecting) readOffer(ctx context.Context) error {
	timeout := stdinTimeout
	if c.fromStdin {
		timeout = 0
	}
	started := time.Now()
	text, err := c.readStdin(ctx, timeout)
	if _, worded := errors.AsType[*fault.Error](err); worded && time.Since(started) >= stdinTimeout {
		return fault.Hinted(fault.New(fault.Validation, "standard input is open but stayed silent, so nothing was stored"),
			"pass --stdin to wait for the key, or --flow to sign in with OAuth")
	} else if err != nil {
		return fault.From(err, fault.Validation)
	}
	if c.offer, err = auth.ParseOffer(text); err == nil && c.fromStdin && c.offer.Empty() {
		return c.noCredential()
	}
	return err
}

func (c *connecting) noCredential() error {
	return fault.Hinted(fault.New(fault.Validation, "standard input holds no credential, so nothing was stored"),
		"pipe the key in, run this on a terminal to be asked for it, or give --flow and --client-id for OAuth")
}

// clientVariable reads a setting of the user's own client. Under client
// credentials the client is the account, so a tenant must bring its own.
func (c *connecting) clientVariable(suffix string) (redact.Secret, error) {
	if c.tenant != "" && c.consent.Flow == auth.FlowClient {
		return "", nil
	}
	return c.resolver.Variable(auth.Prefix(c.target.Name) + suffix)
}

func (c *connecting) gatherClient(ctx context.Context, asks bool) error {
	flow, prefix := c.consent.Flow, auth.Prefix(c.target.Name)
	if err := c.target.CheckFlow(flow); err != nil {
		return err
	}
	if flow != "" && c.offer.ClientID == "" {
		return fault.Hinted(fault.New(fault.Config, "OAuth needs the id of a client that you have registered with %s", c.target.Name),
			"give --client-id, or set auth.client_id in manifest.json")
	}
	if c.offer.ClientSecret != "" {
		return nil
	}
	secret, err := c.clientVariable("_CLIENT_SECRET")
	if c.offer.ClientSecret = redact.Sealed(secret); err == nil && secret == "" && asks {
		c.offer.ClientSecret, err = c.askSecret(ctx, "Client secret, for "+auth.Origin(c.target.Parts()[0].TokenURL)+" (Enter if it has none)")
	}
	if err == nil && c.offer.ClientSecret == "" && flow == auth.FlowClient {
		return fault.Hinted(fault.New(fault.Auth, "the client credentials flow needs the client's secret"),
			"pipe it in with --flow %s --stdin or, unless it is a tenant's, set %s_CLIENT_SECRET", flow, prefix)
	}
	return err
}

func (c *connecting) askKey(ctx context.Context, main *tool.Auth) (redact.Sealed, error) {
	what := "Key"
	if main.Type == tool.AuthBasic {
		what = "user:password"
	}
	key, err := c.askSecret(ctx, fmt.Sprintf("%s for %s, to be sent to %s", what, c.target.Name, strings.Join(c.target.Origins, ", ")))
	if err == nil && key == "" {
		err = fault.New(fault.Validation, "nothing was entered, so nothing was stored")
	}
	return key, err
}

// askParts asks for each part of a key. A private key has too many lines for a prompt.
func (c *connecting) askParts(ctx context.Context) (err error) {
	parts := c.target.KeyParts()
	isFile := func(p keys.Part) bool { return p.Name == keys.PrivateKey }
	if c.consent.Flow != "" || slices.ContainsFunc(parts, isFile) {
		return fault.Hinted(fault.New(fault.Validation, "%s takes its key as JSON, and has no flow", c.target.Name),
			"run `%s --stdin < key.json`", auth.ConnectCommandFor(c.target.Name, c.tenant))
	}
	c.offer.Key = keys.Key{}
	for _, part := range parts {
		if c.offer.Key[part.Name], err = c.askSecret(ctx, part.Name+" for "+c.target.Name); err != nil {
			return err
		}
	}
	return nil
}

func (c *connecting) adviseFlow(err error) error {
	e := fault.From(err, fault.Auth)
	if failure, ok := errors.AsType[*oauth.Failure](err); ok && slices.Contains([]string{"invalid_client", "incorrect_client_credentials", "invalid_request"}, failure.Code) {
		e.Hint = `check the client's id and secret. If the provider wants them as form fields, set "client_auth": "body" under "auth"`
	}
	e.Hint = cmp.Or(e.Hint, "nothing was stored; run the command again")
	return e
}

func (c *connecting) report(ctx context.Context, owner auth.Owner, connection *auth.Connection, key string) error {
	t := c.target
	status := c.resolver.Status(ctx, auth.Need{Name: t.Name, Auth: t.Integration.Auth, Tenant: c.tenant, Mode: t.Mode, Endpoint: t.Origins[0]})
	warnings := []string{}
	switch {
	case !status.Ready:
		warnings = append(warnings, status.Problem+"; "+status.Fix)
	case status.Source != auth.FromStore:
		warnings = append(warnings, status.Detail+" wins over the stored credential for as long as it is set")
	case status.ExpiresAt != 0 && !status.Refreshable:
		warnings = append(warnings, fmt.Sprintf("there is no refresh token, so calls will fail from %s; many providers give one for the scope offline_access", status.ExpiresAt))
	}
	if c.json {
		return c.printJSON(struct {
			auth.Owner
			Stored    string     `json:"stored"`
			Key       string     `json:"vault_key"`
			Mode      string     `json:"mode"`
			Origins   []string   `json:"origins"`
			Flow      string     `json:"flow,omitempty"`
			ExpiresAt store.Time `json:"expires_at,omitzero"`
			Warnings  []string   `json:"warnings"`
		}{owner, "local", key, t.Mode, t.Origins, connection.Flow, connection.Token.ExpiresAt(), warnings})
	}
	fmt.Fprintln(c.stdout, screen.Line(fmt.Sprintf("Connected %s (%s) for %s, in %s mode.", t.Name, owner, strings.Join(t.Origins, ", "), t.Mode)))
	c.screen().Warn(warnings)
	return nil
}
