package discover

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxNeeds is for all the matches together, of which only the first DefaultTop have any.
	maxNeeds = 3
	// maxSuppliers is how many tools are read in full to find the one for an id.
	maxSuppliers = 6
)

// How much it matters to supply an id. The match's last one in its path counts 1.
const (
	parentID   = 0.6 // an earlier one in the path
	requiredID = 0.8
	optionalID = 0.6 // it counts only if the intent names its thing
	possibleID = 0.4 // so does an input that may be no id
	unsaidID   = 0.5 // times this, if the intent does not name its thing
	ambientID  = 0.4 // times this, if most tools take it, as they do an account's
	perRank    = 0.55
	leastNeed  = 0.04
)

// need is a read that supplies an id which a match takes.
type need struct {
	match, supplier int
	worth           float64
}

// needs returns the ids of the reads that each match needs. Each is named once, and none is a match itself.
func (s *search) needs(found []int, steps int, said map[string]float64) [][]string {
	var all []need
	if s.namesSomeone() {
		for _, who := range []string{"user", "member", "customer", "contact", "assignee", "participant"} {
			said[stem(who)] = 1
		}
	}
	for rank, n := range found[:min(len(found), DefaultTop)] {
		for _, id := range s.idsOf(n) {
			worth := id.worth * math.Pow(perRank, float64(rank/steps))
			switch named := s.covered(id.thing, said) > 0; {
			case id.optional && (!named || s.vocabulary.plain[id.name]):
				continue
			case !named:
				worth *= unsaidID
			}
			if supplier := s.supplier(n, id, said); supplier >= 0 && !slices.Contains(found, supplier) {
				all = append(all, need{rank, supplier, worth})
			}
		}
	}
	// A read that several matches need counts for more, and stands with the first of them.
	var merged []need
	for _, one := range all {
		if i := slices.IndexFunc(merged, func(m need) bool { return m.supplier == one.supplier }); i >= 0 {
			merged[i].worth += one.worth / 2
		} else {
			merged = append(merged, one)
		}
	}
	slices.SortStableFunc(merged, func(a, b need) int { return cmp.Compare(b.worth, a.worth) })
	ids := make([][]string, len(found))
	for _, one := range merged[:min(len(merged), maxNeeds)] {
		if one.worth >= leastNeed {
			ids[one.match] = append(ids[one.match], s.tools[one.supplier].ID)
		}
	}
	return ids
}

// namesSomeone reports whether the intent has an email address, or a name that no tool has. It must be looked up.
func (s *search) namesSomeone() bool {
	words := strings.Fields(s.vocabulary.quotation.ReplaceAllString(s.Intent, " "))
	return slices.ContainsFunc(words[min(1, len(words)):], func(word string) bool {
		if first, _ := utf8.DecodeRuneInString(word); !unicode.IsUpper(first) {
			return strings.Contains(word, "@")
		}
		word = split(word)[0]
		return !s.named[stem(word)] && !s.vocabulary.filler[word] &&
			!slices.ContainsFunc(s.apis, func(a api) bool { return a.name == stem(word) })
	})
}

// takenID is an input that names a thing.
type takenID struct {
	name  string
	thing []string // stems
	// collection is the path that lists such things, if the id is in the path.
	collection string
	worth      float64
	optional   bool
}

func (s *search) idsOf(n int) (ids []takenID) {
	e := &s.tools[n]
	segments := strings.Split(e.route, "/")
	worth := 1.0
	for i, segment := range slices.Backward(segments) {
		if !strings.Contains(segment, "{") || i == 0 {
			continue
		}
		id := takenID{collection: strings.Join(segments[:i], "/"), worth: worth}
		// as in v1/{parent}/messages, whose id is spaces.messages.create
		if before := segments[i-1]; isVersion(before) {
			parts := strings.Split(e.ID, ".")
			id.thing = stems(split(parts[max(len(parts)-1-(len(segments)-i), 0)]))
		} else if before != "{}" {
			id.thing = stems(split(before))
		}
		if s.isAmbient(e, id.collection) {
			id.worth *= ambientID * worth
		}
		ids, worth = append(ids, id), parentID
	}
	for _, id := range s.inputsOf(e.ID).ids {
		if id.name == "id" { // it is of the tool's own thing
			id.thing = slices.DeleteFunc(slices.Clone(e.thing), func(stem string) bool { return actionOf(stem) != 0 })
		}
		ids = append(ids, id)
	}
	return ids
}

func isVersion(segment string) bool {
	return len(segment) > 1 && segment[0] == 'v' && segment[1] >= '0' && segment[1] <= '9'
}

