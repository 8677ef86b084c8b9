package request

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// loosen prepares the arguments of a tool whose description leaves inputs out.
// It takes from args whatever place would refuse, or put where it does not belong.
func (b *binder) loosen(args *doc.Object) {
	t := b.call.tool
	for _, name := range []string{"params", "headers", "body"} {
		if o, ok := parsedJSON(args.Get(name)).(*doc.Object); ok && (name != "body" || b.takesFields()) {
			args.Set(name, o)
		}
	}
	for _, name := range t.Ignored {
		for _, o := range []*doc.Object{args, args.Obj("params"), args.Obj("headers"), args.Obj("body")} {
			o.Delete(name)
		}
	}
	if text, ok := args.Get("body").(string); ok && b.declaresField("body") && !looksJSON(text) {
		args.Set("body", doc.Of("body", text))
	}
	if t.HeadersInBody {
		b.liftInputs(args)
	}
	b.placeUndeclared(args.Obj("params"), tool.InQuery, func(string) bool { return false })
	b.placeUndeclared(args, t.Undeclared, func(name string) bool {
		return name == "params" || name == "headers" || name == "body" || b.declaresField(name)
	})
	if len(b.bodies) > 0 && b.bodies[0].Defaults != nil && (args.Get("body") == nil || args.Obj("body") != nil) {
		defaults, _ := doc.ParseObject("defaults", b.bodies[0].Defaults) // an importer wrote it
		for name, v := range defaults.All() {
			if !args.Obj("body").Has(name) && !args.Has(name) {
				b.fields.Set(name, v)
			}
		}
	}
}

// takesFields reports whether the body, if there is one, is built from values.
func (b *binder) takesFields() bool { return len(b.bodies) == 0 || b.bodies[0].kind.structured() }

func (b *binder) declaresField(name string) bool {
	return slices.ContainsFunc(b.bodies, func(m media) bool {
		return slices.Contains(m.fields, name) || m.kind > jsonBody && slices.Contains(m.fields, rootName(name))
	})
}

// isUnlistedHeader knows the headers that no description lists. A credential
// among them must not end up in a URL.
func (b *binder) isUnlistedHeader(name string) bool {
	return strings.EqualFold(name, "Authorization") || strings.EqualFold(name, contentType) ||
		anyAt(b.Supplied, tool.InHeader, name)
}

// liftInputs takes the headers out of the body, and the parameters too if the tool has no body.
func (b *binder) liftInputs(args *doc.Object) {
	body := args.Obj("body")
	given := body.Len()
	for _, name := range slices.Clone(body.Keys()) {
		switch {
		case b.declaresField(name):
			continue
		case b.isHeader(name) || b.isUnlistedHeader(name):
			b.putHeader(name, body.Get(name))
		case len(b.bodies) > 0 || !b.putParam(name, body.Get(name)):
			continue
		}
		body.Delete(name)
	}
	if given > 0 && body.Len() == 0 {
		args.Delete("body")
	}
}

// placeUndeclared moves the members of from that are neither inputs nor kept to the query or the body.
func (b *binder) placeUndeclared(from *doc.Object, to string, kept func(name string) bool) {
	for _, name := range slices.Clone(from.Keys()) {
		switch v := from.Get(name); {
		case kept(name) || b.isParam(name) || b.isHeader(name) || b.isParam(rootName(name)):
			continue
		case b.isUnlistedHeader(name):
			b.putHeader(name, v)
		case to == tool.InBody && len(b.bodies) > 0 && !anyAt(b.Supplied, tool.InQuery, name):
			b.fields.Set(name, v)
		default:
			b.putBracketed(b.params, "params", name, v)
		}
		from.Delete(name)
	}
}
