package directory

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
)

// ErrUnknown is in the chain of Find's error when nothing fits the name.
var ErrUnknown = errors.New("there is no file, preset or directory entry")

// parts splits "api.example.co.uk:mail" into "example" and "mail".
func (a API) parts() (company, service string) {
	domain, service, _ := strings.Cut(strings.ToLower(a.Key), ":")
	labels := strings.Split(domain, ".")
	if len(labels) > 1 {
		labels = labels[:len(labels)-1]
	}
	if n := len(labels) - 1; n > 0 && slices.Contains(strings.Fields("ac co com gov net org"), labels[n]) {
		labels = labels[:n]
	}
	return labels[len(labels)-1], service
}

// short is the key without the rest of its domain: "example", or "example:mail".
func (a API) short() string {
	company, service := a.parts()
	return strings.TrimSuffix(company+":"+service, ":")
}

// Name suggests what to call the integration. It always starts with the company,
// since a name chooses the variable whose credential is sent.
func (a API) Name() string {
	const most = 40
	separates := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	name := strings.Join(strings.FieldsFunc(a.short(), separates), "_")
	if name < "a" { // it must start with a letter
		name = "api_" + name
	}
	return name[:min(len(name), most)]
}

// Find returns the one API that a name stands for: by its key, by its key without
// the domain's ending, or by its company or service alone.
func (d *Directory) Find(name string) (API, error) {
	lower := strings.ToLower(name)
	for _, is := range []func(API) bool{
		func(a API) bool { return a.Key == name },
		func(a API) bool { return strings.ToLower(a.Key) == lower },
		func(a API) bool { return a.short() == lower },
		func(a API) bool {
			company, service := a.parts()
			return company == lower || service == lower || strings.HasPrefix(strings.ToLower(a.Key), lower+":")
		},
	} {
		found := slices.DeleteFunc(slices.Clone(d.APIs), func(a API) bool { return !is(a) })
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return API{}, ambiguous(name, found)
		}
	}
	return API{}, fault.Hinted(fault.New(fault.Validation, "%w named %q", ErrUnknown, name),
		"look for it with `errand search <word>`, or give its description's path or URL")
}

func ambiguous(name string, found []API) error {
	const most = 6
	var keys []string
	for _, a := range found[:min(len(found), most)] {
		keys = append(keys, a.Key)
	}
	if len(found) > most {
		keys = append(keys, "…")
	}
	return fault.Hinted(fault.New(fault.Validation, "%q fits %d APIs: %s", name, len(found), strings.Join(keys, ", ")),
		"give the whole name; `errand search %s` lists them", name)
}

// Search returns the APIs that mention every word, best first.
func Search(apis []API, words []string) []API {
	scores := map[string]int{}
	found := slices.DeleteFunc(slices.Clone(apis), func(a API) bool {
		for _, word := range words {
			score := a.score(strings.ToLower(word))
			if score == 0 {
				return true
			}
			scores[a.Key] += score
		}
		return false
	})
	slices.SortStableFunc(found, func(a, b API) int { return cmp.Compare(scores[b.Key], scores[a.Key]) })
	return found
}

func (a API) score(word string) int {
	company, service := a.parts()
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	bestFirst := []bool{
		a.short() == word, company == word || service == word, has(a.Key), has(a.Title), has(a.Summary),
	}
	for n, fits := range bestFirst {
		if fits {
			return 5 - n
		}
	}
	return 0
}
