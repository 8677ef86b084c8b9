package discover

import (
	"regexp"
	"slices"
	"strings"
)

// How much a wording or a concept counts, where the user's own word counts 1.
const (
	synonymWeight  = 0.8
	relativeWeight = 0.7
	pronounWeight  = 0.5 // filler that has synonyms, such as "my"
	contextWeight  = 0.7
	valueWeight    = 0.25
)

// intent is what a user said, in the terms of an index.
type intent struct {
	concepts []concept
	// wants is what the tool should do. Both, or neither, leaves it open.
	wants actions
	api   int // the one that is named, or -1
}

// A concept is one thing that an intent says, with the ways a description may say it.
type concept struct {
	wordings []wording
	weight   float64
}

// wording is a phrase, all of whose stems a tool must have.
type wording struct {
	stems  []string
	weight float64
}

// actions is what the concept may mean as a verb.
func (c concept) actions() (all actions) {
	for _, w := range c.wordings {
		all |= actionOf(w.stems[0])
	}
	return all
}

// value is a kind of text that says what sort of thing is meant, and no more.
type value struct {
	pattern *regexp.Regexp
	kind    string
}

func newValues() []value {
	return []value{
		{regexp.MustCompile(`\bhttps?://\S+`), " url "},
		{regexp.MustCompile(`\S+@\S+\.\w+`), " email "},
		{regexp.MustCompile(`\B@[\w-]+`), " user "},
		{regexp.MustCompile(`\B#[a-zA-Z][\w-]*`), " channel "},
		{regexp.MustCompile(`\B#\d+`), " issue "},
		{regexp.MustCompile(`\B\+\d{7,}`), " phone "},
		{regexp.MustCompile(`[\x{1F300}-\x{1FAFF}\x{2600}-\x{27BF}]+`), " emoji "},
		{regexp.MustCompile(`[$€£]\d[\d.,]*`), " amount "},
		{regexp.MustCompile(`\b[\w/-]+\.(?:md|txt|json|ya?ml|toml|csv|js|ts|py|go)\b`), " file "},
		{regexp.MustCompile(`n['’]t\b`), " not "},
		{regexp.MustCompile(`(?:^|\s)\d+\b`), " "},
	}
}

// quotation matches text in quotes. An apostrophe within a word opens none.
const quotation = `["“][^"“”]*["”]|\B['‘][^'‘’]*['’]\B`

func (x *index) read(text string) intent {
	v := x.vocabulary
	quoted := strings.Join(v.quotation.FindAllString(text, -1), " ")
	words := x.words(v.quotation.ReplaceAllString(text, " "))
	if len(words) == 0 { // the whole intent is in quotes
		words, quoted = x.words(text), ""
	}
	words = v.rejoined(v.unprefaced(words))
	in := intent{api: -1}
	valuesAt := len(words)
	words = append(words, split(quoted)...)
	seen := map[string]bool{}
	stemmed := stems(words)
	for i := 0; i < len(words); {
		c, n := x.conceptAt(words[i:], stemmed[i:])
		if i == 0 {
			in.wants = v.mood(words, c)
		}
		if i >= valuesAt {
			c.weight *= valueWeight
		}
		if i > 2 && len(in.concepts) > 1 && slices.Contains(words[2:i], "for") { // "create an issue for the team"
			c.weight *= contextWeight
		}
		key := strings.Join(stemmed[i:i+n], " ")
		switch named := slices.IndexFunc(x.apis, func(a api) bool { return a.name == key }); {
		case named >= 0 && i < valuesAt:
			in.api = named
			c.weight *= valueWeight // enough to list its tools, if nothing else matches
		case v.quoting[words[i]] && len(in.concepts) > 1 && !v.filler[words[i-1]]:
			valuesAt, c = min(valuesAt, i), concept{}
		}
		if len(c.wordings) > 0 && !seen[key] {
			in.concepts, seen[key] = append(in.concepts, c), true
		}
		i += n
	}
	return in
}

// words splits a text, with its values replaced by their kinds and its spelling mended.
func (x *index) words(text string) (words []string) {
	for _, v := range x.vocabulary.values {
		text = v.pattern.ReplaceAllString(text, v.kind)
	}
	for _, word := range split(text) {
		words = append(words, x.respell(word)...)
	}
	return x.joined(words)
}

