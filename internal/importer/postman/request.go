package postman

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// pathToken is the variable that stands for a secret in a server's path.
const pathToken = "token"

func (r *reducer) request(t *tool.Tool, item *doc.Object, s *scope) (err error) {
	request := cmp.Or(item.Obj("request"), doc.Of("url", item.Get("request")))
	t.Method = strings.ToUpper(cmp.Or(request.Str("method"), http.MethodGet))
	t.Description = r.secrets.scrub(cmp.Or(description(request), description(item)))
	server, path, query := splitURL(request.Get("url"))
	switch {
	case server == "":
		return errors.New("it has no URL")
	case !importer.IsMethod(t.Method):
		return fmt.Errorf("its method is %.40q", r.secrets.scrub(t.Method))
	}
	if !r.asReleased {
		r.doubledSlash = r.doubledSlash || r.doublesSlash(server, path, s)
		server, path = r.moveToPath(server, path, s)
		if query, err = r.wholeQuery(server, path, query, s); err != nil {
			return err
		}
	}
	t.Auth, t.Undeclared = r.auth(s), tool.InQuery
	headers := headersOf(request.Get("header"))
	contentType := r.headers(t, headers, s)
	r.query(t, query, s)
	t.Server = r.server(t, server, s)
	r.path(t, path, pairs(request.Obj("url").List("variable")), s)
	r.body(t, request.Obj("body"), contentType)
	if !r.asReleased {
		r.narrow(t, item, query, s)
	}
	return nil
}

// splitURL reads a URL given in parts, as Postman does when it has both, or else as text.
func splitURL(v any) (server, path string, query []pair) {
	u, _ := v.(*doc.Object)
	raw := cmp.Or(importer.Text(v), u.Str("raw"))
	if host := strings.Join(lines(u.Get("host")), "."); host != "" {
		if port := importer.Text(u.Get("port")); port != "" {
			host += ":" + port
		}
		if scheme := u.Str("protocol"); scheme != "" {
			host = scheme + "://" + host
		}
		raw = host + "/" + strings.Join(lines(u.Get("path")), "/")
	}
	raw, _, _ = strings.Cut(strings.TrimSpace(raw), "#")
	raw, rawQuery, _ := strings.Cut(raw, "?")
	if query = pairs(u.List("query")); query == nil {
		query = splitQuery(rawQuery)
	}
	start := 0
	if n := strings.Index(raw, "://"); n >= 0 && !strings.Contains(raw[:n], "/") {
		start = n + len("://")
	}
	host, path, _ := strings.Cut(raw[start:], "/")
	return raw[:start] + host, path, query
}

// server returns a server's template, and records the values of its variables.
func (r *reducer) server(t *tool.Tool, server string, s *scope) string {
	return r.address(t, replaceVariables(server, func(name string) string {
		value := r.resolve("{{"+name+"}}", s)
		if value == "{{"+name+"}}" {
			return value
		}
		value = r.address(t, value)
		if known, ok := r.Variables[name]; ok && known != value { // a folder's own
			return value
		}
		r.Variables[name] = value
		return "{{" + name + "}}"
	}))
}

// address returns a URL, or a part of one, without what may be secret, and with {name} for {{name}}.
func (r *reducer) address(t *tool.Tool, text string) string {
	text, _, _ = strings.Cut(text, "?")
	scheme, rest, ok := strings.Cut(text, "://")
	if scheme += "://"; !ok {
		scheme, rest = "", text
	}
	segments := strings.Split(rest, "/")
	if at := strings.LastIndexByte(segments[0], '@'); at >= 0 {
		segments[0] = segments[0][at+1:]
		imply(t, tool.Auth{Type: tool.AuthBasic})
	}
	for n := 1; n < len(segments); n++ {
		segment := replaceVariables(segments[n], func(name string) string {
			if r.secrets.variables[name] || secretName(name) {
				name = pathToken
			}
			return "{" + name + "}"
		})
		if r.secrets.holds(segment) {
			segment = "{" + pathToken + "}"
		}
		if segments[n] = segment; strings.Contains(segment, "{"+pathToken+"}") {
			imply(t, tool.Auth{Type: tool.AuthAPIKey, In: tool.InPath, Name: pathToken})
		}
	}
	return replaceVariables(scheme+strings.Join(segments, "/"), func(name string) string { return "{" + name + "}" })
}

