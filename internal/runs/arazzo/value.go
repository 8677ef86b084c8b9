package arazzo

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/doc"
)

// maxValue is the limit of a call's arguments. Here it stops a loop that doubles a value.
const maxValue = 16 << 20

var (
	errTooLarge = fmt.Errorf("a value is larger than the limit of %d MiB", maxValue>>20)
	errChannels = errors.New("message channels (AsyncAPI) are not supported")
	errXPath    = errors.New("XPath is not supported; use JSONPath or a JSON pointer")
)

// frame is one start of one workflow.
type frame struct {
	*Workflow
	inputs, outputs *doc.Object
	steps           map[string]*doc.Object // the latest outputs of each
}

// exchange is a call with its reply.
type exchange struct {
	call  Call
	args  *doc.Object
	reply interp.Reply
	body  any
}

// scope is what expressions can read at one moment. Only what the description
// wrote is ever read as an expression: a result is returned and not looked into.
type scope struct {
	*frame
	frames map[string]*frame // the latest of each workflow
	sent   *exchange
	nested *doc.Object // the outputs of the workflow that the step ran
}

// tree reads JSON that is known to be sound. Of two equal keys in a reply the later wins.
func tree(raw json.RawMessage) any {
	v, _ := doc.Parse("", slices.Concat([]byte("["), raw, []byte("]"))) // a lone scalar would be read as YAML
	if list, _ := v.([]any); len(list) == 1 {
		return list[0]
	}
	return nil
}

// lookUp evaluates one expression, and reports whether it has a value.
func (s scope) lookUp(text string) (any, bool) {
	e, err := parseExpression(text)
	if err != nil {
		return nil, false
	}
	v, ok := s.base(e)
	if !ok {
		return nil, false
	}
	return doc.Pointer(v, e.pointer)
}

func (s scope) base(e expression) (any, bool) {
	switch e.root {
	case "inputs":
		return member(s.inputs, e.name)
	case "outputs":
		return member(s.nested, e.name)
	case "steps":
		return member(s.steps[e.owner], e.name)
	case "workflows":
		f := s.frames[s.Document+"."+e.owner]
		if f == nil {
			return nil, false
		} else if e.part == "inputs" {
			return member(f.inputs, e.name)
		}
		return member(f.outputs, e.name)
	case "self", "sourceDescriptions", "components":
		v, ok, _ := s.value(tree(s.Constants[e.constant()])) // one that cannot be made has no value
		return v, ok
	}
	if s.sent == nil {
		return nil, false
	}
	return s.sent.read(e)
}

func (x *exchange) read(e expression) (any, bool) {
	switch e.root + "." + e.part {
	case "url.":
		return x.reply.URL, x.reply.URL != ""
	case "method.":
		return x.call.Method, true
	case "statusCode.":
		return json.Number(strconv.Itoa(x.reply.Status)), x.reply.Status != 0
	case "response.header":
		v, ok := x.reply.Headers[http.CanonicalHeaderKey(e.name)]
		return v, ok
	case "response.body":
		v, ok := member(x.body, e.name)
		return v, ok && len(x.reply.Body) > 0
	case "request.header":
		return x.args.Obj("headers").Lookup(http.CanonicalHeaderKey(e.name))
	case "request.body":
		v, ok := member(x.args.Get("body"), e.name)
		return v, ok && x.args.Has("body")
	}
	return x.args.Obj("params").Lookup(e.name)
}

// value evaluates what the description wrote. A member with no value is left out.
func (s scope) value(written any) (v any, ok bool, err error) {
	switch w := written.(type) {
	case string:
		return s.text(w, nil)
	case []any:
		list := []any{}
		for _, e := range w {
			if v, ok, err = s.value(e); err != nil {
				return nil, false, err
			} else if ok {
				list = append(list, v)
			}
		}
		return list, true, nil
	case *doc.Object:
		if isSelector(w) {
			return s.selected(w)
		}
		o := &doc.Object{}
		for name, e := range w.All() {
			if v, ok, err = s.value(e); err != nil {
				return nil, false, err
			} else if ok {
				o.Set(name, v)
			}
		}
		return o, true, nil
	}
	return written, true, nil
}

// escaper writes a value for the place where it lands, which follows the text before.
type escaper func(before string, v any) string

// text evaluates a string: one expression, or text with expressions in braces.
func (s scope) text(written string, escape escaper) (any, bool, error) {
	if meant(written) {
		v, ok := s.lookUp(written)
		return v, ok, nil
	}
	if pieces := split(written); len(pieces) == 1 && pieces[0].embedded {
		v, ok := s.lookUp(pieces[0].text)
		return plain(v), ok, nil
	}
	text, err := fill(written, s.lookUp, escape)
	return text, err == nil, err
}

// fill puts values in a text's braces. Half a sentence is worse than none, so each must have one.
func fill(written string, lookUp func(string) (any, bool), escape escaper) (string, error) {
	var b strings.Builder
	for _, p := range split(written) {
		if !p.embedded {
			b.WriteString(p.text)
			continue
		}
		switch v, ok := lookUp(p.text); {
		case !ok:
			return "", fmt.Errorf("%s has no value", p.text)
		case escape != nil:
			b.WriteString(escape(b.String(), v))
		default:
			b.WriteString(plain(v))
		}
		if b.Len() > maxValue {
			return "", errTooLarge
		}
	}
	return b.String(), nil
}

// plain is a value as it stands in text.
func plain(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return string(doc.Marshal(v))
}

// named evaluates parameters or outputs to an object.
func (s scope) named(list []Named) (*doc.Object, error) {
	o := &doc.Object{}
	for _, n := range list {
		v, ok, err := s.value(tree(n.Value))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Name, err)
		} else if ok {
			o.Set(n.Name, v)
		}
	}
	return o, nil
}

// outputsOf is named for what is made after the fact, where an error only leaves a value out.
func (s scope) outputsOf(list []Named) *doc.Object {
	o := &doc.Object{}
	for _, n := range list {
		if v, ok, _ := s.value(tree(n.Value)); ok {
			o.Set(n.Name, v)
		}
	}
	return o
}
