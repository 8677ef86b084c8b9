// Package request turns a call's arguments into a validated HTTP request.
//
// Bind brings every spelling of the arguments to one canonical form. Policy
// rules judge that form and the request is written from it alone, so no
// spelling can show a rule one thing and the provider another.
package request

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// Options adjust Bind.
type Options struct {
	// NoValidate skips the schemas. Conversion and the safety refusals remain.
	NoValidate bool
	// Open opens a file that the arguments name. Nil opens any file.
	Open func(path string) (*os.File, error)
	// Supplied are the places that errand fills itself, so they are not asked
	// of the caller. Their values are not read.
	Supplied []Extra
	// Headers are sent where the arguments give no header of that name.
	Headers map[string]string
	// Schemas, if set, is kept with the tool from one Bind to the next.
	Schemas *schema.Memo
}

// Extra is a value that errand adds to a request: a credential or an
// idempotency key. It replaces the caller's value at that place. In is
// tool.InHeader, InQuery, InCookie, InPath (which also fills the base URL) or
// InBody (a first-level field).
type Extra struct{ In, Name, Value string }

func (e Extra) at(in, name string) bool {
	if in == tool.InHeader {
		return e.In == in && http.CanonicalHeaderKey(e.Name) == http.CanonicalHeaderKey(name)
	}
	return e.In == in && e.Name == name
}

func anyAt(places []Extra, in, name string) bool {
	return slices.ContainsFunc(places, func(e Extra) bool { return e.at(in, name) })
}

// Call is a tool with valid arguments. It does not change, and is safe for
// concurrent use.
type Call struct {
	tool    *tool.Tool
	schemas *schema.Memo
	inputs  []input
	// cleared are the parameters whose default the caller has turned off, with null.
	cleared []tool.Param
	media   media
	body    any // may hold *file
	hasBody bool
	// boundary is drawn once, so that every attempt of a multipart call has the same bytes.
	boundary string
	warnings []string
	// former is the call as the first release bound it, if that may differ.
	former *Call
}

// input is a parameter with its value.
type input struct {
	tool.Param
	value     any
	defaulted bool
}

// Args returns a copy of the canonical arguments: params, headers and, if there
// is one, body. Binding them again gives the same call.
func (c *Call) Args() *doc.Object {
	return doc.Clone(mapFiles(c.args(nil), func(f *file) any { return f.spec })).(*doc.Object)
}

// args shares its values with the call.
func (c *Call) args(without []Extra) *doc.Object {
	params, headers := &doc.Object{}, &doc.Object{}
	for _, in := range c.inputs {
		switch {
		case anyAt(without, in.In, in.Name):
		case in.In == tool.InHeader:
			headers.Set(http.CanonicalHeaderKey(in.Name), in.value)
		case !params.Has(in.Name):
			params.Set(in.Name, in.value)
		}
	}
	for _, p := range c.cleared {
		if p.In == tool.InHeader {
			headers.Set(http.CanonicalHeaderKey(p.Name), nil)
		} else if !params.Has(p.Name) {
			params.Set(p.Name, nil)
		}
	}
	args := doc.Of("params", params, "headers", headers)
	if c.hasBody {
		args.Set("body", c.body)
	}
	for _, e := range without {
		if fields := args.Obj("body"); fields != nil && e.In == tool.InBody {
			fields = fields.Copy()
			args.Set("body", fields)
			// A body that only carries errand's own field is the same as none.
			if fields.Delete(e.Name); fields.Len() == 0 {
				args.Delete("body")
			}
		}
	}
	return args
}

// Given returns the text of the caller's own value at a place. A default is not
// the caller's.
func (c *Call) Given(in, name string) (string, bool) {
	if in == tool.InBody {
		fields, _ := c.body.(*doc.Object)
		if v := fields.Get(name); v != nil {
			return text(mapFiles(v, func(f *file) any { return f.spec })), true
		}
		return "", false
	}
	for _, have := range c.inputs {
		if have.defaulted {
			continue
		}
		if (Extra{In: in, Name: name}).at(have.In, have.Name) {
			return plain(have), true
		}
		// The place may be inside an exploded object or a Cookie header.
		for _, p := range have.pairs(in) {
			if p.name == name {
				return p.value, true
			}
		}
	}
	return "", false
}

// Digest returns the SHA-256, in hex, of the canonical arguments less the given
// places. A file counts by its contents and by the name and type it is sent
// under, not by where it is kept.
func (c *Call) Digest(without ...Extra) (string, error) {
	var failed error
	args := mapFiles(c.args(without), func(f *file) any {
		sum, err := f.sum()
		if err != nil {
			failed = err
		}
		d := doc.Of("$sha256", sum, "content_type", f.spec.Str("content_type"))
		if c.media.kind == multipartBody {
			d.Set("filename", f.name())
		}
		return d
	})
	if failed != nil {
		return "", failed
	}
	return digestOf(args), nil
}

func digestOf(v any) string {
	h := sha256.New()
	doc.WriteCanonical(h, v)
	return hex.EncodeToString(h.Sum(nil))
}
