package doc

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// maxAliased bounds what aliases may expand to, in values and in bytes of text,
// since a few lines of them can stand for gigabytes.
const (
	maxAliasedValues = 2_000_000
	maxAliasedBytes  = 128 << 20
)

// parseYAML converts from yaml.Node, because decoding into any turns dates into
// times and long integers into floats.
func parseYAML(name string, text []byte) (any, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		if err := encodingError(name, text); err != nil {
			return nil, err
		}
		message := strings.TrimPrefix(err.Error(), "yaml: ")
		if rest, ok := strings.CutPrefix(message, "line "); ok {
			number, _, _ := strings.Cut(rest, ":")
			line, _ := strconv.Atoi(number)
			return nil, fmt.Errorf("%s:%s%s", name, rest, yamlSlip(text, line))
		}
		return nil, fmt.Errorf("%s: %s%s", name, message, yamlSlip(text, 1))
	}
	if len(root.Content) == 0 {
		return nil, fmt.Errorf("%s is empty", name)
	}
	r := yamlReader{name: name}
	return r.value(root.Content[0], 0, false)
}

type yamlReader struct {
	name          string
	values, bytes int // produced through aliases
}

func (r *yamlReader) fail(n *yaml.Node, message string) error {
	return fmt.Errorf("%s:%d:%d: %s", r.name, n.Line, n.Column, message)
}

func (r *yamlReader) value(n *yaml.Node, depth int, aliased bool) (any, error) {
	if n.Kind == yaml.AliasNode {
		n, aliased = n.Alias, true
	}
	if aliased {
		r.values, r.bytes = r.values+1, r.bytes+len(n.Value)
		if r.values > maxAliasedValues || r.bytes > maxAliasedBytes {
			return nil, r.fail(n, fmt.Sprintf("YAML aliases expand past the limit of %d values or %d MiB",
				maxAliasedValues, maxAliasedBytes>>20))
		}
	}
	if n.Kind == yaml.ScalarNode {
		if err := checkScalar(n); err != nil {
			return nil, r.fail(n, err.Error())
		}
		return scalar(n), nil
	}
	if depth >= MaxDepth {
		return nil, r.fail(n, errTooDeep.Error())
	}
	children := make([]any, len(n.Content))
	for i, child := range n.Content {
		var err error
		if children[i], err = r.value(child, depth+1, aliased); err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.SequenceNode {
		return children, nil
	}
	o := &Object{}
	for i := 0; i < len(children); i += 2 {
		key := n.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, r.fail(key, "a key must be text; quote it if it starts with { or [")
		case key.Column == 1 && key.Style == 0 && strings.HasPrefix(key.Value, noBreakSpace): // valid, but never meant
			return nil, r.fail(key, "this line is indented with no-break spaces; type plain ones")
		case key.Tag == "!!merge":
			merge(o, children[i+1])
		default:
			o.Set(key.Value, children[i+1])
		}
	}
	keepSpelling(o, n)
	return o, nil
}

// keepSpelling gives a schema of strings its choices as they are written. In
// `type: string, enum: [+1, 0x1F, Null]` no number is meant, and no later step could get the text back.
func keepSpelling(schema *Object, n *yaml.Node) {
	types := schema.List("type")
	stringOrNull := len(types) == 2 && types[0] == "string" && (types[1] == "null" || types[1] == nil)
	if schema.Str("type") != "string" && !stringOrNull {
		return
	}
	nullable := types != nil || schema.Has("nullable")
	spelt := func(n *yaml.Node, v any) any {
		meansNull := v == nil && (len(n.Value) < len("null") || nullable)
		if n.Kind != yaml.ScalarNode || n.Value == string(Marshal(v)) || meansNull {
			return v
		}
		return n.Value
	}
	for i := 0; i < len(n.Content); i += 2 {
		switch key, value := n.Content[i].Value, n.Content[i+1]; key {
		case "default", "const":
			schema.Set(key, spelt(value, schema.Get(key)))
		case "enum":
			for j, v := range schema.List(key)[:min(len(value.Content), len(schema.List(key)))] {
				schema.List(key)[j] = spelt(value.Content[j], v)
			}
		}
	}
}

// merge applies a << key: what the object already has wins.
func merge(into *Object, from any) {
	for _, e := range as[[]any](from) {
		merge(into, e)
	}
	for k, v := range as[*Object](from).All() {
		if !into.Has(k) {
			into.Set(k, v)
		}
	}
}

func checkScalar(n *yaml.Node) error {
	if tag := n.ShortTag(); tag != "!!int" && tag != "!!float" {
		return nil
	}
	if len(n.Value) <= maxNumberLength && !IsNumber(n.Value) { // in 0x1e… the e is a digit
		return nil
	}
	return CheckNumber(n.Value)
}

func scalar(n *yaml.Node) any {
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		if IsNumber(n.Value) {
			return json.Number(n.Value)
		}
		digits := strings.TrimLeft(n.Value, "+-")
		if len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9' {
			return n.Value // a postcode or an id, far more often than octal
		}
		if i, ok := new(big.Int).SetString(n.Value, 0); ok {
			return json.Number(i.String())
		}
		if f, err := strconv.ParseFloat(n.Value, 64); err == nil {
			return json.Number(strconv.FormatFloat(f, 'g', -1, 64))
		}
	}
	return n.Value
}

// IsNumber reports whether s is exactly a JSON number.
func IsNumber(s string) bool {
	v := jsontext.Value(s)
	return v.Kind() == '0' && strings.TrimSpace(s) == s && v.IsValid()
}
