// Repos is a small web app whose customers each connect their own Gitea server. docs/tenants.md explains it.
// It has errand-server's address and an app token, and never sees a customer's credential.
package main

import (
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"html/template"
	"log"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/errand/errand"
)

const integration = "gitea"

//go:embed page.html
var pageTemplate string

// customer stands for a row of your own database.
type customer struct {
	Password string `json:"password"`
	// A server of their own has an OAuth client of its own. With none, the link's page asks for a token.
	// With no site, it asks for that too.
	Site         string `json:"site"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
}

type app struct {
	errand    *errand.Runtime
	url       string
	customers map[string]customer
	sessions  sync.Map // cookie → customer's name
	page      *template.Template
}

// view is what the page shows.
type view struct {
	Tenant, Problem string
	// Connect means that the customer has no connection that works.
	Connect bool
	Repos   []struct {
		Name string `json:"full_name"`
		URL  string `json:"html_url"`
	}
	// Key is new for each form, so that sending a form twice makes one repository.
	Key string
}

func main() {
	listen := flag.String("listen", "127.0.0.1:3000", "the `address` to serve")
	file := flag.String("customers", "customers.json", "the `file` of customers, by name")
	flag.Parse()
	a := &app{url: "http://" + *listen, page: template.Must(template.New("").Parse(pageTemplate))}
	text, err := os.ReadFile(*file)
	if err == nil {
		err = json.Unmarshal(text, &a.customers)
	}
	if err == nil {
		a.errand, err = errand.Open(errand.Options{}) // ERRAND_URL and ERRAND_TOKEN
	}
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /signin", a.signIn)
	mux.Handle("GET /{$}", a.signedIn(a.home))
	mux.Handle("POST /connect", a.signedIn(a.connect))
	mux.Handle("GET /connected", a.signedIn(a.connected))
	mux.Handle("POST /repos", a.signedIn(a.create))
	mux.Handle("POST /disconnect", a.signedIn(a.disconnect))
	server := &http.Server{Addr: *listen, Handler: new(http.CrossOriginProtection).Handler(mux)}
	server.ReadHeaderTimeout = 10 * time.Second
	log.Println("open", a.url)
	log.Fatal(server.ListenAndServe())
}

// signIn stands for your own sign-in.
func (a *app) signIn(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("name")
	want := a.customers[name].Password
	if want == "" || subtle.ConstantTimeCompare([]byte(want), []byte(r.FormValue("password"))) != 1 {
		a.show(w, view{Problem: "That name and password do not match."})
		return
	}
	session := rand.Text()
	a.sessions.Store(session, name)
	// Lax, since the browser must bring it when a link sends it back here.
	http.SetCookie(w, &http.Cookie{Name: "repos", Value: session, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// signedIn gives a handler the tenant, which comes from the session and from nowhere else.
func (a *app) signedIn(serve func(w http.ResponseWriter, r *http.Request, tenant string) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var name any
		if cookie, err := r.Cookie("repos"); err == nil {
			name, _ = a.sessions.Load(cookie.Value)
		}
		tenant, ok := name.(string)
		if !ok {
			a.show(w, view{})
		} else if err := serve(w, r, tenant); mustConnect(err) {
			a.show(w, view{Tenant: tenant, Connect: true})
		} else if err != nil {
			a.show(w, view{Tenant: tenant, Problem: err.Error()})
		}
	}
}

// mustConnect reports whether a call failed because the tenant has no connection, or a broken one.
func mustConnect(err error) bool {
	e, ok := errors.AsType[*errand.Error](err)
	return ok && slices.Contains(e.Actions, errand.Action{Do: "connect", ID: integration})
}

func (a *app) home(w http.ResponseWriter, r *http.Request, tenant string) error {
	result, err := a.errand.Exec(r.Context(), errand.Request{Tool: "gitea.user_current_list_repos", Tenant: tenant})
	if err != nil {
		return err
	}
	v := view{Tenant: tenant, Key: rand.Text()}
	if err := json.Unmarshal(result.Data, &v.Repos); err != nil {
		return err
	}
	a.show(w, v)
	return nil
}

func (a *app) connect(w http.ResponseWriter, r *http.Request, tenant string) error {
	c := a.customers[tenant]
	link, err := a.errand.CreateLink(r.Context(), errand.LinkRequest{
		Tenant: tenant, Name: integration, ReturnTo: a.url + "/connected",
		BaseURL: c.Site, ClientID: c.ClientID, ClientSecret: c.ClientSecret,
	})
	if err == nil {
		http.Redirect(w, r, link.URL, http.StatusSeeOther)
	}
	return err
}

// connected is return_to. Nothing is stored until the app has said who came back.
func (a *app) connected(w http.ResponseWriter, r *http.Request, tenant string) error {
	if r.FormValue("link") == "" {
		return errors.New("your server did not grant access")
	}
	_, err := a.errand.ConfirmLink(r.Context(), r.FormValue("link"), tenant)
	return goHome(w, r, err)
}

func (a *app) create(w http.ResponseWriter, r *http.Request, tenant string) error {
	args, err := json.Marshal(map[string]any{"body": map[string]any{"name": r.FormValue("name"), "private": true}})
	if err == nil {
		_, err = a.errand.Exec(r.Context(), errand.Request{
			Tool: "gitea.create_current_user_repo", Tenant: tenant, Args: args, Key: r.FormValue("key"),
		})
	}
	return goHome(w, r, err)
}

func (a *app) disconnect(w http.ResponseWriter, r *http.Request, tenant string) error {
	_, err := a.errand.Disconnect(r.Context(), tenant, integration)
	return goHome(w, r, err)
}

func goHome(w http.ResponseWriter, r *http.Request, err error) error {
	if err == nil {
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
	return err
}

func (a *app) show(w http.ResponseWriter, v view) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_ = a.page.Execute(w, v) // the browser has gone
}