// path makes an input of each variable, and of each segment that is an id or a
// secret. Only a version keeps its value: any other would pick a resource.
func (r *reducer) path(t *tool.Tool, path string, declared []pair, s *scope) {
	segments, made := strings.Split(path, "/"), 0
	for n, segment := range segments {
		segments[n] = replaceVariables(segment, func(name string) string {
			if r.secrets.variables[name] || secretName(name) {
				imply(t, tool.Auth{Type: tool.AuthAPIKey, In: tool.InPath, Name: name})
			}
			declared = append(declared, pair{key: name, value: "{{" + name + "}}"})
			return "{" + name + "}"
		})
		if !strings.HasPrefix(segment, ":") &&
			r.secrets.holds(replaceVariables(segment, func(string) string { return "" })) {
			made++
			segments[n] = fmt.Sprintf("{segment%d}", made)
			r.withheld = append(r.withheld, strings.Trim(segments[n], "{}"))
		}
	}
	t.Path = importer.Template(strings.Join(segments, "/"))
	for _, name := range importer.Variables(t.Path) {
		isOwn := func(p tool.Param) bool { return p.In == tool.InPath && p.Name == name }
		if slices.ContainsFunc(t.Params, isOwn) || t.Auth != nil && t.Auth.In == tool.InPath && t.Auth.Name == name {
			continue
		}
		p := tool.Param{Name: name, In: tool.InPath, Required: true, Schema: hint(doc.Of("type", "string"))}
		if n := slices.IndexFunc(declared, func(d pair) bool { return d.key == name }); n >= 0 {
			p.Description = r.secrets.scrub(declared[n].description)
			value := r.resolve(declared[n].value, s)
			if strings.Contains(strings.ToLower(name), "version") && value != "" && r.secrets.plain(name, value) {
				p.Default = doc.Marshal(value)
			}
		}
		t.Params = append(t.Params, p)
	}
}

func (r *reducer) query(t *tool.Tool, query []pair, s *scope) {
	var kept []pair
	for _, p := range query {
		if key, err := url.QueryUnescape(p.key); err == nil {
			p.key = key
		}
		if value, err := url.PathUnescape(p.value); err == nil {
			p.value = value
		}
		if !r.isAuth(t, tool.InQuery, p) {
			kept = append(kept, p)
		}
	}
	fields, encodings := r.fields(kept)
	for name := range fields.All() {
		schema := fields.Obj(name)
		p := tool.Param{Name: name, In: tool.InQuery, Description: schema.Str("description"), Encoding: encodings[name]}
		schema.Delete("description")
		var values []any
		for _, given := range kept {
			if value, ok := r.value(given, s); given.key == name && ok {
				values = append(values, value)
			}
		}
		if p.Schema = hint(schema); len(values) == 1 {
			p.Default = doc.Marshal(values[0])
		} else if len(values) > 1 {
			p.Default = doc.Marshal(values)
		}
		t.Params = append(t.Params, p)
	}
}

// value returns what Postman would send for an input, if that can be saved.
func (r *reducer) value(p pair, s *scope) (string, bool) {
	value := r.resolve(p.value, s)
	if p.disabled || isEmptyOrBracketed(value) {
		return "", false
	}
	named := false
	replaceVariables(p.value, func(name string) string { named = named || secretName(name); return "" })
	if named || !r.secrets.plain(p.key, value) {
		r.withheld = append(r.withheld, r.secrets.scrub(p.key))
		return "", false
	}
	return value, true
}

func headersOf(v any) (all []pair) {
	list, _ := v.([]any)
	for line := range strings.Lines(importer.Text(v)) {
		if key, value, ok := strings.Cut(line, ":"); ok && !strings.HasPrefix(key, "//") {
			all = append(all, pair{key: strings.TrimSpace(key), value: strings.TrimSpace(value)})
		}
	}
	return append(all, pairs(list)...)
}

// headers adds the header inputs, and returns the Content-Type.
func (r *reducer) headers(t *tool.Tool, headers []pair, s *scope) (contentType string) {
	for _, h := range headers {
		h.key = strings.TrimSpace(h.key)
		switch name := strings.ToLower(h.key); {
		case r.isAuth(t, tool.InHeader, h) || r.secrets.holds(h.key) || strings.Contains(name, "{{"):
		case name == "content-type" || name == "accept":
			if value := r.resolve(h.value, s); !h.disabled && strings.Contains(value, "/") &&
				!strings.Contains(value, "{{") && r.secrets.scrub(value) == value {
				if name == "accept" {
					t.Accept = value
				} else {
					contentType = value
				}
			}
		case slices.Contains(strings.Fields("host content-length connection accept-encoding postman-token "+
			"authorization"), name):
		default:
			n := slices.IndexFunc(t.Params, func(p tool.Param) bool { return strings.EqualFold(p.Name, name) })
			if n < 0 {
				n, t.Params = len(t.Params), append(t.Params, tool.Param{
					Name: h.key, In: tool.InHeader, Description: r.secrets.scrub(h.description),
					Schema: hint(doc.Of("type", "string")),
				})
			}
			if value, ok := r.value(h, s); ok {
				// The schema has it too, which is where a preset looks before it sends its own.
				t.Params[n].Default, t.Params[n].Schema = doc.Marshal(value),
					hint(doc.Of("type", "string", "default", value))
			}
		}
	}
	return contentType
}
