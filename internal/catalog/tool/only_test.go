package tool

import (
	"math/rand/v2"
	"testing"
)

// Whatever Covers lets a maker hand on, the maker has.
func TestCoversNeverWidens(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string) (w string) {
		for range 1 + random.IntN(4) {
			w += string(letters[random.IntN(len(letters))])
		}
		return w
	}
	covered := 0
	for range 5000 {
		maker, wanted := Only{word("ab*"), word("ab*")}, Only{word("ab*")}
		if !maker.Covers(wanted) {
			continue
		}
		covered++
		for range 30 {
			if id := word("abc"); wanted.Has(id) && !maker.Has(id) {
				t.Fatalf("%s covers %s, and lacks %s", maker, wanted, id)
			}
		}
	}
	if covered < 500 || (Only{"a*"}).Covers(nil) || !Only(nil).Covers(Only{"a"}) {
		t.Errorf("%d were covered, or an empty limit is misread", covered)
	}
}
