package link

import (
	"context"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
)

// siteField is the name under which a form gives the customer's site.
const siteField = "site"

// Form is what a link's page asks. It says nothing of any other tenant, nor of who the link is for.
type Form struct {
	// Provider is the integration's name, and App the host to which the browser goes back.
	Provider, App string
	// Site is the host of a site that the app has given.
	Site        string
	AsksForSite bool
	// Fields is empty if the customer goes on to consent at the provider.
	Fields []auth.Field
}

// Next is where a browser goes after a step: to URL, or else it is shown Code.
type Next struct {
	URL, Code string
	// Failure, for the server's log, is why the link has ended with no credential.
	Failure error
}

// Open returns a link's form. It changes nothing.
func (l *Links) Open(ctx context.Context, secret string) (*Form, error) {
	p, err := l.find(ctx, byAddress, secret)
	if err != nil {
		return nil, err
	}
	t, err := l.target(ctx, p)
	if err != nil {
		return nil, err
	}
	f := &Form{Provider: t.Name, App: hostOf(p.ReturnTo), Site: hostOf(t.Site.BaseURL), AsksForSite: p.asksForSite(t)}
	if !p.OAuth {
		f.Fields = t.Fields()
	}
	return f, nil
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Host
}

// Submit takes a form's answers. After an error the link is as it was, so the customer can mend them.
func (l *Links) Submit(ctx context.Context, secret string, answers url.Values) (Next, error) {
	p, err := l.find(ctx, byAddress, secret)
	if err != nil {
		return Next{}, err
	}
	t, err := l.target(ctx, p)
	if err == nil && p.asksForSite(t) {
		t, err = atTyped(t, p.Tenant, answers.Get(siteField))
	}
	if err != nil {
		return Next{}, err
	}
	if p.Site = t.Site.BaseURL; p.OAuth {
		return l.askConsent(ctx, secret, p, t)
	}
	offer, err := t.OfferFrom(answers)
	if err != nil {
		return Next{}, err
	}
	return l.obtain(ctx, p, t, offer, auth.Consent{Flow: t.UnattendedFlow(offer)})
}

// atTyped reads a site as people give it: with no scheme, or as the address of whichever page they had open.
func atTyped(t *auth.Target, tenant, typed string) (*auth.Target, error) {
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	u, err := url.Parse(typed)
	if err != nil || u.Host == "" || u.User != nil {
		return nil, fault.New(fault.Validation, "the site must be an address such as acme.example.com")
	}
	origin := u.Scheme + "://" + u.Host
	for _, baseURL := range []string{origin, origin + u.EscapedPath()} { // the list may tell tenants apart by the path
		if at, err := t.At(tenant, baseURL); err == nil {
			return at, nil
		}
	}
	return nil, fault.New(fault.Validation, "%.200s is not a site that can be connected here", origin)
}

// askConsent leaves the link's address good, for a customer who comes back to mend the site.
func (l *Links) askConsent(ctx context.Context, secret string, p *progress, t *auth.Target) (Next, error) {
	offer := p.offer()
	if err := l.Credentials.AddClient(t, p.Tenant, auth.FlowCode, &offer); err != nil {
		return Next{}, err
	}
	asked, err := t.AskConsent(offer, p.consent())
	if err != nil {
		return Next{}, err
	}
	p.Verifier = redact.Sealed(asked.Verifier)
	return Next{URL: asked.URL}, l.advance(ctx, p, secrets{address: secret, state: asked.State})
}

func (p *progress) consent() auth.Consent {
	return auth.Consent{Flow: auth.FlowCode, Scopes: p.Scopes, RedirectURI: p.Server + CallbackPath}
}

// Callback takes a provider's answer, which ends the link: the app is told of a failure too.
func (l *Links) Callback(ctx context.Context, answer url.Values) (Next, error) {
	p, err := l.find(ctx, byState, answer.Get("state"))
	if err == nil {
		err = l.advance(ctx, p, secrets{}) // only one request spends the code, since its reuse can revoke the grant
	}
	if err != nil {
		return Next{}, err
	}
	next, err := l.redeem(ctx, p, answer)
	if err == nil {
		return next, nil
	}
	_ = l.remove(context.WithoutCancel(ctx), p) // no secret finds it any more, and it expires
	if p.ShowCode {
		return Next{}, err
	}
	reason := "failed"
	if answer.Get("error") == "access_denied" {
		reason = "access_denied"
	}
	return Next{URL: p.back("error", reason), Failure: err}, nil
}

func (l *Links) redeem(ctx context.Context, p *progress, answer url.Values) (Next, error) {
	t, err := l.Target(ctx, p.Name)
	if err == nil {
		t, err = t.At(p.Tenant, p.Site)
	}
	if err != nil {
		return Next{}, err
	}
	// A tenant's site could pass the browser on to another provider, to be sent that one's code (RFC 9207).
	if issuer := answer.Get("iss"); issuer != "" && t.OnSite(t.Parts()[0].TokenURL) && !t.OnSite(issuer) {
		return Next{}, fault.New(fault.Auth, "the answer came from another server than the one that was asked")
	}
	offer, consent := p.offer(), p.consent()
	if err := l.Credentials.AddClient(t, p.Tenant, auth.FlowCode, &offer); err != nil {
		return Next{}, err
	}
	consent.Answer = &oauth.Answer{Query: answer, Verifier: string(p.Verifier)}
	return l.obtain(ctx, p, t, offer, consent)
}

// obtain makes the connection, and keeps it with the link until the app confirms.
func (l *Links) obtain(ctx context.Context, p *progress, t *auth.Target, o auth.Offer, c auth.Consent) (Next, error) {
	x, err := l.Exchange(t, p.Tenant)
	if err != nil {
		return Next{}, err
	}
	p.Connection, err = t.Obtain(ctx, x, o, c)
	if err != nil {
		return Next{}, err
	}
	p.Provider = t.Name
	id := newSecret()
	if err := l.advance(context.WithoutCancel(ctx), p, secrets{confirmation: id}); err != nil {
		return Next{}, err
	}
	if p.ShowCode {
		return Next{Code: id}, nil
	}
	return Next{URL: p.back("link", id)}, nil
}

// back returns return_to with one more parameter, in place of any that the app could take for ours.
func (p *progress) back(name, value string) string {
	page, own, _ := strings.Cut(p.ReturnTo, "?")
	query, _ := url.ParseQuery(own) // what cannot be read is left out
	query.Del("link")
	query.Del("error")
	query.Set(name, value)
	return page + "?" + query.Encode()
}
