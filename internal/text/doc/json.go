package doc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseJSON reads one JSON value, refusing duplicate keys. Errors read
// name:line:column: cause.
func ParseJSON(name string, data []byte) (any, error) {
	text, err := Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parseJSON(name, text, false)
}

// ParseObject is ParseJSON for a value that must be an object.
func ParseObject(name string, data []byte) (*Object, error) {
	v, err := ParseJSON(name, data)
	if err != nil {
		return nil, err
	}
	o, ok := v.(*Object)
	if !ok {
		return nil, fmt.Errorf("%s must be a JSON object, not %s", name, Describe(v))
	}
	return o, nil
}

// Valid is json.Valid, at several times the speed.
func Valid(text []byte) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// UnmarshalJSON lets an Object be a field of a struct.
func (o *Object) UnmarshalJSON(data []byte) error {
	parsed, err := ParseObject("value", data)
	if err == nil {
		*o = *parsed
	}
	return err
}

// Describe names a value's type for a message: "a string", "an array", "null".
func Describe(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "a string"
	case json.Number:
		return "a number"
	case []any:
		return "an array"
	}
	return "an object"
}

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)

func parseJSON(name string, text []byte, lenient bool) (any, error) {
	r := &jsonReader{}
	if len(text) >= largeText {
		r.interner = newInterner(text)
	}
	r.dec.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(lenient)) // from a Buffer it reads in place
	v, err := r.value(0)
	offset := int(r.dec.InputOffset())
	if err == nil {
		rest := bytes.TrimLeft(text[offset:], " \t\r\n")
		if len(rest) == 0 {
			return v, nil
		}
		offset, err = len(text)-len(rest), errors.New("more text follows the JSON value")
	}
	if err := encodingError(name, text); err != nil {
		return nil, err
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = int(syntax.ByteOffset), syntax.Err
		if errors.Is(err, jsontext.ErrDuplicateName) {
			err = fmt.Errorf("duplicate key %q", syntax.JSONPointer.LastToken())
		}
	}
	if limit, ok := errors.AsType[NumberError](err); ok {
		return nil, fmt.Errorf("%s: %w", position(name, text, offset), limit)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s is empty", name)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, syntaxError(name, text, len(text), "the JSON ends too soon")
	}
	return nil, syntaxError(name, text, offset, err.Error()+slip(text[min(offset, len(text)):]))
}

// slip names the usual typing mistakes, given the text at the error.
func slip(at []byte) string {
	starts := func(prefixes ...string) bool {
		for _, p := range prefixes {
			if bytes.HasPrefix(at, []byte(p)) {
				return true
			}
		}
		return false
	}
	switch {
	case starts("//", "/*", "#"):
		return " (JSON has no comments)"
	case starts("'", "“", "”", "‘"):
		return ` (JSON needs straight double quotes: ")`
	case starts("```"):
		return " (remove the Markdown fence around the JSON)"
	case starts("NaN", "Infinity"):
		return " (JSON has no NaN or Infinity)"
	case starts(","):
		return " (JSON allows no trailing comma)"
	}
	return ""
}

// jsonReader collects members on shared stacks, so that each object and array
// is allocated once at its final size.
type jsonReader struct {
	dec      jsontext.Decoder
	keys     []string
	values   []any
	interner *interner // nil for a short text
}

func (r *jsonReader) value(depth int) (any, error) {
	if kind := r.dec.PeekKind(); kind == '"' || kind == '0' {
		text, err := r.dec.ReadValue()
		if err != nil {
			return nil, err
		}
		return r.interner.scalar(text)
	}
	tok, err := r.dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch kind := tok.Kind(); {
	case kind == 't' || kind == 'f':
		return tok.Bool(), nil
	case kind == 'n':
		return nil, nil
	case depth >= MaxDepth:
		return nil, errTooDeep
	case kind == '[':
		return r.list(depth)
	}
	return r.object(depth)
}

// readScalar reads a valid string or number.
func readScalar(text []byte) (any, error) {
	if text[0] != '"' {
		number := string(text)
		return json.Number(number), CheckNumber(number)
	}
	return string(Unquote(text)), nil
}

func (r *jsonReader) more() bool {
	next := r.dec.PeekKind()
	return next != '}' && next != ']'
}

func (r *jsonReader) list(depth int) (any, error) {
	first, list := len(r.values), make([]any, 0, r.interner.length(r.dec.InputOffset()))
	for r.more() {
		v, err := r.value(depth + 1)
		switch {
		case err != nil:
			return nil, err
		case cap(list) > 0:
			list = append(list, v)
		default:
			r.values = append(r.values, v)
		}
	}
	if cap(list) == 0 {
		list, r.values = append(make([]any, 0, len(r.values)-first), r.values[first:]...), r.values[:first]
	}
	_, err := r.dec.ReadToken()
	return list, err
}

func (r *jsonReader) object(depth int) (any, error) {
	firstKey, firstValue := len(r.keys), len(r.values)
	for r.more() {
		key, err := r.dec.ReadToken()
		if err != nil {
			return nil, err
		}
		r.keys = append(r.keys, key.String())
		v, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		r.values = append(r.values, v)
	}
	keys, values := r.keys[firstKey:], r.values[firstValue:]
	r.keys, r.values = r.keys[:firstKey], r.values[:firstValue]
	_, err := r.dec.ReadToken()
	return r.interner.object(keys, values), err
}

func newObject(keys []string, values []any) *Object {
	o := &Object{keys: make([]string, 0, len(keys)), values: make([]any, 0, len(keys))}
	for i, k := range keys {
		o.Set(k, values[i])
	}
	return o
}
