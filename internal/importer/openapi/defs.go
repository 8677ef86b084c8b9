package openapi

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// Each tool carries its own copy of the definitions it reaches. Where thousands
// of operations reach one huge graph, these bound the sum of the copies.
const (
	maxAllDefs = 512 << 20
	maxDefs    = 4 << 20
	minDefs    = 8 << 10
)

// definition is a schema that a $ref points at, converted once.
type definition struct {
	name   string
	source *doc.Object
	json   []byte // nil until converted
	uses   []*definition
	open   bool // being converted
	// extended marks the variant without additionalProperties: false.
	extended bool
}

type definitionKey struct {
	source         *doc.Object
	base, extended bool
}

// schemas is the compiler's state for converting schemas.
type schemas struct {
	definitions map[definitionKey]*definition
	taken       map[string]int
	compiled    map[*doc.Object]*definition
	patterns    map[string]bool
	closures    map[string]closure
	prefix      string // of each definition's name
	defsLimit   int
	depth       int // of definitions open at once
}

type closure struct {
	json  json.RawMessage
	whole bool
}

func newSchemas(operations int) schemas {
	return schemas{
		definitions: map[definitionKey]*definition{}, taken: map[string]int{}, compiled: map[*doc.Object]*definition{},
		patterns: map[string]bool{}, closures: map[string]closure{},
		defsLimit: min(max(maxAllDefs/operations, minDefs), maxDefs),
	}
}

// schema converts the schema of a parameter or a body. nil means any value.
func (c *compiler) schema(v any) (json.RawMessage, []*definition) {
	source := object(v)
	if source == nil {
		return nil, nil
	}
	d := c.compiled[source]
	if d == nil {
		d = &definition{source: source}
		c.convertDefinition(d)
		c.compiled[source] = d
	}
	if string(d.json) == "{}" {
		return nil, nil
	}
	return d.json, d.uses
}

func (c *compiler) convertDefinition(d *definition) {
	if d.json != nil {
		return
	}
	d.open = true
	c.depth++
	d.json = doc.Marshal(c.convert(d.source, scope{owner: d, top: true, extended: d.extended}))
	c.bytes += len(d.json)
	c.depth--
	d.open = false
}

// refer returns the local form of a schema's $ref, or "" if any value will do.
func (c *compiler) refer(ref string, in scope) string {
	target := c.target(ref)
	key := definitionKey{source: object(target)}
	if key.source == nil {
		if target != true {
			c.warn("schema $ref %q points at no schema, so any value is accepted there", ref)
		}
		return ""
	}
	// A parent that lists its children in oneOf, each of which includes the parent,
	// would send a validator round in circles. A child needs only the rest of it.
	key.base = in.top && c.listsChild(key.source, in.owner.source)
	key.extended = in.extended && c.inPlace(key.source, sealed)
	d := c.definitions[key]
	if d == nil {
		d = &definition{source: key.source, extended: key.extended}
		name := c.prefix + definitionName(ref)
		if key.extended {
			name += "_open"
		}
		if key.base {
			d.source, name = without(key.source, "oneOf", "anyOf", "discriminator"), name+"_base"
		}
		for d.name = name; c.taken[d.name] > 0; d.name = fmt.Sprintf("%s_%d", name, c.taken[name]) {
			c.taken[name]++
		}
		c.taken[d.name]++
		c.definitions[key] = d
	}
	if in.top { // other references descend into the value, so they end when it does
		if d.open || c.depth > maxHops {
			c.warn("schema $ref %q leads round in a loop, so any value is accepted there", ref)
			return ""
		}
		c.convertDefinition(d)
	}
	in.owner.uses = append(in.owner.uses, d)
	return "#/$defs/" + d.name
}

func (c *compiler) listsChild(parent, child *doc.Object) bool {
	is := func(branch any) bool { return object(c.target(object(branch).Str("$ref"))) == child }
	return slices.ContainsFunc(parent.List("oneOf"), is) || slices.ContainsFunc(parent.List("anyOf"), is)
}

// definitionName makes a name that needs no escaping in a pointer or a URL.
func definitionName(ref string) string {
	if decoded, err := url.PathUnescape(ref); err == nil {
		ref = decoded
	}
	ref = strings.ReplaceAll(ref, "~1", "/")
	name := ref[strings.LastIndexAny(ref, "/#")+1:]
	for _, extension := range []string{".json", ".yaml", ".yml"} {
		name = strings.TrimSuffix(name, extension)
	}
	name = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, name)
	if strings.Trim(name, "_.") == "" {
		return "schema"
	}
	return name[:min(len(name), 100)]
}

// defs returns the definitions reachable from roots, nearest first. Past the
// limit the rest accept any value, and whole is false.
func (c *compiler) defs(roots []*definition) (defs json.RawMessage, whole bool) {
	if len(roots) == 0 {
		return nil, true
	}
	var queue []*definition
	seen := map[*definition]bool{}
	add := func(list []*definition) {
		for _, d := range list {
			if !seen[d] {
				seen[d], queue = true, append(queue, d)
			}
		}
	}
	add(roots)
	var key strings.Builder
	for _, d := range queue {
		key.WriteString(d.name + " ")
	}
	if known, ok := c.closures[key.String()]; ok {
		return known.json, known.whole
	}
	defs, whole = append(defs, '{'), true
	for i := 0; i < len(queue); i++ {
		d := queue[i]
		c.convertDefinition(d)
		defs = append(append(append(defs, '"'), d.name...), `":`...)
		if len(defs)+len(d.json) > c.defsLimit {
			defs, whole = append(defs, "{},"...), false
			continue
		}
		defs = append(append(defs, d.json...), ',')
		add(d.uses)
	}
	defs[len(defs)-1] = '}'
	c.closures[key.String()] = closure{defs, whole}
	return defs, whole
}
