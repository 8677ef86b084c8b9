package project

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/publicnet"
	"github.com/errand/errand/internal/text/doc"
)

const (
	wildcard       = "*"
	maxBaseURL     = 2048
	hostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	pathCharacters = hostCharacters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ~/:@+=,"
)

// Site is where a tenant's own base_url leads.
type Site struct {
	// BaseURL is what is stored: one spelling for each address, so that the journal knows it again.
	BaseURL string
	// Endpoint is BaseURL, with the API's usual path if that has none.
	Endpoint string
	// PublicOnly means that a wildcard matched the host, so its name must not lead to a private network.
	PublicOnly bool
	// Private means that its very address says that it is on a private network.
	Private bool
	// Anyone means that the list takes every host, so it may be anybody's server.
	Anyone bool
}

// SitePatterns is tenant_endpoints in the manifest.
type SitePatterns []address

// address is a base URL in parts. In a pattern, the port, a segment of the path and the host's start may be "*".
type address struct{ scheme, host, port, path string }

// DecodeValue reads a list of patterns.
func (p *SitePatterns) DecodeValue(v any, path string) error {
	var texts []string
	if err := doc.Decode(v, &texts, path); err != nil {
		return err
	}
	for n, text := range texts {
		pattern, ok := parseAddress(text, true)
		if !ok {
			return fmt.Errorf("%s[%d] must be a URL such as https://*.example.com, https://git.example.com:*/api "+
				"or https://*", path, n)
		}
		*p = append(*p, pattern)
	}
	return nil
}

// parseAddress takes only what every parser reads alike: no user, query, escape, dot segment or letter beyond ASCII.
func parseAddress(text string, isPattern bool) (a address, ok bool) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	host, path, _ := strings.Cut(rest, "/")
	a = address{scheme: strings.ToLower(scheme), host: strings.ToLower(host), path: strings.TrimRight("/"+path, "/")}
	if name, port, err := net.SplitHostPort(a.host); err == nil {
		a.host, a.port = name, port
	} else if strings.HasPrefix(a.host, "[") && strings.HasSuffix(a.host, "]") {
		a.host = a.host[1 : len(a.host)-1]
	}
	a.host = strings.TrimSuffix(a.host, ".")
	if n, err := strconv.ParseUint(a.port, 10, 16); err == nil && n > 0 {
		a.port = strconv.FormatUint(n, 10)
	} else if a.port != "" && (!isPattern || a.port != wildcard) {
		return a, false
	}
	if a.scheme == "https" && a.port == "443" || a.scheme == "http" && a.port == "80" {
		a.port = ""
	}
	for _, segment := range a.segments() {
		plain := strings.Trim(segment, pathCharacters) == "" && strings.Trim(segment, ".") != ""
		if !plain && (!isPattern || segment != wildcard) {
			return a, false
		}
	}
	name := a.host
	if ip, err := netip.ParseAddr(name); err == nil && ip.Zone() == "" {
		a.host, name = ip.String(), "ip"
	} else if isPattern && (name == wildcard || strings.HasPrefix(name, "*.")) {
		name = "any" + name[1:]
	}
	labels := strings.Split(name, ".")
	last := labels[len(labels)-1]
	// A name that ends in a number is an IP address in another notation, such as 2130706433 or 0x7f.1.
	ok = strings.Trim(name, hostCharacters) == "" && !slices.Contains(labels, "") && (last[0] < '0' || last[0] > '9')
	return a, ok && (a.scheme == "https" || a.scheme == "http")
}

func (a address) segments() []string { return strings.Split(a.path, "/")[1:] }

func (a address) String() string {
	host := strings.TrimSuffix(net.JoinHostPort(a.host, a.port), ":")
	return a.scheme + "://" + host + a.path
}

// allows reports whether a pattern covers an address. Its path need only start as the pattern's does.
func (a address) allows(to address) bool {
	domain, wild := strings.CutPrefix(a.host, wildcard)
	wanted, segments := a.segments(), to.segments()
	same := func(pattern, segment string) bool { return pattern == wildcard || pattern == segment }
	return a.scheme == to.scheme && same(a.port, to.port) &&
		(a.host == to.host || wild && strings.HasSuffix(to.host, domain) && (!a.namesPublicHosts() || !to.private())) &&
		len(segments) >= len(wanted) && slices.EqualFunc(wanted, segments[:len(wanted)], same)
}

