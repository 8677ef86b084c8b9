package discover

import (
	"html"
	"regexp"
	"strings"
	"unicode"
)

// split returns the words of prose or of an identifier, in lower case.
func split(text string) []string {
	var words []string
	runes := []rune(text)
	start := -1
	for i := 0; i <= len(runes); i++ {
		inWord := i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
		if start >= 0 && (!inWord || startsWord(runes, i)) {
			words, start = append(words, strings.ToLower(string(runes[start:i]))), -1
		}
		if inWord && start < 0 {
			start = i
		}
	}
	return words
}

// startsWord finds the joints of camelCase. Han is written without spaces, so each character is a word.
func startsWord(runes []rune, i int) bool {
	before, r := runes[i-1], runes[i]
	return unicode.IsUpper(r) && unicode.IsLower(before) ||
		max(r, before) > unicode.MaxLatin1 && (unicode.Is(unicode.Han, r) || unicode.Is(unicode.Han, before))
}

// stem removes English inflection, and no more: in an API a subscriber is not
// a subscription, nor a reviewer a review.
func stem(word string) string {
	cut := func(suffix string, keep int) bool {
		rest, ok := strings.CutSuffix(word, suffix)
		if ok = ok && len(rest) >= keep && (suffix == "s" || strings.ContainsAny(rest, "aeiouy")); ok {
			word = rest
		}
		return ok
	}
	if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") && word != "sms" {
		cut("s", 2)
	}
	_ = !strings.HasSuffix(word, "eed") && cut("ed", 3) || word != "setting" && cut("ing", 3) || cut("e", 3)
	n := len(word)
	switch {
	case n > 3 && word[n-1] == word[n-2] && word[n-1] >= 'a' && word[n-1] <= 'z' && word[n-1] != 's':
		return word[:n-1] // cancelled, starring
	case n > 3 && word[n-1] == 'y':
		return word[:n-1] + "i" // to meet "repositories"
	}
	return word
}

// root takes a stem's derivation off too.
func root(word string) string {
	for _, suffix := range []string{
		"ication", "ation", "ion", "ment", "abiliti", "abl", "er", "or", "al", "at", "e", "i",
	} {
		if rest, ok := strings.CutSuffix(word, suffix); ok && len(rest) >= 4 {
			return stem(rest)
		}
	}
	return word
}

// prose reads descriptions, which are HTML or Markdown.
type prose struct{ markup, sentenceEnd *regexp.Regexp }

func newProse() prose {
	return prose{regexp.MustCompile(`</?[a-zA-Z][^<>]*>|\]\([^()\s]*\)`), regexp.MustCompile(`\.\s|\n\s*\n`)}
}

// opening returns the start of a description as plain text, and its first
// sentence. What comes later is mostly about permissions and edge cases.
func (p prose) opening(description string) (text, sentence string) {
	text = strings.ToValidUTF8(description[:min(len(description), 600)], "")
	text = strings.TrimSpace(html.UnescapeString(strings.ReplaceAll(p.markup.ReplaceAllString(text, ""), "[", "")))
	return text, strings.TrimSuffix(strings.Join(strings.Fields(p.sentenceEnd.Split(text, 2)[0]), " "), ".")
}
