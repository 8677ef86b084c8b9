package discover

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request/schema"
)

const (
	maxInputText = 200 // bytes of an input's description
	maxFields    = 100
	maxIDDepth   = 2
	maxEnum      = 20 // values; a longer list is of countries or the like
)

// inputs is what only a tool's full form tells. Reading it for every tool would make the first search slow.
type inputs struct {
	weights map[string]float64 // by stem
	// fields holds the roots of the body's field names, and states those of their listed values.
	fields, states    map[string]bool
	ids               []takenID
	reads, deprecated bool
}

// worded is the part of JSON Schema that has words in it.
type worded struct {
	Ref         string                     `json:"$ref"`
	Description string                     `json:"description"`
	Enum        []any                      `json:"enum"`
	Properties  map[string]json.RawMessage `json:"properties"`
	AllOf       []json.RawMessage          `json:"allOf"`
	AnyOf       []json.RawMessage          `json:"anyOf"`
	OneOf       []json.RawMessage          `json:"oneOf"`
}

// inputsOf reads the query parameters and the body's top-level fields.
func inputsOf(t *tool.Tool, reads bool) *inputs {
	in := &inputs{
		weights: map[string]float64{}, fields: map[string]bool{}, states: map[string]bool{},
		reads: reads, deprecated: t.Deprecated,
	}
	in.readFields(t)
	add := func(text string, weight float64) {
		for _, s := range stems(split(text)) {
			in.weights[s] = max(in.weights[s], weight)
		}
	}
	describe := func(text string) { add(text[:min(len(text), maxInputText)], inInputText) }
	var defs map[string]json.RawMessage
	_ = json.Unmarshal(t.Defs, &defs) // there may be none
	var walk func(raw json.RawMessage, body bool)
	walk = func(raw json.RawMessage, body bool) {
		var s worded
		if json.Unmarshal(raw, &s) != nil { // such as true, which has no words
			return
		}
		describe(s.Description)
		for _, value := range s.Enum[:min(len(s.Enum), maxEnum)] {
			if text, ok := value.(string); ok {
				add(text, inInputName)
			}
		}
		name := strings.TrimPrefix(s.Ref, "#/$defs/")
		if def, ok := defs[name]; ok {
			delete(defs, name) // once is enough, and it may refer to itself
			walk(def, body)
		}
		for _, branch := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
			walk(branch, body)
		}
		if body {
			for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
				add(name, inInputName)
				walk(s.Properties[name], false)
			}
		}
	}
	if len(t.Bodies) > 0 {
		walk(t.Bodies[0].Schema, true)
	}
	for _, p := range t.Params {
		if p.In == tool.InQuery {
			add(p.Name, inInputName)
			describe(p.Description)
			walk(p.Schema, false)
		}
	}
	return in
}

// weight is how well the inputs say a concept. An action is the tool's to say, not an input's.
func (in *inputs) weight(c concept) (best float64) {
	for _, w := range c.wordings {
		least := 1.0
		for _, s := range w.stems {
			least = min(least, in.weights[s])
		}
		if actionOf(w.stems[0]) == 0 {
			best = max(best, least*w.weight)
		}
	}
	return best
}

// readFields notes what a tool can set, and the ids that it takes outside its path.
func (in *inputs) readFields(t *tool.Tool) {
	schemas := schema.NewSet(t.Defs)
	for _, p := range t.Params {
		if p.In == tool.InQuery {
			in.noteID(p.Name, p.Description, p.Required)
		}
	}
	if len(t.Bodies) > 0 {
		in.readObject(schemas.Parse(t.Bodies[0].Schema), true, 0)
	}
}

// readObject looks inside an object that only wraps the fields, and at the ids in those that it has.
func (in *inputs) readObject(s schema.Schema, top bool, depth int) {
	if s.Types() == schema.Array {
		s = s.Item(0)
	}
	names := s.Properties()
	required := s.Required()
	for _, name := range names[:min(len(names), maxFields)] {
		field := s.Property(name)
		if field.Keyword("readOnly") == true {
			continue
		}
		description, _ := field.Keyword("description").(string)
		if _, isID := thingOf(name); isID || top && field.Types() != schema.Boolean && field.Keyword("enum") == nil {
			in.noteID(name, description, top && slices.Contains(required, name))
		}
		if top {
			enum, _ := field.Keyword("enum").([]any)
			in.noteField(name, enum[:min(len(enum), maxEnum)])
		}
		if depth < maxIDDepth && field.Types().Has(schema.Object|schema.Array) && field.Types() != schema.Any {
			wraps := len(names) <= 2 || name == "input"
			in.readObject(field, top && wraps, depth+1)
		}
	}
}

func (in *inputs) noteField(name string, values []any) {
	if words := stems(split(name)); len(words) > 0 && len(words) <= 2 {
		in.fields[root(words[0])], in.fields[root(words[len(words)-1])] = true, true
	}
	for _, v := range values {
		if text, ok := v.(string); ok {
			in.states[root(stem(strings.ToLower(text)))] = true
		}
	}
}

// noteID takes an input for an id if its name or its description says so. Any other may be one, as "channel" is.
func (in *inputs) noteID(name, description string, required bool) {
	thing, isID := thingOf(name)
	words := stems(split(description[:min(len(description), maxInputText)]))
	isID = isID || slices.Contains(words, "id") || slices.Contains(words, "identifier")
	id := takenID{name: strings.ToLower(name), thing: thing, worth: possibleID, optional: true}
	if required && isID {
		id.worth, id.optional = requiredID, false
	} else if required || isID {
		id.worth = optionalID
	}
	same := func(known takenID) bool { return slices.Equal(known.thing, thing) }
	if len(thing) > 0 && !slices.ContainsFunc(in.ids, same) {
		in.ids = append(in.ids, id)
	}
}

// sets reports whether a verb names one of the body's fields, as "assign" does assignees, or a value of one.
func (in *inputs) sets(verb concept) bool {
	// To open something is more often to create it than to set its state.
	creates := slices.ContainsFunc(verb.wordings, func(w wording) bool { return w.stems[0] == "creat" })
	return slices.ContainsFunc(verb.wordings, func(w wording) bool {
		name := root(w.stems[0])
		return len(w.stems) == 1 && actionOf(w.stems[0]) == 0 && (in.fields[name] || in.states[name] && !creates)
	})
}
