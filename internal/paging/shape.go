package paging

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// member is a field of a JSON object.
type member struct {
	name  string
	value json.RawMessage
}

func isArray(v json.RawMessage) bool  { return len(v) > 0 && v[0] == '[' }
func isObject(v json.RawMessage) bool { return len(v) > 0 && v[0] == '{' }

// membersOf returns an object's fields. Any other value has none.
func membersOf(v json.RawMessage) (members []member) {
	if !isObject(v) {
		return nil
	}
	for pair := range slices.Chunk(slices.Collect(doc.Parts(v)), 2) {
		members = append(members, member{textOf(pair[0]), pair[1]})
	}
	return members
}

func find(members []member, name string) json.RawMessage {
	if i := slices.IndexFunc(members, func(m member) bool { return m.name == name }); i >= 0 {
		return members[i].value
	}
	return nil
}

// textOf returns a string's text, and any other value's JSON.
func textOf(v json.RawMessage) (text string) {
	switch {
	case len(v) == 0 || v[0] != '"':
		return string(v)
	case bytes.IndexByte(v, '\\') < 0:
		return string(v[1 : len(v)-1])
	}
	_ = json.Unmarshal(v, &text) // it is valid
	return text
}

// isBlank reports whether a value leads nowhere.
func isBlank(v json.RawMessage) bool {
	if isArray(v) || isObject(v) {
		return len(bytes.TrimSpace(v[1:len(v)-1])) == 0
	}
	return len(v) == 0 || among(`null false "" 0 "0" -1`, string(v))
}

// plain returns a name in lower case with only its letters and digits, so that every spelling of it is one.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name))
}

// among reports whether a word is one of those that spaces separate.
func among(words, word string) bool {
	// Every reply's names are asked of dozens of lists, and nearly all are in none.
	return strings.Contains(words, word) && slices.Contains(strings.Fields(words), word)
}

// hasAny reports whether a name holds one of the words that spaces separate.
func hasAny(name, words string) bool {
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(name, word) })
}

// shape is where a page's list is.
type shape struct {
	// arrays are those that could be the list. There is one if that is clear.
	arrays []member
	// around are the other fields, of the page and of the objects that the list is in.
	around []member
}

const maxNesting = 4

// shapeOf looks for the list in a page: at the top, or inside a wrapper such as HAL's _embedded.
func shapeOf(body json.RawMessage) (s shape) {
	if isArray(body) {
		return shape{arrays: []member{{value: body}}}
	}
	for range maxNesting {
		var arrays, objects []member
		for _, m := range membersOf(body) {
			if isArray(m.value) {
				arrays = append(arrays, m)
			} else if isObject(m.value) && !isEnvelope(plain(m.name)) {
				objects = append(objects, m)
			}
			s.around = append(s.around, m)
		}
		s.arrays = likeliest(arrays, s.around)
		if wrappers := named("embedded data result d response hits", objects); len(wrappers) > 0 {
			objects = wrappers
		} else if len(s.around) > 1 && find(s.around, "id") != nil { // one thing, which has parts
			break
		}
		if len(s.arrays) > 0 || len(objects) != 1 {
			break
		}
		body = objects[0].value
		s.around = slices.DeleteFunc(s.around, func(m member) bool { return m.name == objects[0].name })
	}
	return s
}

// likeliest narrows an object's arrays to those that could be its list.
func likeliest(arrays, around []member) []member {
	lists := slices.DeleteFunc(slices.Clone(arrays), func(m member) bool {
		return len(relations(m)) > 0 || m.name == "schemas" && find(around, "totalResults") != nil
	})
	if usual := named("items data results values value", lists); len(usual) == 1 {
		return usual
	}
	if usual := named("resources records result nodes entry", lists); len(usual) == 1 {
		return usual
	}
	if len(lists) > 1 {
		lists = slices.DeleteFunc(lists, func(m member) bool { return among("errors warnings links included", m.name) })
	}
	return lists
}

func named(names string, members []member) []member {
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !among(names, plain(m.name)) })
}

// relations returns an array of links, [{"rel":"next","href":…}], as fields.
func relations(m member) (links []member) {
	if !isArray(m.value) || !among("links link", plain(m.name)) {
		return nil
	}
	for link := range doc.Parts(m.value) {
		fields := membersOf(link)
		rel, to := named("rel relation", fields), named("href url", fields)
		if len(rel) > 0 && len(to) > 0 {
			links = append(links, member{textOf(rel[0].value), to[0].value})
		}
	}
	return links
}
