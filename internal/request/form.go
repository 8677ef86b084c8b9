package request

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

func rootName(key string) string {
	root, _, _ := strings.Cut(key, "[")
	return root
}

// putBracketed stores a key such as items[0][price] or tags[] as the nesting
// that it stands for. Indexes are object keys until tidy has seen the schema.
func (b *binder) putBracketed(into *doc.Object, path, key string, v any) {
	stem, appends := strings.CutSuffix(key, "[]")
	steps := []string{rootName(stem)}
	if rest := stem[len(steps[0]):]; rest != "" {
		steps = append(steps, strings.Split(strings.TrimSuffix(rest[1:], "]"), "][")...)
	}
	malformed := func(step string) bool { return step == "" || strings.ContainsAny(step, "[]") }
	if slices.ContainsFunc(steps, malformed) || len(steps) > 1 && !strings.HasSuffix(stem, "]") {
		b.failf(path+"."+key, "is not a name such as a, a[b][0] or a[]")
		return
	}
	if len(steps) > doc.MaxDepth {
		b.failf(path+"."+steps[0], "is nested deeper than the limit of %d levels", doc.MaxDepth)
		return
	}
	if _, isList := v.([]any); appends && !isList {
		v = []any{v}
	}
	for _, step := range slices.Backward(steps[1:]) {
		v = doc.Of(step, v)
	}
	b.put(into, path, steps[0], v)
}

// formFields returns a form as nested fields, or nil after a problem. A name
// that the schema declares with brackets stays as it is.
func (b *binder) formFields(path string, v any, declared []string, encoded bool) any {
	if s, ok := v.(string); ok && encoded && !looksJSON(s) {
		if v = parseForm(s); v == nil {
			b.failf(path, "must be an object, or a form such as a=1&b=2")
			return nil
		}
	}
	given, ok := parsedJSON(v).(*doc.Object)
	if !ok {
		b.failf(path, "must be an object of form fields, not %s", doc.Describe(v))
		return nil
	}
	fields := &doc.Object{}
	for key, e := range given.All() {
		if slices.Contains(declared, key) {
			b.put(fields, path, key, e)
		} else {
			b.putBracketed(fields, path, key, e)
		}
	}
	return fields
}

// parseForm is url.ParseQuery that keeps the order. It returns nil for text
// that is not a form.
func parseForm(s string) any {
	fields := &doc.Object{}
	for raw := range strings.SplitSeq(strings.TrimSpace(s), "&") {
		if raw == "" {
			continue
		}
		if _, err := url.QueryUnescape(raw); err != nil || !strings.Contains(raw, "=") {
			return nil
		}
		p := splitQuery(raw)[0]
		switch old := fields.Get(p.name).(type) {
		case nil:
			fields.Set(p.name, p.value)
		case []any:
			fields.Set(p.name, append(old, p.value))
		default:
			fields.Set(p.name, []any{old, p.value})
		}
	}
	return fields
}

// tidy gives a value that will be written with brackets the shape that the
// provider will read back: indexed members become an array, and a key that
// would open a level of its own is refused.
func (b *binder) tidy(path string, v any, s schema.Schema) any {
	if o, ok := v.(*doc.Object); ok {
		if list := indexed(o, s.Types()); list != nil {
			v = list
		}
	}
	switch v := v.(type) {
	case []any:
		for i, e := range v {
			if isContainer(e) {
				v[i] = b.tidy(path+"."+strconv.Itoa(i), e, s.Item(i))
			}
		}
	case *doc.Object:
		for key, e := range v.All() {
			if key == "" || strings.ContainsAny(key, "[]") && !slices.Contains(s.Properties(), key) {
				b.failf(path+"."+key, "is an empty key or one with a bracket, which a form or a query cannot carry; "+
					"nest the value instead")
			}
			if isContainer(e) {
				v.Set(key, b.tidy(path+"."+key, e, s.Property(key)))
			}
		}
	}
	return v
}

// indexed returns o's members in order if o stands for an array, or nil. Gaps
// are closed only where the schema rules out an object.
func indexed(o *doc.Object, want schema.Types) []any {
	if !want.Has(schema.Array) {
		return nil
	}
	for _, key := range o.Keys() {
		if i, err := strconv.Atoi(key); err != nil || i < 0 || strconv.Itoa(i) != key ||
			i >= o.Len() && want.Has(schema.Object) {
			return nil
		}
	}
	var list []any
	for _, key := range slices.SortedFunc(slices.Values(o.Keys()), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	}) {
		list = append(list, o.Get(key))
	}
	return list
}

// bindForm binds a URL-encoded or multipart body.
func (b *binder) bindForm(m media, v any) any {
	fields, ok := b.formFields("body", doc.Clone(v), m.fields, m.kind == formBody).(*doc.Object)
	if !ok {
		return nil
	}
	fields = settle(m.schema, fields, func(v any) any {
		fields := v.(*doc.Object) // conversion leaves an object an object
		for name, e := range fields.All() {
			fields.Set(name, b.bindField(m, name, e))
		}
		return fields
	}).(*doc.Object)
	fields = b.spell("body", m.schema, fields, false).(*doc.Object)
	owners := map[string]string{methodField: ""}
	for _, name := range slices.Concat(m.fields, fields.Keys()) {
		if name != methodField || slices.Contains(m.fields, name) {
			owners[name] = name
		}
	}
	for name, e := range fields.All() {
		enc := m.Encodings[name]
		b.checkDelimiter("body."+name, enc, e)
		if m.sendsJSON(name, e) || joins(enc, e) {
			e = nil
		}
		leaves(name, e, enc, func(key string, _ any) { b.checkOwner(owners, "body."+name, name, key) })
	}
	return fields
}

func (b *binder) bindField(m media, name string, v any) any {
	path, s := "body."+name, m.schema.Property(name)
	v = b.files(path, v, s, m.kind)
	if !m.sendsJSON(name, v) {
		return b.tidy(path, v, s)
	}
	if o, ok := v.(*doc.Object); ok && !s.Types().Has(schema.Object) {
		if list := indexed(o, s.Types()); list != nil {
			return list
		}
	}
	return v
}

// settle alternates shape and conversion until nothing changes, since each can
// expose work for the other: parsed text holds keys, and a new array holds text.
// shape has the last word, so no key escapes its checks.
func settle(s schema.Schema, v any, shape func(any) any) any {
	const rounds = 8
	v = shape(v)
	for range rounds {
		converted := s.Convert(v, true)
		if schema.Same(converted, v) {
			break
		}
		v = shape(doc.Clone(converted)) // conversion may share one value between places
	}
	return v
}

// sendsJSON reports whether a form field is written as JSON text, which is the
// default for a multipart field that holds objects.
func (m media) sendsJSON(name string, v any) bool {
	enc := m.Encodings[name]
	if enc.Style != "" || holdsFile(v) {
		return false
	}
	if kindOf(enc.ContentType) == jsonBody {
		return true
	}
	if list, ok := v.([]any); ok {
		return m.kind == multipartBody && slices.ContainsFunc(list, isContainer)
	}
	return m.kind == multipartBody && isContainer(v)
}

// encodeForm writes a URL-encoded body, whose files must be read to be escaped.
func encodeForm(fields *doc.Object, encodings map[string]tool.Encoding) (string, error) {
	var failed error
	loaded := mapFiles(fields, func(f *file) any {
		data, err := f.load()
		if err != nil {
			failed = err
		}
		return string(data)
	})
	return join(formPairs(loaded.(*doc.Object), encodings), "&"), failed
}
