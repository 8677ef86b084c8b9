package postman

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// This file keeps a tool as narrow as the request that it was made from. What
// Postman would send is saved, or is asked of the caller, or the import names it.

// narrow goes over a tool whose inputs have been read as optional ones.
func (r *reducer) narrow(t *tool.Tool, item *doc.Object, query []pair, s *scope) {
	request := item.Obj("request")
	var names []string
	sent := map[string][]pair{}
	for _, p := range query {
		if p = decoded(p); p.disabled || r.isAuth(t, tool.InQuery, p) {
			continue
		}
		name := inputName(p.key)
		if sent[name] == nil {
			names = append(names, name)
		}
		sent[name] = append(sent[name], p)
	}
	for _, name := range names {
		r.narrowQuery(t, name, sent[name], s)
	}
	for _, h := range headersOf(request.Get("header")) {
		r.narrowHeader(t, h, s)
	}
	saved := pairs(request.Obj("url").List("variable"))
	for n, p := range t.Params {
		at := slices.IndexFunc(saved, func(v pair) bool { return v.key == p.Name })
		value := s.lookup(p.Name)
		if at >= 0 {
			value = r.resolve(saved[at].value, s)
		}
		t.Params[n].MultiSegment = p.In == tool.InPath && strings.Contains(value, "/") &&
			!strings.Contains(value, "://")
	}
	r.narrowBody(t, item)
}

// decoded reads a query's pair as its provider will.
func decoded(p pair) pair {
	if key, err := url.QueryUnescape(p.key); err == nil {
		p.key = key
	}
	if value, err := url.QueryUnescape(p.value); err == nil {
		p.value = value
	}
	return p
}

// inputName is a key's own, so that giving filter[a] leaves filter[b] alone.
// The items of a numbered list are one input.
func inputName(key string) string {
	steps := stepsOf(key)
	if slices.ContainsFunc(steps[1:], func(step string) bool { _, err := strconv.Atoi(step); return err == nil }) ||
		strings.Contains(strings.TrimSuffix(key, "[]"), "[]") {
		return steps[0]
	}
	return key
}

func stepsOf(key string) []string { return strings.Split(strings.ReplaceAll(key, "]", ""), "[") }

func reads(t *tool.Tool) bool { return t.Method == http.MethodGet || t.Method == http.MethodHead }

// alters reports whether a tool changes things that exist, which its query may pick.
func alters(t *tool.Tool) bool {
	return t.Method == http.MethodDelete || t.Method == http.MethodPut || t.Method == http.MethodPatch
}

func (r *reducer) narrowQuery(t *tool.Tool, name string, given []pair, s *scope) {
	var values []any
	var saved []pair
	var flag, unknown, generated, needed bool
	for _, p := range given {
		value, ok := r.value(p, s)
		switch resolved := r.resolve(p.value, s); {
		case p.value == "" && p.key == name && (p.bare || !reads(t)):
			// As in DELETE /bucket?policy, it says what the request is for, so no call can leave it out.
			flag, t.Path = true, withFixed(t.Path, p)
		case resolved != "" && isPlaceholder(resolved):
			generated, needed = true, needed || strings.HasPrefix(strings.ToLower(p.description), "(required)")
		case ok || p.value == "":
			values, saved = append(values, value), append(saved, pair{key: p.key, value: value})
		default:
			unknown = true
		}
	}
	matters := unknown || len(values) > 0 || generated && (needed || alters(t))
	if name != stepsOf(name)[0] && matters {
		t.Params = append(t.Params, tool.Param{
			Name: name, In: tool.InQuery, Schema: hint(&doc.Object{}),
			Description: r.secrets.scrub(given[0].description),
		})
	}
	if generated {
		r.generated = append(r.generated, name)
	}
	n := slices.IndexFunc(t.Params, func(p tool.Param) bool { return p.In == tool.InQuery && p.Name == name })
	if n < 0 {
		return
	}
	p := &t.Params[n]
	switch p.Default = nil; {
	case unknown && importer.IsCredential(name), flag && !unknown:
	case unknown || needed:
		require(p, reads(t) && !needed) // a list's first page has no cursor
	case generated && alters(t):
		require(p, true)
	case len(values) == 0:
	case saved[0].key != name:
		p.Default = doc.Marshal(nested(saved))
	case len(values) == 1:
		p.Default = doc.Marshal(values[0])
	default:
		p.Default = doc.Marshal(values)
	}
	if p.Default != nil {
		r.defaults = append(r.defaults, fmt.Sprintf("%s=%s", name, strings.Trim(string(p.Default), `"`)))
	}
}

