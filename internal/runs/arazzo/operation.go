package arazzo

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

// operation finds the tool that a step's operationId or operationPath names. It is nil after a fault.
func (r *reader) operation(path string, step *doc.Object, field string) *tool.Tool {
	written := r.text(path, step, field, true)
	if path = join(path, field); written == "" {
		return nil
	}
	name, want := "", Locator{ID: written}
	if field == "operationPath" {
		var ok bool
		if name, want, ok = r.operationPath(path, written); !ok {
			return nil
		}
	} else if rest, ok := strings.CutPrefix(written, "$sourceDescriptions."); ok {
		name, want.ID, _ = strings.Cut(rest, ".")
	}
	sources := r.sources
	if name != "" {
		sources = []*source{r.knownSource(path, name)}
	}
	var found, all []*tool.Tool
	var names []string
	sure := true
	for _, s := range sources {
		if s == nil || s.broken {
			sure = false
			continue
		} else if s.arazzo != nil {
			continue
		}
		tools, err := r.library.Tools(s.Source, want)
		if err != nil {
			r.fail(join("sourceDescriptions", s.Name), "%v", err)
			sure = false
		}
		all = append(all, tools...)
		for _, t := range tools {
			if want.Matches(t) {
				found = append(found, t)
			} else if want.ID != "" {
				names = append(names, t.OperationID)
			} else {
				names = append(names, t.Method+" "+t.Path)
			}
		}
	}
	if len(found) == 0 && sure {
		if t := r.nearly(path, want, all); t != nil {
			return t
		}
	}
	switch asked := cmp.Or(want.ID, want.Method+" "+want.Path); {
	case len(found) == 1:
		return found[0]
	case len(found) > 1:
		r.fail(path, "both %s and %s are %q; name the source, as $sourceDescriptions.<name>.%[3]s, or use "+
			"operationPath", found[0].ID, found[1].ID, asked)
	case sure && want.ID == "" && want.Method == "":
		_, pointer, _ := strings.Cut(written, "#")
		r.fail(path, "names the path %s but no method; add one, as in %s/get", want.Path, pointer)
	case sure:
		r.fail(path, "there is no operation %q%s", asked, fault.DidYouMean(asked, names))
	}
	return nil
}

func (r *reader) operationPath(path, written string) (source string, want Locator, ok bool) {
	base, pointer, _ := strings.Cut(written, "#")
	source, named := strings.CutPrefix(strings.Trim(base, "{}"), "$sourceDescriptions.")
	source = strings.TrimSuffix(source, ".url")
	if decoded, err := url.PathUnescape(pointer); err == nil {
		pointer = decoded
	}
	parts := strings.Split(pointer, "/")
	if !named {
		source = r.sourceOf(path, base)
	}
	if source == "" || len(parts) < 3 || len(parts) > 4 || parts[0] != "" || parts[1] != "paths" {
		r.fail(path, "must be of the form {$sourceDescriptions.<name>.url}#/paths/~1pets/get")
		return "", want, false
	}
	want.Path = strings.NewReplacer("~1", "/", "~0", "~").Replace(parts[2])
	if len(parts) == 4 {
		want.Method = strings.ToUpper(parts[3])
	}
	return source, want, true
}

// fit checks a step against its tool, and adds the shared parameters that the tool takes.
func (r *reader) fit(path string, s *Step, t *tool.Tool, shared []Named) {
	op := &Operation{Tool: t.ID, Method: t.Method, Path: t.Path}
	own := s.Params
	for i, p := range own {
		own[i] = r.placed(path, p, t)
	}
	s.Operation, s.Params = op, nil
	for i, p := range slices.Concat(own, shared) {
		at := slices.IndexFunc(t.Params, func(d tool.Param) bool {
			return p.fills(d) || d.In == tool.InQuery && p.In == d.In && strings.HasPrefix(p.Name, d.Name+"[")
		})
		switch isShared := i >= len(own); {
		case isShared && slices.ContainsFunc(own, p.samePlace):
			continue
		case at >= 0 || p.In == tool.InHeader:
		case p.In == tool.InCookie:
			op.Cookies = append(op.Cookies, p.Name)
		case isShared:
			continue
		default:
			r.undeclared(join(path, "parameters."+p.Name), p, t) // and its value is still checked
		}
		if text, ok := tree(p.Value).(string); ok && p.In == tool.InQueryString && looksJSON(text) {
			p.Value = r.template(join(path, "parameters."+p.Name), text, jsonTemplate)
		}
		s.Params = append(s.Params, p)
		if readsInputs(p.Value) {
			op.FromInputs = append(op.FromInputs, Place{p.In, p.Name})
		}
	}
	for _, d := range t.Params {
		given := slices.ContainsFunc(s.Params, func(p Named) bool {
			return p.fills(d) || strings.HasPrefix(p.Name, d.Name+"[")
		})
		switch {
		case given || !d.Required || d.Default != nil:
		case d.In == tool.InPath:
			r.fail(join(path, "parameters"), "lacks %s, which the path %s needs", d.Name, t.Path)
		default:
			r.omit(path, s, Place{d.In, d.Name})
		}
	}
	r.fitBody(path, s, t)
	for _, c := range s.Criteria {
		if status, ok := strings.CutPrefix(strings.ReplaceAll(c.Condition, " ", ""), "$statusCode=="); ok &&
			slices.Contains([]string{"301", "302", "303", "307", "308"}, status) {
			r.warn(path, "redirects are followed, so `%s` sees the status at their end", c)
		}
	}
}

func (p Named) fills(d tool.Param) bool {
	return p.samePlace(Named{Name: d.Name, In: d.In}) || d.Alias != "" && p.samePlace(Named{Name: d.Alias, In: d.In})
}

