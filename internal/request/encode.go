package request

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

// Encode writes the call for the endpoint base, which may carry a path. The
// scheme and host come from base alone. No error holds an extra's value.
func (c *Call) Encode(base string, extras ...Extra) (*Wire, error) {
	u, err := c.url(base, extras)
	if err != nil {
		return nil, err
	}
	w := &Wire{Method: c.tool.Method, URL: u, Header: http.Header{}}
	if c.tool.Accept != "" {
		w.Header.Set("Accept", c.tool.Accept)
	}
	for _, in := range c.inputs {
		if in.In == tool.InHeader && !isCookieHeader(in.Param) {
			w.Header.Set(in.Name, plain(in))
		}
	}
	cookies := c.pairs(nil, tool.InCookie, extras, verbatim)
	if len(cookies) > 0 {
		w.Header.Set("Cookie", join(cookies, "; "))
	}
	if err := c.encodeBody(w, extras); err != nil {
		return nil, err
	}
	for _, e := range extras {
		if e.In == tool.InHeader {
			w.Header.Set(e.Name, e.Value)
		}
		if e.In == tool.InHeader && (!httptext.IsToken(e.Name) || hasControl(e.Value)) ||
			e.In == tool.InCookie && badCookie(pair{raw: e.Value}) {
			return nil, fault.New(fault.Config, "the %s %q cannot be sent: its name or value holds a line break or "+
				"another character that a %[1]s cannot", e.In, e.Name)
		}
	}
	return w, nil
}

// pairs returns the query or the cookies: fixed ones, then the caller's, then
// the extras. A later source replaces an earlier one's name.
func (c *Call) pairs(fixed []pair, place string, extras []Extra, esc func(string) string) []pair {
	var given []pair
	for _, in := range c.inputs {
		given = append(given, in.pairs(place)...)
	}
	all := append(slices.DeleteFunc(fixed, func(f pair) bool {
		return slices.ContainsFunc(given, func(p pair) bool { return p.name == f.name })
	}), given...)
	for _, e := range extras {
		if e.In == place {
			all = slices.DeleteFunc(all, func(p pair) bool { return p.name == e.Name || rootName(p.name) == e.Name })
			all = append(all, newPair(e.Name, e.Value, esc))
		}
	}
	return all
}

func (c *Call) url(base string, extras []Extra) (*url.URL, error) {
	var unfilled string
	extra := func(name string) (string, bool) {
		i := slices.IndexFunc(extras, func(e Extra) bool { return e.at(tool.InPath, name) })
		if i < 0 {
			return "", false
		}
		return escapeExcept(extras[i].Value, ":"), true // as in Telegram's bot123:abc
	}
	u, err := url.Parse(expand(base, verbatim, func(name string, _ bool) string {
		value, ok := extra(name)
		if !ok {
			unfilled = name
		}
		return value
	}))
	if unfilled != "" {
		return nil, fault.New(fault.Config, "the endpoint %s has no value for {%s}", base, unfilled)
	}
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" && c.tool.Method != tool.MethodMCP {
		return nil, fault.New(fault.Config, "the endpoint %q is not an http or https URL", base)
	}
	variable := func(name string, multi bool) string {
		if value, ok := extra(name); ok {
			return value
		}
		in, ok := c.pathInput(name)
		if !ok {
			unfilled = name
			return ""
		}
		return in.segment(multi)
	}
	path, query := splitTemplate(c.template())
	path, query = expand(path, escapeLiteral, variable), expand(query, escapeLiteral, variable)
	if unfilled != "" {
		return nil, fault.New(fault.Config, "the path %s has no value for {%s}", c.tool.Path, unfilled)
	}
	if path == "" {
		u.RawPath = u.EscapedPath()
	} else {
		u.RawPath = strings.TrimRight(u.EscapedPath(), "/") + "/" + strings.TrimPrefix(path, "/")
	}
	u.Path, _ = url.PathUnescape(u.RawPath) // escaped just above
	u.RawQuery = join(c.pairs(splitQuery(u.RawQuery+"&"+query), tool.InQuery, extras, escape), "&")
	u.Fragment, u.RawFragment = "", ""
	return u, nil
}

func (c *Call) encodeBody(w *Wire, extras []Extra) error {
	m, body, hasBody := c.media, c.body, c.hasBody
	if m.ContentType == "" {
		m.ContentType, m.kind = jsonType, jsonBody
	}
	for _, e := range extras {
		if e.In != tool.InBody {
			continue
		}
		fields, isObject := body.(*doc.Object)
		if !takesBody(w.Method) && len(c.tool.Bodies) == 0 || !m.kind.structured() || body != nil && !isObject {
			return fault.New(fault.Config, "the field %q cannot be added: this request has no body with fields", e.Name)
		}
		fields = fields.Copy()
		fields.Set(e.Name, e.Value)
		body, hasBody = fields, true
	}
	switch {
	case c.tool.GraphQL != nil:
		body = c.graphQLBody(body)
	case !hasBody:
		return nil
	case m.Upload != nil:
		body = uploadParts(m.Upload, body.(*doc.Object))
	}
	w.Header.Set(contentType, m.ContentType)
	switch f, isFile := body.(*file); {
	case m.kind == multipartBody:
		w.setMultipart(m, c.boundary, body.(*doc.Object))
	case m.kind == formBody:
		form, err := encodeForm(body.(*doc.Object), m.Encodings)
		if err != nil {
			return err
		}
		w.body, w.preview = []*file{{data: []byte(form)}}, form
	case m.lines:
		var lines []byte
		for _, line := range body.([]any) {
			lines = append(append(lines, doc.Marshal(line)...), '\n')
		}
		w.body, w.preview = []*file{{data: lines}}, string(lines)
	case m.kind == jsonBody:
		w.json, w.preview = true, body
	case isFile:
		w.body, w.preview = []*file{f}, f.preview()
	default:
		w.body, w.preview = []*file{{data: []byte(text(body))}}, body
	}
	return nil
}
