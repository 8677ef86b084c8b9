package request

import (
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
)

// splitTemplate parts a path key from its fixed query. A fragment only tells
// two operations apart in the description.
func splitTemplate(template string) (path, query string) {
	template, _, _ = strings.Cut(template, "#")
	path, query, _ = strings.Cut(template, "?")
	return path, query
}

// expand rewrites a template's text with literal, and each {name} or {+name}
// with variable.
func expand(template string, literal func(string) string, variable func(name string, multi bool) string) string {
	if !strings.Contains(template, "{") {
		return literal(template)
	}
	out := make([]byte, 0, 128) // on the stack
	for {
		before, rest, _ := strings.Cut(template, "{")
		name, after, ok := strings.Cut(rest, "}")
		if !ok {
			return string(out) + literal(template)
		}
		name, multi := strings.CutPrefix(name, "+")
		out = append(append(out, literal(before)...), variable(name, multi)...)
		template = after
	}
}

// escapeLiteral escapes what a URL cannot hold in a description's own text.
// One stray byte would make net/url drop all of our escaping, %2F included.
func escapeLiteral(s string) string {
	const keep = "/:@!$&'()*+,;="
	if _, err := url.PathUnescape(s); err == nil {
		return escapeExcept(s, keep+"%")
	}
	return escapeExcept(s, keep)
}

func fixedQuery(template string) []pair {
	_, query := splitTemplate(template)
	return splitQuery(query)
}

func splitQuery(query string) []pair {
	var pairs []pair
	for raw := range strings.SplitSeq(query, "&") {
		if raw != "" {
			name, value, _ := strings.Cut(raw, "=")
			name, _ = url.QueryUnescape(name)
			value, _ = url.QueryUnescape(value)
			pairs = append(pairs, pair{name, value, raw})
		}
	}
	return pairs
}

func (c *Call) pathInput(name string) (input, bool) {
	i := slices.IndexFunc(c.inputs, func(in input) bool { return in.In == tool.InPath && in.Name == name })
	if i < 0 {
		return input{}, false
	}
	return c.inputs[i], true
}

// segment writes a path parameter. Even a colon is escaped, since /things/7:delete
// is another operation at some providers.
func (in input) segment(multi bool) string {
	esc := escape
	if multi || in.MultiSegment {
		esc = func(s string) string { return escapeExcept(s, "/") }
	}
	if in.ContentType != "" {
		return esc(plain(in))
	}
	parts := items(in.value, in.Explode, esc)
	switch {
	case in.Style == "label" && in.Explode:
		return "." + strings.Join(parts, ".")
	case in.Style == "label":
		return "." + strings.Join(parts, ",")
	case in.Style == "matrix":
		return ";" + join(styled(in.Name, in.value, tool.Encoding{Style: "form", Explode: in.Explode}, esc), ";")
	}
	return strings.Join(parts, strings.ReplaceAll(escape(delimiter(in.Style)), "%2C", ","))
}

// checkPath refuses values that would lead to another resource than the
// template names.
func (b *binder) checkPath() {
	template, _ := splitTemplate(b.call.tool.Template())
	for part := range strings.SplitSeq(template, "/") {
		var last string
		written := expand(part, verbatim, func(name string, multi bool) string {
			in, ok := b.call.pathInput(name)
			if !ok {
				return "_" // supplied later, or reported as missing
			}
			last = pathOf(in.Param)
			if b.readsRoot(in, template) {
				return "_"
			} else if value := plain(in); strings.Trim(value, "/") == "" && (value == "" || multi || in.MultiSegment) {
				b.failf(last, "must not be empty")
				return "_"
			} else if isDots(value) {
				b.failf(last, dotsMessage)
			}
			return in.segment(multi)
		})
		if last != "" && slices.ContainsFunc(strings.Split(written, "/"), isDots) {
			b.failf(last, dotsMessage)
		}
	}
}

// readsRoot reports whether a GET's path ends in a file's path, and that is empty.
// Any other empty value would reach another operation, such as the list.
func (b *binder) readsRoot(in input, template string) bool {
	name := strings.ToLower(in.Name)
	last := strings.HasSuffix(template, "/{"+in.Name+"}") || strings.HasSuffix(template, "/{+"+in.Name+"}")
	return in.value == "" && last && !takesBody(b.call.tool.Method) &&
		(in.AllowEmpty || strings.HasSuffix(name, "path"))
}

const dotsMessage = `must not be "." or "..", nor have one as a segment`

func isDots(s string) bool { return s == "." || s == ".." }
