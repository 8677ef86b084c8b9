package openapi

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// template is a path's key, read in whatever framework's dialect it was generated.
type template struct {
	// plain has each variable as {name} or {+name}.
	plain     string
	variables []variable
	// query are the names in {?a,b}.
	query []string
}

type variable struct {
	name string
	// spelt is what stood in the braces, if that was more than the name.
	spelt string
	// slashes is set for a variable that spans segments, and rest if that can be none.
	slashes, rest bool
}

// readTemplate reads a path. declared are the names of the path parameters that its operation lists.
func readTemplate(path string, declared []string) template {
	var t template
	for path != "" && path[0] != '#' {
		inner, after, braced := cutBraces(path)
		switch {
		case braced && (inner[0] == '?' || inner[0] == '&'):
			t.query = append(t.query, strings.Split(strings.ReplaceAll(inner[1:], "*", ""), ",")...)
		case braced:
			t.add(readVariable(inner, declared), inner[0] == '+')
		default:
			var v variable
			if v, after = cutUnbraced(path, declared); v.name != "" && strings.HasSuffix(t.plain, "/") {
				t.add(v, false)
			} else {
				t.plain, after = t.plain+path[:1], path[1:]
			}
		}
		path = after
	}
	t.plain += path
	return t
}

func (t *template) add(v variable, plus bool) {
	if t.plain += "{"; plus {
		t.plain += "+"
	}
	t.plain += v.name + "}"
	if !slices.ContainsFunc(t.variables, func(have variable) bool { return have.name == v.name }) {
		t.variables = append(t.variables, v)
	}
}

// cutBraces takes the {…} that s starts with. A regular expression inside may have braces of its own.
func cutBraces(s string) (inner, after string, ok bool) {
	for i, depth := 0, 0; i < len(s) && s[0] == '{'; i++ {
		switch s[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return s[1:i], s[i+1:], i > 1
			}
		}
	}
	return "", "", false
}

// cutUnbraced takes Express's :id or *rest, or Flask's <int:id>. Only a declared name makes those more than text.
func cutUnbraced(s string, declared []string) (v variable, after string) {
	switch s[0] {
	case ':', '*':
		end := 1 + strings.IndexAny(s[1:]+"/", "/.:?#")
		v, after = variable{name: s[1:end], slashes: s[0] == '*', rest: s[0] == '*'}, s[end:]
	case '<':
		inner, rest, _ := strings.Cut(s[1:], ">")
		name := inner[strings.IndexByte(inner, ':')+1:]
		v, after = variable{name: name, slashes: strings.HasPrefix(inner, "path:")}, rest
	}
	if !slices.Contains(declared, v.name) {
		return variable{}, ""
	}
	return v, after
}

// readVariable reads what stands in braces: +name, name+, *name, name..., name?, name:rule or name=glob.
func readVariable(inner string, declared []string) variable {
	spelt, plus := strings.CutPrefix(inner, "+")
	if slices.Contains(declared, spelt) && !strings.HasSuffix(spelt, "+") {
		return variable{name: spelt, slashes: plus}
	}
	head, rule := spelt, ""
	if at := strings.IndexAny(spelt, ":="); at > 0 {
		head, rule = spelt[:at], strings.TrimSpace(spelt[at+1:])
	}
	head = strings.TrimSpace(head)
	v := variable{name: strings.Trim(strings.TrimSuffix(head, "..."), "*+?{}")}
	if v.name == "" || v.name == spelt {
		return variable{name: spelt, slashes: plus}
	}
	v.spelt = spelt
	v.rest = strings.Contains(head, "*") || strings.HasSuffix(head, "...") ||
		rule == "path" || rule == ".*" || rule == "**"
	v.slashes = plus || v.rest || strings.HasSuffix(head, "+") || rule == ".+" || hasSlash(rule)
	return v
}

// hasSlash reports whether a regular expression or a glob asks for a slash. One in
// a class does not count: [^/] forbids it, and base64's is data.
func hasSlash(pattern string) bool {
	// An ARN or a URL is one value, with its slashes escaped.
	if lower := strings.ToLower(pattern); strings.Contains(lower, "arn:") || strings.Contains(lower, "http") {
		return false
	}
	inClass := false
	for i := 0; i < len(pattern); i++ {
		escaped := pattern[i] == '\\' && i+1 < len(pattern)
		if escaped {
			i++
		}
		switch c := pattern[i]; {
		case c == '/' && !inClass:
			return true
		case !escaped && (c == '[' || c == ']'):
			inClass = c == '['
		}
	}
	return false
}

// keepsSlashes reports whether a declared path parameter spans segments.
func (c *compiler) keepsSlashes(node *doc.Object, schema any) bool {
	for _, mark := range []string{"x-multi-segment", "x-ms-skip-url-encoding", "allowReserved"} {
		if flag(node, mark) || flag(object(schema), mark) {
			return true
		}
	}
	return hasSlash(importer.Text(c.keyword(schema, "pattern")))
}

// isGoogleResource reports whether a variable holds a name such as projects/p/topics/t. Google
// writes those as {+name}, and conversions to OpenAPI drop the plus.
func (c *compiler) isGoogleResource(path, name string) bool {
	first := &doc.Object{}
	if servers := c.root.List("servers"); len(servers) > 0 {
		first = object(servers[0])
	}
	origin := c.root.Obj("info").Str("x-providerName") + " " + c.root.Str("host") + " " + first.Str("url")
	if !strings.Contains(origin, "googleapis.com") {
		return false
	}
	// Any other id follows the name of its collection.
	before, _, _ := strings.Cut(path, "/{"+name+"}")
	segment := before[strings.LastIndexByte(before, '/')+1:]
	afterVersion := len(segment) > 1 && segment[0] == 'v' && '0' <= segment[1] && segment[1] <= '9'
	return afterVersion || name == "name" || name == "parent" || name == "resourceName"
}

// withoutOverloads drops, from a key of x-ms-paths, the parts of the query that only
// tell it from its neighbours or repeat a parameter. One such as comp=list is sent.
func withoutOverloads(template string) string {
	path, query, _ := strings.Cut(template, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return value == "" || strings.Contains(value, "{") || strings.TrimPrefix(name, "_") == "overload"
	})
	return strings.TrimSuffix(path+"?"+strings.Join(kept, "&"), "?")
}
