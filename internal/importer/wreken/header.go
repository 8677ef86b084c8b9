package wreken

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

// headers reads HTTP.HEADERS. A value is either sent as it is, or names a
// template in DEFAULTS that shows where a credential goes.
func (c *compiler) headers(t *tool.Tool, headers *doc.Object) {
	var places []tool.Auth
	for name := range headers.All() {
		written := importer.Text(headers.Get(name))
		value, named := written, c.defaults.Has(written)
		if named {
			value = importer.Text(c.defaults.Get(written))
		}
		prefix, _, isTemplate := strings.Cut(value, "<")
		// Some files name a template that they do not have.
		dangling := !named && (importer.IsCredential(name) || written == "bearer_token" || written == "basic_auth" ||
			written == strings.ToLower(name))
		switch {
		case strings.EqualFold(name, "Content-Type"):
		case strings.EqualFold(name, "Authorization"):
			if !isTemplate {
				prefix = map[bool]string{true: "Basic ", false: "Bearer "}[written == "basic_auth"]
			}
			places = slices.Insert(places, 0, importer.HeaderAuth(name, prefix))
		case isTemplate || dangling:
			if !isTemplate {
				prefix = ""
			}
			c.header(t, name)
			if !strings.Contains(strings.ToLower(name), "version") {
				places = append(places, importer.HeaderAuth(name, prefix))
			}
		case value != "":
			fallBack(c.header(t, name), value)
		}
	}
	for n, p := range t.Params {
		if p.In != tool.InHeader {
			continue
		}
		if strings.EqualFold(p.Name, "Content-Type") { // BODYTYPE has settled it
			t.Params[n].Default, t.Params[n].Required = nil, false
		} else if value := importer.Text(c.defaults.Get(variable(p.Name))); value != "" &&
			!strings.Contains(value, "<") {
			fallBack(&t.Params[n], value)
		}
	}
	t.Auth = c.together(places)
}

// header returns a header's input, which it adds if there is none.
func (c *compiler) header(t *tool.Tool, name string) *tool.Param {
	if param(t, tool.InHeader, name) == nil {
		t.Params = append(t.Params, c.param(input{name: name, in: tool.InHeader, kind: "STRING"}))
	}
	return param(t, tool.InHeader, name)
}

// fallBack gives a header a default if it has none. The schema has it too,
// which is where a preset looks before it sends its own.
func fallBack(p *tool.Param, value string) {
	if p.Default == nil {
		p.Default, p.Schema = doc.Marshal(value), doc.Marshal(doc.Of("type", "string", "default", value))
	}
}

// together makes one placement of several, each with a variable named after its header.
func (c *compiler) together(places []tool.Auth) *tool.Auth {
	if len(places) == 0 {
		return nil
	}
	main, provider := &places[0], variable(c.Provider)+"_"
	env := func(a tool.Auth) []string {
		name := strings.TrimPrefix(strings.TrimPrefix(variable(a.Name), "X_"), provider)
		return []string{provider + name}
	}
	for _, also := range places[1:] {
		if also.Env = env(also); !tool.Reserved(also.Env[0]) {
			main.Also = append(main.Also, also)
		}
	}
	if own := env(*main); len(main.Also) > 0 && main.Name != "" && !tool.Reserved(own[0]) {
		main.Env = own
	}
	return main
}

func variable(name string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", " ", "_", ".", "_").Replace(name))
}
