package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

const consentTimeout = 10 * time.Minute

// Prompt is what the user must do to grant access.
type Prompt struct {
	URL string `json:"url"`
	// UserCode is to be entered there, in the device flow.
	UserCode string `json:"user_code,omitempty"`
}

// ErrNotGranted is in the chain of the error for an answer that has no code.
var ErrNotGranted = errors.New("access was not granted")

// Asked is a request for consent, with PKCE. Its answer has State, and is redeemed with Verifier.
type Asked struct{ URL, State, Verifier string }

// Ask returns the page at which a user consents.
func (c *Client) Ask(authorizationURL, redirectURI string) (Asked, error) {
	page, err := url.Parse(authorizationURL)
	if err != nil {
		return Asked{}, fault.New(fault.Config, "authorization_url is not a URL")
	}
	state, verifier := rand.Text(), rand.Text()+rand.Text()
	challenge := sha256.Sum256([]byte(verifier))
	query := c.scoped(page.Query())
	for name, value := range map[string]string{
		"response_type": "code", "client_id": c.ID, "redirect_uri": redirectURI, "state": state,
		"code_challenge": base64.RawURLEncoding.EncodeToString(challenge[:]), "code_challenge_method": "S256",
	} {
		query.Set(name, value)
	}
	page.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return Asked{page.String(), state, verifier}, nil
}

// Answer is the query that a browser brought back, with the verifier of the request that its state names.
type Answer struct {
	Query    url.Values
	Verifier string
}

// Redeem spends an answer's code.
func (x *Exchange) Redeem(ctx context.Context, c *Client, redirectURI string, a Answer) (Token, error) {
	if err := checkGranted(a.Query); err != nil {
		return Token{}, err
	}
	return x.token(ctx, c, url.Values{
		"grant_type": {"authorization_code"}, "code": {a.Query.Get("code")}, "redirect_uri": {redirectURI},
		"code_verifier": {a.Verifier},
	}, singleUse)
}

func checkGranted(answer url.Values) error {
	if answer.Get("code") != "" {
		return nil
	}
	return fault.New(fault.Auth, "%w%s", ErrNotGranted,
		clip(detail(answer.Get("error"), answer.Get("error_description"))))
}

// AuthorizationCode runs that flow, and takes the redirect on loopback. An empty redirectURI is /callback on any
// free port.
func (x *Exchange) AuthorizationCode(
	ctx context.Context, c *Client, authorizationURL, redirectURI string, show func(Prompt),
) (Token, error) {
	listener, back, err := listen(redirectURI)
	if err != nil {
		return Token{}, err
	}
	defer listener.Close()
	asked, err := c.Ask(authorizationURL, back.String())
	if err != nil {
		return Token{}, err
	}
	answer, err := awaitAnswer(ctx, listener, back, asked, show)
	if err != nil {
		return Token{}, err
	}
	return x.Redeem(ctx, c, back.String(), Answer{answer, asked.Verifier})
}

// awaitAnswer sends the user to a page, and returns the query that the browser brings back.
func awaitAnswer(
	ctx context.Context, listener net.Listener, back *url.URL, asked Asked, show func(Prompt),
) (url.Values, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{
		Handler: callback(cmp.Or(back.Path, "/"), asked.State, answers), ReadHeaderTimeout: 10 * time.Second,
	}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	defer server.Close()
	show(Prompt{URL: asked.URL})
	select {
	case answer := <-answers:
		return answer, nil
	case <-time.After(consentTimeout):
		return nil, fault.New(fault.Auth, "the browser did not come back to %s within %d minutes", back,
			consentTimeout/time.Minute)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// listen returns the redirect's address with its port filled in.
func listen(redirectURI string) (net.Listener, *url.URL, error) {
	back, err := url.Parse(cmp.Or(redirectURI, "http://127.0.0.1:0/callback"))
	if err != nil || back.Scheme != "http" || !project.Loopback(back.Host) {
		return nil, nil, fault.New(fault.Config,
			"redirect_uri must be plain HTTP on this machine, such as http://127.0.0.1:8765/callback")
	}
	host := back.Hostname()
	if net.ParseIP(host) == nil {
		host = "127.0.0.1" // whatever the resolver makes of localhost
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, cmp.Or(back.Port(), "0")))
	if err != nil {
		return nil, nil, fault.Hinted(fault.New(fault.Config, "cannot listen for the redirect: %w", err),
			"free that port, or give another with --redirect-uri")
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	back.Host = net.JoinHostPort(back.Hostname(), port)
	return listener, back, nil
}

// callback passes on the first answer that has the state. Any page can make a
// browser call a local port, so the rest are refused without ending the wait.
func callback(path, state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path != path || subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(state)) != 1 {
			http.Error(w, "This is not the answer that errand is waiting for.", http.StatusBadRequest)
			return
		}
		const page = "errand has the provider's answer. Close this tab and return to the terminal.\n"
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		_, _ = io.WriteString(w, page)
		_ = http.NewResponseController(w).Flush() // before the server is closed; the answer counts either way
		select {
		case answers <- query:
		default:
		}
	}
}
