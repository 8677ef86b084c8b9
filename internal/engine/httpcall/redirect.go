package httpcall

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

const maxRedirects = 10

// follow returns the request that a redirect asks for, or why it is not made.
func (a *attempt) follow(from *http.Request, r *engine.Reply, hop int) (*http.Request, *engine.AttemptFailure) {
	keepsMethod := r.Status == http.StatusTemporaryRedirect || r.Status == http.StatusPermanentRedirect
	to, err := from.URL.Parse(r.Header.Get("Location"))
	refuse := func(why string) (*http.Request, *engine.AttemptFailure) {
		where := ""
		if err == nil && r.Header.Get("Location") != "" {
			where = " to " + origin(to) + to.EscapedPath()
		}
		e := fault.New(fault.ProviderRejected, "the provider answered %s%s, which was not followed: %s",
			a.statusText(r), where, why)
		f := &engine.AttemptFailure{Reply: r, Reason: a.statusText(r)}
		f.Err = fault.Hinted(e, "if the API has moved, change its endpoint in manifest.json")
		if !keepsMethod { // a 307 or 308 says that nothing was done here, but a 301 or 302 may come after the work
			f.Arrival = engine.Maybe
		}
		return nil, f
	}
	safeMethod := tool.DefaultEffect(from.Method) == tool.EffectRead
	// A GET that writes is treated as a POST is, until a 303 has said that the write is done.
	writingGET := safeMethod && a.Writes() && (hop == 0 || a.Applied == nil)
	resends := (!safeMethod || writingGET) && r.Status != http.StatusSeeOther
	switch {
	case err != nil || r.Header.Get("Location") == "" || to.Scheme != "https" && to.Scheme != "http":
		return refuse("it names no HTTP address")
	case hop >= maxRedirects:
		return refuse("there were too many redirects")
	case resends && !keepsMethod && writingGET:
		return refuse("this " + from.Method + " is a write, and could take effect twice")
	case resends && writingGET && origin(to) != origin(a.wire.URL):
		return refuse("it would take the write to another origin")
	case resends && !keepsMethod:
		return refuse("it would turn the " + from.Method + " into a GET")
	case resends && origin(to) != origin(a.wire.URL):
		return refuse("it would take the request's body to another origin")
	case project.Loopback(to.Host) && !project.Loopback(a.wire.URL.Host):
		return refuse("it leads to this machine")
	case to.Scheme == "http" && !project.Loopback(to.Host) && !a.Entry.Integration.AllowHTTP:
		return refuse("it is plain HTTP")
	case !a.Entry.Network.Allows(to):
		return refuse("permissions.network in tooling.json does not list its host")
	}
	r.Discard()
	next, err := a.wire.Request(from.Context())
	if err != nil {
		return nil, &engine.AttemptFailure{Err: fault.From(err, fault.Validation)}
	}
	if !resends {
		next.Body, next.GetBody, next.ContentLength = nil, nil, 0
		next.Header.Del("Content-Type")
		if next.Method != http.MethodHead {
			next.Method = http.MethodGet
		}
	}
	to.User, next.URL, next.Host = nil, to, ""
	// Once a chain has left the origin, the other side chooses where it goes next.
	if origin(to) == origin(a.wire.URL) && (hop == 0 || !a.leftOrigin) {
		a.leftOrigin = false
		a.keepQueryCredential(to)
		return next, nil
	}
	a.leftOrigin = true
	if !a.stripCredentials(next) {
		return refuse("its address holds the credential")
	}
	return next.WithContext(a.RedirectContext(next.Context())), nil
}

func (a *attempt) keepQueryCredential(to *url.URL) {
	for _, extra := range a.Credential() {
		if extra.In == tool.InQuery && !to.Query().Has(extra.Name) {
			to.RawQuery = strings.TrimPrefix(to.RawQuery+"&"+url.Values{extra.Name: {extra.Value}}.Encode(), "&")
		}
	}
}

// stripCredentials leaves only the headers that are known to hold no secret,
// and reports whether the address is free of one too.
func (a *attempt) stripCredentials(req *http.Request) bool {
	header := http.Header{}
	for _, name := range []string{"Accept", "Accept-Language", "Range", "User-Agent"} {
		if values := req.Header[name]; values != nil {
			header[name] = values
		}
	}
	req.Header = header
	// Servers often copy the query into a redirect. The rest of it may be signed, so it is not re-encoded.
	var kept []string
	for pair := range strings.SplitSeq(req.URL.RawQuery, "&") {
		if !a.holdsCredential(pair) {
			kept = append(kept, pair)
		}
	}
	req.URL.RawQuery = strings.Join(kept, "&")
	return a.Secrets.String(req.URL.String()) == req.URL.String()
}

func (a *attempt) holdsCredential(pair string) bool {
	values, _ := url.ParseQuery(pair) // an unreadable pair is still searched as text
	for _, extra := range a.Credential() {
		if values.Get(extra.Name) == extra.Value {
			return true
		}
	}
	return a.Secrets.String(pair) != pair
}

func origin(u *url.URL) string { return auth.Origin(u.String()) }
