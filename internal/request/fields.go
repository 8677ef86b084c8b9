package request

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// Input is a parameter of a call, or its whole body, which has no name.
type Input struct {
	In, Name string
	// Value must not be changed. One of a type that no document has is a file.
	Value  any
	Schema schema.Schema
}

// Inputs yields what the call sends, less the parameters at the given places.
func (c *Call) Inputs(without ...Extra) iter.Seq[Input] {
	return func(yield func(Input) bool) {
		schemas := c.schemas.NewSet(c.tool.Defs)
		for _, in := range c.inputs {
			if !anyAt(without, in.In, in.Name) && !yield(Input{in.In, in.Name, in.value, schemas.Parse(in.Schema)}) {
				return
			}
		}
		if c.hasBody {
			yield(Input{In: tool.InBody, Value: c.body, Schema: schemas.Parse(c.media.Schema)})
		}
	}
}

// splitField parts a field such as body.card.number. A final ? says that the description need not have it.
func splitField(field string) (section string, names []string, optional bool) {
	field, optional = strings.CutSuffix(field, "?")
	section, rest, named := strings.Cut(field, ".")
	switch {
	case !named:
	case section == "body":
		names = strings.Split(rest, ".")
	case section == "headers":
		names = []string{http.CanonicalHeaderKey(rest)}
	default:
		names = []string{rest}
	}
	return section, names, optional
}

// CheckField returns an error, with the nearest name, unless the tool has an input such as params.id or body.amount.
func (c *Call) CheckField(field string) error {
	section, names, optional := splitField(field)
	sectioned := len(names) > 0 && slices.Contains([]string{"params", "headers", "body"}, section)
	switch {
	case optional && sectioned:
		return nil
	case section == "body" && len(c.tool.Bodies) > 0:
		return c.checkBodyField(field, names)
	}
	known := c.fieldNames()
	if slices.Contains(known, strings.Join(append([]string{section}, names[:min(len(names), 1)]...), ".")) {
		return nil
	}
	return lacking(field, known)
}

func lacking(field string, known []string) error {
	field = strings.TrimSuffix(field, "?")
	// The name may be right, and its section wrong or missing.
	name := field[strings.IndexByte(field, '.')+1:]
	if i := slices.IndexFunc(known, func(k string) bool { return strings.HasSuffix(k, "."+name) }); i >= 0 {
		return fmt.Errorf("it has no input %q; did you mean %q?", field, known[i])
	}
	return fmt.Errorf("it has no input %q%s", field, fault.DidYouMean(field, known))
}

func (c *Call) fieldNames() (known []string) {
	for _, p := range parameters(c.tool) {
		if p.In == tool.InHeader {
			known = append(known, "headers."+http.CanonicalHeaderKey(p.Name))
		} else {
			known = append(known, "params."+p.Name)
		}
	}
	for _, m := range bodies(c.tool, c.schemas.NewSet(c.tool.Defs)) {
		for _, name := range m.fields {
			known = append(known, "body."+name)
		}
	}
	return known
}

func (c *Call) checkBodyField(field string, names []string) error {
	var known []string
	for _, m := range bodies(c.tool, c.schemas.NewSet(c.tool.Defs)) {
		s, path, depth := m.schema, "body.", 0
		for ; depth < len(names) && s.Types().Has(schema.Object); depth++ {
			declared := s.Properties()
			for _, name := range declared {
				known = append(known, path+name)
			}
			if len(declared) > 0 && !slices.Contains(declared, names[depth]) { // with none, any name will do
				break
			}
			s, path = s.Property(names[depth]), path+names[depth]+"."
		}
		if depth == len(names) {
			return nil
		}
	}
	return lacking(field, append(c.fieldNames(), known...))
}

func valueAt(value any, names []string) any {
	for _, name := range names {
		members, _ := value.(*doc.Object)
		value = members.Get(name)
	}
	return value
}

// HasBodyField reports whether a field is one of the body's, and the call gives it.
func (c *Call) HasBodyField(field string) bool {
	section, names, _ := splitField(field)
	return section == "body" && valueAt(c.body, names) != nil
}

// DigestFields is Digest for some fields alone. Null is the same as a field that is left out.
func (c *Call) DigestFields(fields []string, without ...Extra) (_ string, failed error) {
	args, picked := c.args(without), &doc.Object{}
	for _, field := range fields {
		section, names, _ := splitField(field)
		value := valueAt(args.Get(section), names)
		if value == nil {
			continue
		}
		picked.Set(section+"."+strings.Join(names, "."), mapFiles(value, func(f *file) any {
			sum, err := f.sum()
			if err != nil {
				failed = err
			}
			return doc.Of("$sha256", sum)
		}))
	}
	return digestOf(picked), failed
}
