package access

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/store"
)

const (
	// A key that the provider has withdrawn is trusted for no longer than this, unless the provider is down.
	rediscover = time.Hour
	// Anyone can send a token that needs the provider to be asked, so it is asked no more often than this.
	askEvery = time.Second

	signInAgain = "run `errand login`, or sign in to the console again"
)

// provider is the team's OpenID provider. It is first asked when someone needs
// it, so that services go on working while it is down.
type provider struct {
	*settings

	mu      sync.Mutex
	known   *discovered
	failure error
	due     time.Time
	asking  chan struct{} // closed when the answer is in
}

type discovered struct {
	*session.Provider
	keys *oidc.RemoteKeySet
}

// describe makes a caller wait only while nothing is known.
func (p *provider) describe(ctx context.Context) (*discovered, error) {
	p.mu.Lock()
	if p.asking == nil && !time.Now().Before(p.due) {
		p.asking = make(chan struct{})
		go p.ask()
	}
	known, asking := p.known, p.asking
	p.mu.Unlock()
	if known == nil && asking != nil {
		select {
		case <-asking:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil {
		return nil, p.failure
	}
	return p.known, nil
}

func (p *provider) ask() {
	found, err := session.Discover(context.Background(), p.issuer)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure, p.due = err, time.Now().Add(askEvery); err == nil {
		keys := oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client(&paced{})), found.KeysURL)
		p.known, p.due = &discovered{found, keys}, time.Now().Add(rediscover)
	}
	close(p.asking)
	p.asking = nil
}

func client(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: 10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// paced spaces the requests for keys. It waits and does not refuse, so a token under a new key is never turned away.
type paced struct {
	mu   sync.Mutex
	next time.Time
}

func (p *paced) RoundTrip(req *http.Request) (*http.Response, error) {
	p.mu.Lock()
	time.Sleep(time.Until(p.next))
	p.next = time.Now().Add(askEvery)
	p.mu.Unlock()
	return http.DefaultTransport.RoundTrip(req)
}

// keyCheck tells keys that could not be fetched from a bad signature, which the verifier's error does not.
type keyCheck struct {
	keys      *oidc.RemoteKeySet
	unfetched error
}

func (k *keyCheck) VerifySignature(ctx context.Context, jwt string) ([]byte, error) {
	payload, err := k.keys.VerifySignature(ctx, jwt)
	k.unfetched = errors.Unwrap(err)
	return payload, err
}

// verify checks an ID token's signature, issuer, audience and expiry, and its
// nonce if one is given. An error that is not a refusal is the provider's.
func (p *provider) verify(ctx context.Context, raw, clientID, nonce string) (person, error) {
	d, err := p.describe(ctx)
	if err != nil {
		return person{}, err
	}
	keys := &keyCheck{keys: d.keys}
	// A shared secret, or none, is no proof of the provider.
	algorithms := slices.DeleteFunc(slices.Clone(d.Algorithms), func(name string) bool {
		return name == "none" || strings.HasPrefix(name, "HS")
	})
	config := &oidc.Config{ClientID: clientID, SupportedSigningAlgs: algorithms}
	token, err := oidc.NewVerifier(p.issuer, keys, config).Verify(ctx, raw)
	if _, late := errors.AsType[*oidc.TokenExpiredError](err); late {
		return person{}, refused(signInAgain, "the OpenID token has expired")
	}
	var claims exactClaims
	switch {
	case keys.unfetched != nil:
		return person{}, keys.unfetched
	case err != nil || token.Claims(&claims) != nil || token.Subject == "",
		claims["azp"] != nil && claims["azp"] != clientID:
		return person{}, refused(signInAgain, "the token is not an ID token that %s issued to the client %s", p.issuer,
			clientID)
	case nonce != "" && token.Nonce != nonce:
		return person{}, refused(signInAgain, "the provider's answer belongs to another sign-in")
	}
	who := p.personIn(claims)
	who.expires = store.Time(token.Expiry.UnixMilli())
	return who, nil
}

// exactClaims keeps every digit of a number, which may be a tenant's id.
type exactClaims map[string]any

func (c *exactClaims) UnmarshalJSON(text []byte) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	return d.Decode((*map[string]any)(c))
}
