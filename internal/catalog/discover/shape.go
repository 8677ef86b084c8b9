package discover

import (
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
)

// actions is a set of what a verb may mean.
type actions uint8

const (
	reads actions = 1 << iota
	writes
)

// actionOf knows the stems of the verbs that descriptions use. The vocabulary leads other verbs to these.
func actionOf(stem string) actions {
	switch stem {
	case "get", "list", "fetch", "retriev", "search":
		return reads
	case "creat", "add", "updat", "edit", "modifi", "delet", "remov":
		return writes
	}
	return 0
}

// routeOf returns a tool's method and path. GraphQL operations all share one, so each gets what REST would give it.
func routeOf(b catalog.Brief) (method, path string) {
	if _, field, ok := strings.Cut(b.Path, "#query."); ok {
		return http.MethodGet, field
	}
	if _, field, ok := strings.Cut(b.Path, "#mutation."); ok {
		return http.MethodPost, field
	}
	return b.Method, b.Path
}

// impliedVerb is what a method does to a path, by REST's customs.
func impliedVerb(method, path string, name []string) string {
	one := strings.Contains(path[strings.LastIndex(path, "/")+1:], "{")
	switch {
	case tool.DefaultEffect(method) == tool.EffectRead && one:
		return "get"
	case tool.DefaultEffect(method) == tool.EffectRead:
		return "get list"
	case method == http.MethodDelete:
		return "delete"
	case slices.ContainsFunc(name, func(s string) bool { return actionOf(s) != 0 }):
		return "" // a POST may do anything, so its name knows best
	case method == http.MethodPost && !one:
		return "create"
	}
	return "update"
}

// classify says what a tool looks to do, by its method and its name.
func (e *entry) classify(method, id, summary string, name []string) {
	for _, text := range []string{id[strings.LastIndex(id, ".")+1:], summary} {
		if words := split(text); len(words) > 0 {
			e.verb = stem(words[0])
		}
	}
	says := func(verbs ...string) bool {
		return slices.ContainsFunc(name, func(stem string) bool { return slices.Contains(verbs, stem) })
	}
	e.lists = mayList(method, e.route, name)
	e.updates = method == http.MethodPatch || says("updat", "edit", "modifi", "patch") ||
		(method == http.MethodPut || method == http.MethodPost) && strings.HasSuffix(e.route, "{}") &&
			!says("creat", "add")
	e.deletes = method == http.MethodDelete ||
		!e.updates && !says("creat", "add") && slices.ContainsFunc(append(stems(split(id)), e.verb), isDelete)
}

// nounsOf returns a path's fixed segments: the parents, and then the resource.
func nounsOf(path string) []string {
	return slices.DeleteFunc(strings.Split(strings.TrimSuffix(path, ".json"), "/"), func(segment string) bool {
		return segment == "" || strings.Contains(segment, "{")
	})
}
