package postman

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// shortestScrubbed keeps a password such as "test" from eating into prose.
const shortestScrubbed = 6

// secrets is what a collection itself shows to be secret.
type secrets struct {
	variables map[string]bool // by name
	values    map[string]bool
	scrubber  *strings.Replacer
}

func findSecrets(collection *doc.Object) *secrets {
	s := &secrets{variables: map[string]bool{}, values: map[string]bool{}}
	defined := map[string][]string{}
	s.walk(collection, defined)
	for queue := slices.Collect(maps.Keys(s.variables)); len(queue) > 0; queue = queue[1:] {
		for _, value := range defined[queue[0]] {
			queue = append(queue, s.add(value)...)
		}
	}
	// The longest first, so that no part of one is left, and in the same order each time.
	var replacements []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(s.values), longestFirst) {
		if len(value) >= shortestScrubbed {
			replacements = append(replacements, value, redact.Mark)
		}
	}
	s.scrubber = strings.NewReplacer(replacements...)
	return s
}

func (s *secrets) walk(v any, defined map[string][]string) {
	switch v := v.(type) {
	case []any:
		for _, e := range v {
			s.walk(e, defined)
		}
	case *doc.Object:
		for _, p := range pairs(v.List("variable")) {
			if defined[p.key] = append(defined[p.key], p.value); p.kind == "secret" {
				s.variables[p.key] = true
			}
		}
		// A variable such as authUrl is named like a secret, and is an address.
		if value := importer.Text(v.Get("value")); secretName(v.Str("key")) && !addressName(v.Str("key")) {
			s.add(value)
		}
		for key, child := range v.All() {
			switch key {
			case "auth":
				s.walkAuth(v.Obj(key))
			case "body", "raw":
				if text, ok := child.(string); ok {
					s.walkExample(parseExample(text), false)
				}
				fallthrough
			default:
				s.walk(child, defined)
			}
		}
	}
}

// walkAuth reads every scheme, since one that is no longer chosen keeps its values.
func (s *secrets) walkAuth(auth *doc.Object) {
	for kind := range auth.All() {
		for name, value := range attributes(auth, kind) {
			settings := strings.Fields("key addTokenTo tokenName tokenType client_authentication")
			describes := slices.Contains(settings, name) || addressName(name)
			if !describes && (name == "value" || name == "username" || secretName(name)) {
				s.add(value)
			}
		}
	}
}

func (s *secrets) walkExample(v any, secret bool) {
	switch v := v.(type) {
	case string:
		// A word under a name such as "key" is more often the API's own term.
		if secret && (strings.Contains(v, "{{") || !onlyWords(v)) {
			s.add(v)
		}
	case []any:
		for _, e := range v {
			s.walkExample(e, secret)
		}
	case *doc.Object:
		for key, e := range v.All() {
			s.walkExample(e, secretName(key) && !addressName(key))
		}
	}
}

// add records a value, and returns the variables in it that were not yet known to be secret.
func (s *secrets) add(value string) (found []string) {
	literal := replaceVariables(value, func(name string) string {
		if !s.variables[name] {
			s.variables[name], found = true, append(found, name)
		}
		return ""
	})
	if value = strings.TrimSpace(value); literal == "" || strings.Contains(value, "{{") || isEmptyOrBracketed(value) {
		return found
	}
	s.values[value] = true
	if _, token, ok := strings.Cut(value, " "); ok && !isEmptyOrBracketed(token) { // after a scheme
		s.values[token] = true
	}
	return found
}

// scrub removes from prose the known secrets, and whatever looks like a token.
func (s *secrets) scrub(text string) string {
	text = s.scrubber.Replace(text)
	apart := func(r rune) bool { return !importer.IsAlphanumeric(r) && r != '_' && r != '-' }
	for word := range strings.FieldsFuncSeq(text, apart) {
		if importer.TokenLike(word) {
			text = strings.ReplaceAll(text, word, redact.Mark)
		}
	}
	return text
}

// holds reports whether a name or a piece of a URL must not be saved. A weak
// password may be a word that the API itself uses, so a word must be long to count.
func (s *secrets) holds(text string) bool {
	return importer.TokenLike(text) || (len(text) >= 16 || !onlyWords(text)) && s.scrubber.Replace(text) != text
}

// plain reports whether an input's value is safe to save: a few words, a small
// number, a version or a media type, under a name that suggests no secret.
func (s *secrets) plain(name, value string) bool {
	if secretName(name) || s.values[value] || s.scrub(value) != value || len(value) > 80 ||
		strings.Contains(value, "://") {
		return false
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" ,;=/+._-*", r) }) {
		number := len(word) <= 4 && strings.Trim(strings.TrimPrefix(word, "v"), "0123456789") == ""
		term := onlyWords(word) &&
			(len(word) <= 20 && importer.Capitals(word) <= 3 || len(word) <= 10 && word == strings.ToUpper(word))
		if !number && !term {
			return false
		}
	}
	return true
}

func secretName(name string) bool {
	words := strings.FieldsFunc(importer.Snake(name), func(r rune) bool { return r == '_' || r == '.' })
	for _, word := range words {
		for part := range strings.FieldsSeq("secret passw passphrase token credential signature cookie") {
			if strings.Contains(word, part) {
				return true
			}
		}
		if slices.Contains(strings.Fields("key apikey appkey appid auth authorization authentication bearer jwt pass "+
			"passcode pwd pw pin otp sig session sessionid sid hmac"), word) {
			return true
		}
	}
	return false
}

func addressName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(strings.Fields("url uri host server domain endpoint"), func(end string) bool {
		return strings.HasSuffix(name, end)
	})
}

func onlyWords(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !strings.ContainsRune("_- ", r)
	})
}
