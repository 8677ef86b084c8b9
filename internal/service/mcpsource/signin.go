package mcpsource

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// listSignedIn lists with the credential that a call would use, and signs in if the server asks for that.
func (m Importer) listSignedIn(ctx context.Context, s *source) (*doc.Object, error) {
	tools, challenge, err := m.listAsACall(ctx, s)
	if !refused(err) || !auth.SignsIn(s.integration) {
		return tools, err
	}
	if s.useOAuth() { // another project may have signed in
		if _, err := m.Project.Init(ctx, ""); err != nil {
			return nil, err
		}
		if err := m.resolve(s); err != nil {
			return nil, err
		}
		if tools, _, err := m.listAsACall(ctx, s); !refused(err) {
			return tools, err
		}
	}
	if m.DryRun {
		e := fault.New(fault.Auth, "it wants a person to sign in, and a dry run stores no token")
		return nil, fault.Hinted(e, "import it without --dry-run, which enables no tool")
	}
	if m.Consent.Show == nil {
		return nil, fault.Hinted(fault.New(fault.Auth, "it wants a person to sign in"), "run the command on a terminal")
	}
	if _, err := m.signIn(ctx, s, "", challenge); err != nil {
		return nil, err
	}
	tools, _, err = m.listAsACall(ctx, s)
	if refused(err) {
		return nil, fault.Hinted(fault.From(err, fault.Auth),
			"it refused the new token; run the command again to sign in")
	}
	return tools, err
}

func refused(err error) bool {
	return fault.Is(err, fault.Auth)
}

func (m Importer) listAsACall(ctx context.Context, s *source) (*doc.Object, http.Header, error) {
	credential := &auth.Credential{}
	if a := s.integration.Auth; a != nil && a.Type != tool.AuthNone {
		x, err := m.TokenExchange(s.integration, "")
		if err != nil {
			return nil, nil, err
		}
		if credential, err = m.Credentials.Resolve(ctx, s.need(), x); err != nil {
			return nil, nil, err
		}
	}
	return m.list(ctx, s, credential)
}

// useOAuth has a server that is sent no credential be sent a token, and reports whether that is a change.
// Its variable is not the provider's usual one, which holds a key for another API.
func (s *source) useOAuth() bool {
	if a := s.integration.Auth; a != nil && a.Type != tool.AuthNone {
		return false
	}
	s.settings.Set("auth", tree(tool.Auth{Type: tool.AuthOAuth2, Env: []string{auth.Prefix(s.name) + "_MCP_TOKEN"}}))
	policy := doc.Clone(s.integration.ExecutionPolicy).(*doc.Object)
	policy.Set("on_401", "refresh_and_retry")
	s.settings.Set("execution_policy", policy)
	return true
}

// SignIn signs in to one of the project's servers, for a tenant or for none, and stores the tokens.
func (m Importer) SignIn(ctx context.Context, i *project.Integration, tenant string) (*auth.Connection, error) {
	s, err := m.imported(i)
	if err != nil {
		return nil, err
	}
	connection, err := m.signIn(ctx, s, tenant, nil)
	if err != nil || !s.useOAuth() {
		return connection, err
	}
	return connection, m.Project.Edit(context.WithoutCancel(ctx), func(e *project.Edit) error {
		manifest, err := e.Object(project.ManifestFile)
		for field, value := range s.settings.All() {
			if err == nil {
				manifest.Ensure(i.Key).Set(field, value)
			}
		}
		return err
	})
}

func (m Importer) signIn(
	ctx context.Context, s *source, tenant string, challenge http.Header,
) (*auth.Connection, error) {
	if challenge == nil {
		_, challenge, _ = m.list(ctx, s, &auth.Credential{}) // with none, the usual addresses are tried
	}
	address, _, err := s.server(&auth.Credential{}).Address()
	if err != nil {
		return nil, err
	}
	owner, err := m.Credentials.Owner(ctx, s.name, tenant)
	if err != nil {
		return nil, err
	}
	client, err := m.client(ctx, s, owner)
	if err != nil {
		return nil, err
	}
	x, err := m.TokenExchange(s.integration, tenant)
	if err != nil {
		return nil, err
	}
	if _, err := m.Credentials.Prepare(ctx); err != nil {
		return nil, err
	}
	c := &auth.Connection{Mode: s.mode, Origins: []string{auth.Origin(s.endpoint)}, Client: client, Flow: auth.FlowCode}
	redirect := cmp.Or(m.Consent.RedirectURI, cmp.Or(s.integration.Auth, &tool.Auth{}).RedirectURI)
	c.Token, err = x.SignIn(ctx, client, oauth.Protected{URL: address, Challenge: challenge}, redirect, m.Consent.Show)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), fault.Hinted(fault.From(err, fault.Auth), "if the server takes a key, "+
			"give it to `errand get --mcp` with --header. If it needs a client that you registered, give --client-id"))
	}
	// A grant that has been given is kept, even if the user has just interrupted.
	return c, m.Credentials.Connect(context.WithoutCancel(ctx), owner, c)
}

// client returns what the user has said of their client. It asks again for the scopes that were granted before.
func (m Importer) client(ctx context.Context, s *source, owner auth.Owner) (*oauth.Client, error) {
	set, prefix := cmp.Or(s.integration.Auth, &tool.Auth{}), auth.Prefix(s.name)+"_MCP"
	c := &oauth.Client{Scopes: slices.Concat(set.Scopes, m.Consent.Scopes)}
	if before, _ := m.Credentials.Connected(ctx, owner, s.need()); before != nil && before.Client != nil {
		c.Scopes = append(c.Scopes, before.Client.Scopes...) // a damaged one is about to be replaced
	}
	id, err := m.Credentials.Variable(prefix + "_CLIENT_ID")
	c.ID = cmp.Or(m.ClientID, string(id), set.ClientID)
	if c.ID == "" || err != nil {
		return c, err
	}
	secret, err := m.Credentials.Variable(prefix + "_CLIENT_SECRET")
	c.Secret = redact.Sealed(secret)
	return c, err
}