// joined makes one word of two where names have it so: "web hook".
func (x *index) joined(words []string) []string {
	for i := 0; i+1 < len(words); i++ {
		both := words[i] + words[i+1]
		if len(words[i]) > 1 && len(words[i+1]) > 1 && len(both) > 4 && x.named[stem(both)] && x.halves(both) == nil &&
			!x.vocabulary.filler[words[i]] && x.vocabulary.synonyms[stem(words[i])+" "+stem(words[i+1])] == nil {
			words = slices.Replace(words, i, i+2, both)
		}
	}
	return words
}

// conceptAt takes the longest known phrase that words start with, and returns its length too.
func (x *index) conceptAt(words, stemmed []string) (c concept, n int) {
	v := x.vocabulary
	n = min(longestPhrase, len(words))
	for n > 1 && v.synonyms[strings.Join(stemmed[:n], " ")] == nil {
		n--
	}
	for i := range n {
		if !v.filler[words[i]] && (n == 1 || actionOf(stemmed[i]) == 0) { // the "get" of "get rid" is no read
			c.wordings = append(c.wordings, wording{stemmed[i : i+1], 1 / float64(n)})
		}
	}
	c.weight = 1
	switch {
	case n > 1:
		c.wordings = append(c.wordings, wording{stemmed[:n], 1})
	case len(c.wordings) == 0:
		c.weight = pronounWeight
	default:
		for _, s := range x.families[root(stemmed[0])] { // react and reaction
			c.wordings = append(c.wordings, wording{[]string{s}, relativeWeight})
		}
		// To unpin is to delete a pin.
		if rest, ok := strings.CutPrefix(stemmed[0], "un"); ok && x.named[rest] && !strings.HasSuffix(words[0], "ed") {
			c.wordings = append(c.wordings, wording{[]string{"delet", rest}, synonymWeight},
				wording{[]string{"remov", rest}, synonymWeight})
		}
	}
	for _, phrase := range v.synonyms[strings.Join(stemmed[:n], " ")] {
		c.wordings = append(c.wordings, wording{phrase, synonymWeight})
		if phrase[0] == "delet" { // and to stop following is to unfollow
			for _, s := range stemmed[n:] {
				if x.named["un"+s] {
					c.wordings = append(c.wordings, wording{[]string{"un" + s}, 1})
				}
			}
		}
	}
	return c, n
}

// rejoined moves a phrasal verb's particle next to it: "take the label off".
func (v vocabulary) rejoined(words []string) []string {
	stemmed := stems(words)
	isPhrase := func(i int) bool {
		return i+longestPhrase <= len(words) && v.synonyms[strings.Join(stemmed[i:i+longestPhrase], " ")] != nil
	}
	for i := 2; i < len(words) && !isPhrase(0); i++ {
		if particle := words[i]; v.particle[particle] && v.synonyms[stemmed[0]+" "+stemmed[i]] != nil && !isPhrase(i) {
			return slices.Insert(slices.Delete(words, i, i+1), 1, particle)
		}
	}
	return words
}

// unprefaced drops what comes before the verb: "could you please", "how do I".
func (v vocabulary) unprefaced(words []string) []string {
	for _, preface := range v.prefaces {
		if len(words) > len(preface) && slices.Equal(words[:len(preface)], preface) {
			return v.unprefaced(words[len(preface):])
		}
	}
	return words
}

// mood says whether an intent asks to read or orders a change. Bare keywords do neither.
func (v vocabulary) mood(words []string, first concept) actions {
	if len(words) < 2 {
		return 0
	}
	// A verb has an object, as in "label this issue". In "label names" it may be a noun.
	sentence := slices.ContainsFunc(words[1:], func(word string) bool { return v.filler[word] })
	switch meant := first.actions(); {
	case meant == reads, meant != 0 && (sentence || actionOf(stem(words[0])) != 0):
		return meant
	case v.asking[words[0]]:
		return reads
	case sentence && !v.filler[words[0]]:
		return writes
	}
	return 0
}
