package openapi

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// servers sets the API's servers, and returns each operation's own, or "".
func (c *compiler) servers(api *tool.API, ops []operation) ([]string, error) {
	list := c.root.List("servers")
	if c.swagger {
		list = []any{doc.Of("url", c.swaggerServer())}
	}
	own := make([][]any, len(ops))
	for i, op := range ops {
		if own[i] = op.node().List("servers"); len(own[i]) == 0 {
			own[i] = op.item.List("servers")
		}
	}
	if len(list) == 0 {
		list = own[0]
		if slices.ContainsFunc(own, func(l []any) bool { return len(l) == 0 }) {
			list = []any{doc.Of("url", "/")} // the specification's default
		}
	}
	if err := c.checkVars(append([][]any{list}, own...)); err != nil {
		return nil, err
	}
	api.Server, api.Sandbox = c.chooseServers(list, c.opts.Source)
	if relative := object(list[0]).Str("url"); api.Server == "" && strings.Trim(relative, "/") != "" {
		c.warn("the server %q has no host; give the whole URL with --base-url", relative)
	} else if api.Server == "" {
		c.warn("the description names no server; give one with --base-url")
	}
	urls := make([]string, len(ops))
	for i, list := range own {
		base := cmp.Or(c.opts.Source, api.Server)
		isAPIs := func(s any) bool { return c.serverURL(object(s), base) == api.Server }
		if !slices.ContainsFunc(list, isAPIs) {
			if urls[i], _ = c.chooseServers(list, base); urls[i] == api.Sandbox {
				urls[i] = ""
			}
		}
	}
	return urls, nil
}

// chooseServers returns the first server that is not a sandbox, if there is one,
// and the first that is.
func (c *compiler) chooseServers(list []any, base string) (server, sandbox string) {
	for _, v := range list {
		address := c.serverURL(object(v), base)
		if isSandbox(address, object(v).Str("description")) {
			sandbox = cmp.Or(sandbox, address)
		} else if server == "" || address == strings.Replace(server, "http://", "https://", 1) {
			server = address
		}
	}
	return cmp.Or(server, sandbox), sandbox
}

// isSandbox errs towards no: a call meant for a sandbox must not reach production.
func isSandbox(address, description string) bool {
	has := func(s string, words ...string) bool {
		said := strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) })
		return slices.ContainsFunc(said, func(word string) bool { return slices.Contains(words, word) })
	}
	var subdomain string
	if u := webURL(address); u != nil {
		labels := strings.Split(u.Hostname(), ".")
		subdomain = strings.Join(labels[:max(len(labels)-2, 0)], ".")
	}
	if has(description, "production", "prod", "live") {
		return has(subdomain, "sandbox")
	}
	return has(description+" "+subdomain, "sandbox", "test", "testing", "staging")
}

// serverURL fills in a server's variables and makes it absolute, or returns "".
func (c *compiler) serverURL(server *doc.Object, base string) string {
	address := strings.TrimSpace(server.Str("url"))
	var values []string
	for _, name := range placeholders(address) {
		value, given := c.opts.Vars[name]
		if fallback := server.Obj("variables").Obj(name).Get("default"); !given && fallback != nil {
			value, given = importer.Text(fallback), true
		}
		if given {
			values = append(values, "{"+name+"}", value)
		}
	}
	if len(values) > 0 {
		address = strings.NewReplacer(values...).Replace(address)
	}
	first, _, _ := strings.Cut(address, "/")
	switch {
	case server == nil || strings.ContainsFunc(address, unicode.IsControl):
		return ""
	case strings.Contains(address, "://") || strings.HasPrefix(address, "{"):
	case strings.ContainsAny(strings.Trim(first, "."), ".:"): // a host whose scheme was left off
		address = "https://" + address
	case strings.HasPrefix(address, "//") && webURL(base) == nil:
		address = "https:" + address
	default:
		address = absolute(address, base)
	}
	return strings.TrimRight(address, "/")
}

// absolute resolves a reference against base, without base's credentials or
// query. It returns "" if that is not possible.
func absolute(reference, base string) string {
	if reference == "" || strings.Contains(reference, "://") {
		return reference
	}
	u := webURL(base)
	if u == nil {
		return ""
	}
	if strings.HasPrefix(reference, "//") {
		return u.Scheme + ":" + reference
	}
	u, err := (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).Parse(reference)
	if err != nil {
		return ""
	}
	return strings.NewReplacer("%7B", "{", "%7D", "}").Replace(u.String())
}

func (c *compiler) swaggerServer() string {
	host, path := c.root.Str("host"), "/"+strings.TrimLeft(c.root.Str("basePath"), "/")
	if host == "" {
		return path // served by whatever served the description, in the same scheme
	}
	if strings.Contains(host, "://") {
		return strings.TrimRight(host, "/") + path
	}
	schemes, scheme := c.root.List("schemes"), "https"
	if slices.Contains(schemes, "http") && !slices.Contains(schemes, "https") {
		scheme = "http"
	}
	if source := webURL(c.opts.Source); source != nil && source.Host == host &&
		(len(schemes) == 0 || slices.Contains(schemes, any(source.Scheme))) {
		scheme = source.Scheme
	}
	return scheme + "://" + strings.TrimRight(host, "/") + path
}

// checkVars refuses a variable that no server has, or a value that none allows.
func (c *compiler) checkVars(lists [][]any) error {
	if len(c.opts.Vars) == 0 {
		return nil
	}
	allowed, free := map[string][]string{}, map[string]bool{}
	for _, v := range slices.Concat(lists...) {
		for _, name := range placeholders(object(v).Str("url")) {
			enum := object(v).Obj("variables").Obj(name).List("enum")
			free[name] = free[name] || len(enum) == 0
			for _, e := range enum {
				if !slices.Contains(allowed[name], importer.Text(e)) {
					allowed[name] = append(allowed[name], importer.Text(e))
				}
			}
		}
	}
	known := slices.Sorted(maps.Keys(free))
	for _, name := range slices.Sorted(maps.Keys(c.opts.Vars)) {
		switch value := c.opts.Vars[name]; {
		case len(known) == 0:
			return fault.New(fault.Config, "servers: there is no variable %q; this description has none", name)
		case !slices.Contains(known, name):
			return fault.New(fault.Config, "servers: there is no variable %q, only %q%s", name, known,
				fault.DidYouMean(name, known))
		case !free[name] && !slices.Contains(allowed[name], value):
			return fault.New(fault.Config, "servers: variable %q must be one of %q, not %q", name, allowed[name], value)
		}
	}
	return nil
}
