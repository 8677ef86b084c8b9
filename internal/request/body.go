package request

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

func (b *binder) bindBody(v any, given bool) {
	c := b.call
	if len(b.bodies) == 0 && !b.assumeJSON(v) {
		return
	}
	if o, ok := v.(*doc.Object); ok && o.Len() == 0 && b.fields.Len() == 0 && !takesBody(c.tool.Method) {
		return // callers that always give a body give this one for none
	}
	shown := v
	if b.fields.Len() > 0 {
		shown = b.withFields(parsedJSON(v))
	}
	m, ok := b.chooseMedia(shown)
	if !ok {
		return
	}
	if m.covers(jsonType) && isContainer(shown) && !isFileSpec(shown) {
		m.kind = jsonBody
	}
	if isLines(m.ContentType) || httptext.MediaType(m.ContentType) == jsonPatchType {
		if list, ok := parsedJSON(v).([]any); ok {
			m, v = b.forList(m), list
		}
	}
	c.media = m
	types := m.schema.Types()
	if s, ok := v.(string); ok && m.kind == formBody && !looksJSON(s) && b.fields.Len() > 0 {
		if fields := parseForm(s); fields != nil {
			v = fields
		}
	}
	if b.fields.Len() > 0 {
		if _, ok := parsedJSON(v).(*doc.Object); !ok && v != nil {
			b.failf("body", "is %s, so the field %q cannot be added to it", doc.Describe(v), b.fields.Keys()[0])
			return
		}
		v = b.withFields(parsedJSON(v))
	}
	sendsNull := given && m.kind == jsonBody && types != schema.Any && types.Has(schema.Null)
	if v == nil && !sendsNull {
		if !c.tool.BodyRequired {
			return
		}
		if !m.kind.structured() || !types.Has(schema.Object) {
			if !b.NoValidate {
				b.failf("body", "is required")
			}
			return
		}
		v = &doc.Object{}
	}
	if m.kind == jsonBody && (types == schema.Any || !types.Has(schema.String)) {
		v = parsedJSON(v)
	}
	b.fillShared(m, v)
	switch m.kind {
	case jsonBody:
		v = b.spell("body", m.schema, m.schema.Convert(v, false), true)
	case formBody, multipartBody:
		v = b.bindForm(m, v)
	default:
		v = b.bindRaw(m, v)
	}
	c.body, c.hasBody = v, true
	// The schema of an XML or binary body describes what the bytes mean.
	checkable := m.kind == jsonBody || v != nil && (m.kind.structured() || types == schema.String)
	if checkable && !b.NoValidate {
		b.report(m.schema.Validate(v, "body", b.suppliedFields()...)...)
		b.review("body", m.schema, v)
	}
}

// assumeJSON handles a body for a tool that declares none.
func (b *binder) assumeJSON(v any) bool {
	if o, ok := parsedJSON(v).(*doc.Object); v == nil || ok && o.Len() == 0 {
		return false
	}
	if method := b.call.tool.Method; !b.NoValidate && b.call.tool.Undeclared == "" || !takesBody(method) {
		b.failf("body", "is not taken by this tool%s", b.clash("body"))
		return false
	}
	b.bodies = []media{{Body: tool.Body{ContentType: jsonType}, kind: jsonBody, schema: b.schemas.Parse(nil)}}
	return true
}

// withFields returns the body v with the top-level fields added.
func (b *binder) withFields(v any) *doc.Object {
	given, _ := v.(*doc.Object)
	merged := cloneFields(given).(*doc.Object)
	for name, e := range b.fields.All() {
		b.put(merged, "body", name, e)
	}
	return merged
}

// fillShared gives a required field the value of the top-level parameter of
// the same name, if it has none of its own.
func (b *binder) fillShared(m media, v any) {
	fields, ok := v.(*doc.Object)
	if !ok || b.shared.Len() == 0 || !m.kind.structured() {
		return
	}
	for _, name := range m.schema.Required() {
		own := slices.ContainsFunc(fields.Keys(), func(key string) bool { return rootName(key) == name })
		if e := b.shared.Get(name); e != nil && !own && !fields.Has(name) {
			fields.Set(name, doc.Clone(e))
		}
	}
}

func (b *binder) suppliedFields() (names []string) {
	for _, e := range b.Supplied {
		if e.In == tool.InBody {
			names = append(names, e.Name)
		}
	}
	return names
}

// bindRaw binds a body that is sent as it is.
func (b *binder) bindRaw(m media, v any) any {
	isFile := m.kind == binaryBody || m.schema.Binary()
	s, isString := v.(string)
	switch {
	case isFileSpec(v):
		return b.file("body", v.(*doc.Object), !isFile, false)
	case isString && isLines(m.ContentType) && looksJSON(s):
		return strings.TrimRight(s, "\n") + "\n"
	case isFile && isString:
		return b.file("body", pathSpec(s), false, false)
	case isFile:
		b.failf("body", `is sent as %s, so it must be a file such as {"$file":"path"}, not %s`, m.ContentType,
			doc.Describe(v))
	case isContainer(v):
		b.failf("body", `is sent as %s, so it must be a string or {"$file":"path"}, not %s`, m.ContentType,
			doc.Describe(v))
	default:
		return text(v)
	}
	return nil
}