func (r *reader) undeclared(path string, p Named, t *tool.Tool) {
	var names []string
	for _, d := range t.Params {
		if d.Name == p.Name {
			r.fail(join(path, "in"), "must be %s, which is where %s takes it", d.In, t.ID)
			return
		}
		names = append(names, d.Name)
	}
	advice := fault.DidYouMean(p.Name, names)
	if advice == "" && len(names) > 0 && len(names) <= 10 {
		advice = "; it has " + strings.Join(names, ", ")
	}
	r.fail(path, "%s declares no parameter %q%s", t.ID, p.Name, advice)
}

// omit lets a step leave out what its description requires. A credential may
// fill the place, and a refusal in the middle of a run would be the worst time to learn of it.
func (r *reader) omit(path string, s *Step, p Place) {
	s.Operation.Omitted = append(s.Operation.Omitted, p)
	r.warn(path, "%s requires %s in its %s, and this step leaves it out", s.Operation.Tool, p.Name, p.In)
}

func readsInputs(value json.RawMessage) bool {
	return slices.ContainsFunc(expressionsIn(tree(value)), func(text string) bool {
		e, _ := parseExpression(text)
		return e.root == "inputs" || e.part == "inputs" || e.root == "components"
	})
}

func (r *reader) fitBody(path string, s *Step, t *tool.Tool) {
	b := s.Body
	if b == nil {
		return
	}
	if len(t.Bodies) == 0 {
		r.fail(join(path, "requestBody"), "%s takes no body", t.ID)
		return
	}
	if readsInputs(b.Payload) || slices.ContainsFunc(b.Replacements,
		func(r Replacement) bool { return readsInputs(r.Value) }) {
		s.Operation.FromInputs = append(s.Operation.FromInputs, Place{In: tool.InBody})
	}
	var types []string
	for _, m := range t.Bodies {
		types = append(types, httptext.MediaType(m.ContentType))
	}
	at := slices.Index(types, httptext.MediaType(cmp.Or(b.ContentType, types[0])))
	takesAny := func(t string) bool { return strings.Contains(t, "*") || t == "application/octet-stream" }
	if at < 0 && !slices.ContainsFunc(types, takesAny) {
		r.fail(join(path, "requestBody.contentType"), "%s takes %s", t.ID, strings.Join(types, " or "))
	}
	fields, ok := tree(b.Payload).(*doc.Object)
	if at < 0 || !ok || isSelector(fields) {
		return
	}
	for _, name := range schema.NewSet(t.Defs).Parse(t.Bodies[at].Schema).Required() {
		written := fields.Has(name)
		nested := slices.ContainsFunc(fields.Keys(), func(key string) bool { return strings.HasPrefix(key, name+"[") })
		if !written && !nested && !slices.ContainsFunc(b.Replacements,
			func(r Replacement) bool { return strings.HasPrefix(r.Target+"/", "/"+name+"/") }) {
			r.omit(path, s, Place{tool.InBody, name})
		}
	}
}

// body reads a requestBody. t is nil if the operation was not found.
func (r *reader) body(path string, v any, t *tool.Tool) *Body {
	if v == nil {
		return nil
	}
	o := r.object(path, v, "contentType payload replacements")
	b := &Body{ContentType: r.text(path, o, "contentType", false)}
	media := httptext.MediaType(b.ContentType)
	if media == "" && t != nil && len(t.Bodies) > 0 {
		media = httptext.MediaType(t.Bodies[0].ContentType)
	}
	form := media == "application/x-www-form-urlencoded"
	b.XML = strings.HasSuffix(media, "xml") || media == "text/html"
	if o.Has("payload") {
		b.Payload = doc.Marshal(o.Get("payload"))
	}
	switch text := o.Str("payload"); {
	case meant(text) || len(split(text)) == 1 && split(text)[0].embedded:
	case looksJSON(text) && (form || strings.Contains(media, "json") || strings.HasPrefix(media, "multipart/") ||
		strings.Contains(media, "*")):
		b.Payload = r.template(join(path, "payload"), text, jsonTemplate)
	case text != "" && form:
		b.Payload = r.template(join(path, "payload"), text, formTemplate)
	}
	for i, v := range r.list(path, o, "replacements", false) {
		path := pathOf(join(path, "replacements"), i, v, "")
		o := r.object(path, v, "target targetSelectorType value")
		one, language := Replacement{Target: r.text(path, o, "target", true), Value: doc.Marshal(o.Get("value"))}, typePointer
		if o.Has("targetSelectorType") {
			language = r.language(join(path, "targetSelectorType"), o.Get("targetSelectorType"), typePointer, typePath)
		}
		if one.JSONPath = language == typePath; b.XML {
			r.fail(path, "a replacement in XML needs XPath, and %v", errXPath)
		} else if !o.Has("value") {
			r.fail(join(path, "value"), "is required")
		} else if r.checkSelector(join(path, "target"), language, one.Target) {
			b.Replacements = append(b.Replacements, one)
		}
	}
	return b
}

func (r *reader) template(path, text string, read func(string) (any, error)) json.RawMessage {
	v, err := read(text)
	if err != nil {
		r.fail(path, "%v", err)
	}
	return doc.Marshal(v)
}

func (r *reader) checkSelector(path, language, text string) bool {
	var err error
	switch language {
	case "":
		return false
	case typePath:
		_, err = query(text, func(string) (any, bool) { return json.Number("0"), true }, nil)
	case typePointer:
		if !strings.HasPrefix(text, "/") {
			err = fault.New(fault.Config, "%q is not a JSON pointer, which starts with /", text)
		}
	}
	if err != nil {
		r.fail(path, "%v", err)
	}
	return err == nil
}
