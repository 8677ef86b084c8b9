package access

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/errand/errand/internal/tokens"
)

const (
	// AccountPath is the page that shows who is signed in.
	AccountPath  = "/auth/account"
	loginPath    = "/auth/login"
	callbackPath = "/auth/callback"
	logoutPath   = "/auth/logout"

	attemptLife = 10 * time.Minute
	maxForm     = 16 << 10
	// LongestNext is the longest address that outlasts a sign-in. With more, its cookie would pass 4 KiB.
	LongestNext = 2800
	startAgain  = "start again from the sign-in page"
)

// attempt is a sign-in that is away at the provider. It lives in a cookie, so
// that any replica can finish it, and a stranger cannot make the store grow.
type attempt struct{ seed, next string }

func (t attempt) state() string    { return tokens.Hash("state " + t.seed) }
func (t attempt) nonce() string    { return tokens.Hash("nonce " + t.seed) }
func (t attempt) verifier() string { return tokens.Hash("verifier " + t.seed) }

// attemptCookie differs for each attempt, so that two tabs can sign in at once.
func attemptCookie(state string) string { return "errand_signin_" + tokens.Hash(state)[:8] }

// signIn takes the sign-in page's form.
func (a *Authenticator) signIn(w http.ResponseWriter, r *http.Request) error {
	if err := sameOrigin(r); err != nil {
		return err
	}
	if secure(r) && strings.HasPrefix(r.Header.Get("Origin"), "http://") {
		// The browser would drop the cookie without a word.
		return refused("open the console at its https:// address",
			"signing in over plain HTTP works only on the server's own machine")
	}
	if r.Body = http.MaxBytesReader(w, r.Body, maxForm); r.ParseForm() != nil {
		return refused(startAgain, "the form cannot be read, or is over %d KiB", maxForm>>10)
	}
	next := a.landing(r.PostForm.Get("next"))
	if a.provider != nil && !r.PostForm.Has("token") {
		return a.sendToProvider(w, r, attempt{tokens.NewSecret(), next})
	}
	token := strings.TrimSpace(r.PostForm.Get("token"))
	if token == "" {
		return a.anonymous()
	}
	if _, err := a.service(r.Context(), token); err != nil {
		return err
	}
	if err := a.begin(w, r, nil, tokens.Hash(token)); err != nil {
		return err
	}
	SeeOther(w, next)
	return nil
}

// landing returns next if it is a page of this server, and otherwise the console.
func (a *Authenticator) landing(next string) string {
	// A browser reads a backslash as a slash, and drops a tab.
	odd := strings.ContainsFunc(next, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' })
	elsewhere := !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//")
	if odd || elsewhere || len(next) > LongestNext || strings.HasPrefix(next, "/auth/") && next != AccountPath {
		return a.console
	}
	return next
}

// SeeOther sends the address as it is, which http.Redirect would tidy, fragment and all.
func SeeOther(w http.ResponseWriter, address string) {
	w.Header().Set("Location", address)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusSeeOther)
}

func (a *Authenticator) sendToProvider(w http.ResponseWriter, r *http.Request, t attempt) error {
	config, err := a.codeFlow(r)
	if err != nil {
		return err
	}
	setCookie(w, r, attemptCookie(t.state()), t.seed+"."+base64.RawURLEncoding.EncodeToString([]byte(t.next)), attemptLife)
	options := []oauth2.AuthCodeOption{
		oauth2.S256ChallengeOption(t.verifier()), oauth2.SetAuthURLParam("nonce", t.nonce()),
	}
	if r.PostForm.Has("choose") { // or the provider would answer at once, with the account that was just refused
		prompt := "login"
		if a.provider.issuer == google {
			prompt = "select_account"
		}
		options = append(options, oauth2.SetAuthURLParam("prompt", prompt))
	}
	SeeOther(w, config.AuthCodeURL(t.state(), options...))
	return nil
}

func (a *Authenticator) codeFlow(r *http.Request) (*oauth2.Config, error) {
	p := a.provider
	d, err := p.describe(r.Context())
	if err != nil {
		return nil, a.outage(itsProvider, err)
	}
	// The provider takes only an address that is registered with it, so a false Host gains nothing.
	back := cmp.Or(p.redirectURL, a.Origin(r)+callbackPath)
	// Left to guess, the library would send a code twice.
	style := oauth2.AuthStyleInHeader
	if p.secret == "" || d.ClientAuth != nil && !slices.Contains(d.ClientAuth, "client_secret_basic") {
		style = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{
		ClientID: p.clientID, ClientSecret: string(p.secret), RedirectURL: back,
		Endpoint: oauth2.Endpoint{AuthURL: d.AuthURL, TokenURL: d.TokenURL, AuthStyle: style},
		Scopes:   slices.DeleteFunc(d.Scopes(p.scopes), func(scope string) bool { return scope == "offline_access" }),
	}, nil
}

// callback takes the provider's answer, but only in the browser that asked for it.
func (a *Authenticator) callback(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	name := attemptCookie(query.Get("state"))
	seed, encoded, _ := strings.Cut(readCookie(r, name), ".")
	next, err := base64.RawURLEncoding.DecodeString(encoded)
	t := attempt{seed, a.landing(string(next))}
	if a.provider == nil || seed == "" || err != nil || t.state() != query.Get("state") {
		return refused(startAgain, "this browser did not begin that sign-in, or it took over %d minutes",
			attemptLife/time.Minute)
	}
	if err := a.finish(w, r, t); err != nil { // the attempt stays, so that the page keeps its link when it is reloaded
		return unfinished{err, t.next}
	}
	setCookie(w, r, name, "", -time.Second)
	SeeOther(w, t.next)
	return nil
}

func (a *Authenticator) finish(w http.ResponseWriter, r *http.Request, t attempt) error {
	query := r.URL.Query()
	switch {
	case query.Get("error") == "access_denied":
		return refused(startAgain, "the sign-in was cancelled or denied at the provider (access_denied)")
	case query.Get("code") == "":
		return refused(startAgain, "the provider did not sign you in: %.100q", query.Get("error"))
	}
	config, err := a.codeFlow(r)
	if err != nil {
		return err
	}
	ctx := context.WithValue(r.Context(), oauth2.HTTPClient, client(http.DefaultTransport))
	token, err := config.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(t.verifier()))
	if e, answered := errors.AsType[*oauth2.RetrieveError](err); answered { // its text could quote the client's secret
		if e.Response.StatusCode < 500 {
			return refused(startAgain+"; if it happens again, check ERRAND_OIDC_CLIENT_ID and ERRAND_OIDC_CLIENT_SECRET",
				"the provider refused the code: %.100q", e.ErrorCode)
		}
		err = fmt.Errorf("%s answered %d", config.Endpoint.TokenURL, e.Response.StatusCode)
	}
	if err != nil {
		return a.outage(itsProvider, err)
	}
	raw, _ := token.Extra("id_token").(string)
	who, _, err := a.person(r.Context(), raw, a.provider.clientID, t.nonce())
	if err != nil {
		return err
	}
	return a.begin(w, r, &who, "")
}
