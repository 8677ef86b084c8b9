// Package publicnet keeps a request to a stranger's address off private networks.
// The check is made as each connection is dialled, since a name can resolve to anything, and to something else next.
package publicnet

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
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

// Only returns a context whose requests, redirects too, reach only public addresses through a [Dialer].
func Only(ctx context.Context) context.Context { return context.WithValue(ctx, guardKey{}, &guard{}) }

// Proxy is http.ProxyFromEnvironment, for a transport that has a Dialer.
func Proxy(r *http.Request) (*url.URL, error) {
	proxy, err := http.ProxyFromEnvironment(r)
	if g, ok := r.Context().Value(guardKey{}).(*guard); ok {
		g.proxied.Store(proxy != nil)
	}
	return proxy, err
}

// Dialer dials for a transport. The zero value is ready, and it is safe for concurrent use.
type Dialer struct {
	// private has each host and port that has led to a private address.
	private sync.Map
}

// Dial is a transport's DialContext.
func (d *Dialer) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	g, guarded := ctx.Value(guardKey{}).(*guard)
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(resolved); err == nil && Has(to.Addr()) {
			return nil
		} else if guarded && !g.proxied.Load() {
			return refusal(address)
		}
		d.private.Store(strings.ToLower(address), true)
		return nil
	}}
	return dialer.DialContext(ctx, network, address)
}

// Check refuses a request that could get round Dial, on a connection that another request has left open.
func (d *Dialer) Check(ctx context.Context, to *url.URL) error {
	if d == nil || ctx.Value(guardKey{}) == nil {
		return nil
	}
	address := net.JoinHostPort(to.Hostname(), cmp.Or(to.Port(), map[string]string{"http": "80"}[to.Scheme], "443"))
	if _, private := d.private.Load(strings.ToLower(address)); private {
		return refusal(address)
	}
	return nil
}

// ErrPrivate is in the chain of every refusal. Its text follows the address.
var ErrPrivate = errors.New("leads to a private address, and was not called")

// Hint says what lifts a refusal.
const Hint = "a tenant's site may be on a private network only if tenant_endpoints names it with no wildcard"

func refusal(address string) error {
	return fault.Hinted(fault.New(fault.PolicyDenied, "%s %w", address, ErrPrivate), Hint)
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
