package discover

import (
	"cmp"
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

func (x *index) search(q Query, inputsOf func(id string) *inputs) []Match {
	in := x.read(q.Intent)
	all := make([]hits, len(in.concepts))
	said := map[string]float64{}
	for n, c := range in.concepts {
		all[n] = x.find(c)
		for _, w := range c.wordings {
			for _, s := range w.stems {
				said[s] = max(said[s], w.weight*math.Sqrt(c.weight))
			}
		}
	}
	apis := x.apiFits(in, all)
	var found []candidate
	for n := range x.tools {
		e, c := &x.tools[n], candidate{tool: n}
		for _, h := range all {
			c.words += h.scores[n]
		}
		if strings.EqualFold(e.ID, strings.TrimSpace(q.Intent)) {
			c.words = math.Inf(1)
		}
		if c.words > 0 && q.allows(e.Match) {
			c.fit = apis[e.api] * x.fit(e, in.wants, said)
			found = append(found, c)
		}
	}
	x.sort(found)
	for i := range found[:min(len(found), shortlist)] {
		c := &found[i]
		inputs := inputsOf(x.tools[c.tool].ID)
		for n, h := range all {
			c.words += max(0, h.worth*inputs.weight(in.concepts[n])-h.scores[c.tool])
		}
		if inputs.deprecated {
			c.fit *= deprecated
		}
	}
	x.sort(found)
	x.vary(found)
	x.sort(found)
	matches := make([]Match, min(len(found), q.Top))
	for i := range matches {
		matches[i] = x.tools[found[i].tool].Match
	}
	return matches
}

func (x *index) sort(found []candidate) {
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.words*b.fit, a.words*a.fit), len(x.tools[a.tool].Endpoint)-len(x.tools[b.tool].Endpoint), a.tool-b.tool)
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
	h.worth = c.weight * math.Pow(x.rarity(max(tools, 10)), wordingPower+conceptPower) // inputs share more words than names do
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
