package auth

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/auth/clientcert"
	"github.com/errand/errand/internal/auth/dotenv"
	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/store"
)

// Need describes the credential that a call wants.
type Need struct {
	Name string     // the provider's, as in <NAME>_API_KEY
	Auth *tool.Auth // nil if the manifest says nothing
	// Optional lets the call go without one.
	Optional bool
	// Given returns the caller's own value at a place, which wins. It may be nil.
	Given func(in, name string) (string, bool)
	// Tenant, if set, limits the search to what was stored for that end user.
	Tenant string
	// Mode and Endpoint say where the credential would go.
	Mode, Endpoint string
	// BaseURL is that of the tenant's Site for Integration, which is its key in the manifest.
	Integration, BaseURL string
	// Entry says where a key may be sent for a token. It may be nil.
	Entry *project.Integration
}

func (n Need) optional() bool { return n.Optional || n.Auth == nil }

// Resolver finds the credentials of one project. It is safe for concurrent use.
type Resolver struct {
	// Workspace, if set, replaces $ERRAND_WORKSPACE and the project's choice.
	Workspace string
	// OwnVariables names the project's variables that hold secrets of errand's own, such as a webhook's URL.
	OwnVariables func() []string

	db      *store.DB
	root    string
	project string // its name in the store
	storage vault.Storage
	vault   *vault.Vault[record]
	dotenv  *project.File[dotenv.File]
	helpers helpers

	certificates clientcert.Pool
}

// New returns the resolver for the project at root, with its credentials
// under home or in a team's store.
// It reads nothing yet.
func New(db *store.DB, home, root string) *Resolver {
	storage, keys := vault.For(db, home)
	return &Resolver{
		db: db, root: root, project: db.Project(root), storage: storage, vault: vault.New[record](storage, keys),
		dotenv:       project.NewFile(filepath.Join(root, ".env"), dotenv.Parse),
		OwnVariables: func() []string { return nil },
	}
}

// Resolve returns the credential for a call, or an error that says how to
// supply it. A token that is due is renewed through x.
func (r *Resolver) Resolve(ctx context.Context, n Need, x *oauth.Exchange) (*Credential, error) {
	return r.resolve(ctx, n, x, &Credential{})
}

// Replace is Resolve after the provider has refused a credential. It returns
// nil if there is nothing new to try.
func (r *Resolver) Replace(ctx context.Context, n Need, x *oauth.Exchange, refused *Credential) (*Credential, error) {
	if len(refused.from) == 0 {
		return nil, nil
	}
	r.Distrust(refused)
	c, err := r.resolve(ctx, n, x, refused)
	if err != nil || len(c.parts) == 0 {
		return nil, err
	}
	// Some servers answer a refresh with the same token, made good again.
	if slices.Equal(c.parts, refused.parts) && (c.connection() == nil || c.connection().same(refused.connection())) {
		return nil, nil
	}
	return c, nil
}

// Distrust makes the next call ask a helper again for what the provider has refused.
func (r *Resolver) Distrust(refused *Credential) {
	for _, s := range refused.from {
		if s.kind == FromCommand {
			r.helpers.forget(s.auth.Command, s.printed)
		}
	}
}

func (r *Resolver) resolve(ctx context.Context, n Need, x *oauth.Exchange, refused *Credential) (*Credential, error) {
	c := Given(n)
	// Every part is found before any is fetched, so that a call that cannot go spends no token.
	for i, a := range wanted(n.Auth) {
		if c.hasGiven(a) {
			continue
		}
		s, missing, err := r.first(ctx, n, a, i == 0 && !a.Apart)
		switch {
		case err != nil:
			return nil, err
		case s != nil:
			c.from = append(c.from, s)
		case !n.optional():
			return nil, missing
		case c.advice == "":
			c.advice = "no credential was sent: " + missing.Message + "; " + missing.Hint
		}
	}
	x, err := r.takeCertificate(c, x)
	if err != nil {
		return nil, err
	}
	for i, s := range c.from {
		if err := r.fetch(ctx, n, x, s, c, refused); err != nil {
			return nil, err
		}
		if s.auth.Type != tool.AuthSigV4 {
			c.add(s.auth, s.secret)
		} else if err := c.addSigner(n, s); err != nil {
			return nil, err
		}
		c.secrets = append(c.secrets, s.key.Secrets()...)
		if s.connection != nil {
			c.secrets = append(c.secrets, s.connection.secrets()...)
		}
		if i == 0 && c.Source == "" {
			c.Source, c.advice = s.String(), s.advice(n)
		}
	}
	if c.Account = c.fingerprint(); c.connection() != nil {
		c.Account = cmp.Or(c.connection().Account, c.Account)
	}
	return c, nil
}

