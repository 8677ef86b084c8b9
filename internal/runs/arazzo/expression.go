package arazzo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// expression is a runtime expression, such as $steps.find.outputs.pets#/0/id.
type expression struct {
	text string
	// root is "steps", "inputs", "statusCode" and so on.
	root string
	// owner is the step or workflow that is read, and part what of it or of the
	// message: "outputs", "inputs", "body", "header", "query" or "path".
	owner, part string
	// name may go on with .member and [index].
	name    string
	pointer string
	// standard is how the specification spells it, if text does not.
	standard string
}

func roots() []string {
	return []string{"url", "method", "statusCode", "request", "response", "message", "inputs", "outputs", "steps",
		"workflows", "sourceDescriptions", "components", "self"}
}

// meant reports whether text is an expression or a slip for one. "$5 off" and "$filter" are text.
func meant(text string) bool {
	rest, ok := strings.CutPrefix(text, "$")
	if !ok {
		return false
	}
	root := rest[:len(rest)-len(strings.TrimLeftFunc(rest, func(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }))]
	if rest = rest[len(root):]; rest == "" {
		return slices.ContainsFunc(roots(), func(known string) bool { return strings.EqualFold(known, root) })
	}
	return rest[0] == '.' && fault.Nearest(root, roots()) != ""
}

func parseExpression(text string) (e expression, err error) {
	e.text = text
	path, pointer, _ := strings.Cut(strings.TrimPrefix(text, "$"), "#")
	if e.pointer = pointer; pointer != "" && pointer[0] != '/' {
		return e, fmt.Errorf("%s: what follows # must be a JSON pointer, starting with /", text)
	}
	var rest, form string
	e.root, rest, _ = strings.Cut(path, ".")
	sound := true
	switch e.root {
	case "url", "method", "statusCode", "self":
		sound, form = rest == "", "$"+e.root
	case "inputs", "outputs":
		e.name, sound, form = rest, rest != "", "$"+e.root+".<name>"
	case "steps", "workflows":
		e.owner, rest, _ = strings.Cut(rest, ".")
		e.part, e.name, _ = strings.Cut(rest, ".")
		// A step has only outputs. Its response is another runner's extension, and no output's name.
		reserved := []string{"", "outputs", "output", "inputs", "request", "response"}
		if e.root == "steps" && !slices.Contains(reserved, e.part) {
			e.part, e.name, e.standard = "outputs", rest, "$steps."+e.owner+".outputs."+rest
		}
		sound, form = e.name != "" && (e.part == "outputs" || e.part == "inputs" && e.root == "workflows"),
			"$"+e.root+"."+e.owner+".outputs.<name>"
	case "request", "response":
		if after, ok := strings.CutPrefix(rest, "body"); ok && (after == "" || after[0] == '.' || after[0] == '[') {
			e.part, e.name = "body", strings.TrimPrefix(after, ".")
			break
		}
		e.part, e.name, _ = strings.Cut(rest, ".")
		if e.part == "headers" {
			e.part, e.standard = "header", "$"+e.root+".header."+e.name
		}
		sound = e.name != "" && (e.part == "header" || e.root == "request" && (e.part == "query" || e.part == "path"))
		form = fmt.Sprintf("$%s.body#/<pointer> or $%[1]s.header.<name>", e.root)
	case "sourceDescriptions", "components":
		e.owner, e.name, _ = strings.Cut(rest, ".")
		sound, form = e.name != "", "$"+e.root+".<name>.<field>"
	case "message":
		return e, fmt.Errorf("%s: %w", text, errChannels)
	default:
		return e, fmt.Errorf("%s is not a runtime expression%s", text, fault.DidYouMean(e.root, roots()))
	}
	if !sound || !strings.HasPrefix(text, "$") {
		return e, fmt.Errorf("%s is not a runtime expression; the form is %s", text, form)
	}
	if strings.ContainsAny(path, " \t\r\n{}") {
		return e, fmt.Errorf("%q is not one runtime expression; "+
			"to put one in text, write it in braces, as {$inputs.name}", text)
	}
	return e, nil
}

// constant is the key of an expression that reads the description itself.
func (e expression) constant() string {
	key, _, _ := strings.Cut(e.text, "#")
	return key
}

// ofDescription reports whether e reads the description itself.
func (e expression) ofDescription() bool {
	return e.root == "self" || e.root == "sourceDescriptions" || e.root == "components"
}

// ofMessage reports whether e has a value only once its step has been sent.
func (e expression) ofMessage() bool {
	return slices.Contains([]string{"url", "method", "statusCode", "request", "response", "outputs"}, e.root)
}

// firstName returns the longest of names that path starts with, since a name may hold dots.
func firstName(path string, names []string) (first string, ok bool) {
	for _, name := range names {
		if rest, has := strings.CutPrefix(path, name); has && len(name) > len(first) &&
			(rest == "" || rest[0] == '.' || rest[0] == '[') {
			first, ok = name, true
		}
	}
	return first, ok
}

// member follows a path such as items[0].id.
func member(v any, path string) (any, bool) {
	for path != "" {
		switch in := v.(type) {
		case *doc.Object:
			name, ok := firstName(path, in.Keys())
			if !ok {
				return nil, false
			}
			v, path = in.Get(name), path[len(name):]
		case []any:
			end := strings.IndexAny(path[1:]+".", ".[") + 1
			n, err := strconv.Atoi(strings.Trim(path[:end], "[]"))
			if err != nil || n < 0 || n >= len(in) {
				return nil, false
			}
			v, path = in[n], path[end:]
		default:
			return nil, false
		}
		path = strings.TrimPrefix(path, ".")
	}
	return v, true
}

// piece is a run of literal text, or one expression that stood in braces.
type piece struct {
	text     string
	embedded bool
}

func split(text string) (pieces []piece) {
	from := 0
	for at := 0; ; {
		open := strings.Index(text[at:], "{$")
		if open < 0 {
			break
		}
		open += at
		length := strings.IndexByte(text[open:], '}')
		if length < 0 {
			break
		}
		if at = open + 1; !meant(text[at : open+length]) {
			continue
		}
		if open > from {
			pieces = append(pieces, piece{text: text[from:open]})
		}
		pieces = append(pieces, piece{text[at : open+length], true})
		from, at = open+length+1, open+length+1
	}
	if from < len(text) {
		pieces = append(pieces, piece{text: text[from:]})
	}
	return pieces
}

// embedded lists the expressions that stand in braces in a text.
func embedded(text string) (all []string) {
	for _, p := range split(text) {
		if p.embedded {
			all = append(all, p.text)
		}
	}
	return all
}

// expressionsIn lists the expressions in a value as it was written.
func expressionsIn(v any) (all []string) {
	switch v := v.(type) {
	case string:
		if meant(v) {
			return []string{v}
		}
		return embedded(v)
	case []any:
		for _, e := range v {
			all = append(all, expressionsIn(e)...)
		}
	case *doc.Object:
		for _, e := range v.All() {
			all = append(all, expressionsIn(e)...)
		}
	}
	return all
}
