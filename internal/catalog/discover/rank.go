package discover

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// shortlist is how many of the best tools have their inputs read.
	shortlist = 60
	// A match's rarity is partly its wording's and partly the whole concept's. The powers
	// add up to less than 1, so that one rare word does not outweigh several common ones.
	wordingPower = 0.5
	conceptPower = 0.35
)

// hits is where the index has a concept.
type hits struct {
	scores []float64 // by tool
	worth  float64   // the score of a tool that has it in its name
}

// candidate is a tool whose score is the sum for its words, times its fit.
type candidate struct {
	tool       int
	words, fit float64
}

// search is one query under way.
type search struct {
	*index
	Query
	inputsOf func(id string) *inputs
}

func (x *index) search(q Query, inputsOf func(id string) *inputs) []Match {
	s, whole := &search{x, q, inputsOf}, x.read(q.Intent)
	var lists [][]int
	for _, step := range x.steps(q.Intent, whole) {
		lists = append(lists, s.rank(step))
	}
	steps := max(len(lists), 1)
	if lists == nil {
		lists = append(lists, s.rank(whole))
	}
	found := interleave(lists, min(q.Top, len(x.tools)))
	matches := make([]Match, len(found))
	for i, needs := range s.needs(found, steps, whole.said()) {
		matches[i] = x.tools[found[i]].Match
		matches[i].Needs = needs
	}
	return matches
}

// said returns how surely an intent says each stem.
func (in intent) said() map[string]float64 {
	said := map[string]float64{}
	for _, c := range in.concepts {
		for _, w := range c.wordings {
			for _, s := range w.stems {
				said[s] = max(said[s], w.weight*math.Sqrt(c.weight))
			}
		}
	}
	return said
}

// rank returns the tools for one step, the best first.
func (s *search) rank(in intent) []int {
	all, said := make([]hits, len(in.concepts)), in.said()
	for n, c := range in.concepts {
		all[n] = s.find(c)
	}
	apis := s.apiFits(in, all)
	var found []candidate
	for n := range s.tools {
		e, c := &s.tools[n], candidate{tool: n}
		for _, h := range all {
			c.words += h.scores[n]
		}
		if strings.EqualFold(e.ID, strings.TrimSpace(s.Intent)) {
			c.words = math.Inf(1)
		}
		if c.words > 0 && s.allows(e.Match) {
			c.fit = apis[e.api] * s.fit(e, said) * e.maySuit(in.wants, said)
			found = append(found, c)
		}
	}
	s.sort(found)
	byField := in.wants == writes && !s.hasOwnTool(in, found)
	for i := range found[:min(len(found), shortlist)] {
		c := &found[i]
		s.rescore(c, in, all, said, byField)
		c.fit *= apis[s.tools[c.tool].api]
	}
	s.sort(found)
	s.vary(found)
	s.sort(found)
	tools := make([]int, len(found))
	for i, c := range found {
		tools[i] = c.tool
	}
	harmless := slices.IndexFunc(found, func(c candidate) bool {
		return math.IsInf(c.words, 1) || !s.tools[c.tool].unasked(said)
	})
	if harmless > 0 { // a model may well call the first without a look
		tools = slices.Insert(slices.Delete(tools, harmless, harmless+1), 0, found[harmless].tool)
	}
	return tools
}

// hasOwnTool reports whether one of the leading tools is named for the intent's verb, as create_pin is for "pin".
func (s *search) hasOwnTool(in intent, sorted []candidate) bool {
	if len(in.concepts) == 0 {
		return false
	}
	verb := in.concepts[0].wordings[0].stems[0]
	return slices.ContainsFunc(sorted[:min(len(sorted), 3)], func(c candidate) bool {
		e := &s.tools[c.tool]
		return !e.safe && !e.deletes && slices.Contains(e.names[0], verb)
	})
}

// rescore weighs a candidate again, with what only its full form tells. byField lets a field stand for the verb.
func (s *search) rescore(c *candidate, in intent, all []hits, said map[string]float64, byField bool) {
	e := &s.tools[c.tool]
	inputs := s.inputsOf(e.ID)
	for n, h := range all {
		weight := inputs.weight(in.concepts[n])
		switch {
		case n == 0 && byField && e.updates && inputs.sets(in.concepts[0]):
			// To close or to assign is to update a field, so the verb is as good as in the tool's name.
			weight, said = inName, maps.Clone(said)
			for _, verb := range []string{"updat", "edit", "modifi", "patch"} {
				said[verb] = max(said[verb], synonymWeight)
			}
		case inputs.reads && !e.safe && in.concepts[n].actions() == reads:
			weight = inPath
		}
		c.words += max(0, h.worth*weight-h.scores[c.tool])
	}
	c.fit = s.fit(e, said) * e.suits(in.wants, inputs.reads, said)
	if inputs.deprecated {
		c.fit *= deprecated
	}
}

func (x *index) sort(found []candidate) {
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.words*b.fit, a.words*a.fit),
			len(x.tools[a.tool].Endpoint)-len(x.tools[b.tool].Endpoint), a.tool-b.tool)
	})
}

// vary lowers each further tool for one resource, so that a wrong guess at it does not fill the list.
func (x *index) vary(sorted []candidate) {
	seen := map[string]float64{}
	for i, c := range sorted {
		e := &x.tools[c.tool]
		key := e.Integration + strings.Join(e.thing, " ")
		sorted[i].fit *= math.Pow(perRepeat, seen[key])
		seen[key]++
	}
}

// find gives each tool that has a concept its best wording's weight, times the rarity.
func (x *index) find(c concept) hits {
	h := hits{scores: make([]float64, len(x.tools))}
	tools := 0
	var own []posting
	for _, w := range c.wordings {
		own = own[:0]
		for _, p := range x.postings[w.stems[0]] {
			for _, s := range w.stems[1:] {
				p.weight = min(p.weight, x.weight(s, p.tool))
			}
			if p.weight > 0 {
				own = append(own, p)
			}
		}
		rarity := math.Pow(x.rarity(len(own)), wordingPower)
		for _, p := range own {
			if h.scores[p.tool] == 0 {
				tools++
			}
			h.scores[p.tool] = max(h.scores[p.tool], p.weight*w.weight*rarity)
		}
	}
	// inputs share more words than names do
	h.worth = c.weight * math.Pow(x.rarity(max(tools, 10)), wordingPower+conceptPower)
	shared := c.weight * math.Pow(x.rarity(tools), conceptPower)
	for n := range h.scores {
		h.scores[n] *= shared
	}
	return h
}

func (x *index) weight(stem string, tool int) float64 {
	list := x.postings[stem]
	if i, ok := slices.BinarySearchFunc(list, tool, func(p posting, tool int) int { return p.tool - tool }); ok {
		return list[i].weight
	}
	return 0
}

// rarity is the inverse document frequency of what this many tools have.
func (x *index) rarity(tools int) float64 {
	return math.Log(1 + float64(len(x.tools))/float64(max(tools, 1)))
}
