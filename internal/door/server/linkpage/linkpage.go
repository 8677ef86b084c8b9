// Package linkpage is what a customer's browser sees of a connect link. A link's secret is all that admits it.
package linkpage

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/link"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/fault"
)

//go:embed page.html
var pageTemplate string

// There is no form-action, since browsers hold the redirects to the provider and to the app to it.
const contentPolicy = "default-src 'none'; style-src 'nonce-%s'; base-uri 'none'; frame-ancestors 'none'"

// maxForm has room for the largest credential with every byte escaped.
const maxForm = 4 * auth.MaxSecret

type pages struct {
	links    *link.Links
	log      *slog.Logger
	template *template.Template
}

// page has a Form, a Code, or only a Problem.
type page struct {
	*link.Form
	Code, Problem, Nonce string
	// Typed has the earlier answers, of which the template shows only those that are no secret.
	Typed url.Values
}

// Routes returns the handlers by ServeMux pattern.
func Routes(links *link.Links, log *slog.Logger) map[string]http.HandlerFunc {
	p := pages{links, log, template.Must(template.New("").Parse(pageTemplate))}
	return map[string]http.HandlerFunc{
		"GET " + link.PagePath + "{secret}":  p.open,
		"POST " + link.PagePath + "{secret}": p.submit,
		"GET " + link.CallbackPath:           p.callback,
	}
}

func (p pages) open(w http.ResponseWriter, r *http.Request) {
	form, err := p.links.Open(r.Context(), r.PathValue("secret"))
	if err != nil {
		p.fail(w, page{}, err)
		return
	}
	p.show(w, http.StatusOK, page{Form: form})
}

func (p pages) submit(w http.ResponseWriter, r *http.Request) {
	form, err := p.links.Open(r.Context(), r.PathValue("secret"))
	if r.Body = http.MaxBytesReader(w, r.Body, maxForm); err == nil && r.ParseForm() != nil {
		err = fault.New(fault.Validation, "the answers cannot be read, or are larger than %d KiB", auth.MaxSecret>>10)
	}
	var next link.Next
	if err == nil {
		next, err = p.links.Submit(r.Context(), r.PathValue("secret"), r.PostForm)
	}
	if err != nil {
		p.fail(w, page{Form: form, Typed: r.PostForm}, err)
		return
	}
	p.goOn(w, next)
}

func (p pages) callback(w http.ResponseWriter, r *http.Request) {
	next, err := p.links.Callback(r.Context(), r.URL.Query())
	if err != nil {
		p.fail(w, page{}, err)
		return
	}
	p.goOn(w, next)
}

func (p pages) goOn(w http.ResponseWriter, next link.Next) {
	if next.Failure != nil {
		p.log.Warn("a connect link failed", "error", next.Failure.Error())
	}
	if next.URL == "" {
		p.show(w, http.StatusOK, page{Code: next.Code})
		return
	}
	keepPrivate(w)
	w.Header().Set("Location", next.URL)
	w.WriteHeader(http.StatusSeeOther)
}

// fail tells a customer what they can mend. The rest names the server's files and hosts, and goes to its log.
func (p pages) fail(w http.ResponseWriter, shown page, err error) {
	switch e := fault.From(err, fault.Internal); {
	case errors.Is(err, link.ErrGone):
		p.show(w, http.StatusGone, page{Problem: e.Message + ". Go back to the app for a new one"})
	case e.Category == fault.Validation, errors.Is(err, oauth.ErrNotGranted), refusedByProvider(err):
		shown.Problem = e.Message
		p.show(w, http.StatusBadRequest, shown)
	default:
		p.log.Error("a connect link failed", "error", e.Message)
		shown.Problem = "this could not be done just now. Try again, or go back to the app"
		p.show(w, http.StatusServiceUnavailable, shown)
	}
}

func refusedByProvider(err error) bool {
	_, answered := errors.AsType[*oauth.Failure](err)
	return answered && fault.Is(err, fault.Auth)
}

// keepPrivate keeps the secret in the address from caches, and from the sites that the browser goes on to.
func keepPrivate(w http.ResponseWriter) {
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
}

func (p pages) show(w http.ResponseWriter, status int, shown page) {
	shown.Nonce = rand.Text()
	keepPrivate(w)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(contentPolicy, shown.Nonce))
	w.WriteHeader(status)
	_ = p.template.Execute(w, shown) // the browser has gone
}
