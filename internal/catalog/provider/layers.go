package provider

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Operations sets execution_policy fields for the operations that fit all its conditions.
type Operations struct {
	Method string `json:"method"`
	// Paths are globs over the path template, less any query or fragment. Variables' names do not count.
	Paths []string `json:"paths"`
	// Declares names a parameter that the operation must have.
	Declares string `json:"declares"`
	// KeyField names a field that its body must have, and that takes an idempotency key.
	KeyField string      `json:"key_field"`
	Set      *doc.Object `json:"set"`
}

func (o Operations) fit(t *tool.Tool) bool {
	path := t.Path
	if end := strings.IndexAny(path, "?#"); end >= 0 {
		path = path[:end]
	}
	path = unnamed(path)
	matches := func(glob string) bool { return tool.Match(unnamed(glob), path) }
	return (o.Method == "" || o.Method == t.Method) &&
		(o.Paths == nil || slices.ContainsFunc(o.Paths, matches)) &&
		(o.Declares == "" || param(t, o.Declares) != nil) &&
		(o.KeyField == "" || slices.Contains(bodyFields(t), o.KeyField))
}

// SamePath reports whether two templates differ at most in their variables' names.
func SamePath(a, b string) bool { return unnamed(a) == unnamed(b) }

// unnamed turns /issue/{key} into /issue/{}, since editions of a description name variables differently.
func unnamed(path string) string {
	parts := strings.Split(path, "{")
	for n := 1; n < len(parts); n++ {
		if end := strings.IndexByte(parts[n], '}'); end >= 0 {
			parts[n] = parts[n][end:]
		}
	}
	return strings.Join(parts, "{")
}

func param(t *tool.Tool, name string) *tool.Param {
	for n, p := range t.Params {
		if p.Name == name || p.In == tool.InHeader && strings.EqualFold(p.Name, name) {
			return &t.Params[n]
		}
	}
	return nil
}

// Layers returns the execution_policy objects for a tool; later wins. A nil preset has none.
func (p *Preset) Layers(t *tool.Tool) []*doc.Object {
	if p == nil {
		return nil
	}
	// A provider is known well enough to tell its throttles from its other failures.
	shared := doc.Of("retry_unapplied", true)
	for field, v := range p.Policy.All() {
		shared.Set(field, v)
	}
	if headers := p.Policy.Obj("headers"); headers != nil {
		shared.Set("headers", asDeclared(headers, t))
	}
	layers := []*doc.Object{shared}
	for _, o := range p.Operations {
		if o.Set != nil && o.fit(t) {
			layers = append(layers, o.Set)
		}
	}
	return layers
}

// asDeclared prefers the description's value for a header: its schemas are those
// of the API version that it names.
func asDeclared(headers *doc.Object, t *tool.Tool) *doc.Object {
	values := &doc.Object{}
	for name, value := range headers.All() {
		if p := param(t, name); p != nil && p.In == tool.InHeader {
			s := object(p.Schema)
			choices := []any{s.Get("default"), s.Get("const")}
			if allowed := s.List("enum"); len(allowed) > 0 && !slices.Contains(allowed, value) {
				choices = append(choices, allowed[0])
			}
			if n := slices.IndexFunc(choices, func(v any) bool { _, text := v.(string); return text }); n >= 0 {
				value = choices[n]
			}
		}
		values.Set(name, value)
	}
	return values
}

// Trim removes from a tool the input that the credential makes needless, so that
// no caller is asked for a secret.
func (p *Preset) Trim(t *tool.Tool) {
	if p == nil || p.OmitInput == "" {
		return
	}
	if t.Undeclared != "" { // or a dummy given for it would be sent as an undeclared input
		t.Ignored = append(t.Ignored, p.OmitInput)
	}
	t.Params = slices.DeleteFunc(t.Params, func(in tool.Param) bool {
		return in.Name == p.OmitInput && in.In != tool.InPath
	})
	for n, body := range t.Bodies {
		s := object(body.Schema)
		if !s.Obj("properties").Has(p.OmitInput) {
			continue
		}
		s.Obj("properties").Delete(p.OmitInput)
		if required := s.List("required"); slices.Contains(required, any(p.OmitInput)) {
			required = slices.DeleteFunc(required, func(name any) bool { return name == p.OmitInput })
			s.Set("required", required)
			t.BodyRequired = t.BodyRequired && len(required) > 0
		}
		t.Bodies[n].Schema = doc.Marshal(s)
	}
}

// object reads a compiled schema. One that is absent, or true, is nil.
func object(schema json.RawMessage) *doc.Object {
	v, _ := doc.ParseJSON("schema", schema)
	o, _ := v.(*doc.Object)
	return o
}
