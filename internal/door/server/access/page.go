package access

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/fault"
)

var (
	//go:embed page.html
	frame string
	//go:embed signin.html
	signInText string
)

// There is no form-action, since browsers hold the redirects to and within the provider to it.
const contentPolicy = "default-src 'none'; img-src data:; style-src 'nonce-%s'; script-src 'nonce-%[1]s'; " +
	"base-uri 'none'; frame-ancestors 'none'"

// Page is one of the server's plain pages.
type Page struct{ template *template.Template }

// NewPage takes the text of the templates "title" and "main".
func NewPage(text string) Page { return Page{template.Must(template.New("").Parse(frame + text))} }

// Show answers with the page.
func (p Page) Show(w http.ResponseWriter, status int, data any) {
	nonce, h := rand.Text(), w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", fmt.Sprintf(contentPolicy, nonce))
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = p.template.ExecuteTemplate(w, "top", map[string]any{"Nonce": nonce, "Data": data}) // the browser has gone
}

// signInForm is what the sign-in page shows.
type signInForm struct {
	Problem, Hint, Next string
	// Provider is the issuer's host, if there is one.
	Provider string
	SignedIn bool
}

// unfinished is the error of a sign-in that was on its way to a page.
type unfinished struct {
	error
	next string
}

func (u unfinished) Unwrap() error { return u.error }

// WantsPage reports whether a person's browser made the request.
func WantsPage(r *http.Request) bool {
	return r.Header.Get("Authorization") == "" && strings.Contains(r.Header.Get("Accept"), "text/html")
}

// ShowSignIn answers with the sign-in page and the reason for it. It is the body of a refusal, so needs no open route.
func (a *Authenticator) ShowSignIn(w http.ResponseWriter, r *http.Request, status int, reason error) {
	e := fault.From(reason, fault.Internal)
	begun, _ := errors.AsType[unfinished](reason)
	f := signInForm{
		Next:     a.landing(cmp.Or(begun.next, r.PostForm.Get("next"), r.URL.RequestURI())),
		SignedIn: status == http.StatusForbidden,
	}
	if e.Message != noToken {
		f.Problem = e.Message
	}
	if e.Hint != askForToken && e.Hint != signInAgain && e.Hint != reload && e.Hint != startAgain { // the form does those
		f.Hint = e.Hint
	}
	if a.provider != nil {
		issuer, _ := url.Parse(a.provider.issuer) // New has checked it
		f.Provider = issuer.Host
	}
	a.page.Show(w, status, f)
}
