package request

import (
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// View is a request as its provider will read it, for rules to judge. It is
// Args, but for the places where encoding changes what a value means: members
// that travel under their own names, items that a comma parts, empty values that
// are not sent, and bytes that came from a file. Its values are a document's,
// or a *Blob.
type View struct {
	Params, Headers *doc.Object
	Body            any
	HasBody         bool
	// Form means that the body is a form, which many servers merge with the query.
	Form bool
	// Mislabelled means that Content-Type does not name the body's format, so a server may find no fields in it.
	Mislabelled bool

	params []tool.Param
	fields []string
}

// Declares reports whether the description has an input with this name in a
// section: "params", "headers" or "body".
func (v *View) Declares(section string, named func(string) bool) bool {
	if section == "body" {
		return slices.ContainsFunc(v.fields, named)
	}
	return slices.ContainsFunc(v.params, func(p tool.Param) bool {
		return (p.In == tool.InHeader) == (section == "headers") && named(p.Name)
	})
}

// View returns the call as it will be sent, less credentials and keys.
func (c *Call) View() *View {
	v := &View{Params: &doc.Object{}, Headers: &doc.Object{}, HasBody: c.hasBody, params: parameters(c.tool),
		fields: c.media.fields}
	schemas := c.schemas.NewSet(c.tool.Defs)
	if c.tool.Accept != "" {
		v.Headers.Set("Accept", c.tool.Accept)
	}
	for i, in := range c.inputs {
		// One argument fills every parameter of its name, and is still one value.
		if !slices.ContainsFunc(c.inputs[:i], func(e input) bool {
			return e.Name == in.Name && e.In != tool.InHeader && in.In != tool.InHeader && !isContainer(e.value) &&
				e.value == in.value
		}) {
			v.addInput(in, schemas)
		}
	}
	for _, p := range fixedQuery(c.tool.Template()) {
		if !v.Params.Has(p.name) && !strings.Contains(p.value, "{") {
			v.Params.Set(p.name, p.value)
		}
	}
	if c.hasBody {
		v.Headers.Set(contentType, c.media.ContentType)
		v.setBody(c, schemas)
	}
	return v
}

func (v *View) addInput(in input, schemas *schema.Set) {
	value, sent := in.value, true
	paired := in.In != tool.InHeader && in.In != tool.InPath
	switch {
	case !isContainer(value), in.ContentType != "" && kindOf(in.ContentType) != formBody:
	case paired && !joins(in.Encoding, value):
		value, sent = asPairs(value)
	default:
		value = asJoined(in, schemas.Parse(in.Schema))
	}
	switch {
	case !sent:
	case in.In == tool.InHeader:
		v.Headers.Set(http.CanonicalHeaderKey(in.Name), value)
		for _, cookie := range in.pairs(tool.InCookie) {
			addAlso(v.Params, cookie.name, cookie.value)
		}
	case paired && spreads(in.Encoding) && nameless(value, func() schema.Schema { return schemas.Parse(in.Schema) }):
		spread(v.Params, value)
	default:
		addAlso(v.Params, in.Name, value)
		if in.Alias != "" { // a rule may have been written for either name
			addAlso(v.Params, in.Alias, value)
		}
		if paired && spreads(in.Encoding) || in.In == tool.InQueryString {
			spread(v.Params, value)
		}
	}
}

func (v *View) setBody(c *Call, schemas *schema.Set) {
	m := c.media
	v.Mislabelled = m.kind.structured() && kindOf(m.ContentType) != m.kind && !m.lines
	if m.kind == jsonBody {
		v.Body = c.body
		return
	}
	if !m.kind.structured() {
		// The caller chooses the media type, so one that rules cannot read must not hide the fields of another.
		blob := &Blob{ContentType: m.ContentType, fielded: kindOf(m.ContentType).structured()}
		for _, other := range bodies(c.tool, schemas) {
			v.fields = slices.Concat(v.fields, other.schema.Properties())
			blob.fielded = blob.fielded || other.kind.structured() || len(v.fields) > 0
		}
		if blob.file, _ = c.body.(*file); blob.file == nil {
			blob.file = &file{data: []byte(text(c.body))}
		}
		label := kindOf(m.ContentType)
		v.Body, v.Mislabelled, v.Form = blob, label != jsonBody, label == formBody || label == multipartBody
		return
	}
	fields := &doc.Object{}
	for name, e := range c.body.(*doc.Object).All() {
		enc, sent := m.Encodings[name], true
		switch {
		case m.sendsJSON(name, e):
		case joins(enc, e) && !holdsFile(e):
			e = asJoined(input{Param: tool.Param{Encoding: enc}, value: e}, m.schema.Property(name))
		default:
			e, sent = asPairs(e)
		}
		if sent && (!spreads(enc) || !nameless(e, func() schema.Schema { return m.schema.Property(name) })) {
			addAlso(fields, name, e)
		}
		if spreads(enc) {
			spread(fields, e)
		}
	}
	v.Body, v.Form = fields, true
}

// asPairs returns what is left of a value once it is name=value pairs: null is
// empty text, and an empty container is nothing.
func asPairs(v any) (_ any, sent bool) {
	switch v := v.(type) {
	case nil:
		return "", true
	case *file:
		return &Blob{Filename: v.name(), ContentType: v.mediaType(""), file: v, fielded: true}, true
	case []any:
		var list []any
		for _, e := range v {
			if e, sent := asPairs(e); sent {
				list = append(list, e)
			}
		}
		return list, len(list) > 0
	case *doc.Object:
		o := &doc.Object{}
		for k, e := range v.All() {
			if e, sent := asPairs(e); sent {
				o.Set(k, e)
			}
		}
		return o, o.Len() > 0
	}
	return v, true
}

// asJoined returns a container that is sent as one delimited text, as the
// provider will part it again: not at all if it expects no container.
func asJoined(in input, s schema.Schema) any {
	list, isList := in.value.([]any)
	switch joined := plain(in); {
	case !s.Types().Has(schema.Array | schema.Object):
		return joined
	case !isList || len(list) == 0:
		return in.value
	default:
		var parted []any
		for item := range strings.SplitSeq(joined, delimiter(in.Style)) {
			if in.In == tool.InHeader {
				item = strings.TrimSpace(item)
			}
			parted = append(parted, item)
		}
		return parted
	}
}

// nameless reports whether v, when spread, leaves no trace of its own name. A
// provider that expects an object knows its members for parts of it.
func nameless(v any, s func() schema.Schema) bool {
	if _, isObject := v.(*doc.Object); !isObject {
		return false
	}
	types := s().Types()
	return types == schema.Any || !types.Has(schema.Object)
}

// spread adds the members of v, which are sent under their own names.
func spread(into *doc.Object, v any) {
	members, _ := v.(*doc.Object)
	for name, e := range members.All() {
		addAlso(into, name, e)
	}
}

// addAlso sets a member. A name that is sent twice is a list.
func addAlso(into *doc.Object, name string, v any) {
	if old, ok := into.Lookup(name); ok {
		list, isList := old.([]any)
		if !isList {
			list = []any{old}
		}
		v = append(slices.Clip(list), v)
	}
	into.Set(name, v)
}
