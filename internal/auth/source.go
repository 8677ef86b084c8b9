package auth

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
)

// The sources, in the order in which they are tried. They are part of `auth status --json`.
const (
	FromEnvironment = "environment"
	FromStore       = "store"
	FromDotenv      = "dotenv"
	FromCommand     = "command"
)

// source is a place that has one part of a credential.
type source struct {
	kind string
	auth *tool.Auth
	// main is false for a part under "also".
	main     bool
	variable string
	// secret is empty for a helper, until it has run.
	secret redact.Secret
	// printed is a helper's output, and key the parts of a credential that has several.
	printed    redact.Secret
	key        keys.Key
	owner      Owner
	connection *Connection
}

func (s *source) String() string {
	switch s.kind {
	case FromEnvironment:
		return "the environment variable " + s.variable
	case FromDotenv:
		return s.variable + " in .env"
	case FromCommand:
		return "the command `" + s.auth.Command.String() + "`"
	}
	return "the store (" + s.owner.String() + ")"
}

func (s *source) advice(n Need) string {
	fix := "replace it"
	switch s.kind {
	case FromStore:
		fix = "run `" + s.connection.reconnect(s.owner) + "`"
	case FromCommand:
		fix = "sign in to that program again"
	}
	return "the provider refused the credential from " + s.String() + "; " + fix +
		`, or check "auth" for ` + n.Name + " in manifest.json"
}

// search is one look for one part. It runs no helper and renews nothing.
type search struct {
	*Resolver
	need Need
	auth *tool.Auth
	main bool
	// passed is why a source that has something was passed over.
	passed *fault.Error
}

type finder func(context.Context) (*source, error)

func (s *search) finders() []finder {
	if s.need.Tenant != "" {
		return []finder{s.inStore}
	}
	if hasParts(s.auth) {
		return []finder{s.partsInEnvironment, s.inStore, s.partsInDotenv, s.inCommand}
	}
	return []finder{s.inEnvironment, s.inStore, s.inDotenv, s.inCommand}
}

// first returns the source that wins, or else what is missing. One that cannot
// be read is an error: the next might belong to another account.
func (r *Resolver) first(
	ctx context.Context, n Need, a *tool.Auth, main bool,
) (found *source, missing *fault.Error, err error) {
	if err := r.checkVariables(Variables(n.Name, a)); err != nil {
		return nil, nil, err
	}
	s := &search{Resolver: r, need: n, auth: a, main: main}
	for _, find := range s.finders() {
		if found, err := find(ctx); found != nil || err != nil {
			return found, nil, err
		}
	}
	return nil, s.missing(), nil
}

// checkVariables stands where variables are read, since a bundle can name one as well as the manifest.
func (r *Resolver) checkVariables(names []string) error {
	own := r.OwnVariables()
	for _, name := range names {
		if tool.Reserved(name) || slices.ContainsFunc(own, func(o string) bool { return strings.EqualFold(name, o) }) {
			return fault.Hinted(fault.New(fault.Config, "%s is errand's own secret, and is sent to no provider", name),
				"name another variable as auth.env in manifest.json")
		}
	}
	return nil
}

func (s *search) missing() *fault.Error {
	if s.passed != nil {
		return s.passed
	}
	owner := Owner{Tenant: s.need.Tenant, Name: s.need.Name}
	connect := owner.command("connect")
	if s.need.Auth != nil && s.need.Auth.Apart {
		return s.missingApart(connect)
	}
	what := "credential"
	if s.auth.Type == keys.TLS {
		what = "client certificate"
	}
	if s.need.Tenant != "" {
		return owner.lacks(what)
	}
	e := fault.Hinted(fault.New(fault.Auth, "there is no %s for %s", what, s.need.Name),
		"%s, or run `%s`", supplyHint(s.need.Name, s.auth), connect)
	if s.auth.ProviderSlug != "" {
		e.Message += ", and a connection made with Swytchcode does not carry over"
		if s.auth.Type == tool.AuthOAuth2 && s.auth.TokenURL == "" {
			e.Hint += ` and give an access token; to sign in and renew it, first add your own OAuth app's ` +
				`token_url, authorization_url and client_id to "auth" in manifest.json`
		}
	}
	return e
}