// fetch does what a source needs to give its secret: a helper is run, and a token renewed.
func (r *Resolver) fetch(
	ctx context.Context, n Need, x *oauth.Exchange, s *source, c, refused *Credential,
) (err error) {
	if s.kind == FromCommand {
		s.printed, err = r.helpers.get(ctx, r.root, s.auth, r.OwnVariables())
		if s.secret = s.printed; err == nil && s.auth.Keyed() {
			s.key, err = s.keyFrom(s.printed)
		}
	}
	switch {
	case err != nil, s.auth.Type == tool.AuthSigV4:
		return err
	case s.kind == FromStore && s.main:
		s.connection, err = r.current(ctx, n, x, s, s.connection.same(refused.connection()))
	case s.auth.Keyed():
		s.connection, err = r.mintedBy(ctx, n, x, s, c, refused)
	}
	if err == nil && s.main && s.connection != nil {
		s.secret = s.connection.secret(s.auth, true)
	}
	if err == nil && strings.ContainsFunc(string(s.secret), unicode.IsControl) {
		err = fault.Hinted(fault.New(fault.Auth, "%s holds a line break or another control character", s),
			"set it to the key alone")
	}
	return err
}

// connection returns the stored connection that gave the main secret, or nil.
func (c *Credential) connection() *Connection {
	if len(c.from) == 0 || !c.from[0].main {
		return nil
	}
	return c.from[0].connection
}

// Given returns the credentials that the caller put in the arguments: at the
// integration's own places, or in a header that always holds one.
func Given(n Need) *Credential {
	c := &Credential{}
	if n.Given == nil {
		return c
	}
	look := func(place request.Extra) {
		if value, ok := n.Given(place.In, place.Name); ok && !c.has(place) {
			c.addGiven(place, value)
			c.Source = "the call's arguments"
			c.advice = "the provider refused the credential in the call's arguments; replace it, or leave it out"
		}
	}
	for _, a := range placements(n.Auth) {
		place, _ := placeOf(a)
		look(place)
	}
	for _, name := range []string{"Authorization", "Proxy-Authorization", "X-Api-Key", "Api-Key"} {
		look(request.Extra{In: tool.InHeader, Name: name})
	}
	return c
}

// hasGiven reports whether the call's arguments have a value at a's place.
func (c *Credential) hasGiven(a *tool.Auth) bool {
	place, _ := placeOf(a)
	return a.Type != keys.TLS && c.has(place)
}

func (c *Credential) has(place request.Extra) bool {
	return slices.ContainsFunc(c.parts, func(p part) bool {
		return p.in == place.In && strings.EqualFold(p.name, place.Name)
	})
}

// Variables lists the environment variables that may hold a provider's credential.
func Variables(provider string, a *tool.Auth) []string {
	if a != nil && len(a.Env) > 0 {
		return a.Env
	}
	if hasParts(a) {
		return PartVariables(provider, a)
	}
	name := Prefix(provider)
	if usual := slices.DeleteFunc([]string{name + "_API_KEY", name + "_TOKEN"}, tool.Reserved); len(usual) > 0 {
		return usual
	}
	return []string{"API_KEY_" + name}
}

// Prefix returns what a provider's variables start with.
func Prefix(provider string) string { return tool.VariableName(provider) }