// isAmbient reports whether much of a large API stands under the id at a route.
func (x *index) isAmbient(e *entry, collection string) bool {
	a := x.apis[e.api]
	return a.under[collection] > max(a.tools/5, 30)
}

// supplier returns the read that best lists the things of an id, or -1.
func (s *search) supplier(match int, id takenID, said map[string]float64) int {
	e := &s.tools[match]
	if n, ok := s.collections[e.Integration+" "+id.collection]; ok && id.collection != "" &&
		s.allows(s.tools[n].Match) {
		return n
	}
	if len(id.thing) == 0 {
		return -1
	}
	var found []candidate
	things := [][]string{id.thing}
	if len(id.thing) > 1 { // a parent_issue is an issue
		things = append(things, id.thing[len(id.thing)-1:])
	}
	things = append(things, s.vocabulary.synonyms[strings.Join(id.thing, " ")]...)
	for i, thing := range things {
		for _, p := range s.postings[thing[len(thing)-1]] {
			other := &s.tools[p.tool]
			if other.Integration != e.Integration || p.tool == match || !other.lists || !s.allows(other.Match) {
				continue
			}
			if fit := s.supplies(p.tool, thing, e, id.collection, said); fit > 0 {
				found = append(found, candidate{tool: p.tool, words: math.Pow(0.6, float64(min(i, 1))), fit: fit})
			}
		}
	}
	s.sort(found)
	for _, c := range found[:min(len(found), maxSuppliers)] {
		in := s.inputsOf(s.tools[c.tool].ID)
		takesIt := func(own takenID) bool {
			return !own.optional && (own.name == "id" || slices.Equal(own.thing, id.thing))
		}
		if in.reads && !in.deprecated && !slices.ContainsFunc(in.ids, takesIt) {
			return c.tool
		}
	}
	n, ok := s.searches[e.Integration]
	if ok && !id.optional && s.allows(s.tools[n].Match) && s.inputsOf(s.tools[n].ID).reads {
		return n
	}
	return -1
}

// supplies says how well a list gives a thing to a match, or 0.
func (x *index) supplies(n int, thing []string, match *entry, collection string, said map[string]float64) float64 {
	list, fit := &x.tools[n], 1.0
	for _, stem := range thing {
		weight := x.weight(stem, n)
		if weight == inPath && !slices.Contains(list.thing, stem) { // it is only a parent
			return 0
		}
		fit = min(fit, weight)
	}
	if fit < inSentence {
		return 0
	}
	isThing := map[string]float64{"get": 1, "list": 1, "search": 0.8}
	for _, stem := range thing {
		isThing[stem] = 1
	}
	// It is best if the list is of that thing and of no special case, and asks for no id that the match does not.
	fit *= 0.2 + x.covered(list.thing, isThing) + x.covered(list.names[0], isThing) + 0.3*x.covered(list.names[0], said)
	for route := list.route; strings.Contains(route, "/{}"); {
		route = route[:strings.LastIndex(route, "/{}")]
		switch {
		case route == collection: // it takes the very id
			return 0
		case strings.HasPrefix(match.route, route+"/{}"):
			fit *= 1.1
		case !x.isAmbient(list, route):
			fit *= 0.4
		}
	}
	return fit
}

// routeKey writes a path so that two tools of one resource agree on it.
func routeKey(path string) string {
	segments := strings.Split(strings.TrimSuffix(strings.TrimSuffix(path, "/"), ".json"), "/")
	for i, segment := range segments {
		if strings.Contains(segment, "{") {
			segments[i] = "{}"
		}
	}
	return strings.Join(segments, "/")
}

// mayList reports whether a tool looks like a list, by what is known without reading it.
func mayList(method, route string, name []string) bool {
	if slices.Contains(name, "list") || slices.Contains(name, "search") {
		return method != http.MethodDelete && method != http.MethodPut && method != http.MethodPatch
	}
	last := split(route[strings.LastIndex(route, "/")+1:])
	return method == http.MethodGet && slices.ContainsFunc(last, func(word string) bool {
		return strings.HasSuffix(word, "s") && !strings.HasSuffix(stem(word), "s") || word == "history" ||
			word == "people"
	})
}

// thingOf returns the thing that an input names, as customer_id does, and whether its name says that it is an id.
func thingOf(name string) (thing []string, isID bool) {
	words := split(name)
	if len(words) > 1 && slices.Contains([]string{"id", "ids", "sid", "uuid", "guid"}, words[len(words)-1]) {
		return stems(words[:len(words)-1]), true
	}
	return stems(words), false
}
