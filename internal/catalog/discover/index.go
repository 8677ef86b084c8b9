package discover

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
)

// How much a word counts, by where a tool has it.
const (
	inName        = 1.0 // the id or the summary
	inPath        = 0.8 // or a tag, or the verb that the method implies
	inSentence    = 0.7 // the description's first sentence
	inInputName   = 0.7 // or one of an input's listed values
	inInputText   = 0.4
	inDescription = 0.35
)

// index is immutable once built, but for inputs.
type index struct {
	vocabulary  vocabulary
	tools       []entry
	apis        []api
	postings    map[string][]posting // by stem, in the order of tools
	families    map[string][]string  // stems, by root
	named       map[string]bool      // the stems that are in an id or a summary
	collections map[string]int       // the GET at a route, by integration and route
	searches    map[string]int       // the tool that searches all of an integration
	inputs      sync.Map             // from a tool's id to its *inputs, once it has been on a shortlist
}

type api struct {
	name  string // stems, joined by spaces
	tools int
	under map[string]int // how many of them take an id at a route
}

type entry struct {
	Match
	api int
	// names are the stems of the id and of the summary. The more of one an intent covers, the better it fits.
	names                   [2][]string
	thing                   []string // the stems of the resource
	depth                   int      // how many fixed segments the path has
	route                   string   // as routeKey writes it
	verb                    string   // the stem that its summary starts with, or else its id
	safe                    bool     // its method is one that reads
	lists, updates, deletes bool
}

type posting struct {
	tool   int
	weight float64
}

func newIndex(tools []catalog.Brief) *index {
	x := &index{
		vocabulary: newVocabulary(), tools: make([]entry, len(tools)),
		postings: map[string][]posting{}, families: map[string][]string{}, named: map[string]bool{},
		collections: map[string]int{}, searches: map[string]int{},
	}
	prose := newProse()
	names := make([][]string, len(tools))
	for n, b := range tools {
		_, id := nameOf(b)
		names[n] = stems(split(id + " " + b.Summary))
		for _, s := range names[n] {
			x.named[s] = true
		}
	}
	for n, b := range tools {
		text, sentence := prose.opening(b.Description)
		provider, id := nameOf(b)
		method, path := routeOf(b)
		nouns := nounsOf(path)
		e := entry{api: x.count(provider), depth: len(nouns), route: routeKey(path), Match: Match{
			ID: b.ID, Integration: b.Integration, Method: b.Method, Endpoint: b.Path,
			Summary: cmp.Or(b.Summary, sentence), Enabled: b.Enabled,
		}}
		e.classify(method, id, b.Summary, names[n])
		x.place(n, method, &e)
		e.safe = tool.DefaultEffect(method) == tool.EffectRead
		e.names = [2][]string{x.add(n, id, inName, true), x.add(n, b.Summary, inName, true)}
		if len(nouns) > 0 {
			e.thing = x.add(n, nouns[len(nouns)-1], inPath, true)
		}
		x.add(n, sentence, inSentence, false)
		around := slices.Concat([]string{provider, impliedVerb(method, path, names[n])}, nouns, b.Tags)
		x.add(n, strings.Join(around, " "), inPath, false)
		x.add(n, text, inDescription, false)
		x.tools[n] = e
	}
	for s := range x.postings {
		x.families[root(s)] = append(x.families[root(s)], s)
	}
	return x
}

func nameOf(b catalog.Brief) (provider, id string) {
	provider, id, _ = strings.Cut(b.ID, ".")
	// An id made from the method starts with it, and that "post" is not the user's.
	if b.Method != http.MethodGet && b.Method != http.MethodDelete {
		id = strings.TrimPrefix(id, strings.ToLower(b.Method)+"_")
	}
	return provider, id
}

// place notes where a tool stands among its API's paths.
func (x *index) place(n int, method string, e *entry) {
	if method == http.MethodGet && !strings.HasSuffix(e.route, "{}") {
		x.collections[e.Integration+" "+e.route] = n
	}
	if nouns := nounsOf(e.route); len(nouns) > 0 && len(nouns) <= 2 && nouns[len(nouns)-1] == "search" &&
		(len(nouns) == 1 || isVersion(nouns[0])) {
		x.searches[e.Integration] = n
	}
	for route := e.route; strings.Contains(route, "/{}"); {
		route = route[:strings.LastIndex(route, "/{}")]
		x.apis[e.api].under[route]++
	}
}

// count adds a tool to a provider's, and returns the provider's place in apis.
func (x *index) count(provider string) int {
	name := strings.Join(stems(split(provider)), " ")
	n := slices.IndexFunc(x.apis, func(a api) bool { return a.name == name })
	if n < 0 {
		n, x.apis = len(x.apis), append(x.apis, api{name: name, under: map[string]int{}})
	}
	x.apis[n].tools++
	return n
}

// add indexes a text of the newest tool. Of a name it returns the distinct stems, with compounds taken apart.
func (x *index) add(tool int, text string, weight float64, name bool) (added []string) {
	post := func(s string) {
		list := x.postings[s]
		if last := len(list) - 1; last >= 0 && list[last].tool == tool {
			list[last].weight = max(list[last].weight, weight)
		} else {
			x.postings[s] = append(list, posting{tool, weight})
		}
	}
	for _, word := range split(text) {
		post(stem(word))
		if !name || x.vocabulary.filler[word] || word == "id" {
			continue
		}
		parts := x.halves(word)
		if parts == nil {
			parts = []string{stem(word)}
		}
		for _, s := range parts {
			if post(s); !slices.Contains(added, s) {
				added = append(added, s)
			}
		}
	}
	return added
}
