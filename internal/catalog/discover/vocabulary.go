package discover

import (
	_ "embed"
	"regexp"
	"strings"
)

//go:embed vocabulary.txt
var vocabularyText string

// longestPhrase is the most words in a phrase of the vocabulary.
const longestPhrase = 3

// vocabulary is what is known of English; vocabulary.txt gives its format.
type vocabulary struct {
	filler   map[string]bool       // by word
	asking   map[string]bool       // by word
	quoting  map[string]bool       // by word
	particle map[string]bool       // by word
	pronoun  map[string]bool       // by word
	article  map[string]bool       // by word
	plain    map[string]bool       // by word
	prefaces [][]string            // words
	synonyms map[string][][]string // from a phrase's stems, joined by spaces, to other phrases' stems

	values                 []value
	quotation, conjunction *regexp.Regexp
}

func newVocabulary() vocabulary {
	v := vocabulary{
		filler: map[string]bool{}, asking: map[string]bool{}, quoting: map[string]bool{}, particle: map[string]bool{},
		synonyms: map[string][][]string{}, values: newValues(), quotation: regexp.MustCompile(quotation),
		pronoun: map[string]bool{}, article: map[string]bool{}, plain: map[string]bool{},
		conjunction: regexp.MustCompile(conjunction),
	}
	sets := map[string]map[string]bool{
		"-": v.filler, "?": v.asking, ":": v.quoting, "~": v.particle, "=": v.pronoun, "+": v.article, "!": v.plain,
	}
	for line := range strings.Lines(vocabularyText) {
		switch mark, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case mark == "" || mark == "#":
		case mark == "^":
			for preface := range strings.SplitSeq(rest, ",") {
				v.prefaces = append(v.prefaces, split(preface))
			}
		case sets[mark] != nil:
			for _, word := range split(rest) {
				sets[mark][word] = true
			}
		default:
			v.addSynonyms(line)
		}
	}
	return v
}

func (v vocabulary) addSynonyms(line string) {
	said, meant, oneWay := strings.Cut(line, ">")
	if !oneWay {
		meant = said
	}
	for from := range strings.SplitSeq(said, ",") {
		key := strings.Join(stems(split(from)), " ")
		for to := range strings.SplitSeq(meant, ",") {
			if phrase := stems(split(to)); strings.Join(phrase, " ") != key {
				v.synonyms[key] = append(v.synonyms[key], phrase)
			}
		}
	}
}

func stems(words []string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = stem(word)
	}
	return out
}
