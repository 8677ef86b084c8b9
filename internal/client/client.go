package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/simulation"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/retry"
)

const (
	// A server that cannot take a request is tried for this long, and one that may have taken a call for longer.
	briefRetries = 2 * time.Second
	longRetries  = 20 * time.Second
	answerLimit  = time.Minute
)

// Options configure a Client. They are as in errand.Options.
type Options struct {
	Server, Token, Home string
	Transport           http.RoundTripper
}

// Client is a service.Backend that talks to one server. It is safe for concurrent use.
type Client struct {
	server    session.Server
	token     redact.Secret
	home      string
	transport http.RoundTripper
	closed    atomic.Bool
	// simulation is what the server must have too. simulates means that it is known to check that.
	simulation simulation.Settings
	simulates  atomic.Bool
	// simulated means that the last reply had the header Simulated.
	simulated atomic.Bool
}

// New checks the address and opens nothing.
func New(o Options) (_ *Client, err error) {
	c := &Client{transport: o.Transport}
	if c.transport == nil {
		c.transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64,
			IdleConnTimeout: 4 * time.Second,
		}
	}
	c.home, err = home.Locate(o.Home)
	if err == nil {
		c.simulation, err = simulation.FromEnv()
	}
	if err == nil {
		c.server, err = session.ParseServer(o.Server)
	}
	if err == nil {
		c.token, err = session.ParseToken("the token", o.Token)
	}
	return c, err
}

// Private implements service.Backend.
func (c *Client) Private() []string { return []string{c.home} }

// Close releases the connections. Nothing is sent afterwards.
func (c *Client) Close() error {
	c.closed.Store(true)
	(&http.Client{Transport: c.transport}).CloseIdleConnections()
	return nil
}

// tryFailure is a try that brought no answer.
type tryFailure struct {
	*fault.Error
	// doubt means that the server may have acted on the request.
	doubt bool
	// final means that another try would not help.
	final bool
}

func final(err error) *tryFailure {
	return &tryFailure{Error: fault.From(err, fault.Internal), final: true}
}

// send makes one request. It follows no redirect, so the token goes nowhere else.
func (c *Client) send(
	ctx context.Context, method, path string, header http.Header, body io.Reader,
) (*http.Response, *tryFailure) {
	if s := c.checkSimulation(ctx); s != nil {
		if closer, ok := body.(io.Closer); ok {
			closer.Close()
		}
		return nil, s
	}
	return c.sendUnchecked(ctx, method, path, header, body)
}

func (c *Client) sendUnchecked(
	ctx context.Context, method, path string, header http.Header, body io.Reader,
) (*http.Response, *tryFailure) {
	if c.closed.Load() {
		return nil, final(fault.New(fault.Config, "the client of %s has been closed", c.server.URL))
	}
	token, err := c.token, error(nil)
	if token == "" {
		token, err = session.Token(ctx, c.home, c.server)
	}
	if err != nil {
		return nil, final(err)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.server.URL+path, body)
	if err != nil {
		return nil, final(err)
	}
	req.Header = header
	header.Set("Authorization", "Bearer "+string(token))
	header.Set("User-Agent", "errand")
	if c.simulation.Active() {
		header.Set(Simulation, c.simulation.Values().Encode())
	}
	resp, sent, err := retry.SendOnce(c.transport, req)
	if err != nil {
		return nil, c.broken(err, sent)
	}
	c.simulated.Store(resp.Header.Get(Simulated) != "")
	if resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), header.Get("Accept")) {
		return resp, nil
	}
	defer resp.Body.Close()
	var refusal fault.Error
	if resp.Header.Get(Mark) != "" && json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&refusal) == nil &&
		refusal.Category != "" {
		return nil, &tryFailure{Error: &refusal, final: resp.StatusCode != http.StatusServiceUnavailable}
	}
	if resp.StatusCode >= 500 || resp.Header.Get(Mark) != "" { // a proxy cannot say how far the request got
		return nil, c.broken(fmt.Errorf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode)), true)
	}
	return nil, final(fault.Hinted(fault.New(fault.Config, "%s answered %d %s, which is no answer of errand-server's",
		c.server.URL, resp.StatusCode, http.StatusText(resp.StatusCode)),
		"check ERRAND_URL, and the limits of any proxy in front of the server"))
}

func (c *Client) broken(err error, sent bool) *tryFailure {
	e := fault.New(fault.Network, "the server %s cannot be reached: %w", c.server.URL, err)
	e.Retryable = true
	if sent {
		e = fault.New(fault.Network, "the connection to the server %s was lost: %w", c.server.URL, err)
	}
	return &tryFailure{Error: fault.Hinted(e, "check ERRAND_URL, and that the server is ready"), doubt: sent}
}

// pause waits before try n+1, and reports whether there is to be one.
func pause(ctx context.Context, n int, until time.Time) bool {
	delay := min(25*time.Millisecond<<min(n, 10), 500*time.Millisecond)
	return !time.Now().Add(delay).After(until) && wait.For(ctx, delay)
}
