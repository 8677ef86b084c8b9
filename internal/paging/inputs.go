package paging

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// input is a parameter or a body field by which a list can be paged.
type input struct {
	name string
	// path leads to it in the arguments.
	path []string
	// schema is nil for one that the description lacks.
	schema func() schema.Schema
}

// inputsOf lists a tool's inputs outside its path.
func inputsOf(t *tool.Tool) (inputs []input) {
	parse := func(text json.RawMessage) schema.Schema { return new(schema.Memo).NewSet(t.Defs).Parse(text) }
	for _, p := range t.Params {
		in := input{p.Name, []string{"params", p.Name}, func() schema.Schema { return parse(p.Schema) }}
		if p.In == tool.InHeader {
			in.path = []string{"headers", http.CanonicalHeaderKey(p.Name)}
		}
		if p.In != tool.InPath {
			inputs = append(inputs, in)
		}
	}
	if len(t.Bodies) > 0 {
		body := parse(t.Bodies[0].Schema)
		for _, name := range body.Properties() {
			property := func() schema.Schema { return body.Property(name) }
			inputs = append(inputs, input{name, []string{"body", name}, property})
		}
	}
	return inputs
}

func (in input) get(args *doc.Object) any {
	for _, step := range in.path[:len(in.path)-1] {
		args = args.Obj(step)
	}
	return args.Get(in.path[len(in.path)-1])
}

func (in input) set(args *doc.Object, value any) {
	for _, step := range in.path[:len(in.path)-1] {
		args = args.Ensure(step)
	}
	args.Set(in.path[len(in.path)-1], value)
}

// number returns the input's value in args, if that is a whole number.
func (in input) number(args *doc.Object) (int, bool) { return wholeNumber(in.get(args)) }

// keyword returns a number in the input's schema, such as its default.
func (in input) keyword(name string) (int, bool) {
	if in.schema == nil {
		return 0, false
	}
	return wholeNumber(in.schema().Keyword(name))
}

func wholeNumber(v any) (int, bool) {
	n, err := strconv.Atoi(textOf(doc.Marshal(v)))
	return n, err == nil
}

// counts reports whether the description says that the input is a number.
func (in input) counts() bool {
	types := in.schema().Types()
	return types != schema.Any && types.Has(schema.Integer)
}

// mayPlace reports whether the input could say where a page starts.
func (in input) mayPlace() bool {
	switch name := plain(in.name); {
	case positionOf(name) != "", among("before endingbefore beforeid sinceid maxid minid fromid lastid", name),
		name == "from" && in.counts():
		return true
	case in.path[0] == "params":
		return hasAny(name, "page pagina cursor after offset skip marker continu next start")
	default: // a body has many more fields, and most of such names are filters
		return in.path[0] == "body" && hasAny(name, "pagina paging cursor continu startkey searchafter")
	}
}

// inputNamed returns the first input that has one of these plain names, in their order, or nil.
func (p *pager) inputNamed(names string) *input {
	for name := range strings.FieldsSeq(names) {
		if i := slices.IndexFunc(p.inputs, func(in input) bool {
			return plain(in.name) == name || in.path[0] == "headers" && plain(in.name) == "xms"+name
		}); i >= 0 {
			return &p.inputs[i]
		}
	}
	return nil
}

// input returns the one that a setting names. If the description lacks it, it goes in the query, or a POST's body.
func (p *pager) input(name string) input {
	for _, steps := range [][]string{{name}, strings.Split(name, ".")} {
		i := slices.IndexFunc(p.inputs, func(in input) bool { return in.name == steps[0] })
		if i >= 0 && len(steps) == 1 {
			return p.inputs[i]
		} else if i >= 0 {
			return input{name: name, path: slices.Concat(p.inputs[i].path, steps[1:])}
		}
	}
	if p.declared(name) == nil && len(p.tool.Bodies) > 0 && tool.DefaultEffect(p.tool.Method) != tool.EffectRead {
		return input{name: name, path: append([]string{"body"}, strings.Split(name, ".")...)}
	}
	if p.declared(name) == nil {
		p.declare(name)
	}
	return input{name: name, path: []string{"params", name}}
}

func (p *pager) declared(name string) *tool.Param {
	if i := slices.IndexFunc(p.tool.Params, func(param tool.Param) bool { return param.Name == name }); i >= 0 {
		return &p.tool.Params[i]
	}
	return nil
}

func (p *pager) declare(name string) {
	if !slices.ContainsFunc(p.undeclared, func(param tool.Param) bool { return param.Name == name }) {
		p.undeclared = append(p.undeclared, queryParam(name))
	}
}

func queryParam(name string) tool.Param {
	return tool.Param{Name: name, In: tool.InQuery, Encoding: tool.Encoding{Style: "form", Explode: true}}
}
