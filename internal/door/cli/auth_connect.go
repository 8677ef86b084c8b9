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
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/service/mcpsource"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/internal/text/screen"
)

// connecting is one run of `auth connect`.
type connecting struct {
	*app
	ownerFlags
	consent              auth.Consent
	clientID, baseURL    string
	fromStdin, noBrowser bool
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
	flags.BoolVar(&c.fromStdin, "stdin", false,
		"read the credential from standard input; with --flow, a bare one is the client's secret")
	flags.StringVar(&c.baseURL, "base-url", "", "the `URL` of the tenant's own site, which must match tenant_endpoints")
	flags.StringVar(&c.consent.Flow, "flow", "", "the OAuth `flow`: code, device or client-credentials")
	flags.StringVar(&c.clientID, "client-id", "", "the OAuth client's `id` (default: auth.client_id)")
	flags.StringSliceVar(&c.consent.Scopes, "scope", nil, "a `scope` to ask for (default: auth.scopes)")
	flags.StringVar(&c.consent.RedirectURI, "redirect-uri", "",
		"the loopback `URL` that the client has registered (default: /callback on a free port of 127.0.0.1)")
	flags.BoolVar(&c.noBrowser, "no-browser", false, "print the address to visit, and do not open it")
	return cmd
}

func (c *connecting) run(cmd *cobra.Command, name string) error {
	ctx, flows := cmd.Context(), []string{auth.FlowCode, auth.FlowDevice, auth.FlowClient}
	if flow := c.consent.Flow; flow != "" && !slices.Contains(flows, flow) {
		return fault.New(fault.Validation, "--flow must be one of %s, not %q%s", strings.Join(flows, ", "), flow,
			fault.DidYouMean(flow, flows))
	}
	if err := notEmpty(cmd, "base-url"); err != nil {
		return err
	}
	c.consent.Show = func(prompt oauth.Prompt) { c.showPrompt(prompt, !c.noBrowser) }
	connect, stored := c.connectHere, "local"
	if c.server != nil {
		connect, stored = c.connectOnServer, "server"
	}
	done, err := connect(ctx, name)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(struct {
			service.Connected
			Stored string `json:"stored"`
		}{done, stored})
	}
	c.printConnected(done)
	return nil
}

func (a *app) printConnected(done service.Connected) {
	fmt.Fprintln(a.stdout, screen.Line(fmt.Sprintf("Connected %s (%s) for %s, in %s mode.", done.Name, done.Owner,
		strings.Join(done.Origins, ", "), done.Mode)))
	a.screen().Warn(done.Warnings)
}

func (c *connecting) connectHere(ctx context.Context, name string) (service.Connected, error) {
	if _, _, err := c.credentials(c.workspace, false); err != nil {
		return service.Connected{}, err
	}
	connector, err := c.local.Connector(ctx, name, c.tenant)
	if err != nil {
		return service.Connected{}, err
	}
	if auth.SignsIn(connector.Target.Integration) && !c.fromStdin {
		return c.signInToServer(ctx, connector)
	}
	offer, err := c.readOffer(ctx)
	if err != nil {
		return service.Connected{}, err
	}
	if connector.Consent = c.consent; c.asks() {
		connector.Ask = func(question string) (redact.Sealed, error) { return c.askSecret(ctx, question) }
	}
	return connector.Connect(ctx, offer)
}

func (c *connecting) asks() bool { return isTerminal(c.stdin) && !c.fromStdin }

// readOffer returns what standard input and the flags give.
func (c *connecting) readOffer(ctx context.Context) (offer auth.Offer, err error) {
	if c.fromStdin || !isTerminal(c.stdin) && c.consent.Flow == "" {
		if offer, err = c.readPipe(ctx); err != nil {
			return offer, err
		}
	}
	if c.baseURL != "" && offer.BaseURL != "" && c.baseURL != offer.BaseURL {
		return offer, fault.New(fault.Validation, "--base-url and the JSON's base_url differ; give one of them")
	}
	offer.ClientID, offer.BaseURL = cmp.Or(c.clientID, offer.ClientID), cmp.Or(c.baseURL, offer.BaseURL)
	return offer, nil
}

func (c *connecting) readPipe(ctx context.Context) (auth.Offer, error) {
	timeout := stdinTimeout
	if c.fromStdin {
		timeout = 0
	}
	started := time.Now()
	text, err := c.readStdin(ctx, timeout)
	if _, worded := errors.AsType[*fault.Error](err); worded && time.Since(started) >= stdinTimeout {
		e := fault.New(fault.Validation, "standard input is open but stayed silent, so nothing was stored")
		return auth.Offer{}, fault.Hinted(e, "pass --stdin to wait for the key, or --flow to sign in with OAuth")
	} else if err != nil {
		return auth.Offer{}, fault.From(err, fault.Validation)
	}
	offer, err := auth.ParseOfferLeniently(text)
	if offer.Unknown != nil && (err != nil || c.server != nil) { // a server would not be shown it
		return offer, offer.Unknown
	}
	if err == nil && c.fromStdin && offer.Empty() {
		return offer, service.NoCredential()
	}
	return offer, err
}

// signInToServer is `auth connect` for an MCP server that says itself where its tokens come from.
func (c *connecting) signInToServer(ctx context.Context, to *service.Connector) (done service.Connected, err error) {
	if c.baseURL != "" {
		return done, fault.Hinted(fault.New(fault.Validation, "--base-url cannot be used to sign in to an MCP server"),
			"give its token with --stdin")
	}
	if to.Target, err = to.Target.At(c.tenant, ""); err != nil {
		return done, err
	}
	m := mcpsource.Importer{Service: c.local, Consent: c.consent, ClientID: c.clientID}
	connection, err := m.SignIn(ctx, to.Target.Integration, c.tenant)
	if err != nil {
		return done, err
	}
	to.Target.Integration = cmp.Or(m.Existing(to.Target.Name), to.Target.Integration) // its "auth" may be new
	return to.Report(ctx, connection), nil
}
