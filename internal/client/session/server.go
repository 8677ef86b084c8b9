// Package session is the client's side of signing in to errand-server: it
// gives the bearer token for a server, and keeps a person's session.
package session

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

// WhoamiPath is the route that names the caller, or whose 401 says how to sign in.
const WhoamiPath = "/v1/whoami"

// Server is the address of an errand-server that is safe to send a token to.
type Server struct {
	// URL has no slash at its end.
	URL string
	// Origin is the scheme, host and port, in one spelling.
	Origin string
}

// Address returns the server that the environment names, or "".
func Address() string { return strings.TrimSpace(os.Getenv("ERRAND_URL")) }

// ParseServer takes HTTPS, or plain HTTP on loopback.
func ParseServer(address string) (Server, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	// The address is not quoted, since it may hold a password.
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil ||
		u.RawQuery != "" || u.Fragment != "" {
		e := fault.New(fault.Config, "the server's address must be an https:// URL with no user, query or fragment")
		return Server{}, fault.Hinted(e,
			"set ERRAND_URL to one like https://errand.example.com")
	}
	if !Private(u.String()) {
		return Server{}, fault.Hinted(fault.New(fault.Config, "a token is not sent over plain HTTP to %s", u.Host),
			"use https://; plain HTTP is for this machine only")
	}
	usual := map[string]string{"https": "443", "http": "80"}[u.Scheme]
	host := strings.TrimSuffix(net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), usual)), ":"+usual)
	origin := u.Scheme + "://" + host
	return Server{URL: origin + strings.TrimRight(u.EscapedPath(), "/"), Origin: origin}, nil
}

// Private reports whether what is sent to an address is hidden from the network.
func Private(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http" && project.Loopback(u.Host))
}
