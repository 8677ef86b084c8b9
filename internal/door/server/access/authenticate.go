package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tokens"
)

// MCPPrefix starts a token that an MCP client has got by OAuth. Authenticate takes none.
const MCPPrefix = tokens.Prefix + "mcp_"

const (
	noToken     = "the request has no bearer token"
	askForToken = "set ERRAND_TOKEN to a token from `errand-server token create`"
	reload      = "reload the page to sign in again"
	itsProvider = "its OpenID provider"
)

// Options configures an Authenticator.
type Options struct {
	DB *store.DB
	// Environ gives the ERRAND_OIDC_* settings, as os.Environ does. With none, only service tokens are taken.
	Environ []string
	// Console is the path at which a browser lands after signing in. The default is "/".
	Console string
	// OnOutage, if set, is told why a request got a 503, which a caller who is not yet known is not.
	OnOutage func(error)
}

// Authenticator finds the Principal of a request. It is safe for concurrent use.
type Authenticator struct {
	db        *store.DB
	provider  *provider // nil if there is none
	challenge session.Challenge
	console   string
	page      Page
	onOutage  func(error)
}

// New checks the settings. It opens neither the store nor a connection.
func New(o Options) (*Authenticator, error) {
	s, err := readSettings(o.Environ)
	if err != nil {
		return nil, err
	}
	a := &Authenticator{db: o.DB, console: cmp.Or(o.Console, "/"), page: NewPage(signInText), onOutage: o.OnOutage}
	if s != nil {
		a.provider = &provider{settings: s}
		a.challenge = session.Challenge{Issuer: s.issuer, ClientID: s.cliClientID, Scopes: s.scopes}
	}
	return a, nil
}

// Authenticate returns who made r. The error is a *fault.Error: Auth for a 401,
// and anything else for a 503. Refuse writes either.
func (a *Authenticator) Authenticate(r *http.Request) (Principal, error) {
	// A token that is refused never falls back to the cookie.
	if token, ok := Bearer(r); ok {
		return a.bearer(r.Context(), token)
	}
	secret := readCookie(r, sessionCookie)
	if secret == "" {
		return Principal{}, a.anonymous()
	}
	if err := sameOrigin(r); err != nil {
		return Principal{}, err
	}
	return a.Find(r.Context(), func(tx *store.Tx) (Principal, error) { return a.sessionHolder(tx, secret) })
}

func (a *Authenticator) anonymous() error {
	if a.provider != nil {
		return refused("run `errand login`, or "+askForToken, noToken)
	}
	return refused(askForToken, noToken)
}

// Bearer returns the request's token. Another scheme, such as Basic, is a proxy's affair.
func Bearer(r *http.Request) (token string, ok bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

func (a *Authenticator) bearer(ctx context.Context, token string) (Principal, error) {
	if a.provider == nil || strings.HasPrefix(token, tokens.Prefix) || strings.Count(token, ".") != 2 {
		return a.service(ctx, token)
	}
	_, p, err := a.person(ctx, token, a.provider.cliClientID, "")
	return p, err
}

func (a *Authenticator) service(ctx context.Context, token string) (Principal, error) {
	switch {
	case strings.HasPrefix(token, MCPPrefix):
		return Principal{}, refused(askForToken, "the token was issued for /mcp, and is good nowhere else")
	case !strings.HasPrefix(token, tokens.Prefix):
		return Principal{}, refused(askForToken, "the token is not one of this server's, which start with %s",
			tokens.Prefix)
	}
	return a.Find(ctx, func(tx *store.Tx) (Principal, error) { return tokenHolder(tx, tokens.Hash(token)) })
}

// person returns who an ID token names, if they have a role.
func (a *Authenticator) person(ctx context.Context, idToken, clientID, nonce string) (person, Principal, error) {
	who, err := a.provider.verify(ctx, idToken, clientID, nonce)
	if err != nil {
		if !isRefusal(err) {
			err = a.outage(itsProvider, err)
		}
		return who, Principal{}, err
	}
	p, err := a.provider.principal(who)
	return who, p, err
}

// Find reads a principal from the store. Its error is as that of Authenticate.
func (a *Authenticator) Find(ctx context.Context, find func(*store.Tx) (Principal, error)) (p Principal, err error) {
	err = a.db.Look(ctx, func(tx *store.Tx) error {
		p, err = find(tx)
		return err
	})
	if err != nil && !isRefusal(err) {
		return Principal{}, a.outage("its store", err)
	}
	return p, err
}

// Require passes on only the requests that have a principal, which From then
// gives. Refusing a browser shows it the sign-in page.
func (a *Authenticator) Require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p, err := a.Authenticate(r)
		if err != nil {
			a.Refuse(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(With(r.Context(), p)))
	})
}

// Refuse answers with an error of Authenticate.
func (a *Authenticator) Refuse(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusUnauthorized
	if isRefusal(err) {
		w.Header().Set("WWW-Authenticate", a.challengeFor(r).String())
	} else {
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "1")
	}
	if WantsPage(r) {
		a.ShowSignIn(w, r, status, err)
		return
	}
	reply(w, status, fault.From(err, fault.Internal))
}

// MetadataPath is where MCP's resource describes itself, as RFC 9728 has it.
const MetadataPath = "/.well-known/oauth-protected-resource/mcp"

func (a *Authenticator) challengeFor(r *http.Request) session.Challenge {
	c := a.challenge
	switch {
	case r.URL.Path == "/mcp":
		c.Metadata = a.Origin(r) + MetadataPath
	case r.URL.Path == session.WhoamiPath && a.provider != nil:
		c.ClientSecret = a.provider.cliSecret
	}
	return c
}

// Routes returns whoami and the browser's sign-in, by ServeMux pattern. Mount
// them as they are, outside Require: each makes its own checks.
func (a *Authenticator) Routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET " + session.WhoamiPath: a.Require(http.HandlerFunc(whoami)),
		"POST " + loginPath:         a.orRefuse(a.signIn),
		"GET " + callbackPath:       a.orRefuse(a.callback),
		"POST " + logoutPath:        a.orRefuse(a.signOut),
	}
}

func (a *Authenticator) orRefuse(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			a.Refuse(w, r, err)
		}
	}
}

func whoami(w http.ResponseWriter, r *http.Request) { reply(w, http.StatusOK, From(r.Context())) }

func reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // the caller has gone
}

func refused(hint, format string, args ...any) *fault.Error {
	return fault.Hinted(fault.New(fault.Auth, format, args...), "%s", hint)
}

func isRefusal(err error) bool {
	e, ok := errors.AsType[*fault.Error](err)
	return ok && e.Category == fault.Auth
}

// outage keeps the cause, which can name hosts and users, from a caller who is not yet known.
func (a *Authenticator) outage(what string, cause error) error {
	if a.onOutage != nil && !errors.Is(cause, context.Canceled) {
		a.onOutage(cause)
	}
	e := fault.New(fault.Internal, "the server cannot tell who you are, since %s is not available", what)
	e.Retryable = true
	return fault.Hinted(e, "try again shortly; the server's log has the cause")
}
