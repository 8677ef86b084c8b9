package execution

import (
	"cmp"
	"fmt"
	"maps"
	"net/textproto"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Sources are the raw settings that bear on one tool. Any may be nil.
type Sources struct {
	Tool   string // its id
	Method string
	// DeclaresKey means that the description gives the operation an idempotency key.
	// InferredKey holds the "idempotency" fields for sending one, if errand can.
	DeclaresKey bool
	InferredKey *doc.Object
	// Preset is what is known of the provider, in layers.
	Preset []*doc.Object
	// Described holds the fields that the description implies for this one tool, which outrank a preset's.
	Described *doc.Object
	// Defaults is "defaults" in tooling.json.
	Defaults *doc.Object
	// Integration is "execution_policy" in the manifest entry named Key.
	Integration *doc.Object
	Key         string
}

const presetPath = "the preset"

// layer is one object of fields, and where it stands.
type layer struct {
	fields *doc.Object
	path   string
	// namesTools is set for an entry of a "tools" map.
	namesTools bool
}

// Resolve applies the layers in order; later wins. Entries of a "tools" map
// that do not match are checked too, so that a slip shows before it matters.
func Resolve(s Sources) (*Policy, error) {
	p, err := resolve(s)
	if err != nil {
		return nil, fault.Hinted(fault.New(fault.Config, "%w", err),
			"mend it in the project's .errand folder; docs/retries.md lists the fields")
	}
	return p, nil
}

func resolve(s Sources) (*Policy, error) {
	before, err := layers(s.Defaults, "tooling.json: defaults", s.Tool)
	if err != nil {
		return nil, err
	}
	before = slices.Insert(before, 0, layer{fields: s.Described, path: "the description"})
	for _, fields := range slices.Backward(s.Preset) {
		before = slices.Insert(before, 0, layer{fields: fields, path: presetPath})
	}
	after, err := layers(s.Integration, "manifest.json: "+s.Key+".execution_policy", s.Tool)
	if err != nil {
		return nil, err
	}
	profile, vouched := "", false
	for _, l := range slices.Concat(before, after) {
		profile = cmp.Or(l.fields.Str("profile"), profile)
		key := l.fields.Obj("idempotency")
		vouched = vouched || l.fields != s.Described && (key.Get("mode") != nil || key.Get("ttl_ms") != nil)
	}
	if s.InferredKey != nil {
		before = slices.Insert(before, 0, layer{fields: doc.Of("idempotency", s.InferredKey), path: "the description"})
	}
	p := defaults()
	if err := p.apply(before...); err != nil {
		return nil, err
	}
	if profile == "llm" {
		p.useLLM()
	}
	if err := p.apply(after...); err != nil {
		return nil, err
	}
	p.Idempotency.inferred = (s.InferredKey != nil || s.Described.Has("idempotency")) && !vouched
	p.settleEffect(s, before, after, profile == "llm")
	if s.Method == tool.MethodMCP {
		p.dropHeaders()
	}
	return p, p.checkWhole()
}

// dropHeaders is for an MCP tool, whose call has none. Trusting a key in one would have a write sent twice.
func (p *Policy) dropHeaders() {
	p.Headers = nil
	if p.Idempotency.BodyField == "" {
		p.Idempotency.Mode = "none"
	}
}

// layers splits an object into its own fields and the entries of its "tools"
// map that match id: globs in the order written, then the exact id.
func layers(o *doc.Object, path, id string) ([]layer, error) {
	own := &doc.Object{}
	for k, v := range o.All() {
		if k != "tools" {
			own.Set(k, v)
		}
	}
	var tools *doc.Object
	if err := doc.Decode(o.Get("tools"), &tools, path+".tools"); err != nil {
		return nil, err
	}
	matched, exact := []layer{{fields: own, path: path}}, []layer(nil)
	for pattern, v := range tools.All() {
		l := layer{path: fmt.Sprintf("%s.tools[%q]", path, pattern), namesTools: true}
		if err := doc.Decode(v, &l.fields, l.path); err != nil {
			return nil, err
		}
		switch {
		case pattern == id:
			exact = append(exact, l)
		case tool.Match(pattern, id):
			matched = append(matched, l)
		default:
			if err := doc.Decode(v, defaults(), l.path); err != nil {
				return nil, err
			}
		}
	}
	return append(matched, exact...), nil
}

func (p *Policy) apply(layers ...layer) error {
	for _, l := range layers {
		if l.fields.Len() == 0 {
			continue
		}
		headers := maps.Clone(p.Headers)
		if err := p.decodeLayer(l); err != nil {
			return err
		}
		p.Headers = mergeHeaders(headers, p.Headers)
		// A status listed on one side leaves the other side of the earlier layers.
		switch retried, final := l.fields.Get("retry_on") != nil, l.fields.Get("non_retryable") != nil; {
		case retried && final:
			isFinal := func(status int) bool { return slices.Contains(p.NonRetryable, status) }
			if i := slices.IndexFunc(p.RetryOn, isFinal); i >= 0 {
				return fmt.Errorf("%s lists %d in both retry_on and non_retryable", l.path, p.RetryOn[i])
			}
		case retried:
			p.NonRetryable = without(p.NonRetryable, p.RetryOn)
		case final:
			p.RetryOn = without(p.RetryOn, p.NonRetryable)
		}
		if err := p.check(); err != nil {
			return fmt.Errorf("%s: %w", l.path, err)
		}
	}
	return nil
}

// mergeHeaders adds a layer's headers to the earlier ones. An empty value takes one away.
func mergeHeaders(earlier, layer map[string]string) map[string]string {
	if earlier == nil {
		earlier = map[string]string{}
	}
	for name, value := range layer {
		earlier[textproto.CanonicalMIMEHeaderKey(name)] = value
	}
	maps.DeleteFunc(earlier, func(_, value string) bool { return value == "" })
	return earlier
}

// decodeLayer sets a layer's fields, and notes which of them came from the preset.
func (p *Policy) decodeLayer(l layer) error {
	setsConfirm := l.fields.Get("confirm") != nil
	if setsConfirm && p.Confirm.Presets() { // its filters are no defaults for another read
		p.Confirm = nil
	}
	if err := doc.Decode(l.fields, p, l.path); err != nil {
		return err
	}
	if l.fields.Get("identity") != nil {
		p.presetsIdentity = l.path == presetPath
	}
	switch {
	case !setsConfirm:
	case p.Confirm.off:
		p.Confirm = nil
	default:
		p.Confirm.presets = l.path == presetPath
	}
	return nil
}
