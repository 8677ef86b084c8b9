package request

import (
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/httptext"
)

const contentType = "Content-Type"

// foldHeader spells a name as gateways that confuse _ with - read it.
func foldHeader(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// isTransportHeader reports whether a header says where or how a request travels.
func isTransportHeader(name string) bool {
	switch foldHeader(name) {
	case "host", "content-length", "transfer-encoding", "connection", "proxy-connection", "keep-alive", "upgrade",
		"te", "trailer":
		return true
	}
	return false
}

// isOverrideHeader reports whether a header makes some servers run another
// method or path than the one that was enabled.
func isOverrideHeader(name string) bool {
	switch name = foldHeader(name); name {
	case "x-http-method", "x-method", "x-original-method", "x-original-url", "x-rewrite-url":
		return true
	}
	return strings.HasSuffix(name, "method-override")
}

func hasControl(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}

func badCookie(p pair) bool { return hasControl(p.raw) || strings.Contains(p.raw, ";") }

// bindHeaders adds the undeclared headers, and checks every header.
func (b *binder) bindHeaders() {
	for name, v := range b.headers.All() {
		path := "headers." + name
		switch {
		case v == nil || b.isHeader(name) && name != contentType:
		case isTransportHeader(name):
			b.failf(path, "cannot be set by arguments")
		case isOverrideHeader(name):
			b.failf(path, "cannot be set by arguments, since it could select another operation")
		default:
			in := input{Param: tool.Param{Name: name, In: tool.InHeader}, value: v}
			in.value = plain(in)
			b.call.inputs = append(b.call.inputs, in)
		}
	}
	for _, in := range b.call.inputs {
		if in.In != tool.InHeader {
			continue
		}
		path := pathOf(in.Param)
		if !httptext.IsToken(in.Name) {
			b.failf(path, "is not a valid header name")
		}
		if hasControl(plain(in)) {
			b.failf(path, "must not hold a line break or another control character")
		}
		for _, cookie := range in.pairs(tool.InCookie) {
			isCookie := func(p tool.Param) bool { return p.In == tool.InCookie && p.Name == cookie.name }
			if slices.ContainsFunc(b.declared, isCookie) {
				b.failf(path, "would set the cookie %q, which is a parameter; give it in params", cookie.name)
			}
		}
	}
}

func isCookieHeader(p tool.Param) bool {
	return p.In == tool.InHeader && http.CanonicalHeaderKey(p.Name) == "Cookie"
}

func splitCookies(header string) []pair {
	var pairs []pair
	for raw := range strings.SplitSeq(header, ";") {
		if raw = strings.TrimSpace(raw); raw != "" {
			name, value, _ := strings.Cut(raw, "=")
			pairs = append(pairs, pair{strings.TrimSpace(name), value, raw})
		}
	}
	return pairs
}
