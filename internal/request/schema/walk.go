package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// Walk visits v, and then each value inside it that s says something of. A value
// is replaced by what visit returns, as by MapMembers. path is good only during the visit.
func (s Schema) Walk(v any, visit func(s Schema, v any, path []string) any) any {
	return (&walked{Schema: s}).walk(v, make([]string, 0, 8), visit)
}

// walked remembers what a schema says of its members, since a list asks the same for every item.
type walked struct {
	Schema
	members map[string]*walked
	items   []*walked
}

const maxRemembered = 1024

func (w *walked) walk(v any, path []string, visit func(Schema, any, []string) any) any {
	if object(w.node) == nil || len(path) > doc.MaxDepth {
		return v
	}
	return MapMembers(visit(w.Schema, v, path), func(i int, name string, e any) any {
		if i >= 0 {
			return w.item(i).walk(e, append(path, strconv.Itoa(i)), visit)
		}
		return w.member(name).walk(e, append(path, name), visit)
	})
}

// MapMembers returns v with each item or member replaced by what change returns; i is -1 for an object's.
// v is not changed. It is copied only if a member does change, so that otherwise it keeps its identity.
func MapMembers(v any, change func(i int, name string, e any) any) any {
	switch given := v.(type) {
	case []any:
		var out []any
		for i, e := range given {
			if next := change(i, "", e); !Same(next, e) {
				if out == nil {
					out = slices.Clone(given)
					v = out
				}
				out[i] = next
			}
		}
	case *doc.Object:
		var out *doc.Object
		for name, e := range given.All() {
			if next := change(-1, name, e); !Same(next, e) {
				if out == nil {
					out = given.Copy()
					v = out
				}
				out.Set(name, next)
			}
		}
	}
	return v
}

func (w *walked) member(name string) *walked {
	m := w.members[name]
	if m == nil {
		m = &walked{Schema: w.Property(name)}
		if w.members == nil || len(w.members) == maxRemembered {
			w.members = map[string]*walked{}
		}
		w.members[name] = m
	}
	return m
}

func (w *walked) item(i int) *walked {
	if w.items == nil {
		prefix := 0
		for _, n := range w.parts(true) {
			prefix = max(prefix, len(n.List("prefixItems")))
		}
		for at := range prefix + 1 {
			w.items = append(w.items, &walked{Schema: w.Item(at)})
		}
	}
	return w.items[min(i, len(w.items)-1)]
}

// Format returns the format that s gives values of v's type, whichever branch they take, or "".
func (s Schema) Format(v any) string {
	var room [4]*doc.Object // it is asked of every text and number, so it makes no garbage
	for _, n := range s.appendParts(room[:0], true, s.node) {
		format := n.Str("format")
		has := func(n *doc.Object) bool { return n.Str("format") == format }
		if format != "" && (n == s.node || s.always(typeOf(v), has, map[*doc.Object]bool{})) {
			return format
		}
	}
	return ""
}

// The alphabets of base64, as contentEncoding names them.
const (
	Base64    = "base64"
	Base64URL = "base64url"
)

// Encoding returns Base64 or Base64URL if text here is in that encoding, or else "".
// GitHub and Gitea, among others, say so only in words.
func (s Schema) Encoding() string {
	if types := s.Types(); !types.Has(String) || types.Has(Object) {
		return ""
	}
	var declared, words string
	for _, n := range s.parts(true) {
		if _, listed := choices(n); listed {
			return ""
		}
		declared += n.Str("contentEncoding") + n.Str("format")
		words += " " + n.Str("description")
	}
	// In quotes, it is a value of a field that names an encoding.
	words = strings.NewReplacer("base-64", Base64, "base 64", Base64, `"base64"`, "", "'base64'", "").
		Replace(strings.ToLower(words))
	said := slices.ContainsFunc(strings.Split(words, ". "), func(sentence string) bool {
		// "Text, or base64 if encoding is set" leaves the choice to another field.
		return strings.Contains(sentence, Base64) && !slices.ContainsFunc(strings.Fields(sentence), isConditional)
	})
	switch all := declared + words; {
	case declared != "byte" && !strings.Contains(declared, Base64) && (!said || declared != ""):
		return ""
	case strings.Contains(all, Base64URL), strings.Contains(all, "url-safe"), strings.Contains(all, "web-safe"):
		return Base64URL
	}
	return Base64
}

func isConditional(word string) bool {
	switch word {
	case "or", "if", "unless", "when", "not", "may", "can":
		return true
	}
	return false
}

// Closed reports whether s lists an object's fields, and says nothing of further ones.
func (s Schema) Closed() bool {
	lists := false
	for _, n := range s.parts(true) {
		more, said := n.Lookup("additionalProperties")
		if said && more != false || n.Has("patternProperties") ||
			slices.ContainsFunc(slices.Concat(unions(n)...), s.anyObject) {
			return false
		}
		lists = lists || n.Obj("properties").Len() > 0
	}
	return lists
}

// anyObject reports whether a branch asks for an object, and for nothing in it.
func (s Schema) anyObject(branch any) bool {
	b := Schema{s.set, branch}
	return b.Keyword("type") == "object" && b.Keyword("required") == nil && len(b.Properties()) == 0
}
