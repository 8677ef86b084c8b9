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

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
)

// Written returns a mode's endpoint as it stands in the manifest or its variable, unchecked.
func (i *Integration) Written(mode string) string {
	if mode == Sandbox {
		return cmp.Or(i.sandboxOverride(), i.Sandbox)
	}
	return i.Production
}

// Endpoint returns the base URL for a mode, with no slash at its end. It still
// holds the {variable} of a credential that goes in the path.
func (i *Integration) Endpoint(mode string) (string, error) {
	return i.Check(mode, mode+"_endpoint", i.Written(mode))
}

// Check applies Endpoint's rules to another base URL, called what in messages.
func (i *Integration) Check(mode, what, base string) (string, error) {
	base = strings.TrimRight(strings.TrimSpace(base), "/")
	refuse := func(problem, fix string) (string, error) {
		return "", fault.Hinted(fault.New(fault.Config, "the %s of %s %s", what, i.Key, problem), "%s", fix)
	}
	set := func() string {
		switch {
		case mode == Sandbox && i.sandboxOverride() != "":
			return "it comes from " + i.sandboxVariable() + ": set that to the sandbox's URL"
		case i.Swytchcode() && mode == Sandbox:
			return fmt.Sprintf("run `export %s=<URL>`, set sandbox_endpoint in %s, or to call the real API run "+
				"`errand init --mode production`", i.sandboxVariable(), i.file)
		case i.Swytchcode():
			return fmt.Sprintf("set production_endpoint for %s in %s to your own address, then run `errand doctor`",
				i.Key, i.file)
		}
		fix := fmt.Sprintf("set %s_endpoint in %s, or run `errand get` again with ", mode, i.file)
		if mode == Sandbox {
			return fix + "--sandbox-url; sandbox mode never falls back to production"
		}
		return fix + "--base-url"
	}
	if base == "" {
		return refuse("is empty", set())
	}
	if strings.HasPrefix(base, tool.Stdio) && i.MCP.Starts() {
		return base, nil
	}
	if name := i.unfilled(base); name != "" && i.Swytchcode() {
		return refuse("has no value for {"+name+"}", set())
	} else if name != "" {
		return refuse("has no value for {"+name+"}",
			fmt.Sprintf("run `errand get` again with --var %s=VALUE, or set %s_endpoint in %s", name, mode, i.file))
	}
	u, err := ParseEndpoint(base)
	switch {
	case err != nil:
		return refuse(err.Error(), set())
	case placeholder(u):
		return refuse("is a placeholder, "+base, set())
	case u.Scheme == "http" && !Loopback(u.Host) && !i.AllowHTTP:
		return refuse("is plain HTTP to another machine, "+base,
			fmt.Sprintf(`use https, or accept that others can read the calls: set "allow_http": true for %s in %s`,
				i.Key, i.file))
	}
	return base, nil
}

// ParseEndpoint parses a base URL. Its error completes a sentence about the URL,
// and never repeats the URL, which may hold a secret.
func ParseEndpoint(base string) (*url.URL, error) {
	u, err := url.Parse(base)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("is not a URL of the form https://host/path")
	case u.User != nil:
		return nil, errors.New(`holds a user name or password, which belong in the credential variable, with the ` +
			`auth type "basic"`)
	case strings.ContainsAny(base, "?#"):
		return nil, errors.New(`has a query or a fragment; a key that goes in the query is set up under "auth"`)
	}
	if _, err := strconv.ParseUint("0"+u.Port(), 10, 16); err != nil {
		return nil, errors.New("has a port above 65535")
	}
	return u, nil
}

// unfilled returns the first {variable} that no credential will fill. None may
// stand in the host, which a credential must not choose.
func (i *Integration) unfilled(base string) string {
	for at := 0; ; {
		start := strings.IndexByte(base[at:], '{')
		if start < 0 {
			return ""
		}
		at += start + 1
		name, _, closed := strings.Cut(base[at:], "}")
		if !closed {
			return ""
		}
		fills := func(a tool.Auth) bool { return a.Type != tool.AuthNone && a.In == tool.InPath && a.Name == name }
		inPath := strings.Count(base[:at], "/") > 2
		if !inPath || i.Auth == nil || !fills(*i.Auth) && !slices.ContainsFunc(i.Auth.Also, fills) {
			return name
		}
	}
}

// placeholder knows the hosts that stand for "put yours here". Some are
// registered, so a credential sent there would reach a stranger.
func placeholder(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	if u.Scheme == "http" && strings.EqualFold(u.Host, "localhost") && u.Path == "" || host == "api.default.com" ||
		strings.ContainsAny(host, "<>") {
		return true
	}
	for label := range strings.SplitSeq(host, ".") {
		rest, ok := strings.CutPrefix(label, "your")
		noun := strings.TrimSuffix(strings.ReplaceAll(strings.ReplaceAll(rest, "-", ""), "_", ""), "name")
		if ok && slices.Contains(strings.Fields("account api app company domain host instance org organization "+
			"project server shop site store subdomain tenant workspace"), noun) {
			return true
		}
	}
	return false
}

// Loopback reports whether a host, with or without a port, is this machine.
func Loopback(host string) bool {
	if h, _, err := net.SplitHostPort(host); err == nil {
		host = h
	}
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return addr.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