// withFixed adds a key that has no value to a path's own query.
func withFixed(path string, p pair) string {
	separator, text := "?", url.QueryEscape(p.key)
	if strings.Contains(path, "?") {
		separator = "&"
	}
	if !p.bare {
		text += "="
	}
	return path + separator + text
}

// nested returns the value that keys such as a[0][b] give a. Numbers stay keys, which a call reads as a list's places.
func nested(given []pair) *doc.Object {
	root := &doc.Object{}
	for _, p := range given {
		steps, at := stepsOf(strings.ReplaceAll(p.key, "[]", "[0]"))[1:], root
		for i, step := range steps {
			if i < len(steps)-1 {
				at = at.Ensure(step)
			} else {
				at.Set(step, p.value)
			}
		}
	}
	return root
}

// require makes a call give an input. If it may decline, null leaves the input out.
func require(p *tool.Param, mayDecline bool) {
	if p.Required = true; !mayDecline {
		return
	}
	s, _ := doc.ParseObject("schema", p.Schema) // written just above
	if s.Has("type") {
		s.Set("type", []any{s.Get("type"), "null"})
	} else {
		s.Set("type", []any{"string", "array", "null"})
	}
	p.Schema, p.Description = doc.Marshal(s), strings.TrimSpace(p.Description+" Give null to leave it out.")
}

// narrowHeader asks for a header that picks an account or sets a condition. Most
// others whose value is not saved were copied from a browser, or name the request.
func (r *reducer) narrowHeader(t *tool.Tool, h pair, s *scope) {
	name := strings.ToLower(strings.TrimSpace(h.key))
	n := slices.IndexFunc(t.Params, func(p tool.Param) bool {
		return p.In == tool.InHeader && strings.EqualFold(p.Name, name)
	})
	if h.disabled || n < 0 || t.Params[n].Required {
		if !h.disabled && strings.Contains(name, "{{") {
			r.warn("the header %s is not sent, since its name is a variable; give it under headers",
				r.secrets.scrub(h.key))
		}
		return
	}
	p, value := &t.Params[n], r.resolve(h.value, s)
	secret := secretName(name)
	replaceVariables(h.value, func(v string) string { secret = secret || r.secrets.variables[v]; return "" })
	names := slices.ContainsFunc(strings.Fields("idempoten request-id correlation trace user-agent"),
		func(word string) bool { return strings.Contains(name, word) })
	switch {
	case value != "" && isPlaceholder(value):
		p.Default, p.Schema = nil, hint(doc.Of("type", "string"))
		r.generated = append(r.generated, p.Name)
	case p.Default != nil:
		r.defaults = append(r.defaults, p.Name+": "+value)
	case secret || names || value == "" || strings.Contains(h.value, "{{$"):
	case strings.Contains(h.value, "{{") || strings.HasPrefix(name, "if-"):
		require(p, true)
	}
}

// narrowBody lets a GET have the body of a search, and keeps a DELETE from going without its own.
func (r *reducer) narrowBody(t *tool.Tool, item *doc.Object) {
	body := item.Obj("request").Obj("body")
	// Without this, Postman drops a GET's body, which is then a leftover whose fields may be named as the query's.
	keepsBody := item.Obj("protocolProfileBehavior").Bool("disableBodyPruning")
	example := parseExample(body.Str("raw"))
	fields, _ := example.(*doc.Object)
	items, _ := example.([]any)
	isJSON := body.Str("mode") == "raw" && fields.Len()+len(items) > 0
	switch {
	case body.Bool("disabled"):
	case t.Method == http.MethodGet && isJSON && keepsBody:
		t.Bodies = []tool.Body{{ContentType: importer.JSON, Schema: hint(r.shape(example, 0))}}
	case t.Method == http.MethodDelete && len(t.Bodies) > 0:
		sent := slices.ContainsFunc(pairs(body.List(body.Str("mode"))), func(p pair) bool { return !p.disabled })
		if t.BodyRequired = sent || isJSON; t.BodyRequired {
			t.Bodies[0].Schema = fmt.Appendf(nil, `{"allOf":[%s],"minProperties":1}`, t.Bodies[0].Schema)
		}
	}
}

// report names the values that calls send unasked, and all else in which their URLs differ from Postman's.
func (r *reducer) report() {
	if r.doubledSlash {
		r.warn("some URLs have two slashes before their path; one is sent, where Postman sends both")
	}
	if len(r.defaults) > 0 {
		r.warn("these saved values are sent unless a call gives another, or null for none: %s", listSome(r.defaults))
	}
	if len(r.generated) > 0 {
		r.warn("these inputs hold placeholders, which are not sent: %s", listSome(r.generated))
	}
}

func listSome(all []string) string {
	const most = 100
	all = slices.Compact(slices.Sorted(slices.Values(all)))
	if len(all) > most {
		all = append(all[:most], fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(all, ", ")
}
