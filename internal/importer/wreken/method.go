package wreken

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

func (c *compiler) method(t *tool.Tool, m *doc.Object) error {
	call := m.Obj("HTTP")
	t.Method = strings.ToUpper(strings.TrimSpace(call.Str("METHOD")))
	t.Summary, t.Description = str(m, "SUMMARY"), str(m, "DESC")
	switch {
	case call.Str("ENDPOINT") == "":
		return errors.New("it has no HTTP.ENDPOINT, and errand runs only HTTP methods")
	case !importer.IsMethod(t.Method):
		return fmt.Errorf("its HTTP.METHOD is %.40q", t.Method)
	}
	t.Server, t.Path = splitEndpoint(strings.TrimSpace(call.Str("ENDPOINT")))
	if accept := call.Str("ACCEPT"); accept != "*/*" {
		t.Accept = accept
	}
	inputs, err := inputsOf(t, m.List("INPUTS"))
	if err != nil {
		return err
	}
	var fields []input
	for _, in := range inputs {
		if in.in == tool.InBody {
			fields = append(fields, in)
		} else if param(t, in.in, in.name) == nil {
			t.Params = append(t.Params, c.param(in))
		}
	}
	for _, name := range importer.Variables(t.Path) {
		if param(t, tool.InPath, name) == nil {
			t.Params = append(t.Params, c.param(input{name: name, in: tool.InPath, kind: "STRING"}))
		}
	}
	c.headers(t, call.Obj("HEADERS"))
	if err := c.body(t, call, fields); err != nil {
		return err
	}
	t.Defs, t.Demo = c.types.defs(), c.demo(m.List("RETURNS"))
	return nil
}

// splitEndpoint returns the server, if the endpoint names one, and the path as a template.
func splitEndpoint(endpoint string) (server, path string) {
	if scheme, rest, ok := strings.Cut(endpoint, "://"); ok && (scheme == "https" || scheme == "http") {
		host, after, _ := strings.Cut(rest, "/")
		server, endpoint = scheme+"://"+host, after
	}
	return server, importer.Template(endpoint)
}

// input is one entry of INPUTS.
type input struct {
	name, in, kind, description string
	required                    bool
	fallback                    any
	// fields are those of a "schema", which only tooling.json has.
	fields *doc.Object
}

func inputsOf(t *tool.Tool, list []any) (inputs []input, err error) {
	for _, v := range list {
		entry, _ := v.(*doc.Object)
		// A real input may itself be called "name", and then holds an object.
		if name := str(entry, "NAME"); name != "" {
			entry = doc.Of(name, entry)
		}
		if entry.Len() == 0 {
			return nil, fmt.Errorf("one of its INPUTS is %s, with no name", doc.Describe(v))
		}
		for name := range entry.All() {
			spec := entry.Obj(name)
			in := input{
				name: name, kind: cmp.Or(str(spec, "TYPE"), entry.Str(name)), description: str(spec, "DESC"),
				required: str(spec, "REQUIRED") == "true", fallback: get(spec, "DEFAULT"),
				fields: spec.Obj("schema").Obj("properties"),
			}
			if in.in, err = place(t, name, str(spec, "LOCATION")); err != nil {
				return nil, err
			}
			inputs = append(inputs, in)
		}
	}
	return inputs, nil
}

func place(t *tool.Tool, name, location string) (string, error) {
	inPath := slices.Contains(importer.Variables(t.Path), name)
	switch in := strings.ToLower(location); {
	case in == tool.InHeader || in == tool.InQuery || in == tool.InCookie:
		return in, nil
	case in != "" && in != tool.InPath && in != tool.InBody && in != "formdata":
		return "", fmt.Errorf("its input %q has the unknown LOCATION %.40q", name, location)
	case inPath && (in == tool.InPath || in == ""):
		return tool.InPath, nil
	case in == tool.InPath || !takesBody(t) && name != "body": // the only place left that it can be sent in
		return tool.InQuery, nil
	}
	return tool.InBody, nil
}

func takesBody(t *tool.Tool) bool { return t.Method != http.MethodGet && t.Method != http.MethodHead }

func param(t *tool.Tool, in, name string) *tool.Param {
	for n, p := range t.Params {
		if p.In == in && (p.Name == name || in == tool.InHeader && strings.EqualFold(p.Name, name)) {
			return &t.Params[n]
		}
	}
	return nil
}

func (c *compiler) param(in input) tool.Param {
	p := tool.Param{Name: in.name, In: in.in, Required: in.required || in.in == tool.InPath}
	p.Description = in.description
	p.Schema = doc.Marshal(c.types.input(in.kind))
	if in.fallback != nil {
		p.Default = doc.Marshal(in.fallback)
	}
	if c.Brackets && in.in == tool.InQuery {
		p.Encoding = brackets()
	}
	return p
}

func brackets() tool.Encoding { return tool.Encoding{Style: "deepObject", Explode: true} }

// demo answers with a value of the lowest success's type.
func (c *compiler) demo(returns []any) tool.Demo {
	demo, kind := tool.Demo{}, ""
	for _, v := range returns {
		r, _ := v.(*doc.Object)
		if status, _ := strconv.Atoi(str(r, "STATUS")); status/100 == 2 && (demo.Status == 0 || status < demo.Status) {
			demo.Status, kind = status, str(r, "RETURNTYPE")
		}
	}
	if demo.Status = cmp.Or(demo.Status, http.StatusOK); demo.Status == http.StatusNoContent || kind == "" ||
		kind == "VOID" {
		return demo
	}
	made, known := c.demos[kind]
	if !known {
		schema := c.types.schema(kind, nil, 0)
		made.Data = doc.Marshal(sample.Value(schema, c.types.resolve, sample.Options{}))
		made.Outline = sample.Outline(schema, c.types.resolve)
		made.Schema = importer.Reply(schema, c.types.resolve)
		c.demos[kind] = made
	}
	demo.Data, demo.Outline, demo.Schema = made.Data, made.Outline, made.Schema
	return demo
}
