package postman

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// moveToPath moves to the path what follows a base URL's variable with no slash, as in
// {{baseUrl}}users. Left in the server, it would be lost under --base-url.
func (r *reducer) moveToPath(server, path string, s *scope) (string, string) {
	scheme, rest, _ := strings.Cut(server, "{{")
	name, rest, _ := strings.Cut(rest, "}}")
	if rest == "" || scheme != "" && !strings.HasSuffix(scheme, "://") {
		return server, path
	}
	value, next := r.resolve("{{"+name+"}}", s), r.resolve(rest, s)
	lower := strings.ToLower(name)
	isURL := strings.Contains(lower, "url") || strings.Contains(lower, "uri") ||
		addressName(name) && !strings.Contains(next, ".")
	switch {
	case strings.HasSuffix(value, "/") && !strings.HasSuffix(value, "://"):
	case !isURL || strings.ContainsAny(value[len(value)-1:], ".-:/") || !startsPath(next):
		return server, path
	}
	if path != "" {
		rest += "/" + path
	}
	return scheme + "{{" + name + "}}", rest
}

// doublesSlash reports whether Postman would have two slashes between a server and its path.
func (r *reducer) doublesSlash(server, path string, s *scope) bool {
	return strings.HasPrefix(path, "/") || path != "" && strings.HasSuffix(r.resolve(server, s), "/")
}

// startsPath tells users, :id and {{id}} from the rest of a server, such as :8080, .com or {{basePath}}.
func startsPath(text string) bool {
	if name, isVariable := strings.CutPrefix(strings.ToLower(text), "{{"); isVariable {
		name, _, _ = strings.Cut(name, "}}")
		return !slices.ContainsFunc(strings.Fields("port base prefix domain host"),
			func(word string) bool { return strings.HasPrefix(name, word) || strings.HasSuffix(name, word) })
	}
	text = strings.TrimPrefix(text, ":")
	return text != "" && (unicode.IsLetter(rune(text[0])) || text[0] == '_')
}

// wholeQuery returns a request's query with its keys' variables filled in, and with what
// a variable that is the whole URL brings. A key that stays unknown could be any filter.
func (r *reducer) wholeQuery(server, path string, query []pair, s *scope) ([]pair, error) {
	if _, inServer, ok := strings.Cut(r.resolve(server, s), "?"); ok && path == "" {
		query = append(splitQuery(inServer), query...)
	} else if ok {
		r.warn("a variable in the server has a query, which is not sent")
	}
	var all []pair
	for _, p := range query {
		key := r.resolve(p.key, s)
		if key != p.key && p.bare { // a variable that holds a whole query
			for _, inner := range splitQuery(key) {
				inner.disabled = p.disabled
				all = append(all, inner)
			}
			continue
		}
		p.key = key
		all = append(all, p)
	}
	for _, p := range all {
		steps := stepsOf(decoded(p).key)
		usable := steps[0] != "" && len(steps) <= maxLevels && !slices.ContainsFunc(steps, r.secrets.holds)
		if !p.disabled && (!usable || strings.Contains(p.key, "{{")) {
			return nil, errors.New("a name in its query is a variable with no value, or cannot be saved")
		}
	}
	return all, nil
}

func splitQuery(query string) (all []pair) {
	for text := range strings.SplitSeq(query, "&") {
		if key, value, valued := strings.Cut(text, "="); key != "" {
			all = append(all, pair{key: key, value: value, bare: !valued})
		}
	}
	return all
}
