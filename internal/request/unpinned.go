package request

import (
	"bytes"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

const defsPrefix = "#/$defs/"

// Unpinned returns a tool as its callers are shown it: without the inputs that are pinned. It is not for Bind.
func Unpinned(t *tool.Tool) *tool.Tool {
	if len(t.Pins) == 0 {
		return t
	}
	shown := *t
	shown.Pins, shown.Params, shown.Bodies = nil, parameters(t), slices.Clone(t.Bodies)
	shown.Plain = "/"                          // its parameters are all listed by now
	defs, _ := doc.ParseObject("defs", t.Defs) // there may be none
	for _, p := range pinsOf(t) {
		if p.section != "body" {
			shown.Params = slices.DeleteFunc(shown.Params, func(param tool.Param) bool {
				return pathOf(param) == p.section+"."+p.names[0]
			})
			continue
		}
		for i, body := range shown.Bodies {
			if s, err := doc.ParseObject("schema", body.Schema); err == nil && !p.Undeclared {
				without(s, p.names, defs, nil)
				shown.Bodies[i].Schema = doc.Marshal(s)
			}
		}
	}
	for _, param := range shown.Params {
		if param.In == tool.InPath && param.Required {
			shown.Plain += "{" + param.Name + "}/"
		}
	}
	shown.Defs = usedDefs(&shown, defs)
	return &shown
}

// without takes a field out of a schema. A definition on the way is copied in first, since others may use it whole.
func without(s *doc.Object, names []string, defs *doc.Object, copied []string) {
	if s == nil {
		return
	}
	for name, ok := strings.CutPrefix(s.Str("$ref"), defsPrefix); ok && defs.Obj(name) != nil &&
		!slices.Contains(copied, name); name, ok = strings.CutPrefix(s.Str("$ref"), defsPrefix) {
		s.Delete("$ref")
		copied = append(slices.Clip(copied), name)
		for keyword, v := range defs.Obj(name).All() {
			if !s.Has(keyword) {
				s.Set(keyword, doc.Clone(v))
			}
		}
	}
	for _, branch := range slices.Concat(s.List("allOf"), s.List("anyOf"), s.List("oneOf")) {
		branch, _ := branch.(*doc.Object)
		without(branch, names, defs, copied)
	}
	if len(names) > 1 {
		without(s.Obj("properties").Obj(names[0]), names[1:], defs, nil)
		return
	}
	s.Obj("properties").Delete(names[0])
	if s.Has("required") {
		s.Set("required", slices.DeleteFunc(s.List("required"), func(name any) bool { return name == names[0] }))
	}
}

// usedDefs returns the definitions that a tool's inputs still refer to.
func usedDefs(t *tool.Tool, defs *doc.Object) []byte {
	var unread [][]byte
	for _, p := range t.Params {
		unread = append(unread, p.Schema)
	}
	for _, body := range t.Bodies {
		unread = append(unread, body.Schema)
	}
	used := &doc.Object{}
	for ; len(unread) > 0; unread = unread[1:] {
		for _, rest := range bytes.Split(unread[0], []byte(`"`+defsPrefix))[1:] {
			name := string(rest[:max(bytes.IndexByte(rest, '"'), 0)])
			if defs.Has(name) && !used.Has(name) {
				used.Set(name, defs.Get(name))
				unread = append(unread, doc.Marshal(defs.Get(name)))
			}
		}
	}
	return doc.Marshal(used)
}

// Pinned returns the values that are sent for a tool's pinned inputs, by field, or nil.
func Pinned(t *tool.Tool) (values *doc.Object) {
	for _, p := range pinsOf(t) {
		if p.Undeclared {
			continue
		}
		if values == nil {
			values = &doc.Object{}
		}
		values.Set(p.Field, p.value)
	}
	return values
}
