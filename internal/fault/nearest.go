package fault

import (
	"fmt"
	"strings"
)

// Nearest returns the candidate that name is most likely a misspelling of, or "".
func Nearest(name string, candidates []string) string {
	want := fold(name)
	if len(want) > 200 { // not a typing slip, and the distance is quadratic
		return ""
	}
	best, least := "", len(want)/3+2
	if len(want) < 3 {
		least = 1
	}
	for _, c := range candidates {
		have := fold(c)
		if abs(len(have)-len(want)) >= least {
			continue
		}
		if d := distance(want, have); d < least {
			best, least = c, d
		}
	}
	if best != "" || len(want) < 4 {
		return best
	}
	// A name with its suffix or prefix left off, such as base_delay for base_delay_ms.
	for _, c := range candidates {
		if strings.Contains(string(fold(c)), string(want)) && (best == "" || len(c) < len(best)) {
			best = c
		}
	}
	return best
}

// DidYouMean returns `; did you mean "x"?` for the nearest candidate, or "".
func DidYouMean(name string, candidates []string) string {
	if c := Nearest(name, candidates); c != "" {
		return fmt.Sprintf("; did you mean %q?", c)
	}
	return ""
}

// IsSlip reports whether name is one keystroke from known, or differs only in case and separators.
func IsSlip(name, known string) bool { return distance(fold(name), fold(known)) <= 1 }

// fold drops case and separators, so that maxRetries matches max_retries.
func fold(s string) []rune {
	return []rune(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(s)))
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b []rune) int {
	older, prev, cur := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range prev {
		prev[j] = j
	}
	for i := 1; i <= len(a); i++ {
		cur[0] = i
		for j := 1; j <= len(b); j++ {
			cost := 1
			if a[i-1] == b[j-1] {
				cost = 0
			}
			cur[j] = min(prev[j]+1, cur[j-1]+1, prev[j-1]+cost)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				cur[j] = min(cur[j], older[j-2]+1)
			}
		}
		older, prev, cur = prev, cur, older
	}
	return prev[len(b)]
}

func abs(n int) int { return max(n, -n) }
