package tape

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

const (
	// ownOrigin stands for the provider's scheme, host and port, which may be others at a replay.
	ownOrigin = "https://provider.invalid"
	// markInURL has no brackets, which would be percent-encoded.
	markInURL = "REDACTED"
	// shortestFound is the least length at which a secret that was found by its name is looked for elsewhere.
	shortestFound = 16
	// mostFound bounds those, since each is looked for in every text. The rest are masked only where they are named.
	mostFound = 200
)

// Scrubber takes the secrets and the provider's address out of one exchange. Describe comes first.
type Scrubber struct {
	// Secrets are those that the call knows. More are found by their names.
	Secrets redact.Set
	// Origin is the provider's, as in https://example.com:8443, or "".
	Origin string

	found int
}

const secretNames = `(?:[\w.\[-]*(?:password|passwd|passphrase|secret|authorization|cookie|` +
	`(?:api|private|secret|access)[_-]?key|(?:access|refresh|id|auth|session|security|api|bearer|private)[_-]?token)` +
	`|token|jwt)\]?`

var (
	secretName = regexp.MustCompile(`(?i)^` + secretNames + `$`)
	// In a header or a URL these are secrets too. In a body they are as often a commit's or an email's.
	signatureName = regexp.MustCompile(`(?i)^(sig|.*(signature|credential))$`)
	// These find names inside text, such as a stream's events, XML or a link.
	secretMember  = regexp.MustCompile(`(?i)("` + secretNames + `"\s*:\s*")((?:[^"\\]|\\.)+)(")`)
	secretElement = regexp.MustCompile(`(?i)(<(?:\w+:)?` + secretNames + `(?:\s[^<>]*[^<>/])?>\s*(?:<!\[CDATA\[)?)` +
		`([^<\s][^<]*?)((?:\]\]>)?\s*</)`)
	pairInURL   = regexp.MustCompile(`((?:^|[?&;]|\\u0026)([\w.-]+)=)([^&\s"'<>#\\]+)`)
	urlPassword = regexp.MustCompile(`(://[^\s/:@"]*:)[^\s/@"]+@`)
)

func secretInURL(name string) bool {
	return secretName.MatchString(name) || signatureName.MatchString(name)
}

func secretHeader(name string) bool {
	name = strings.ToLower(name)
	return secretInURL(name) || strings.HasSuffix(name, "session-id") ||
		strings.HasSuffix(name, "srf-token") || strings.HasSuffix(name, "-otp")
}

// NoteHeaders adds the secrets in the headers that were really sent, such as a signature.
func (s *Scrubber) NoteHeaders(header map[string][]string) {
	for name, values := range header {
		if secretHeader(name) {
			s.noteParts(strings.Join(values, " "))
		}
	}
}

// noteParts notes each long word of a header, such as a cookie's value.
func (s *Scrubber) noteParts(value string) {
	for _, word := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` ,;"`, r) }) {
		name, rest, _ := strings.Cut(word, "=")
		switch {
		case strings.EqualFold(name, "Domain"), strings.EqualFold(name, "Path"):
		case strings.Trim(rest, "=") == "":
			s.note(name)
		default:
			s.note(rest)
		}
	}
}

func (s *Scrubber) note(secret string) {
	if len(secret) >= shortestFound && s.found < mostFound {
		s.found++
		s.Secrets = s.Secrets.With(redact.Secret(secret))
	}
}

func (s *Scrubber) holdsSecret(text []byte) bool { return !bytes.Equal(s.Secrets.Bytes(text), text) }

// hide masks the value of a name that holds a secret.
func (s *Scrubber) hide(v any) any {
	return mapLeaves(v, func(text string, isNumber bool) any {
		if text == "" {
			return text
		}
		if !isNumber {
			s.note(text)
		}
		return redact.Mark
	})
}

// clean returns a tree with no secret. All are found by name first, so that an echo goes wherever it stands.
func (s *Scrubber) clean(tree any) any {
	var origin *regexp.Regexp
	if s.Origin != "" { // in JSON text its slashes may be escaped
		origin = regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(s.Origin), "/", `\\?/`) + `($|[^\w.:-]|[.:]\B)`)
	}
	return mapLeaves(s.hideNamed(tree), func(text string, isNumber bool) any {
		masked := s.Secrets.String(text)
		if isNumber && masked == text {
			return json.Number(text)
		}
		if origin != nil && strings.Contains(masked, "/") {
			masked = origin.ReplaceAllString(masked, ownOrigin+"$1")
		}
		return masked
	}, func(name string) string { return s.Secrets.String(name) })
}

func (s *Scrubber) hideNamed(v any) any {
	switch v := v.(type) {
	case string:
		return s.hideInText(v)
	case []any:
		all := make([]any, len(v))
		for i, item := range v {
			all[i] = s.hideNamed(item)
		}
		return all
	case *doc.Object:
		return s.hideFields(v, false)
	}
	return v
}

// hideFields also hides the "value" of an object that has a secret's name: from its parent, if named is set, or
// in a field, as in {"name": "API_KEY", "value": "…"}.
func (s *Scrubber) hideFields(o *doc.Object, named bool) *doc.Object {
	for name := range o.All() {
		if strings.EqualFold(name, "name") || strings.EqualFold(name, "key") {
			named = named || secretName.MatchString(o.Str(name))
		}
	}
	all := &doc.Object{}
	for name, value := range o.All() {
		_, isText := value.(string)
		if nested, isObject := value.(*doc.Object); isObject {
			all.Set(name, s.hideFields(nested, secretName.MatchString(name)))
		} else if secretName.MatchString(name) || named && isText && strings.EqualFold(name, "value") {
			all.Set(name, s.hide(value))
		} else {
			all.Set(name, s.hideNamed(value))
		}
	}
	return all
}

// hideBetween masks the second of a pattern's three groups.
func (s *Scrubber) hideBetween(pattern *regexp.Regexp, text string) string {
	return pattern.ReplaceAllStringFunc(text, func(found string) string {
		parts := pattern.FindStringSubmatch(found)
		s.note(parts[2])
		return parts[1] + redact.Mark + parts[3]
	})
}

func (s *Scrubber) hideInText(text string) string {
	if strings.Contains(text, `"`) {
		text = s.hideBetween(secretMember, text)
	}
	if strings.Contains(text, "</") {
		text = s.hideBetween(secretElement, text)
	}
	if strings.Contains(text, "=") {
		text = pairInURL.ReplaceAllStringFunc(text, func(pair string) string {
			parts := pairInURL.FindStringSubmatch(pair)
			if !secretInURL(parts[2]) {
				return pair
			}
			s.note(unescaped(parts[3]))
			return parts[1] + markInURL
		})
	}
	if strings.Contains(text, "@") {
		text = urlPassword.ReplaceAllString(text, "${1}"+markInURL+"@")
	}
	return text
}

// mapLeaves returns a copy of a tree with each string and number changed, and each name too if rename is given.
func mapLeaves(v any, change func(text string, isNumber bool) any, rename ...func(string) string) any {
	switch v := v.(type) {
	case string:
		return change(v, false)
	case json.Number:
		return change(string(v), true)
	case []any:
		all := make([]any, len(v))
		for i, item := range v {
			all[i] = mapLeaves(item, change, rename...)
		}
		return all
	case *doc.Object:
		all := &doc.Object{}
		for name, value := range v.All() {
			for _, f := range rename {
				name = f(name)
			}
			all.Set(name, mapLeaves(value, change, rename...))
		}
		return all
	}
	return v
}
