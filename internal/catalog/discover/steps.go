package discover

import (
	"slices"
	"strings"
)

const (
	maxSteps = 4
	// borrowedWeight is what the things of one step count in the next, which may only say "it".
	borrowedWeight = 0.7
	// asideWeight is what they count in the other steps, which are likely to be in the same API.
	asideWeight = 0.15
)

// conjunction matches what may stand between two steps of a task.
const conjunction = `(?i),?\s+(?:and\s+then|and|then)\s+|[,;]\s+`

// steps reads a task such as "create a release and upload a file to it" as an intent for each of its steps.
// It returns nothing for a task of one step.
func (x *index) steps(text string, whole intent) []intent {
	clauses := x.clauses(text)
	if len(clauses) < 2 {
		return nil
	}
	steps := make([]intent, len(clauses))
	for i, clause := range clauses {
		steps[i] = x.read(clause)
		steps[i].api = max(steps[i].api, whole.api)
	}
	own := slices.Clone(steps)
	for i := range steps {
		for j, other := range own {
			weight := asideWeight
			if j == i-1 && x.vocabulary.refersBack(clauses[i]) {
				weight = borrowedWeight
			}
			if j != i {
				steps[i].borrow(other, weight)
			}
		}
	}
	return steps
}

// borrow adds another step's things, which are all but its verb.
func (in *intent) borrow(other intent, weight float64) {
	for _, c := range other.concepts[min(1, len(other.concepts)):] {
		has := func(own concept) bool { return slices.Equal(own.wordings[0].stems, c.wordings[0].stems) }
		if c.actions() == 0 && !slices.ContainsFunc(in.concepts, has) {
			c.weight *= weight
			in.concepts = append(slices.Clip(in.concepts), c)
		}
	}
}

// clauses parts a text at each conjunction that is followed by an order or a question, and is outside quotes.
func (x *index) clauses(text string) (clauses []string) {
	v := x.vocabulary
	blank := func(quoted string) string { return strings.Repeat("_", len(quoted)) }
	masked := v.quotation.ReplaceAllStringFunc(text, blank)
	joints, start := v.conjunction.FindAllStringIndex(masked, -1), 0
	for i, joint := range joints {
		end := len(text)
		if i+1 < len(joints) {
			end = joints[i+1][0]
		}
		before, after := masked[start:joint[0]], masked[joint[1]:end]
		if len(clauses)+1 < maxSteps && x.isClause(after) && x.read(before).wants != 0 {
			clauses, start = append(clauses, text[start:joint[0]]), joint[1]
		}
	}
	return append(clauses, text[start:])
}

// isClause tells "and pin it" from "and password for SIP": it starts with a known verb, or has an object.
func (x *index) isClause(text string) bool {
	v, in, words := x.vocabulary, x.read(text), split(text)
	if in.wants == 0 || len(words) < 2 {
		return false
	}
	return len(in.concepts) > 0 && in.concepts[0].actions() != 0 || v.asking[words[0]] || v.article[words[1]] ||
		v.refersBack(text)
}

func (v vocabulary) refersBack(text string) bool {
	return slices.ContainsFunc(split(text), func(word string) bool { return v.pronoun[word] })
}

// interleave takes each step's best tool in turn, then each one's next, and leaves out what it has already.
func interleave(lists [][]int, top int) (all []int) {
	for rank := range top {
		for _, list := range lists {
			if rank < len(list) && len(all) < top && !slices.Contains(all, list[rank]) {
				all = append(all, list[rank])
			}
		}
	}
	return all
}
