package discover

import (
	"math"
	"slices"
)

// The most that a tool gains by each of these.
const (
	focusGain = 1.2 // nothing in its name is unsaid
	thingGain = 0.4 // its resource is said
	apiGain   = 0.4 // its API is where the intent's things are most common
)

// What is left of a score after each of these.
const (
	wrongMood     = 0.45 // a write for a question, or a read for an order
	unaskedDelete = 0.7
	otherAPI      = 0.3 // than the one named
	deprecated    = 0.8
	perSegment    = 0.95
	perRepeat     = 0.9 // each better tool for the same resource
)

// fit weighs a tool as a whole, but for its effect. said is how surely the intent says each stem.
func (x *index) fit(e *entry, said map[string]float64) float64 {
	fit := 1 + focusGain*max(x.covered(e.names[0], said), x.covered(e.names[1], said))
	return fit * (1 + thingGain*x.covered(e.thing, said)) * math.Pow(perSegment, float64(e.depth))
}

// suits weighs what a tool does against what the intent asks for.
func (e *entry) suits(wants actions, onlyReads bool, said map[string]float64) float64 {
	switch {
	case wants == reads && !onlyReads, wants == writes && onlyReads:
		return wrongMood
	case !onlyReads && e.unasked(said):
		return unaskedDelete
	}
	return 1
}

// maySuit is suits for a tool whose effect has not been read. A POST may well be a search.
func (e *entry) maySuit(wants actions, said map[string]float64) float64 {
	return e.suits(wants, e.safe || wants == reads && e.lists, said)
}

// unasked reports whether a tool deletes, and the intent says neither that nor the tool's own verb.
func (e *entry) unasked(said map[string]float64) bool {
	return e.deletes && said["delet"] == 0 && said["remov"] == 0 &&
		(said[e.verb] == 0 || slices.Contains(e.thing, e.verb))
}

func isDelete(stem string) bool { return stem == "delet" || stem == "remov" }

// covered is the share of a name that was said, with rare words counting most.
func (x *index) covered(name []string, said map[string]float64) float64 {
	var part, whole float64
	for _, s := range name {
		rarity := x.rarity(len(x.postings[s]))
		part, whole = part+rarity*said[s], whole+rarity
	}
	if whole == 0 {
		return 0
	}
	return part / whole
}

// apiFits favours the API that is named, and those in which the intent's things are most common.
func (x *index) apiFits(in intent, all []hits) []float64 {
	fits := make([]float64, len(x.apis))
	for n, h := range all {
		shares, sum := make([]float64, len(x.apis)), 0.0
		for tool, score := range h.scores {
			a := x.tools[tool].api
			shares[a] += score / float64(x.apis[a].tools)
		}
		for a := range shares {
			shares[a] = math.Sqrt(shares[a])
			sum += shares[a]
		}
		if sum > 0 && in.concepts[n].actions() == 0 {
			for a := range fits {
				fits[a] += in.concepts[n].weight * shares[a] / sum
			}
		}
	}
	most := slices.Max(append([]float64{1}, fits...))
	for a := range fits {
		fits[a] = 1 + apiGain*fits[a]/most
		if in.api >= 0 && in.api != a {
			fits[a] *= otherAPI
		}
	}
	return fits
}
