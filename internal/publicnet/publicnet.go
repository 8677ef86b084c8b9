// Package publicnet keeps a request to a stranger's address off private networks.
// The check is made as each connection is dialled, since a name can resolve to anything, and to something else next.
package publicnet

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/errand/errand/internal/fault"
)

type guardKey struct{}

// guard marks the requests of one context.
type guard struct {
	// proxied means that the latest goes through a proxy, which may be private and resolves the name itself.
	proxied atomic.Bool
}

// Only returns a context whose requests, redirects too, reach only public addresses through [Dial].
func Only(ctx context.Context) context.Context { return context.WithValue(ctx, guardKey{}, &guard{}) }

// Proxy is http.ProxyFromEnvironment, for a transport that has Dial.
func Proxy(r *http.Request) (*url.URL, error) {
	proxy, err := http.ProxyFromEnvironment(r)
	if g, ok := r.Context().Value(guardKey{}).(*guard); ok {
		g.proxied.Store(proxy != nil)
	}
	return proxy, err
}

// Dial is a transport's DialContext.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	if g, ok := ctx.Value(guardKey{}).(*guard); ok && !g.proxied.Load() {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			if to, err := netip.ParseAddrPort(resolved); err == nil && Has(to.Addr()) {
				return nil
			}
			return fault.Hinted(fault.New(fault.PolicyDenied, "not sent: %s leads to a private address", address),
				"if that is meant, name the host in tenant_endpoints with no wildcard")
		}
	}
	return dialer.DialContext(ctx, network, address)
}

// Has reports whether an address is on the public internet.
func Has(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	// Beyond what netip knows: "this network", carrier NAT (where some clouds keep their metadata), protocol
	// assignments, benchmarking, reserved, and the IPv6 ranges that stand for an IPv4 address or for a site.
	special := []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"::/96", "64:ff9b:1::/48", "2002::/16", "fec0::/10",
	}
	if netip.MustParsePrefix("64:ff9b::/96").Contains(ip) { // NAT64, by which an IPv6 network reaches IPv4
		return Has(netip.AddrFrom4([4]byte(ip.AsSlice()[12:])))
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() &&
		!slices.ContainsFunc(special, func(p string) bool { return netip.MustParsePrefix(p).Contains(ip) })
}
