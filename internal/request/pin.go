package request

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// pin is a tool.Pin, taken apart.
type pin struct {
	tool.Pin
	section string
	names   []string
	value   any
}

func pinsOf(t *tool.Tool) (pins []pin) {
	for _, p := range t.Pins {
		section, names, _ := splitField(p.Field)
		value, _ := doc.ParseJSON("pin", p.Value) // the catalog wrote it
		pins = append(pins, pin{p, section, names, value})
	}
	return pins
}

// NewPin returns the pin of a field, under the name that the tool has for it. Where the tool lacks the input, the
// pin is Undeclared and the error names the nearest one. named says that the pin was written for this very tool, so
// that it may name what a loose description leaves out.
func NewPin(t *tool.Tool, field string, value any, named bool) (tool.Pin, error) {
	p, c := tool.Pin{Field: field, Value: doc.Marshal(value)}, &Call{tool: t, schemas: new(schema.Memo)}
	section, names, _ := splitField(field)
	for _, param := range parameters(t) {
		switch {
		case section == "params" && param.Alias == names[0]:
			p.Field = "params." + param.Name
		case section == "params" && param.In == tool.InHeader && strings.EqualFold(param.Name, names[0]):
			p.Field = "headers." + http.CanonicalHeaderKey(param.Name)
		}
	}
	if section == "headers" && t.Method != tool.MethodMCP || named && t.Undeclared != "" {
		return p, nil
	}
	err := c.CheckField(p.Field)
	if err == nil && !named && section == "body" && !slices.Contains(c.fieldNames(), "body."+names[0]) {
		err = lacking(field, c.fieldNames())
	}
	p.Undeclared = err != nil
	return p, err
}

// fillPins gives each pinned input its value, unless the arguments give one. Null is none.
func (b *binder) fillPins(args *doc.Object) {
	b.liftBracketed()
	for _, p := range pinsOf(b.call.tool) {
		switch {
		case p.Undeclared:
		case p.section == "params":
			fill(b.params, p.names, p.value)
		case p.section == "headers":
			fill(b.headers, p.names, p.value)
		case len(b.bodies) == 0: // it is the read of a next page
		case b.fields.Has(p.names[0]):
			fill(b.fields, p.names, p.value)
		default:
			if body, ok := parsedJSON(args.Get("body")).(*doc.Object); ok && !isFileSpec(body) {
				args.Set("body", body)
				fill(body, p.names, p.value)
			} else {
				fill(b.fields, p.names, p.value)
			}
		}
	}
}

func fill(into *doc.Object, names []string, value any) {
	switch v := into.Get(names[0]); {
	case len(names) == 1 && v == nil:
		into.Set(names[0], value)
	case len(names) > 1:
		if v == nil {
			v = &doc.Object{}
		}
		if inner, ok := parsedJSON(v).(*doc.Object); ok {
			into.Set(names[0], inner)
			fill(inner, names[1:], value)
		}
	}
}

// checkPins refuses a bound call in which the provider could read another value for a pinned input.
func (b *binder) checkPins() {
	if len(b.call.tool.Pins) == 0 || len(b.problems) > 0 {
		return
	}
	view := b.call.View()
	for _, p := range pinsOf(b.call.tool) {
		if op := b.call.tool.GraphQL; op != nil && p.Field == "params."+tool.Select {
			p.value = b.selection(op, text(p.value))
		}
		if !b.holds(p, view) || !p.aloneIn(view) || !p.inAddress(b.call.tool) {
			b.failf(p.Field, "is pinned to %.100s by the project and takes no other value; leave it out", p.Value)
		}
	}
}

// holds reports whether the pinned input itself has its value.
func (b *binder) holds(p pin, view *View) bool {
	c := b.call
	switch {
	case p.Undeclared, p.section == "body" && len(b.bodies) == 0:
		return true
	case p.section == "body":
		s := c.media.schema
		for _, name := range p.names {
			s = s.Property(name)
		}
		return c.hasBody && c.media.kind.structured() && !view.Mislabelled && p.is(valueAt(c.body, p.names), s)
	}
	return !slices.ContainsFunc(c.inputs, func(in input) bool {
		return pathOf(in.Param) == p.section+"."+p.names[0] && !p.is(in.value, b.schemas.Parse(in.Schema))
	})
}

func (p pin) is(v any, s schema.Schema) bool {
	return sameValue(v, p.value) || sameValue(v, s.Convert(doc.Clone(p.value), true))
}

// sameValue takes a number and its text for one, as a query or a form does. A file is never the same.
func sameValue(v, pinned any) bool {
	switch v := v.(type) {
	case []any:
		list, ok := pinned.([]any)
		return ok && slices.EqualFunc(v, list, sameValue)
	case *doc.Object:
		o, ok := pinned.(*doc.Object)
		return ok && v.Len() == o.Len() && !slices.ContainsFunc(v.Keys(), func(key string) bool {
			return !o.Has(key) || !sameValue(v.Get(key), o.Get(key))
		})
	case string, bool, json.Number:
		return pinned != nil && text(v) == text(pinned)
	}
	return v == nil && pinned == nil
}

// aloneIn reports whether no other value stands under a name that a server may take for the pinned one. Some merge
// the query with the body, and some pay no heed to case or to the marks between words.
func (p pin) aloneIn(view *View) bool {
	body, _ := view.Body.(*doc.Object)
	sections := map[string]*doc.Object{"params": view.Params, "body": body}
	if p.section == "headers" {
		sections = map[string]*doc.Object{"headers": view.Headers}
	}
	for section, members := range sections {
		for key, v := range members.All() {
			own := section == p.section && key == p.names[0]
			if !own && view.Declares(section, func(name string) bool { return name == key }) {
				continue // it is another input
			}
			if !p.alone(key, v, p.names, own && !p.Undeclared) {
				return false
			}
		}
	}
	return true
}

// alone judges one member, on the way down the names. own means that it is spelled as the pin is, so far.
func (p pin) alone(key string, v any, names []string, own bool) bool {
	inner, isObject := parsedJSON(v).(*doc.Object)
	switch {
	case key != names[0] && folded(rootName(key)) != folded(names[0]):
		return true
	case key != names[0] && key != rootName(key):
		return false
	case len(names) == 1: // holds has judged a container, which the view has as it travels
		return own && (isContainer(p.value) || sameValue(v, []any{p.value})) || sameValue(v, p.value)
	case !isObject:
		return v == nil
	}
	for key, v := range inner.All() {
		if !p.alone(key, v, names[1:], own && key == names[1]) {
			return false
		}
	}
	return true
}

func folded(name string) string {
	return strings.NewReplacer("_", "", "-", "", ".", "", " ", "").Replace(strings.ToLower(strings.ToUpper(name)))
}

// inAddress judges the query that is part of a tool's path, as that of a next page is.
func (p pin) inAddress(t *tool.Tool) bool {
	if _, isObject := p.value.(*doc.Object); p.section != "params" || isObject {
		return true
	}
	allowed := []string{text(p.value)}
	if isContainer(p.value) {
		allowed = items(p.value, false, verbatim)
		allowed = append(allowed, strings.Join(allowed, ","))
	}
	return !slices.ContainsFunc(fixedQuery(t.Template()), func(q pair) bool {
		return strings.TrimSuffix(q.name, "[]") == strings.TrimSuffix(p.names[0], "[]") &&
			!slices.Contains(allowed, q.value) && q.value != "{"+q.name+"}"
	})
}
