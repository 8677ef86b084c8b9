package discover

import (
	"strings"
)

// known reports whether a description or the vocabulary has a stem.
func (x *index) known(stem string) bool {
	return x.postings[stem] != nil || x.vocabulary.synonyms[stem] != nil
}

// halves returns the stems of a compound of two words that names have, or nil.
func (x *index) halves(word string) []string {
	const least = 5 // shorter halves are mostly chance
	for i := len(word) - least; i >= least; i-- {
		if a, b := stem(word[:i]), stem(word[i:]); x.named[a] && x.named[b] {
			return []string{a, b}
		}
	}
	return nil
}

// respell returns the words that an unknown one was meant as. Short words are left
// alone, since most of those are names, and one letter away from some other word.
func (x *index) respell(word string) []string {
	if len(word) < 6 || x.vocabulary.filler[word] || x.known(stem(word)) || x.families[root(stem(word))] != nil {
		return []string{word}
	}
	for _, ending := range [][2]string{
		{"isation", "ization"}, {"ise", "ize"}, {"ising", "izing"}, {"our", "or"}, {"ence", "ense"}, {"logue", "log"},
	} {
		if american := strings.Replace(word, ending[0], ending[1], 1); x.known(stem(american)) {
			return []string{american}
		}
	}
	for i := len(word) - 3; i >= 3; i-- {
		if x.named[stem(word[:i])] && x.named[stem(word[i:])] {
			return []string{word[:i], word[i:]}
		}
	}
	best, most := word, 0
	for _, slip := range slips(word) {
		if s := stem(slip); x.named[s] && len(x.postings[s]) > most {
			best, most = slip, len(x.postings[s])
		}
	}
	return []string{best}
}

// slips lists what is one letter dropped, added, changed or swapped away from a word. Its first letter is trusted.
func slips(word string) (all []string) {
	if len(word) > 30 {
		return nil
	}
	for i := 1; i < len(word); i++ {
		head, tail := word[:i], word[i+1:]
		all = append(all, head+tail)
		if tail != "" {
			all = append(all, head+tail[:1]+word[i:i+1]+tail[1:])
		}
		for letter := 'a'; letter <= 'z'; letter++ {
			all = append(all, head+string(letter)+word[i:], head+string(letter)+tail)
		}
	}
	return all
}
