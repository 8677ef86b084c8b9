// Package postman compiles a Postman collection, format 2.0 or 2.1, into tools.
//
// A collection is a person's working state, and may hold a secret anywhere. So
// Reduce keeps only the outline of each request, and that is what a project saves.
package postman

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// outline is a reduced collection.
type outline struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Variables holds the values of those in the requests' servers.
	Variables map[string]string `json:"variables,omitempty"`
	Requests  []saved           `json:"requests"`
}

// saved is a tool whose Server and Auth are always its own.
type saved struct {
	*tool.Tool
	Reply tool.Demo `json:"reply"`
}

// Is reports whether a document is a collection, of any version, or an environment.
func Is(root *doc.Object) bool {
	root = unwrap(root)
	return root.Has("info") && root.Has("item") || root.Has("requests") && root.Has("order") ||
		root.Has("_postman_variable_scope")
}

// unwrap opens the envelope that Postman's API puts round a collection.
func unwrap(root *doc.Object) *doc.Object { return cmp.Or(root.Obj("collection"), root) }

// Compile turns what Reduce left into tools. vars set the servers' variables.
func Compile(root *doc.Object, vars map[string]string) (*tool.API, error) {
	var o outline
	if err := json.Unmarshal(doc.Marshal(root), &o); err != nil {
		return nil, fault.New(fault.Config, "not a collection as `errand get` saves one: %w", err)
	}
	if len(o.Requests) == 0 || slices.ContainsFunc(o.Requests, func(r saved) bool { return r.Tool == nil }) {
		return nil, fault.New(fault.Config, "not a collection as `errand get` saves one: a request is missing")
	}
	values, err := o.values(vars)
	if err != nil {
		return nil, err
	}
	api := &tool.API{Title: o.Name, Version: o.Version}
	var servers, places []string
	for _, r := range o.Requests {
		r.Demo, r.Server = r.Reply, withScheme(fill(r.Server, values))
		api.Tools, servers = append(api.Tools, r.Tool), append(servers, r.Server)
		if r.Auth != nil && r.Auth.Type != tool.AuthNone {
			places = append(places, placeKey(r.Auth))
		}
	}
	api.Server = commonest(servers)
	api.Warnings = lostUnderBaseURL(servers, api.Server)
	usual := commonest(places)
	for _, t := range api.Tools {
		switch {
		case t.Auth == nil && t.Server != api.Server: // a stranger must not get this API's credential
			t.Auth, t.Public = &tool.Auth{Type: tool.AuthNone}, true
		case t.Auth == nil || t.Auth.Type == tool.AuthNone:
			t.Public = usual != ""
		case placeKey(t.Auth) == usual:
			api.Auth, t.Auth = t.Auth, nil
		}
		if t.Server == api.Server {
			t.Server = ""
		}
	}
	return api, nil
}

// lostUnderBaseURL warns of servers that are one host with different paths.
// An endpoint of the user's replaces each whole.
func lostUnderBaseURL(servers []string, usual string) []string {
	host := func(server string) string {
		parts := strings.SplitN(server, "/", 4)
		return strings.Join(parts[:min(len(parts), 3)], "/")
	}
	others := slices.DeleteFunc(slices.Clone(servers), func(s string) bool {
		return s == usual || host(s) != host(usual)
	})
	if len(others) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("some requests start at %s, not at %s; another endpoint would replace "+
		"their paths too, so move them with --var", listSome(others), usual)}
}

// values lays vars over the collection's own. They are saved in the project, so
// one that no server needs, which may be a secret, is refused.
func (o *outline) values(vars map[string]string) (map[string]string, error) {
	values, needed := map[string]string{}, map[string]bool{}
	maps.Copy(values, o.Variables)
	for _, r := range o.Requests {
		for _, name := range importer.Variables(r.Server + fill(r.Server, values)) {
			needed[name] = name != pathToken
		}
	}
	maps.DeleteFunc(needed, func(_ string, settable bool) bool { return !settable })
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if !needed[name] {
			return nil, fault.Hinted(fault.New(fault.Validation, "--var %s: no request's server has that variable%s",
				name, fault.DidYouMean(name, slices.Sorted(maps.Keys(needed)))),
				"--var sets only a server's variables; a credential goes in the environment or `errand auth "+
					"connect`, and the rest in a call's arguments")
		}
		values[name] = vars[name]
	}
	return values, nil
}

// fill has two rounds, since a variable's value may name one that had none.
func fill(server string, values map[string]string) string {
	for range 2 {
		for _, name := range importer.Variables(server) {
			if value := values[name]; value != "" {
				server = strings.ReplaceAll(server, "{"+name+"}", value)
			}
		}
	}
	return strings.TrimRight(server, "/")
}

// withScheme assumes HTTPS where Postman assumes HTTP, unless the server is this machine.
func withScheme(server string) string {
	host, _, _ := strings.Cut(server, "/")
	switch {
	case server == "" || strings.Contains(server, "://") || strings.HasPrefix(server, "{"):
		return server
	case project.Loopback(host):
		return "http://" + server
	}
	return "https://" + server
}

func placeKey(a *tool.Auth) string {
	text, _ := json.Marshal(a) // plain data always marshals
	return string(text)
}

// commonest returns the value that first reaches the highest count.
func commonest(values []string) (best string) {
	counts, most := map[string]int{}, 0
	for _, v := range values {
		if counts[v]++; counts[v] > most {
			best, most = v, counts[v]
		}
	}
	return best
}