func (s *search) missingApart(connect string) *fault.Error {
	var names []string
	for _, part := range placements(s.need.Auth) {
		names = append(names, part.Env[0])
	}
	e := fault.New(fault.Auth, "this tool does not take the usual credential for %s, but %s",
		s.need.Name, strings.Join(names, " and "))
	if s.need.Tenant != "" {
		return fault.Hinted(e, "give each under \"also\" in the JSON for `%s`", connect)
	}
	return fault.Hinted(e, "set each as a variable, or give it under \"also\" in the JSON for `%s`", connect)
}

func (s *search) found(kind, variable string, secret redact.Secret) *source {
	return &source{kind: kind, auth: s.auth, main: s.main, variable: variable, secret: secret}
}

func (s *search) inEnvironment(context.Context) (*source, error) {
	for _, name := range Variables(s.need.Name, s.auth) {
		if secret := strings.TrimSpace(os.Getenv(name)); secret != "" {
			return s.found(FromEnvironment, name, redact.Secret(secret)), nil
		}
	}
	return nil, nil
}

func (s *search) inStore(ctx context.Context) (*source, error) {
	owner, err := s.Owner(ctx, s.need.Name, s.need.Tenant)
	if err != nil {
		return nil, err
	}
	rec, err := s.read(ctx, owner)
	if rec == nil {
		return nil, err
	}
	c := rec.find(s.need)
	if c == nil {
		s.passed = rec.elsewhere(s.need)
		return nil, nil
	}
	found := s.storedPart(c)
	if found == nil {
		return nil, nil
	}
	found.owner, found.connection = owner, c
	return found, nil
}

func (s *search) inDotenv(context.Context) (*source, error) {
	name, secret, err := s.fromDotenv(Variables(s.need.Name, s.auth))
	if e, ok := errors.AsType[*fault.Error](err); ok && name == "" && s.need.optional() {
		s.passed = e // newToken program's file must not stop a call that needs nothing from it
		return nil, nil
	}
	if secret == "" {
		return nil, err
	}
	return s.found(FromDotenv, name, secret), nil
}

// fromDotenv returns the first of these variables that has a value.
func (r *Resolver) fromDotenv(names []string) (name string, secret redact.Secret, err error) {
	path := filepath.Join(r.root, ".env")
	// Python projects have a folder of this name, and a pipe could block for ever.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", "", nil
	}
	file, err := r.dotenv.Get()
	if err != nil {
		return "", "", fault.Hinted(fault.New(fault.Config, "%s cannot be used: %w", path, err),
			"mend that file, or set %s in the environment", names[0])
	}
	for _, name := range names {
		v := file[name]
		if v.Err != nil {
			return name, "", fault.Hinted(fault.New(fault.Config, "%s:%d: the value of %s %w", path, v.Line,
				name, v.Err),
				"mend that line")
		}
		if text := strings.TrimSpace(string(v.Text)); text != "" {
			return name, redact.Secret(text), nil
		}
	}
	return "", "", nil
}

// Variable returns a setting of an OAuth client, from the environment or .env.
// One of errand's own secrets reads as unset.
func (r *Resolver) Variable(name string) (redact.Secret, error) {
	if tool.Reserved(name) {
		return "", nil
	}
	if value := strings.TrimSpace(os.Getenv(name)); value != "" {
		return redact.Secret(value), nil
	}
	_, value, err := r.fromDotenv([]string{name})
	return value, err
}

func (s *search) inCommand(ctx context.Context) (*source, error) {
	if len(s.auth.Command) == 0 {
		return nil, nil
	}
	chosen, err := s.choices(ctx)
	if err != nil {
		return nil, err
	}
	if !chosen.allows(s.need, s.auth.Command) {
		s.passed = fault.Hinted(fault.New(fault.Auth,
			"this project gets the credential for %s from the command `%s` and sends it to %s, which you have "+
				"not allowed",
			s.need.Name, s.auth.Command, Origin(s.need.Endpoint)),
			"if you trust both, run `errand auth allow %s`", shellWord(s.need.Name))
		return nil, nil
	}
	return s.found(FromCommand, "", ""), nil
}