// namesPublicHosts reports whether a pattern has a wildcard that says nothing of a private network.
func (a address) namesPublicHosts() bool {
	return a.host == wildcard || strings.HasPrefix(a.host, wildcard) && !a.private()
}

// private reports whether the host is known not to be public, without looking it up.
func (a address) private() bool {
	if ip, err := netip.ParseAddr(a.host); err == nil {
		return !publicnet.Has(ip)
	}
	dot := strings.LastIndexByte(a.host, '.')
	return dot < 0 || slices.Contains([]string{".localhost", ".internal", ".local", ".test"}, a.host[dot:])
}

// Site checks a tenant's base_url against tenant_endpoints. No error repeats that list, which may name other tenants.
func (i *Integration) Site(mode, baseURL string) (Site, error) {
	if len(i.TenantEndpoints) == 0 {
		return Site{}, fault.Hinted(fault.New(fault.Validation, "%s takes no base_url", i.Key),
			`list the addresses that tenants may have in its entry in manifest.json, such as `+
				`"tenant_endpoints": ["https://*.example.com"]`)
	}
	given, ok := parseAddress(baseURL, false)
	if !ok || len(baseURL) > maxBaseURL {
		_, err := ParseEndpoint(strings.TrimSpace(baseURL))
		return Site{}, fault.New(fault.Validation, "base_url %w",
			cmp.Or(err, errors.New("is not a plain URL of the form https://host/path, in ASCII")))
	}
	var site Site
	for _, pattern := range i.TenantEndpoints {
		to := given
		if to.path == "" && !strings.Contains(pattern.path, wildcard) {
			to.path = i.usualPath(mode, pattern.path)
		}
		if !pattern.allows(to) || site.BaseURL != "" && pattern.namesPublicHosts() {
			continue
		}
		site = Site{given.String(), to.String(), pattern.namesPublicHosts(), to.private(), pattern.host == wildcard}
		if !site.PublicOnly { // a pattern that names the host outranks a wildcard
			break
		}
	}
	if site.BaseURL == "" {
		return site, fault.Hinted(fault.New(fault.Validation, "the base_url %s is not one that %s allows",
			given, i.Key),
			"check the address; it must match tenant_endpoints in manifest.json")
	}
	if given.scheme == "http" && !Loopback(given.host) && !i.AllowHTTP {
		return Site{}, fault.Hinted(fault.New(fault.Validation,
			"the base_url %s is plain HTTP to another machine", given),
			`use https, or set "allow_http": true for %s in manifest.json`, i.Key)
	}
	return site, nil
}

// usualPath is the path of the manifest's endpoint, if that lies under a pattern's, and else the pattern's.
func (i *Integration) usualPath(mode, patterns string) string {
	_, path := splitOrigin(cmp.Or(i.Written(mode), i.Production))
	if path = strings.TrimRight(path, "/"); strings.HasPrefix(path+"/", patterns+"/") {
		return path
	}
	return patterns
}

// splitOrigin works on text, since the manifest's host may be a placeholder such as {shop}.example.com.
func splitOrigin(address string) (origin, rest string) {
	scheme, rest, whole := strings.Cut(strings.TrimSpace(address), "://")
	if !whole {
		return "", scheme
	}
	host, path, _ := strings.Cut(rest, "/")
	return strings.ToLower(scheme + "://" + host), "/" + path
}

// OnSite returns an address that is on the host of the manifest's endpoint as it is on a tenant's. Others stay.
func (i *Integration) OnSite(site Site, mode, address string) string {
	origin, rest := splitOrigin(address)
	own, _ := splitOrigin(cmp.Or(i.Written(mode), i.Production))
	u, err := url.Parse(site.Endpoint)
	if site.BaseURL == "" || origin == "" || origin != own || err != nil {
		return address
	}
	return u.Scheme + "://" + u.Host + rest
}
