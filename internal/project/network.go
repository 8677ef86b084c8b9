package project

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Network is permissions.network in tooling.json: the hosts that calls may
// reach. Nil allows any, and an empty list none.
type Network []string

// DecodeValue reads a list of hosts, each perhaps with a port or a leading "*.".
func (n *Network) DecodeValue(v any, path string) error {
	var hosts []string
	if err := doc.Decode(v, &hosts, path); err != nil {
		return err
	}
	for at, host := range hosts {
		host = strings.ToLower(strings.TrimSpace(host))
		host = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(host, "https://"), "http://"), "/")
		if rest := strings.TrimPrefix(host, "*."); host != "*" && (rest == "" || strings.ContainsAny(rest, "*/@?# ")) {
			return fmt.Errorf("%s[%d] must be a host such as api.example.com, *.example.com or localhost:8080", path,
				at)
		}
		hosts[at] = host
	}
	*n = hosts
	return nil
}

// Allows reports whether a request may go to u.
func (n Network) Allows(u *url.URL) bool {
	name := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return n == nil || slices.ContainsFunc(n, func(host string) bool {
		if h, p, err := net.SplitHostPort(host); err == nil && p == port {
			host = h
		}
		domain, wild := strings.CutPrefix(host, "*")
		return wild && strings.HasSuffix(name, domain) || strings.Trim(host, "[]") == name
	})
}

// Check refuses an endpoint whose host is not allowed.
func (n Network) Check(endpoint string) error {
	if n == nil || strings.HasPrefix(endpoint, tool.Stdio) { // where a process connects to is not errand's to see
		return nil
	}
	u, err := ParseEndpoint(endpoint)
	if err != nil {
		return fault.New(fault.Config, "the endpoint %w", err)
	}
	if !n.Allows(u) {
		return fault.Hinted(fault.New(fault.PolicyDenied,
			"blocked by permissions.network in tooling.json, which does not list %s", u.Host),
			"add %q to that list, or change the endpoint in manifest.json", u.Hostname())
	}
	return nil
}
